"""Finds the rule that describes each line of a log.

Trying every rule on every line would be too slow. So the rules for a line's start are tried as one pattern,
and each of the others is searched for once in the whole log.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bellpull.rules.logs.lines import Line
from bellpull.rules.logs.patterns import (
    COMPILER_ERROR,
    COUNTER,
    FINDING,
    PLAIN,
    POST_AFTER_SUCCESS,
    POST_BEGINS,
    REASON,
    RULES,
    TAGGED_ERROR,
    TEST_NAME,
    TEST_REPORT,
)
from bellpull.rules.logs.roles import Role, Rule

#: A line that differs from this many others only in its numbers is counting something.
_LEAST_COUNTER = 12
_PATH = re.compile(r"[^\s/\\]*+[/\\]")
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")

_RULES = (*RULES, PLAIN)
#: An empty group after each rule's pattern tells which of them matched.
_STARTS = re.compile("|".join(f"(?:{rule.starts or '(?!)'})()" for rule in RULES) + "|()")
_CONTAINS = [
    (rank, re.compile(f"{pattern}.*", re.MULTILINE))
    for rank, rule in enumerate(RULES)
    for pattern in rule.contains
]
_PHRASES = [(rank, phrase) for rank, rule in enumerate(RULES) for phrase in rule.phrases.split("|") if phrase]


def rules_for(lines: Sequence[Line]) -> list[Rule]:
    """Returns the built-in rule of each line."""
    messages = list(dict.fromkeys(line.message for line in lines))
    ranks = [_rank_by_start(message) for message in messages]
    for rank, index in _ranks_by_content("\n".join(messages)):
        if rank < ranks[index]:
            ranks[index] = rank
    rule_of = {message: _RULES[rank] for message, rank in zip(messages, ranks, strict=True)}
    plain = [message for message in messages if rule_of[message] is PLAIN]
    rule_of |= dict.fromkeys(_counters(plain), COUNTER)
    rules = [rule_of[line.message] for line in lines]
    return _with_post_in_context([_in_context(lines, rules, index) for index in range(len(lines))])


def _with_post_in_context(rules: list[Rule]) -> list[Rule]:
    """The post actions are mere clean-up only if something went wrong before them."""
    for index, rule in enumerate(rules):
        if rule is POST_BEGINS:
            rules[index] = POST_AFTER_SUCCESS
        elif rule.weight or rule.role is Role.STEP_FAILED:
            break
    return rules


def _counters(messages: Sequence[str]) -> Iterator[str]:
    shapes = [message.translate(_WITHOUT_DIGITS) for message in messages]
    counts = Counter(shapes)
    for message, shape in zip(messages, shapes, strict=True):
        if counts[shape] >= _LEAST_COUNTER:
            yield message


def _rank_by_start(message: str) -> int:
    match = _STARTS.match(message)
    assert match, "the last alternative matches every line"
    return (match.lastindex or 0) - 1


def _ranks_by_content(text: str) -> Iterator[tuple[int, int]]:
    """Yields a rule's rank and a line's index, for each line with one of that rule's patterns or phrases."""
    for rank, pattern in _CONTAINS:
        index = position = 0
        for match in pattern.finditer(text):
            index += text.count("\n", position, match.start())
            position = match.end()
            yield rank, index
    text = text.lower() + "\n"
    for rank, phrase in _PHRASES:
        index = position = 0
        while (found := text.find(phrase, position)) >= 0:
            index += text.count("\n", position, found)
            position = text.index("\n", found)
            yield rank, index


def _in_context(lines: Sequence[Line], rules: Sequence[Rule], index: int) -> Rule:
    """Returns a line's rule, corrected by its tags and by the lines around it."""
    line, rule = lines[index], rules[index]
    # Surefire's `[ERROR] SumTest.adds:9 expected 4` has the same shape, but a compiler gives a path.
    if line.is_tagged_error and rule is FINDING and _PATH.match(line.message):
        return COMPILER_ERROR
    if line.is_tagged_error and (rule.role in (Role.PLAIN, Role.SUSPECT) or rule is COUNTER):
        return TAGGED_ERROR
    if line.message.startswith("> ") and index >= 2 and lines[index - 2].message == "* What went wrong:":
        return REASON if rule.role in (Role.PLAIN, Role.SUSPECT) else rule
    if rule.role in (Role.COMMAND, Role.CLEAN_UP):
        # A plus sign also begins a line of a diff, and the code that PowerShell quotes under `At line:3`.
        above = lines[index - 1].message if index else ""
        return PLAIN if line.indent or above.startswith(("- ", "--- ", "? ", "At ")) else rule
    if rule.role is Role.FAILED_TEST:
        # Runners name a test once among those that pass, and again above its message.
        following = [other.role for other in rules[index + 1 : index + 3]]
        if following[:1] in ([Role.ERROR], [Role.FRAME]):
            return TEST_REPORT
        if Role.PROGRESS in following:
            return TEST_NAME
    return rule
