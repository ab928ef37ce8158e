"""Puts together what a failed test says, from its message, its trace and its output, in a bounded size.

A long text has to be cut as it is read, before it can be redacted, and no pattern recognises half a secret.
So each cut is marked, and what lies near a mark is dropped once the text has been redacted.
"""

import re
from textwrap import dedent

from bellpull.rules.logs.lines import without_noise

_CUT = "\n[…cut…]\n"
#: This much is dropped on each side of a cut, and then the rest of a token that reaches further.
_MARGIN = 1000
_MESSAGE_CHARACTERS = 3000
#: A trace has its cause at one end or the other, according to the language.
_OUTPUT_HEAD, _OUTPUT_TAIL = 4000, 4000

_LONGEST_VAGUE_MESSAGE = 200
#: Words that say that a test failed, but not why.
_VAGUE_WORDS = re.compile(
    r"\b(?:fail(?:ed|ure|ures|s)?|errors?|errored|tests?|case|suite|build|setup|collection|run|runtime|execution"
    r"|assert(?:ion)?|false|unknown|none|null|no|message|process|command|exit(?:ed)?|non-zero"
    r"|(?:code|status|value) \d+|timeout|see|details|output|log|for|with|an?|the|has|occurred"
    r"|[\w.$]*(?:Error|Exception|Failure))\b"
    r"|thread '[^']*'(?: \(\d+\))? panicked(?: at \S+$)?|[\s.:!,()\[\]<>-]",
    re.IGNORECASE,
)


def is_vague(message: str | None) -> bool:
    """Returns whether a message says no more than that the test failed, as `Failed` and `Build error` do."""
    text = (message or "").strip()
    return len(text) <= _LONGEST_VAGUE_MESSAGE and not _VAGUE_WORDS.sub("", without_noise(text))


def with_trace(message: str | None, trace: str | None) -> str | None:
    """Returns the trace in place of a vague message, if there is one."""
    return dedent(trace).strip() if trace and trace.strip() else message


def with_output(message: str | None, stderr: str | None, stdout: str | None) -> str | None:
    """Returns what a test printed, and then its vague message."""
    parts = (dedent(part).strip() for part in (stderr, stdout, message) if part)
    return "\n".join(dict.fromkeys(filter(None, parts))) or None


def shortened_message(text: str) -> str:
    text = without_noise(text)
    return text if len(text) <= _MESSAGE_CHARACTERS else f"{text[:_MESSAGE_CHARACTERS]}{_CUT}…"


def shortened_output(text: str) -> str:
    text = without_noise(text)
    if len(text) <= _OUTPUT_HEAD + _OUTPUT_TAIL:
        return text
    return text[:_OUTPUT_HEAD] + _CUT + text[-_OUTPUT_TAIL:]


def away_from_cuts(redacted: str) -> str:
    """Returns a redacted text without the parts in which a cut may have left half of a secret."""
    parts = redacted.split(_CUT)
    for index in range(len(parts) - 1):
        parts[index] = _past_margin(parts[index][::-1])[::-1]
        parts[index + 1] = _past_margin(parts[index + 1])
    return "\n…\n".join(parts)


def _past_margin(text: str) -> str:
    """Returns the text without its beginning. A token that was cut is dropped whole, however long it is."""
    token = re.match(r"[\w+/=.~%-]*", text, re.ASCII)
    assert token
    return text[max(token.end(), _MARGIN) :]
