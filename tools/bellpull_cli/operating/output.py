"""Tables and JSON. Every cell is text: no markup is read and no escape is passed on."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from .text import inert

Row = dict[str, Any]
#: In a pipe, a row stays on one line, for `grep`.
_UNWRAPPED = 1_000_000


def stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def minute(stamped: str) -> str:
    return stamped[:16].replace("T", " ")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def say(line: str = "") -> None:
    _write(inert(line))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """With no headings, the columns are only aligned."""
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else inert(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        _write(line.rstrip())


def print_listing(headings: Sequence[str], rows: Sequence[tuple[str, Sequence[object]]]) -> None:
    """Each row comes with its repository, which is a column only if there are several."""
    if len({repo for repo, _ in rows}) > 1:
        print_table(["Repository", *headings], ([repo, *cells] for repo, cells in rows))
    else:
        say(rows[0][0])
        print_table(headings, (cells for _, cells in rows))


def _write(line: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)
