"""Moves runs forward: look, decide, record the intention, act, record the outcome."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from bellpull import messages
from bellpull.aws.store import Conflict
from bellpull.deadline import Deadline
from bellpull.engine.notify import notify_reporter
from bellpull.engine.queries import reuse_for
from bellpull.engine.redaction import redacted_snapshot
from bellpull.engine.reuse import still_offered
from bellpull.engine.transitions import StaleDecision, end_without_details, save_run, settle_kill
from bellpull.http import OutcomeUnknown, ServiceError, Unavailable
from bellpull.jenkins import JenkinsRejected, fault_of
from bellpull.jenkins.api import JenkinsStarting
from bellpull.jenkins.survey import CachedQueue, survey
from bellpull.records.base import Retry, is_due
from bellpull.records.observations import Fault, JenkinsSnapshot, Job
from bellpull.records.outage import Outage
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.rules import step
from bellpull.rules.parameters import parameters
from bellpull.rules.reuse import abridged
from bellpull.rules.stopping import Stop
from bellpull.services import Services
from bellpull.telemetry import correlated, emit_metric, log_and_continue, logger

#: A run that was acted on is looked at again at once: stop, see it stopped, start its successor.
_ROUNDS = 3
#: The time that must be left to start a build, so that its trigger is answered before the function ends.
SECONDS_TO_START = 30
#: Taking a result or stopping a build needs less, or a slow Jenkins would keep them from ever happening.
SECONDS_TO_WORK = 10
_MAX_BACK_OFF = 20
#: The room in a request for the names of reused stages, which its runs share.
_REUSED_NAME_BYTES = 16_000

Tracked = tuple[Request, Run]


def advance(
    services: Services, requests: Iterable[Request], deadline: Deadline | None = None
) -> set[messages.Key]:
    """Returns the requests that were changed.

    Each server has threads of its own and each job takes one, so that a fault in one place delays no other.
    """
    oldest_first = sorted(requests, key=lambda request: request.rank)
    servers: dict[str, dict[Job, list[Tracked]]] = defaultdict(lambda: defaultdict(list))
    for request in oldest_first:
        for run in request.runs:
            if not run.settled:
                servers[run.job.server][run.job].append((request, run))
    kills = [
        one for one in oldest_first if one.state == "accepted" and one.verb == "kill" and not one.concluded
    ]
    deadline = deadline or Deadline.of(None, services.clock)
    changed: set[messages.Key] = set()

    def advance_job(job: Job, queue: CachedQueue) -> None:
        with log_and_continue(f"Advancing {job.path}"):
            moved = _JobPass(services, job, deadline).run(servers[job.server][job], queue)
            notify_reporter(services, moved)
            changed.update(request.key for request in moved)

    def advance_server(server: str) -> None:
        queue = CachedQueue(services.jenkins(server), services.clock)
        services.side_by_side(partial(advance_job, job, queue) for job in servers[server])
        if len(servers) > 1:
            # A kill whose runs have just moved need not wait for the other servers.
            settle([kill for kill in kills if any(kill.sibling_key(id) in changed for id, _ in kill.awaits)])

    def settle(kills: list[Request]) -> None:
        for kill in kills:
            with correlated(kill.id), log_and_continue("Settling a kill"):
                if kill.key not in changed and settle_kill(services, kill):
                    changed.add(kill.key)

    services.side_by_side(partial(advance_server, server) for server in servers)
    settle(kills)
    return changed


@dataclass
class _JobPass:
    services: Services
    job: Job
    deadline: Deadline

    def __post_init__(self) -> None:
        self.jenkins = self.services.jenkins(self.job.server)
        self.outage = self.services.store.load(Outage(job=self.job))
        self.down = not is_due(self.outage.retry, self.services.clock())
        self.answered = False
        self.starts = 0
        self.lines: dict[messages.Key, SlotQueue] = {}
        self.changed: dict[messages.Key, Request] = {}

    def run(self, tracked: list[Tracked], queue: CachedQueue) -> list[Request]:
        was_down = self.down
        # Builds that end make room for those that wait, so they go first.
        tracked = sorted(tracked, key=lambda pair: (pair[1].phase == "waiting", not pair[0].priority))
        for _ in range(_ROUNDS):
            sightings = self._look([run for _, run in tracked if run.needs_polling], queue)
            tracked = [again for pair in tracked if (again := self._move(*pair, sightings(pair[1])))]
            if not tracked or self.down:
                break
            queue = CachedQueue(self.jenkins, self.services.clock)
        if self.down:
            emit_metric("JenkinsUnreachable", server=self.job.server, job=self.job.path)
        if not was_down and (self.down or self.answered):
            retry = Retry.after(self.outage.retry, self.services.clock(), most=_MAX_BACK_OFF)
            self.services.store.update(
                self.outage, lambda one: one.replace(retry=retry if self.down else None)
            )
        return list(self.changed.values())

    def _look(self, runs: list[Run], queue: CachedQueue) -> Callable[[Run], JenkinsSnapshot | Fault | None]:
        if self.down:
            return lambda run: Fault(cause="unreachable")
        if not self.deadline.leaves(SECONDS_TO_WORK):
            return lambda run: None  # No run will be moved either.
        try:
            found = survey(self.jenkins, self.job.path, runs, queue) if runs else {}
        except ServiceError as error:
            fault = self._fault(error)
            return lambda run: fault
        self.answered = self.answered or bool(runs)
        return lambda run: found.get(run.id)

    def _fault(self, error: ServiceError) -> Fault:
        logger.warning("Jenkins failed", extra={"job": self.job.path, "error": str(error)})
        self.down = self.down or isinstance(error, Unavailable)
        return fault_of(error)

    def _move(self, request: Request, run: Run, seen: JenkinsSnapshot | Fault | None) -> Tracked | None:
        """Returns the run if it is worth another look straight away."""
        if not self.deadline.leaves(SECONDS_TO_WORK):
            return None
        with correlated(request.id), log_and_continue("Advancing a run"):
            try:
                return self._step(request, run, seen)
            except (StaleDecision, Conflict):
                logger.debug("Someone else moved the run; the next tick sees it")
        return None

    def _step(self, request: Request, run: Run, seen: JenkinsSnapshot | Fault | None) -> Tracked | None:
        if isinstance(seen, JenkinsSnapshot):
            seen = redacted_snapshot(self.services, request.repo, seen)
        if self._must_join_line(request, run):
            request = self._record(request, run, run)
        after, actions = step.step(run, seen, self.services.clock())
        # The copy may come from the index. This write proves it current, before anything is stopped.
        request = self._record_if_changed(request, run, after)
        again = False
        for action in actions:
            before, run = request, request.run(run.pipeline)
            match action:
                case step.Start():
                    request = self._start(request, run)
                case Stop():
                    request = self._stop(request, run, action)
                case step.Collect(give_up=True):
                    request = self.changed[request.key] = end_without_details(self.services, request, run)
                case step.Collect():
                    self.services.queues.send(
                        "details", messages.CollectBuild(key=request.key, pipeline=run.pipeline)
                    )
            again = again or request is not before or isinstance(action, Stop)
        run = request.run(run.pipeline)
        return (request, run) if again and run.needs_polling else None

    def _start(self, request: Request, run: Run) -> Request:
        if run.plan.max_concurrent and not self._line(request, run).has_free_slot_for(
            run, run.plan.max_concurrent
        ):
            return self._record_if_changed(request, run, run.replace(wait_reason=step.IN_LINE))
        ready, reuse = reuse_for(self.services, request, run)
        if not ready or not self.deadline.leaves(SECONDS_TO_START):
            return request
        try:
            if self.down:
                raise Unavailable("The job stopped answering during this pass")
            if self.starts >= self.jenkins.server.starts_per_tick:
                return request
            if reuse and not still_offered(self.services, self.jenkins, request, run, reuse):
                reuse = None
            values = parameters(request, run, reuse)
            floor = self.jenkins.check(self.job.path, values)
        except ServiceError as error:
            after, _ = step.step(run, self._fault(error), self.services.clock())
            return self._record_if_changed(request, run, after)
        self.answered = True
        self.starts += 1
        noted = abridged(reuse, _REUSED_NAME_BYTES // len(request.runs)) if reuse else None
        request = self._record(
            request, run, step.with_trigger_lease(run, floor, noted, self.services.clock())
        )
        return self._trigger(request, request.run(run.pipeline), values)

    def _trigger(self, request: Request, run: Run, values: dict[str, str]) -> Request:
        clock = self.services.clock
        try:
            after = step.after_trigger(run, self.jenkins.trigger(self.job.path, values))
            if run.attempts == 1 and not run.retried:
                emit_metric("SecondsToTrigger", clock() - request.received_at)
        except JenkinsRejected as refusal:
            after = step.end_without_result(run.replace(phase="waiting"), refusal.fault, clock())
        except OutcomeUnknown as error:
            logger.warning("The trigger's outcome is unknown", extra={"error": str(error)})
            return request
        except Unavailable as error:
            self._fault(error)
            after = step.after_trigger_not_delivered(
                run, clock(), in_doubt=isinstance(error, JenkinsStarting)
            )
        return self._record(request, run, after)

    def _stop(self, request: Request, run: Run, stop: Stop) -> Request:
        """A target that Jenkins will not let us stop must not protect the others."""
        calls = [partial(self.jenkins.cancel, queue_id) for queue_id in stop.queue_ids]
        calls += [partial(self.jenkins.signal, job, number, stop.signal) for job, number in stop.builds]
        faults = []
        for call in calls:
            try:
                call()
            except JenkinsRejected as refusal:
                may_not = refusal.status in (403, 422)
                faults.append(refusal.fault.replace(cause="no-cancel") if may_not else refusal.fault)
            except OutcomeUnknown as error:
                logger.warning("A signal's outcome is unknown", extra={"error": str(error)})
                if not self.deadline.leaves(SECONDS_TO_WORK):
                    break
            except Unavailable as error:
                self._fault(error)
                return self._record(request, run, run.replace(stopping=None))
        if not faults:
            return request
        return self._record_if_changed(
            request, run, step.end_without_result(run, faults[0], self.services.clock())
        )

    def _must_join_line(self, request: Request, run: Run) -> bool:
        """Each run joins in a transaction of its own, since one could not hold a hundred lines."""
        if run.phase != "waiting" or run.cancel or not run.plan.max_concurrent:
            return False
        return not self._line(request, run).has(run)

    def _line(self, request: Request, run: Run) -> SlotQueue:
        blank = SlotQueue.of(request, run)
        if blank.key not in self.lines:
            self.lines[blank.key] = self.services.store.load(blank)
        return self.lines[blank.key]

    def _record_if_changed(self, request: Request, before: Run, after: Run) -> Request:
        return request if after == before else self._record(request, before, after)

    def _record(self, request: Request, before: Run, after: Run) -> Request:
        if before.phase != after.phase or before == after:
            self.lines.clear()
        request = self.changed[request.key] = save_run(self.services, request, before, after)
        return request
