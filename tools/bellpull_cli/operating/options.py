"""The options that the operator's commands share. Every start imports this, so it loads no client."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import CannotRun
from .escaping import escape_controls

if TYPE_CHECKING:
    from .stack import Stack

_STACK_PANEL = "Which stack"

StackName = Annotated[
    str | None,
    typer.Option(help="The stack. Default: BELLPULL_STACK, or else bellpull.", rich_help_panel=_STACK_PANEL),
]
Profile = Annotated[str | None, typer.Option(help="The AWS profile.", rich_help_panel=_STACK_PANEL)]
Region = Annotated[str | None, typer.Option(help="The AWS region.", rich_help_panel=_STACK_PANEL)]
Serve = Annotated[
    int | None,
    typer.Option(
        metavar="PORT",
        help="Your `bellpull serve` on this port, in place of AWS.",
        rich_help_panel=_STACK_PANEL,
    ),
]
Repo = Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Only this repository.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=0, help="The most rows to print; 0 prints all.")]
ConfigFile = Annotated[Path | None, typer.Option(help="Use this file in place of the settings in force.")]


@dataclass(frozen=True)
class Target:
    """The stack that a command works on, as the command line names it. Each field is an option."""

    stack_name: StackName = None
    profile: Profile = None
    region: Region = None
    serve: Serve = None

    @property
    def name(self) -> str:
        return self.stack_name or os.environ.get("BELLPULL_STACK") or "bellpull"


def with_stack_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's parameter `target` with one option for each field of `Target`.

    Typer reads a command's options from its signature, and has no way to share a group of them.
    """
    stack_options = inspect.signature(Target).parameters
    own_options = dict(inspect.signature(command).parameters)
    del own_options["target"]
    # An option that is newer than the first release is keyword-only, so that no older one changes its place.
    options = sorted([*own_options.values(), *stack_options.values()], key=lambda option: option.kind)
    signature = inspect.Signature(options)

    @wraps(command)
    def with_options(*args: object, **kwargs: object) -> None:
        given = signature.bind(*args, **kwargs).arguments
        target = Target(**{name: given.pop(name) for name in stack_options if name in given})
        command(**given, target=target)

    with_options.__signature__ = signature  # type: ignore[attr-defined]
    return with_options


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Prints a `CannotRun` as a plain message, and exits with status 1."""
    try:
        yield
    except CannotRun as error:
        typer.echo("\n".join(map(escape_controls, str(error).split("\n"))), err=True)
        raise typer.Exit(1) from None


@contextmanager
def open_stack(target: Target) -> Iterator["Stack"]:
    """Yields the stack. An error, whether in connecting or in the block, ends the command with a message."""
    from . import connection

    with exit_on_error(), connection.aws_errors():
        yield connection.connect(target)
