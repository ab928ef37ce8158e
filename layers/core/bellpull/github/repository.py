"""The calls that Bellpull makes about one repository."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, quote, urlsplit

from bellpull.github import models
from bellpull.github.api import GitHub
from bellpull.http import OutcomeUnknown, Rejected, Response
from bellpull.messages import RepoRef
from bellpull.records.commit import Status
from bellpull.records.observations import Pull

T = TypeVar("T")

_PAGE_SIZE = 100
#: A comparison that failed sooner than this did not run out of time, so a second try may work.
_QUICK_FAILURE_SECONDS = 5
_LAST_EDITS = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on IssueComment { id lastEditedAt } } }"


@dataclass(frozen=True)
class Listing(Generic[T]):
    """Empty if the ETag still held. Later pages are fetched as `items` is read."""

    items: Iterator[T]
    etag: str | None
    #: The items of the page that was asked for, alone.
    page: tuple[T, ...] = ()
    #: Another page may follow.
    more: bool = False
    #: The ETag still held.
    unchanged: bool = False
    #: When the page was read, by GitHub's clock.
    read_at: float = 0


class Repository:
    def __init__(self, github: GitHub, name: str) -> None:
        self._github = github
        self.name = name

    def identity(self) -> RepoRef:
        repo = self.call("GET", "").parsed(models.Repo)
        return RepoRef(id=repo.id, name=repo.full_name)

    def pull(self, number: int) -> Pull:
        answer = self.call("GET", f"/pulls/{number}")
        return answer.parsed(models.PullRequest).to_observation(self._github.time_of(answer))

    def pulls_newest_first(self, etag: str | None, page: int = 1) -> Listing[models.PullRequest]:
        query = {"state": "all", "sort": "updated", "direction": "desc", "per_page": 30}
        return self._list("/pulls", models.Page[models.PullRequest], query, etag, page)

    def force_pushes(self, number: int) -> list[tuple[float, str | None]]:
        """When, and to which commit where GitHub tells; oldest first."""
        events = self._list(f"/issues/{number}/timeline", models.Page[models.TimelineEvent], {}).items
        return [
            (event.created_at.timestamp() if event.created_at else float("inf"), event.commit_id)
            for event in events
            if event.event == "head_ref_force_pushed"
        ]

    def role(self, login: str) -> str:
        """A custom role counts as the level that it is based on."""
        try:
            answer = self.call("GET", f"/collaborators/{quote(login)}/permission")
        except Rejected as error:
            if error.status == 404:
                return "none"
            raise
        granted = answer.parsed(models.Permission)
        if granted.role_name in ("triage", "maintain"):
            return str(granted.role_name)
        return "admin" if granted.permission == "owner" else granted.permission

    def in_team(self, team: str, login: str) -> bool:
        """`team` is `org/slug`, or a slug of the repository's owner."""
        org, _, slug = team.lstrip("@").rpartition("/")
        path = f"/orgs/{org or self.name.partition('/')[0]}/teams/{slug}/memberships/{quote(login)}"
        try:
            return self._github.call(self.name, "GET", path).parsed(models.Membership).state == "active"
        except Rejected as error:
            if error.status == 404:
                return False
            raise

    def compare(self, base: str, head: str) -> models.Comparison:
        """What `head` changes since its merge base. It lists no files if GitHub cannot compare the two."""
        began = self._github.clock()
        with suppress(OutcomeUnknown):
            return self._compare(base, head)
        # A comparison that is too large fails every time, and looks like an outage. In one, this fails too.
        self.identity()
        if self._github.clock() < began + _QUICK_FAILURE_SECONDS:
            with suppress(OutcomeUnknown):
                return self._compare(base, head)
        return models.Comparison()

    def tree(self, sha: str) -> str | None:
        answer = self._unless_gone(f"/git/commits/{sha}")
        tree = answer.parsed(models.GitCommit).tree if answer else None
        return tree.sha if tree else None

    def comments(
        self, since: float, pull: int | None = None, etag: str | None = None, page: int = 1
    ) -> Listing[models.Comment]:
        """Those updated since then, on one pull request or in the whole repository; oldest first."""
        query = {"since": datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        path = f"/issues/{pull}/comments" if pull else "/issues/comments"
        return self._list(path, models.Page[models.Comment], query, etag, page)

    def never_edited(self, node_ids: list[str]) -> set[str]:
        """Of up to 100 comments, those that still exist and say what was posted."""
        data = self._github.graphql(self.name, _LAST_EDITS, {"ids": node_ids}, tolerate=["NOT_FOUND"])
        nodes = models.CommentNodes.model_validate(data).nodes
        return {node.id for node in nodes if node and not node.last_edited_at}

    def comment(self, pull: int, body: str) -> models.Comment:
        return self.call("POST", f"/issues/{pull}/comments", json={"body": body}).parsed(models.Comment)

    def minimize(self, node_ids: list[str]) -> None:
        """One request for them all. Those that were deleted are passed over."""
        ids = {f"id{index}": node_id for index, node_id in enumerate(node_ids)}
        declarations = ", ".join(f"${name}: ID!" for name in ids)
        mutations = " ".join(
            f"{name}: minimizeComment(input: {{subjectId: ${name}, classifier: OUTDATED}})"
            " { clientMutationId }"
            for name in ids
        )
        query = f"mutation({declarations}) {{ {mutations} }}"
        self._github.graphql(self.name, query, ids, tolerate=["NOT_FOUND"])

    def set_status(self, sha: str, context: str, status: Status) -> None:
        body = {"context": context, "state": status.state, "description": status.description}
        self.call("POST", f"/statuses/{sha}", json=body | ({"target_url": status.url} if status.url else {}))

    def shows(self, sha: str, context: str, status: Status) -> bool:
        for answer in self._pages(f"/commits/{sha}/status", {}):
            for shown in answer.parsed(models.CombinedStatus).statuses or ():
                if shown.context.lower() == context.lower():
                    return (shown.state or shown.status, shown.description) == (
                        status.state,
                        status.description,
                    )
        return False

    def create_check(self, check: dict[str, Any]) -> int:
        return self.call("POST", "/check-runs", json=check).parsed(models.CheckRun).id

    def update_check(self, id: int, check: dict[str, Any]) -> None:
        self.call("PATCH", f"/check-runs/{id}", json={key: check[key] for key in check.keys() - {"head_sha"}})

    def find_check(self, check: dict[str, Any]) -> int | None:
        query = {"check_name": check["name"], "filter": "all"}
        for answer in self._pages(f"/commits/{check['head_sha']}/check-runs", query):
            for found in answer.parsed(models.CheckRuns).check_runs:
                if found.external_id == check["external_id"]:
                    return found.id
        return None

    def call(self, method: str, path: str, **arguments: Any) -> Response:
        return self._github.call(self.name, method, f"/repos/{self.name}{path}", **arguments)

    def _compare(self, base: str, head: str) -> models.Comparison:
        answer = self._unless_gone(f"/compare/{quote(base)}...{head}", params={"per_page": 1})
        return answer.parsed(models.Comparison) if answer else models.Comparison()

    def _unless_gone(self, path: str, **arguments: Any) -> Response | None:
        try:
            return self.call("GET", path, **arguments)
        except Rejected as error:
            if error.status in (404, 422):
                return None
            raise

    def _list(
        self,
        path: str,
        shape: type[models.Page[T]],
        query: dict[str, Any],
        etag: str | None = None,
        page: int = 1,
    ) -> Listing[T]:
        pages = self._pages(path, query if page == 1 else query | {"page": page}, etag)
        first = next(pages)
        if first.status == 304:
            return Listing(iter(()), etag, unchanged=True)
        listed = tuple(first.parsed(shape).root)
        later = (item for answer in pages for item in answer.parsed(shape).root)
        # An ETag covers one page. Where new items come last, a full page stays the same as they arrive.
        more = "next" in first.links or len(listed) == _PAGE_SIZE
        shows_news = not more or "direction" in query
        return Listing(
            items=chain(listed, later),
            etag=first.headers.get("ETag") if shows_news else None,
            page=listed,
            more=more,
            read_at=self._github.time_of(first),
        )

    def _pages(self, path: str, query: dict[str, Any], etag: str | None = None) -> Iterator[Response]:
        headers = {"If-None-Match": etag} if etag else {}
        answer = self.call("GET", path, params={"per_page": _PAGE_SIZE} | query, headers=headers)
        yield answer
        while "next" in answer.links:
            # Only the query is taken: behind a proxy, the link's host may not be the one we call.
            answer = self.call(
                "GET", path, params=dict(parse_qsl(urlsplit(answer.links["next"]["url"]).query))
            )
            yield answer
