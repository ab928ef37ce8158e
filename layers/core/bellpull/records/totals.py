"""A repository's running totals, from which its insights are read without reading any run."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import ClassVar, Self, TypeVar

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.value import Value

#: The periods, in days, whose totals are kept ready.
PERIODS = (7, 30, 90)
#: What a build's time can go to. A `stopped` build was killed, or had no result for another reason.
USES = ("results", "flakes", "infrastructure", "superseded", "stopped")
#: A table of names keeps this many: the slowest, or the flakiest.
_MAX_NAMES = 60
#: Each bucket of a histogram is this many times as wide as the one before.
_BUCKET_GROWTH = 1.15

K = TypeVar("K")


def day_of(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).date()


def totals_partition(repo_id: int) -> str:
    return f"{repo_id}/totals"


def _added(counts: Mapping[K, int], more: Mapping[K, int]) -> dict[K, int]:
    return dict(Counter(counts) + Counter(more))


class Histogram(Value):
    """How many durations fell into each bucket. A percentile is within about 7% of the true one."""

    counts: dict[int, int] = {}

    @classmethod
    def of(cls, durations: Iterable[float]) -> Self:
        buckets = (round(math.log(max(seconds, 0) + 1, _BUCKET_GROWTH)) for seconds in durations)
        return cls(counts=Counter(buckets))

    def __add__(self, other: Self) -> Self:
        return self.replace(counts=_added(self.counts, other.counts))

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    def percentile(self, percent: int) -> int | None:
        """Returns the seconds within which that share of the durations lie, or None if there are none."""
        left = self.count * percent / 100
        for bucket in sorted(self.counts):
            left -= self.counts[bucket]
            if left <= 0:
                return round(_BUCKET_GROWTH**bucket - 1)
        return None


class Timing(Value):
    """How often a stage or a test was timed, and the sum of those times."""

    count: int = 0
    seconds: float = 0

    @property
    def mean(self) -> float:
        return self.seconds / self.count


class Totals(Value):
    """What some runs add up to. The totals of any two sets of runs can be added."""

    #: How many full runs had each kind of outcome, and how many partial runs there were.
    outcomes: dict[str, int] = {}
    partial_runs: int = 0
    #: The builds' seconds, by which of `USES` they went to.
    build_seconds: dict[str, int] = {}
    saved_seconds: int = 0
    #: From the request to the start of its build, and from a pull request's first run to its first green.
    waits: Histogram = Histogram()
    times_to_green: Histogram = Histogram()
    stage_times: dict[str, Timing] = {}
    test_times: dict[str, Timing] = {}
    #: How often each stage and test was found to be flaky, by the name of its `FailureHistory`.
    flakes: dict[str, int] = {}

    def __add__(self, other: Self) -> Self:
        flakes = Counter(self.flakes) + Counter(other.flakes)
        return self.replace(
            outcomes=_added(self.outcomes, other.outcomes),
            partial_runs=self.partial_runs + other.partial_runs,
            build_seconds=_added(self.build_seconds, other.build_seconds),
            saved_seconds=self.saved_seconds + other.saved_seconds,
            waits=self.waits + other.waits,
            times_to_green=self.times_to_green + other.times_to_green,
            stage_times=_slowest(self.stage_times, other.stage_times),
            test_times=_slowest(self.test_times, other.test_times),
            flakes=dict(flakes.most_common(_MAX_NAMES)),
        )


def _slowest(times: dict[str, Timing], more: dict[str, Timing]) -> dict[str, Timing]:
    if not more:
        return times
    merged = dict(times)
    for name, timing in more.items():
        known = merged.get(name, Timing())
        merged[name] = Timing(
            count=known.count + timing.count, seconds=round(known.seconds + timing.seconds, 2)
        )
    return dict(sorted(merged.items(), key=lambda entry: -entry[1].mean)[:_MAX_NAMES])


class DayTotals(Record):
    """The totals of the runs that were counted on one day in UTC, which is when they ended."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    day: date
    totals: Totals = Totals()

    @property
    def key(self) -> Key:
        return totals_partition(self.repo_id), f"day/{self.day}"


class DayFigures(Value):
    """What the charts show of one day."""

    day: date
    outcomes: dict[str, int] = {}
    build_seconds: dict[str, int] = {}
    saved_seconds: int = 0
    median_wait: int | None = None
    median_time_to_green: int | None = None


class PeriodTotals(Record):
    """The totals of a period's days before today, added up once a day so that a page need not."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    #: The period's length, and its last day, which is not included.
    days: int
    today: date | None = None
    totals: Totals = Totals()
    figures: tuple[DayFigures, ...] = ()

    @property
    def key(self) -> Key:
        return totals_partition(self.repo_id), f"period/{self.days}"

    def first_day(self, today: date) -> date:
        return today - timedelta(days=self.days - 1)

    def as_of(self, today: date, days: Iterable[DayTotals]) -> Self:
        """Returns the record made afresh from those of the days that lie in the period and before today."""
        period = self.replace(today=today, totals=Totals(), figures=())
        for day in days:
            if self.first_day(today) <= day.day < today:
                period = period.with_day(day)
        return period

    def with_day(self, day: DayTotals) -> Self:
        totals = day.totals
        figures = DayFigures(
            day=day.day,
            outcomes=totals.outcomes,
            build_seconds=totals.build_seconds,
            saved_seconds=totals.saved_seconds,
            median_wait=totals.waits.percentile(50),
            median_time_to_green=totals.times_to_green.percentile(50),
        )
        return self.replace(totals=self.totals + totals, figures=(*self.figures, figures))


class PullProgress(Record):
    """When a pull request first had a run, and whether its time to green has been counted."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    subject: str
    first_run_at: float
    has_been_green: bool = False

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.subject}", "progress"
