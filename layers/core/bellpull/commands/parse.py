"""Finds the one command in a comment."""

import re

from bellpull.commands.arguments import read_command
from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.prose import prose_lines
from bellpull.commands.reader import SPACE, Reader

_ZERO_WIDTH = re.compile("[\u200b\u2060\ufeff]")
_MAX_CORRECTIONS = 3
_MAX_FIX_CHARACTERS = 10_000


def parse(body: str, grammar: Grammar) -> Command | None:
    """The command, or None if the comment has none. Raises `CommandError`, and nothing else."""
    text = re.sub("\r\n?", "\n", body)
    try:
        command = _parse(_ZERO_WIDTH.sub("", text), grammar)
    except CommandError as error:
        if command := _with_zero_width_as_space(text, grammar):
            return command
        error.fix = _working(error.fix, grammar)
        raise
    return command or _with_zero_width_as_space(text, grammar)


def _with_zero_width_as_space(text: str, grammar: Grammar) -> Command | None:
    """A zero-width space is usually a stray, but it may be all that parts two words."""
    spaced, count = re.subn(rf"(?<=\S){_ZERO_WIDTH.pattern}+", " ", text)
    try:
        return _parse(_ZERO_WIDTH.sub("", spaced), grammar) if count else None
    except CommandError:
        return None


def _parse(text: str, grammar: Grammar) -> Command | None:
    # Stripped, because four spaces before a comment would otherwise make it a code block.
    text = text.strip()
    opening = re.compile(rf"{SPACE}*+({re.escape(grammar.prefix)})(?={SPACE}|\Z)", re.IGNORECASE)
    starts, offset = {}, 0
    for number, line in enumerate(text.split("\n")):
        if match := opening.match(line):
            starts[number] = offset + match.start(1)
        offset += len(line) + 1
    if not starts:
        _refuse_near_miss(text, grammar)
        return None

    found = [starts[number] for number in sorted(starts.keys() & prose_lines(text))]
    if not found:
        return None
    reader = Reader(text, found[0])
    command = read_command(reader, grammar)
    if found[-1] > reader.position:
        raise CommandError("This comment holds more than one command. Post each in a comment of its own.")
    return command


def _refuse_near_miss(text: str, grammar: Grammar) -> None:
    word = re.escape(grammar.prefix.lstrip("/!@"))
    match = re.fullmatch(rf"([/\\]*+ ?{word})\s*+(\w[^\n]*)", text, re.IGNORECASE)
    if not match:
        return
    fix = f"{grammar.prefix} {match[2]}"
    try:
        read_command(Reader(fix, 0), grammar)
    except CommandError:
        if not text.startswith("//"):
            return  # "bot run failed again" is a remark.
    raise CommandError("A command starts with {} and a space.", grammar.prefix, fix=fix)


def _working(fix: str | None, grammar: Grammar) -> str | None:
    """A correction is offered only if it would itself be accepted."""
    for _ in range(_MAX_CORRECTIONS):
        if fix is None or len(fix) > _MAX_FIX_CHARACTERS:
            break
        try:
            read_command(Reader(fix, 0), grammar)
        except CommandError as error:
            fix = error.fix
        else:
            return fix
    return None
