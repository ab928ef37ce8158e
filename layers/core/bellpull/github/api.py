"""Authentication, redirects and rate limits of GitHub's API."""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

from bellpull.aws.secrets import Secrets
from bellpull.github import models
from bellpull.http import Http, OutcomeUnknown, Rejected, Response, Unavailable
from bellpull.records.commit import RejectionReason
from bellpull.telemetry import emit_metric
from bellpull.value import Value

#: GitHub ends a request after ten seconds itself.
_TIMEOUT = 11
_TOKEN_MARGIN = 300
#: For this long, a refusal of a new installation token says nothing about the token.
_NEW_TOKEN_SECONDS = 5
#: With less than these shares of the primary quota left, optional work stops, and the alarm is raised.
_RESERVED_QUOTA, _LOW_QUOTA = 0.2, 0.1
#: What GitHub's explanation holds when a refusal is final. The first that matches gives the reason.
_FINAL: dict[str, RejectionReason] = {
    "maximum number of statuses": "too-many-statuses",
    "was archived": "archived",
    "is locked": "other",
    "is too long": "other",
    "exceeds a maximum": "other",
}


class RateLimited(Unavailable):
    pass


class ContentLimited(RateLimited):
    """The write was refused as content creation. Reads, and writes that do not count as such, may go on."""


class PermanentlyRejected(Rejected):
    """No retry will help. A 422 alone does not say so: GitHub also uses it for "submitted too quickly"."""

    def __init__(self, message: str, status: int, reason: RejectionReason = "other") -> None:
        super().__init__(message, status)
        self.reason = reason


class UnknownCommit(Rejected):
    """GitHub does not find the commit. Just after a push, above all to a fork, that soon passes."""


class NewTokenRefused(Rejected):
    """An installation token that was made a moment ago has perhaps not reached all of GitHub yet."""


@dataclass
class _Token:
    value: str
    made_at: float
    good_until: float
    has_worked: bool = False


class _GraphQLError(Value):
    type: str = ""
    message: str = ""


class _GraphQLAnswer(Value):
    data: dict[str, Any] | None = None
    errors: tuple[_GraphQLError, ...] = ()


class GitHub:
    def __init__(self, api_url: str, secrets: Secrets, http: Http, clock: Callable[[], float]) -> None:
        self.api_url = api_url
        self.clock = clock
        self._secrets = secrets
        self._http = http
        self._tokens: dict[str, _Token] = {}
        #: By account and by quota, for GraphQL has a quota of its own.
        self._limited_until: dict[tuple[str, str], float] = {}
        self._quota_low_until: dict[str, float] = {}

    @property
    def is_app(self) -> bool:
        return "app_id" in self._secrets.get("github")

    @property
    def graphql_url(self) -> str:
        return self.api_url.removesuffix("/v3") + "/graphql"

    def account(self, repo: str) -> str:
        """Whose quota a call spends. An App has one installation, and one quota, for each owner."""
        return f"app/{repo.partition('/')[0].lower()}" if self.is_app else "token"

    def tokens(self) -> list[str]:
        """The installation tokens in use, to be kept out of what is published."""
        return [token.value for token in self._tokens.values()]

    def token_digest(self, repo: str) -> str:
        """Tells apart the tokens that reach `repo`, and is safe to store. An ETag holds for one token."""
        return hashlib.sha256(self._token(repo).encode()).hexdigest()[:16]

    def quota_low_until(self, repo: str) -> float:
        """Optional work should wait until then, for by the last answer little is left of the REST quota."""
        return self._quota_low_until.get(self.account(repo), 0)

    def login(self) -> str:
        """The account that the bot's comments come from."""
        if self.is_app:
            return self.call_as_app("GET", "/app").parsed(models.App).slug + "[bot]"
        return self.call("", "GET", "/user").parsed(models.User).login

    def call(self, repo: str, method: str, url: str, **arguments: Any) -> Response:
        """With credentials that reach `repo`."""
        quota = self.account(repo), "graphql" if url == self.graphql_url else "core"
        if self.clock() < (until := self._limited_until.get(quota, 0)):
            raise RateLimited("GitHub's rate limit has not lifted yet", until)
        try:
            return self._authenticated(lambda: self._send_for(repo, method, url, arguments))
        except ContentLimited:
            raise
        except RateLimited as limit:
            self._limited_until[quota] = limit.until
            raise

    def graphql(
        self, repo: str, query: str, variables: dict[str, Any], tolerate: Collection[str] = ()
    ) -> dict[str, Any]:
        """The answer's `data`. A node whose error has a type in `tolerate`, such as NOT_FOUND, is null."""
        answer = self.call(repo, "POST", self.graphql_url, json={"query": query, "variables": variables})
        result = answer.parsed(_GraphQLAnswer)
        errors = [error for error in result.errors if error.type not in tolerate]
        if not errors:
            if result.data is None:
                raise OutcomeUnknown("GraphQL: the answer holds no data")
            return result.data
        message = f"GraphQL: {errors[0].type} {errors[0].message[:300]}"
        types = {error.type for error in errors}
        if types & {"RATE_LIMITED", "RATE_LIMIT"}:
            limit = self._rate_limit(answer, message)
            self._limited_until[self.account(repo), "graphql"] = limit.until
            raise limit
        if types & {"INTERNAL", "SERVICE_UNAVAILABLE"} or "Something went wrong" in message:
            raise OutcomeUnknown(message)
        raise Rejected(message, {"NOT_FOUND": 404, "FORBIDDEN": 403}.get(errors[0].type, 422))

    def call_as_app(self, method: str, url: str, **arguments: Any) -> Response:
        return self._authenticated(lambda: self._send(method, url, self._jwt(), arguments))

    def _authenticated(self, send: Callable[[], Response]) -> Response:
        """A 401 had no effect, so even a write can be sent again, with fresh credentials."""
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

    def _send_for(self, repo: str, method: str, url: str, arguments: dict[str, Any]) -> Response:
        account, value = self.account(repo), self._token(repo)
        token = self._tokens.get(account)
        try:
            answer = self._send(method, url, value, arguments, account)
        except Rejected as error:
            if token:
                self._judge_token(account, token, error)
            raise
        if token:
            token.has_worked = True
        return answer

    def _judge_token(self, account: str, token: _Token, error: Rejected) -> None:
        """Gives a new installation token the benefit of the doubt, and forgets an older one that is bad."""
        if isinstance(error, PermanentlyRejected) or error.status not in (401, 403):
            return
        if self.clock() < token.made_at + _NEW_TOKEN_SECONDS:
            raise NewTokenRefused(str(error), error.status) from None
        if error.status == 401:
            self._tokens.pop(account, None)
            if not token.has_worked:
                emit_metric("CredentialsRefused", by="github")

    def _token(self, repo: str) -> str:
        if not self.is_app:
            if token := str(self._secrets.get("github").get("token", "")).strip():
                return token
            raise Rejected("The GitHub secret holds neither a token nor an App's id and key", 401)
        account = self.account(repo)
        cached = self._tokens.get(account)
        if not cached or cached.good_until < self.clock():
            cached = self._tokens[account] = self._installation_token(repo)
        return cached.value

    def _installation_token(self, repo: str) -> _Token:
        jwt = self._jwt()
        try:
            installation = self._send("GET", f"/repos/{repo}/installation", jwt, {}).parsed(
                models.Installation
            )
            path = f"/app/installations/{installation.id}/access_tokens"
            token = self._send("POST", path, jwt, {}).parsed(models.AccessToken)
        except OutcomeUnknown as error:
            raise Unavailable(str(error)) from None
        except Rejected as error:
            # Not to be mistaken for an answer to the call that needed the token: a 404 there means "no".
            raise Rejected(f"The App has no token for {repo}. Is it installed there? {error}", 401) from None
        return _Token(token.token, self.clock(), token.expires_at.timestamp() - _TOKEN_MARGIN)

    def _jwt(self) -> str:
        from bellpull.github.signing import signed  # Slow to import, and of no use with a token.

        secret = self._secrets.get("github")
        return signed(str(secret.get("app_id")), str(secret.get("private_key")), int(self.clock()))

    def _send(
        self, method: str, url: str, token: str, arguments: dict[str, Any], account: str | None = None
    ) -> Response:
        """`account` is the one whose quota the call spends, if any."""
        url = self.api_url + url if url.startswith("/") else url
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        arguments = arguments | {"headers": headers | arguments.get("headers", {})}
        for _ in range(3):
            if urlsplit(url)[:2] != urlsplit(self.api_url)[:2]:
                raise Unavailable(f"GitHub pointed at another host, {urlsplit(url).hostname}")
            answer = self._http.call(method, url, _TIMEOUT, **arguments)
            if answer.status not in (301, 302, 307, 308):
                self._note_quota(answer, account)
                return self._checked(answer, f"{method} {urlsplit(url).path}")
            # A renamed repository. The same request goes to the new address.
            url = urljoin(url, answer.headers.get("Location", ""))
            if urlsplit(url).query:
                arguments.pop("params", None)
        raise Unavailable(f"{method} {url}: too many redirects")

    def _note_quota(self, answer: Response, account: str | None) -> None:
        headers = [answer.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit", "reset")]
        if not all(header.isdigit() for header in headers):
            return
        remaining, limit, reset = map(int, headers)
        if remaining < limit * _LOW_QUOTA:
            emit_metric("GitHubQuotaLow")
        if account and answer.headers.get("x-ratelimit-resource", "core") == "core":
            self._quota_low_until[account] = reset if remaining < limit * _RESERVED_QUOTA else 0

    def _checked(self, answer: Response, call: str) -> Response:
        if answer.status < 400:
            return answer
        # Only the explanation is searched for words: the address holds names that people chose.
        explanation = _explanation(answer)
        message = f"{call}: {answer.status} {explanation}"
        if answer.status >= 500 or answer.status == 408:
            raise OutcomeUnknown(message)
        if _is_rate_limit(answer, explanation):
            raise self._rate_limit(answer, message, explanation)
        if "No commit found" in explanation:
            raise UnknownCommit(message, answer.status)
        for words, reason in _FINAL.items():
            if words in explanation:
                raise PermanentlyRejected(message, answer.status, reason)
        raise (PermanentlyRejected if answer.status == 410 else Rejected)(message, answer.status)

    def _rate_limit(self, answer: Response, message: str, explanation: str = "") -> RateLimited:
        emit_metric("GitHubQuotaLow")
        kind = ContentLimited if "content creation" in explanation else RateLimited
        wait, reset = (answer.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
        if wait.isdigit():
            return kind(message, self.clock() + int(wait))
        if answer.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
            return RateLimited(message, int(reset))
        return kind(message, self.clock() + 60)

    def time_of(self, answer: Response) -> float:
        """By GitHub's clock, where it tells."""
        try:
            return parsedate_to_datetime(
                answer.headers.get("Date", "").partition("GMT")[0] + "GMT"
            ).timestamp()
        except ValueError:
            return self.clock()


def _is_rate_limit(answer: Response, explanation: str) -> bool:
    if answer.status != 403:
        return answer.status == 429
    if "retry-after" in answer.headers or answer.headers.get("x-ratelimit-remaining") == "0":
        return True
    return "rate limit" in explanation.lower() or "content creation" in explanation


def _explanation(answer: Response) -> str:
    try:
        body = json.loads(answer.body)
        details = [
            one.get("message", "") if isinstance(one, dict) else one for one in body.get("errors") or []
        ]
        return " ".join(map(str, [body["message"], *details]))[:300].strip()
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""
