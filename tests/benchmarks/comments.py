"""How long the longest hostile comments take to read."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product

from bellpull.commands import validation
from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse

from .figures import Figure

LENGTH = 65_536
LIMIT_MS = 250
STAGES = tuple(
    f"DGX_{gpu}-{count}_GPUs-{suite}-Post-Merge-{shard}"
    for gpu, count, suite, shard in product(
        ("A100", "H100", "H200", "B200", "B300"),
        (1, 2, 4, 8),
        ("PyTorch", "TensorRT", "Triton", "CPP", "AutoDeploy"),
        range(1, 6),
    )
)
GRAMMAR = Grammar(stages=STAGES, pipelines=("linux", "docs"))

#: Each is repeated to fill a comment.
FILLERS = {
    "nested quotes": ">",
    "spaced quotes": ">  ",
    "quoted lines": "> > a\n",
    "lazy quote": ">  >  >  >  >  >  >  >  a\n" + "b\n" * 400,
    "nested lists": "- ",
    "nested numbers": "1. ",
    "lists in quotes": "> - ",
    "list items": "- a\n",
    "deep items": "- - - - - - - - a\n",
    "long rules": "- " * 8 + "-" * 4000 + "a\n",
    "indented items": "".join(" " * 2 * depth + "- a\n" for depth in range(8)) + "\n" * 9000,
    "paragraphs": "a\n\n",
    "short lines": "a\n",
    "empty lines": "\n",
    "carriage returns": "\r",
    "headings": "# a\n",
    "tables": "|a|b|\n|-|-|\n",
    "open brackets": "[",
    "open links": "[a](",
    "link definitions": "[a]: b\n",
    "endless link title": '[a]: b "\n' + "cccccccccccccccccccccccccccccc\n" * 2100,
    "emphasis": "*a_",
    "backticks": "`",
    "code spans": "` ",
    "unpaired backticks": "".join("`" * count + " " for count in range(1, 360)),
    "fences": "```\n",
    "fenced lines": "~~~\n" + "abcdef\n" * 9000 + "~~~\n",
    "backslashes": "\\",
    "continued lines": "a\\\n",
    "flag lines": "—post-merge\n",
    "angle brackets": "<",
    "open tags": '<a b="c" ',
    "one endless tag": "<a" + ' b="c"' * 11000,
    "details": "<details>",
    "open HTML comments": "<!--",
    "HTML comments": "<!-- -->",
    "mail headers": "From: a\nSent: b\n",
    "fenced mail headers": "```\n" + "From: a\nSent: b\n" * 4000 + "```\n",
    "double quotes": '"',
    "apostrophes": "a' ",
    "quoted words": '"a",',
    "quotes and spaces": '"' + " " * 500 + "a",
    "spaces": " ",
    "tabs": "\t",
    "non-breaking spaces": "\u00a0",
    "zero-width spaces": "\u200b",
    "zero-width between words": "a\u200b",
    "joiners": "\u200d",
    "commas": ",",
    "spaced commas": ", ",
    "list names": "a,",
    "dashes": "-",
    "typographic dashes": " —a",
    "wildcards": "*",
    "letters": "a",
    "digits": "9",
    "emoji": "🔔",
    "flags": "--post-merge ",
    "list flags": "--gpu-type " + ",".join(map(str, range(80))) + " ",
    "mistyped flags": "--post-merg ",
    "pipeline names": "linux,",
    "command lines": "/bot run\n",
    "quoted command lines": "> /bot run\n",
    "commands on a line": "/bot ",
}
#: Where the filler stands.
PLACES = {
    "no command": "{}",
    "before a command": "{}\n\n/bot run",
    "between commands": "/bot\u200b run\n{}\n/bot run",
    "after a command": "/bot run\n{}",
    "as a near miss": "bot run {}",
    "as the verb": "/bot {}",
    "as arguments": "/bot rnu\u200b {}",
    "as a list": "/bot run --stage-list {}",
    "as a quoted list": '/bot run --stage-list "{}',
    "as a reason": "/bot skip --comment {}",
    "as a quoted reason": '/bot skp --comment "{}',
}


def _stage_lists() -> dict[str, list[str]]:
    late = ("*" + "*".join(letters) + "*" for letters in combinations("B300-8_GPUs-AutoDeploy", 19))
    return {
        "unknown stages": [f"{stage}x" for stage in STAGES[:150]],
        "mendable stages": [stage.replace("Merge", "Merg") for stage in STAGES[::100]],
        "long unknown stages": [(stage * 3)[:120] for stage in STAGES[::100]],
        "unmatched wildcards": [f"*{number}?*" for number in range(100)],
        "long unmatched wildcards": [f"*D*G*X*_*0*-*G*P*U*s*-*P*o*s*t*M*e*r*?{n}*" for n in range(10)],
        "late wildcards": list(islice(late, 10)),
        "too many wildcards": [f"*{number}*" for number in range(1000)],
    }


def comments() -> Iterator[tuple[str, str]]:
    for (kind, filler), (place, frame) in product(FILLERS.items(), PLACES.items()):
        room = LENGTH - len(frame) + len("{}")
        yield f"{kind}, {place}", frame.format((filler * (room // len(filler) + 1))[:room])
    for kind, names in _stage_lists().items():
        both = " ".join(f'--{flag} "{",".join(names)}"' for flag in ("stage-list", "extra-stage"))
        for verb in ("run", "rnu"):
            yield f"{kind}, after {verb}", f"/bot {verb}\u200b {both}\n".ljust(LENGTH, "a")


def measure() -> dict[str, float]:
    """Milliseconds of processor time, so that a busy machine does not count against the parser."""
    times = {}
    for name, body in comments():
        validation._matches_any.cache_clear()
        started = time.process_time()
        with suppress(CommandError):
            parse(body, GRAMMAR)
        times[name] = (time.process_time() - started) * 1000
    return times


def figures():
    times = measure()
    yield Figure(f"The slowest of {len(times)} hostile comments", max(times.values()), "ms", LIMIT_MS)
