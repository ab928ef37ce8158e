"""Chooses the lines of a log, or of a test's message, that are worth showing.

Redact a text before choosing from it: a secret that spans several lines is not recognised in part.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bellpull.config import Repo

#: Only this much of a log, from its end, is read.
MAX_LOG_BYTES = 2_000_000
_MESSAGE_LINES = 8
_LOG_LINES = 25
_LINES_AFTER_ERROR = 3
_ERROR = re.compile(r"error|fail|fatal|exception|traceback|killed|timed? ?out", re.IGNORECASE)
#: What Jenkins itself prints around the output of the steps, with or without a timestamp.
_BOILERPLATE = re.compile(r"(\[[\dT:.Z-]+\] )?(\[Pipeline\]|Finished: |Stage .* skipped due to)")
_ESCAPE_SEQUENCES = re.compile(
    r"\x1b\[8mha:[^\x1b\n]*(?:\x1b\[0m)?"  # One of Jenkins's hidden console notes.
    r"|\x1b\[[0-?]*[ -/]*[@-~]"  # A colour or a movement of the cursor.
    r"|\x1b\][^\x07\x1b\n]*\x07?"  # A window title or a hyperlink.
)
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Excerpt:
    """What is worth showing of a text. All of it is redacted and clipped, and is empty if the text is."""

    text: str
    #: The one line that tells the most.
    cause: str
    #: The lines that tell this failure from another. They make up its signature.
    error_lines: tuple[str, ...]


class Excerpter:
    """Chooses excerpts by the built-in rules and those of one repository."""

    def __init__(self, repo: Repo, redact: Callable[[str], str]) -> None:
        self._redact = redact

    def of_log(self, log: str) -> Excerpt:
        """Returns at most 30 lines and 3,000 bytes."""
        lines = lines_around_last_error([line[:100] for line in output_lines(self._redact(log))])
        errors = [line for line in lines if _ERROR.search(line)] or lines[-1:]
        return Excerpt("\n".join(lines), errors[0] if errors else "", tuple(errors))

    def of_test(self, message: str) -> Excerpt:
        """Returns at most 8 lines and 700 bytes of what a failed test says."""
        lines = first_lines(self._redact(message))
        text = "\n".join(lines).encode()[:700].decode(errors="ignore")
        return Excerpt(text, lines[0][:100], tuple(lines))


def without_noise(text: str) -> str:
    """Returns the text with plain line ends, and no colour codes, console notes or control characters."""
    text = re.sub("\r+\n?", "\n", text)
    return _CONTROL_CHARACTERS.sub("", _ESCAPE_SEQUENCES.sub("", text))


def output_lines(log: str) -> list[str]:
    """Returns the lines that the build's steps printed, without blank ones and Jenkins's own."""
    return [line for line in log.split("\n") if line.strip() and not _BOILERPLATE.match(line)]


def lines_around_last_error(lines: Sequence[str]) -> list[str]:
    """Returns the lines that end soon after the last sign of an error, because clean-up often follows it.

    If there is no such sign, it returns the last lines.
    """
    errors = [index for index, line in enumerate(lines) if _ERROR.search(line)]
    end = errors[-1] + 1 + _LINES_AFTER_ERROR if errors else len(lines)
    return list(lines[:end][-_LOG_LINES:])


def first_lines(message: str) -> list[str]:
    """Returns the beginning of a test's message, and an ellipsis if there is more."""
    lines = message.strip().split("\n")
    return lines if len(lines) <= _MESSAGE_LINES else [*lines[:_MESSAGE_LINES], "…"]
