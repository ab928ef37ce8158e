"""Reads a command's verb, flags and pipeline names by the grammar."""

import re

from bellpull.commands import suggestions
from bellpull.commands.errors import CommandError
from bellpull.commands.flags import Flag, OptionValue
from bellpull.commands.grammar import Command, Grammar, Verb
from bellpull.commands.printing import usage
from bellpull.commands.reader import MAX_LIST_CHARACTERS, Reader, list_too_long, spelling
from bellpull.commands.validation import checked

MAX_ARGUMENTS = 200
_HELP = Command(verb="help")


def read_command(reader: Reader, grammar: Grammar) -> Command:
    reader.word()
    verb = _read_verb(reader, grammar)
    if verb.name == "help":
        return _HELP
    known = {name.lower(): name for name in grammar.pipelines if verb.takes_pipelines}
    every_flag = {flag.name for any_verb in grammar.verbs.values() for flag in any_verb.flags}
    options: dict[str, OptionValue] = {}
    pipelines: list[str] = []
    flag = None
    for _ in range(MAX_ARGUMENTS + 1):
        if reader.at_end() and not reader.enter_flag_line(every_flag):
            command = Command(verb=verb.name, options=options, pipelines=tuple(dict.fromkeys(pipelines)))
            return checked(command, grammar)
        if named := reader.flag():
            name, equals = named
            if name == "help":
                return _HELP
            if not (flag := verb.flag(name)):
                raise suggestions.unknown_flag(name, equals, reader, verb, grammar)
            options[flag.key] = _joined(flag, options.get(flag.key), _read_value(reader, verb, flag, equals))
            continue
        word = reader.word()
        if word.lower() == "-h":
            return _HELP
        names = word.lower().strip(",").split(",")
        if not all(name in known for name in names):
            raise suggestions.stray_word(word, reader, verb, flag, grammar)
        pipelines += (known[name] for name in names)
        flag = None
    raise CommandError(f"A command may have at most {MAX_ARGUMENTS} arguments.")


def _read_verb(reader: Reader, grammar: Grammar) -> Verb:
    if reader.at_end():
        return grammar.verbs["help"]
    if named := reader.flag():
        name, equals = named
        if name == "help":
            return grammar.verbs["help"]
        if name in grammar.verbs:
            raise CommandError("Write {} without dashes.", name, fix=reader.corrected(name))
        typed = f"--{name}" + "=" * equals
        raise CommandError("A command must come before {}.", typed, fix=reader.corrected(f"run {typed}"))
    word = reader.word()
    if verb := grammar.verbs.get("help" if word.lower() == "-h" else spelling(word)):
        return verb
    raise suggestions.unknown_verb(word, reader, grammar)


def _joined(flag: Flag, earlier: OptionValue | None, value: OptionValue) -> OptionValue:
    if isinstance(value, tuple):
        value = tuple(dict.fromkeys((earlier if isinstance(earlier, tuple) else ()) + value))
        # Measured as it is printed, so that what is accepted can be pasted back.
        if len(", ".join(value)) + len('""') > MAX_LIST_CHARACTERS:
            raise list_too_long()
    elif earlier is not None and repr(earlier) != repr(value):  # `True == 1`.
        raise CommandError("{} is given twice, with different values.", f"--{flag.name}")
    return value


def _read_value(reader: Reader, verb: Verb, flag: Flag, equals: bool) -> OptionValue:
    name = f"--{flag.name}"
    if flag.value == "switch" and equals:
        fix = reader.corrected(name, to_line_end=True) if reader.rest().lower() == f"{name}=true" else None
        raise CommandError("{} takes no value. Give it bare, or leave it out.", name, fix=fix)
    if flag.value == "switch" or (flag.value == "optional-number" and not equals and not reader.at_number()):
        return True
    if reader.at_value():
        if flag.value not in ("list", "text"):
            return _read_token(reader, flag)
        if flag.value == "text" and (text := reader.text_value({flag.name for flag in verb.flags})):
            return text
        if flag.value == "list" and (items := reader.list_value()) is not None:
            return tuple(items)
    raise CommandError("{} needs a value: {}.", name, usage(flag))


def _read_token(reader: Reader, flag: Flag) -> int | str:
    word = reader.single_value()
    if flag.value == "commit":
        if re.fullmatch("[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", word):
            return word.lower()
        raise CommandError("{} needs the full 40-character SHA, not {}.", f"--{flag.name}", word)
    if re.fullmatch("[0-9]{1,9}", word):
        return int(word)
    dressed = re.fullmatch("#?([0-9]{1,9})[.,]?", word)
    fix = reader.corrected(dressed[1]) if dressed else None
    raise CommandError("{} needs a number, not {}.", f"--{flag.name}", word, fix=fix)
