"""Every setting, with its default. Each `description` is the setting's entry in the manual."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

from pydantic import Field

from bellpull.commands.aliases import Alias
from bellpull.commands.flags import Flag, Rule
from bellpull.commands.grammar import Grammar
from bellpull.config import field_types
from bellpull.config.field_types import (
    ApiUrl,
    Label,
    Name,
    Pattern,
    Prefix,
    ServerUrl,
    SiteUrl,
)
from bellpull.config.pipeline import Pipeline
from bellpull.registry import Registry
from bellpull.value import Setting

#: A repository that sets `job`, and names no pipelines, has one pipeline of this name.
SOLE_PIPELINE = "default"


class GitHub(Setting):
    """The settings under `[github]`."""

    api_url: ApiUrl = Field(
        default="https://api.github.com",
        description=(
            "This is the address of GitHub's API. For GitHub Enterprise Server, use `https://HOST/api/v3`."
        ),
    )
    writes_per_hour: int = Field(
        default=500,
        ge=20,
        description=(
            "Bellpull posts at most this many new comments in an hour. See [the write"
            " budget](guarantees.md#the-write-budget)."
        ),
    )
    writes_per_minute: int = Field(
        default=80,
        ge=10,
        description=(
            "Bellpull posts at most this many new comments in a minute. This number also paces its other"
            " writes to GitHub."
        ),
    )


class Server(Setting):
    """The settings of one Jenkins server, under `[jenkins.NAME]`."""

    url: ServerUrl = Field(description="Bellpull calls Jenkins at this address.")
    public_url: ServerUrl | None = Field(
        default=None,
        description="Links to Jenkins use this address. Set it if people do not reach Jenkins at `url`.",
    )
    timeout_seconds: float = Field(
        default=5, gt=0, le=20, description="Bellpull waits this long for a response from Jenkins."
    )
    starts_per_tick: int = Field(
        default=5,
        ge=1,
        description=(
            "Each poll of Jenkins starts at most this many waiting runs of one job. That spreads out a"
            " backlog, such as the one after an outage."
        ),
    )


class Pool(Setting):
    """A cap that several pipelines share, under `[pools.NAME]`."""

    max_concurrent: int = Field(
        ge=1,
        description="At most this many builds run in the pool at one time, across all repositories.",
    )


class Dashboard(Setting):
    """The settings under `[dashboard]`. Without that table there is no dashboard."""

    access: Literal["github", "public"] = Field(
        default="github",
        description=(
            "With `github`, people sign in and see the repositories that they may read. With `public`, anyone"
            " sees the public repositories."
        ),
    )
    url: SiteUrl | None = Field(
        default=None,
        description=(
            "People reach the dashboard at this address, without `/ui`. Set it if you put a domain or a"
            " tunnel in front of the stack's own."
        ),
    )
    notice: str | None = Field(default=None, description="This plain text stands at the top of every page.")


class ReusePipeline(Setting):
    """A repository's limits on the `reuse-pipeline` command."""

    same_change_only: bool = Field(
        default=False,
        description="If true, an earlier pass is accepted only if it tested the same tree or the same patch.",
    )
    max_age_hours: float | None = Field(
        default=None, gt=0, description="If this is set, a pass that is older than this is refused."
    )


class Repo(Setting):
    """The settings of one repository, under `[repos."owner/name"]`, or of many, under `"owner/*"`."""

    id: int | None = Field(
        default=None,
        description=(
            "This is GitHub's numeric id for the repository. If it is set, webhooks are still accepted"
            " after the repository is renamed."
        ),
    )
    exclude: tuple[str, ...] = Field(
        default=(),
        description=(
            'Under [`[repos."owner/*"]`](organisations.md), the repositories with these names are left out. A'
            " name may hold `*`."
        ),
    )
    prefix: Prefix = Field(default="/bot", description="Every command starts with this word.")
    aliases: dict[str, str] = Field(
        default={},
        description="This table maps [phrases of your own](commands.md#aliases) to commands.",
    )
    style: Literal["classic", "compact"] = Field(
        default="classic",
        description=(
            "`classic` replies have the lines that scripts parse. [`compact`](commands.md#the-compact-style)"
            " ones are fewer, and in plain words."
        ),
    )
    label: Label = Field(
        default="PR_Github",
        description="Replies put this word before a command's number, as in `PR_Github #12`.",
    )
    first_number: int = Field(
        default=1,
        ge=1,
        description=(
            "Commands are numbered from this number. If the count is already under way but lower, it jumps"
            " to this number."
        ),
    )
    flags: dict[str, Flag] = Field(
        default={}, description="Each table under this key adds a flag to `run`, or amends a built-in flag."
    )
    stages: tuple[str, ...] = Field(
        default=(), description="If this is set, a command that names any other stage is refused."
    )
    access: dict[str, Rule] = Field(default={}, description="These rules say who may use each command.")
    bots: tuple[str, ...] = Field(
        default=(), description="These bot accounts are treated as having write access."
    )
    contact: str | None = Field(
        default=None, description="This Markdown text tells people whom to ask when they are refused access."
    )
    require_commit: bool = Field(
        default=False, description="If true, every command that takes `--commit` must give it."
    )
    allow_runs: int = Field(
        default=5, ge=1, description="The `allow` command grants a pull request's author this many runs."
    )
    allow_hours: float = Field(
        default=72, gt=0, description="What the `allow` command grants lasts this long."
    )
    kill_on_push: bool = Field(
        default=True,
        description="If true, a push or a change of base branch kills the builds that it makes outdated.",
    )
    kill_on_close: bool = Field(default=True, description="If true, closing a pull request kills its builds.")
    parallel_partial_runs: bool = Field(
        default=False,
        description=(
            "If true, a partial run goes on [beside the others](workflow.md#partial-runs-side-by-side) of its"
            " commit, and kills only one that has the same flags."
        ),
    )
    auto_run: bool = Field(
        default=False,
        description=(
            "If true, a run starts without a command when a pull request is opened, reopened, pushed to or"
            " marked ready for review."
        ),
    )
    auto_run_delay_seconds: float = Field(
        default=15,
        ge=0,
        description="An automatic run waits this long before it starts, in case another push follows.",
    )
    reuse_hours: float = Field(
        default=72, gt=0, description="A passed stage and a build's artifacts may be reused for this long."
    )
    reuse_pipeline: ReusePipeline = Field(
        default=ReusePipeline(),
        description="This table limits which earlier passes the `reuse-pipeline` command accepts.",
    )
    details: Literal["none", "names", "excerpts"] = Field(
        default="excerpts",
        description="This sets how much a failure report shows: `none`, `names` or `excerpts`.",
    )
    redact: tuple[Pattern, ...] = Field(
        default=(),
        description="Text from Jenkins is hidden wherever it matches one of these regular expressions.",
    )
    infrastructure: tuple[Pattern, ...] = Field(
        default=(),
        description=(
            "A failure that matches one of these regular expressions is put down to the infrastructure, and"
            " not to the pull request."
        ),
    )
    error_patterns: tuple[Pattern, ...] = Field(
        default=(),
        description=(
            "A log line that matches one of these regular expressions [tells the cause](excerpts.md) of a"
            " failure, ahead of any line that the built-in rules pick."
        ),
    )
    noise_patterns: tuple[Pattern, ...] = Field(
        default=(),
        description="A log line that matches one of these regular expressions is never taken for the cause.",
    )
    notify_first_failure: bool = Field(
        default=False,
        description=(
            "If true, a comment reports a command's [first failure](early-notices.md) while the rest"
            " is still running."
        ),
    )
    minimize_outdated: bool = Field(
        default=True, description="If true, Bellpull collapses its own comments once they are outdated."
    )
    pipelines: dict[Name, Pipeline] = Field(
        default={},
        description=(
            "Each table under this key defines a named pipeline. Use them in place of `job` to run several"
            " jobs."
        ),
    )

    @cached_property
    def grammar(self) -> Grammar:
        """Returns the grammar by which this repository's comments are parsed."""
        names = tuple(self.pipelines) if list(self.pipelines) != [SOLE_PIPELINE] else ()
        aliases = tuple(Alias(phrase, command) for phrase, command in self.aliases.items())
        return Grammar(self.prefix, tuple(self.flags.values()), self.stages, names, aliases)

    @cached_property
    def starting_labels(self) -> frozenset[str]:
        """Returns the labels, in lower case, whose addition to a pull request can start a run."""
        automatic = [pipeline for pipeline in self.pipelines.values() if pipeline.when == "auto"]
        labels = (label.lower() for pipeline in automatic for label in pipeline.labels)
        return frozenset(labels if self.auto_run else ())

    @cached_property
    def ineffective_flags(self) -> tuple[str, ...]:
        """Returns the names of the flags that would have no effect on any pipeline, and so are refused."""
        pipelines = self.pipelines.values()
        return tuple(
            name
            for name, flag in self.flags.items()
            if not any(pipeline.carries(flag) for pipeline in pipelines)
        )

    @cached_property
    def offered_grammar(self) -> Grammar:
        """Returns the grammar that the help shows, which leaves out the flags that would be refused."""
        flags = (flag for name, flag in self.flags.items() if name not in self.ineffective_flags)
        return replace(self.grammar, run_flags=tuple(flags))

    def lists_bot(self, login: str) -> bool:
        """Returns whether the login is in `bots`, whatever its letter case."""
        return login.lower() in (bot.lower() for bot in self.bots)


class Config(Setting):
    """All the settings of one deployment."""

    poll_seconds: int = Field(default=10, ge=1, le=60, description="Bellpull polls Jenkins at this interval.")
    retention_days: int = Field(default=400, ge=7, description="Bellpull keeps its records for this long.")
    recovery_hours: float = Field(
        default=6,
        gt=0,
        le=72,
        description=(
            "If a comment's webhook was lost, Bellpull still acts on the comment when it finds it, up to"
            " this age."
        ),
    )
    github: GitHub = GitHub()
    jenkins: dict[Name, Server]
    pools: dict[Name, Pool] = {}
    dashboard: Dashboard | None = None
    #: The keys are `owner/name` or `owner/*`, in lower case.
    repos: dict[str, Repo]

    def repos_named(self, name: str | None) -> list[Repo]:
        """Returns the settings for the repository of this name, if any, or with no name every entry."""
        if not name:
            return list(self.repos.values())
        settings = Registry(self.repos).for_name(name)
        return [settings] if settings else []

    def with_public_url(self, url: str | None) -> "Config":
        """Returns a copy in which `url` is the `public_url` of each server that sets none of its own."""
        if not url:
            return self
        servers = {
            name: server.replace(public_url=server.public_url or field_types.plain_url(url))
            for name, server in self.jenkins.items()
        }
        return self.replace(jenkins=servers)

    def with_dashboard_endpoint(self, url: str | None) -> "Config":
        """Returns a copy whose dashboard has an address, or with no dashboard if the stack serves none."""
        if not self.dashboard or not url:
            return self.replace(dashboard=None)
        address = self.dashboard.url or field_types.plain_url(url)
        return self.replace(dashboard=self.dashboard.replace(url=address))
