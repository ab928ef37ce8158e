"""The parts of GitHub's payloads that are read, and the message that each becomes."""

import re
from datetime import datetime
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from bellpull.markers import is_marked
from bellpull.messages import Commented, Event, MergeGroupChanged, PullChanged, RepoRef, RerunRequested
from bellpull.value import Value

Sha = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


class Delivery(NamedTuple):
    """What is known of a webhook besides its payload."""

    id: str
    #: This stands in as the time of an event to which GitHub gives none.
    received_at: float


class _User(Value):
    login: str
    type: str = "User"


class _Repository(Value):
    id: int
    full_name: str
    html_url: str = ""


class Webhook(Value):
    """The payload of one kind of event. Each subclass is named after its event."""

    #: The values of `action` that Bellpull acts on.
    actions: ClassVar[tuple[str, ...]]
    action: str
    repository: _Repository
    sender: _User | None = None

    @classmethod
    def ignores(cls, payload: dict[str, Any]) -> bool:
        """Returns whether the payload names an action that Bellpull does not act on.

        This is asked before validation, because GitHub keeps adding actions with payloads of their own.
        """
        action = payload.get("action")
        return isinstance(action, str) and action not in cls.actions

    @property
    def repo(self) -> RepoRef:
        return RepoRef(id=self.repository.id, name=self.repository.full_name)

    @property
    def actor(self) -> str | None:
        return self.sender.login if self.sender else None

    def message(self, delivery: Delivery) -> Event | None:
        """Returns the message for the dispatcher, or None if there is nothing to do."""
        raise NotImplementedError

    def _rerun_message(
        self, delivery: Delivery, sha: str, check: str | None = None, everything: bool = False
    ) -> RerunRequested:
        return RerunRequested(
            repo=self.repo,
            at=delivery.received_at,
            actor=self.actor,
            delivery=delivery.id,
            sha=sha,
            check=check,
            everything=everything,
        )


class _Issue(Value):
    number: int
    #: GitHub treats a pull request as an issue, and only this field tells them apart.
    pull_request: dict[str, Any] | None = None


class _Comment(Value):
    id: int
    body: str | None
    user: _User | None = None
    html_url: str = ""
    created_at: datetime


class IssueComment(Webhook):
    actions = ("created",)
    issue: _Issue
    comment: _Comment

    def message(self, delivery: Delivery) -> Event | None:
        comment = self.comment
        if self.issue.pull_request is None or not comment.user or not comment.body:
            return None
        if is_marked(comment.body):
            return None  # It is one of Bellpull's own.
        return Commented(
            repo=self.repo,
            at=comment.created_at.timestamp(),
            actor=comment.user.login,
            pull=self.issue.number,
            comment_id=comment.id,
            by_bot=comment.user.type == "Bot",
            body=comment.body,
            url=comment.html_url,
        )


class _Branch(Value):
    sha: Sha
    ref: str


class _Stack(Value):
    base: _Branch


class _Pull(Value):
    number: int
    head: _Branch
    base: _Branch
    stack: _Stack | None = None
    updated_at: datetime


class _Label(Value):
    name: str


class PullRequest(Webhook):
    actions = (
        "opened",
        "synchronize",
        "synchronized",  # Gitea's spelling.
        "reopened",
        "ready_for_review",
        "closed",
        "edited",
        "stacked",
        "labeled",
        "unlabeled",
    )
    pull_request: _Pull
    #: What an `edited` action changed, by field.
    changes: dict[str, Any] | None = None
    #: The stack that a `stacked` pull request has joined.
    stack: _Stack | None = None
    #: The label that was added or removed. GitHub does not promise to name it.
    label: _Label | None = None

    def message(self, delivery: Delivery) -> Event | None:
        changes = self.changes or {}
        is_retarget = "base" in changes or "ref" in changes
        if self.action == "edited" and not is_retarget:
            return None
        pull = self.pull_request
        stack = pull.stack or self.stack
        base = stack.base.ref if stack else pull.base.ref
        action: Any = self.action.replace("synchronized", "synchronize")
        at = pull.updated_at.timestamp()
        if action == "stacked":
            if base == pull.base.ref:
                return None
            # Joining a stack is a retarget to the stack's base, which `updated_at` may not show.
            action, at = "edited", max(at, delivery.received_at)
        return PullChanged(
            repo=self.repo,
            at=at,
            actor=self.actor,
            pull=pull.number,
            action=action,
            head=pull.head.sha,
            base=base,
            delivery=delivery.id,
            label=self.label.name if self.label else None,
        )


class _Review(Value):
    id: int
    node_id: str = ""
    body: str | None
    user: _User | None = None
    html_url: str = ""
    commit_id: Sha | None = None
    submitted_at: datetime | None = None


class _ReviewedPull(Value):
    number: int


class PullRequestReview(Webhook):
    actions = ("submitted",)
    pull_request: _ReviewedPull
    review: _Review

    def message(self, delivery: Delivery) -> Event | None:
        review = self.review
        # A lone comment on a line arrives as a review without a body.
        if not review.user or not review.body or is_marked(review.body):
            return None
        return Commented(
            repo=self.repo,
            at=review.submitted_at.timestamp() if review.submitted_at else delivery.received_at,
            actor=review.user.login,
            pull=self.pull_request.number,
            comment_id=review.id,
            by_bot=review.user.type == "Bot",
            body=review.body,
            url=review.html_url,
            reviewed_commit=review.commit_id,
            node_id=review.node_id,
        )


class _Check(Value):
    head_sha: Sha
    external_id: str | None = None


class _Button(Value):
    identifier: str = ""


class CheckRun(Webhook):
    actions = ("rerequested", "requested_action")
    check_run: _Check
    requested_action: _Button = _Button.model_construct()

    def message(self, delivery: Delivery) -> Event | None:
        button = self.requested_action.identifier if self.action == "requested_action" else "rerun"
        external_id = self.check_run.external_id or ""
        # The id of one of Bellpull's check runs names its subject, its request and its pipeline.
        is_ours = re.fullmatch(r"pull/[0-9]{1,12} \S{1,99} \S{1,99}", external_id)
        if not is_ours or button not in ("rerun", "rerun-everything"):
            return None
        everything = button == "rerun-everything"
        return self._rerun_message(delivery, self.check_run.head_sha, external_id, everything)


class CheckSuite(Webhook):
    actions = ("rerequested",)
    check_suite: _Check

    def message(self, delivery: Delivery) -> Event | None:
        return self._rerun_message(delivery, self.check_suite.head_sha)


class _Group(Value):
    head_sha: Sha
    head_ref: str
    base_ref: str


class MergeGroup(Webhook):
    actions = ("checks_requested", "destroyed")
    merge_group: _Group
    #: Why the group was destroyed: `merged`, `invalidated` or `dequeued`.
    reason: str | None = None

    def message(self, delivery: Delivery) -> Event | None:
        group = self.merge_group
        # Only the name of the group's branch tells which pull request it ends with.
        pull_number = re.search(r"/pr-([0-9]{1,12})-[0-9a-f]+$", group.head_ref)
        return MergeGroupChanged(
            repo=self.repo,
            at=delivery.received_at,
            actor=self.actor,
            sha=group.head_sha,
            ref=group.head_ref.removeprefix("refs/heads/"),
            base=group.base_ref.removeprefix("refs/heads/"),
            pull=int(pull_number[1]) if pull_number else None,
            destroyed=self.action == "destroyed",
            merged=self.reason == "merged",
            repo_url=self.repository.html_url,
        )


#: By the value of the header `X-GitHub-Event`.
WEBHOOKS: dict[str, type[Webhook]] = {
    "issue_comment": IssueComment,
    "pull_request": PullRequest,
    "pull_request_review": PullRequestReview,
    "check_run": CheckRun,
    "check_suite": CheckSuite,
    "merge_group": MergeGroup,
}
