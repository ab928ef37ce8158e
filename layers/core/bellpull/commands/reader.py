"""Reads the words and values of one command from raw text, as people type them."""

import re

from bellpull.commands.errors import CommandError

MAX_LIST_CHARACTERS = 8000
MAX_TEXT_CHARACTERS = 1000

#: Joiners and direction marks count as space between words, and are kept inside values.
SPACE = r"(?:[^\S\n]|[\u200c-\u200f])"
_LETTER = r"[^\s\u200c-\u200f]"
_DASHES = r"(?:[-‐‑−]{2}|[–—―][-–—]?|-[–—])"
_END = rf"{SPACE}*+(?:\n|\Z|<!--)"
DOUBLE_QUOTES, SINGLE_QUOTES = '"“”„', "'‘’‚"
QUOTES = DOUBLE_QUOTES + SINGLE_QUOTES

_GAP = re.compile(rf"{SPACE}*")
_AT_END = re.compile(_END)
_WORD = re.compile(rf"{_LETTER}+")
_FLAG = re.compile(rf"{_DASHES}((?:(?!=){_LETTER})+)(=?)")
_LATER_FLAG = re.compile(rf"(?<={SPACE}){_FLAG.pattern}")
_ITEM = re.compile(rf"(?:(?!,){_LETTER})+")
_NUMBER = re.compile(rf"[{QUOTES}#]?\d")
_COMMAS = re.compile(rf"(?:{SPACE}*+,)+")


def spelling(name: str) -> str:
    return re.sub("[‐‑–−]", "-", name.lower())


class Reader:
    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.start = start
        self.position = start
        #: Where the word that was read last begins.
        self.mark = start

    def at_end(self) -> bool:
        self._take(_GAP)
        return bool(_AT_END.match(self.text, self.position))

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

    def list_value(self) -> list[str]:
        start = self.position
        items: list[str] = []
        while True:
            if self._at_quote():
                items += re.split("[,\n]", self._quoted(r"[\s,\u200c-\u200f]|\Z"))
            elif match := self._take(_ITEM):
                if match[0][-1] in QUOTES:
                    raise CommandError("The quote at the end of {} was never opened.", match[0])
                items.append(match[0])
            if self.position - start > MAX_LIST_CHARACTERS:
                raise CommandError(f"A list may hold at most {MAX_LIST_CHARACTERS:,} characters.")
            if not self._take(_COMMAS) or not self.at_value():
                return [item.strip() for item in items if item.strip()]

    def text_value(self, flags: set[str]) -> str:
        """Quoted, or else all up to the line's end or one of `flags`. Quotes inside it are kept."""
        if self._at_quote():
            value = self._quoted(rf"{_END}|{SPACE}++{_DASHES}\w")
        else:
            later = _LATER_FLAG.finditer(self.text, self.position, self._line_end())
            end = next((flag.start() for flag in later if spelling(flag[1]) in flags), self._line_end())
            value, self.position = self.text[self.position : end], end
        if len(value) > MAX_TEXT_CHARACTERS:
            raise CommandError(f"A text may hold at most {MAX_TEXT_CHARACTERS:,} characters.")
        return value.strip()

    def rest(self) -> str:
        """The line from the last word on."""
        return self.text[self.mark : self._line_end()].strip()

    def corrected(self, replacement: str, to_line_end: bool = False) -> str:
        """The command, with `replacement` for the last word."""
        after = "" if to_line_end else self.text[self.position : self._line_end()]
        return (self.text[self.start : self.mark] + replacement + after).strip()

    def _at_quote(self) -> bool:
        return self.text.startswith(tuple(QUOTES), self.position)

    def _quoted(self, followed_by: str) -> str:
        """A quote closes the value only where a value can end, so apostrophes and inner quotes survive."""
        self.mark = self.position
        family = DOUBLE_QUOTES if self.text[self.position] in DOUBLE_QUOTES else SINGLE_QUOTES
        closer = re.compile(rf"[{family}](?={followed_by})").search(self.text, self.position + 1)
        line = self.rest()
        pairs_up = sum(map(line.count, family)) % 2 == 0
        if pairs_up and (not closer or (closer.start() > self._line_end() and family == DOUBLE_QUOTES)):
            raise CommandError("In {}, text follows the closing quote. Quote the whole value.", line)
        if not closer:
            fix = self.corrected(line + line[0], to_line_end=True)
            raise CommandError("The quote that opens {} is never closed.", line, fix=fix)
        self.position = closer.end()
        return self.text[self.mark + 1 : closer.start()]

    def _line_end(self) -> int:
        end = self.text.find("\n", self.position)
        return len(self.text) if end < 0 else end

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match
