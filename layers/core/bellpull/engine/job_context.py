"""What polling, starting and stopping share while the runs of one Jenkins job are moved forward."""

from bellpull.deadline import Deadline
from bellpull.engine.transitions import save_run
from bellpull.http import ServiceError, Unavailable
from bellpull.jenkins import fault_of
from bellpull.jenkins.kinds import job_kind
from bellpull.messages import Key
from bellpull.records.base import Retry, is_due
from bellpull.records.observations import Fault, Job
from bellpull.records.outage import Outage
from bellpull.records.plan import Plan
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.services import Services
from bellpull.telemetry import emit_metric, logger

#: The time that must be left to start a build, so that its trigger is answered before the function ends.
SECONDS_TO_START = 30
#: Taking a result or stopping a build needs less, or a slow Jenkins would keep them from ever happening.
SECONDS_TO_WORK = 10
_MAX_BACK_OFF_SECONDS = 20


class JobContext:
    """One thread uses it, for one job and one invocation."""

    def __init__(self, services: Services, job: Job, plan: Plan, deadline: Deadline) -> None:
        """`plan` is that of any of the job's runs."""
        self.services = services
        self.clock = services.clock
        self.job = job
        self.deadline = deadline
        self.jenkins = services.jenkins(job.server)
        self.job_kind = job_kind(self.jenkins, plan)
        self.health = JobHealth(services, job)
        self.builds_started = 0
        self.has_requested_scan = False
        #: The requests that have been saved, each in its newest version.
        self.changed: dict[Key, Request] = {}
        self._slot_queues: dict[Key, SlotQueue] = {}

    def save(self, request: Request, before: Run, after: Run) -> Request:
        if (before.phase, before.wait_reason) != (after.phase, after.wait_reason):
            self._slot_queues.clear()
        self.changed[request.key] = save_run(self.services, request, before, after)
        return self.changed[request.key]

    def save_if_changed(self, request: Request, before: Run, after: Run) -> Request:
        return request if after == before else self.save(request, before, after)

    def join_slot_queue(self, request: Request, run: Run) -> Request:
        """Puts a waiting run in the queue for a slot, as `save_run` does with any such run."""
        self._slot_queues.clear()
        return self.save(request, run, run)

    def slot_queue(self, request: Request, run: Run) -> SlotQueue:
        """Returns the run's queue for slots. It is read once for all the runs that wait in it."""
        blank = SlotQueue.of(request, run)
        if blank.key not in self._slot_queues:
            self._slot_queues[blank.key] = self.services.store.load(blank)
        return self._slot_queues[blank.key]


class JobHealth:
    """Whether a job is answering. After it has failed to, nobody calls it until its back-off is over."""

    def __init__(self, services: Services, job: Job) -> None:
        self._services = services
        self._job = job
        self._outage = services.store.load(Outage(job=job))
        self._was_backing_off = not is_due(self._outage.retry, services.clock())
        self._has_answered = False
        self.is_down = self._was_backing_off

    def note_success(self) -> None:
        self._has_answered = True

    def note_error(self, error: ServiceError) -> Fault:
        """Logs the error, and returns the fault that it amounts to for a run."""
        logger.warning("Jenkins failed", extra={"job": self._job.path, "error": str(error)})
        if isinstance(error, Unavailable):
            self.is_down = True
        return fault_of(error)

    def save(self) -> None:
        """Starts, lengthens or ends the back-off, if the job was called at all."""
        if self.is_down:
            emit_metric("JenkinsUnreachable", server=self._job.server, job=self._job.path)
        if self._was_backing_off or not (self.is_down or self._has_answered):
            return
        retry = None
        if self.is_down:
            retry = Retry.after(self._outage.retry, self._services.clock(), most=_MAX_BACK_OFF_SECONDS)
        self._services.store.update(self._outage, lambda outage: outage.replace(retry=retry))
