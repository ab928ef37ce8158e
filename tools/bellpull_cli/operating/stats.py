"""Prints the tables of `bellpull stats`."""

from collections.abc import Iterator, Sequence

from bellpull.views.insights import Insights, Spread

from .output import duration, print_table, say


def print_stats(found: Sequence[Insights]) -> None:
    busy = [one for one in found if one.runs or one.partial_runs or one.hours.saved_by_reuse]
    if not busy:
        say(f"No run has been counted in the last {found[0].days} days.")
        return
    for one in busy:
        say(f"{one.repo}, in the last {one.days} days")
        print_table(("", ""), _figures(one))
        for title, slow in (("Slowest stages", one.slowest_stages), ("Slowest tests", one.slowest_tests)):
            _print_ranking(f"{title} *", "Mean", [(row.name, duration(row.mean_seconds)) for row in slow])
        for title, flaky in (
            ("Flakiest stages", one.flakiest_stages),
            ("Flakiest tests", one.flakiest_tests),
        ):
            _print_ranking(f"{title} *", "Flakes", [(row.name, row.flakes) for row in flaky])
        say()
    say("* An estimate. --json says why.")


def _figures(one: Insights) -> Iterator[tuple[str, object]]:
    yield "Full runs", ", ".join(f"{count:,} {outcome}" for outcome, count in one.runs.items()) or None
    yield "Partial runs", one.partial_runs
    yield "Pass rate", None if one.pass_rate is None else f"{one.pass_rate:.0%}"
    yield "First run to green *", _spread(one.time_to_green)
    yield "Wait for a build *", _spread(one.wait)
    yield "Build hours", f"{one.hours.total:,.1f}"
    yield "  lost to flakes *", f"{one.hours.flakes:,.1f}"
    yield "  lost to the infrastructure", f"{one.hours.infrastructure:,.1f}"
    yield "  lost to superseded runs", f"{one.hours.superseded:,.1f}"
    yield "  killed, or without a result", f"{one.hours.stopped:,.1f}"
    yield "Hours saved by reuse *", f"{one.hours.saved_by_reuse:,.1f}"


def _spread(spread: Spread) -> str | None:
    if spread.median_seconds is None or spread.p90_seconds is None:
        return None
    return f"median {duration(spread.median_seconds)}, 90% within {duration(spread.p90_seconds)}"


def _print_ranking(title: str, measure: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say()
        print_table((title, measure), rows)
