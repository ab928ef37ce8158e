"""Runs a repository's own regular expressions, with a time limit, since anyone can write the text."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import regex

#: One pattern may take this much processor time for one text, and more for each million characters.
SECONDS_EACH = 0.25
SECONDS_PER_MILLION = 1.0
#: All the matches of one `Patterns` object may take this much together, on texts that are not long.
SECONDS_IN_ALL = 2.0
#: Long texts have a budget of their own, so that logs never use up the time that names need.
LONG_TEXT_CHARACTERS = 20_000
SECONDS_FOR_LONG_TEXTS = 3.0

Result = TypeVar("Result")


class Patterns:
    """The regular expressions of one setting, which share their budgets of processor time."""

    def __init__(
        self,
        patterns: Iterable[str],
        multiline: bool = False,
        seconds_for_long_texts: float = SECONDS_FOR_LONG_TEXTS,
    ) -> None:
        self._patterns = [regex.compile(pattern, regex.MULTILINE if multiline else 0) for pattern in patterns]
        self._seconds_left = {"short": SECONDS_IN_ALL, "long": seconds_for_long_texts}

    def found_in(self, text: str) -> bool:
        """Returns whether any pattern occurs in the text. One that runs out of time has not matched."""
        return any(self._matches(pattern.search, text) for pattern in self._patterns)

    def match_whole(self, text: str) -> bool:
        """Returns whether any pattern matches the whole text. One that runs out of time has not matched."""
        return any(self._matches(pattern.fullmatch, text) for pattern in self._patterns)

    def lines_matched(self, lines: Sequence[str]) -> set[int]:
        """Returns the indexes of the lines that hold a match. A pattern that runs out of time has none."""
        size = sum(map(len, lines))
        matched: set[int] = set()
        for pattern in self._patterns:
            with suppress(TimeoutError):
                matched |= self._timed(partial(_search_lines, pattern, lines), size)
        return matched

    def replaced(self, text: str, replacement: str) -> str:
        """Returns the text with every match replaced. Raises `TimeoutError` if a pattern runs out of time."""
        for pattern in self._patterns:
            text = self._timed(partial(pattern.sub, replacement, text), len(text))
        return text

    def _matches(self, method: Callable[..., Any], text: str) -> bool:
        try:
            return self._timed(partial(method, text), len(text)) is not None
        except TimeoutError:
            return False

    def _timed(self, work: Callable[..., Result], characters: int) -> Result:
        budget = "long" if characters > LONG_TEXT_CHARACTERS else "short"
        if self._seconds_left[budget] <= 0:
            raise TimeoutError
        began = time.thread_time()
        try:
            # The library counts the whole process's time, so other threads must not run during the match.
            return work(timeout=SECONDS_EACH + SECONDS_PER_MILLION * characters / 1e6, concurrent=False)
        finally:
            self._seconds_left[budget] -= time.thread_time() - began


def _search_lines(
    pattern: regex.Pattern[str], lines: Sequence[str], timeout: float, concurrent: bool
) -> set[int]:
    """Returns the indexes of the lines that match, or raises `TimeoutError` if that takes too long.

    One search of all the lines is far quicker than one for each. It only proposes a line, though, because its
    match may run on into the next.
    """
    deadline = time.thread_time() + timeout
    text = "\n".join(lines) + "\n"

    def search(start: int, end: int) -> regex.Match[str] | None:
        seconds_left = deadline - time.thread_time()
        if seconds_left <= 0:
            raise TimeoutError
        return pattern.search(text, start, end, concurrent=concurrent, timeout=seconds_left)

    matched: set[int] = set()
    index = start = 0
    while index < len(lines) and (match := search(start, len(text) - 1)):
        index += text.count("\n", start, match.start())
        start = text.rfind("\n", 0, match.start()) + 1
        end = start + len(lines[index])
        if match.end() <= end or search(start, end):
            matched.add(index)
        index, start = index + 1, end + 1
    return matched
