"""A repository's own phrases for commands, such as `jenkins test unit` for `run unit`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bellpull.commands.syntax import SPACE

#: In a phrase this stands for any one word, and in the command for the word that was typed there.
PLACEHOLDER = re.compile(r"\{([a-z][a-z0-9_]*)\}")
#: A placeholder takes no word that begins with a dash or holds a quote, so it can never add a flag.
_PASSABLE_WORD = re.compile(r"[\w*][\w*.,+/:-]{0,199}")
_SPACES = re.compile(rf"{SPACE}++")
#: A longer line is prose, or a log.
_MAX_LINE_CHARACTERS = 1000


def words_of(line: str) -> list[str]:
    """Returns a line's words, without a full stop or an exclamation mark at its end."""
    return _SPACES.sub(" ", line).rstrip(" .!").split()


@dataclass(frozen=True)
class Alias:
    """A phrase and the command that it stands for, both as the configuration has them."""

    phrase: str
    #: The command without its prefix.
    command: str

    @cached_property
    def words(self) -> list[str]:
        return [word.casefold() for word in words_of(self.phrase)]

    @cached_property
    def placeholders(self) -> dict[int, str]:
        """Returns the name of each placeholder in the phrase, by its position."""
        found = (PLACEHOLDER.fullmatch(word) for word in self.words)
        return {position: match[1] for position, match in enumerate(found) if match}

    def matches(self, typed: Sequence[str]) -> bool:
        return len(typed) == len(self.words) and all(
            _PASSABLE_WORD.fullmatch(word) if position in self.placeholders else word.casefold() == own
            for position, (word, own) in enumerate(zip(typed, self.words, strict=True))
        )

    def is_ambiguous_with(self, other: "Alias") -> bool:
        """Returns whether some line is both phrases, and neither is a special case of the other."""
        if len(self.words) != len(other.words):
            return False
        own, others = set(self.placeholders), set(other.placeholders)
        fixed_in_both = set(range(len(self.words))) - own - others
        if any(self.words[position] != other.words[position] for position in fixed_in_both):
            return False
        return not (own < others or others < own)

    def filled(self, values: Mapping[str, str]) -> str:
        """Returns the command with a value in place of each placeholder."""
        return PLACEHOLDER.sub(lambda match: values[match[1]], self.command)


class AliasLine(NamedTuple):
    """A line of a comment that is an alias's phrase."""

    number: int
    #: The offsets of the line in the comment.
    start: int
    end: int
    alias: Alias
    typed: list[str]

    def command(self, known_values: Iterable[str]) -> str:
        """Returns the command that the line stands for.

        A phrase may be typed in any letter case, so its words take the spelling of the `known_values`.
        """
        known = set(known_values)
        spellings = {value.casefold(): value for value in sorted(known)}

        def respelt(word: str) -> str:
            items = word.split(",")
            return ",".join(item if item in known else spellings.get(item.casefold(), item) for item in items)

        placeholders = self.alias.placeholders.items()
        return self.alias.filled({name: respelt(self.typed[position]) for position, name in placeholders})


def alias_lines(text: str, aliases: Sequence[Alias]) -> Iterator[AliasLine]:
    """Yields each line that is a phrase. Of several phrases, that with the fewest placeholders counts."""
    if not aliases:
        return
    by_first_word = defaultdict(list)
    for alias in sorted(aliases, key=lambda alias: len(alias.placeholders)):
        by_first_word[alias.words[0]].append(alias)
    start = 0
    for number, line in enumerate(text.split("\n")):
        typed = words_of(line) if len(line) <= _MAX_LINE_CHARACTERS else []
        candidates = by_first_word.get(typed[0].casefold(), []) if typed else []
        if matched := next((alias for alias in candidates if alias.matches(typed)), None):
            yield AliasLine(number, start, start + len(line), matched, typed)
        start += len(line) + 1
