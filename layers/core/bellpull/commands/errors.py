"""A comment that was meant as a command, and cannot be taken as one."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches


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


def nearest(word: str, known: Iterable[str], most: int = 1) -> list[str]:
    """The known names that `word` abbreviates or resembles, best first."""
    names = {name.lower(): name for name in known}
    word = word[:200].lower()
    completions = [name for name in names if word and name.startswith(word)]
    reordered = [name for name in names if sorted(name.split("-")) == sorted(word.split("-"))]
    ranked = dict.fromkeys([*reordered, *completions, *get_close_matches(word, names, most)])
    return [names[name] for name in ranked][:most]


def unknown(kind: str, word: str, close: list[str], fix: str | None = None) -> CommandError:
    hint = " Did you mean " + " or ".join("{}" for _ in close) + "?" if close else ""
    return CommandError(f"There is no {kind} {{}}.{hint}", word, *close, fix=fix)
