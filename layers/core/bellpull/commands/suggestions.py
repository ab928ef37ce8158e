"""The error for a word that the grammar does not have, with a correction that keeps what was meant."""

import re

from bellpull.commands.errors import CommandError, two_commands, unknown
from bellpull.commands.flags import Flag
from bellpull.commands.grammar import Grammar, Verb
from bellpull.commands.reader import DASHES, Reader, spelling
from bellpull.commands.similarity import likeliest, nearest

#: Other bots' words. They are suggested, never obeyed.
_SYNONYMS = {
    **dict.fromkeys(("test", "retest", "rerun", "retry", "build", "rebuild", "start", "restart"), "run"),
    **dict.fromkeys(("stop", "cancel", "abort"), "kill"),
}
_NEGATIONS = ("disable", "no", "skip", "without")
_COURTESY = re.compile(r"(?:\W|please|pls|again|now|thanks|thank you|thx){1,20}", re.IGNORECASE)


def unknown_verb(word: str, reader: Reader, grammar: Grammar) -> CommandError:
    if verb := reader.respelled(grammar.verbs):
        return unknown("command", word, [verb], fix=reader.corrected(verb))
    if flag := reader.respelled(flag.name for flag in grammar.run_flags):
        return unknown("command", word, [f"run --{flag}"], fix=reader.corrected(f"run --{flag}"))
    if (glued := re.fullmatch(rf"([\w-]{{1,20}}?)({DASHES}.+)", word)) and glued[1].lower() in grammar.verbs:
        return CommandError("Put a space after {}.", glued[1], fix=reader.corrected(" ".join(glued.groups())))
    close = [_SYNONYMS[word.lower()]] if word.lower() in _SYNONYMS else likeliest(word, grammar.verbs)
    if not close:
        return unknown("command", word, close, fix=f"{grammar.prefix} help")
    return unknown("command", word, close, fix=reader.corrected(close[0]) if len(close) == 1 else None)


def unknown_flag(name: str, equals: bool, reader: Reader, verb: Verb, grammar: Grammar) -> CommandError:
    if owner := next((other for other in grammar.verbs.values() if other.flag(name)), None):
        return CommandError("{} is a flag of {}, not of {}.", f"--{name}", owner.name, verb.name)
    names = [*(flag.name for flag in verb.flags), "help"]
    if meant := reader.respelled(names):
        return unknown("flag", f"--{name}", [f"--{meant}"], fix=reader.corrected(f"--{meant}"))
    # `--no-reuse-test` looks most like `--reuse-test`, and means the opposite.
    negates = _negates(name)
    alike = [other for other in names if other.startswith(name) or _negates(other) == negates]
    close = [f"--{near}" for near in likeliest(name, alike)]
    fix = reader.corrected(close[0] + "=" * equals) if len(close) == 1 else None
    return unknown("flag", f"--{name}", close, fix=fix)


def _negates(name: str) -> bool:
    """Allows for a slip, but not in the first letter, since "enable" resembles "disable"."""
    return name.startswith("dis") or any(
        word in _NEGATIONS or (len(word) > 2 and nearest(word, (no for no in _NEGATIONS if no[0] == word[0])))
        for word in re.split("[-_]", name[:60])
    )


def stray_word(word: str, reader: Reader, verb: Verb, after: Flag | None, grammar: Grammar) -> CommandError:
    """`after` is the flag that was read just before it."""
    rest = reader.rest()
    if word.lower() == grammar.prefix.lower():
        return two_commands()
    if flag := reader.respelled([*(flag.name for flag in verb.flags), "help"]):
        return CommandError("Write {} as {}.", word, f"--{flag}", fix=reader.corrected(f"--{flag}"))
    if rest == "\\":
        return CommandError("After {}, the command must go on directly below.", word)
    if reason := next((flag for flag in verb.flags if flag.required and flag.value == "text"), None):
        fix = reader.corrected(f"--{reason.name} {word}")
        return CommandError("{} must follow {}.", rest, f"--{reason.name}", fix=fix)
    if _COURTESY.fullmatch(rest):
        fix = reader.corrected("", to_line_end=True)
        return CommandError("{} is not part of the command. Put it on a line of its own.", rest, fix=fix)
    if after and after.value == "list" and not word.startswith("-"):
        fix = reader.text[reader.start : reader.mark].rstrip() + ", " + reader.text[reader.mark :]
        problem = "{} is not a flag. Part a list with commas, and quote a name that has spaces."
        return CommandError(problem, word, fix=fix)
    return _misplaced_name(word, reader, verb, grammar)


def _misplaced_name(word: str, reader: Reader, verb: Verb, grammar: Grammar) -> CommandError:
    if word.strip(",") in grammar.stages and verb.flag("stage-list"):
        fix = reader.corrected(f"--stage-list {word}")
        return CommandError("The stage {} must follow {}.", word, "--stage-list", fix=fix)
    if not grammar.pipelines or not verb.takes_pipelines or word.startswith("-"):
        return CommandError("{} is not a flag or its value. Put remarks on a line of their own.", word)
    known = {name.lower() for name in grammar.pipelines}
    names = word.strip(",").split(",")
    wrong = next(name for name in names if name.lower() not in known)
    close = likeliest(spelling(wrong), grammar.pipelines)
    mended = ",".join(close[0] if name == wrong else name for name in names) if len(close) == 1 else None
    return unknown("pipeline", wrong, close or grammar.pipelines[:8], fix=mended and reader.corrected(mended))
