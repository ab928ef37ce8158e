"""The error for a comment that was meant as a command, but cannot be taken as one."""

from collections.abc import Callable, Sequence


class CommandError(Exception):
    """A mistake in a command, with a correction if one is clear.

    `problem` has a `{}` for each of `quoted`. The two are kept apart so that a reply can put the user's text
    where Markdown and mentions have no effect.
    """

    def __init__(self, problem: str, *quoted: str, fix: str | None = None) -> None:
        self.problem = problem
        self.quoted = [text if len(text) <= 100 else text[:99] + "…" for text in quoted]
        #: This is the corrected command, ready to paste.
        self.fix = fix

    def wording(self, quote: Callable[[str], str]) -> str:
        """Returns the problem as a sentence, with `quote` applied to each piece of the user's text."""
        return self.problem.format(*map(quote, self.quoted))

    def __str__(self) -> str:
        return self.wording("`{}`".format) + (f" Try: {self.fix}" if self.fix else "")


def unknown_name(kind: str, word: str, close: Sequence[str], fix: str | None = None) -> CommandError:
    """Returns the error for an unknown command, flag, stage or pipeline. It suggests the names in `close`."""
    hint = " Did you mean " + " or ".join("{}" for _ in close) + "?" if close else ""
    return CommandError(f"There is no {kind} {{}}.{hint}", word, *close, fix=fix)


def two_commands() -> CommandError:
    return CommandError("This comment holds more than one command. Post each in a comment of its own.")
