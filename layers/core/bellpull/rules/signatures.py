"""Gives a failure's cause a signature, which is the same whenever that failure happens again."""

from collections.abc import Iterable
from hashlib import sha256

import regex

#: What differs between two occurrences of one failure. The first pattern that matches at a place wins, and
#: what comes before a `\K` is kept. Any other number stays, since it may be an exit code or a wrong value.
_VARYING_PARTS = {
    # A file's name stays if it does not look generated.
    "temporary path": (
        r"(?:(?:/private)?(?:/var)?/(?:tmp|folders)|\\Te?mp|@tmp)[/\\](?:[^\s'\":,)/\\]*[/\\])*+"
        r"(?:(?![a-z_-]+\.[a-z]+\b)[^\s'\":,)]*)?"
    ),
    "temporary file": r"\btmp[a-z0-9_]{8}\b",
    # Jenkins gives each job and each concurrent build a workspace of its own, such as `ci_PR-12@2`.
    "workspace": r"[/\\]workspace[/\\]\K[^\s/\\]+|@\d+(?=[/\\])",
    "date": (
        r"\b\d{4}[-/]\d\d[-/]\d\dT?|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b,?|^[EWIF]\d{4} "
        r"|\b(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+"
    ),
    "time of day": r"(?<!\d)\d\d?:\d\d:\d\d(?:[.,]\d+)?Z?",
    "duration": r"(?<![\w.])(?:\d+(?:\.\d+)? ?(?:[nuµm]?s|m|h|secs?|min(?:ute)?s?|(?:milli)?seconds?))+\b",
    "size": r"(?<![\w.])\d+(?:\.\d+)? ?(?:[kmgt]i?b|(?:out of \d+ )?bytes)\b",
    "network address": r"(?:\b\d{1,3}(?:\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f:]+\])(?::\d+)?",
    "uuid": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    # A shorter one is more likely a status, such as 0xC0000005.
    "memory address": r"\b0x[0-9a-f]{9,}",
    "hash or long number": r"(?<![a-z0-9]|\d\.)(?:(?=[a-f]{0,40}\d)[0-9a-f]{7,}|\d{6})(?:\.\d+)?(?![a-z0-9])",
    # Kubernetes ends a pod's name with five characters, none of which is a vowel.
    "generated name": r"(?-i:(?<=[a-z0-9])(?:-[bcdfghj-np-tv-z0-9]{5,10}\b)+)",
    # A line number moves whenever someone edits the file above it.
    "port or line number": r"(?:\.[a-z]\w*|localhost|/[\w-]+|file)\K(?:(?::\d+)+|:\[\d+,\d+\])",
    "line number in brackets": r"\.[a-z]{1,4}\K\(\d+(?:,\d+)?\)",
    "numbered thing": (
        r"(?<![a-z])(?:port|line|pid|process|thread|goroutine|worker|rank|node|agent|host|gpu|gw|pr|id|seed|ok)"
        r"[ =:_-]{0,3}\K\d+\b|#\d+"
    ),
    "process that the shell reports": r"\d+(?= +(?:Segmentation fault|Aborted|Killed|Bus error))",
}
_VARYING = regex.compile("|".join(f"(?:{pattern})" for pattern in _VARYING_PARTS.values()), regex.IGNORECASE)


def signature(error_lines: Iterable[str]) -> str:
    """Returns a digest of the lines that say what went wrong. Their order and repetition do not count."""
    lines = sorted({_without_varying_parts(line) for line in error_lines})
    return sha256("\n".join(lines).encode()).hexdigest()[:16]


def _without_varying_parts(line: str) -> str:
    return " ".join(_VARYING.sub(" ", line).split())
