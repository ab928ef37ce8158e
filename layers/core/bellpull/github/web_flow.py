"""GitHub's web flow, by which a person proves who they are, and the few calls made with their token."""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

from bellpull.github import models
from bellpull.http import Http, Rejected, Response, Unavailable
from bellpull.value import Value

_TIMEOUT_SECONDS = 5
_REPOS_PER_QUERY = 100
#: With these errors a repository is hidden from the person, as it is before they pass single sign-on.
_NO_ACCESS = ("NOT_FOUND", "FORBIDDEN")


class _Exchange(Value):
    """GitHub refuses a code in the body of a response that reads as a success."""

    access_token: str | None = None
    error: str = "no token"


class WebFlow:
    """Raises the errors of `bellpull.http`. None of them holds a code, a token or the client's secret."""

    def __init__(self, api_url: str, http: Http, client_id: str, client_secret: str, callback: str) -> None:
        self._api_url = api_url
        self._web_url = web_url(api_url)
        self._http = http
        self._client_id = client_id
        self._client_secret = client_secret
        self._callback = callback

    def authorization_url(self, state: str, verifier: str) -> str:
        challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        query = {
            "client_id": self._client_id,
            "redirect_uri": self._callback,
            "state": state,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return f"{self._web_url}/login/oauth/authorize?{urlencode(query)}"

    def token_for(self, code: str, verifier: str) -> str:
        form = {
            "client_id": self._client_id,
            "client_secret": self._client_secret,
            "redirect_uri": self._callback,
            "code": code,
            "code_verifier": verifier,
        }
        answer = self._call("POST", f"{self._web_url}/login/oauth/access_token", data=form).parsed(_Exchange)
        if not answer.access_token:
            raise Rejected(f"GitHub refused the sign-in: {answer.error}", 401)
        return answer.access_token

    def login(self, token: str) -> str:
        return self._call("GET", f"{self._api_url}/user", token).parsed(models.User).login

    def readable(self, token: str, names: Sequence[str]) -> list[int]:
        """Returns the ids of those of the named repositories that the token may read."""
        batches = (
            names[start : start + _REPOS_PER_QUERY] for start in range(0, len(names), _REPOS_PER_QUERY)
        )
        return [repo_id for batch in batches for repo_id in self._readable(token, batch)]

    def revoke(self, token: str) -> None:
        url, login = (
            f"{self._api_url}/applications/{self._client_id}/token",
            (self._client_id, self._client_secret),
        )
        self._call("DELETE", url, auth=login, json={"access_token": token})

    def _readable(self, token: str, names: Sequence[str]) -> list[int]:
        variables, fields = {}, []
        for index, name in enumerate(names):
            variables[f"owner{index}"], _, variables[f"name{index}"] = name.partition("/")
            fields.append(
                f"repo{index}: repository(owner: $owner{index}, name: $name{index}) {{ databaseId }}"
            )
        declared = ", ".join(f"${variable}: String!" for variable in variables)
        body = {"query": f"query({declared}) {{ {' '.join(fields)} }}", "variables": variables}
        url = self._api_url.removesuffix("/v3") + "/graphql"
        result = self._call("POST", url, token, json=body).parsed(models.GraphQLResult)
        if result.data is None or any(error.type not in _NO_ACCESS for error in result.errors):
            raise Unavailable("GitHub did not say which repositories may be read")
        return [repo["databaseId"] for repo in result.data.values() if repo]

    def _call(self, method: str, url: str, token: str | None = None, **arguments: Any) -> Response:
        headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        response = self._http.call(method, url, _TIMEOUT_SECONDS, headers=headers, **arguments)
        if response.status >= 300:
            raise Unavailable(f"{method} {url}: {response.status}")
        return response


def web_url(api_url: str) -> str:
    """Returns the address of GitHub's web pages.

    Enterprise Server has its API under a path, while github.com and ghe.com have it on a host of its own.
    """
    parts = urlsplit(api_url)
    if parts.path:
        return api_url.removesuffix("/api/v3")
    return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}"
