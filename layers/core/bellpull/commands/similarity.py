"""Finds the known names that a mistyped one may stand for."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

_MAX_WORD_CHARACTERS = 120
#: `SequenceMatcher` is too slow for hundreds of stages, so it sees only this many names: those that share
#: the most pairs of letters with the word.
_SHORTLIST_SIZE = 12
_MAX_TIES = 4

# A mere resemblance scores from 0 to 1, so each of these kinds of match beats any resemblance.
_SAME_NAME_SCORE = 4
_REORDERED_WORDS_SCORE = 3
_ABBREVIATION_SCORE = 2
_MIN_SCORE = 0.6


class _Match(NamedTuple):
    name: str
    score: float


def nearest(word: str, known: Iterable[str], most: int = 1) -> list[str]:
    """Returns up to `most` known names that `word` abbreviates or resembles, best first."""
    return [match.name for match in _best_matches(word, known)[:most]]


def likeliest(word: str, known: Iterable[str]) -> list[str]:
    """Returns the nearest name, and any that tie with it. A correction is safe only if there is no tie."""
    matches = _best_matches(word, known)
    return [match.name for match in matches if match.score == matches[0].score][:_MAX_TIES]


def _best_matches(word: str, known: Iterable[str]) -> list[_Match]:
    if not word or len(word) > _MAX_WORD_CHARACTERS:
        return []
    word = word.lower()
    letter_pairs = {word[index : index + 2] for index in range(len(word) - 1)}

    def shared_pairs_then_brevity(name: str) -> tuple[int, int]:
        return sum(map(name.lower().__contains__, letter_pairs)), -len(name)

    shortlist = nlargest(_SHORTLIST_SIZE, known, key=shared_pairs_then_brevity)
    matches = (_Match(name, _score(word, name.lower())) for name in shortlist)
    return sorted((match for match in matches if match.score >= _MIN_SCORE), key=lambda match: -match.score)


def _score(word: str, name: str) -> float:
    if word == name:
        return _SAME_NAME_SCORE
    if sorted(re.split("[-_]", word)) == sorted(re.split("[-_]", name)):
        return _REORDERED_WORDS_SCORE
    if name.startswith(word):
        return _ABBREVIATION_SCORE
    return SequenceMatcher(None, word, name).ratio()
