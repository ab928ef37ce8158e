"""Scores how likely each line of a log is to be the cause, by what it means and where it stands."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

from bellpull.rules.logs.lines import Line
from bellpull.rules.logs.patterns import OWN_ERROR, TEST_REPORT
from bellpull.rules.logs.roles import Role, Rule

#: What a line's weight is multiplied by, according to the step that printed it. The first failed step has 1.
_AFTER_THE_PIPELINE = 0.8
_IN_A_LATER_FAILED_STEP = 0.6
_IN_AN_EARLIER_COMMAND = 0.5
_IN_CLEAN_UP = 0.2
_IN_A_PASSED_STEP = 0.1
#: A line that is this many lines above the next sign of failure is halfway to counting as far away.
_HALF_DISTANCE = 60
_FAR_AWAY = 0.55
#: A runner goes on after a test has failed, so distance takes little from that test's report.
_FAR_TEST_REPORT = 0.85
#: An error often brings on more of its kind, so one that follows another this closely counts for less.
_ROW_LINES = 100
_FOLLOWER = 0.75
#: Lesser errors are often tolerated, so one of them is taken for the origin only of those right below it.
_STRONG = 0.9
_WEAK_ROW_LINES = 8
_TAGGED_MINOR = 0.3
#: A suspect line gains by a block under it, and by each further sign of failure in the next few lines.
_WITH_A_BLOCK = 1.6
_FOR_EACH_SIGN = 0.1
_REPORT_LINES = 8
_MOST_FOR_A_SUSPECT = 0.68
#: The first line of a test's message is its author's own account of the failure.
_FIRST_LINE_OF_A_MESSAGE = 0.5

_BRANCH_FAILED = "Failed in branch "
_FAILURES = (Role.STEP_FAILED, Role.INTERRUPTED)
_ENDS_A_LIST = (*_FAILURES, Role.HEADING, Role.SUMMARY, Role.GAVE_UP, Role.COMMAND, Role.PROGRESS)


@dataclass(frozen=True)
class ScoredLog:
    """The lines that may be shown. The lists have one entry for each line."""

    lines: list[Line]
    rules: list[Rule]
    #: How much the step that printed the line matters, from 0 to 1.
    steps: list[float]
    #: It is 0 for a line that shows no sign of failure.
    scores: list[float]
    #: The first failed step's output ends before this index.
    end: int
    was_interrupted: bool = False


def score_log(lines: Sequence[Line], rules: Sequence[Rule]) -> ScoredLog:
    end = next((index for index, rule in enumerate(rules) if rule.role in _FAILURES), len(rules))
    steps = _step_factors(rules, end)
    for index in _in_harmless_lists(rules):
        steps[index] = min(steps[index], _IN_A_PASSED_STEP)
    if branches := _failed_branches(lines):
        for index, line in enumerate(lines):
            if line.source and line.source not in branches:
                steps[index] = min(steps[index], _IN_A_PASSED_STEP)
    shown = [rule.is_shown for rule in rules]
    return ScoredLog(
        lines=list(compress(lines, shown)),
        rules=list(compress(rules, shown)),
        steps=list(compress(steps, shown)),
        scores=list(compress(_scores(lines, rules, steps, _nearness(rules)), shown)),
        end=sum(shown[:end]),
        was_interrupted=end < len(rules) and rules[end].role is Role.INTERRUPTED,
    )


def score_message(lines: Sequence[Line], rules: Sequence[Rule]) -> ScoredLog:
    """Scores what one test says. It has no steps, and its beginning matters more than its end."""
    shown = [rule.is_shown for rule in rules]
    if any(shown):
        lines, rules = list(compress(lines, shown)), list(compress(rules, shown))
    steps = [1.0] * len(lines)
    scores = _scores(lines, rules, steps, nearness=steps)
    if scores:
        scores[0] = max(scores[0] * 1.5, _FIRST_LINE_OF_A_MESSAGE)
    return ScoredLog(list(lines), list(rules), steps, scores, end=0)


def _scores(
    lines: Sequence[Line], rules: Sequence[Rule], steps: Sequence[float], nearness: Sequence[float]
) -> list[float]:
    """Returns each line's score. A row of errors is as near as its last, and its first counts most."""
    scores = [0.0] * len(lines)
    for row in _rows(rules, steps):
        rule = rules[row[0]]
        near = max(nearness[row[-1]], _FAR_TEST_REPORT if rule is TEST_REPORT else 0)
        for place, index in enumerate(row):
            score = _weight(lines, rules, index) * steps[index] * near
            scores[index] = score * _FOLLOWER / place**0.15 if place else score
            if lines[index].is_tagged_minor and rule is not OWN_ERROR:
                scores[index] *= _TAGGED_MINOR
    return scores


def _weight(lines: Sequence[Line], rules: Sequence[Rule], index: int) -> float:
    """Returns a line's weight. A suspect line gains if it has the shape of an unknown tool's error report."""
    line, rule = lines[index], rules[index]
    below = [other.role for other in rules[index + 1 : index + _REPORT_LINES]]
    if rule.role is not Role.SUSPECT or not below:
        return rule.weight
    has_a_block = line.text.endswith(":") or lines[index + 1].indent > line.indent or Role.FRAME in below[:3]
    signs = below.count(Role.SUSPECT) + below.count(Role.ERROR) + below.count(Role.FRAME)
    gain = (_WITH_A_BLOCK if has_a_block else 1) * (1 + _FOR_EACH_SIGN * signs)
    return min(rule.weight * gain, _MOST_FOR_A_SUSPECT)


def _rows(rules: Sequence[Rule], steps: Sequence[float]) -> Iterator[list[int]]:
    """Yields the indexes of lines that have the same rule and step, and follow each other closely."""
    open_rows: dict[str, list[int]] = {}
    for index, rule in enumerate(rules):
        if not rule.weight:
            continue
        row = open_rows.setdefault(rule.name, [])
        if row and (index - row[-1] > _reach(rule) or steps[index] != steps[row[-1]]):
            yield row
            row = open_rows[rule.name] = []
        row.append(index)
    yield from open_rows.values()


def _reach(rule: Rule) -> float:
    """Returns how many lines may lie between two of a row. One test's report can be of any length."""
    if rule.role is Role.FAILED_TEST:
        return math.inf
    return _ROW_LINES if rule.weight >= _STRONG else _WEAK_ROW_LINES


def _in_harmless_lists(rules: Sequence[Rule]) -> Iterator[int]:
    is_harmless = False
    for index, rule in enumerate(rules):
        if rule.role is Role.HARMLESS_HEADING:
            is_harmless = True
        elif rule.role in _ENDS_A_LIST:
            is_harmless = False
        if is_harmless:
            yield index


def _step_factors(rules: Sequence[Rule], end: int) -> list[float]:
    """Returns a factor for each line. It goes up the log, since a step's fate is told after its output."""
    factors = [0.0] * len(rules)
    step = 1.0 if end == len(rules) else _IN_CLEAN_UP
    output_end, has_ended = len(rules), False
    step_of_next_report = 0.0
    for index in reversed(range(len(rules))):
        role = rules[index].role
        if role in _FAILURES:
            step, output_end = (1.0 if index == end else _IN_A_LATER_FAILED_STEP), index
        elif role is Role.STEP_PASSED:
            step, output_end = _IN_A_PASSED_STEP, index
        elif role is Role.COMMAND:
            step, output_end = min(step, _IN_AN_EARLIER_COMMAND if index < end else _IN_CLEAN_UP), index
        elif role is Role.CLEAN_UP:
            factors[index:output_end] = [min(step, _IN_CLEAN_UP)] * (output_end - index)
            output_end = index
        elif role is Role.PIPELINE_ENDED and not has_ended:
            factors[index:] = [_AFTER_THE_PIPELINE] * (len(rules) - index)
            step, output_end, has_ended = (step if index < end else _IN_CLEAN_UP), index, True
        elif role in (Role.GAVE_UP, Role.SUMMARY) and step == _IN_AN_EARLIER_COMMAND:
            step = 1.0
        elif rules[index] is TEST_REPORT:
            # A line between two reports only looks like a command. A test has printed it.
            step = max(step, step_of_next_report) if step == _IN_AN_EARLIER_COMMAND else step
            step_of_next_report = step
        factors[index] = step
    return factors


def _nearness(rules: Sequence[Rule]) -> list[float]:
    """Returns a factor for each line, by how far below it a tool or a step is next said to have failed."""
    factors = []
    distance = 0
    for rule in reversed(rules):
        if rule.role in _FAILURES:
            distance = 0
        elif rule.role in (Role.GAVE_UP, Role.SUMMARY):
            distance = min(distance, _HALF_DISTANCE // 4)
        elif rule.is_shown and rule.role is not Role.FRAME:
            distance += 1
        factors.append(_FAR_AWAY + (1 - _FAR_AWAY) * _HALF_DISTANCE / (_HALF_DISTANCE + distance))
    return factors[::-1]


def _failed_branches(lines: Sequence[Line]) -> set[str]:
    """Returns the `source` of each parallel branch that failed, if lines are prefixed with their branches."""
    verdicts = (line.message for line in lines if line.message.startswith(_BRANCH_FAILED))
    sources = {f"[{verdict.removeprefix(_BRANCH_FAILED)}]" for verdict in verdicts}
    return sources & {line.source for line in lines}
