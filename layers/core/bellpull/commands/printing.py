"""Writes a command so that it reads back as itself."""

from contextlib import suppress

from bellpull.commands.errors import CommandError
from bellpull.commands.flags import Flag, OptionValue
from bellpull.commands.grammar import Command
from bellpull.commands.reader import Reader

_PLACEHOLDERS = {
    "switch": "",
    "list": ' "A, B"',
    "text": ' "TEXT"',
    "number": " N",
    "optional-number": " [N]",
    "commit": " SHA",
}


def usage(flag: Flag) -> str:
    return f"--{flag.name}{_PLACEHOLDERS[flag.value]}"


def printed(command: Command, prefix: str) -> str:
    options = (_option(key, value) for key, value in command.options.items())
    return " ".join([prefix, command.verb, *command.pipelines, *options])


def _option(key: str, value: OptionValue) -> str:
    flag = "--" + key.replace("_", "-")
    if value is True:
        return flag
    if isinstance(value, int) or key == "commit":
        return f"{flag} {value}"
    if isinstance(value, str):
        written = _quoted(value)
        # Bare text that starts with `=` would lose it to the flag.
        return flag + ("=" if written.startswith("=") else " ") + written
    return f'{flag} "{", ".join(value)}"'


def _quoted(text: str) -> str:
    """There are no escapes, so that backslashes survive. Instead, find quotes that suit the text."""
    for written in (f'"{text}"', f"'{text}'"):
        with suppress(CommandError):
            if Reader(written, 0).text_value(()) == text:
                return written
    return text
