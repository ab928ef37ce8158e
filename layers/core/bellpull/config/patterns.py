"""Runs a repository's own regular expressions, with a time limit, since anyone can write the text."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import regex

#: One match may take this much processor time.
SECONDS_EACH = 0.25
#: All the matches of one `Patterns` object may take this much together.
SECONDS_IN_ALL = 2.0


class Patterns:
    """The regular expressions of one setting, which share one budget of processor time."""

    def __init__(self, patterns: Iterable[str], multiline: bool = False) -> None:
        self._patterns = [regex.compile(pattern, regex.MULTILINE if multiline else 0) for pattern in patterns]
        self._seconds_left = SECONDS_IN_ALL

    def found_in(self, text: str) -> bool:
        """Returns whether any pattern occurs in the text. One that runs out of time has not matched."""
        return any(self._matches(pattern.search, text) for pattern in self._patterns)

    def match_whole(self, text: str) -> bool:
        """Returns whether any pattern matches the whole text. One that runs out of time has not matched."""
        return any(self._matches(pattern.fullmatch, text) for pattern in self._patterns)

    def replaced(self, text: str, replacement: str) -> str:
        """Returns the text with every match replaced. Raises `TimeoutError` if a pattern runs out of time."""
        for pattern in self._patterns:
            text = self._timed(pattern.sub, replacement, text)
        return text

    def _matches(self, method: Callable[..., Any], text: str) -> bool:
        try:
            return self._timed(method, text) is not None
        except TimeoutError:
            return False

    def _timed(self, method: Callable[..., Any], *arguments: str) -> Any:
        if self._seconds_left <= 0:
            raise TimeoutError
        began = time.thread_time()
        try:
            # The library counts the whole process's time, so other threads must not run during the match.
            return method(*arguments, timeout=SECONDS_EACH, concurrent=False)
        finally:
            self._seconds_left -= time.thread_time() - began
