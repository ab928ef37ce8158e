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
        return f"{flag} {_quoted(value, as_list=False)}"
    if any(quote in item for item in value for quote in '"“”„'):
        return f"{flag} " + ", ".join(_quoted(item, as_list=True) for item in value)
    return f'{flag} "{", ".join(value)}"'


def _quoted(text: str, as_list: bool) -> str:
    """There are no escapes, so that backslashes survive. Instead, find quotes that suit the text."""
    for written in (f'"{text}"', f"'{text}'"):
        reader = Reader(written, 0)
        with suppress(CommandError):
            if (reader.list_value() if as_list else [reader.text_value(set())]) == [text]:
                return written
    return text
