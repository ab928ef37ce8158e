"""Posts a request's replies. `bellpull.records.posts` says which are due, and `_write_for` what each says."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from bellpull.markers import marker
from bellpull.records.commit import Commit
from bellpull.records.posts import PostId, ReplyKind, carrier_of, must_wait, need_of, pending_posts
from bellpull.records.request import Post, Request
from bellpull.replies.comments import acknowledgement, closing
from bellpull.telemetry import emit_metric

from .context import ReportContext
from .folding import fold_outdated
from .write_once import GitHubIds, Write, write_once

#: The search for a comment starts this much early, in case GitHub's clock differs from ours.
_CLOCK_SLACK_SECONDS = 600


def post_replies(reporting: ReportContext, request: Request) -> Request:
    """Makes the request's pending replies in order, and returns the request as last saved."""
    request = _merge_if_short_of_room(reporting, request)
    for post in pending_posts(request):
        if not isinstance(post.kind, ReplyKind) or must_wait(post, pending_posts(request)):
            continue
        request = write_once(reporting, request, _write_for(reporting, request, post.kind))
        if post.kind is ReplyKind.CLOSING and request.post(post.name).state == "done":
            fold_outdated(reporting, request)
    return request


def _write_for(reporting: ReportContext, request: Request, kind: ReplyKind) -> Write:
    """Says how each kind of reply is worded and sent. mypy checks that no kind is missing."""
    post = PostId(kind)
    match kind:
        case ReplyKind.ANSWER:
            reply = _Comment(reporting, post, _answer, _emit_seconds_to_acknowledge)
        case ReplyKind.ACKNOWLEDGEMENT:
            reply = _Comment(reporting, post, acknowledgement, _emit_seconds_to_acknowledge)
        case ReplyKind.CLOSING:
            reply = _Comment(reporting, post, partial(_closing, reporting), _emit_seconds_to_report)
        case _:
            assert_never(kind)
    return Write(post, need_of(request, post), send=reply.send, find=reply.find)


def _answer(request: Request) -> str:
    assert request.answer
    return request.answer


def _closing(reporting: ReportContext, request: Request) -> str:
    reports = {
        run.pipeline: report for run in request.runs if (report := reporting.load_report(request, run))
    }
    commit = reporting.store.load(Commit(repo=request.repo, sha=request.sha))
    return closing(request, reports, reporting.settings, commit.rejection_for(request))


def _emit_seconds_to_acknowledge(request: Request, now: float) -> None:
    emit_metric("SecondsToAcknowledge", now - request.received_at)


def _emit_seconds_to_report(request: Request, now: float) -> None:
    if ends_of_builds := [run.outcome.at for run in request.runs if run.outcome and run.build]:
        emit_metric("SecondsToReport", now - max(ends_of_builds))


@dataclass(frozen=True)
class _Comment:
    """A reply that is a comment on the pull request. It ends with a marker, by which it can be found."""

    reporting: ReportContext
    post: PostId
    wording: Callable[[Request], str]
    #: Called with the request and the time once GitHub has taken the comment.
    on_sent: Callable[[Request, float], None]

    def send(self, request: Request) -> GitHubIds:
        assert request.pull
        body = f"{self.wording(request)}\n\n{marker(request.id, self.post.name)}"
        comment = self.reporting.github.comment(request.pull, body)
        self.on_sent(request, self.reporting.clock())
        return GitHubIds(comment.id, comment.node_id)

    def find(self, request: Request) -> GitHubIds | None:
        since = request.received_at - _CLOCK_SLACK_SECONDS
        for comment in self.reporting.github.comments(since, request.pull).items:
            if not comment.body.rstrip().endswith(marker(request.id, self.post.name)):
                continue
            # Anyone can paste a marker, so the author must be the bot.
            if comment.user and comment.user.login.lower() == self.reporting.bot_login.lower():
                return GitHubIds(comment.id, comment.node_id)
        return None


def _merge_if_short_of_room(reporting: ReportContext, request: Request) -> Request:
    """Merges a reply into a later one that can carry it, if the budget has room only for the later one."""
    budget, pending = reporting.budget, pending_posts(request)
    for post in pending:
        carrier = carrier_of(post, pending)
        if (
            carrier
            and budget.affords(need_of(request, carrier))
            and not budget.affords(need_of(request, post))
        ):
            request = reporting.store.update(request, partial(_with_merged, post))
    return request


def _with_merged(post: PostId, request: Request) -> Request:
    """A post that may already have been sent is left as it is."""
    if request.post(post.name).state != "due":
        return request
    return request.with_posts({post.name: Post(state="merged")})
