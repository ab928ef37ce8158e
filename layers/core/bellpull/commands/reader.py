"""Reads the words and values of one command from raw text, as people type them."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from bellpull.commands.errors import CommandError

MAX_LIST_CHARACTERS = 8000
MAX_TEXT_CHARACTERS = 1000

#: Joiners and direction marks count as space between words, and are kept inside values.
SPACE = r"(?:[^\S\n]|[\u200c-\u200f])"
DASHES = r"(?:[-‐‑−]{2}|[–—―][-–—]?|-[–—])"
#: A backslash that ends a line, above a line that is not blank. It counts as a space.
_CONTINUATION = rf"\\{SPACE}*+\n(?={SPACE}*+\S)"
_LETTER = rf"(?:(?!{_CONTINUATION})[^\s\u200c-\u200f])"
_END = rf"{SPACE}*+(?:\n|\Z|<!--)"
_DOUBLE, _SINGLE = '"“”„', "'‘’‚"
_QUOTES = _DOUBLE + _SINGLE

_GAP = re.compile(rf"(?:{SPACE}++|<!--.*?-->|{_CONTINUATION})*+")
_AT_END = re.compile(_END)
_WORD = re.compile(rf"{_LETTER}++")
_FLAG = re.compile(rf"{DASHES}((?:(?!=){_LETTER})++)({SPACE}*+=)?")
_LATER_FLAG = re.compile(rf"(?<={SPACE}){_FLAG.pattern}")
_ITEM = re.compile(rf"(?:(?!,){_LETTER})++")
_NUMBER = re.compile(rf"[{_QUOTES}#]?\d")
_COMMAS = re.compile(rf"(?:(?:{SPACE}|{_CONTINUATION})*+,)++")
_MORE_LINES = re.compile(rf"{_CONTINUATION}|\n[^\S\n]*+\S")
_CONTINUED = re.compile(_CONTINUATION)
_LINE_END = re.compile(rf"{_CONTINUATION}|\n|\Z")
_DASHED_LINE = re.compile(rf"\n{SPACE}*+(?P<dashes>{DASHES}|-)(?P<name>[A-Za-z][\w‐‑–−-]*+)")


def spelling(name: str) -> str:
    return re.sub("[‐‑–−]", "-", name.lower())


def list_too_long() -> CommandError:
    return CommandError(f"A list may hold at most {MAX_LIST_CHARACTERS:,} characters.")


class Reader:
    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.start = start
        self.position = start
        #: Where the word or value that was read last begins.
        self.mark = start

    def at_end(self) -> bool:
        self._take(_GAP)
        return bool(_AT_END.match(self.text, self.position))

    def enter_flag_line(self, flags: Collection[str]) -> bool:
        """At a line's end, moves to the next line if that begins with a flag, even a mistyped one."""
        line = _DASHED_LINE.match(self.text, self.position)
        if not line:
            return False
        # Prose and signatures begin with dashes too, as in "—and then" or "--Dana".
        written_as_flag = line["dashes"] == "--" and line["name"][0].islower()
        if not written_as_flag and not get_close_matches(spelling(line["name"]), flags, cutoff=0.8):
            return False
        self.position = line.start("dashes")
        return True

    def at_value(self) -> bool:
        return not self.at_end() and not _FLAG.match(self.text, self.position)

    def at_number(self) -> bool:
        return self.at_value() and bool(_NUMBER.match(self.text, self.position))

    def word(self) -> str:
        self.mark = self.position
        match = self._take(_WORD)
        return match[0] if match else ""

    def flag(self) -> tuple[str, bool] | None:
        """A flag's name, and whether `=` follows it."""
        self.mark = self.position
        match = self._take(_FLAG)
        return (spelling(match[1]), bool(match[2])) if match else None

    def single_value(self) -> str:
        return self._quoted(r"\s|\Z").strip() if self._at_quote() else self.word()

    def list_value(self) -> list[str] | None:
        """None if no list stands here. Only quotes can hold an empty one."""
        start, quoted = self.position, False
        items: list[str] = []
        self._take(_COMMAS)
        # A bare word after one dash is a mistyped flag far more often than a name.
        while self.at_value() and self.text[self.position] != "-":
            if self._at_quote():
                quoted = True
                items += self._quoted_items()
            elif match := self._take(_ITEM):
                items.append(self._bare_item(match[0], start))
            if self.position - start > MAX_LIST_CHARACTERS:
                raise list_too_long()
            if not self._take(_COMMAS):
                break
        return items if items or quoted else None

    def text_value(self, flags: Collection[str]) -> str:
        """Quoted, or else all up to the line's end or one of `flags`. Quotes inside it are kept."""
        if self._at_quote():
            value = self._quoted(rf"{_END}|{SPACE}++{DASHES}\w").strip()
            if "\n" in value and not _is_balanced(value, self._family()):
                raise self._misquoted()
        else:
            value = self._bare_text(flags)
        if len(value) > MAX_TEXT_CHARACTERS:
            raise CommandError(f"A text may hold at most {MAX_TEXT_CHARACTERS:,} characters.")
        return value

    def respelled(self, names: Iterable[str]) -> str | None:
        """The name that stands at the last word with its dashes wrong or missing. Moves past it."""
        for name in sorted(names, key=len, reverse=True):
            words = "[-‐‑−–—_ ]{0,4}".join(["", *name.split("-")])
            if match := re.compile(rf"{words}(?![^\s=])", re.IGNORECASE).match(self.text, self.mark):
                self.position = match.end()
                return name
        return None

    def read_so_far(self) -> str:
        """Without a last backslash that would continue it."""
        return re.sub(rf"\\{SPACE}*+\n{SPACE}*+\Z", "", self.text[self.start : self.position]).strip()

    def rest(self) -> str:
        """The line from the last word on."""
        return self.text[self.mark : self._line_end()].strip()

    def corrected(self, replacement: str, to_line_end: bool = False) -> str:
        """The command, with `replacement` for the last word. Later lines stay: a value may run into them."""
        after = self.text[self._line_end() if to_line_end else self.position :]
        return self.text[self.start : self.mark] + replacement + after

    def _bare_text(self, flags: Collection[str]) -> str:
        text = self._text_on_this_line(flags)
        while len(text) <= MAX_TEXT_CHARACTERS and self._take(_CONTINUED) and self.at_value():
            text += " " + self._text_on_this_line(flags)
        return text

    def _text_on_this_line(self, flags: Collection[str]) -> str:
        start, line_end = self.position, self._line_end()
        later = _LATER_FLAG.finditer(self.text, start, line_end)
        self.position = next((flag.start() for flag in later if spelling(flag[1]) in flags), line_end)
        return self.text[start : self.position].strip()

    def _at_quote(self) -> bool:
        return self.text.startswith(tuple(_QUOTES), self.position)

    def _family(self) -> str:
        return _DOUBLE if self.text[self.mark] in _DOUBLE else _SINGLE

    def _quoted(self, followed_by: str) -> str:
        """A quote closes the value only where a value can end, so apostrophes and inner quotes survive."""
        self.mark = self.position
        closing_quote = re.compile(rf"[{self._family()}](?={followed_by}|{SPACE}*+{_CONTINUATION})")
        closer = closing_quote.search(self.text, self.mark + 1)
        if not closer:
            raise self._misquoted()
        self.position = closer.end()
        return self.text[self.mark + 1 : closer.start()]

    def _quoted_items(self) -> list[str]:
        value = self._quoted(r"[\s,\u200c-\u200f]|\Z")
        items = [item for part in re.split(rf"[,\n]|{_CONTINUATION}", value) if (item := part.strip())]
        # No name holds a quote. One that seems to has run on into the next value, or into prose.
        if re.search(f"[{_DOUBLE}]", value) or any(item[0] in _SINGLE for item in items):
            raise self._misquoted()
        return items

    def _bare_item(self, item: str, start: int) -> str:
        if item[-1] not in _QUOTES and not re.search(f"[{_DOUBLE}]", item):
            return item
        self.mark = start
        fix = self.corrected(item[-1] + self.text[start : self.position]) if item[-1] in _QUOTES else None
        raise CommandError("The quote in {} was never opened.", item, fix=fix)

    def _misquoted(self) -> CommandError:
        """For the value that opens at `mark`. It is taken to end where the next flag begins."""
        self.position = self.mark
        line_end = self._line_end()
        flag = _LATER_FLAG.search(self.text, self.mark, line_end)
        value = self.text[self.mark : flag.start() if flag else line_end].rstrip()
        self.position = self.mark + len(value)
        inner = _quote_marks(self._family()).sub("", value[1:])
        if inner != value[1:]:
            fix = None if re.search(DASHES, inner) else self.corrected(f'"{inner}"')
            return CommandError("The quotes in {} do not enclose one whole value.", value, fix=fix)
        # Where the next line may be more of the value, closing the quote here would lose it.
        runs_on = not flag and _MORE_LINES.match(self.text, line_end)
        inner = inner.rstrip(_QUOTES)
        fix = self.corrected(f'"{inner}"') if inner and not runs_on else None
        return CommandError("The quote that opens {} is never closed.", value, fix=fix)

    def _line_end(self) -> int:
        """Before the backslash, if one continues the line."""
        return next(_LINE_END.finditer(self.text, self.position)).start()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match


def _quote_marks(family: str) -> re.Pattern[str]:
    """A single quote inside a word is an apostrophe."""
    return re.compile(f"[{family}]" if family == _DOUBLE else rf"(?<!\w)[{family}]|[{family}](?!\w)")


def _is_balanced(value: str, family: str) -> bool:
    """If not, the quote that seemed to close the value belongs to the prose below it."""
    marks = [match.start() for match in _quote_marks(family).finditer(value)]
    return not marks or (len(marks) % 2 == 0 and (marks[0] == 0 or value[marks[0] - 1] in " \n(["))
