"""Turns a log into plain lines, and takes off what Jenkins and other tools put in front of each."""

import re
from typing import NamedTuple

#: These bound the work on a log of very short or very long lines. The last lines are the ones kept.
MAX_LINES = 50_000
_LOG_LINE_CHARACTERS = 500
_MESSAGE_LINE_CHARACTERS = 1000
#: Older versions of Pipeline put `[name]` before each line that a parallel branch prints.
_BRANCH = re.compile(r"\{ \(Branch: ([^\n]{1,100})\)$", re.MULTILINE)

_ESCAPE_SEQUENCES = re.compile(
    r"\x1b(?:\[8mha:[^\x1b\n]*(?:\x1b\[0m)?"  # One of Jenkins's hidden console notes.
    r"|\[[0-?]*+[ -/]*+[@-~]"  # A colour or a movement of the cursor.
    r"|\][^\x07\x1b\n]*\x07?"  # A window title or a hyperlink.
    r"|\([AB0])"  # A choice of character set, which `tput sgr0` prints.
)
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]+")
_LINE_ENDS = re.compile("\r\r*\n?")

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_DATE_AND_TIME = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_TIME}"
#: These stamps are not shown: those of the Timestamper plugin, and then BuildKit's step and seconds.
_STAMPS = (
    rf"(?:\[\d{{4}}-\d\d-\d\dT{_TIME}\](?: |$)|(?:\d{{4}}-\d\d-\d\dT)?{_TIME}(?:  ?|$)){{0,2}}"
    r"(?:(?P<step>#\d{1,4}) \d{1,6}\.\d{1,3}(?: |$))?"
)
#: These tags are shown, but the rules look past them.
_TAGS = (
    r"(?P<tags>(?: {0,12}+(?:"
    r"\[(?!FAIL|PASS|OK\]|Fail\]|Pipeline\])\w[^\]]{0,100}+\]:?(?= )"  # A level, a branch or an Ant task.
    r"|\[(?i:error|warn|warning|info|debug)\]"
    rf"|{_DATE_AND_TIME}:?|#\d{{1,4}}"
    r"|[\w.-]{1,40}+(?<=[_-]\d) {1,30}\|"  # A service of Docker Compose.
    r"|npm (?:ERR!|error|WARN|warn)|remote:|INFO|DEBUG"
    r")(?: |$)){0,5})"
)
_STAMPS_OF_EVERY_LINE = re.compile(f"^{_STAMPS}", re.MULTILINE)
_LOG_PREFIXES = re.compile(_STAMPS + _TAGS)
_MESSAGE_PREFIXES = re.compile("(?P<step>)" + _TAGS)
#: The tags that add nothing to a line that is quoted on its own.
_TIMES_AND_LEVELS = re.compile(
    rf"(?:\s*(?:\[{_DATE_AND_TIME}\]:?|(?=\d{{4}}){_DATE_AND_TIME}:?|#\d+"
    r"|\[(?i:error|info)\]|npm (?:ERR!|error)|E  ) )*"
)
_ERROR_TAG = re.compile(r"\[(?:error|fatal|severe)|npm err", re.IGNORECASE)
_MINOR_TAG = re.compile(r"(?i:\[warn|\[debug|\[trace|npm warn)|DEBUG")


class Line(NamedTuple):
    """A line that is not blank."""

    #: The line as it is shown.
    text: str
    #: What the line says, without tags and indentation.
    message: str
    indent: int
    #: The parallel branch or BuildKit step that printed the line, since their lines are interleaved.
    source: str
    #: Whether the line is tagged as an error, or as less than information.
    is_tagged_error: bool
    is_tagged_minor: bool


def without_noise(text: str) -> str:
    """Returns the text with plain line ends, and no colour codes, console notes or control characters."""
    text = _LINE_ENDS.sub("\n", text)
    return _CONTROL_CHARACTERS.sub("", _ESCAPE_SEQUENCES.sub("", text))


def without_stamps(log: str) -> str:
    return _STAMPS_OF_EVERY_LINE.sub("", log)


def split_lines(text: str, is_log: bool = True) -> list[Line]:
    """Returns the lines of a text that has no noise. A line that repeats the one before it is left out.

    Only a log has stamps. At the start of a test's message, a time is more likely to be a value.
    """
    prefixes = _LOG_PREFIXES if is_log else _MESSAGE_PREFIXES
    width = _LOG_LINE_CHARACTERS if is_log else _MESSAGE_LINE_CHARACTERS
    branches = {f"[{name}]" for name in _BRANCH.findall(text)}
    lines: list[Line] = []
    for raw in list(filter(str.strip, text.split("\n")))[-MAX_LINES:]:
        line = _parse(raw[:width].rstrip(), prefixes, branches)
        is_blank = is_log and (not line.message or line.message in branches)
        if not is_blank and not (lines and line.text == lines[-1].text):
            lines.append(line)
    return lines


def quoted(line: Line) -> str:
    """Returns the line as it reads on its own: without its branch, time, level and indentation."""
    text = line.text.removeprefix(line.source)
    return _TIMES_AND_LEVELS.sub("", text, count=1).strip() or text


def clip(text: str, most_bytes: int) -> str:
    """Returns the text, cut short with an ellipsis if it takes more than that many bytes of UTF-8."""
    data = text.encode()
    return text if len(data) <= most_bytes else data[: most_bytes - 3].decode(errors="ignore") + "…"


def _parse(raw: str, prefixes: re.Pattern[str], branches: set[str]) -> Line:
    match = prefixes.match(raw)
    assert match, "every part of the pattern is optional"
    tags, rest = match["tags"], raw[match.end() :]
    message = rest.lstrip()
    indent, source = len(rest) - len(message), match["step"] or ""
    if not tags:
        return Line(rest, message, indent, source, False, False)
    first_tag = tags[: tags.find("]") + 1]
    source = first_tag if first_tag in branches else source
    is_error, is_minor = bool(_ERROR_TAG.search(tags)), bool(_MINOR_TAG.search(tags))
    return Line(tags + rest, message, indent, source, is_error, is_minor)
