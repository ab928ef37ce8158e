"""Every setting, with its default. Each `description` is the setting's entry in the manual."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal
from urllib.parse import urlsplit

import regex
from pydantic import AfterValidator, Field

from bellpull.commands.flags import Flag, Rule
from bellpull.commands.grammar import Grammar
from bellpull.config.templates import DEFAULT_PARAMETERS, variables_used_by
from bellpull.value import Setting

#: The name of the pipeline that `job = …` is short for.
SOLE_PIPELINE = "default"


def plain_url(text: str) -> str:
    """Its errors never repeat the text, which may hold a password."""
    if "@" in text:
        raise ValueError("holds credentials. Remove them; secrets never go in this file")
    with suppress(ValueError):
        parts = urlsplit(text.strip())
        if parts.scheme in ("http", "https") and parts.hostname and not parts.query and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
    raise ValueError('must be a plain http(s) address, such as "https://ci.example.com"')


def _api_url(url: str) -> str:
    if urlsplit(url).hostname in ("github.com", "www.github.com"):
        raise ValueError('is the web site. Use "https://api.github.com"')
    return url


def _server_url(url: str) -> str:
    if page := re.search("/(job|view|blue/organizations)/|/(login|manage)$", url):
        raise ValueError(f'is the address of a page in Jenkins. Use "{url[: page.start()]}"')
    return url


def _pattern(text: str) -> str:
    try:
        if regex.compile(text).fullmatch("") and text != ".*":
            raise ValueError("matches even empty text. Make it more exact")
    except regex.error as error:
        raise ValueError(f"is not a regular expression ({error}). Escape special characters") from None
    return text


def _shaped(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {advice}")
        return text

    return AfterValidator(check)


Url = Annotated[str, AfterValidator(plain_url)]
ServerUrl = Annotated[Url, AfterValidator(_server_url)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Name = Annotated[str, _shaped(r"[A-Za-z][\w-]{0,39}", "a letter, then up to 39 letters, digits, - or _")]


class GitHub(Setting):
    api_url: Annotated[Url, AfterValidator(_api_url)] = Field(
        default="https://api.github.com", description="For Enterprise Server, `https://HOST/api/v3`."
    )
    writes_per_hour: int = Field(
        default=500,
        ge=20,
        description="New comments an hour. See [the write budget](guarantees.md#the-write-budget).",
    )
    writes_per_minute: int = Field(
        default=80, ge=10, description="The same, for a minute. It also paces other writes."
    )


class Server(Setting):
    url: ServerUrl = Field(description="Where Bellpull calls Jenkins.")
    public_url: ServerUrl | None = Field(default=None, description="Where links lead, if not to `url`.")
    timeout_seconds: float = Field(default=5, gt=0, le=20, description="How long to wait for an answer.")
    starts_per_tick: int = Field(
        default=5, ge=1, description="How many waiting runs of one job a tick starts, as after an outage."
    )


class Pipeline(Setting):
    job: Annotated[str, _shaped(r"[^/]+(/[^/]+)*", 'a job\'s path, such as "folder/job"')] = Field(
        description="The job's path or URL. A template."
    )
    server: str = Field(default="", description="A name under `[jenkins]`. Needed if there are several.")
    context: Annotated[str, _shaped(r"\S.{0,199}", "1 to 200 characters")] = Field(
        default="ci/jenkins",
        description="The required status. A template. A named pipeline's default is `ci/jenkins/NAME`.",
    )
    parameters: dict[str, str] = Field(
        default=DEFAULT_PARAMETERS, description="Names and templates, in place of the `BOT_*` parameters."
    )
    branches: tuple[str, ...] = Field(default=(), description="Globs of the base branches that it is for.")
    paths: tuple[str, ...] = Field(default=(), description="Globs of the files it tests. `!` excludes.")
    required: bool = Field(
        default=True, description="It runs in the merge queue, and passes when its paths are untouched."
    )
    unstable_passes: bool = Field(default=False, description="`UNSTABLE` counts as a pass.")
    verify_commit: bool = Field(default=False, description="The build's Git data must name the commit.")
    child_jobs: tuple[str, ...] = Field(
        default=(), description="Jobs that it starts, whose stages and tests count as its own. Templates."
    )
    base_job: str | None = Field(
        default=None, description="A job that tests the base branch, to compare failures with. A template."
    )
    reusable_stages: Pattern = Field(
        default=".*",
        description="Only stages that match in full are reused. If set, each must be a single stage.",
    )
    rerun_stage: str = Field(default="Rerun Report", description="Goes unstable when tests were retried.")
    rerun_artifact: str = Field(default="rerun_report.html", description="The report of retried tests.")
    max_concurrent: int | None = Field(default=None, ge=1, description="A cap on its builds at one time.")
    infrastructure_retries: int = Field(
        default=0, ge=0, le=5, description="Automatic retries after a failure that matches `infrastructure`."
    )
    wait_hours: float = Field(default=24, gt=0, description="How long a run may wait for its build.")
    timeout_hours: float = Field(default=48, gt=0, description="How long a build may take.")

    @property
    def variables(self) -> set[str]:
        """The variables that its parameters use."""
        return variables_used_by(self.parameters)

    def carries(self, flag: Flag) -> bool:
        """Whether this flag has its effect here, which for most flags takes a Jenkins parameter."""
        if flag.priority or flag.name in ("commit", "disable-reuse-test"):
            return True
        return not self.variables.isdisjoint(("options", "command", f"flag.{flag.key}"))


class ReusePipeline(Setting):
    same_change_only: bool = Field(default=False, description="Accept only the same tree or the same patch.")
    max_age_hours: float | None = Field(default=None, gt=0, description="Refuse an older pass.")


class Repo(Setting):
    id: int | None = Field(default=None, description="GitHub's id, so that webhooks survive a rename.")
    prefix: Annotated[str, _shaped(r"[/!@][\w-]{1,39}", 'one word after /, ! or @, such as "/bot"')] = Field(
        default="/bot", description="What a command starts with."
    )
    label: Annotated[str, _shaped(r"\w[\w .-]{0,39}", "up to 40 letters, digits, spaces or . _ -")] = Field(
        default="PR_Github", description="The word before a command's number."
    )
    first_number: int = Field(default=1, ge=1, description="Numbers start here, or jump here if lower.")
    flags: dict[str, Flag] = Field(default={}, description="Flags to add or amend.")
    stages: tuple[str, ...] = Field(default=(), description="If set, other stage names are refused.")
    access: dict[str, Rule] = Field(default={}, description="Who may use each command.")
    bots: tuple[str, ...] = Field(default=(), description="Bot accounts that count as having write access.")
    contact: str | None = Field(default=None, description="Markdown: whom refused people should ask.")
    require_commit: bool = Field(default=False, description="Always demand `--commit`.")
    allow_runs: int = Field(default=5, ge=1, description="How many runs `allow` grants.")
    allow_hours: float = Field(default=72, gt=0, description="For how long.")
    kill_on_push: bool = Field(default=True, description="A push or a new base kills outdated builds.")
    kill_on_close: bool = Field(default=True, description="Closing kills the builds.")
    auto_run: bool = Field(default=False, description="Run on open, reopen, push and leaving draft.")
    auto_run_delay_seconds: float = Field(
        default=15, ge=0, description="An automatic run waits this long for a further push."
    )
    reuse_hours: float = Field(
        default=72, gt=0, description="How long a passed stage and a build's artifacts may be reused."
    )
    reuse_pipeline: ReusePipeline = Field(default=ReusePipeline(), description="Limits on `reuse-pipeline`.")
    details: Literal["none", "names", "excerpts"] = Field(
        default="excerpts", description="What a failure report shows: `none`, `names` or `excerpts`."
    )
    redact: tuple[Pattern, ...] = Field(
        default=(), description="Regular expressions hidden in text from Jenkins."
    )
    infrastructure: tuple[Pattern, ...] = Field(
        default=(), description="Regular expressions that mark a failure as the infrastructure's."
    )
    minimize_outdated: bool = Field(default=True, description="Fold the bot's outdated comments.")
    pipelines: dict[Name, Pipeline] = Field(default={}, description="Named pipelines, in place of `job`.")

    @cached_property
    def grammar(self) -> Grammar:
        names = tuple(self.pipelines) if list(self.pipelines) != [SOLE_PIPELINE] else ()
        return Grammar(self.prefix, tuple(self.flags.values()), self.stages, names)

    @cached_property
    def uncarried_flags(self) -> tuple[str, ...]:
        """The names of the flags that no parameter of any pipeline takes to Jenkins. They are refused."""
        pipelines = self.pipelines.values()
        return tuple(
            name for name, flag in self.flags.items() if not any(one.carries(flag) for one in pipelines)
        )

    @cached_property
    def offered_grammar(self) -> Grammar:
        """The grammar that the help shows, without the flags that would be refused."""
        flags = (flag for name, flag in self.flags.items() if name not in self.uncarried_flags)
        return replace(self.grammar, run_flags=tuple(flags))

    def lists_bot(self, login: str) -> bool:
        return login.lower() in (bot.lower() for bot in self.bots)


class Config(Setting):
    poll_seconds: int = Field(default=10, ge=1, le=60, description="How often Jenkins is looked at.")
    retention_days: int = Field(default=400, ge=7, description="How long records last.")
    recovery_hours: float = Field(
        default=6, gt=0, le=72, description="A comment whose webhook was lost is taken up to this age."
    )
    github: GitHub = GitHub()
    jenkins: dict[Name, Server]
    #: By lower-case `owner/name`.
    repos: dict[str, Repo]

    def repo(self, id: int, name: str) -> Repo | None:
        pinned = next((repo for repo in self.repos.values() if repo.id == id), None)
        named = self.repos.get(name.lower())
        return pinned or (named if named and named.id is None else None)

    def with_public_url(self, url: str | None) -> "Config":
        """Gives `url` to the servers that set no `public_url` of their own."""
        if not url:
            return self
        servers = {
            name: one.replace(public_url=one.public_url or plain_url(url))
            for name, one in self.jenkins.items()
        }
        return self.replace(jenkins=servers)
