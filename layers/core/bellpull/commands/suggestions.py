"""Builds the error for a word that the grammar does not have, with a correction that keeps what was meant."""

import re

from bellpull.commands.errors import CommandError, two_commands, unknown_name
from bellpull.commands.flags import Flag
from bellpull.commands.grammar import Grammar, Verb
from bellpull.commands.reader import Reader
from bellpull.commands.similarity import likeliest, nearest
from bellpull.commands.syntax import DASHES, QUOTES, normalize_name

#: These are other bots' words for our commands. They are suggested, but never obeyed.
_SYNONYMS = {
    **dict.fromkeys(("test", "retest", "rerun", "retry", "build", "rebuild", "start", "restart"), "run"),
    **dict.fromkeys(("stop", "cancel", "abort"), "kill"),
}
_NEGATIONS = ("disable", "no", "skip", "without")
#: Matches words that can be dropped from a command without changing what was meant.
_COURTESY = re.compile(r"(?:\W|please|pls|again|now|thanks|thank you|thx){1,20}", re.IGNORECASE)


def unknown_verb(word: str, reader: Reader, grammar: Grammar) -> CommandError:
    """Returns the error for a word that follows the prefix and is not a verb."""
    if verb := reader.reread_as_one_of(grammar.verbs):
        return unknown_name("command", word, [verb], fix=reader.corrected(verb))
    if flag := reader.reread_as_one_of(flag.name for flag in grammar.run_flags):
        return unknown_name("command", word, [f"run --{flag}"], fix=reader.corrected(f"run --{flag}"))
    unspaced = re.fullmatch(rf"(?P<verb>[\w-]{{1,20}}?)(?P<flag>{DASHES}.+)", word)
    if unspaced and unspaced["verb"].lower() in grammar.verbs:
        spaced = reader.corrected(f"{unspaced['verb']} {unspaced['flag']}")
        return CommandError("Put a space after {}.", unspaced["verb"], fix=spaced)
    similar = [_SYNONYMS[word.lower()]] if word.lower() in _SYNONYMS else likeliest(word, grammar.verbs)
    if not similar:
        return unknown_name("command", word, similar, fix=f"{grammar.prefix} help")
    fix = reader.corrected(similar[0]) if len(similar) == 1 else None
    return unknown_name("command", word, similar, fix=fix)


def unknown_flag(name: str, equals: bool, reader: Reader, verb: Verb, grammar: Grammar) -> CommandError:
    """Returns the error for a flag that `verb` does not have. `equals` says whether `=` followed it."""
    if owner := next((other for other in grammar.verbs.values() if other.flag(name)), None):
        return CommandError("{} is a flag of {}, not of {}.", f"--{name}", owner.name, verb.name)
    names = _flag_names(verb)
    abbreviates_a_flag = any(other.startswith(name) for other in names)
    if name in grammar.verbs and not abbreviates_a_flag:
        return _other_command(name, reader, verb, grammar)
    if meant := reader.reread_as_one_of(names):
        return unknown_name("flag", f"--{name}", [f"--{meant}"], fix=reader.corrected(f"--{meant}"))
    # `--no-reuse-test` looks most like `--reuse-test`, and means the opposite.
    is_negative = _is_negative(name)
    candidates = [
        other
        for other in names
        if other.startswith(name) or (_is_negative(other) == is_negative and _negates_alike(name, other))
    ]
    similar = [f"--{other}" for other in likeliest(name, candidates)]
    fix = None
    if len(similar) == 1:
        fix = reader.corrected(f"{similar[0]}=" if equals else similar[0])
    return unknown_name("flag", f"--{name}", similar, fix=fix)


def stray_word(
    word: str, reader: Reader, verb: Verb, after: Flag | None, grammar: Grammar, has_names: bool = False
) -> CommandError:
    """Returns the error for a word that is no flag, value or pipeline.

    It came after the flag `after`. `has_names` says that the command has named a pipeline already.
    """
    rest = reader.rest_of_line()
    if word.lower() == grammar.prefix.lower():
        return two_commands()
    if flag := reader.reread_as_one_of(_flag_names(verb)):
        return CommandError("Write {} as {}.", word, f"--{flag}", fix=reader.corrected(f"--{flag}"))
    if rest == "\\":
        return CommandError("After {}, the command must go on directly below.", word)
    if normalize_name(word) in grammar.verbs and verb.name != "skip":
        return _other_command(normalize_name(word), reader, verb, grammar)
    text_flag = next((flag for flag in verb.flags if flag.required and flag.value == "text"), None)
    if text_flag and not has_names and (error := _for_possible_name(word, reader, verb, text_flag, grammar)):
        return error
    if text_flag:
        fix = reader.corrected(f"--{text_flag.name} {word}")
        return CommandError("{} must follow {}.", rest, f"--{text_flag.name}", fix=fix)
    if _COURTESY.fullmatch(rest):
        fix = reader.corrected("", to_line_end=True)
        return CommandError("{} is not part of the command. Put it on a line of its own.", rest, fix=fix)
    if after and after.value == "list" and not word.startswith("-"):
        before_word = reader.text[reader.start : reader.token_start].rstrip()
        fix = f"{before_word}, {reader.text[reader.token_start :]}"
        problem = "{} is not a flag. Part a list with commas, and quote a name that has spaces."
        return CommandError(problem, word, fix=fix)
    if word.strip(",") in grammar.stages and verb.flag("stage-list"):
        fix = reader.corrected(f"--stage-list {word}")
        return CommandError("The stage {} must follow {}.", word, "--stage-list", fix=fix)
    if grammar.pipelines and verb.takes_pipelines and not word.startswith("-"):
        return _unknown_pipeline(word, reader, grammar)
    return CommandError("{} is not a flag or its value. Put remarks on a line of their own.", word)


def _other_command(name: str, reader: Reader, verb: Verb, grammar: Grammar) -> CommandError:
    """Returns the error for a command's name where a flag of `verb` should stand."""
    if name == verb.name:
        return CommandError("{} is given twice.", name, fix=reader.corrected(""))
    _prefix, _verb, *before = reader.text[reader.start : reader.token_start].split()
    _prefix, _verb, *arguments = reader.corrected("").split(maxsplit=2)
    # In `run api skip windows`, each command has names of its own, so no one command will do.
    is_two_commands = bool(before) and Reader(reader.text, reader.position).at_value()
    fix = None if is_two_commands else " ".join([grammar.prefix, name, *arguments])
    return CommandError("{} is a command of its own, and no part of {}.", name, verb.name, fix=fix)


def _for_possible_name(
    word: str, reader: Reader, verb: Verb, reason: Flag, grammar: Grammar
) -> CommandError | None:
    """Returns the error for a word that may name what is to be skipped, or None if it can only be a remark.

    Were such a word offered as the reason, a skip of one thing would become a skip of everything.
    """
    stands_alone = not Reader(reader.rest_of_line(), len(word)).at_value()
    if grammar.pipelines:
        if stands_alone or "*" in word or likeliest(word, grammar.pipelines):
            return _unknown_pipeline(word, reader, grammar)
        problem = "{} is no pipeline. Name any pipelines first, and then give the reason after {}."
        return CommandError(problem, word, f"--{reason.name}")
    if (stands_alone and word[0] not in QUOTES) or word.strip(",") in grammar.stages:
        problem = "{} covers the whole pipeline, and cannot leave out only {}. A reason must follow {}."
        return CommandError(problem, verb.name, word, f"--{reason.name}")
    return None


def _unknown_pipeline(word: str, reader: Reader, grammar: Grammar) -> CommandError:
    """Returns the error for the first of the comma-separated names in `word` that is not a pipeline."""
    names = word.strip(",").split(",")
    wrong = next(name for name in names if not grammar.pipelines_matching([name]))
    if "*" in wrong:
        return CommandError("No pipeline matches {}.", wrong)
    similar = likeliest(normalize_name(wrong), grammar.pipelines)
    fix = None
    if len(similar) == 1 and not wrong.startswith("!"):
        fix = reader.corrected(",".join(similar[0] if name == wrong else name for name in names))
    return unknown_name("pipeline", wrong, similar or grammar.pipelines[:8], fix=fix)


def _flag_names(verb: Verb) -> list[str]:
    return [*(flag.name for flag in verb.flags), "help"]


def _negates_alike(flag_name: str, other: str) -> bool:
    """Returns False for two flags that have nothing in common but a word such as `disable`."""
    first_word, _, rest = flag_name.partition("-")
    other_first_word, _, other_rest = other.partition("-")
    if not rest or not _is_negation(first_word) or other_first_word not in _NEGATIONS:
        return True
    return bool(nearest(rest, [other_rest]))


def _is_negative(flag_name: str) -> bool:
    """Returns whether a flag's name says that it turns something off."""
    if flag_name.startswith("dis"):
        return True
    return any(_is_negation(word) for word in re.split("[-_]", flag_name[:60]))


def _is_negation(word: str) -> bool:
    """Returns whether the word is one of `_NEGATIONS`, perhaps mistyped.

    The first letter must be right, since "enable" resembles "disable".
    """
    if word in _NEGATIONS:
        return True
    if len(word) <= 2:
        return False
    return bool(nearest(word, (negation for negation in _NEGATIONS if negation[0] == word[0])))
