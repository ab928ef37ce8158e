"""Writes a command as text that parses back to the same command."""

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
    """Returns the flag with a placeholder for its value, such as `--reuse-test [N]`."""
    return f"--{flag.name}{_PLACEHOLDERS[flag.value]}"


def format_command(command: Command, prefix: str) -> str:
    """Returns the command in its standard form, ready to paste into a comment."""
    options = (_format_option(key, value) for key, value in command.options.items())
    failed = ["--failed"] if command.only_failed else []
    return " ".join([prefix, command.verb, *command.pipelines, *failed, *options])


def _format_option(key: str, value: OptionValue) -> str:
    flag = "--" + key.replace("_", "-")
    if value is True:
        return flag
    if isinstance(value, int) or key == "commit":
        return f"{flag} {value}"
    if isinstance(value, str):
        written = _quote(value)
        # Bare text that starts with `=` would lose it to the flag.
        return flag + ("=" if written.startswith("=") else " ") + written
    return f'{flag} "{", ".join(value)}"'


def _quote(text: str) -> str:
    """Returns the text in whichever quotes let it be read back unchanged, or bare if none do.

    Commands have no escapes, so that backslashes survive.
    """
    for written in (f'"{text}"', f"'{text}'"):
        with suppress(CommandError):
            if Reader(written, 0).read_text(()) == text:
                return written
    return text
