"""Finds the one command in a comment. `parse` is the entry point of this package."""

import re
from collections.abc import Callable
from functools import cache

from bellpull.commands.aliases import AliasLine, alias_lines
from bellpull.commands.arguments import read_command
from bellpull.commands.errors import CommandError, two_commands
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.prose import prose_lines
from bellpull.commands.reader import Reader
from bellpull.commands.syntax import DASHES, SPACE

_ZERO_WIDTH_SPACE = "\u200b"
_INVISIBLE_CHARACTERS = re.compile("[\u00ad\u200b\u2060\ufeff]++")
_ZERO_WIDTH_SPACE_BEFORE_FLAG = re.compile(rf"\u200b(?={DASHES}[A-Za-z])")
_MAX_CORRECTIONS = 4
_MAX_PHRASES = 20
_MAX_FIX_CHARACTERS = 10_000

#: This is `prose_lines` for one comment: it takes the number of the last line that matters.
_ProseLines = Callable[[int], set[int] | None]


def parse(body: str, grammar: Grammar) -> Command | None:
    """Returns the comment's command, or None if it has none. Raises `CommandError`, and nothing else."""
    text = _normalize(body, grammar.prefix)
    # Markdown is judged as GitHub shows it, where a zero-width space keeps a fence from closing.
    prose_up_to = cache(lambda last_line: prose_lines(text, last_line))
    first_error = None
    for variant in _without_invisible_characters(text):
        try:
            if command := _find_command(variant, grammar, prose_up_to):
                return command
        except CommandError as error:
            first_error = first_error or error
    if not first_error:
        return None
    first_error.fix = _verified_fix(first_error.fix, grammar)
    raise first_error


def _normalize(body: str, prefix: str) -> str:
    """Returns the comment with plain line ends, no half of a surrogate pair, and no indent to a command."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", body.replace("\r\n", "\n").replace("\r", "\n"))
    if text.lstrip().lower().startswith(prefix.lower()):
        return text.lstrip()  # Four spaces before a command would make a code block of it.
    return text


def _without_invisible_characters(text: str) -> list[str]:
    """Returns the text with its invisible characters removed and, if that differs, with spaces for them.

    Such a character is usually a stray, but it may be all that parts two words.
    """
    text = _INVISIBLE_CHARACTERS.sub(_ZERO_WIDTH_SPACE, text)
    removed = _ZERO_WIDTH_SPACE_BEFORE_FLAG.sub(" ", text).replace(_ZERO_WIDTH_SPACE, "")
    spaced = text.replace(_ZERO_WIDTH_SPACE, " ")
    return [removed] if removed == spaced else [removed, spaced]


def _find_command(text: str, grammar: Grammar, prose_up_to: _ProseLines) -> Command | None:
    aliases = {line.number: line for line in alias_lines(text, grammar.aliases)}
    offsets = _prefix_offsets(text, grammar.prefix) | {number: line.start for number, line in aliases.items()}
    if not offsets:
        _reject_mistyped_prefix(text.strip(), grammar)
        return None
    lines = _command_lines(text, offsets, prose_up_to)
    if not lines:
        return None

    if len(lines) > 1 and lines <= aliases.keys():
        return _merged([aliases[number] for number in sorted(lines)], text, grammar)
    first, last = min(lines), max(lines)
    expanded = _with_alias_expanded(text, aliases[first], grammar) if first in aliases else text
    reader = Reader(expanded, offsets[first])
    try:
        command = read_command(reader, grammar)
    except CommandError:
        if len(lines) == 1:
            raise
        raise two_commands() from None
    # A later prefix starts a second command, unless it was read as part of a quoted value.
    if last > first and offsets[last] + len(expanded) - len(text) >= reader.position:
        raise two_commands()
    return command


def _merged(lines: list[AliasLine], text: str, grammar: Grammar) -> Command:
    """Returns one run for several phrases that each name pipelines, as people write them for other bots."""
    if len(lines) > _MAX_PHRASES:
        raise two_commands()
    commands = [
        read_command(Reader(_with_alias_expanded(text, line, grammar), line.start), grammar) for line in lines
    ]
    nameless = commands[0].replace(pipelines=())
    if nameless.verb != "run" or any(
        not one.pipelines or one.replace(pipelines=()) != nameless for one in commands
    ):
        raise two_commands()
    return nameless.replace(
        pipelines=tuple(dict.fromkeys(name for one in commands for name in one.pipelines))
    )


def _with_alias_expanded(text: str, line: AliasLine, grammar: Grammar) -> str:
    """Returns the text with the command in place of the alias, so that flags below it belong to it too."""
    known_values = (*grammar.stages, *(choice for flag in grammar.run_flags for choice in flag.choices))
    return f"{text[: line.start]}{grammar.prefix} {line.command(known_values)}{text[line.end :]}"


def _prefix_offsets(text: str, prefix: str) -> dict[int, int]:
    """Returns the prefix's offset in the text for each line that starts with it, by line number."""
    pattern = re.compile(rf"^{SPACE}*+({re.escape(prefix)})(?={SPACE}|$)", re.IGNORECASE | re.MULTILINE)
    offsets = {}
    line = counted_up_to = 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted_up_to, match.start())
        offsets[line] = counted_up_to = match.start(1)
    return offsets


def _command_lines(text: str, offsets: dict[int, int], prose_up_to: _ProseLines) -> set[int]:
    """Returns those lines of `offsets` that are not in code, in a quote or in hidden HTML."""
    first, last = min(offsets), max(offsets)
    # Nothing can hide a comment's first word, so the usual comment needs no Markdown parser.
    opens_the_comment = re.fullmatch(rf"(?:{SPACE}|\n)*+", text[: offsets[first]])
    lines = {first} if opens_the_comment else set()
    if last in lines:
        return lines
    prose = prose_up_to(last)
    if prose is None:
        raise CommandError("This comment is too intricate to read. Post the command on its own.")
    return lines | (offsets.keys() & prose)


def _reject_mistyped_prefix(text: str, grammar: Grammar) -> None:
    """Raises if the whole comment is a command with a slip in its prefix, as in `bot run` or `/botrun`."""
    bot_name = re.escape(grammar.prefix.lstrip("/!@"))
    loose_prefix = rf"[/\\／]{{0,3}} ?{bot_name}[:,]?{SPACE}*+"
    match = re.fullmatch(rf"{loose_prefix}(?P<verb>[\w-]++)(?P<rest>.*)", text, re.IGNORECASE)
    if not match or match["verb"].lower() not in grammar.verbs:
        return
    fix = f"{grammar.prefix} {match['verb']}{match['rest']}"
    # Words after the verb may make it a remark, as in "bot run failed again".
    may_be_a_remark = not text.startswith("//") and Reader(match["rest"], 0).at_value()
    if may_be_a_remark and not _is_command_other_than_help(fix, grammar):
        return
    raise CommandError("A command starts with {} and a space.", grammar.prefix, fix=fix)


def _is_command_other_than_help(text: str, grammar: Grammar) -> bool:
    """Returns whether the text reads as a command. `help` proves nothing, since any words may follow it."""
    try:
        return read_command(Reader(text, 0), grammar).verb != "help"
    except CommandError:
        return False


def _verified_fix(fix: str | None, grammar: Grammar) -> str | None:
    """Returns a correction that would itself be accepted, without the prose below it, or else None.

    A correction mends one mistake, so one that still fails is corrected in its turn, a few times.
    """
    for _ in range(_MAX_CORRECTIONS):
        if fix is None:
            break
        reader = Reader(fix, 0)
        try:
            read_command(reader, grammar)
        except CommandError as error:
            fix = error.fix
        else:
            return reader.text_so_far() if reader.position <= _MAX_FIX_CHARACTERS else None
    return None
