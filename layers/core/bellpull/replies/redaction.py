"""Makes text from Jenkins fit to publish: no colour codes, no console notes, no secrets."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from bellpull.config.patterns import Patterns
from bellpull.replies.private_keys import Span, key_spans
from bellpull.rules.logs.lines import without_noise

HIDDEN = "[redacted]"
UNCHECKED = "[hidden: a redact pattern took too long]"
#: A report can have 40 logs of 2 MB, and a log that a pattern has no time for is hidden whole.
_SECONDS_FOR_LOGS = 15.0
#: Secrets that are known by their form. Each pattern begins with plain text, and is searched for on its own,
#: because that is many times quicker than one pattern with alternatives. So a look-behind follows that text.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        # An installation token may be `ghs_APPID_JWT`, with dots and dashes.
        r"gh[pousr]_[\w.-]{20,}",
        r"github_pat_\w{20,}",
        r"glpat-[\w-]{20,}",
        r"xox[a-z]-[\w-]{10,}",
        r"A(?<!\wA)[KS]IA[A-Z0-9]{16}",
        r"AIza[\w-]{35}",
        r"hf_(?<!\whf_)[A-Za-z0-9]{30,}",
        r"npm_(?<!\wnpm_)[A-Za-z0-9]{30,}",
        r"nvapi-(?<!\wnvapi-)[\w-]{20,}",
        r"pypi-(?<!\wpypi-)[\w-]{50,}",
        r"sk-(?<!\wsk-)[\w-]{32,}",
        r"11(?<!\w11)[0-9a-f]{32}\b",
        # A JSON Web Token.
        r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        # The user and password in a URL. Where a pattern has a group, only that is hidden.
        r"://([^\s/:@]*+:[^\s/@]++)@",
    )
]
_ASSIGNMENT = r"['\"]?(?:=|: ?(?=['\"]))['\"]?"
#: Secrets that are known by what precedes them, such as `password=`. These are matched in lower case.
_ASSIGNED = [
    re.compile(prefix + r"([^\s'\"&]{6,})")
    for prefix in (
        r"authorization['\"]?: *+['\"]?(?:bearer|basic|token) ++",
        r"bearer (?<!\wbearer )(?=[\w.~+/=-]{20})",
        rf"passw(?:or)?d{_ASSIGNMENT}",
        rf"secret(?:_?key)?{_ASSIGNMENT}",
        rf"api_?key{_ASSIGNMENT}",
        rf"access_key{_ASSIGNMENT}",
        rf"token(?<![^\W_]token){_ASSIGNMENT}",
    )
]
#: A blob of Base64 or the like. Even a pattern as plain as `\S+\.corp` takes quadratic time on one.
_BLOB = re.compile(r"(?<![\w+/=.-])[\w+/=.-]{2000,}")
_SHORTEST_SECRET = 6


class Redactor:
    """Hides the given secrets, whatever matches the given patterns, and known kinds of token."""

    def __init__(self, secrets: Iterable[str], patterns: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in _forms_of(secret.strip())}
        long_enough = (form for form in forms if len(form) >= _SHORTEST_SECRET)
        # The longest go first, because one form can contain another.
        self._secrets = sorted(long_enough, key=len, reverse=True)
        patterns = list(patterns)
        self._hides_blobs = bool(patterns)
        self._patterns = Patterns(patterns, multiline=True, seconds_for_long_texts=_SECONDS_FOR_LOGS)

    def __call__(self, text: str) -> str:
        """Returns the redacted text. Cut a text only after this, for half a secret is not recognised.

        Noise is removed first, because a colour code can split a secret.
        """
        text = without_noise(text)
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        if self._hides_blobs and (blobs := [match.span() for match in _BLOB.finditer(text)]):
            # A blob may be only a part of a known secret, which would not be recognised without it.
            text = _with_hidden(text, [*blobs, *_secret_spans(text)])
        try:
            text = self._patterns.replaced(text, HIDDEN)
        except TimeoutError:
            return UNCHECKED
        return _with_hidden(text, _secret_spans(text))


def _secret_spans(text: str) -> Iterator[Span]:
    yield from key_spans(text)
    # This one letter is longer in lower case, which would shift every position after it.
    lower_case = text.replace("İ", "i").lower()
    for patterns, searched in ((_TOKENS, text), (_ASSIGNED, lower_case)):
        for pattern in patterns:
            yield from (match.span(pattern.groups) for match in pattern.finditer(searched))


def _with_hidden(text: str, spans: Iterable[Span]) -> str:
    """Returns the text with each span hidden. Spans that overlap are hidden as one."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            parts += (text[position:start], HIDDEN)
        position = max(position, end)
    return "".join(parts) + text[position:]


def _forms_of(secret: str) -> set[str]:
    """Returns the forms in which a log may show a secret: plain, encoded, or a line of it at a time."""
    lines = (line for line in secret.splitlines() if not line.startswith("-----"))
    return {secret, quote(secret, safe=""), b64encode(secret.encode()).decode(), *lines}
