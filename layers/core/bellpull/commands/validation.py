"""Checks a command that has been read whole: required flags, contradictions, choices and stage names."""

from functools import lru_cache

from bellpull.commands.errors import CommandError, unknown_name
from bellpull.commands.flags import Flag, OptionValue
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.printing import format_command, usage
from bellpull.commands.similarity import likeliest, nearest
from bellpull.commands.wildcards import matching

#: One list may hold this many wildcards. Each costs a search of every stage that the repository lists.
MAX_WILDCARDS = 200
_MAX_CORRECTED_NAMES = 5


def validate_command(command: Command, grammar: Grammar) -> Command:
    """Returns the command with `partial` decided, or raises `CommandError` if it is not valid."""
    verb = grammar.verbs[command.verb]
    for flag in verb.flags:
        if flag.required and flag.key not in command.options:
            fix = None if flag.choices else f"{format_command(command, grammar.prefix)} {usage(flag)}"
            raise CommandError("{} needs {}.", verb.name, f"--{flag.name}", fix=fix)
    given = grammar.flags_of(command)
    values_by_name = {flag.name: value for flag, value in given}
    for flag, _ in given:
        if conflict := next((name for name in flag.conflicts if name in values_by_name), None):
            raise CommandError("{} contradicts {}. Leave one out.", f"--{flag.name}", f"--{conflict}")
        if flag.needs_one and not _is_one_name(values_by_name.get(flag.needs_one)):
            problem = "{} needs exactly one name, without a wildcard, in {}."
            raise CommandError(problem, f"--{flag.name}", f"--{flag.needs_one}")
    for flag, value in given:
        if value is not True:
            _check_values(command, flag, value, grammar)
    return command.replace(partial=any(flag.makes_partial(value) for flag, value in given))


def _is_one_name(value: OptionValue | None) -> bool:
    return isinstance(value, tuple) and len(value) == 1 and "*" not in value[0]


def _check_values(command: Command, flag: Flag, value: OptionValue, grammar: Grammar) -> None:
    """Raises if the flag's value is not among its choices, or not among the repository's stages."""
    known = grammar.stages if flag.names_stages else flag.choices
    if not known:
        return
    items = value if isinstance(value, tuple) else (str(value),)
    wildcards = [item for item in items if flag.names_stages and "*" in item]
    if sum(item.count("*") for item in wildcards) > MAX_WILDCARDS:
        raise CommandError(f"A list may hold at most {MAX_WILDCARDS} wildcards.")
    valid = {*known, *(pattern for pattern in wildcards if _matches_any(pattern, known))}
    wrong = [item for item in items if item not in valid]
    if not wrong:
        return
    fix = None
    if corrected := _corrected_items(items, wrong, known, flag.names_stages):
        options = {flag.key: corrected if isinstance(value, tuple) else corrected[0]}
        fix = format_command(command.with_options(**options), grammar.prefix)
    if flag.names_stages:
        raise unknown_name("stage", wrong[0], nearest(wrong[0], known, most=3), fix=fix)
    raise CommandError("{} takes {}, not {}.", f"--{flag.name}", ", ".join(known), wrong[0], fix=fix)


def _corrected_items(
    items: tuple[str, ...], wrong: list[str], known: tuple[str, ...], allow_wildcards: bool
) -> tuple[str, ...] | None:
    """Returns the list with each wrong name replaced, or None unless each has one clear replacement."""
    if len(wrong) > _MAX_CORRECTED_NAMES:
        return None
    replacements = {}
    for item in wrong:
        if "*" in item:
            return None
        similar = likeliest(item, known)
        if len(similar) == 1:
            replacements[item] = similar[0]
        elif allow_wildcards and similar and all(name.startswith(item) for name in similar):
            replacements[item] = f"{item}*"
        else:
            return None
    corrected = tuple(replacements.get(item, item) for item in items)
    # If two names became one, the corrected list would select less than was meant.
    return corrected if len(set(corrected)) == len(corrected) else None


@lru_cache(maxsize=2 * MAX_WILDCARDS)  # Each correction reads the same list again.
def _matches_any(pattern: str, names: tuple[str, ...]) -> bool:
    return any(matching(pattern, names))
