"""What an endpoint is given, and how it is declared."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeVar
from urllib.parse import urlencode

from werkzeug.wrappers import Request

from ..accounts import Caller, grants
from ..errors import Json, Refusal, invalid, not_for_integration, not_found
from ..git import Commit
from ..repos import Repo

if TYPE_CHECKING:
    from ..service import GitHub

T = TypeVar("T")

# Stands for both `/repos/{owner}/{name}` and `/repositories/{id}`.
REPO = "{repo}"


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    view: Callable[..., object]
    permission: str | None = None
    """An installation needs this permission, at the read level for a GET and otherwise at the write level."""
    auth: Literal["token", "jwt", "none"] = "token"
    resource: Literal["core", "graphql"] | None = "core"
    """A request counts against this primary limit."""

    @property
    def creates_content(self) -> bool:
        return self.method != "GET" and self.auth == "token"


@dataclass
class Call:
    """One request to an endpoint, with its caller and the headers of its response."""

    github: GitHub
    request: Request
    caller: Caller = field(default_factory=lambda: Caller("anonymous"))
    headers: dict[str, str] = field(default_factory=dict)
    """These headers go into the response."""
    found_existing: bool = False
    """What a POST was to create was there already, so the response is a 200 and not a 201."""

    @cached_property
    def body(self) -> Json:
        try:
            body = json.loads(self.request.get_data() or b"{}")
            # JSON can hold half of a surrogate pair, which no response or webhook could then encode.
            json.dumps(body, ensure_ascii=False).encode()
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None
        if not isinstance(body, dict):
            raise Refusal(400, "Body should be a JSON object")
        return body

    def arg(self, name: str, default: str = "") -> str:
        return self.request.args.get(name) or default

    def since(self) -> int:
        return parse_time(self.arg("since"), "since") if self.arg("since") else 0

    def page(self, items: Sequence[T], size: int = 30) -> Sequence[T]:
        """Returns the requested page of `items`, and sets the `Link` header."""
        args = self.request.args
        asked = args.get("per_page", 0, type=int)
        size = min(asked, 100) if asked > 0 else size
        number, last = max(args.get("page", 1, type=int), 1), math.ceil(len(items) / size)
        pages = {"prev": number - 1, "first": 1} if number > 1 else {}
        if number < last:
            pages |= {"next": number + 1, "last": last}
        if pages:
            self.headers["Link"] = ", ".join(
                f'<{self.request.base_url}?{urlencode({**args.to_dict(), "page": page})}>; rel="{relation}"'
                for relation, page in pages.items()
            )
        return items[(number - 1) * size : number * size]

    def reaches(self, repo: Repo) -> bool:
        """Returns whether the caller can see the repository at all."""
        caller = self.caller
        if (
            caller.through
            and repo.private
            and not self.github.accounts.installation(repo.owner, caller.through)
        ):
            return False
        if caller.installation is None:
            return caller.is_app_itself or repo.access(caller.login)[1] != "none"
        selected = caller.repo_ids is None or repo.id in caller.repo_ids
        return selected and caller.installation.owner.lower() == repo.owner.lower()

    def may(self, level: str, *permissions: str) -> bool:
        """Returns whether the caller's App has one of these permissions. Roles govern a user with no App."""
        caller = self.caller
        if caller.through:
            return any(grants(caller.through.permissions, name, level) for name in permissions)
        return not caller.installation or any(grants(caller.permissions, name, level) for name in permissions)

    def need(self, level: str, *permissions: str) -> None:
        if not self.may(level, *permissions):
            raise not_for_integration()

    def need_commit(self, repo: Repo, sha: str) -> None:
        if sha not in repo.history.commits or self.github.is_hidden(sha):
            raise Refusal(422, f"No commit found for SHA: {sha}")

    def can_push(self, repo: Repo) -> bool:
        return self.caller.installation is not None or repo.can_push(self.caller.login)


def encode(payload: object) -> bytes:
    return json.dumps(payload, separators=(",", ":")).encode()


def found(value: T | None) -> T:
    """Returns the value, or refuses the request with a 404 if it is None."""
    if value is None:
        raise not_found()
    return value


def commit_at(repo: Repo, ref: str) -> Commit:
    if commit := repo.resolve(ref):
        return commit
    raise Refusal(422, f"No commit found for SHA: {ref}")


def parse_time(value: object, name: str) -> int:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise Refusal(422, f"The {name} parameter needs to be in ISO 8601 format.") from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def text(resource: str, fields: Json, name: str, limit: int | None = None) -> str | None:
    value = fields.get(name)
    if value is not None and not isinstance(value, str):
        raise invalid(resource, name, "is not a string")
    if value and limit and len(value) > limit:
        raise invalid(resource, name, f"is too long (maximum is {limit} characters)")
    return value


def required_text(resource: str, fields: Json, name: str, limit: int | None = None) -> str:
    value = text(resource, fields, name, limit)
    if not value or value.isspace():
        raise invalid(resource, name, "cannot be blank")
    return value


def choice(resource: str, fields: Json, name: str, choices: Sequence[str]) -> str | None:
    value = text(resource, fields, name)
    if value is not None and value not in choices:
        raise invalid(resource, name, "is not included in the list")
    return value


def link(resource: str, fields: Json, name: str) -> str | None:
    value = text(resource, fields, name)
    if value and not value.startswith(("http://", "https://")):
        raise invalid(resource, name, "must use http(s) scheme")
    return value
