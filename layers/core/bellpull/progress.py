"""Writes a run's progress to the table, together with all that must change with it."""

from bellpull.lookups import awaited
from bellpull.prompting import tell
from bellpull.runs import step
from bellpull.runs.line import Line
from bellpull.runs.record import Record
from bellpull.runs.request import Request
from bellpull.runs.reuse import Ledger
from bellpull.runs.run import Run
from bellpull.services import Services
from bellpull.store import MAX_TRIES, Conflict
from bellpull.telemetry import logger, measure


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
    return record(services, request, run, step.collected(run, services.clock()), ledger)


def settle_kill(services: Services, request: Request) -> bool:
    """`kill` is answered only once Jenkins shows its builds ended."""
    runs = awaited(services, request)
    left = [run for run in runs if run.may_occupy_jenkins]
    in_time = services.clock() < request.received_at + step.STOP_DEADLINE
    if any(not run.verdict or (in_time and run.progress != "lost") for run in left):
        return False
    stopped = any(run.interrupted or run.progress == "aborted" for run in runs)
    killed = "unconfirmed" if left else "killed" if stopped else "nothing"
    request = services.store.update(request, lambda one: one.but(killed=one.killed or killed))
    tell(services, [request])
    return True
