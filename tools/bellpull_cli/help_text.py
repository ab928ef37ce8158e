"""Keeps the word `<bool>` out of the help. Typer prints it after each switch, as if that took a value."""

from typing import Any

from typer.core import TyperGroup


class PlainSwitches(TyperGroup):
    """The top command. It gives the switches of every command below it an empty name for their value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _name_no_value(self, ctx)
        return super().parse_args(ctx, args)


def _name_no_value(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _name_no_value(subcommand, context)
