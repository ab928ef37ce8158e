"""Lays out the charts. Positions are percentages, so that a chart fits any width without a script."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from bellpull.records.build_profile import StageTime
from bellpull.records.totals import USES
from bellpull.views.insights import Day

#: The share of a day's column that its bar fills.
_BAR_SHARE = 0.76
#: A stage that took no time at all still gets a mark of this width.
_NARROWEST = 0.5


class Segment(NamedTuple):
    series: str
    value: float
    y: float
    height: float


class Column(NamedTuple):
    day: date
    x: float
    width: float
    segments: list[Segment]


class Chart(NamedTuple):
    """Stacked bars, one for each day."""

    #: The value at the top of the chart.
    most: float
    columns: list[Column]


def runs(days: Sequence[Day]) -> Chart:
    return _chart(days, lambda day: {"passed": day.passed, "failed": day.failed, "other": day.other})


def pass_rate(days: Sequence[Day]) -> Chart:
    def percent(day: Day) -> dict[str, float]:
        decided = day.passed + day.failed
        return {"passed": 100 * day.passed / decided, "failed": 100 * day.failed / decided} if decided else {}

    return _chart(days, percent)


def hours(days: Sequence[Day]) -> Chart:
    return _chart(days, lambda day: {use: getattr(day.hours, use) for use in USES})


def waits(days: Sequence[Day]) -> Chart:
    return _chart(days, lambda day: {"median": day.median_wait_seconds or 0})


def times_to_green(days: Sequence[Day]) -> Chart:
    return _chart(days, lambda day: {"median": day.median_time_to_green_seconds or 0})


def saved(days: Sequence[Day]) -> Chart:
    return _chart(days, lambda day: {"saved": day.hours.saved_by_reuse})


def _chart(days: Sequence[Day], values_of: Callable[[Day], dict[str, float]]) -> Chart:
    stacks = [values_of(day) for day in days]
    most = max(sum(stack.values()) for stack in stacks)
    step = 100 / len(days)
    columns = [
        Column(
            day.day,
            x=round((index + (1 - _BAR_SHARE) / 2) * step, 2),
            width=round(step * _BAR_SHARE, 2),
            segments=_stacked(stack, most),
        )
        for index, (day, stack) in enumerate(zip(days, stacks, strict=True))
    ]
    return Chart(most, columns)


def _stacked(values: dict[str, float], most: float) -> list[Segment]:
    segments, top = [], 100.0
    for series, value in values.items():
        if value:
            height = 100 * value / most
            top -= height
            segments.append(Segment(series, value, round(top, 2), round(height, 2)))
    return segments


class StageBar(NamedTuple):
    stage: StageTime
    x: float
    width: float


def time_line(stages: Sequence[StageTime]) -> tuple[int, list[StageBar]]:
    """Returns how many seconds the line covers, and each stage's place on it."""
    length = max(stage.start + stage.seconds for stage in stages) or 1
    bars = [
        StageBar(
            stage,
            x=round(min(100 * stage.start / length, 100 - _NARROWEST), 2),
            width=round(max(100 * stage.seconds / length, _NARROWEST), 2),
        )
        for stage in stages
    ]
    return length, bars
