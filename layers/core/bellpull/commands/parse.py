"""Finds the one command in a comment."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from bellpull.commands.arguments import read_command
from bellpull.commands.errors import CommandError, two_commands
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.prose import prose_lines
from bellpull.commands.reader import DASHES, SPACE, Reader

_ZERO_WIDTH = re.compile("[\u00ad\u200b\u2060\ufeff]++")
_BEFORE_FLAG = re.compile(rf"\u200b(?={DASHES}[A-Za-z])")
_MAX_CORRECTIONS = 4
_MAX_FIX_CHARACTERS = 10_000


def parse(body: str, grammar: Grammar) -> Command | None:
    """The command, or None if the comment has none. Raises `CommandError`, and nothing else."""
    raw = re.sub("[\ud800-\udfff]", "\ufffd", body.replace("\r\n", "\n").replace("\r", "\n"))
    if raw.lstrip().lower().startswith(grammar.prefix.lower()):
        raw = raw.lstrip()  # Four spaces before a command would make a code block of it.
    # Markdown is judged as GitHub shows it, where a zero-width space keeps a fence from closing.
    prose = cache(lambda last: prose_lines(raw, last))
    text = _ZERO_WIDTH.sub("\u200b", raw)
    # A zero-width space is usually a stray, but it may be all that parts two words.
    joined, spaced = _BEFORE_FLAG.sub(" ", text).replace("\u200b", ""), text.replace("\u200b", " ")
    mistake = None
    for reading in dict.fromkeys((joined, spaced)):
        try:
            if command := _parse(reading, grammar, prose):
                return command
        except CommandError as error:
            mistake = mistake or error
    if not mistake:
        return None
    mistake.fix = _working(mistake.fix, grammar)
    raise mistake


def _parse(text: str, grammar: Grammar, prose: Callable[[int], set[int] | None]) -> Command | None:
    starts = _openings(text, grammar.prefix)
    if not starts:
        _refuse_near_miss(text.strip(), grammar)
        return None
    first, last = min(starts), max(starts)
    # Nothing can hide a comment's first word.
    lines = {first} if re.fullmatch(rf"(?:{SPACE}|\n)*+", text[: starts[first]]) else set()
    if last not in lines:
        if (visible := prose(last)) is None:
            raise CommandError("This comment is too intricate to read. Post the command on its own.")
        lines |= starts.keys() & visible
    if not lines:
        return None

    reader = Reader(text, starts[min(lines)])
    try:
        command = read_command(reader, grammar)
    except CommandError:
        if len(lines) == 1:
            raise
        raise two_commands() from None
    if starts[max(lines)] > reader.position:
        raise two_commands()
    return command


def _openings(text: str, prefix: str) -> dict[int, int]:
    """Where the prefix starts a line, by line number."""
    opening = re.compile(rf"^{SPACE}*+({re.escape(prefix)})(?={SPACE}|$)", re.IGNORECASE | re.MULTILINE)
    starts, line, counted = {}, 0, 0
    for match in opening.finditer(text):
        line += text.count("\n", counted, match.start())
        starts[line] = counted = match.start(1)
    return starts


def _refuse_near_miss(text: str, grammar: Grammar) -> None:
    word = re.escape(grammar.prefix.lstrip("/!@"))
    match = re.fullmatch(rf"[/\\／]{{0,3}} ?{word}[:,]?{SPACE}*+([\w-]++)(.*)", text, re.IGNORECASE)
    if not match or match[1].lower() not in grammar.verbs:
        return
    fix = f"{grammar.prefix} {match[1]}{match[2]}"
    # "bot run failed again" is a remark.
    meant = text.startswith("//") or not Reader(match[2], 0).at_value()
    with suppress(CommandError):
        meant = meant or read_command(Reader(fix, 0), grammar).verb != "help"
    if meant:
        raise CommandError("A command starts with {} and a space.", grammar.prefix, fix=fix)


def _working(fix: str | None, grammar: Grammar) -> str | None:
    """A correction is offered only if it would itself be accepted, and without the prose below it."""
    for _ in range(_MAX_CORRECTIONS):
        if fix is None:
            break
        reader = Reader(fix, 0)
        try:
            read_command(reader, grammar)
        except CommandError as error:
            fix = error.fix
        else:
            return reader.read_so_far() if reader.position <= _MAX_FIX_CHARACTERS else None
    return None
