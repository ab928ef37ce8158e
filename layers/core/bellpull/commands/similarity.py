"""Which known names a mistyped one may stand for."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from heapq import nlargest

_LONGEST_WORD = 120
#: `SequenceMatcher` is too slow for hundreds of stages, so shared pairs of letters pick its candidates.
_SHORTLIST = 12


def nearest(word: str, known: Iterable[str], most: int = 1) -> list[str]:
    """The known names that `word` abbreviates or resembles, best first."""
    return [name for _, name in _ranked(word, known)[:most]]


def likeliest(word: str, known: Iterable[str]) -> list[str]:
    """The nearest name, and any that are just as near. Only a sole answer is fit to paste."""
    ranked = _ranked(word, known)
    return [name for score, name in ranked if score == ranked[0][0]][:4]


def _ranked(word: str, known: Iterable[str]) -> list[tuple[float, str]]:
    if not word or len(word) > _LONGEST_WORD:
        return []
    word = word.lower()
    pairs = {word[index : index + 2] for index in range(len(word) - 1)}

    def overlap(name: str) -> tuple[int, int]:
        return sum(map(name.lower().__contains__, pairs)), -len(name)

    scored = [(_score(word, name.lower()), name) for name in nlargest(_SHORTLIST, known, key=overlap)]
    return sorted((entry for entry in scored if entry[0] >= 0.6), key=lambda entry: -entry[0])


def _score(word: str, name: str) -> float:
    if word == name:
        return 4
    if sorted(re.split("[-_]", word)) == sorted(re.split("[-_]", name)):
        return 3
    return 2 if name.startswith(word) else SequenceMatcher(None, word, name).ratio()
