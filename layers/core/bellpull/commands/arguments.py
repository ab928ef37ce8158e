"""Reads a command's verb, flags and pipeline names by the grammar."""

import re

from bellpull.commands import suggestions
from bellpull.commands.errors import CommandError
from bellpull.commands.flags import Flag, OptionValue
from bellpull.commands.grammar import FAILED, Command, Grammar, Verb
from bellpull.commands.printing import usage
from bellpull.commands.reader import MAX_LIST_CHARACTERS, Reader, list_too_long
from bellpull.commands.syntax import normalize_name
from bellpull.commands.validation import validate_command

MAX_ARGUMENTS = 200
#: This bounds the time that matching takes, and the size of the stored command.
_MAX_PIPELINE_CHARACTERS = 5000
_HELP = Command(verb="help")


def read_command(reader: Reader, grammar: Grammar) -> Command:
    """Returns the valid command whose prefix is at the reader's cursor, or raises `CommandError`."""
    reader.read_word()  # This is the prefix, which the caller has matched.
    verb = _read_verb(reader, grammar)
    if verb.name == "help":
        return _HELP
    all_flag_names = {flag.name for any_verb in grammar.verbs.values() for flag in any_verb.flags}
    options: dict[str, OptionValue] = {}
    pipelines: list[str] = []
    only_failed = False
    previous_flag = None
    for _ in range(MAX_ARGUMENTS + 1):
        if reader.at_end() and not reader.enter_flag_line(all_flag_names):
            names = tuple(dict.fromkeys(pipelines))
            command = Command(verb=verb.name, options=options, pipelines=names, only_failed=only_failed)
            return validate_command(command, grammar)

        if typed := reader.read_flag():
            if typed.name == "help":
                return _HELP
            flag = verb.flag(typed.name)
            if not flag:
                raise suggestions.unknown_flag(typed.name, typed.has_equals, reader, verb, grammar)
            value = _read_value(
                reader, verb, flag, typed.has_equals, may_lack_names=bool(grammar.pipelines) and not pipelines
            )
            if flag is FAILED:
                only_failed = True
            else:
                options[flag.key] = _merge_values(flag, options.get(flag.key), value)
            previous_flag = flag
            continue

        # A word that is neither a flag nor a flag's value can only name pipelines.
        word = reader.read_word()
        if word.lower() == "-h":
            return _HELP
        if grammar.pipelines and len(word) + sum(map(len, pipelines)) > _MAX_PIPELINE_CHARACTERS:
            raise CommandError(f"A command's names may hold at most {_MAX_PIPELINE_CHARACTERS:,} characters.")
        meant = {name: grammar.pipelines_matching([name]) for name in word.lower().strip(",").split(",")}
        if not verb.takes_pipelines or not all(meant.values()):
            raise suggestions.stray_word(
                word, reader, verb, previous_flag, grammar, has_names=bool(pipelines)
            )
        pipelines += (name if "*" in name else matched[0] for name, matched in meant.items())
        previous_flag = None
    raise CommandError(f"A command may have at most {MAX_ARGUMENTS} arguments.")


def _read_verb(reader: Reader, grammar: Grammar) -> Verb:
    if reader.at_end():
        return grammar.verbs["help"]
    if typed := reader.read_flag():
        if typed.name == "help":
            return grammar.verbs["help"]
        if typed.name in grammar.verbs:
            raise CommandError("Write {} without dashes.", typed.name, fix=reader.corrected(typed.name))
        flag = f"--{typed.name}=" if typed.has_equals else f"--{typed.name}"
        raise CommandError("A command must come before {}.", flag, fix=reader.corrected(f"run {flag}"))
    word = reader.read_word()
    if word.lower() == "-h":
        return grammar.verbs["help"]
    if verb := grammar.verbs.get(normalize_name(word)):
        return verb
    raise suggestions.unknown_verb(word, reader, grammar)


def _merge_values(flag: Flag, earlier: OptionValue | None, value: OptionValue) -> OptionValue:
    """Returns the value of a flag that may have been given before. Lists add up; other values must agree."""
    if isinstance(value, tuple):
        earlier_items = earlier if isinstance(earlier, tuple) else ()
        items = tuple(dict.fromkeys(earlier_items + value))
        # The list is measured as it is printed, so that what is accepted can be pasted back.
        if len(", ".join(items)) + len('""') > MAX_LIST_CHARACTERS:
            raise list_too_long()
        return items
    # A bare flag must differ from the number 1, but `True == 1`, so the values are compared as text.
    if earlier is not None and repr(earlier) != repr(value):
        raise CommandError("{} is given twice, with different values.", f"--{flag.name}")
    return value


def _read_value(
    reader: Reader, verb: Verb, flag: Flag, has_equals: bool, may_lack_names: bool
) -> OptionValue:
    """Returns the value that follows a flag, or True if the flag stands alone."""
    if flag.value == "switch":
        if has_equals:
            raise _switch_with_value(reader, flag)
        return True
    if flag.value == "optional-number" and not has_equals and not reader.at_number():
        return True
    if not reader.at_value():
        raise _missing_value(flag)

    if flag.value == "text":
        text = _read_text(reader, verb, flag, may_lack_names)
        if not text:
            raise _missing_value(flag)
        return text
    if flag.value == "list":
        items = reader.read_list()
        if items is None:
            raise _missing_value(flag)
        return tuple(items)
    if flag.value == "commit":
        return _read_sha(reader, flag)
    return _read_number(reader, flag)


def _read_text(reader: Reader, verb: Verb, flag: Flag, may_lack_names: bool) -> str:
    try:
        return reader.read_text({other.name for other in verb.flags})
    except CommandError as error:
        if not (may_lack_names and flag.required and error.fix):
            raise
        # The correction could take a name that follows the quotes into the reason, and so widen a skip.
        problem = f"{error.problem} Name any pipelines before {{}}."
        raise CommandError(problem, *error.quoted, f"--{flag.name}") from None


def _read_sha(reader: Reader, flag: Flag) -> str:
    word = reader.read_single_value()
    if re.fullmatch("[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", word):
        return word.lower()
    raise CommandError("{} needs the full 40-character SHA, not {}.", f"--{flag.name}", word)


def _read_number(reader: Reader, flag: Flag) -> int:
    word = reader.read_single_value()
    if re.fullmatch("[0-9]{1,9}", word):
        return int(word)
    punctuated = re.fullmatch("#?(?P<digits>[0-9]{1,9})[.,]?", word)
    fix = reader.corrected(punctuated["digits"]) if punctuated else None
    raise CommandError("{} needs a number, not {}.", f"--{flag.name}", word, fix=fix)


def _switch_with_value(reader: Reader, flag: Flag) -> CommandError:
    name = f"--{flag.name}"
    is_set_to_true = reader.rest_of_line().lower() == f"{name}=true"
    fix = reader.corrected(name, to_line_end=True) if is_set_to_true else None
    return CommandError("{} takes no value. Give it bare, or leave it out.", name, fix=fix)


def _missing_value(flag: Flag) -> CommandError:
    return CommandError("{} needs a value: {}.", f"--{flag.name}", usage(flag))
