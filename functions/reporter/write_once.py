"""Makes a post happen once, though GitHub has no idempotency key and its response can be lost.

The post is saved as `unknown` before it is sent. Whoever meets it in that state searches GitHub for it,
and sends it again only if it is absent after the sender's lease has run out.
"""

from collections.abc import Callable
from dataclasses import dataclass

from bellpull.github import NewTokenRefused, PermanentlyRejected, UnknownCommit
from bellpull.http import OutcomeUnknown, Rejected, ServiceError
from bellpull.records.base import LEASE_SECONDS, Retry
from bellpull.records.posts import PostId, is_ready, pending_posts
from bellpull.records.request import Post, Request
from bellpull.records.writes import WriteNeed
from bellpull.telemetry import logger

from .context import COMMIT_WAIT_SECONDS, ReportContext


class _HandledElsewhere(Exception):
    """Another invocation has dealt with the post, or has moved the request past it."""


@dataclass(frozen=True)
class GitHubIds:
    """GitHub's ids for what a post created."""

    id: int
    node_id: str | None = None


@dataclass(frozen=True)
class Write:
    """How to make one post."""

    post: PostId
    need: WriteNeed
    send: Callable[[Request], GitHubIds]
    #: Searches GitHub for what an earlier attempt created. It is None if the write does no harm twice.
    find: Callable[[Request], GitHubIds | None] | None


def write_once(reporting: ReportContext, request: Request, write: Write) -> Request:
    """Takes the post as far as it can go now, and returns the request as last saved."""
    post = request.post(write.post.name)
    if post.settled or not is_ready(request, write.post, reporting.clock()) or not reporting.may_call_github:
        return request
    try:
        if post.state == "unknown":
            request = _save(reporting, request, write, _after_searching(reporting, request, write))
            post = request.post(write.post.name)
        is_to_be_sent = post.state == "due" and write.post in pending_posts(request)
        if not is_to_be_sent or not reporting.reserve_write(write.need):
            return request
        request = _save(reporting, request, write, post.replace(state="unknown", sent_at=reporting.clock()))
        return _save(reporting, request, write, _after_sending(reporting, request, write))
    except _HandledElsewhere:
        return reporting.store.load(request)


def _after_searching(reporting: ReportContext, request: Request, write: Write) -> Post:
    """Searches GitHub for a post whose outcome is unknown, and returns its new state.

    Absence counts only if the search began after the lease, when the sender must be dead.
    """
    post, began = request.post(write.post.name), reporting.clock()
    try:
        found = write.find(request) if write.find else None
    except ServiceError as error:
        return _after_failure(reporting, post, error)
    if found:
        return Post(state="done", id=found.id, node_id=found.node_id)
    lease_ends = post.sent_at + LEASE_SECONDS
    if began > lease_ends or not write.find:
        return post.replace(state="due")
    retry = Retry.after(post.retry, began)
    return post.replace(retry=retry.replace(at=min(retry.at, lease_ends)))


def _after_sending(reporting: ReportContext, request: Request, write: Write) -> Post:
    """Sends the post, and returns its new state."""
    name = write.post.name
    try:
        with reporting.budget.sending(write.need):
            created = write.send(request)
    except ServiceError as error:
        if _is_permanent(error, write):
            logger.warning("GitHub will not take the post", extra={"post": name, "error": str(error)})
            return Post(state="dropped")
        post = request.post(name)
        if not isinstance(error, OutcomeUnknown):
            post = post.replace(state="due")
        return _after_failure(reporting, post, error)
    logger.info("Posted", extra={"post": name})
    return Post(state="done", id=created.id, node_id=created.node_id)


def _is_permanent(error: ServiceError, write: Write) -> bool:
    """Returns whether retrying the write is pointless."""
    if isinstance(error, NewTokenRefused):
        return False
    if isinstance(error, PermanentlyRejected):
        return True
    # Nor is an App without the Checks permission worth three days of retries, or a comment that is deleted.
    is_dispensable = write.need.kind in ("check", "reaction")
    return is_dispensable and isinstance(error, Rejected) and error.status in (403, 404)


def _after_failure(reporting: ReportContext, post: Post, error: ServiceError) -> Post:
    """Returns the post with its next retry, or dropped if it has been failing for too long."""
    reporting.note_failure(error)
    if isinstance(error, UnknownCommit):
        missing_since = post.missing_since or reporting.clock()
        if reporting.clock() > missing_since + COMMIT_WAIT_SECONDS:
            return Post(state="dropped")
        post = post.replace(missing_since=missing_since)
    retry = reporting.back_off(post.retry, error)
    return post.replace(retry=retry) if retry else Post(state="dropped")


def _save(reporting: ReportContext, request: Request, write: Write, post: Post) -> Request:
    """Saves the post's new state. Raises `_HandledElsewhere` if it has changed, or has ceased to be due."""
    name = write.post.name

    def with_new_state(latest: Request) -> Request:
        if latest.post(name) != request.post(name) or write.post not in pending_posts(latest):
            raise _HandledElsewhere
        latest = latest.with_posts({name: post})
        return latest.with_event(reporting.clock(), f"{name}: {post.state}") if post.settled else latest

    return reporting.store.update(request, with_new_state)
