"""Cancels the queue items, and signals the builds, that `rules.stopping` has chosen."""

from functools import partial

from bellpull.engine.job_context import SECONDS_TO_WORK, JobContext
from bellpull.http import OutcomeUnknown, Unavailable
from bellpull.jenkins.api import JenkinsRejected
from bellpull.records.observations import Fault
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.rules import step
from bellpull.rules.stopping import Stop
from bellpull.telemetry import logger

#: Without the Cancel permission, Jenkins answers 403 for a build and 422 for a queue item.
_MAY_NOT_CANCEL = (403, 422)


def stop_builds(context: JobContext, request: Request, run: Run, stop: Stop) -> Request:
    """Tries every target, even after Jenkins has refused one. Only a later poll shows that they ended."""
    calls = [partial(context.jenkins.cancel, queue_id) for queue_id in stop.queue_ids]
    calls += [partial(context.jenkins.signal, job, number, stop.signal) for job, number in stop.builds]
    faults = []
    for call in calls:
        try:
            call()
        except JenkinsRejected as rejection:
            faults.append(_fault_of(rejection))
        except OutcomeUnknown as error:
            logger.warning("A signal's outcome is unknown", extra={"error": str(error)})
            if not context.deadline.leaves(SECONDS_TO_WORK):
                break
        except Unavailable as error:
            context.health.note_error(error)
            # The signal never left, so it does not count, and the next tick begins again with `stop`.
            return context.save(request, run, run.replace(stopping=None))
    if not faults:
        return request
    return context.save_if_changed(request, run, step.end_without_result(run, faults[0], context.clock()))


def _fault_of(rejection: JenkinsRejected) -> Fault:
    if rejection.status in _MAY_NOT_CANCEL:
        return rejection.fault.replace(cause="no-cancel")
    return rejection.fault
