"""`bellpull flaky`: the tests and stages that failed and passed on one commit, worst first."""

from collections.abc import Iterable

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.failure_history import FailureHistory, history_partition

from .output import Row, minute, print_listing, say, stamp


def worst(store: Store, repos: Iterable[RepoRef], since: float, failures_too: bool) -> list[Row]:
    rows = [
        _row(repo, history, since)
        for repo in repos
        for history in store.partition(FailureHistory, history_partition(repo.id))
        if any(flake.at >= since for flake in history.flakes)
        or (failures_too and any(failure.at >= since for failure in history.failures))
    ]
    # Recent flakes come first, so that what was bad last year does not hide what is bad now.
    return sorted(
        rows, key=lambda row: (-row["recent_flakes"], -row["flakes"], -row["failures"], row["name"])
    )


def _row(repo: RepoRef, history: FailureHistory, since: float) -> Row:
    kind, _, name = history.name.partition(":")
    flake = max(history.flakes, key=lambda one: one.at, default=None)
    failure = max(history.failures, key=lambda one: one.at, default=None)
    return {
        "repo": repo.name,
        "kind": kind,
        "name": name,
        "recent_flakes": sum(one.at >= since for one in history.flakes),
        "flakes": history.flake_count,
        "failures": history.failure_count,
        "last_seen": stamp(max(one.at for one in (flake, failure) if one)),
        "failed_url": flake.failed_url if flake else failure and failure.url,
        "passed_url": flake and flake.passed_url,
    }


def show(rows: list[Row], days: int) -> None:
    if not rows:
        say(f"Nothing has flaked in the last {days} days.")
        return
    keys = ("kind", "name", "recent_flakes", "flakes", "failures")
    print_listing(
        ("Kind", "Name", "Recent", "Flakes", "Failures", "Last seen (UTC)", "Failed in"),
        [(row["repo"], [*map(row.get, keys), minute(row["last_seen"]), row["failed_url"]]) for row in rows],
    )
