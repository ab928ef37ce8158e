"""Minimises the bot's outdated comments. Cosmetic: what cannot be done now is done with the next verdict."""

from typing import ClassVar

from bellpull.github import NewTokenRefused
from bellpull.http import Rejected, ServiceError
from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.request import Request
from bellpull.records.writes import FOLDING
from bellpull.telemetry import logger
from bellpull.value import Value

from .context import ReportContext

_REMEMBERED = 30


class Shown(Value):
    """The comments of one request that has closed."""

    rank: Rank
    node_ids: tuple[str, ...]
    pipelines: tuple[str, ...]
    #: It explains a required status, which a partial run leaves as it is.
    full: bool

    def outdates(self, other: "Shown") -> bool:
        return (
            other.rank < self.rank and set(other.pipelines) <= set(self.pipelines) and self.full >= other.full
        )


class Thread(Record):
    expendable: ClassVar[bool] = True
    repo_id: int
    pull: int
    shown: tuple[Shown, ...] = ()

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/pull/{self.pull}", "thread"


def fold_outdated(desk: ReportContext, request: Request) -> None:
    if not desk.settings.minimize_outdated or not request.pull:
        return
    decisive = any(run.progress in ("passed", "failed", "skipped", "reused") for run in request.runs)
    new = Shown(
        rank=request.rank,
        node_ids=tuple(filter(None, (request.post(name).node_id for name in ("ack", "closing")))),
        pipelines=tuple(run.pipeline for run in request.runs),
        full=decisive and not request.partial and request.subject.startswith("pull/"),
    )
    thread = desk.store.load(Thread(repo_id=request.repo.id, pull=request.pull))
    outdated = [old for old in thread.shown if decisive and new.outdates(old)]
    folded = outdated if outdated and _minimize(desk, outdated) else []

    def change(latest: Thread) -> Thread:
        shown = [one for one in (*latest.shown, new) if one.node_ids and one not in folded]
        return latest.replace(shown=tuple(shown[-_REMEMBERED:]))

    desk.store.update(thread, change)


def _minimize(desk: ReportContext, outdated: list[Shown]) -> bool:
    if not desk.spend(FOLDING):
        return False
    try:
        with desk.budget.sending(FOLDING):
            desk.github.minimize([node_id for one in outdated for node_id in one.node_ids])
    except ServiceError as error:
        # GraphQL has a quota of its own, so running out of that must not hold up the other writes.
        logger.warning("Folding failed", extra={"error": str(error)})
        return isinstance(error, Rejected) and not isinstance(error, NewTokenRefused)
    return True
