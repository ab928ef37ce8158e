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
_LAST_EDITS_QUERY = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on IssueComment { id lastEditedAt } } }"
_REVIEWS_QUERY = """query($ids: [ID!]!, $before: String) { nodes(ids: $ids) { ... on PullRequest {
  id
  reviews(last: 50, before: $before, states: [COMMENTED, APPROVED, CHANGES_REQUESTED]) {
    pageInfo { hasPreviousPage startCursor }
    nodes {
      id fullDatabaseId body url submittedAt lastEditedAt
      commit { oid } author { __typename login } editor { __typename login }
    }
  }
} } }"""
_REACTION_MUTATION = (
    "mutation($id: ID!) { addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId } }"
)


@dataclass(frozen=True)
class Listing(Generic[T]):
    """The result of listing something on GitHub. It is empty if nothing has changed since the given ETag."""

    #: This yields the items of this page and of all later ones, which are fetched as it is read.
    items: Iterator[T]
    #: This is None where an unchanged ETag would not prove that there is nothing new.
    etag: str | None
    #: These are the items of the requested page alone.
    page: tuple[T, ...] = ()
    #: Another page may follow.
    more: bool = False
    #: Nothing has changed since the given ETag.
    unchanged: bool = False
    #: The page was read at this time, by GitHub's clock.
    read_at: float = 0


class Repository:
    """GitHub's API for one repository, which is named as `owner/name`."""

    def __init__(self, github: GitHub, name: str) -> None:
        self._github = github
        self.name = name

    def identity(self) -> RepoRef:
        """Returns the repository's id and its current name."""
        repo = self.description()
        return RepoRef(id=repo.id, name=repo.full_name)

    def description(self) -> models.Repo:
        return self.call("GET", "").parsed(models.Repo)

    def pull(self, number: int) -> Pull:
        response = self.call("GET", f"/pulls/{number}")
        return response.parsed(models.PullRequest).to_observation(self._github.time_of(response))

    def pulls_newest_first(self, etag: str | None, page: int = 1) -> Listing[models.PullRequest]:
        """Lists the open and closed pull requests, most recently updated first."""
        query = {"state": "all", "sort": "updated", "direction": "desc", "per_page": 30}
        return self._list("/pulls", models.Page[models.PullRequest], query, etag, page)

    def force_pushes(self, number: int) -> list[tuple[float, str | None]]:
        """Returns the time and the new head of each force push, oldest first.

        The head is None where GitHub does not give it. A missing time counts as later than any other.
        """
        events = self._list(f"/issues/{number}/timeline", models.Page[models.TimelineEvent], {}).items
        return [
            (event.created_at.timestamp() if event.created_at else float("inf"), event.commit_id)
            for event in events
            if event.event == "head_ref_force_pushed"
        ]

    def role(self, login: str) -> str:
        """Returns the user's role on the repository. A custom role counts as the one that it is based on."""
        try:
            response = self.call("GET", f"/collaborators/{quote(login)}/permission")
        except Rejected as error:
            if error.status == 404:
                return "none"
            raise
        granted = response.parsed(models.Permission)
        if granted.role_name in ("triage", "maintain"):
            return str(granted.role_name)
        return "admin" if granted.permission == "owner" else granted.permission

    def in_team(self, team: str, login: str) -> bool:
        """Returns whether the user is an active member of a team.

        `team` is `org/slug`, or just the slug of a team of the repository's owner.
        """
        org, _, slug = team.lstrip("@").rpartition("/")
        path = f"/orgs/{org or self.name.partition('/')[0]}/teams/{slug}/memberships/{quote(login)}"
        try:
            return self._github.call(self.name, "GET", path).parsed(models.Membership).state == "active"
        except Rejected as error:
            if error.status == 404:
                return False
            raise

    def compare(self, base: str, head: str) -> models.Comparison:
        """Returns what `head` changes since its merge base, with no files if GitHub cannot compare them."""
        began = self._github.clock()
        with suppress(OutcomeUnknown):
            return self._compare(base, head)
        # A comparison that is too large fails every time, and looks like an outage. This cheap call tells
        # the two apart, because in a real outage it raises too.
        self.identity()
        if self._github.clock() < began + _QUICK_FAILURE_SECONDS:
            with suppress(OutcomeUnknown):
                return self._compare(base, head)
        return models.Comparison()

    def branch_contains(self, branch: str, sha: str) -> bool:
        """Returns whether the commit is the branch's tip or one of its ancestors."""
        merge_base = self._compare(branch, sha).merge_base_commit
        return merge_base is not None and merge_base.sha == sha

    def tree(self, sha: str) -> str | None:
        """Returns the SHA of the commit's tree, or None if GitHub does not have it."""
        response = self._get_if_exists(f"/git/commits/{sha}")
        tree = response.parsed(models.GitCommit).tree if response else None
        return tree.sha if tree else None

    def parents(self, sha: str) -> list[str]:
        """Returns the SHAs of the commit's parents, in order, or nothing if GitHub does not have it."""
        response = self._get_if_exists(f"/git/commits/{quote(sha, safe='')}")
        if not response:
            self.identity()  # This raises if it is the whole repository that cannot be seen.
            return []
        return [parent.sha for parent in response.parsed(models.GitCommit).parents]

    def comments(
        self, since: float, pull: int | None = None, etag: str | None = None, page: int = 1
    ) -> Listing[models.Comment]:
        """Lists the comments updated since a time, oldest first, on one pull request or on all of them."""
        query = {"since": datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        path = f"/issues/{pull}/comments" if pull else "/issues/comments"
        return self._list(path, models.Page[models.Comment], query, etag, page)

    def never_edited(self, node_ids: list[str]) -> set[str]:
        """Returns the ids, out of at most 100, of the comments that still exist and were never edited."""
        data = self._github.graphql(self.name, _LAST_EDITS_QUERY, {"ids": node_ids}, tolerate=["NOT_FOUND"])
        nodes = models.CommentNodes.model_validate(data).nodes
        return {node.id for node in nodes if node and not node.last_edited_at}

    def reviews(self, node_ids: list[str], before: str | None = None) -> dict[str, models.Reviews]:
        """Returns the newest page of reviews for each of at most 100 pull requests, by its node id.

        Pending and dismissed reviews are left out. `before` leads to an earlier page of one pull request.
        """
        if not node_ids:
            return {}
        variables = {"ids": node_ids, "before": before}
        data = self._github.graphql(self.name, _REVIEWS_QUERY, variables, tolerate=["NOT_FOUND"])
        return {pull.id: pull.reviews for pull in models.PullNodes.model_validate(data).nodes if pull}

    def comment(self, pull: int, body: str) -> models.Comment:
        """Posts a comment on a pull request."""
        return self.call("POST", f"/issues/{pull}/comments", json={"body": body}).parsed(models.Comment)

    def react(self, comment_id: int) -> int:
        """Adds the `eyes` reaction to a comment unless it is there already, and returns the reaction's id."""
        response = self.call("POST", f"/issues/comments/{comment_id}/reactions", json={"content": "eyes"})
        return response.parsed(models.Reaction).id

    def react_to_review(self, node_id: str) -> None:
        """Adds the `eyes` reaction to a review unless it is there already. REST has no call for this."""
        self._github.graphql(self.name, _REACTION_MUTATION, {"id": node_id})

    def minimize(self, node_ids: list[str]) -> None:
        """Collapses the comments as outdated, all in one request. Deleted ones are passed over."""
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
        if status.url:
            body["target_url"] = status.url
        self.call("POST", f"/statuses/{sha}", json=body)

    def shows(self, sha: str, context: str, status: Status) -> bool:
        """Returns whether the commit's newest status for `context` has this state and description."""
        for response in self._pages(f"/commits/{sha}/status", {}):
            for shown in response.parsed(models.CombinedStatus).statuses or ():
                if shown.context.lower() == context.lower():
                    shown_state = shown.state or shown.status
                    return shown_state == status.state and shown.description == status.description
        return False

    def create_check(self, check: dict[str, Any]) -> int:
        """Creates a check run, and returns its id."""
        return self.call("POST", "/check-runs", json=check).parsed(models.CheckRun).id

    def update_check(self, id: int, check: dict[str, Any]) -> None:
        self.call("PATCH", f"/check-runs/{id}", json={key: check[key] for key in check.keys() - {"head_sha"}})

    def find_check(self, check: dict[str, Any]) -> int | None:
        """Returns the id of the check run with this one's commit, name and `external_id`, or None."""
        query = {"check_name": check["name"], "filter": "all"}
        for response in self._pages(f"/commits/{check['head_sha']}/check-runs", query):
            for found in response.parsed(models.CheckRuns).check_runs:
                if found.external_id == check["external_id"]:
                    return found.id
        return None

    def call(self, method: str, path: str, **arguments: Any) -> Response:
        """Makes a call to a path below the repository's own address in the API."""
        return self._github.call(self.name, method, f"/repos/{self.name}{path}", **arguments)

    def _compare(self, base: str, head: str) -> models.Comparison:
        response = self._get_if_exists(f"/compare/{quote(base)}...{head}", params={"per_page": 1})
        return response.parsed(models.Comparison) if response else models.Comparison()

    def _get_if_exists(self, path: str, **arguments: Any) -> Response | None:
        try:
            return self.call("GET", path, **arguments)
        except Rejected as error:
            if error.status in (404, 422):
                return None
            raise

    def _list(
        self,
        path: str,
        page_type: type[models.Page[T]],
        query: dict[str, Any],
        etag: str | None = None,
        page: int = 1,
    ) -> Listing[T]:
        pages = self._pages(path, query if page == 1 else query | {"page": page}, etag)
        first = next(pages)
        if first.status == 304:
            return Listing(iter(()), etag, unchanged=True)
        listed = tuple(first.parsed(page_type).root)
        later = (item for response in pages for item in response.parsed(page_type).root)
        more = "next" in first.links or len(listed) == _PAGE_SIZE
        # An ETag covers one page. Where new items come last, a full page stays the same as they arrive.
        is_newest_first = "direction" in query
        etag_reveals_new_items = is_newest_first or not more
        return Listing(
            items=chain(listed, later),
            etag=first.headers.get("ETag") if etag_reveals_new_items else None,
            page=listed,
            more=more,
            read_at=self._github.time_of(first),
        )

    def _pages(self, path: str, query: dict[str, Any], etag: str | None = None) -> Iterator[Response]:
        """Yields the response for each page, which is fetched only when it is asked for."""
        headers = {"If-None-Match": etag} if etag else {}
        response = self.call("GET", path, params={"per_page": _PAGE_SIZE} | query, headers=headers)
        yield response
        while "next" in response.links:
            # Only the query is taken: behind a proxy, the link's host may not be the one we call.
            next_query = dict(parse_qsl(urlsplit(response.links["next"]["url"]).query))
            response = self.call("GET", path, params=next_query)
            yield response
