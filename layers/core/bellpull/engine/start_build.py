"""Triggers a run's build in Jenkins: check the job, save a lease, send the trigger, save its outcome."""

from bellpull.engine.branch_jobs import (
    cancellation_before_trigger,
    has_queued_predecessor,
    reason_to_hold_fork,
    wait_for_job,
)
from bellpull.engine.job_context import SECONDS_TO_START, JobContext
from bellpull.engine.reuse import reuse_for, still_offered
from bellpull.http import OutcomeUnknown, ServiceError, Unavailable
from bellpull.jenkins.api import JenkinsRejected, JenkinsStarting
from bellpull.jenkins.kinds.base import CheckedJob
from bellpull.jenkins.kinds.multibranch import BranchJobMissing
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import cap_for
from bellpull.rules import step
from bellpull.rules.parameters import parameters, parameters_carrying_reuse
from bellpull.rules.reuse import abridged
from bellpull.telemetry import emit_metric, logger

#: The room in a request for the names of reused stages, which its runs share.
_REUSED_NAME_BYTES = 16_000


def start_build(context: JobContext, request: Request, run: Run) -> Request:
    """Starts the build if its turn has come. Otherwise the run goes on waiting, for a later tick."""
    cap = cap_for(run.plan, context.services.config)
    if run.plan.is_capped and not context.slot_queue(request, run).may_start(run, cap):
        return context.save_if_changed(request, run, run.replace(wait_reason=step.WAITING_FOR_SLOT))
    is_ready, reuse = reuse_for(context.services, request, run)
    if not is_ready or not context.deadline.leaves(SECONDS_TO_START):
        return request
    if cancel := cancellation_before_trigger(context.services, request, run):
        return context.save(request, run, run.replace(cancel=cancel))
    if has_queued_predecessor(context, request, run):
        return request

    try:
        if context.health.is_down:
            raise Unavailable("The job stopped answering during this pass")
        if context.builds_started >= context.jenkins.server.starts_per_tick:
            return request
        if reuse and not still_offered(context.services, context.job_kind, request, run, reuse):
            reuse = None
        job = context.job_kind.check(run, parameters(request, run, reuse))
    except BranchJobMissing:
        context.health.note_success()
        return wait_for_job(context, request, run)
    except ServiceError as error:
        # The run's turn has come, so what it waits for is no longer a slot.
        after, _ = step.step(run.replace(wait_reason=None), context.health.note_error(error), context.clock())
        return context.save_if_changed(request, run, after)
    context.health.note_success()
    if reason := reason_to_hold_fork(context, request, run):
        return context.save_if_changed(request, run, run.replace(wait_reason=reason))
    context.builds_started += 1
    if not parameters_carrying_reuse(run) <= job.accepted_parameters:
        reuse = None

    # The lease is saved first, so that a function that dies during the trigger leaves a trace of it.
    stored_reuse = abridged(reuse, _REUSED_NAME_BYTES // len(request.runs)) if reuse else None
    leased = step.with_trigger_lease(run, job.next_build_number, stored_reuse, context.clock())
    request = context.save(request, run, leased)
    return _trigger(context, request, request.run(run.pipeline), job, parameters(request, run, reuse))


def _trigger(
    context: JobContext, request: Request, run: Run, job: CheckedJob, values: dict[str, str]
) -> Request:
    try:
        queue_id = context.job_kind.trigger(run, job, values)
    except JenkinsRejected as rejection:
        after = step.after_trigger_rejected(run, rejection.fault, context.clock())
    except OutcomeUnknown as error:
        # The run keeps its lease, and the next polls look for the build.
        logger.warning("The trigger's outcome is unknown", extra={"error": str(error)})
        return request
    except Unavailable as error:
        context.health.note_error(error)
        may_have_arrived = isinstance(error, JenkinsStarting)
        after = step.after_trigger_not_delivered(run, context.clock(), in_doubt=may_have_arrived)
    else:
        after = step.after_trigger(run, queue_id)
        if run.attempts == 1 and not run.retried:
            emit_metric("SecondsToTrigger", context.clock() - request.received_at)
    return context.save(request, run, after)
