"""Finds private keys in a text, even if a log has put prefixes on their lines or lost one end."""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]

_MARKER = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----")
#: Two markers that are further apart than this are not taken for the ends of one key.
_LONGEST_KEY = 30_000
#: A key that lacks a marker has ended after this many lines that hold no part of it, such as headers.
_MAX_OTHER_LINES = 20
_LONG_BASE64 = re.compile(r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{40,}")
#: Two in five characters of a key are capitals, which tells it from a path or a commit's id.
_LEAST_SHARE_OF_CAPITALS = 0.1
_LAST_WORD = re.compile(r"(?<![A-Za-z0-9+/=])([A-Za-z0-9+/=]++)(?:\\n|[\s\"',+\\]){0,10}+$")
#: What a log can put before a line: tags, a service of Docker Compose, times and punctuation.
_PREFIX = re.compile(r"(?:\[[^\]]{0,100}+\]|[\w.-]{1,40}+ {1,30}\||[^A-Za-z]|(?<=\d)[TZ])*+")


def key_spans(text: str) -> Iterator[Span]:
    """Yields the parts of the text that belong to a private key. They may overlap."""
    markers = list(_MARKER.finditer(text))
    for before, marker, after in zip([None, *markers], markers, [*markers[1:], None], strict=False):
        if after and _are_ends_of_one_key(marker, after):
            yield marker.start(), after.end()
        elif marker[1] == "BEGIN":
            lines = _lines_between(text, marker.end(), after.start() if after else len(text))
            yield marker.start(), next(lines)[1]
            yield from _body(text, lines)
        elif not (before and _are_ends_of_one_key(before, marker)):
            lines = reversed(list(_lines_between(text, before.end() if before else 0, marker.start())))
            yield next(lines)[0], marker.end()
            yield from _body(text, lines)


def _are_ends_of_one_key(first: re.Match[str], second: re.Match[str]) -> bool:
    return (first[1], second[1]) == ("BEGIN", "END") and second.start() - first.end() <= _LONGEST_KEY


def _lines_between(text: str, start: int, end: int) -> Iterator[Span]:
    while (line_end := text.find("\n", start, end)) >= 0:
        yield start, line_end
        start = line_end + 1
    yield start, end


def _body(text: str, lines: Iterable[Span]) -> Iterator[Span]:
    """Yields the Base64 in these lines, which lead away from a marker, for as long as it goes on."""
    other_lines = 0
    for start, end in lines:
        runs = _LONG_BASE64.finditer(text, start, end)
        if run := next((run for run in runs if _looks_random(run[0])), None):
            # The rest of the line may be the key's short last line, after a literal `\n`.
            yield run.start(), end
            other_lines = 0
        elif (word := _LAST_WORD.search(text, start, end)) and _PREFIX.fullmatch(text, start, word.start()):
            # A key's last line is short, and so is a line that was cut.
            yield word.span(1)
        elif start < end:
            other_lines += 1
        if other_lines > _MAX_OTHER_LINES:
            return


def _looks_random(run: str) -> bool:
    return sum(map(str.isupper, run)) >= len(run) * _LEAST_SHARE_OF_CAPITALS
