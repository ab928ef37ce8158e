"""Chooses the lines to show: the likely causes, what belongs to each, and the end of the failed step.

Each line gets a value. A likely cause has its score, and passes a falling share of that to the lines around
it. The most valuable lines that fit are shown.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import nlargest

from bellpull.rules.logs.lines import clip
from bellpull.rules.logs.roles import Role
from bellpull.rules.logs.scores import ScoredLog

GAP = "…"
#: Only this many of the best lines are given context.
_MAX_SEEDS = 100
_REACH = 30
_END_REACH = 200
#: A line of context is worth this much of its neighbour on the way to the likely cause.
_BELOW = 0.95
_BELOW_UNRELATED = 0.8
#: A window says little more after this many lines, so the value then falls faster.
_FULL_WINDOW = 10
_PAST_A_FULL_WINDOW = 0.75
_FIRST_ABOVE = 0.6
_ABOVE = 0.75
_LEADING_UP = 0.94
_PAST_PROGRESS = 0.5
#: Each further window's context is worth this much of the one before, so that a few windows are whole.
_NEXT_WINDOW = 0.85
#: A line that differs from a better one only in its numbers is worth this much of it.
_SAME_SHAPE = 0.4
#: Values are relative to the best score, or to this one if that is less.
_LEAST_BEST = 0.4
#: What the last line of a failed step or tool is worth beside the best line, and each line above it in turn.
_END = 0.6
_END_ABOVE = 0.92
_MAX_ALIKE = 7
#: The lines of a parallel branch that matters less than this are not part of the failed step's end.
_LEAST_BRANCH = 0.2
#: A line that is worth less than this share of the best is left out, even if there is room.
_NEGLIGIBLE = 0.07
#: Lines are chosen as if clipped to these sizes. They are then lengthened as far as there is room.
_CAUSE_BYTES = 300
_LINE_BYTES = 150

_BOUNDARIES = (Role.COMMAND, Role.CLEAN_UP, Role.STEP_PASSED, Role.STEP_FAILED, Role.INTERRUPTED)
_OPENERS = (Role.HEADING, Role.FAILED_TEST, Role.SUMMARY)
_NUMBERS = re.compile(r"\d+")
_Shares = Iterator[tuple[int, float]]


@dataclass(frozen=True)
class Room:
    lines: int
    bytes: int
    bytes_of_a_line: int


def choose_from_log(log: ScoredLog, cause: int, room: Room) -> dict[int, str]:
    """Returns the lines to show, clipped, by their indexes."""
    values = _around_seeds(log, cause)
    end_value = 1 if log.was_interrupted else _END
    _raise(values, _end_of_output(log, log.end), end_value)
    if log.end < len(log.lines) and log.rules[log.end].role in _BOUNDARIES:
        _raise(values, [(log.end, 1)], end_value)
    tools = [index for index, rule in enumerate(log.rules) if rule.role is Role.GAVE_UP]
    for index in nlargest(2, tools, key=log.scores.__getitem__):
        _raise(values, _end_of_output(log, index), _END * log.steps[index])
    worthwhile = {index: value for index, value in values.items() if value >= _NEGLIGIBLE}
    return _fit(log, worthwhile, cause, room)


def choose_from_message(log: ScoredLog, cause: int, room: Room) -> dict[int, str]:
    """Returns the lines to show of a test's message, which is read from its beginning."""
    values = _around_seeds(log, cause)
    beginning = range(min(len(log.lines), room.lines))
    _raise(values, ((index, _END_ABOVE**index) for index in beginning), _END)
    return _fit(log, values, cause, room)


def joined(chosen: dict[int, str]) -> str:
    """Returns the lines in the log's order, with a marker wherever some are left out."""
    parts: list[str] = []
    for index in sorted(chosen):
        if parts and index - 1 not in chosen:
            parts.append(GAP)
        parts.append(chosen[index])
    return "\n".join(parts)


def _around_seeds(log: ScoredLog, cause: int) -> dict[int, float]:
    """Returns the values of the best lines and of their context. The best line has 1."""
    seeds = nlargest(_MAX_SEEDS, range(len(log.scores)), key=log.scores.__getitem__)
    best = min(max(log.scores[seeds[0]], _LEAST_BEST), 1)
    values: dict[int, float] = {}
    shapes: Counter[str] = Counter()
    window = 1.0
    for seed in dict.fromkeys([seeds[0], cause, *seeds]):
        shape = _NUMBERS.sub("", log.lines[seed].message)
        value = 1 if seed == cause else min(log.scores[seed] / best, 1) * _SAME_SHAPE ** shapes[shape]
        shapes[shape] += 1
        is_new_window = values.get(seed, 0) < value * window / 2
        _raise(values, [(seed, 1)], value * window**0.5)
        _raise(values, _below(log, seed), value * window)
        _raise(values, _above(log, seed), value * window)
        if is_new_window and shapes[shape] == 1:
            window *= _NEXT_WINDOW
    return values


def _raise(values: dict[int, float], shares: Iterable[tuple[int, float]], value: float) -> None:
    for index, share in shares:
        values[index] = max(values.get(index, 0), value * share)


def _below(log: ScoredLog, seed: int) -> _Shares:
    """Yields the lines after a likely cause. Its block of indented lines, or a test's report, counts most."""
    first, share = log.lines[seed], 1.0
    for index in range(seed + 1, min(seed + _REACH, len(log.lines))):
        line, role = log.lines[index], log.rules[index].role
        if line.source != first.source:
            continue
        if role in _BOUNDARIES and not line.indent:
            return
        if role is Role.PROGRESS:
            share *= _PAST_PROGRESS
        elif (
            line.indent > first.indent or role in (Role.FRAME, Role.ERROR) or log.rules[seed].role in _OPENERS
        ):
            share *= _BELOW
        else:
            share *= _BELOW_UNRELATED
        if index - seed > _FULL_WINDOW:
            share *= _PAST_A_FULL_WINDOW
        yield index, share


def _above(log: ScoredLog, seed: int) -> _Shares:
    """Yields the lines before a likely cause. They count for little, unless they lead up to it."""
    # The frames above Java's `Caused by:` belong to another exception.
    has_own_trace = log.lines[seed].message.startswith("Caused by: ")
    # A test that is named only when it has ended has its output above.
    is_followed = any(rule.role is not Role.PROGRESS for rule in log.rules[seed + 1 : seed + 2])
    is_a_verdict = log.rules[seed].role is Role.FAILED_TEST and not is_followed
    first, share = log.lines[seed], _FIRST_ABOVE / _ABOVE
    for index in range(seed - 1, max(seed - _REACH, -1), -1):
        line, role = log.lines[index], log.rules[index].role
        if line.source != first.source:
            continue
        in_a_trace = Role.FRAME in (role, log.rules[index - 1].role) and line.indent > first.indent
        share *= _LEADING_UP if is_a_verdict or (in_a_trace and not has_own_trace) else _ABOVE
        if role is Role.PROGRESS:
            share *= _PAST_PROGRESS
        yield index, share
        if role in _BOUNDARIES:
            return


def _end_of_output(log: ScoredLog, end: int) -> _Shares:
    """Yields the lines before `end`, passing over those that are like the ones already yielded."""
    share = 1.0
    beginnings: Counter[str] = Counter()
    for index in range(end - 1, max(end - _END_REACH, -1), -1):
        line, role = log.lines[index], log.rules[index].role
        if line.source and log.steps[index] < _LEAST_BRANCH:
            continue
        beginning = role.name if role in (Role.PROGRESS, Role.FRAME) else _NUMBERS.sub("", line.message)[:8]
        beginnings[beginning] += 1
        if beginnings[beginning] > _MAX_ALIKE and not log.scores[index]:
            yield index, share / beginnings[beginning] ** 0.5
            continue
        yield index, share
        share *= 0.5 if role in _BOUNDARIES else _END_ABOVE


def _fit(log: ScoredLog, values: dict[int, float], cause: int, room: Room) -> dict[int, str]:
    chosen = {cause: clip(log.lines[cause].text, _CAUSE_BYTES)}
    for index in nlargest(4 * room.lines, values, key=values.__getitem__):
        if index in chosen:
            continue
        # A gap of one line is closed, since its marker would take a line too.
        between = [index + step for step in (-1, 1) if index + 2 * step in chosen]
        added = (other for other in (index, *between) if other not in chosen)
        more = chosen | {other: clip(log.lines[other].text, _LINE_BYTES) for other in added}
        text = joined(more)
        if text.count("\n") < room.lines and len(text.encode()) <= room.bytes:
            chosen = more
    spare = room.bytes - len(joined(chosen).encode())
    for index, short in chosen.items():
        size = len(short.encode())
        chosen[index] = clip(log.lines[index].text, min(size + spare, room.bytes_of_a_line))
        spare -= len(chosen[index].encode()) - size
    return chosen
