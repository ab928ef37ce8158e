"""The options that the operator's commands share. Light, since every start of `bellpull` imports it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import CannotRun
from .text import inert

if TYPE_CHECKING:
    from .stack import Stack

_WHERE = "Which stack"

StackName = Annotated[
    str | None,
    typer.Option(help="The stack. Default: BELLPULL_STACK, or else bellpull.", rich_help_panel=_WHERE),
]
Profile = Annotated[str | None, typer.Option(help="The AWS profile.", rich_help_panel=_WHERE)]
Region = Annotated[str | None, typer.Option(help="The AWS region.", rich_help_panel=_WHERE)]
Serve = Annotated[
    int | None,
    typer.Option(
        metavar="PORT", help="Your `bellpull serve` on this port, in place of AWS.", rich_help_panel=_WHERE
    ),
]
Repo = Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Only this repository.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=0, help="The most rows to print; 0 prints all.")]
ConfigFile = Annotated[Path | None, typer.Option(help="Use this file in place of the deployed one.")]


@dataclass(frozen=True)
class Target:
    """Which stack, as given on the command line."""

    stack_name: str | None = None
    profile: str | None = None
    region: str | None = None
    serve: int | None = None

    @property
    def name(self) -> str:
        return self.stack_name or os.environ.get("BELLPULL_STACK") or "bellpull"


@contextmanager
def explained() -> Iterator[None]:
    """Shows a `CannotRun` as a plain message."""
    try:
        yield
    except CannotRun as error:
        typer.echo("\n".join(map(inert, str(error).split("\n"))), err=True)
        raise typer.Exit(1) from None


@contextmanager
def opened(target: Target) -> Iterator["Stack"]:
    from . import connection

    with explained(), connection.aws_errors():
        yield connection.connect(target)
