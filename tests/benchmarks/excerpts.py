"""Picking the cause from a log, redaction included."""

import re
import time
from itertools import count

from bellpull.config import Repo
from bellpull.replies.redaction import Redactor
from bellpull.rules.excerpts import MAX_LOG_BYTES, Excerpter
from bellpull.rules.logs.patterns import RULES

from .figures import Figure

#: The target is 2 MB a second.
SECONDS_PER_MB = 0.5
STAMP = "[2026-01-02T03:04:05.678Z] "
ORDINARY_LINES = (
    "[{n}/99999] Building CXX object src/kernels/CMakeFiles/kernels.dir/attention_{n}.cpp.o",
    "\x1b[32mtests/unit/test_cache.py::test_eviction[{n}] PASSED\x1b[0m",
    "[INFO] Downloaded from central: https://repo.example/org/lib/{n}/lib-{n}.jar (31 kB at 2 MB/s)",
    "src/cache_{n}.cpp:31:9: warning: unused variable 'size' [-Wunused-variable]",
    "    int size = blocks_{n}.size();",
    "worker {n} is listening, and has loaded the model in 3.2 s",
)
OWN_PATTERNS = {
    "redact": (r"\S+\.corp\.internal", r"(?i)licen[cs]e[_-]key=\w+"),
    "error_patterns": (r"^GATE \w+ closed",),
    "noise_patterns": (r"telemetry .* failed",),
    "infrastructure": (r"GPU \d+ has fallen off the bus",),
}
#: Each of these is repeated to make one huge line, and to make lines that all differ.
HOSTILE_PIECES = (
    *("a", " ", "1", ".", "a.", "a:", ":1", "(1", "_", "___ ", "= ", "[a] ", "[", "é", "İ", "😀", "\r", "\t"),
    *("\x1b[", "\x1b[0m", "\x1b]", "\x1b[8mha:", "\x00", "00:00:00 ", "error: ", "Error", "FAIL ", "fail "),
    *("://", "://a:", "eyJaaaaaaaa", "eyJaaaaaaaa.", "ghp_", "token=", "password=aaaaaa ", "authorization: "),
    *("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "{ (Branch: "),
)
HOSTILE_LINES = (
    *(
        "",
        " ",
        "a",
        "{n}",
        "a.c:{n}:1: error: no",
        "--- FAIL: T{n}",
        "Failures:\n {n}",
        "+ rm {n}",
        "+ a {n}",
    ),
    *(
        "make: *** [{n}] Error 1",
        "Traceback (most recent call last):\n {n}",
        "[Pipeline] End of Pipeline\n{n}",
    ),
    *("[Pipeline] {{ (Branch: {n})", "Failed in branch {n}", "[{n}] error", "#{n} 1.0 error: a"),
    *("-----BEGIN PRIVATE KEY-----\n{n}", "-----END PRIVATE KEY-----\n{n}"),
    "-----BEGIN PRIVATE KEY-----\n" + "11 - " * 80 + "!",
)


def filled(lines, size):
    """Returns a log of that many bytes, made of these lines with a new number each time."""
    parts, total = [], 0
    for number in count():
        parts.append(lines[number % len(lines)].replace("{n}", str(number)).replace("{{", "{") + "\n")
        total += len(parts[-1].encode())
        if total >= size:
            return "".join(parts)
    raise AssertionError


def ordinary(size):
    return filled([STAMP + line for line in ORDINARY_LINES], size) + "a.c:1:1: error: no\n"


def hostile(size):
    """Yields a name and a log for each kind of hostile text."""
    for piece in HOSTILE_PIECES:
        yield f"one line of {piece!r}", piece * (size // len(piece.encode()))
        yield f"lines of {piece!r}", filled([piece * (400 // len(piece)) + "{n}"], size)
    for line in HOSTILE_LINES:
        yield f"lines of {line[:30]!r}", filled([line], size)
    for rule in RULES:
        # The plain words of a rule's patterns begin matches that then fail.
        patterns = "|".join([rule.starts, *rule.contains, rule.phrases])
        words = re.findall(r"[A-Za-z][A-Za-z :]{2,}", patterns)
        yield f"words of {rule.name!r}", filled([word * (400 // len(word)) + "{n}" for word in words], size)


def seconds_per_mb(log, **patterns):
    repo = Repo.model_construct(**patterns)
    excerpter = Excerpter(repo, Redactor(["a-jenkins-token", "a-github-token"], repo.redact))
    began = time.process_time()
    excerpter.of_log(log)
    return (time.process_time() - began) / (len(log.encode()) / 1e6)


def best_of_three(log, **patterns):
    return min(seconds_per_mb(log, **patterns) for _ in range(3))


def figures():
    log = ordinary(MAX_LOG_BYTES)
    whole, tenth = best_of_three(log), best_of_three(ordinary(MAX_LOG_BYTES // 10))
    yield Figure("An ordinary log of 2 MB", whole, "s/MB", SECONDS_PER_MB)
    yield Figure("Its time for each byte, to that of a tenth of it", whole / tenth, "times", 1.5)
    own = best_of_three(log, **OWN_PATTERNS)
    yield Figure("The same with five patterns of the repository's", own, "s/MB", SECONDS_PER_MB)

    times = {name: seconds_per_mb(log) for name, log in hostile(MAX_LOG_BYTES)}
    slowest = sorted(times, key=times.get)[-5:]
    again = {name: best_of_three(log) for name, log in hostile(MAX_LOG_BYTES) if name in slowest}
    worst = max(again, key=again.get)
    yield Figure(f"The slowest of {len(times)} hostile logs: {worst}", again[worst], "s/MB", SECONDS_PER_MB)
    half = best_of_three(next(log for name, log in hostile(MAX_LOG_BYTES // 2) if name == worst))
    yield Figure("Its time for each byte, to that of half of it", again[worst] / half, "times", 1.5)
