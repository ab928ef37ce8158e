"""Matches the patterns that comments may hold, in which only `*` is special.

Anyone can write a comment, so a pattern is never made into a regular expression, which could take very long.
"""

from collections.abc import Iterable, Iterator


def matching(pattern: str, names: Iterable[str]) -> Iterator[str]:
    """Yields the names that the pattern matches."""
    if "*" not in pattern:
        yield from (name for name in names if name == pattern)
        return
    prefix, *middle, suffix = pattern.split("*")
    parts = list(filter(None, middle))
    for name in names:
        if name.startswith(prefix) and name.endswith(suffix):
            position, end = len(prefix), len(name) - len(suffix)
            for part in parts:
                if (position := name.find(part, position, end)) < 0:
                    break
                position += len(part)
            if 0 <= position <= end:
                yield name


def matches(pattern: str, name: str) -> bool:
    return any(True for _ in matching(pattern, [name]))


def may_overlap(first: str, second: str) -> bool:
    """Returns whether some name could match both patterns."""
    if "*" not in first or "*" not in second:
        return matches(first, second) or matches(second, first)
    # Each pattern's wildcard can take in the other's middle, so only the two ends can rule a name out.
    first_parts, second_parts = first.split("*"), second.split("*")
    short_prefix, long_prefix = sorted((first_parts[0], second_parts[0]), key=len)
    short_suffix, long_suffix = sorted((first_parts[-1], second_parts[-1]), key=len)
    return long_prefix.startswith(short_prefix) and long_suffix.endswith(short_suffix)
