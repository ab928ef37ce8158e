"""The table of the kinds of post: when each is due, what it must follow, and its priority.

A post is a write to GitHub that a request makes once, such as a comment. Statuses are not posts, for they
are computed afresh and may be written again.

To add a kind of reply, add a member to `ReplyKind` and a row to `POST_RULES`. mypy then asks for its wording
in `reporter.posts`, which cannot be named here because records may not import replies.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from bellpull.messages import Commented
from bellpull.records import writes
from bellpull.records.base import is_due
from bellpull.records.run import Run
from bellpull.records.writes import WriteKind, WriteNeed

if TYPE_CHECKING:
    # A request asks this module which posts it has yet to make.
    from bellpull.records.request import Request

#: A failure is told early only if the rest is still running this long after it was seen. Many builds publish
#: their tests just before they end, and then the closing comment says it all.
EARLY_DELAY_SECONDS = 20


class ReplyKind(StrEnum):
    """What the bot says on a pull request. The values are stored, in requests and in comments' markers."""

    #: The only reply to a request that starts nothing, such as `help` or a refused command.
    ANSWER = "answer"
    ACKNOWLEDGEMENT = "ack"
    #: In the compact style, a reaction to the command takes the acknowledgement's place.
    REACTION = "reaction"
    #: The comment that reports the request's first failure while the rest runs on.
    NOTICE = "notice"
    #: The comment that says how the request ended.
    CLOSING = "closing"


class CheckKind(StrEnum):
    """The writes to a run's check run. The values are stored, and `replies.checks` renders them."""

    OPENING = "check"
    #: It names what has failed so far in a build that still runs.
    UPDATE = "check-early"
    COMPLETION = "check-end"


PostKind = ReplyKind | CheckKind


class PostId(NamedTuple):
    """Identifies one of a request's posts."""

    kind: PostKind
    #: The run's pipeline, for the kinds that each run makes.
    pipeline: str = ""

    @property
    def name(self) -> str:
        """The post's key in `Request.posts`, which also appears in its marker and in logs."""
        return f"{self.kind}:{self.pipeline}" if self.kind in _RUN_RULES else str(self.kind)


@dataclass(frozen=True)
class _OncePerRequest:
    """The rules for a kind of post that speaks for the whole request."""

    is_due: Callable[[Request], bool]
    need: WriteNeed
    #: While a post of one of these kinds is pending, this one waits.
    follows: tuple[PostKind, ...] = ()
    #: The post that carries this one's words if both are pending and the budget has room only for that one.
    merges_into: ReplyKind | None = None
    #: Whether the comment is minimised once the verdict of a newer request outdates it.
    foldable: bool = False
    #: The time before which the post is not made, although it is due.
    not_before: Callable[[Request], float] = lambda _: 0


@dataclass(frozen=True)
class _OncePerRun:
    """The rules for a kind of post that each of a request's runs makes."""

    is_due: Callable[[Request, Run], bool]
    need: Callable[[Request, Run], WriteNeed]
    #: While the same run's post of one of these kinds is pending, this one waits.
    follows: tuple[PostKind, ...] = ()


def _is_answered(request: Request) -> bool:
    return request.state == "answered"


def _is_accepted_command(request: Request) -> bool:
    return request.state == "accepted" and not request.automatic


def _needs_acknowledgement(request: Request) -> bool:
    return _is_accepted_command(request) and not request.compact


def _needs_reaction(request: Request) -> bool:
    """A button has no comment to react to, and once the verdict is posted a reaction adds nothing."""
    if not request.compact or not isinstance(request.trigger, Commented):
        return False
    return _is_accepted_command(request) and not request.post(ReplyKind.CLOSING).settled


def _has_failure_to_tell_early(request: Request) -> bool:
    if not request.with_notice or not request.is_under_way:
        return False
    return any(run.is_failing or run.has_ended_badly for run in request.runs)


def _earliest_notice(request: Request) -> float:
    """A running build was read only after the delay, but a pipeline that has ended must still wait it out."""
    if any(run.is_failing for run in request.runs):
        return 0
    ends = [
        run.outcome.at + EARLY_DELAY_SECONDS for run in request.runs if run.outcome and run.has_ended_badly
    ]
    return min(ends, default=0)


def _has_ending_to_report(request: Request) -> bool:
    """An automatic run gets a closing comment only if something went wrong, or a notice has said so."""
    if request.state != "accepted" or not request.concluded:
        return False
    if not request.automatic or request.post(NOTICE.name).state == "done":
        return True
    return bool(request.pull) and any(_went_wrong(run) for run in request.runs)


def _went_wrong(run: Run) -> bool:
    """A run that Bellpull itself aborted, as when a later push outdates it, did not go wrong."""
    if not run.outcome:
        return False
    if run.outcome.kind == "aborted":
        return not run.cancel
    return run.outcome.kind in ("failed", "unbuilt", "lost")


def _has_check_run(request: Request, run: Run) -> bool:
    """A run with no ids was never meant for Jenkins, as with a skip, and so has nothing to report."""
    if request.state != "accepted" or not request.with_checks or not run.ids:
        return False
    if not request.compact:
        return True
    # A compact check run reports a failure. A pass writes only to take back the failure of an earlier run.
    takes_back_failure = (
        run.phase == "ended" and run.progress == "passed" and run.pipeline in request.replaces_checks
    )
    return not request.partial and (run.has_ended_badly or takes_back_failure)


def _has_check_run_to_update(request: Request, run: Run) -> bool:
    return run.is_failing and request.post(PostId(CheckKind.OPENING, run.pipeline).name).id is not None


def _has_check_run_to_complete(request: Request, run: Run) -> bool:
    return _has_check_run(request, run) and run.phase == "ended"


def _need_to_open_check_run(request: Request, run: Run) -> WriteNeed:
    return writes.WHOLE_CHECK if run.phase == "ended" else writes.OPENING_A_CHECK


def _need_to_complete_check_run(request: Request, run: Run) -> WriteNeed:
    opening = request.post(PostId(CheckKind.OPENING, run.pipeline).name)
    return writes.COMPLETING_A_CHECK if opening.id else writes.WHOLE_CHECK


#: A request's own posts are made in this order, and then those of each run.
POST_RULES: dict[PostKind, _OncePerRequest | _OncePerRun] = {
    ReplyKind.ANSWER: _OncePerRequest(
        is_due=_is_answered,
        need=writes.ESSENTIAL_COMMENT,
    ),
    ReplyKind.ACKNOWLEDGEMENT: _OncePerRequest(
        is_due=_needs_acknowledgement,
        need=writes.ACKNOWLEDGEMENT,
        merges_into=ReplyKind.CLOSING,
        foldable=True,
    ),
    ReplyKind.REACTION: _OncePerRequest(
        is_due=_needs_reaction,
        need=writes.REACTION,
    ),
    ReplyKind.NOTICE: _OncePerRequest(
        is_due=_has_failure_to_tell_early,
        need=writes.EARLY_NOTICE,
        follows=(ReplyKind.ACKNOWLEDGEMENT,),
        foldable=True,
        not_before=_earliest_notice,
    ),
    ReplyKind.CLOSING: _OncePerRequest(
        is_due=_has_ending_to_report,
        need=writes.ESSENTIAL_COMMENT,
        follows=(ReplyKind.ACKNOWLEDGEMENT,),
        foldable=True,
    ),
    CheckKind.OPENING: _OncePerRun(
        is_due=_has_check_run,
        need=_need_to_open_check_run,
    ),
    CheckKind.UPDATE: _OncePerRun(
        is_due=_has_check_run_to_update,
        need=lambda _request, _run: writes.UPDATING_A_CHECK,
    ),
    CheckKind.COMPLETION: _OncePerRun(
        is_due=_has_check_run_to_complete,
        need=_need_to_complete_check_run,
        follows=(CheckKind.OPENING, CheckKind.UPDATE),
    ),
}
_REQUEST_RULES = {kind: rule for kind, rule in POST_RULES.items() if isinstance(rule, _OncePerRequest)}
_RUN_RULES = {kind: rule for kind, rule in POST_RULES.items() if isinstance(rule, _OncePerRun)}

NOTICE = PostId(ReplyKind.NOTICE)
FOLDABLE_POSTS = tuple(PostId(kind) for kind, rule in _REQUEST_RULES.items() if rule.foldable)


def pending_posts(request: Request) -> list[PostId]:
    """Returns the posts that are still to be dealt with, in the order in which they are made.

    A post can cease to be due. If it may have been sent by then, it stays pending until that is known.
    """
    due = {PostId(kind): rule.is_due(request) for kind, rule in _REQUEST_RULES.items()}
    for run in request.runs:
        due |= {PostId(kind, run.pipeline): rule.is_due(request, run) for kind, rule in _RUN_RULES.items()}
    unknown = {name for name, stored in request.posts.items() if stored.state == "unknown"}
    return [
        post
        for post, is_wanted in due.items()
        if (is_wanted and not request.post(post.name).settled) or (unknown and post.name in unknown)
    ]


def is_ready(request: Request, post: PostId, now: float) -> bool:
    """Returns whether a pending post has waited out its delay and any back-off."""
    rule = _REQUEST_RULES.get(post.kind)
    if rule and now < rule.not_before(request):
        return False
    return is_due(request.post(post.name).retry, now)


def awaits_early_failure(request: Request, run: Run) -> bool:
    """Returns whether a failure that is found in the run's running build could still lead to a post."""
    if request.with_notice and not request.post(NOTICE.name).settled:
        return True
    opening = request.post(PostId(CheckKind.OPENING, run.pipeline).name)
    update = request.post(PostId(CheckKind.UPDATE, run.pipeline).name)
    has_open_check_run = request.with_checks and not request.compact and opening.state != "dropped"
    return has_open_check_run and not update.settled


def need_of(request: Request, post: PostId) -> WriteNeed:
    """Returns what making the post asks of the write budget."""
    rule = POST_RULES[post.kind]
    if isinstance(rule, _OncePerRun):
        return rule.need(request, request.run(post.pipeline))
    return rule.need


def must_wait(post: PostId, pending: Collection[PostId]) -> bool:
    """Returns whether a post that has to come first is still pending."""
    return any(PostId(kind, post.pipeline) in pending for kind in POST_RULES[post.kind].follows)


def carrier_of(post: PostId, pending: Collection[PostId]) -> PostId | None:
    """Returns the pending post that can carry this one's words and so save a write, if there is one."""
    rule = _REQUEST_RULES.get(post.kind)
    if not rule or not rule.merges_into:
        return None
    carrier = PostId(rule.merges_into)
    return carrier if carrier in pending else None


def has_lapsed(request: Request, post: PostId, now: float) -> bool:
    """Returns whether the post is an unopened check run whose run ended too long ago to wait for room."""
    if need_of(request, post) != writes.WHOLE_CHECK:
        return False
    outcome = request.run(post.pipeline).outcome
    return outcome is not None and now > outcome.at + writes.OPTIONAL_WAIT_SECONDS


def needs_of_ready_posts(request: Request, now: float) -> Iterator[WriteNeed | None]:
    """Yields the need of each post that the reporter could deal with now.

    None stands for a post that may be settled with no write, by finding it on GitHub or by leaving it out.
    """
    pending = pending_posts(request)
    for post in pending:
        stored = request.post(post.name)
        if must_wait(post, pending) or not is_ready(request, post, now):
            continue
        if stored.state == "unknown" or has_lapsed(request, post, now):
            yield None
        else:
            yield need_of(request, carrier_of(post, pending) or post)


def essential_writes_of(request: Request) -> dict[WriteKind, int]:
    """Returns how many essential writes of each kind an accepted request will have needed by its end."""
    return {
        "status": sum(run.progress != "held" for run in request.status_runs),
        "comment": 0 if request.automatic else 1,
    }
