"""Makes text from Jenkins fit to publish: no colour codes, no console notes, no secrets."""

import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import quote

from bellpull.config.patterns import Patterns

HIDDEN = "[redacted]"
UNCHECKED = "[hidden: a redact pattern took too long]"
_NOISE = re.compile(r"\x1b\[8mha:[^\x1b\n]*(?:\x1b\[0m)?|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*\x07?")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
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
            r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
            r"(?<=://)[^\s/:@]*+:[^\s/@]++(?=@)",
        ]
    )
)
_ASSIGNED = re.compile(
    r"(authorization['\"]?: *['\"]?(?:bearer|basic|token) +|\bbearer (?=[\w.~+/=-]{20})"
    r"|(?:password|passwd|secret|api_?key|access_key|[_-]token|\btoken)['\"]?(?:=|: ?(?=['\"]))['\"]?)"
    r"[^\s'\"&]{6,}",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 6


def without_noise(text: str) -> str:
    return _CONTROLS.sub("", _NOISE.sub("", re.sub("\r+\n?", "\n", text)))


class Redactor:
    def __init__(self, secrets: Iterable[str], patterns: Iterable[str]) -> None:
        whole = [secret.strip() for secret in secrets]
        forms = {
            form for one in whole for form in (one, quote(one, safe=""), b64encode(one.encode()).decode())
        }
        forms |= {line for one in whole for line in one.splitlines() if not line.startswith("-----")}
        self._secrets = sorted(
            (form for form in forms if len(form) >= _SHORTEST_SECRET), key=len, reverse=True
        )
        self._patterns = Patterns(patterns)

    def __call__(self, text: str) -> str:
        """Noise goes first, because a colour code can split a secret. Cut the text only afterwards."""
        text = without_noise(text)
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        try:
            text = self._patterns.replaced(text, HIDDEN)
        except TimeoutError:
            return UNCHECKED
        return _ASSIGNED.sub(rf"\1{HIDDEN}", _TOKENS.sub(HIDDEN, text))
