"""Chooses the lines of a log, or of a test's message, that are worth showing.

A text is redacted whole, since no pattern would recognise half of a secret. In `logs`, it is split into lines
(`lines`), and each line is given a meaning (`patterns`, `meanings`) and a score (`scores`). The
best line is the cause (`causes`), and the best few are shown with their context (`windows`).
"""

from collections.abc import Callable
from dataclasses import dataclass

from bellpull.config import Repo
from bellpull.config.patterns import Patterns
from bellpull.rules.failure_messages import away_from_cuts
from bellpull.rules.logs.causes import cause_of_log, cause_of_message, error_lines, fatal_lines, wording
from bellpull.rules.logs.lines import Line, split_lines, without_noise, without_stamps
from bellpull.rules.logs.meanings import rules_for
from bellpull.rules.logs.patterns import OWN_ERROR, OWN_INFRASTRUCTURE, OWN_NOISE
from bellpull.rules.logs.roles import Role, Rule
from bellpull.rules.logs.scores import ScoredLog, score_log, score_message
from bellpull.rules.logs.windows import Room, choose_from_log, choose_from_message, joined

__all__ = ["MAX_LOG_BYTES", "Excerpt", "Excerpter", "without_noise"]

#: Only this much of a log, from its end, is read.
MAX_LOG_BYTES = 2_000_000
_LOG_ROOM = Room(lines=30, bytes=3000, bytes_of_a_line=300)
_MESSAGE_ROOM = Room(lines=8, bytes=700, bytes_of_a_line=700)
#: `infrastructure` is matched against the cause and this much of the log's end. A match anywhere else is
#: more likely a fault that the build got over.
_ENDING_CHARACTERS = 20_000


@dataclass(frozen=True)
class Excerpt:
    """What is worth showing of a text. All of it is redacted and clipped, and is empty if the text is."""

    text: str
    #: The one line that tells the most.
    cause: str
    #: The lines that tell this failure from another. They make up its signature.
    error_lines: tuple[str, ...]
    #: The errors of compilers and linkers, and the crashes. A test report may have no trace of those.
    fatal_lines: tuple[str, ...] = ()
    #: False if the cause is only the best that could be found, such as the last line.
    shows_an_error: bool = False


_EMPTY = Excerpt("", "", ())


class Excerpter:
    """Chooses excerpts by the built-in rules and those of one repository."""

    def __init__(self, repo: Repo, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._infrastructure = Patterns(repo.infrastructure, multiline=True)
        self._noise = Patterns(repo.noise_patterns, multiline=True)
        # Where several of these match a line, the last one decides.
        self._own_rules = [
            (OWN_INFRASTRUCTURE, Patterns(repo.infrastructure, multiline=True)),
            (OWN_ERROR, Patterns(repo.error_patterns, multiline=True)),
            (OWN_NOISE, self._noise),
        ]

    def of_log(self, log: str) -> Excerpt:
        """Returns at most 30 lines and 3,000 bytes."""
        lines = split_lines(without_noise(self._redact(log)))
        scored = score_log(lines, self._rules_for(lines))
        if not scored.lines:
            return _EMPTY
        cause = cause_of_log(scored)
        return _excerpt(scored, cause, choose_from_log(scored, cause, _LOG_ROOM))

    def of_test(self, message: str) -> Excerpt:
        """Returns at most 8 lines and 700 bytes of what a failed test says."""
        lines = split_lines(away_from_cuts(without_noise(self._redact(message))), is_log=False)
        if not lines:
            return _EMPTY
        scored = score_message(lines, self._rules_for(lines))
        cause = cause_of_message(scored)
        return _excerpt(scored, cause, choose_from_message(scored, cause, _MESSAGE_ROOM))

    def is_infrastructure(self, log: str, excerpt: Excerpt) -> bool:
        """Returns whether the log, whose excerpt this is, matches one of the `infrastructure` patterns."""
        ending = without_stamps(without_noise(log[-_ENDING_CHARACTERS:])).split("\n")
        noise = self._noise.lines_matched(ending)
        kept = "\n".join(line for index, line in enumerate(ending) if index not in noise)
        return any(map(self._infrastructure.found_in, (excerpt.cause, kept)))

    def _rules_for(self, lines: list[Line]) -> list[Rule]:
        rules = rules_for(lines)
        # A line is tried both as it is shown and without its tags, so that `^` works in either place.
        tagged = [index for index, line in enumerate(lines) if line.message != line.text]
        texts = [*(line.text for line in lines), *(lines[index].message for index in tagged)]
        line_of_text = [*range(len(lines)), *tagged]
        for rule, patterns in self._own_rules:
            for index in patterns.lines_matched(texts):
                rules[line_of_text[index]] = rule
        return rules


def _excerpt(log: ScoredLog, cause: int, chosen: dict[int, str]) -> Excerpt:
    return Excerpt(
        text=joined(chosen),
        cause=wording(log, cause),
        error_lines=error_lines(log, cause, chosen),
        fatal_lines=fatal_lines(log, cause),
        shows_an_error=log.rules[cause].role in (Role.ERROR, Role.FAILED_TEST),
    )
