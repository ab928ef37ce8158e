"""Sends one request to GitHub with a given token, follows its redirects, and notes how much quota is left."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urljoin, urlsplit

from bellpull.github.errors import rest_error
from bellpull.http import Http, Response, Unavailable
from bellpull.telemetry import emit_metric

#: GitHub itself ends a request after ten seconds.
_TIMEOUT_SECONDS = 11
_MAX_REQUESTS = 3
_REDIRECTS = (301, 302, 307, 308)
#: Optional work stops when less than this share of the primary quota is left.
_RESERVED_QUOTA = 0.2
#: The alarm is raised when less than this share is left.
_LOW_QUOTA = 0.1


class Transport:
    """Sends requests to one GitHub server, and never lets a token go to any other host."""

    def __init__(self, api_url: str, http: Http, clock: Callable[[], float]) -> None:
        self._api_url = api_url
        self._http = http
        self._clock = clock
        self._quota_low_until: dict[str, float] = {}

    def quota_low_until(self, account: str) -> float:
        """Returns when the account's REST quota resets if little of it is left, and otherwise 0."""
        return self._quota_low_until.get(account, 0)

    def send(
        self, method: str, url: str, token: str, arguments: dict[str, Any], account: str | None = None
    ) -> Response:
        """Returns a successful response, or raises. The call spends the quota of `account`, if it has one."""
        url = self._api_url + url if url.startswith("/") else url
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        arguments = arguments | {"headers": headers | arguments.get("headers", {})}
        for _ in range(_MAX_REQUESTS):
            if not _same_origin(url, self._api_url):
                raise Unavailable(f"GitHub pointed at another host, {urlsplit(url).hostname}")
            response = self._http.call(method, url, _TIMEOUT_SECONDS, **arguments)
            if response.status not in _REDIRECTS:
                self._note_quota(response, account)
                if response.status >= 400:
                    raise rest_error(response, f"{method} {urlsplit(url).path}", self._clock)
                return response
            # The repository was renamed. The same request goes to the new address.
            url = urljoin(url, response.headers.get("Location", ""))
            if urlsplit(url).query:
                arguments.pop("params", None)
        raise Unavailable(f"{method} {url}: too many redirects")

    def _note_quota(self, response: Response, account: str | None) -> None:
        values = [response.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit", "reset")]
        if not all(value.isdigit() for value in values):
            return
        remaining, limit, reset_at = map(int, values)
        if remaining < limit * _LOW_QUOTA:
            emit_metric("GitHubQuotaLow")
        if account and response.headers.get("x-ratelimit-resource", "core") == "core":
            self._quota_low_until[account] = reset_at if remaining < limit * _RESERVED_QUOTA else 0


def _same_origin(url: str, other_url: str) -> bool:
    parts, other_parts = urlsplit(url), urlsplit(other_url)
    return parts.scheme == other_parts.scheme and parts.netloc == other_parts.netloc
