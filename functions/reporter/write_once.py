"""Makes a write happen once, though GitHub has no idempotency key and its answer can be lost."""

from collections.abc import Callable
from dataclasses import dataclass

from bellpull.github import NewTokenRefused, PermanentlyRejected, UnknownCommit
from bellpull.http import OutcomeUnknown, Rejected, ServiceError
from bellpull.records.base import LEASE_SECONDS, Retry, is_due
from bellpull.records.request import Post, Request
from bellpull.records.writes import WriteNeed
from bellpull.telemetry import logger

from .context import COMMIT_WAIT, ReportContext


class _Overtaken(Exception):
    """Another invocation has dealt with the post."""


@dataclass(frozen=True)
class Write:
    name: str
    need: WriteNeed
    #: Both give GitHub's id and node id. `find` is None for a write that does no harm twice.
    send: Callable[[Request], tuple[int, str | None]]
    find: Callable[[Request], tuple[int, str | None] | None] | None


def write_once(desk: ReportContext, request: Request, write: Write) -> Request:
    post = request.post(write.name)
    if post.settled or not is_due(post.retry, desk.clock()) or not desk.is_open:
        return request
    try:
        if post.state == "unknown":
            request = _record(desk, request, write, _after_looking(desk, request, write))
            post = request.post(write.name)
        if post.state != "due" or not desk.spend(write.need):
            return request
        request = _record(desk, request, write, post.replace(state="unknown", sent_at=desk.clock()))
        return _record(desk, request, write, _after_sending(desk, request, write))
    except _Overtaken:
        return desk.store.load(request)


def _after_looking(desk: ReportContext, request: Request, write: Write) -> Post:
    """Absence counts only in a look begun when the sender must be dead."""
    post, began = request.post(write.name), desk.clock()
    try:
        found = write.find(request) if write.find else None
    except ServiceError as error:
        return _failed(desk, post, error)
    if found:
        return Post(state="done", id=found[0], node_id=found[1])
    if began > post.sent_at + LEASE_SECONDS or not write.find:
        return post.replace(state="due")
    retry = Retry.after(post.retry, began)
    return post.replace(retry=retry.replace(at=min(retry.at, post.sent_at + LEASE_SECONDS)))


def _after_sending(desk: ReportContext, request: Request, write: Write) -> Post:
    post = request.post(write.name)
    try:
        with desk.budget.sending(write.need):
            id, node_id = write.send(request)
    except ServiceError as error:
        if _is_final(error, write):
            logger.warning("GitHub will not take the post", extra={"post": write.name, "error": str(error)})
            return Post(state="dropped")
        return _failed(desk, post if isinstance(error, OutcomeUnknown) else post.replace(state="due"), error)
    logger.info("Posted", extra={"post": write.name})
    return Post(state="done", id=id, node_id=node_id)


def _is_final(error: ServiceError, write: Write) -> bool:
    """An App without the Checks permission is not worth three days of retries either."""
    if isinstance(error, NewTokenRefused):
        return False
    no_checks = write.name.startswith("check") and isinstance(error, Rejected) and error.status in (403, 404)
    return no_checks or isinstance(error, PermanentlyRejected)


def _failed(desk: ReportContext, post: Post, error: ServiceError) -> Post:
    desk.heed(error)
    if isinstance(error, UnknownCommit):
        missing_since = post.missing_since or desk.clock()
        if desk.clock() > missing_since + COMMIT_WAIT:
            return Post(state="dropped")
        post = post.replace(missing_since=missing_since)
    retry = desk.back_off(post.retry, error)
    return post.replace(retry=retry) if retry else Post(state="dropped")


def _record(desk: ReportContext, request: Request, write: Write, post: Post) -> Request:
    def change(latest: Request) -> Request:
        if latest.post(write.name) != request.post(write.name):
            raise _Overtaken
        latest = latest.replace(posts=latest.posts | {write.name: post})
        return latest.with_event(desk.clock(), f"{write.name}: {post.state}") if post.settled else latest

    return desk.store.update(request, change)
