"""Posts a request's replies. `bellpull.records.posts` says which are due, and `_write_for` what each says."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from bellpull.aws.store import skipping_unreadable
from bellpull.markers import marker
from bellpull.messages import Commented
from bellpull.records.commit import Commit
from bellpull.records.posts import NOTICE, PostId, ReplyKind, carrier_of, must_wait, need_of, pending_posts
from bellpull.records.request import Post, Request
from bellpull.replies.comments import acknowledgement, closing
from bellpull.replies.early_notice import early_notice
from bellpull.telemetry import emit_metric

from .context import ReportContext
from .folding import fold_outdated
from .write_once import GitHubIds, Write, write_once

#: The search for a comment starts this much early, in case GitHub's clock differs from ours.
_CLOCK_SLACK_SECONDS = 600
_CLOSING = PostId(ReplyKind.CLOSING)


def post_replies(reporting: ReportContext, request: Request) -> Request:
    """Makes the request's pending replies in order, and returns the request as last saved."""
    request = _merge_if_short_of_room(reporting, request)
    for post in pending_posts(request):
        if not isinstance(post.kind, ReplyKind) or must_wait(post, pending_posts(request)):
            continue
        request = write_once(reporting, request, _write_for(reporting, request, post.kind))
        # A notice whose response was lost may be found only after the closing comment.
        if post in (NOTICE, _CLOSING) and _is_posted(request, post) and _is_posted(request, _CLOSING):
            fold_outdated(reporting, request)
    return request


def _is_posted(request: Request, post: PostId) -> bool:
    return request.post(post.name).state == "done"


def _write_for(reporting: ReportContext, request: Request, kind: ReplyKind) -> Write:
    """Says how each kind of reply is worded and sent. mypy checks that no kind is missing."""
    post = PostId(kind)
    match kind:
        case ReplyKind.ANSWER:
            reply = _Comment(reporting, post, _answer, _emit_seconds_to_acknowledge)
        case ReplyKind.ACKNOWLEDGEMENT:
            reply = _Comment(reporting, post, acknowledgement, _emit_seconds_to_acknowledge)
        case ReplyKind.REACTION:
            # GitHub keeps one reaction of a kind for each account, so sending it twice does no harm.
            return Write(post, need_of(request, post), send=partial(_react, reporting), find=None)
        case ReplyKind.NOTICE:
            reply = _Comment(reporting, post, partial(_notice, reporting))
        case ReplyKind.CLOSING:
            reply = _Comment(reporting, post, partial(_closing, reporting), _emit_seconds_to_report)
        case _:
            assert_never(kind)
    return Write(post, need_of(request, post), send=reply.send, find=reply.find)


def _react(reporting: ReportContext, request: Request) -> GitHubIds:
    comment = request.trigger
    assert isinstance(comment, Commented)
    if comment.node_id is not None:
        reporting.github.react_to_review(comment.node_id)
    else:
        reporting.github.react(comment.comment_id)
    _emit_seconds_to_acknowledge(request, reporting.clock())
    return GitHubIds(comment.comment_id)


def _answer(request: Request) -> str:
    assert request.answer
    return request.answer


def _notice(reporting: ReportContext, request: Request) -> str:
    reports = {}
    for run in request.runs:
        load = reporting.load_report if run.has_ended_badly else reporting.load_early_report
        if report := load(request, run):
            reports[run.pipeline] = report
    commit = reporting.store.load(Commit(repo=request.repo, sha=request.sha))
    return early_notice(request, reports, reporting.settings, _overtakers(reporting, request, commit))


def _closing(reporting: ReportContext, request: Request) -> str:
    reports = {
        run.pipeline: report for run in request.runs if (report := reporting.load_report(request, run))
    }
    commit = reporting.store.load(Commit(repo=request.repo, sha=request.sha))
    overtakers = _overtakers(reporting, request, commit)
    return closing(request, reports, reporting.settings, commit.rejection_for(request), overtakers)


def _overtakers(reporting: ReportContext, request: Request, commit: Commit) -> dict[str, Request]:
    """Returns, for each pipeline that ended badly, the newer request that decides its status, if any does."""
    pipelines = {run.pipeline for run in request.runs if run.progress in ("failed", "unbuilt", "lost")}
    overtakers = {}
    for claim in commit.claims:
        if claim.subject != request.subject or claim.rank <= request.rank or claim.pipeline not in pipelines:
            continue
        with skipping_unreadable():
            if newer := reporting.store.get(Request, request.sibling_key(claim.request)):
                overtakers[claim.pipeline] = newer
    return overtakers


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
    on_sent: Callable[[Request, float], None] | None = None

    def send(self, request: Request) -> GitHubIds:
        assert request.pull
        body = f"{self.wording(request)}\n\n{marker(request.id, self.post.name)}"
        comment = self.reporting.github.comment(request.pull, body)
        if self.on_sent:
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
