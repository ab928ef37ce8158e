"""A repository's own regular expressions. They meet text that anyone can write, so their time is limited."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import regex

#: Processor time for one match, and for all the matches of one `Patterns` object.
SECONDS_EACH, SECONDS_IN_ALL = 0.25, 2.0


class Patterns:
    def __init__(self, patterns: Iterable[str], multiline: bool = False) -> None:
        self._patterns = [regex.compile(pattern, regex.MULTILINE if multiline else 0) for pattern in patterns]
        self._seconds_left = SECONDS_IN_ALL

    def found_in(self, text: str) -> bool:
        """A pattern that runs out of time has not matched."""
        return any(self._matches(pattern.search, text) for pattern in self._patterns)

    def match_whole(self, text: str) -> bool:
        """A pattern that runs out of time has not matched."""
        return any(self._matches(pattern.fullmatch, text) for pattern in self._patterns)

    def replaced(self, text: str, replacement: str) -> str:
        """Raises `TimeoutError` if a pattern runs out of time."""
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
