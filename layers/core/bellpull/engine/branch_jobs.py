"""What a run of a multibranch project waits for before its trigger."""

from bellpull.engine.job_context import JobContext
from bellpull.engine.queries import awaited_runs
from bellpull.github import Repository
from bellpull.http import OutcomeUnknown, ServiceError, Unavailable
from bellpull.jenkins.api import JenkinsRejected
from bellpull.records.request import Request
from bellpull.records.run import Cancel, Run
from bellpull.records.subject import Subject
from bellpull.rules import step
from bellpull.rules.branch_jobs import after_job_not_found, reason_not_to_trigger
from bellpull.services import Services
from bellpull.telemetry import logger


def cancellation_before_trigger(services: Services, request: Request, run: Run) -> Cancel | None:
    """Returns why the run may not be given a new build, or None if it may.

    The dispatcher cancels the runs that are waiting when it learns of a change. That misses a retry, which
    still had its build at the time, and a grant that simply expires.
    """
    if not run.plan.project:
        return None
    now = services.clock()
    subject = services.store.load(Subject(repo_id=request.repo.id, name=request.subject))
    cause = reason_not_to_trigger(subject, request, run, now)
    return Cancel(cause=cause, at=now) if cause else None


def has_queued_predecessor(context: JobContext, request: Request, run: Run) -> bool:
    """Returns whether a run that this one killed may still have an item in the job's queue.

    Jenkins could merge the new trigger into that item, just before the item is cancelled.
    """
    if not run.plan.project:
        return False
    killed = awaited_runs(context.services, request)
    return any(other.job == run.job and other.phase in ("triggering", "queued") for other in killed)


def reason_to_hold_fork(context: JobContext, request: Request, run: Run) -> str | None:
    """Returns why a fork's job must not be triggered now, or None if its head is still the run's commit.

    Jenkins builds whatever the head is, and the fork's author may have pushed since the command. The run
    only waits, since one read can be out of date. The dispatcher cancels it once the push is on record.
    """
    if not run.builds_a_forks_head or not request.pull:
        return None
    try:
        head = Repository(context.services.github, request.repo.name).pull(request.pull).head
    except ServiceError as error:
        logger.warning("GitHub failed; the run waits", extra={"error": str(error)})
        return "GitHub has not confirmed the fork's head"
    return None if head == run.sha else "the fork's head is another commit"


def wait_for_job(context: JobContext, request: Request, run: Run) -> Request:
    """Has the project scanned if that is due, and saves that the run's job is missing.

    The scan comes first. If the function dies in between, a second scan does less harm than none.
    """
    after, asks_for_scan = after_job_not_found(run, context.clock())
    if asks_for_scan and not context.has_requested_scan:
        after = _request_scan(context, after)
    return context.save_if_changed(request, run, after)


def _request_scan(context: JobContext, run: Run) -> Run:
    try:
        context.jenkins.scan(context.job.path)
    except JenkinsRejected as rejection:
        return step.end_without_result(run, rejection.fault, context.clock())
    except OutcomeUnknown as error:
        # A disabled project answers 500, so this is not tried again.
        logger.warning("The scan's outcome is unknown", extra={"error": str(error)})
    except Unavailable as error:
        context.health.note_error(error)
        return run.replace(scan_requested_at=None)
    context.has_requested_scan = True
    return run
