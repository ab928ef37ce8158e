"""A comment that was meant as a command, and cannot be taken as one."""

from collections.abc import Callable, Sequence


class CommandError(Exception):
    """`problem` has a `{}` for each of `quoted`, so that a reply can keep the user's text inert."""

    def __init__(self, problem: str, *quoted: str, fix: str | None = None) -> None:
        self.problem = problem
        self.quoted = [text if len(text) <= 100 else text[:99] + "…" for text in quoted]
        #: The corrected command, ready to paste.
        self.fix = fix

    def wording(self, quote: Callable[[str], str]) -> str:
        return self.problem.format(*map(quote, self.quoted))

    def __str__(self) -> str:
        return self.wording("`{}`".format) + (f" Try: {self.fix}" if self.fix else "")


def unknown(kind: str, word: str, close: Sequence[str], fix: str | None = None) -> CommandError:
    hint = " Did you mean " + " or ".join("{}" for _ in close) + "?" if close else ""
    return CommandError(f"There is no {kind} {{}}.{hint}", word, *close, fix=fix)


def two_commands() -> CommandError:
    return CommandError("This comment holds more than one command. Post each in a comment of its own.")
