"""Picks the one line that tells the most, and the lines that tell this failure from another."""

import re
from collections.abc import Collection, Iterator
from itertools import islice, takewhile

from bellpull.rules.logs.lines import clip, quoted
from bellpull.rules.logs.patterns import OWN_ERROR, OWN_NOISE, TRACEBACK
from bellpull.rules.logs.roles import Role
from bellpull.rules.logs.scores import ScoredLog

_CAUSE_BYTES = 300
#: A line that scores less than this tells no more than the last thing that the failed step printed.
_LEAST_SCORE = 0.22
#: A heading's message is looked for among this many lines, since a traceback or a listing can come first.
_BLOCK_LINES = 150
#: A suspect line is taken for a heading's message only if it is this close, and has this weight.
_SUSPECT_LINES = 10
_TELLING = 0.5
#: With no real error, this many of the step's last lines stand for the failure.
_LAST_LINES = 3
_MAX_ERROR_LINES = 200
#: An error of this weight is a failure in itself, and not something that a passing test might log.
_CERTAIN = 0.9
#: A step that matters less than this has passed, or only tidies up.
_LEAST_STEP = 0.25
#: A failure's number in a runner's list changes with the order of the tests.
_NUMBER_IN_A_LIST = re.compile(r"\A\d{1,3}\) ")
_WORD = re.compile(r"\w")

_OPENERS = (Role.HEADING, Role.FAILED_TEST)
_SPECIFIC = (Role.ERROR, Role.FAILED_TEST, Role.SUSPECT)
_CANDIDATES = (*_SPECIFIC, Role.HEADING, Role.WARNING)
_OUTPUT = (*_SPECIFIC, Role.WARNING, Role.PROGRESS, Role.PLAIN)
_ENDS_A_BLOCK = (Role.COMMAND, Role.CLEAN_UP, Role.STEP_PASSED, Role.STEP_FAILED)


def cause_of_log(log: ScoredLog) -> int:
    """Returns the index of the line that tells the most."""
    best = _best(log)
    if best is not None and log.rules[best] is OWN_ERROR:
        return best
    if best is None or log.scores[best] < _LEAST_SCORE or log.was_interrupted:
        fallback = _last_resort(log) if best is None else best
        return next(_last_output(log), fallback)
    return _message_of(log, best)


def cause_of_message(log: ScoredLog) -> int:
    """Returns the index of the line of a test's message that tells the most. By default that is the first."""
    first = next((index for index, rule in enumerate(log.rules) if rule is not OWN_NOISE), 0)
    best = _best(log)
    if best is None or log.scores[best] < log.scores[first]:
        return first
    return _message_of(log, best)


def wording(log: ScoredLog, index: int) -> str:
    """Returns a line to quote. One that only introduces the next is completed by it."""
    if log.rules[index] is OWN_NOISE:
        return ""
    line = log.lines[index]
    text = _NUMBER_IN_A_LIST.sub("", quoted(line))
    following = next(_block(log, index), None)
    if following is None or log.rules[following].role not in (Role.ERROR, Role.SUSPECT, Role.PLAIN):
        return clip(text, _CAUSE_BYTES)
    is_set_off = log.lines[following].indent > line.indent or text.endswith(("──", "--", "__"))
    is_a_title = log.rules[index].role in _OPENERS and is_set_off
    if is_a_title or text.endswith(":"):
        text = f"{text.rstrip(':─ ')}: {quoted(log.lines[following])}"
    return clip(text, _CAUSE_BYTES)


def error_lines(log: ScoredLog, cause: int, shown: Collection[int]) -> tuple[str, ...]:
    """Returns what specifically went wrong, in the log's order.

    A failed test or a certain error counts even if there was no room to show it. Otherwise a new failure
    could hide behind a known one.
    """
    least_step = log.steps[cause] / 2
    found = {cause}
    for index, rule in enumerate(log.rules):
        if not rule.weight or log.steps[index] < least_step:
            continue
        is_certain = rule.role is Role.FAILED_TEST or rule.weight >= _CERTAIN
        if rule.role in _SPECIFIC and (index in shown or (is_certain and len(found) < _MAX_ERROR_LINES)):
            found.add(index)
        if rule.role in _OPENERS and index in shown:
            found.add(_message_of(log, index))
    if log.rules[cause].role not in (Role.ERROR, Role.FAILED_TEST):
        found.update(_telling_output(log, shown))
    lines = (wording(log, index) for index in sorted(found))
    return tuple(dict.fromkeys(filter(None, lines)))


def _telling_output(log: ScoredLog, shown: Collection[int]) -> Iterator[int]:
    """Yields a step's last lines. A test's message has no step, so all that is shown of it counts."""
    if log.end:
        return islice(_last_output(log), _LAST_LINES)
    return (index for index in shown if log.rules[index].role is not Role.FRAME)


def fatal_lines(log: ScoredLog, cause: int) -> tuple[str, ...]:
    """Returns the errors that keep a program from being built, or from running to its end."""
    least_step = log.steps[cause] / 2
    found = (
        index for index, rule in enumerate(log.rules) if rule.is_fatal and log.steps[index] >= least_step
    )
    return tuple(
        dict.fromkeys(
            clip(quoted(log.lines[index]), _CAUSE_BYTES) for index in islice(found, _MAX_ERROR_LINES)
        )
    )


def _best(log: ScoredLog) -> int | None:
    candidates = (index for index, rule in enumerate(log.rules) if rule.role in _CANDIDATES)
    return max(candidates, key=log.scores.__getitem__, default=None)


def _last_output(log: ScoredLog) -> Iterator[int]:
    """Yields what the failed step's own tools printed, from the last line up."""
    for index in reversed(range(log.end)):
        rule = log.rules[index]
        if rule.role is Role.COMMAND:
            # A command that printed nothing is itself the best that can be said.
            yield index
            return
        is_output = rule.role in _OUTPUT and rule is not OWN_NOISE and _WORD.search(log.lines[index].message)
        if is_output and log.steps[index] >= _LEAST_STEP:
            yield index


def _last_resort(log: ScoredLog) -> int:
    allowed = (index for index in reversed(range(len(log.rules))) if log.rules[index] is not OWN_NOISE)
    return next(allowed, 0)


def _message_of(log: ScoredLog, index: int) -> int:
    """Returns the line with the message that a heading or a test's name announces, or else `index`."""
    role = log.rules[index].role
    if role not in _OPENERS:
        return _root_cause(log, index)
    block = list(_block(log, index))
    indent = log.lines[index].indent
    if log.rules[index] is TRACEBACK:
        unindented = (other for other in block if log.lines[other].indent <= indent)
        return next((other for other in unindented if log.rules[other].role is not Role.FRAME), index)
    if role is Role.HEADING:
        indented = list(takewhile(lambda other: log.lines[other].indent > indent, block))
        block = indented or block
    errors = [other for other in block if log.rules[other].role is Role.ERROR]
    if errors:
        return _root_cause(log, max(errors[:3], key=lambda other: log.rules[other].weight))
    suspects = (other for other in block[:_SUSPECT_LINES] if log.rules[other].role is Role.SUSPECT)
    return next((other for other in suspects if log.rules[other].weight >= _TELLING), index)


def _root_cause(log: ScoredLog, index: int) -> int:
    """Returns the last `Caused by:` of an exception's stack trace, or else the line itself."""
    for other in _block(log, index):
        if log.lines[other].message.startswith("Caused by: ") and log.rules[index].weight < _CERTAIN:
            index = other
        elif log.rules[other].role is not Role.FRAME:
            break
    return index


def _block(log: ScoredLog, first: int) -> Iterator[int]:
    """Yields the lines after `first` that may belong to it."""
    is_test = log.rules[first].role is Role.FAILED_TEST
    for index in range(first + 1, min(first + _BLOCK_LINES, len(log.lines))):
        line, rule = log.lines[index], log.rules[index]
        if line.source != log.lines[first].source or rule is OWN_NOISE:
            continue
        is_inside = line.indent > log.lines[first].indent
        is_next_test = is_test and rule.role in (Role.FAILED_TEST, Role.PROGRESS, Role.SUMMARY)
        is_end = rule.role in _ENDS_A_BLOCK or (rule.role is Role.GAVE_UP and index > first + 1)
        if not is_inside and (is_end or is_next_test):
            return
        yield index
