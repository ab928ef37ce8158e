"""Reads a command's verb, flags and pipeline names, and checks them against the grammar."""

import re

from bellpull.commands.errors import CommandError, nearest, unknown
from bellpull.commands.flags import Flag, OptionValue
from bellpull.commands.grammar import Command, Grammar, Verb
from bellpull.commands.printing import printed, usage
from bellpull.commands.reader import MAX_LIST_CHARACTERS, Reader, spelling

_HELP = Command(verb="help")
_MAX_ARGUMENTS = 200


def read_command(reader: Reader, grammar: Grammar) -> Command:
    reader.word()
    verb = _read_verb(reader, grammar)
    if verb.name == "help":
        return _HELP
    options: dict[str, OptionValue] = {}
    pipelines: list[str] = []
    for _ in range(_MAX_ARGUMENTS):
        if reader.at_end():
            command = Command(verb=verb.name, options=options, pipelines=tuple(dict.fromkeys(pipelines)))
            return _checked(command, grammar)
        if named := reader.flag():
            if named[0] == "help":
                return _HELP
            _read_option(reader, verb, *named, options)
        elif (word := reader.word()).lower() == "-h":
            return _HELP
        else:
            pipelines += _pipelines(word, reader, verb, grammar)
    raise CommandError(f"A command may have at most {_MAX_ARGUMENTS} arguments.")


def _read_verb(reader: Reader, grammar: Grammar) -> Verb:
    if reader.at_end():
        return grammar.verbs["help"]
    if named := reader.flag():
        if named[0] == "help":
            return grammar.verbs["help"]
        typed = f"--{named[0]}" + "=" * named[1]
        fix = reader.corrected(named[0] if named[0] in grammar.verbs else f"run {typed}")
        raise CommandError("A command must come before {}.", typed, fix=fix)
    word = reader.word()
    if verb := grammar.verbs.get("help" if word.lower() == "-h" else spelling(word)):
        return verb
    close = nearest(word, grammar.verbs)
    raise unknown("command", word, close, fix=reader.corrected(close[0] if close else "help"))


def _pipelines(word: str, reader: Reader, verb: Verb, grammar: Grammar) -> list[str]:
    """A bare word can only name pipelines. Anything else gets the likeliest correction."""
    known = {name.lower(): name for name in grammar.pipelines if verb.takes_pipelines}
    names = word.lower().strip(",").split(",")
    if all(name in known for name in names):
        return [known[name] for name in names]
    if word.lower() == grammar.prefix.lower():
        raise CommandError("This line holds more than one command. Post each in a comment of its own.")
    fix: str | None
    if verb.flag(name := spelling(word).lstrip("-").partition("=")[0]):
        fix = reader.corrected("--" + word.lstrip("-"))
        raise CommandError("Write {} with two dashes: {}.", word, f"--{name}", fix=fix)
    if reason := next((flag for flag in verb.flags if flag.required and flag.value == "text"), None):
        fix = reader.corrected(f"--{reason.name} {reader.rest()}", to_line_end=True)
        raise CommandError("{} must follow {}.", reader.rest(), f"--{reason.name}", fix=fix)
    if known:
        close = nearest(word, grammar.pipelines)
        fix = reader.corrected(close[0]) if close else None
        raise unknown("pipeline", word, close or list(grammar.pipelines), fix=fix)
    raise CommandError(
        "{} is not a flag or its value. Part a list with commas, and put remarks on a line of their own.",
        word,
        fix=reader.corrected("", to_line_end=True) if reader.text.count("-", reader.start) == 0 else None,
    )


def _read_option(reader: Reader, verb: Verb, name: str, equals: bool, given: dict[str, OptionValue]) -> None:
    flag = verb.flag(name)
    if flag is None:
        close = [f"--{near}" for near in nearest(name, (flag.name for flag in verb.flags))]
        fix = reader.corrected(close[0] + "=" * equals) if close else None
        raise unknown("flag", f"--{name}", close, fix=fix)
    value = _read_value(reader, verb, flag, equals)
    earlier = given.get(flag.key)
    if isinstance(value, tuple):
        value = tuple(dict.fromkeys((earlier if isinstance(earlier, tuple) else ()) + value))
        if len(printed_list := ", ".join(value)) + 2 > MAX_LIST_CHARACTERS:
            limit = f"{MAX_LIST_CHARACTERS:,}"
            raise CommandError(f"A list may hold at most {limit} characters, not {len(printed_list) + 2:,}.")
    elif earlier is not None and repr(earlier) != repr(value):
        raise CommandError("{} is given twice, with different values.", f"--{name}")
    given[flag.key] = value


def _read_value(reader: Reader, verb: Verb, flag: Flag, equals: bool) -> OptionValue:
    name = f"--{flag.name}"
    if flag.value == "switch":
        if equals:
            raise CommandError("{} takes no value.", name)
        return True
    if flag.value == "optional-number" and not equals and not reader.at_number():
        return True
    if not reader.at_value():
        raise CommandError("{} needs a value: {}.", name, usage(flag))
    if flag.value == "list":
        return tuple(reader.list_value())
    if flag.value == "text":
        if text := reader.text_value({flag.name for flag in verb.flags}):
            return text
        raise CommandError("{} needs a value: {}.", name, usage(flag))
    return _token(flag, reader.single_value())


def _token(flag: Flag, word: str) -> int | str:
    if flag.value == "commit":
        if re.fullmatch("[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", word):
            return word.lower()
        raise CommandError("{} needs the full 40-character SHA, not {}.", f"--{flag.name}", word)
    if re.fullmatch("[0-9]{1,9}", word):
        return int(word)
    raise CommandError("{} needs a number, not {}.", f"--{flag.name}", word)


def _checked(command: Command, grammar: Grammar) -> Command:
    verb = grammar.verbs[command.verb]
    for flag in verb.flags:
        if flag.required and flag.key not in command.options:
            fix = f"{printed(command, grammar.prefix)} {usage(flag)}"
            raise CommandError("{} needs {}.", verb.name, f"--{flag.name}", fix=fix)
    given = grammar.flags_of(command)
    by_name = {flag.name: value for flag, value in given}
    for flag, value in given:
        if clash := next((name for name in flag.conflicts if name in by_name), None):
            raise CommandError("{} contradicts {}. Leave one out.", f"--{flag.name}", f"--{clash}")
        if flag.needs_one and not _is_one_name(by_name.get(flag.needs_one)):
            problem = "{} needs exactly one name, without a wildcard, in {}."
            raise CommandError(problem, f"--{flag.name}", f"--{flag.needs_one}")
        _check_values(command, flag, value, grammar)
    return command.but(partial=any(flag.makes_partial(value) for flag, value in given))


def _is_one_name(value: OptionValue | None) -> bool:
    return isinstance(value, tuple) and len(value) == 1 and "*" not in value[0]


def _check_values(command: Command, flag: Flag, value: OptionValue, grammar: Grammar) -> None:
    known = grammar.stages if flag.names_stages else flag.choices
    if not known or value is True:
        return
    items = value if isinstance(value, tuple) else (str(value),)
    for item in items:
        if item in known or (flag.names_stages and any(_matches(item, stage) for stage in known)):
            continue
        close = nearest(item, known, most=3)
        fix = None
        if close:
            mended = tuple(close[0] if other == item else other for other in items)
            options = {flag.key: mended if isinstance(value, tuple) else close[0]}
            fix = printed(command.with_options(**options), grammar.prefix)
        if flag.names_stages:
            raise unknown("stage", item, close, fix=fix)
        raise CommandError("{} takes {}, not {}.", f"--{flag.name}", ", ".join(known), item, fix=fix)


def _matches(pattern: str, name: str) -> bool:
    """Only `*` is special. No regular expression, because a comment chooses the pattern."""
    first, *middle = pattern.split("*")
    if not middle or not name.startswith(first):
        return False
    rest = name[len(first) :]
    for part in filter(None, middle[:-1]):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return rest.endswith(middle[-1])
