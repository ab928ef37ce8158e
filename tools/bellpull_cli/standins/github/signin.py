"""Signing in through an App: the codes that a browser carries, and the user tokens that they buy."""

import base64
import hashlib
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .accounts import Accounts, App, Caller
from .errors import Json

CODE_SECONDS = 600
USER_TOKEN_SECONDS = 8 * 3600
REFRESH_TOKEN_SECONDS = 184 * 24 * 3600
_DESCRIPTIONS = {
    "access_denied": "The user has denied your application access.",
    "bad_verification_code": "The code passed is incorrect or expired.",
    "incorrect_client_credentials": "The client_id and/or client_secret passed are incorrect.",
    "invalid_request": "The code_challenge must have 43 characters, and its method must be S256.",
    "redirect_uri_mismatch": "The redirect_uri MUST match the registered callback URL for this application.",
}


@dataclass(frozen=True)
class Consent:
    """What a code stands for."""

    app: App
    login: str
    redirect_uri: str
    challenge: str | None
    expires_at: int


def refusal(error: str) -> Json:
    uri = f"https://docs.github.com/apps/troubleshooting#{error.replace('_', '-')}"
    return {"error": error, "error_description": _DESCRIPTIONS[error], "error_uri": uri}


class SignIns:
    def __init__(self, accounts: Accounts, now: Callable[[], int]) -> None:
        self._accounts = accounts
        self._now = now
        self._codes: dict[str, Consent] = {}

    def authorise(self, app: App, login: str | None, asked: Mapping[str, str]) -> tuple[str, Json]:
        """Returns where the browser goes next, and the query that it takes. With no `login`, it is denied."""
        redirect_uri = asked.get("redirect_uri") or app.callback_urls[0]
        if redirect_uri not in app.callback_urls:
            return app.callback_urls[0], refusal("redirect_uri_mismatch")
        challenge, method = asked.get("code_challenge"), asked.get("code_challenge_method")
        if (challenge or method) and (len(challenge or ""), method) != (43, "S256"):
            return redirect_uri, refusal("invalid_request")
        if login is None:
            return redirect_uri, refusal("access_denied")
        code = secrets.token_hex(10)
        self._codes[code] = Consent(app, login, redirect_uri, challenge, self._now() + CODE_SECONDS)
        return redirect_uri, {"code": code}

    def exchange(self, asked: Mapping[str, str]) -> Json:
        """Returns a user token for a code, or else a refusal. A code can be tried only once."""
        app = self._accounts.client(asked.get("client_id"))
        if app is None or asked.get("client_secret") != app.client_secret:
            return refusal("incorrect_client_credentials")
        consent = self._codes.pop(asked.get("code", ""), None)
        if consent is None or consent.app is not app or self._now() >= consent.expires_at:
            return refusal("bad_verification_code")
        if asked.get("redirect_uri", consent.redirect_uri) != consent.redirect_uri:
            return refusal("redirect_uri_mismatch")
        if consent.challenge and consent.challenge != _challenge(asked.get("code_verifier", "")):
            return refusal("bad_verification_code")
        caller = Caller(consent.login, through=app, expires_at=self._now() + USER_TOKEN_SECONDS)
        return {
            "access_token": self._accounts.add_token(caller),
            "expires_in": USER_TOKEN_SECONDS,
            "refresh_token": f"ghr_{secrets.token_hex(38)}",
            "refresh_token_expires_in": REFRESH_TOKEN_SECONDS,
            "scope": "",
            "token_type": "bearer",
        }


def _challenge(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
