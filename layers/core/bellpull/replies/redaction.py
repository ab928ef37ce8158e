"""Makes text from Jenkins fit to publish: no colour codes, no console notes, no secrets."""

import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import quote

from bellpull.config.patterns import Patterns
from bellpull.rules.excerpts import without_noise

HIDDEN = "[redacted]"
UNCHECKED = "[hidden: a redact pattern took too long]"
#: Secrets that are known by their form.
_TOKENS = re.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)",
            # The end of a key whose beginning lay before the excerpt.
            r"\A(?:[A-Za-z0-9+/=]{1,80}\n)++-----END [A-Z ]{0,30}PRIVATE KEY-----",
            # An installation token may be `ghs_APPID_JWT`, with dots and dashes.
            r"gh[pousr]_[\w.-]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|\bhf_[A-Za-z0-9]{30,}|\bnpm_[A-Za-z0-9]{30,}",
            r"\bnvapi-[\w-]{20,}|\bpypi-[\w-]{50,}|\bsk-[\w-]{32,}|\b11[0-9a-f]{32}\b",
            # A JSON Web Token.
            r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
            # The user and password in a URL.
            r"(?<=://)[^\s/:@]*+:[^\s/@]++(?=@)",
        ]
    )
)
#: Secrets that are known by what precedes them, such as `password=`. The first group is that prefix.
_ASSIGNED = re.compile(
    r"(authorization['\"]?: *['\"]?(?:bearer|basic|token) +|\bbearer (?=[\w.~+/=-]{20})"
    r"|(?:password|passwd|secret|api_?key|access_key|[_-]token|\btoken)['\"]?(?:=|: ?(?=['\"]))['\"]?)"
    r"[^\s'\"&]{6,}",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 6


class Redactor:
    """Hides the given secrets, whatever matches the given patterns, and known kinds of token."""

    def __init__(self, secrets: Iterable[str], patterns: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in _forms_of(secret.strip())}
        long_enough = (form for form in forms if len(form) >= _SHORTEST_SECRET)
        # The longest go first, because one form can contain another.
        self._secrets = sorted(long_enough, key=len, reverse=True)
        self._patterns = Patterns(patterns)

    def __call__(self, text: str) -> str:
        """Returns the redacted text. Cut a text only after this, for half a secret is not recognised.

        Noise is removed first, because a colour code can split a secret.
        """
        text = without_noise(text)
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        try:
            text = self._patterns.replaced(text, HIDDEN)
        except TimeoutError:
            return UNCHECKED
        return _ASSIGNED.sub(rf"\1{HIDDEN}", _TOKENS.sub(HIDDEN, text))


def _forms_of(secret: str) -> set[str]:
    """Returns the forms in which a log may show a secret: plain, encoded, or a line of it at a time."""
    lines = (line for line in secret.splitlines() if not line.startswith("-----"))
    return {secret, quote(secret, safe=""), b64encode(secret.encode()).decode(), *lines}
