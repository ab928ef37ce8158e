"""Authenticates calls to GitHub, either with a personal token or as a GitHub App."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bellpull.aws.secrets import Secrets
from bellpull.github import models
from bellpull.github.errors import NewTokenRefused, PermanentlyRejected
from bellpull.github.transport import Transport
from bellpull.http import OutcomeUnknown, Rejected, Response, Unavailable
from bellpull.registry import is_wildcard
from bellpull.telemetry import emit_metric

#: An installation token is replaced this long before it expires.
_RENEWAL_MARGIN_SECONDS = 300
#: For this long, a refusal of a new installation token says nothing about the token.
_NEW_TOKEN_SECONDS = 5


@dataclass
class _InstallationToken:
    value: str
    created_at: float
    renew_at: float
    has_worked: bool = False


def find_installation(repo: str, get_as_app: Callable[[str], Response]) -> models.Installation:
    """Returns the App's installation on a repository, or for `owner/*` on the owner. Raises `Rejected`."""
    if not is_wildcard(repo):
        return get_as_app(f"/repos/{repo}/installation").parsed(models.Installation)
    owner = repo.partition("/")[0]
    try:
        return get_as_app(f"/orgs/{owner}/installation").parsed(models.Installation)
    except Rejected as error:
        if error.status != 404:
            raise
    return get_as_app(f"/users/{owner}/installation").parsed(models.Installation)


class Authenticator:
    """Sends each request with the right credentials, and renews them when they expire or are refused."""

    def __init__(self, secrets: Secrets, transport: Transport, clock: Callable[[], float]) -> None:
        self._secrets = secrets
        self._transport = transport
        self._clock = clock
        self._tokens_by_account: dict[str, _InstallationToken] = {}

    @property
    def is_app(self) -> bool:
        return "app_id" in self._secrets.get("github")

    def account(self, repo: str) -> str:
        """Returns whose quota a call about `repo` spends. An App has one installation for each owner."""
        owner = repo.partition("/")[0]
        return f"app/{owner.lower()}" if self.is_app else "token"

    def installation_tokens(self) -> list[str]:
        return [token.value for token in self._tokens_by_account.values()]

    def token_for(self, repo: str) -> str:
        """Returns the personal token, or else a current token of the App's installation on `repo`."""
        if not self.is_app:
            if token := str(self._secrets.get("github").get("token", "")).strip():
                return token
            raise Rejected("The GitHub secret holds neither a token nor an App's id and key", 401)
        account = self.account(repo)
        cached = self._tokens_by_account.get(account)
        if not cached or cached.renew_at < self._clock():
            cached = self._tokens_by_account[account] = self._create_installation_token(repo)
        return cached.value

    def send(self, repo: str, method: str, url: str, arguments: dict[str, Any]) -> Response:
        """Sends a request with a token that reaches `repo`."""
        return self._retry_if_unauthorized(lambda: self._send_with_token(repo, method, url, arguments))

    def send_as_app(self, method: str, url: str, arguments: dict[str, Any]) -> Response:
        """Sends a request as the App itself, rather than as one of its installations."""
        return self._retry_if_unauthorized(lambda: self._transport.send(method, url, self._jwt(), arguments))

    def _retry_if_unauthorized(self, send: Callable[[], Response]) -> Response:
        """Calls `send`, and calls it once more with fresh credentials if GitHub refuses them.

        A refused request had no effect, so even a write can be sent again.
        """
        try:
            return send()
        except NewTokenRefused:
            pass  # Another token would be just as new, so the same one is tried again.
        except Rejected as error:
            if error.status != 401:
                raise
            self._secrets.get("github", fresh=True)
        try:
            return send()
        except Rejected as error:
            if error.status == 401 and not isinstance(error, NewTokenRefused):
                emit_metric("CredentialsRefused", by="github")
            raise

    def _send_with_token(self, repo: str, method: str, url: str, arguments: dict[str, Any]) -> Response:
        account = self.account(repo)
        token = self.token_for(repo)
        installation_token = self._tokens_by_account.get(account)
        try:
            response = self._transport.send(method, url, token, arguments, account)
        except Rejected as error:
            if installation_token:
                self._handle_refusal(account, installation_token, error)
            raise
        if installation_token:
            installation_token.has_worked = True
        return response

    def _handle_refusal(self, account: str, token: _InstallationToken, error: Rejected) -> None:
        """Raises `NewTokenRefused` if a refused token is new, and forgets an older one that is not valid."""
        if isinstance(error, PermanentlyRejected) or error.status not in (401, 403):
            return
        if self._clock() < token.created_at + _NEW_TOKEN_SECONDS:
            raise NewTokenRefused(str(error), error.status) from None
        if error.status == 401:
            self._tokens_by_account.pop(account, None)
            if not token.has_worked:
                emit_metric("CredentialsRefused", by="github")

    def _create_installation_token(self, repo: str) -> _InstallationToken:
        jwt = self._jwt()
        try:
            installation = find_installation(repo, lambda url: self._transport.send("GET", url, jwt, {}))
            path = f"/app/installations/{installation.id}/access_tokens"
            token = self._transport.send("POST", path, jwt, {}).parsed(models.AccessToken)
        except OutcomeUnknown as error:
            # The call that needed the token was never sent, so its outcome is not in doubt.
            raise Unavailable(str(error)) from None
        except Rejected as error:
            # The status becomes 401, or the caller would take a 404 here for a "no" to its own question.
            raise Rejected(f"The App has no token for {repo}. Is it installed there? {error}", 401) from None
        return _InstallationToken(
            token.token,
            created_at=self._clock(),
            renew_at=token.expires_at.timestamp() - _RENEWAL_MARGIN_SECONDS,
        )

    def _jwt(self) -> str:
        # The signing libraries are slow to import, and a personal token does not need them.
        from bellpull.github.signing import app_jwt

        secret = self._secrets.get("github")
        return app_jwt(str(secret.get("app_id")), str(secret.get("private_key")), int(self._clock()))
