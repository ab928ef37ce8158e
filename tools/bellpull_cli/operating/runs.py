"""`bellpull runs`: the numbered commands, and where each stands."""

from collections.abc import Iterable, Iterator

from bellpull.aws.store import Store
from bellpull.commands.printing import printed
from bellpull.messages import RepoRef
from bellpull.records.request import Request
from bellpull.records.run import Run

from .history import basics, newest_first
from .output import Row, minute, print_listing, say

_COMMAND_WIDTH = 60


def recent(store: Store, repos: Iterable[RepoRef], pull: int | None) -> Iterator[Row]:
    requests = newest_first(store, repos, lambda number, _: number is not None)
    return (summary(request) for request in requests if pull in (None, request.pull))


def summary(request: Request) -> Row:
    return basics(request) | {
        "text": printed(request.command, "").strip() if request.command else "",
        "trigger": request.trigger.kind,
        "partial": request.partial,
        "state": _state(request),
        "pipelines": [_pipeline(run) for run in request.runs],
    }


def _state(request: Request) -> str:
    if request.refused:
        return "refused"
    if request.verb == "kill":
        states = {None: "killing", "nothing": "nothing to kill"}
        return states.get(request.killed, str(request.killed))
    if len(request.runs) == 1:
        return _standing(request.runs[0])
    return ", ".join(f"{run.pipeline}: {_standing(run)}" for run in request.runs) or request.state


def _standing(run: Run) -> str:
    return run.verdict.kind if run.verdict else run.phase


def _pipeline(run: Run) -> Row:
    return {
        "name": run.pipeline,
        "state": _standing(run),
        "server": run.plan.server,
        "job": run.plan.job,
        "context": run.plan.context,
        "run_id": run.id if run.ids else None,
        "build": run.build and run.build.number,
        "result": run.build and run.build.result,
        "url": run.build and run.build.url,
    }


def show(rows: list[Row]) -> None:
    if not rows:
        say("No runs.")
        return
    headings = ("#", "When (UTC)", "PR", "Commit", "By", "State", "Build", "Command")
    print_listing(headings, [(row["repo"], _cells(row)) for row in rows])


def _cells(row: Row) -> list[object]:
    builds = ", ".join(str(one["build"]) for one in row["pipelines"] if one["build"])
    text = row["text"] if row["trigger"] == "comment" else f"{row['text']} ({row['trigger']})"
    return [
        row["number"],
        minute(row["at"]),
        row["pull"],
        row["commit"] and row["commit"][:7],
        row["by"],
        row["state"],
        builds or None,
        text if len(text) <= _COMMAND_WIDTH else text[: _COMMAND_WIDTH - 3] + "...",
    ]
