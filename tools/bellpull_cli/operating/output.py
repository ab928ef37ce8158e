"""Prints tables and JSON. Every cell is plain text: no markup is read and no escape is passed on."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bellpull.views.base import View

from .escaping import escape_controls

V = TypeVar("V", bound=View)

#: The width of a table in a pipe, where each row must stay on one line for `grep`.
_PIPE_WIDTH = 1_000_000


def iso_timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def to_the_minute(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M}"


def short_sha(sha: str | None) -> str | None:
    return sha[:7] if sha else None


def duration(seconds: float) -> str:
    """Returns a length of time in words, such as `3 min 20 s`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def first_few(names: Sequence[str], most: int = 5) -> str:
    """Returns the names with commas between them, and a count in place of those beyond the first `most`."""
    rest = len(names) - most
    return ", ".join(names[:most]) + f" and {rest} more" if rest > 1 else ", ".join(names)


def say(line: str = "") -> None:
    """Prints one line, with its control characters escaped."""
    _write(escape_controls(line))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_views(views: Sequence[V], print_for_people: Callable[[Sequence[V]], None], as_json: bool) -> None:
    if as_json:
        print_json([view.to_json() for view in views])
    else:
        print_for_people(views)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns, with a dash for None. If all headings are empty, their row is left out."""
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else escape_controls(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        _write(line.rstrip())


def print_listing(headings: Sequence[str], rows: Sequence[tuple[str, Sequence[object]]]) -> None:
    """Prints a table of `(repository, cells)` rows, of which there must be at least one.

    A single repository is named above the table. Several get a column.
    """
    if len({repo for repo, _ in rows}) > 1:
        print_table(["Repository", *headings], ([repo, *cells] for repo, cells in rows))
    else:
        say(rows[0][0])
        print_table(headings, (cells for _, cells in rows))


def _write(line: str) -> None:
    """Prints a line, and escapes any character that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)
