"""How a repository's CI has done over some days, and where its hours went. No run is read for this."""

from collections.abc import Mapping
from datetime import date, timedelta

from bellpull.aws.store import Store
from bellpull.engine.queries import days_before
from bellpull.messages import RepoRef
from bellpull.records.totals import USES, DayFigures, DayTotals, Histogram, PeriodTotals, Timing, day_of
from bellpull.views.base import View
from bellpull.views.disclosure import FOR_OPERATORS, Disclosure

_LISTED_NAMES = 10
#: The figures that are not exact, by their field, and why.
ESTIMATES = {
    "time_to_green": "Medians and percentiles come from a histogram, and can be off by 7%.",
    "wait": "Medians and percentiles come from a histogram, and can be off by 7%.",
    "hours.flakes": (
        "This counts failed builds whose every failure was a known flake or the infrastructure's, so a flake"
        " is missed the first time."
    ),
    "hours.saved_by_reuse": (
        "This is how long the reused stages and builds took when they last ran. Stages that run side by side"
        " add up."
    ),
    "slowest_stages": "These are means over the passes. Only the slowest stages of each day are kept.",
    "slowest_tests": "These are means over the builds in which a test was among the ten slowest.",
    "flakiest": "A flake counts when a commit both fails and passes. Only each day's flakiest are kept.",
}


class Spread(View):
    """Some durations. The two figures are None if there were none."""

    count: int
    median_seconds: int | None
    p90_seconds: int | None


class Hours(View):
    """How long builds took, by what the time went to. The builds' children are not added."""

    total: float
    results: float
    flakes: float
    infrastructure: float
    superseded: float
    stopped: float
    #: This is not a part of the total.
    saved_by_reuse: float


class Slow(View):
    name: str
    mean_seconds: float
    count: int


class Flaky(View):
    name: str
    flakes: int


class Day(View):
    day: date
    passed: int
    failed: int
    #: The full runs that were stopped, or had no result.
    other: int
    hours: Hours
    median_wait_seconds: int | None
    median_time_to_green_seconds: int | None


class Insights(View):
    """Each pipeline's run counts once, on the day in UTC on which its command ended."""

    repo: str
    days: int
    #: The full runs, by their outcome.
    runs: dict[str, int]
    partial_runs: int
    #: The share of passes among the full runs that passed or failed.
    pass_rate: float | None
    #: From a pull request's first run until its required pipelines had first all passed.
    time_to_green: Spread
    #: From the command to the start of its build.
    wait: Spread
    hours: Hours
    slowest_stages: tuple[Slow, ...]
    slowest_tests: tuple[Slow, ...]
    flakiest_stages: tuple[Flaky, ...]
    flakiest_tests: tuple[Flaky, ...]
    daily: tuple[Day, ...]
    estimates: dict[str, str] = ESTIMATES


def insights(
    store: Store, repo: RepoRef, days: int, now: float, disclosure: Disclosure = FOR_OPERATORS
) -> Insights:
    """Returns the insights for that many days, of which today is the last."""
    today = day_of(now)
    period = store.load(PeriodTotals(repo_id=repo.id, days=days))
    if period.today != today:
        period = period.as_of(today, days_before(store, repo.id, today, days - 1))
    period = period.with_day(store.load(DayTotals(repo_id=repo.id, day=today)))
    totals, figures = period.totals, {one.day: one for one in period.figures}
    passed, failed = totals.outcomes.get("passed", 0), totals.outcomes.get("failed", 0)
    calendar = (period.first_day(today) + timedelta(days=offset) for offset in range(days))
    return Insights(
        repo=repo.name,
        days=days,
        runs=dict(sorted(totals.outcomes.items())),
        partial_runs=totals.partial_runs,
        pass_rate=round(passed / (passed + failed), 3) if passed or failed else None,
        time_to_green=_spread(totals.times_to_green),
        wait=_spread(totals.waits),
        hours=_hours(totals.build_seconds, totals.saved_seconds),
        slowest_stages=_slowest(totals.stage_times, disclosure),
        slowest_tests=_slowest(totals.test_times, disclosure),
        flakiest_stages=_flakiest(totals.flakes, ("stage", "job"), disclosure),
        flakiest_tests=_flakiest(totals.flakes, ("test",), disclosure),
        daily=tuple(_day(figures.get(day) or DayFigures(day=day)) for day in calendar),
    )


def _spread(histogram: Histogram) -> Spread:
    return Spread(
        count=histogram.count, median_seconds=histogram.percentile(50), p90_seconds=histogram.percentile(90)
    )


def _hours(build_seconds: Mapping[str, int], saved_seconds: int) -> Hours:
    uses = {use: build_seconds.get(use, 0) for use in USES}
    seconds = {"total": sum(build_seconds.values()), **uses, "saved_by_reuse": saved_seconds}
    return Hours(**{name: round(amount / 3600, 2) for name, amount in seconds.items()})


def _slowest(times: Mapping[str, Timing], disclosure: Disclosure) -> tuple[Slow, ...]:
    ranked = sorted(times.items(), key=lambda entry: -entry[1].mean) if disclosure.shows_names else []
    return tuple(
        Slow(name=disclosure.text(name), mean_seconds=round(timing.mean, 1), count=timing.count)
        for name, timing in ranked[:_LISTED_NAMES]
    )


def _flakiest(flakes: Mapping[str, int], kinds: tuple[str, ...], disclosure: Disclosure) -> tuple[Flaky, ...]:
    ranked = sorted(flakes.items(), key=lambda entry: -entry[1]) if disclosure.shows_names else []
    of_kind = [(name.partition(":")[2], count) for name, count in ranked if name.partition(":")[0] in kinds]
    return tuple(Flaky(name=disclosure.text(name), flakes=count) for name, count in of_kind[:_LISTED_NAMES])


def _day(figures: DayFigures) -> Day:
    passed, failed = figures.outcomes.get("passed", 0), figures.outcomes.get("failed", 0)
    return Day(
        day=figures.day,
        passed=passed,
        failed=failed,
        other=sum(figures.outcomes.values()) - passed - failed,
        hours=_hours(figures.build_seconds, figures.saved_seconds),
        median_wait_seconds=figures.median_wait,
        median_time_to_green_seconds=figures.median_time_to_green,
    )
