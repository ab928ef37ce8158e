"""Reads the words and values of one command from raw text, as people type them."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import NamedTuple

from bellpull.commands import syntax
from bellpull.commands.errors import CommandError
from bellpull.commands.syntax import (
    ARGUMENTS_END,
    CONTINUATION,
    DASHES,
    DOUBLE_QUOTES,
    QUOTES,
    SINGLE_QUOTES,
    SPACE,
    normalize_name,
)

MAX_LIST_CHARACTERS = 8000
MAX_TEXT_CHARACTERS = 1000


def list_too_long() -> CommandError:
    return CommandError(f"A list may hold at most {MAX_LIST_CHARACTERS:,} characters.")


class TypedFlag(NamedTuple):
    """A flag as it stands in a comment. The grammar may have no flag of this name."""

    name: str
    has_equals: bool


class Reader:
    """A cursor in a comment's text.

    The `at_…` methods say what comes next, and the `read_…` methods move past it. A mistake raises
    `CommandError`.
    """

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        #: The command begins at this offset.
        self.start = start
        #: The next token is read from this offset.
        self.position = start
        #: The token that was read last begins at this offset. A correction replaces that token.
        self.token_start = start

    def at_end(self) -> bool:
        """Skips any spaces, and returns whether the line has no more arguments."""
        self._take(syntax.GAP)
        return bool(syntax.AT_ARGUMENTS_END.match(self.text, self.position))

    def at_value(self) -> bool:
        """Skips any spaces, and returns whether a token other than a flag comes next."""
        return not self.at_end() and not syntax.FLAG.match(self.text, self.position)

    def at_number(self) -> bool:
        return self.at_value() and bool(syntax.NUMBER_START.match(self.text, self.position))

    def enter_flag_line(self, flags: Collection[str]) -> bool:
        """Moves to the next line if it begins with a flag, even a mistyped one. Returns whether it moved."""
        next_line = syntax.DASHED_NEXT_LINE.match(self.text, self.position)
        if not next_line:
            return False
        # Prose and signatures begin with dashes too, as in "—and then" or "--Dana".
        name = next_line["name"]
        written_as_flag = next_line["dashes"] == "--" and name[0].islower()
        if not written_as_flag and not get_close_matches(normalize_name(name), flags, cutoff=0.8):
            return False
        self.position = next_line.start("dashes")
        return True

    def read_word(self) -> str:
        """Returns the text up to the next space, which may be empty."""
        self.token_start = self.position
        match = self._take(syntax.WORD)
        return match[0] if match else ""

    def read_flag(self) -> TypedFlag | None:
        """Returns the flag that comes next, or None if something else does."""
        self.token_start = self.position
        match = self._take(syntax.FLAG)
        if not match:
            return None
        return TypedFlag(normalize_name(match["name"]), has_equals=bool(match["equals"]))

    def read_single_value(self) -> str:
        """Returns one word, or the text inside one pair of quotes."""
        if self._at_quote():
            return self._read_quoted(followed_by=r"\s|\Z").strip()
        return self.read_word()

    def read_list(self) -> list[str] | None:
        """Returns the names in a comma-separated list, or None if there is none. `""` is an empty list."""
        list_start = self.position
        has_quotes = False
        items: list[str] = []
        self._take(syntax.COMMAS)
        # A bare word after one dash is a mistyped flag far more often than a name.
        while self.at_value() and self.text[self.position] != "-":
            if self._at_quote():
                has_quotes = True
                items += self._read_quoted_items()
            elif match := self._take(syntax.LIST_ITEM):
                self._reject_unopened_quote(match[0], list_start)
                items.append(match[0])
            if self.position - list_start > MAX_LIST_CHARACTERS:
                raise list_too_long()
            if not self._take(syntax.COMMAS):
                break
        return items if items or has_quotes else None

    def read_text(self, flags: Collection[str]) -> str:
        """Returns free text, with any quotes inside it kept.

        Text that is not in quotes runs to the end of the line, or to one of `flags`.
        """
        if self._at_quote():
            value = self._read_quoted(followed_by=rf"{ARGUMENTS_END}|{SPACE}++{DASHES}\w").strip()
            if "\n" in value and not _has_balanced_quotes(value, self._matching_quotes()):
                raise self._quoting_error()
        else:
            value = self._read_unquoted_text(flags)
        if len(value) > MAX_TEXT_CHARACTERS:
            raise CommandError(f"A text may hold at most {MAX_TEXT_CHARACTERS:,} characters.")
        return value

    def reread_as_one_of(self, names: Iterable[str]) -> str | None:
        """Returns the name that the last token begins to spell with wrong or missing dashes, if any.

        The token then covers the whole name, which may be several words, as in `disable fail fast`.
        """
        for name in sorted(names, key=len, reverse=True):
            loose_name = "[-‐‑−–—_ ]{0,4}".join(["", *name.split("-")])
            pattern = re.compile(rf"{loose_name}(?![^\s=])", re.IGNORECASE)
            if match := pattern.match(self.text, self.token_start):
                self.position = match.end()
                return name
        return None

    def text_so_far(self) -> str:
        """Returns the command up to the cursor, without a final backslash that would continue it."""
        return re.sub(rf"\\{SPACE}*+\n{SPACE}*+\Z", "", self.text[self.start : self.position]).strip()

    def rest_of_line(self) -> str:
        """Returns the last token and all that follows it on its line."""
        return self.text[self.token_start : self._line_end()].strip()

    def corrected(self, replacement: str, to_line_end: bool = False) -> str:
        """Returns the command with `replacement` in place of the last token, or of the rest of its line.

        Later lines are kept, because a value may run into them.
        """
        replaced_end = self._line_end() if to_line_end else self.position
        return self.text[self.start : self.token_start] + replacement + self.text[replaced_end:]

    def _read_unquoted_text(self, flags: Collection[str]) -> str:
        text = self._read_text_on_this_line(flags)
        while len(text) <= MAX_TEXT_CHARACTERS and self._take(syntax.AT_CONTINUATION) and self.at_value():
            text += " " + self._read_text_on_this_line(flags)
        return text

    def _read_text_on_this_line(self, flags: Collection[str]) -> str:
        start, line_end = self.position, self._line_end()
        candidates = syntax.FLAG_AFTER_SPACE.finditer(self.text, start, line_end)
        flag_starts = (match.start() for match in candidates if normalize_name(match["name"]) in flags)
        self.position = next(flag_starts, line_end)
        return self.text[start : self.position].strip()

    def _at_quote(self) -> bool:
        return self.text.startswith(tuple(QUOTES), self.position)

    def _matching_quotes(self) -> str:
        """Returns the characters that can close the quote with which the last token opens."""
        return DOUBLE_QUOTES if self.text[self.token_start] in DOUBLE_QUOTES else SINGLE_QUOTES

    def _read_quoted(self, followed_by: str) -> str:
        """Returns the text between the quote at the cursor and the quote that closes it.

        A quote closes the value only before the pattern `followed_by`, so apostrophes and inner quotes
        survive.
        """
        self.token_start = self.position
        pattern = re.compile(rf"[{self._matching_quotes()}](?={followed_by}|{SPACE}*+{CONTINUATION})")
        closing_quote = pattern.search(self.text, self.token_start + 1)
        if not closing_quote:
            raise self._quoting_error()
        self.position = closing_quote.end()
        return self.text[self.token_start + 1 : closing_quote.start()]

    def _read_quoted_items(self) -> list[str]:
        value = self._read_quoted(followed_by=r"[\s,\u200c-\u200f]|\Z")
        items = [item for part in re.split(rf"[,\n]|{CONTINUATION}", value) if (item := part.strip())]
        # No name holds a quote. A name that seems to has run on into the next value, or into prose.
        if re.search(f"[{DOUBLE_QUOTES}]", value) or any(item[0] in SINGLE_QUOTES for item in items):
            raise self._quoting_error()
        return items

    def _reject_unopened_quote(self, item: str, list_start: int) -> None:
        """Raises if an unquoted name of a list ends in a quote, or holds a double one."""
        ends_in_quote = item[-1] in QUOTES
        if not ends_in_quote and not re.search(f"[{DOUBLE_QUOTES}]", item):
            return
        self.token_start = list_start
        fix = self.corrected(item[-1] + self.text[list_start : self.position]) if ends_in_quote else None
        raise CommandError("The quote in {} was never opened.", item, fix=fix)

    def _quoting_error(self) -> CommandError:
        """Returns the error for the last token, whose opening quote is not properly closed.

        The value is taken to end where the next flag begins, or else with its line.
        """
        self.position = self.token_start
        line_end = self._line_end()
        next_flag = syntax.FLAG_AFTER_SPACE.search(self.text, self.token_start, line_end)
        value_end = next_flag.start() if next_flag else line_end
        value = self.text[self.token_start : value_end].rstrip()
        self.position = self.token_start + len(value)

        after_opening_quote = value[1:]
        unquoted = _quote_pattern(self._matching_quotes()).sub("", after_opening_quote)
        if unquoted != after_opening_quote:
            # Letters that touch the closing quote, as in `"A, B"v`, may be a slip and no part of the value.
            is_doubtful = re.search(DASHES, unquoted) or re.search(rf"\S[{DOUBLE_QUOTES}]\w+$", value)
            fix = None if is_doubtful else self.corrected(f'"{unquoted}"')
            return CommandError("The quotes in {} do not enclose one whole value.", value, fix=fix)

        # Where the next line may be more of the value, closing the quote here would lose it.
        may_continue = not next_flag and syntax.TEXT_ON_NEXT_LINE.match(self.text, line_end)
        unquoted = unquoted.rstrip(QUOTES)
        fix = self.corrected(f'"{unquoted}"') if unquoted and not may_continue else None
        return CommandError("The quote that opens {} is never closed.", value, fix=fix)

    def _line_end(self) -> int:
        """Returns the offset at which the cursor's line ends, before any backslash that continues it."""
        return next(syntax.LINE_END.finditer(self.text, self.position)).start()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past `pattern` if it matches at the cursor, and returns the match."""
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match


def _quote_pattern(quotes: str) -> re.Pattern[str]:
    """Returns a pattern for any of `quotes`. It skips a single quote inside a word, as an apostrophe."""
    if quotes == DOUBLE_QUOTES:
        return re.compile(f"[{quotes}]")
    return re.compile(rf"(?<!\w)[{quotes}]|[{quotes}](?!\w)")


def _has_balanced_quotes(value: str, quotes: str) -> bool:
    """Returns whether the quotes inside a value come in pairs, and the first looks like an opening one.

    If they do not, the quote that seemed to close the value belongs to the prose below it.
    """
    offsets = [match.start() for match in _quote_pattern(quotes).finditer(value)]
    if not offsets:
        return True
    first_is_opening = offsets[0] == 0 or value[offsets[0] - 1] in " \n(["
    return first_is_opening and len(offsets) % 2 == 0
