"""Writes a run's progress to the table, together with all that must change with it."""

import threading

from bellpull.aws.store import MAX_TRIES, Conflict
from bellpull.engine.notify import notify_reporter
from bellpull.engine.queries import awaited_runs
from bellpull.records.base import Record
from bellpull.records.observations import UNREADABLE_RUN
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.records.stage_results import StageResults
from bellpull.rules import step
from bellpull.services import Services
from bellpull.telemetry import emit_metric, logger

_NAMED_KILL_FAULTS = 5
#: A request's runs move in many threads. They take turns to write it, or most of their writes would conflict.
_WRITE_LOCKS = [threading.RLock() for _ in range(64)]


class StaleDecision(Exception):
    """The decision was made on a run, or a line, that has since changed."""


def save_run(services: Services, request: Request, before: Run, after: Run, *others: Record) -> Request:
    """The reporter and other pipelines write to the same request, so only a change to this run is fatal."""
    with _WRITE_LOCKS[hash(request.key) % len(_WRITE_LOCKS)]:
        return _save_run(services, request, before, after, others)


def _save_run(
    services: Services, request: Request, before: Run, after: Run, others: tuple[Record, ...]
) -> Request:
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
        if before.phase == "triggering" and current == before.replace(cancel=current.cancel):
            before, after = current, after.replace(cancel=current.cancel or after.cancel)
        if current != before:
            raise StaleDecision
    raise Conflict(request.key)


def _line_change(services: Services, request: Request, before: Run, after: Run) -> list[SlotQueue]:
    cap = before.plan.max_concurrent
    takes = before.phase == "waiting" and after.phase == "triggering"
    # Ending counts too, for the first release kept some slots until a build's details had been read.
    ends = before.phase != "ended" and after.phase == "ended"
    leaves = (before.may_occupy_jenkins or ends) and not after.may_occupy_jenkins
    if not cap or not (takes or leaves or after.phase == "waiting"):
        return []
    line = services.store.load(SlotQueue.of(request, before))
    if leaves:
        return [line.without(before)] if line.has(before) else []
    joined = line.with_waiting(request, before)
    if not takes:
        return [joined] if joined != line else []
    if not joined.has_free_slot_for(before, cap):
        raise StaleDecision
    return [joined.with_holder(before)]


def _announce(before: Run, after: Run) -> None:
    if before.phase != after.phase:
        logger.info("Run moved", extra={"run_id": after.id, "phase": after.phase})
    if after.verdict and not before.verdict:
        emit_metric("Outcomes", outcome=after.verdict.kind)


def end_without_details(services: Services, request: Request, run: Run) -> Request:
    """Ends a run whose build's details could not be had."""
    ledger = services.store.load(StageResults.of(request, run)).cleared(request.rank)
    return save_run(services, request, run, step.after_collection(run, services.clock()), ledger)


def settle_kill(services: Services, request: Request) -> bool:
    """`kill` is answered only once Jenkins shows its builds ended."""
    runs = awaited_runs(services, request)
    left = [run for run in runs if run.may_still_run]
    in_time = services.clock() < request.received_at + step.STOP_DEADLINE
    if any(not run.verdict or (in_time and run.progress != "lost") for run in left):
        return False
    faults = [*request.kill_faults]
    faults += [(run.job, run.outcome.fault) for run in left if run.outcome and run.outcome.fault]
    if len(runs) < len(request.awaits):
        faults.append(UNREADABLE_RUN)
    if left or faults:
        killed = "unconfirmed"
    elif any(run.interrupted or run.progress == "aborted" for run in runs):
        killed = "killed"
    else:
        killed = "nothing"
    named = tuple(dict.fromkeys(faults))[:_NAMED_KILL_FAULTS]
    request = services.store.update(
        request, lambda one: one if one.killed else one.replace(killed=killed, kill_faults=named)
    )
    notify_reporter(services, [request])
    return True
