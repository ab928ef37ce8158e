"""Puts untrusted text into Markdown. GitHub makes no mention, link, HTML or emoji of text set as code."""

import re
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import quote

#: GitHub's limit is 65,535 bytes for a check run and 65,536 characters for a comment.
MAX_BODY_BYTES = 60_000
_MAX_DESCRIPTION_LENGTH = 140
#: Control characters, line separators, marks that reorder text, and lone surrogates.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
#: The words by which a marker, or a line that scripts parse, is recognised.
_FORGEABLE = re.compile(
    "<!-- bellpull|completed with stat|triggered by Bot|Successfully killed previous"
    "|Skipping testing for|Pipeline passed with automatic"
)


def clipped(text: str, most_bytes: int) -> str:
    """Returns the text, cut short with an ellipsis if it takes more than that many bytes of UTF-8."""
    data = text.encode(errors="replace")
    return text if len(data) <= most_bytes else data[: most_bytes - 3].decode(errors="ignore") + "…"


def _one_line(text: str) -> str:
    return re.sub(r" *[\t\n\r][\t\n\r ]*", " ", _INVISIBLE.sub(" ", text)).strip()


def _defused(text: str) -> str:
    """Breaks up any forged marker or reply line with a no-break space.

    Setting it as code is not enough, because a script that searches the raw body would still find it.
    """
    return _FORGEABLE.sub(lambda match: match[0].replace(" ", "\u00a0", 1), text)


def _with_short_backtick_runs(text: str) -> str:
    """GitHub's parser does not pair up very long runs of backticks, so no fence may need to be one."""
    return re.sub("`{9,}", "`" * 8, text)


def _fence(text: str, shortest: int) -> str:
    """Returns a run of backticks that is longer than any in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Returns any text as an inline code span, on one line."""
    text = _with_short_backtick_runs(_defused(_one_line(text))) or " "
    fence = _fence(text, 1)
    padding = " " if "`" in (text[0], text[-1]) else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def block(text: str) -> str:
    """Returns any text as a fenced code block."""
    text = _INVISIBLE.sub("", re.sub("\r\n?", "\n", text))
    text = _with_short_backtick_runs(_defused(text)).strip("\n")
    fence = _fence(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def escaped(name: str) -> str:
    """Escapes the Markdown in a job's name, which may hold a branch's, for use inside a link.

    Ordinary names are left as they are, even with an underscore inside a word.
    """
    return re.sub(r"[\\`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(name))


def link(markdown: str, url: str) -> str:
    return f"[{markdown}]({quote(url, safe='%/:=&?~#+!$,;@*')})"


def folded(summary: str, markdown: str) -> str:
    """Returns a section that shows only its summary until it is clicked."""
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def paragraphs(*parts: str | None) -> str:
    """Joins the parts with blank lines, leaving out any that are empty or None."""
    return "\n\n".join(filter(None, parts))


def join_within(parts: Sequence[str], most_bytes: int, separator: str = "\n\n") -> str:
    """Joins as many whole parts as fit, and says how many more there were."""
    sizes = accumulate(len(part.encode()) + len(separator) for part in parts)
    shown = [part for part, size in zip(parts, sizes, strict=True) if size <= most_bytes]
    if len(shown) < len(parts):
        shown.append(f"*And {len(parts) - len(shown):,} more, left out for lack of room.*")
    return separator.join(shown)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], most_bytes: int) -> str:
    """Returns a table of as many rows as fit. Each cell is one line of Markdown."""

    def line(cells: Sequence[str]) -> str:
        # A bar would end its cell, even inside a code span.
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return join_within([line(headings), "|" + "---|" * len(headings), *map(line, rows)], most_bytes, "\n")


def description(text: str) -> str:
    """Fits text to a status description, which GitHub refuses if it is long or has a four-byte character."""
    text = " ".join(re.sub("[\U00010000-\U0010ffff]", "", _one_line(text)).split())
    return text if len(text) <= _MAX_DESCRIPTION_LENGTH else text[: _MAX_DESCRIPTION_LENGTH - 1] + "…"


def counted(number: int, noun: str) -> str:
    """Returns words such as "1 stage" or "1,200 tests"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Returns words such as "45 s" or "2 h 5 min"."""
    if seconds < 90:
        return f"{max(seconds, 0):.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min")) if amount)
