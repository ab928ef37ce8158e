"""Cancels the queue items, and signals the builds, that `rules.stopping` has chosen."""

from collections.abc import Callable
from functools import partial

from bellpull.config.jobs import split_server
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
#: This is less than a step needs to begin, so that a signal which was just recorded is also sent.
_SECONDS_TO_SIGNAL = SECONDS_TO_WORK / 2


def stop_builds(context: JobContext, request: Request, run: Run, stop: Stop) -> Request:
    """Tries every target, even after Jenkins has refused one. Only a later poll shows that they ended."""
    own_server, jenkins_at = run.plan.server, context.services.jenkins
    faults: list[Fault] = []
    outages: list[Unavailable] = []

    def attempt(server: str, call: Callable[[], None]) -> None:
        if outages or not context.deadline.leaves(_SECONDS_TO_SIGNAL):
            return
        try:
            call()
        except JenkinsRejected as rejection:
            faults.append(_fault_of(rejection))
        except OutcomeUnknown as error:
            logger.warning("A signal's outcome is unknown", extra={"error": str(error)})
        except Unavailable as error:
            logger.warning("A signal was not delivered", extra={"error": str(error)})
            if server == own_server:
                outages.append(error)

    def cancel(server: str, queue_id: int) -> None:
        attempt(server, partial(jenkins_at(server).cancel, queue_id))

    def signal(job: str, number: int) -> None:
        server, path = split_server(job, own_server)
        attempt(server, partial(jenkins_at(server).signal, path, number, stop.signal))

    # Queue items go first, or they would take the executors that the stopped builds leave.
    items = [*((own_server, queue_id) for queue_id in stop.queue_ids), *stop.remote_items]
    context.services.side_by_side(partial(cancel, *item) for item in items)
    context.services.side_by_side(partial(signal, *build) for build in stop.builds)
    if outages:
        context.health.note_error(outages[0])
        # The signal never left, so it does not count, and the next tick begins again with `stop`.
        return context.save(request, run, run.replace(stopping=None))
    if not faults:
        return request
    return context.save_if_changed(request, run, step.end_without_result(run, faults[0], context.clock()))


def _fault_of(rejection: JenkinsRejected) -> Fault:
    if rejection.status in _MAY_NOT_CANCEL:
        return rejection.fault.replace(cause="no-cancel")
    return rejection.fault
