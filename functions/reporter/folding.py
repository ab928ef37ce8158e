"""Folds, or as GitHub says minimises, the bot's outdated comments.

Folding is cosmetic, so what cannot be done now is left until the next verdict.
"""

from typing import ClassVar

from bellpull.github import NewTokenRefused
from bellpull.http import Rejected, ServiceError
from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.posts import FOLDABLE_POSTS, NOTICE
from bellpull.records.request import Request
from bellpull.records.writes import FOLDING
from bellpull.telemetry import logger
from bellpull.value import Value

from .context import ReportContext

_MAX_REQUESTS_REMEMBERED = 30


class RequestComments(Value):
    """The comments of one request whose closing comment has been posted."""

    rank: Rank
    node_ids: tuple[str, ...]
    pipelines: tuple[str, ...]
    #: Whether the comments explain a required status, which a partial run leaves as it is.
    full: bool
    #: The command's `variant`, for a partial run that may go on beside others.
    variant: str | None = None

    def outdates(self, other: "RequestComments") -> bool:
        if other.full and not self.full:
            return False
        if self.variant not in (None, other.variant):
            return False
        return other.rank < self.rank and set(other.pipelines) <= set(self.pipelines)


class Thread(Record):
    """The bot's comments on one pull request that a later verdict may outdate."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    pull: int
    #: The comments that have not been folded yet.
    shown: tuple[RequestComments, ...] = ()

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/pull/{self.pull}", "thread"


def fold_outdated(reporting: ReportContext, request: Request) -> None:
    """Folds the comments that the request's closing comment outdates, and remembers the request's own.

    The request's early notice is among the outdated ones, however the request ended.
    """
    if not reporting.settings.minimize_outdated or not request.pull:
        return
    has_result = any(run.progress in ("passed", "failed", "skipped", "reused") for run in request.runs)
    is_beside_others = request.partial and reporting.settings.parallel_partial_runs
    newest = RequestComments(
        rank=request.rank,
        node_ids=tuple(node_id for post in FOLDABLE_POSTS if (node_id := request.post(post.name).node_id)),
        pipelines=tuple(run.pipeline for run in request.runs if run.progress != "held"),
        full=has_result and not request.partial and request.subject.startswith("pull/"),
        variant=request.command.variant if request.command and is_beside_others else None,
    )
    thread = reporting.store.load(Thread(repo_id=request.repo.id, pull=request.pull))
    outdated = [earlier for earlier in thread.shown if has_result and newest.outdates(earlier)]
    notice = request.post(NOTICE.name).node_id
    to_fold = [node_id for entry in outdated for node_id in entry.node_ids] + ([notice] if notice else [])
    dealt_with = []
    if to_fold and _minimize(reporting, to_fold):
        dealt_with = outdated
        newest = newest.replace(node_ids=tuple(node_id for node_id in newest.node_ids if node_id != notice))

    def remember(latest: Thread) -> Thread:
        others = (entry for entry in latest.shown if set(entry.node_ids).isdisjoint(newest.node_ids))
        shown = [entry for entry in (*others, newest) if entry.node_ids and entry not in dealt_with]
        return latest.replace(shown=tuple(shown[-_MAX_REQUESTS_REMEMBERED:]))

    reporting.store.update(thread, remember)


def _minimize(reporting: ReportContext, node_ids: list[str]) -> bool:
    """Returns whether the comments can be forgotten, because GitHub has folded them or never will."""
    if not reporting.reserve_write(FOLDING):
        return False
    try:
        with reporting.budget.sending(FOLDING):
            reporting.github.minimize(node_ids)
    except ServiceError as error:
        # GraphQL has a quota of its own, so running out of that must not hold up the other writes.
        logger.warning("Folding failed", extra={"error": str(error)})
        return isinstance(error, Rejected) and not isinstance(error, NewTokenRefused)
    return True
