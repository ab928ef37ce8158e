"""`bellpull audit`: each commit that was passed untested, and each change to who may run."""

from collections.abc import Iterable, Iterator

from bellpull.aws.store import Store
from bellpull.messages import Commented, RepoRef
from bellpull.records.request import Request

from .history import basics, newest_first
from .output import Row, minute, print_listing, say

_AUDITED = ("skip", "reuse-pipeline", "allow", "revoke")


def entries(store: Store, repos: Iterable[RepoRef], pull: int | None) -> Iterator[Row]:
    requests = newest_first(store, repos, lambda _, verb: verb in _AUDITED)
    return (_entry(request) for request in requests if request.took_effect and pull in (None, request.pull))


def _entry(request: Request) -> Row:
    reused = [
        {
            "pipeline": run.pipeline,
            "number": outcome.reused.number,
            "commit": outcome.reused.sha,
            "evidence": outcome.evidence.kind if outcome.evidence else "unknown",
        }
        for run in request.runs
        if (outcome := run.outcome) and outcome.reused
    ]
    return basics(request) | {
        "url": request.trigger.url if isinstance(request.trigger, Commented) else request.url,
        "reason": request.command.options.get("comment") if request.command else None,
        "for": request.variables.get("author") if request.verb in ("allow", "revoke") else None,
        "reused": reused,
    }


def show(rows: list[Row]) -> None:
    if not rows:
        say("No skip, reuse-pipeline, allow or revoke is on record.")
        return
    headings = ("When (UTC)", "#", "Command", "By", "PR", "Commit", "For", "Why")
    print_listing(headings, [(row["repo"], _cells(row)) for row in rows])


def _cells(row: Row) -> list[object]:
    reused = (
        f"run {one['number']} passed on {one['commit'][:7]} ({one['evidence']})" for one in row["reused"]
    )
    return [
        minute(row["at"]),
        *map(row.get, ("number", "command", "by", "pull")),
        row["commit"] and row["commit"][:7],
        row["for"],
        row["reason"] or "; ".join(dict.fromkeys(reused)) or None,
    ]
