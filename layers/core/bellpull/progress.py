"""Writes a run's progress to the table, together with all that must change with it."""

from collections import defaultdict
from collections.abc import Iterable

from bellpull.lookups import awaited
from bellpull.messages import RepoRef, Tell
from bellpull.runs import step
from bellpull.runs.commit import Commit
from bellpull.runs.line import Line
from bellpull.runs.record import Record, is_due
from bellpull.runs.request import Request
from bellpull.runs.reuse import Ledger
from bellpull.runs.run import Run
from bellpull.services import Services
from bellpull.store import MAX_TRIES, Conflict
from bellpull.telemetry import logger, measure

_RECORDS_PER_MESSAGE = 100


class Superseded(Exception):
    """The decision was made on a run, or a line, that has since changed."""


def record(services: Services, request: Request, before: Run, after: Run, *others: Record) -> Request:
    """The reporter and other pipelines write to the same request, so only a change to this run is fatal."""
    for _ in range(MAX_TRIES):
        changed = request.with_run(after, services.clock())
        try:
            saved = services.store.save(changed, *_line_change(services, request, before, after), *others)
        except Conflict:
            if others:
                raise
        else:
            _announce(before, after)
            return saved
        request = services.store.load(request)
        current = request.run(before.pipeline)
        # A kill during the trigger must not cost us the queue id, by which the build is stopped.
        if before.phase == "triggering" and current == before.but(cancel=current.cancel):
            before, after = current, after.but(cancel=current.cancel or after.cancel)
        if current != before:
            raise Superseded
    raise Conflict(request.key)


def _line_change(services: Services, request: Request, before: Run, after: Run) -> list[Line]:
    cap = before.plan.max_concurrent
    takes = before.phase == "waiting" and after.phase == "triggering"
    if not cap or not (takes or before.may_occupy_jenkins > after.may_occupy_jenkins):
        return []
    line = services.store.load(Line.of(request, before))
    if takes and not line.admits(before, cap):
        raise Superseded
    return [line.held_by(before) if takes else line.left_by(before)]


def _announce(before: Run, after: Run) -> None:
    if before.phase != after.phase:
        logger.info("Run moved", extra={"run_id": after.id, "phase": after.phase})
    if after.verdict and not before.verdict:
        measure("Outcomes", outcome=after.verdict.kind)


def conclude_unread(services: Services, request: Request, run: Run) -> Request:
    """Ends a run whose build's details could not be had."""
    ledger = services.store.load(Ledger.of(request, run)).doubting(request.rank)
    return record(services, request, run, step.collected(run, False, services.clock()), ledger)


def settle_kill(services: Services, request: Request) -> bool:
    """`kill` is answered only once Jenkins shows its builds ended."""
    outcomes = [run.verdict for run in awaited(services, request)]
    if None in outcomes:
        return False
    kinds = {outcome.kind for outcome in outcomes if outcome}
    killed = "unconfirmed" if "lost" in kinds else "killed" if "aborted" in kinds else "nothing"
    request = services.store.update(request, lambda one: one.but(killed=one.killed or killed))
    tell(services, [request])
    return True


def tell(services: Services, records: Iterable[Request | Commit]) -> None:
    """Prompts the reporter for those of the records that GitHub is behind on."""
    now = services.clock()
    requests: dict[RepoRef, list[Request]] = defaultdict(list)
    commits: dict[RepoRef, list[str]] = defaultdict(list)
    for one in records:
        if isinstance(one, Request) and one.needs_telling(now):
            requests[one.repo].append(one)
        elif isinstance(one, Commit) and one.stale and is_due(one.retry, now):
            commits[one.repo].append(one.sha)
    for repo in dict.fromkeys([*requests, *commits]):
        keys = [request.key for request in sorted(requests[repo], key=_urgency)]
        for start in range(0, max(len(keys), len(commits[repo])), _RECORDS_PER_MESSAGE):
            some = slice(start, start + _RECORDS_PER_MESSAGE)
            message = Tell(repo=repo, requests=tuple(keys[some]), commits=tuple(commits[repo][some]))
            services.queues.send("reports", message)


def _urgency(request: Request) -> tuple[bool, bool, float]:
    return request.told == request.progress, not request.concluded, request.received_at
