"""Gives a failure's cause a signature, which is the same whenever that failure happens again."""

import re
from collections.abc import Iterable
from hashlib import sha256

#: What differs between two occurrences of one failure. The first pattern that matches at a place wins.
#: Small whole numbers are kept, since they are more often an exit code or a wrong value.
_VARYING_PARTS = {
    "temporary path": (
        r"(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s'\":,)]*"
        r"|\\Te?mp\\[^\s'\":,)]*"
        r"|@tmp[/\\][^\s'\":,)]*"
        r"|\btmp[a-z0-9_]{8}\b"
    ),
    # Jenkins gives each job and each concurrent build a workspace of its own, such as `ci_PR-12@2`.
    "workspace": r"(?<=[/\\]workspace[/\\])[^\s/\\]+",
    "date": r"\b\d{4}[-/]\d\d[-/]\d\dT?|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +\w+ +\w+",
    "time of day": r"(?<!\d)\d\d?:\d\d:\d\d(?:[.,]\d+)?Z?",
    "duration": r"(?<![\w.])(?:\d+(?:\.\d+)? ?(?:[nuµm]?s|m|h|secs?|min(?:ute)?s?|(?:milli)?seconds?))+\b",
    "network address": r"\b\d{1,3}(?:\.\d{1,3}){3}\b",
    "uuid": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "memory address": r"\b0x[0-9a-f]+",
    "hash": r"(?<![a-z0-9])(?=[a-f]{0,40}\d)[0-9a-f]{7,}(?![a-z0-9])",
    # Kubernetes ends a pod's name with five characters, none of which is a vowel.
    "generated name": r"(?<=\w)(?:-[bcdfghj-np-tv-z0-9]{5,10}\b)+",
    # A line number moves whenever someone edits the file above it.
    "port or line number": r"(?<=\S):\d+\b|(?<=\w)\(\d+(?:,\d+)?\)|:\[\d+,\d+\]",
    "named number": r"\b(?:port|line|pid|process|thread|goroutine|worker|id|seed|ok)[ =:-]{1,3}\d+",
    "number of a build or a worker": r"(?:#|\bgw)\d+",
    "long number": r"(?<![a-z\d])\d{4,}",
}
_VARYING = re.compile("|".join(f"(?:{pattern})" for pattern in _VARYING_PARTS.values()), re.IGNORECASE)


def signature(error_lines: Iterable[str]) -> str:
    """Returns a digest of the lines that say what went wrong. Their order and repetition do not count."""
    lines = sorted({_without_varying_parts(line) for line in error_lines})
    return sha256("\n".join(lines).encode()).hexdigest()[:16]


def _without_varying_parts(line: str) -> str:
    return " ".join(_VARYING.sub(" ", line).split())
