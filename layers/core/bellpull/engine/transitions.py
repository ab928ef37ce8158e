"""Saves a run's change in the table, in one transaction with all that must change with it."""

import threading
from contextlib import AbstractContextManager, nullcontext

from bellpull.aws.store import MAX_TRIES, Conflict
from bellpull.records.base import Record
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue, cap_for
from bellpull.records.stage_results import StageResults
from bellpull.rules import step
from bellpull.services import Services
from bellpull.telemetry import emit_metric, logger

#: A request's runs move in many threads. They take turns to write it, or most of their writes would conflict.
_WRITE_LOCKS = [threading.RLock() for _ in range(64)]
#: So do the threads that write to one pool's queue. This lock is always taken after the request's.
_POOL_LOCKS = [threading.RLock() for _ in range(16)]


class StaleDecision(Exception):
    """The run, or its queue for slots, has changed since the decision was made."""


def save_run(services: Services, request: Request, before: Run, after: Run, *others: Record) -> Request:
    """Replaces `before` with `after` in the request, and saves `others` in the same transaction.

    The reporter and the other pipelines write to the same request, so after a conflict this tries again.
    It raises `StaleDecision` if this very run has changed, and `Conflict` if `others` must be read again.
    """
    with _WRITE_LOCKS[hash(request.key) % len(_WRITE_LOCKS)], _pool_lock(before):
        for _ in range(MAX_TRIES):
            changed = request.with_run(after, services.clock())
            try:
                saved = services.store.save(
                    changed, *_slot_changes(services, request, before, after), *others
                )
            except Conflict:
                if others:
                    raise
                request = services.store.load(request)
                before, after = _rebased(before, after, current=request.run(before.pipeline))
            else:
                _log_transition(before, after)
                return saved
    raise Conflict(request.key)


def end_without_details(services: Services, request: Request, run: Run) -> Request:
    """Ends a run whose build could not be read. Any stage may have failed in it, so no pass is kept."""
    stage_results = services.store.load(StageResults.of(request, run)).cleared(request.rank)
    return save_run(services, request, run, step.after_collection(run, services.clock()), stage_results)


def _pool_lock(run: Run) -> AbstractContextManager[object]:
    return _POOL_LOCKS[hash(run.plan.pool) % len(_POOL_LOCKS)] if run.plan.pool else nullcontext()


def _rebased(before: Run, after: Run, current: Run) -> tuple[Run, Run]:
    """Returns the same change, made to the run as it is now stored."""
    if current == before:
        return before, after
    # A kill that arrives during the trigger must not cost us the queue id, by which the build is stopped.
    if before.phase == "triggering" and current == before.replace(cancel=current.cancel):
        return current, after.replace(cancel=current.cancel or after.cancel)
    raise StaleDecision


def _slot_changes(services: Services, request: Request, before: Run, after: Run) -> list[SlotQueue]:
    """Returns the run's queue for slots if the run's ticket changes, as when it takes or gives up a slot."""
    if not before.plan.is_capped:
        return []
    takes_slot = before.phase == "waiting" and after.phase == "triggering"
    gives_up_slot = _gives_up_slot(before, after)
    if not (takes_slot or gives_up_slot or after.phase == "waiting"):
        return []

    queue = services.store.load(SlotQueue.of(request, before))
    if gives_up_slot:
        return [queue.without(before)] if queue.has(before) else []
    joined = queue.with_waiting(request, before)
    if not takes_slot:
        joined = joined.with_stalled(after, after.wait_reason not in (None, step.WAITING_FOR_SLOT))
        return [joined] if joined != queue else []
    if not joined.may_start(before, cap_for(before.plan, services.config)):
        raise StaleDecision
    return [joined.with_holder(before)]


def _gives_up_slot(before: Run, after: Run) -> bool:
    if after.needs_slot:
        return False
    # Ending frees the slot too, for a run that the first release stored may hold its slot until then.
    ends = before.phase != "ended" and after.phase == "ended"
    return before.needs_slot or ends


def _log_transition(before: Run, after: Run) -> None:
    if before.phase != after.phase:
        logger.info("Run moved", extra={"run_id": after.id, "phase": after.phase})
    if after.verdict and not before.verdict:
        emit_metric("Outcomes", outcome=after.verdict.kind)
