"""The regular expressions for a command's tokens, as people type them and as editors alter them.

Anyone can write a comment, so repeats are possessive (`*+`, `++`): they never backtrack.
"""

import re

# These strings are the parts from which the patterns are built.

#: Matches one space within a line. Joiners and direction marks part words, but are kept inside values.
SPACE = r"(?:[^\S\n]|[\u200c-\u200f])"
#: Matches the `--` before a flag, and the long dashes into which phones and editors turn it.
DASHES = r"(?:[-‐‑−]{2}|[–—―][-–—]?|-[–—])"
#: Matches a backslash that ends a line, above a line that is not blank. It counts as a space.
CONTINUATION = rf"\\{SPACE}*+\n(?={SPACE}*+\S)"
#: Matches where a line's arguments end: at a line break, at the end of the text, or at an HTML comment.
ARGUMENTS_END = rf"{SPACE}*+(?:\n|\Z|<!--)"
_WORD_CHARACTER = rf"(?:(?!{CONTINUATION})[^\s\u200c-\u200f])"

DOUBLE_QUOTES = '"“”„'
SINGLE_QUOTES = "'‘’‚"
QUOTES = DOUBLE_QUOTES + SINGLE_QUOTES

#: Matches all that may stand between two tokens: spaces, one-line HTML comments and continuations.
GAP = re.compile(rf"(?:{SPACE}++|<!--.*?-->|{CONTINUATION})*+")
AT_ARGUMENTS_END = re.compile(ARGUMENTS_END)
AT_CONTINUATION = re.compile(CONTINUATION)
WORD = re.compile(rf"{_WORD_CHARACTER}++")
#: Matches `--name` or `--name=`.
FLAG = re.compile(rf"{DASHES}(?P<name>(?:(?!=){_WORD_CHARACTER})++)(?P<equals>{SPACE}*+=)?")
FLAG_AFTER_SPACE = re.compile(rf"(?<={SPACE}){FLAG.pattern}")
#: Matches one unquoted name of a list.
LIST_ITEM = re.compile(rf"(?:(?!,){_WORD_CHARACTER})++")
#: Matches one or more commas, and the spaces before each.
COMMAS = re.compile(rf"(?:(?:{SPACE}|{CONTINUATION})*+,)++")
#: Matches the start of `12`, `"12"` or `#12`.
NUMBER_START = re.compile(rf"[{QUOTES}#]?\d")
LINE_END = re.compile(rf"{CONTINUATION}|\n|\Z")
#: Matches at the end of a line if the next line is not blank.
TEXT_ON_NEXT_LINE = re.compile(rf"{CONTINUATION}|\n[^\S\n]*+\S")
#: Matches at the end of a line if the next line begins with something like a flag, even with one dash.
DASHED_NEXT_LINE = re.compile(rf"\n{SPACE}*+(?P<dashes>{DASHES}|-)(?P<name>[A-Za-z][\w‐‑–−-]*+)")


def normalize_name(name: str) -> str:
    """Returns a verb's or a flag's name in lower case, with plain hyphens."""
    return re.sub("[‐‑–−]", "-", name.lower())
