"""Signs people in through GitHub, and keeps what they may read in a signed cookie.

A person's token could write wherever both they and the App can, so it is used once and revoked. Nothing is
stored. The cookie is short-lived, because it is not checked against GitHub again.
"""

import re
import secrets
from collections.abc import Mapping, Sequence
from typing import TypeVar

from aws_lambda_powertools.shared.cookies import Cookie, SameSite
from itsdangerous import BadData, URLSafeSerializer

from bellpull.github.web_flow import WebFlow
from bellpull.http import Rejected, ServiceError
from bellpull.services import Services
from bellpull.telemetry import logger
from bellpull.value import Value

from .errors import Refusal

SESSION_SECONDS = 3600
#: GitHub's code lasts as long.
_ATTEMPT_SECONDS = 600
#: A browser keeps 4 kB in a cookie.
_MAX_REPOS = 500
#: After signing in, people are only ever sent to an address of this form, on the dashboard's own origin.
_OWN_PAGE = re.compile(r"/ui(/(?P<repo>[\w.-]+/[\w.-]+)(/\w+)*)?(\?[\w=&%.+-]*)?", re.ASCII)
_MAX_PAGE_LENGTH = 500


class _Signed(Value):
    until: float


class Session(_Signed):
    login: str
    repo_ids: tuple[int, ...]


class _Attempt(_Signed):
    """A sign-in that has begun. Only the browser that began it has this."""

    state: str
    verifier: str
    page: str


S = TypeVar("S", bound=_Signed)


class SignIn:
    """Works on the cookies of one request. `origin` is the dashboard's address."""

    def __init__(self, services: Services, origin: str, cookies: Mapping[str, str]) -> None:
        self._services = services
        self._origin = origin
        self._cookies = cookies
        self._is_secure = origin.startswith("https:")

    def session(self) -> Session | None:
        """Returns None unless the browser has a cookie that is genuine and current."""
        return self._read("session", Session)

    def begin(self, page: str) -> tuple[str, Cookie]:
        """Returns where to send the browser, and the cookie that it must bring back."""
        attempt = _Attempt(
            until=self._services.clock() + _ATTEMPT_SECONDS,
            state=secrets.token_hex(16),
            verifier=secrets.token_urlsafe(32),
            page=page if len(page) <= _MAX_PAGE_LENGTH and _OWN_PAGE.fullmatch(page) else "/ui",
        )
        url = self._web_flow().authorization_url(attempt.state, attempt.verifier)
        # Each attempt has a cookie of its own, since several tabs may be signing in at once.
        return url, self._cookie(attempt.state, attempt, _ATTEMPT_SECONDS)

    def finish(self, state: str, code: str | None, repo_names: Sequence[str]) -> tuple[str, list[Cookie]]:
        """Takes GitHub's answer, and returns the page that was wanted and the cookies to set."""
        attempt = self._read(state, _Attempt)
        if not attempt or attempt.state != state:
            raise Refusal(400, "This sign-in was not begun in this browser, or it took too long.")
        if not code:
            raise Refusal(403, "GitHub did not sign you in.")
        try:
            session = self._ask_github(code, attempt, repo_names)
        except ServiceError as error:
            logger.warning("A sign-in failed", extra={"error": str(error)})
            if isinstance(error, Rejected):
                raise Refusal(403, f"{error}.") from None
            raise Refusal(502, "GitHub did not answer. Try again.") from None
        return attempt.page, [self._cookie("session", session, SESSION_SECONDS), self._cookie(state, None, 0)]

    def end(self) -> Cookie:
        return self._cookie("session", None, 0)

    def _ask_github(self, code: str, attempt: _Attempt, repo_names: Sequence[str]) -> Session:
        page = _OWN_PAGE.fullmatch(attempt.page)
        wanted = (page and page["repo"]) or ""
        wanted_first = sorted(repo_names, key=lambda name: name.lower() != wanted.lower())
        github = self._web_flow()
        token = github.token_for(code, attempt.verifier)
        try:
            login, repo_ids = github.login(token), github.readable(token, wanted_first[:_MAX_REPOS])
        finally:
            try:
                github.revoke(token)
            except ServiceError as error:
                logger.warning("A person's token was not revoked", extra={"error": str(error)})
        return Session(until=self._services.clock() + SESSION_SECONDS, login=login, repo_ids=tuple(repo_ids))

    def _web_flow(self) -> WebFlow:
        api_url, callback = self._services.config.github.api_url, f"{self._origin}/ui/callback"
        client_id, client_secret = self._secret("client_id"), self._secret("client_secret")
        return WebFlow(api_url, self._services.http, client_id, client_secret, callback)

    def _secret(self, field: str) -> str:
        stored = self._services.secrets
        value = stored.get("dashboard").get(field) or stored.get("dashboard", fresh=True).get(field)
        if not value:
            raise Refusal(503, "Signing in is not set up. An operator can find out why with bellpull doctor.")
        return str(value)

    def _serializer(self, kind: type[_Signed]) -> URLSafeSerializer:
        """The salt keeps one kind of cookie from passing for the other."""
        return URLSafeSerializer(self._secret("cookie_key"), salt=kind.__name__)

    def _cookie_name(self, name: str) -> str:
        """A browser lets no other host set a cookie with this prefix."""
        return f"{'__Host-' if self._is_secure else ''}bellpull-{name}"

    def _cookie(self, name: str, content: _Signed | None, seconds: int) -> Cookie:
        return Cookie(
            self._cookie_name(name),
            self._serializer(type(content)).dumps(content.model_dump()) if content else "",
            path="/",
            secure=self._is_secure,
            http_only=True,
            max_age=seconds or -1,  # Powertools takes a negative age to mean "at once".
            same_site=SameSite.LAX_MODE,
        )

    def _read(self, name: str, kind: type[S]) -> S | None:
        if not (value := self._cookies.get(self._cookie_name(name))):
            return None
        try:
            content = kind.model_validate(self._serializer(kind).loads(value))
        except (BadData, ValueError):
            return None
        return content if self._services.clock() < content.until else None
