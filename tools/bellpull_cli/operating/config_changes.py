"""What going from one configuration to another would change, and what the operator should know first."""

import difflib

from bellpull.config import Config
from bellpull.config.jobs import split_server
from bellpull.live_config import ConfigSource
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.registry import Registry

from ..errors import CannotRun
from .jenkins_login import has_user_and_token
from .output import first_few
from .stack import Stack


def diff_lines(old: ConfigSource, new: ConfigSource, old_name: str, new_name: str) -> list[str]:
    return list(
        difflib.unified_diff(old.text.splitlines(), new.text.splitlines(), old_name, new_name, lineterm="")
    )


def summary(old: Config, new: Config) -> str:
    """Names what differs in effect, so a change to `[defaults]` shows in each repository it reaches."""
    before, after = _sections(old), _sections(new)
    names_by_verb = {
        "Adds": [name for name in after if name not in before],
        "Removes": [name for name in before if name not in after],
        "Changes": [name for name in after if name in before and before[name] != after[name]],
    }
    sentences = [f"{verb} {first_few(names)}." for verb, names in names_by_verb.items() if names]
    return " ".join(sentences) or "No setting changes."


def _sections(config: Config) -> dict[str, object]:
    """Returns each repository, server and pool, and each other top-level setting that is set, by name."""
    sections = config.model_dump(exclude_none=True)
    for table in ("jenkins", "pools"):
        sections |= {f"{table}.{name}": settings for name, settings in sections.pop(table).items()}
    repos = sections.pop("repos")
    return dict(sections | repos)


def check_no_build_is_stranded(stack: Stack, old: Config, new: Config) -> None:
    """Raises `CannotRun` if the change removes or moves a server that a run still needs."""
    for name, server in sorted(old.jenkins.items()):
        if name in new.jenkins and new.jenkins[name].url == server.url:
            continue
        if users := [
            f"{request.repo.name} #{request.number}" for request, run in _under_way(stack) if _uses(run, name)
        ]:
            change = "changes the address of" if name in new.jenkins else "removes"
            raise CannotRun(
                f"This {change} the server {name}, whose builds could then be neither followed nor stopped:"
                f" {first_few(list(dict.fromkeys(users)))}. Wait until they have ended. If the server itself"
                " has moved or is gone, add --force."
            )


def cautions(stack: Stack, old: Config, new: Config) -> list[str]:
    """Returns what the change leaves to be done."""
    found = []
    before, after = Registry(old.repos), Registry(new.repos)
    repos = {request.repo.name: request.repo for request, _ in _under_way(stack)}
    if dropped := [name for name, repo in repos.items() if before.find(repo) and not after.find(repo)]:
        found.append(
            f"Runs are under way in {first_few(dropped)}. They will go on, but `kill` will be ignored."
        )
    added = [server for server in new.jenkins if server not in old.jenkins]
    secret = stack.secret("jenkins") if added else {}
    if lacking := [server for server in added if not has_user_and_token(secret.get(server))]:
        fix = (
            "Restart `serve` with this file and their variables" if stack.embedded else "Run `bellpull setup`"
        )
        found.append(f"The stack has no credentials for {first_few(lacking)}. {fix}.")
    if new.dashboard and "DashboardSecret" not in stack.resources:
        fix = "Restart `serve` with this file" if stack.embedded else "Deploy with DashboardEndpoint=true"
        found.append(f"The stack has no endpoint for [dashboard]. {fix}.")
    return found


def _under_way(stack: Stack) -> list[tuple[Request, Run]]:
    requests = [record for record in stack.store.unfinished() if isinstance(record, Request)]
    return [(request, run) for request in requests for run in request.runs if _may_need_jenkins(run)]


def _may_need_jenkins(run: Run) -> bool:
    return run.phase != "ended" or bool(run.orphans or run.watch_until)


def _uses(run: Run, server: str) -> bool:
    plan = run.plan
    return server in (plan.server, *(split_server(job, plan.server)[0] for job in plan.child_jobs))
