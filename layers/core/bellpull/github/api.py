"""The client for GitHub's REST and GraphQL APIs."""

import hashlib
from collections.abc import Callable, Collection
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from bellpull.aws.secrets import Secrets
from bellpull.github import errors, models
from bellpull.github.auth import Authenticator
from bellpull.github.transport import Transport
from bellpull.http import Http, OutcomeUnknown, Response


class _Quota(NamedTuple):
    """One of GitHub's rate limits. Each account has one for REST, called `core`, and one for GraphQL."""

    account: str
    resource: Literal["core", "graphql"]


class GitHub:
    """Makes authenticated calls to GitHub. After a rate limit, it sends no more until the limit lifts."""

    def __init__(self, api_url: str, secrets: Secrets, http: Http, clock: Callable[[], float]) -> None:
        self.api_url = api_url
        self.clock = clock
        self._transport = Transport(api_url, http, clock)
        self._auth = Authenticator(secrets, self._transport, clock)
        self._limited_until: dict[_Quota, float] = {}

    @property
    def is_app(self) -> bool:
        """Returns whether Bellpull acts as a GitHub App, rather than with a personal token."""
        return self._auth.is_app

    @property
    def graphql_url(self) -> str:
        return self.api_url.removesuffix("/v3") + "/graphql"

    def account(self, repo: str) -> str:
        """Returns whose quota a call about `repo` spends. An App has one quota for each owner."""
        return self._auth.account(repo)

    def tokens(self) -> list[str]:
        """Returns the installation tokens in use, so that they can be kept out of what is published."""
        return self._auth.installation_tokens()

    def token_digest(self, repo: str) -> str:
        """Returns a digest of the token that reaches `repo`, which is safe to store.

        An ETag holds only for the token that got it, and the digest tells whether the token has changed.
        """
        return hashlib.sha256(self._auth.token_for(repo).encode()).hexdigest()[:16]

    def quota_low_until(self, repo: str) -> float:
        """Returns until when optional work should wait, because little is left of the REST quota, or 0."""
        return self._transport.quota_low_until(self.account(repo))

    def login(self) -> str:
        """Returns the login that the bot's comments come from."""
        if self.is_app:
            return self.call_as_app("GET", "/app").parsed(models.App).slug + "[bot]"
        return self.call("", "GET", "/user").parsed(models.User).login

    def call(self, repo: str, method: str, url: str, **arguments: Any) -> Response:
        """Makes a call with credentials that reach `repo`. Raises a `ServiceError` if it fails."""
        quota = _Quota(self.account(repo), "graphql" if url == self.graphql_url else "core")
        if self.clock() < (until := self._limited_until.get(quota, 0)):
            raise errors.RateLimited("GitHub's rate limit has not lifted yet", until)
        try:
            return self._auth.send(repo, method, url, arguments)
        except errors.ContentLimited:
            raise  # This limit holds back only some writes, so other calls may go on.
        except errors.RateLimited as limit:
            self._limited_until[quota] = limit.until
            raise

    def call_as_app(self, method: str, url: str, **arguments: Any) -> Response:
        """Makes a call as the App itself, rather than as one of its installations."""
        return self._auth.send_as_app(method, url, arguments)

    def graphql(
        self, repo: str, query: str, variables: dict[str, Any], tolerate: Collection[str] = ()
    ) -> dict[str, Any]:
        """Returns the query's `data`. A node whose error's type is in `tolerate` is None in it."""
        response = self.call(repo, "POST", self.graphql_url, json={"query": query, "variables": variables})
        result = response.parsed(models.GraphQLResult)
        if problems := [error for error in result.errors if error.type not in tolerate]:
            failure = errors.graphql_error(response, problems, self.clock)
            if isinstance(failure, errors.RateLimited):
                self._limited_until[_Quota(self.account(repo), "graphql")] = failure.until
            raise failure
        if result.data is None:
            raise OutcomeUnknown("GraphQL: the answer holds no data")
        return result.data

    def time_of(self, answer: Response) -> float:
        """Returns the time of a response by GitHub's clock, or by ours if it has no usable `Date`."""
        # A header that was sent twice arrives as two dates in one value, so only the first is taken.
        date = answer.headers.get("Date", "").partition("GMT")[0] + "GMT"
        try:
            return parsedate_to_datetime(date).timestamp()
        except ValueError:
            return self.clock()
