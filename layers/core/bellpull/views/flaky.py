"""The tests and stages that both failed and passed on one commit, worst first."""

from collections.abc import Iterable
from datetime import datetime

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.failure_history import FailureHistory, history_partition
from bellpull.views.base import View, utc_time


class FlakyEntry(View):
    """How often one test or stage has flaked and failed."""

    repo: str
    #: `test`, `stage`, or `job` for a failure that only a console showed.
    kind: str
    name: str
    recent_flakes: int
    flakes: int
    failures: int
    last_seen: datetime
    #: The two builds of its latest flake. If it never flaked, only its latest failure has an address.
    failed_url: str | None
    passed_url: str | None


def list_flaky(
    store: Store, repos: Iterable[RepoRef], *, since: float, failures_too: bool = False
) -> list[FlakyEntry]:
    """Returns what has flaked since that time, and with `failures_too` also what has only failed.

    The list has no pages, because every failure history must be read to rank any of them.
    """
    entries = [
        _entry(repo, history, since)
        for repo in repos
        for history in store.partition(FailureHistory, history_partition(repo.id))
        if _is_recent(history, since, failures_too)
    ]
    # Recent flakes count most, so that what was bad last year does not hide what is bad now.
    return sorted(
        entries, key=lambda entry: (-entry.recent_flakes, -entry.flakes, -entry.failures, entry.name)
    )


def _is_recent(history: FailureHistory, since: float, failures_too: bool) -> bool:
    if any(flake.at >= since for flake in history.flakes):
        return True
    return failures_too and any(failure.at >= since for failure in history.failures)


def _entry(repo: RepoRef, history: FailureHistory, since: float) -> FlakyEntry:
    kind, _, name = history.name.partition(":")
    last_flake = max(history.flakes, key=lambda flake: flake.at, default=None)
    last_failure = max(history.failures, key=lambda failure: failure.at, default=None)
    failed_url = passed_url = None
    if last_flake:
        failed_url, passed_url = last_flake.failed_url, last_flake.passed_url
    elif last_failure:
        failed_url = last_failure.url
    return FlakyEntry(
        repo=repo.name,
        kind=kind,
        name=name,
        recent_flakes=len([flake for flake in history.flakes if flake.at >= since]),
        flakes=history.flake_count,
        failures=history.failure_count,
        last_seen=utc_time(max(event.at for event in (last_flake, last_failure) if event)),
        failed_url=failed_url,
        passed_url=passed_url,
    )
