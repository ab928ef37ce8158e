"""The globs of the settings `branches` and `paths`."""

from collections.abc import Iterator, Sequence
from itertools import product

import bracex
from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL | glob.BRACE | glob.FORCEUNIX


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Returns whether the patterns take the name. One that ends in a slash takes everything below it."""
    return glob.globmatch(name, [_completed(pattern) for pattern in patterns], flags=_FLAGS)


def is_plain_name(pattern: str) -> bool:
    """Returns whether the pattern matches only itself."""
    return not pattern.startswith("!") and not glob.is_magic(_completed(pattern), flags=_FLAGS & ~glob.NEGATE)


def common_name(first: Sequence[str], second: Sequence[str]) -> str | None:
    """Returns a name that both lists of patterns take, or None if none is found.

    Only likely names are tried, so None is no proof. An empty list takes every name.
    """
    patterns = [pattern.removeprefix("!") for pattern in (*first, *second)]
    return next(
        (
            name
            for name in _likely_names(patterns)
            if all(not side or matches(name, side) for side in (first, second))
        ),
        None,
    )


def _likely_names(patterns: list[str]) -> Iterator[str]:
    """Yields a name for each pattern, and then each pattern with another's name for its wildcards."""
    simple = [
        expanded.replace("**", "*").replace("?", "1")
        for pattern in patterns
        for expanded in bracex.expand(_completed(pattern))
    ]
    names = [pattern.replace("*", "x") for pattern in simple]
    yield from (*names, "any-branch")
    yield from (pattern.replace("*", name) for pattern, name in product(simple, names) if "*" in pattern)


def _completed(pattern: str) -> str:
    return pattern + "**" if pattern.endswith("/") else pattern
