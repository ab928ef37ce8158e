"""Adapters for functions of the first release that nothing here calls. `bellpull.aliases` leads to them.

The read models of that release were dictionaries. Each is the JSON of a model in `bellpull.views`.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request
from bellpull.views.audit import AuditEntry, list_audit_entries
from bellpull.views.base import request_view
from bellpull.views.flaky import FlakyEntry, list_flaky
from bellpull.views.run_detail import RunDetail, run_detail
from bellpull.views.runs import RunSummary, list_runs, run_summary
from bellpull_cli.errors import CannotRun

from .operating.audit import print_audit
from .operating.flaky import print_flaky
from .operating.output import to_the_minute
from .operating.runs import print_runs
from .operating.timeline import print_run

Row = dict[str, Any]


def request_row(request: Request) -> Row:
    return request_view(request).to_json()


def run_row(request: Request) -> Row:
    return run_summary(request).to_json()


def run_detail_row(request: Request) -> Row:
    return run_detail(request).to_json()


def run_rows(store: Store, repos: Iterable[RepoRef], pull: int | None) -> Iterator[Row]:
    return (run.to_json() for run in list_runs(store, repos, pull))


def audit_rows(store: Store, repos: Iterable[RepoRef], pull: int | None) -> Iterator[Row]:
    return (entry.to_json() for entry in list_audit_entries(store, repos, pull))


def flaky_rows(store: Store, repos: Iterable[RepoRef], since: float, failures_too: bool) -> list[Row]:
    return [entry.to_json() for entry in list_flaky(store, repos, since=since, failures_too=failures_too)]


def find_request(store: Store, repos: list[RepoRef], number: int) -> Request:
    """Walks the history, so that it also works on a table that lacks the `number` index."""
    histories = (store.history(repo.id, lambda given, _: given == number) for repo in repos)
    found = [request for history in histories if (request := next(history, None))]
    if len(found) != 1:
        names = ", ".join(repo.name for repo in repos)
        raise CannotRun(f"There are {len(found)} runs with the number {number} in {names}.")
    return found[0]


def print_run_rows(rows: list[Row]) -> None:
    print_runs([RunSummary.model_validate(row) for row in rows])


def print_run_detail_row(row: Row) -> None:
    print_run(RunDetail.model_validate(row))


def print_audit_rows(rows: list[Row]) -> None:
    print_audit([AuditEntry.model_validate(row) for row in rows])


def print_flaky_rows(rows: list[Row], days: int) -> None:
    print_flaky([FlakyEntry.model_validate(row) for row in rows], days)


def timestamp_to_the_minute(stamped: str) -> str:
    return to_the_minute(datetime.fromisoformat(stamped))
