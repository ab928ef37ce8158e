"""Finds the aliases that are malformed or ambiguous, or that stand for no valid command."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product

from bellpull.commands.aliases import PLACEHOLDER, Alias
from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse
from bellpull.config.mistakes import KeyPath, Mistake

_MAX_PLACEHOLDERS = 5
#: One of these will do wherever a word can stand: as a name or a list, as a number, or as a commit.
_SAMPLE_WORDS = ("*", "1", "0" * 40)


def alias_mistakes(grammar: Grammar, path: KeyPath) -> Iterator[Mistake]:
    for alias in grammar.aliases:
        advice = _wrong_in_phrase(alias, grammar) or _wrong_in_command(alias, grammar)
        if advice:
            yield Mistake((*path, alias.phrase), advice)
    for first, second in combinations(grammar.aliases, 2):
        if first.is_ambiguous_with(second):
            advice = f'is ambiguous, because one line can be both it and "{first.phrase}". Change one'
            yield Mistake((*path, second.phrase), advice)


def _wrong_in_phrase(alias: Alias, grammar: Grammar) -> str | None:
    words, names = alias.words, list(alias.placeholders.values())
    fixed_words = [word for position, word in enumerate(words) if position not in alias.placeholders]
    if not words or 0 in alias.placeholders or "\n" in alias.phrase:
        return 'must be one line that begins with a fixed word, such as "jenkins test {name}"'
    if any("{" in word or "}" in word for word in fixed_words):
        return "has a malformed placeholder. Write it as a word of its own, such as {name}"
    if len(names) > _MAX_PLACEHOLDERS or len(set(names)) < len(names):
        return f"may have up to {_MAX_PLACEHOLDERS} placeholders, each with a name of its own"
    is_verb_next = len(words) == 1 or 1 in alias.placeholders or words[1] in grammar.verbs
    if words[0] == grammar.prefix.casefold() and is_verb_next:
        return f"is ambiguous, because it can be read as a command of {grammar.prefix}. Use other words"
    return None


def _wrong_in_command(alias: Alias, grammar: Grammar) -> str | None:
    verb = next(iter(alias.command.lower().split()), "")
    if verb not in grammar.verbs or "\n" in alias.command:
        return f'must be one command without {grammar.prefix}, such as "run --stage-list Unit"'
    names, used = list(alias.placeholders.values()), set(PLACEHOLDER.findall(alias.command))
    if unknown := sorted(used - set(names)):
        return f"uses {{{unknown[0]}}}, which the phrase lacks"
    if unused := [name for name in names if name not in used]:
        return f"does not use {{{unused[0]}}}, so that word would be dropped. Pass it on"

    if PLACEHOLDER.search(alias.command.partition("--")[0]) and not grammar.pipelines:
        return "passes a word on as a pipeline's name, but there are no named pipelines. Put a flag before it"

    grammar = replace(_taking_any_value(grammar) if names else grammar, aliases=())
    errors = []
    for words in product(_SAMPLE_WORDS, repeat=len(names)):
        try:
            parse(f"{grammar.prefix} {alias.filled(dict(zip(names, words, strict=True)))}", grammar)
        except CommandError as error:
            errors.append(error)
        else:
            return None
    return f"is not a valid command. {errors[0].wording('`{}`'.format).removesuffix('.')}"


def _taking_any_value(grammar: Grammar) -> Grammar:
    """Returns the grammar without its checks of values, which must wait until someone types the words."""
    flags = tuple(flag.replace(choices=(), needs_one=None) for flag in grammar.run_flags)
    return replace(grammar, run_flags=flags, stages=())
