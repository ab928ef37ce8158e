"""Checks a command that has been read whole: required flags, contradictions, choices and stage names."""

from functools import lru_cache

from bellpull.commands.errors import CommandError, unknown
from bellpull.commands.flags import Flag, OptionValue
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.printing import printed, usage
from bellpull.commands.similarity import likeliest, nearest

#: In one list. Each costs a search of every stage that the repository lists.
MAX_WILDCARDS = 200
_MAX_MENDED = 5


def checked(command: Command, grammar: Grammar) -> Command:
    """Also decides whether it is partial."""
    verb = grammar.verbs[command.verb]
    for flag in verb.flags:
        if flag.required and flag.key not in command.options:
            fix = None if flag.choices else f"{printed(command, grammar.prefix)} {usage(flag)}"
            raise CommandError("{} needs {}.", verb.name, f"--{flag.name}", fix=fix)
    given = grammar.flags_of(command)
    by_name = {flag.name: value for flag, value in given}
    for flag, _ in given:
        if clash := next((name for name in flag.conflicts if name in by_name), None):
            raise CommandError("{} contradicts {}. Leave one out.", f"--{flag.name}", f"--{clash}")
        if flag.needs_one and not _is_one_name(by_name.get(flag.needs_one)):
            problem = "{} needs exactly one name, without a wildcard, in {}."
            raise CommandError(problem, f"--{flag.name}", f"--{flag.needs_one}")
    for flag, value in given:
        if value is not True:
            _check_values(command, flag, value, grammar)
    return command.replace(partial=any(flag.makes_partial(value) for flag, value in given))


def _is_one_name(value: OptionValue | None) -> bool:
    return isinstance(value, tuple) and len(value) == 1 and "*" not in value[0]


def _check_values(command: Command, flag: Flag, value: OptionValue, grammar: Grammar) -> None:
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
    if mended := _mended(items, wrong, known, flag.names_stages):
        options = {flag.key: mended if isinstance(value, tuple) else mended[0]}
        fix = printed(command.with_options(**options), grammar.prefix)
    if flag.names_stages:
        raise unknown("stage", wrong[0], nearest(wrong[0], known, most=3), fix=fix)
    raise CommandError("{} takes {}, not {}.", f"--{flag.name}", ", ".join(known), wrong[0], fix=fix)


def _mended(
    items: tuple[str, ...], wrong: list[str], known: tuple[str, ...], stages: bool
) -> tuple[str, ...] | None:
    """None unless each wrong name has one clear replacement, and the list selects no less for it."""
    if len(wrong) > _MAX_MENDED:
        return None
    meant = {}
    for item in wrong:
        close = [] if "*" in item else likeliest(item, known)
        if len(close) == 1:
            meant[item] = close[0]
        elif stages and close and all(name.startswith(item) for name in close):
            meant[item] = f"{item}*"
        else:
            return None
    mended = tuple(meant.get(item, item) for item in items)
    return mended if len(set(mended)) == len(mended) else None


@lru_cache(maxsize=2 * MAX_WILDCARDS)  # Each correction reads the same list again.
def _matches_any(pattern: str, names: tuple[str, ...]) -> bool:
    """Only `*` is special. No regular expression, because a comment chooses the pattern."""
    first, *middle, last = pattern.split("*")
    parts = list(filter(None, middle))
    for name in names:
        if name.startswith(first) and name.endswith(last):
            position, end = len(first), len(name) - len(last)
            for part in parts:
                if (position := name.find(part, position, end)) < 0:
                    break
                position += len(part)
            if 0 <= position <= end:
                return True
    return False
