"""`bellpull config`. Each command imports its work when it runs, so that `bellpull` starts fast."""

from pathlib import Path
from typing import Annotated

import typer

from .escaping import escape_controls
from .options import Json, Target, exit_on_error, open_stack, with_stack_options

config_app = typer.Typer(help="Change the settings without a deployment.", no_args_is_help=True)

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
Force = Annotated[bool, typer.Option("--force", help="Even if it moves or removes a server that has builds.")]


@config_app.command()
@with_stack_options
def push(
    config: Annotated[Path, typer.Option(help="The configuration file.")],
    yes: Yes = False,
    force: Force = False,
    *,
    target: Target,
) -> None:
    """Validate a file, show what it would change, and put it in force as a new version."""
    from .config_versions import Versions, read_to_push

    with exit_on_error():
        source = read_to_push(config)
    with open_stack(target) as stack:
        Versions(stack, force).push(source, str(config), ask=not yes)


@config_app.command()
@with_stack_options
def show(
    version: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Print this version. 0 is the deployed file.")
    ] = None,
    as_json: Json = False,
    *,
    target: Target,
) -> None:
    """Print the file that is in force. Standard error says which it is."""
    from .config_versions import Versions, standing
    from .output import print_json

    with open_stack(target) as stack:
        versions = Versions(stack)
        current = versions.current
        text = (current.source if version is None else versions.source(version)).text
    if as_json:
        shown = current.number if version is None else version
        print_json({"version": shown, "in_force": current.number, "warnings": current.warnings, "text": text})
        return
    for line in standing(current):
        typer.echo(escape_controls(line), err=True)
    # The bytes go out as they are, so that the output can be saved, edited and pushed.
    typer.echo(text.encode(), nl=False)


@config_app.command()
@with_stack_options
def history(as_json: Json = False, *, target: Target) -> None:
    """List the stored versions, newest first: when, by whom, and what each changed."""
    from .config_versions import Versions, standing
    from .output import iso_timestamp, print_json, print_table, say

    with open_stack(target) as stack:
        versions = Versions(stack)
        stored, current = list(versions.table.history()), versions.current
    rows = [
        {
            "version": version.number,
            "in_force": version.number == current.number,
            "at": None if version.fault else iso_timestamp(version.at),
            "by": version.by,
            "summary": version.fault or version.summary,
        }
        for version in stored
    ]
    if as_json:
        print_json(rows)
        return
    if rows:
        cells = ((row["version"], row["at"], row["by"], row["summary"]) for row in rows)
        print_table(("Version", "When", "By", "Change"), cells)
    else:
        say("Nothing has been pushed.")
    for line in standing(current):
        say(line)


@config_app.command()
@with_stack_options
def rollback(
    to: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="The version. Default: the one before. 0 is the deployed file."
        ),
    ] = None,
    yes: Yes = False,
    force: Force = False,
    *,
    target: Target,
) -> None:
    """Put an earlier version in force again. That is stored as a new version."""
    from .config_versions import Versions

    with open_stack(target) as stack:
        Versions(stack, force).roll_back(to, ask=not yes)
