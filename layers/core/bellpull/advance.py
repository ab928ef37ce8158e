"""Moves runs forward: look, decide, record the intention, act, record the outcome."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from bellpull import messages
from bellpull.http import ServiceError, Unavailable, Unknown
from bellpull.jenkins import Refusal, fault_of
from bellpull.jenkins.api import Starting
from bellpull.jenkins.survey import QueueLook, survey
from bellpull.lookups import reuse_for
from bellpull.progress import Superseded, conclude_unread, record, settle_kill
from bellpull.prompting import tell
from bellpull.redacting import redacted_sighting
from bellpull.reusing import still_offered
from bellpull.runs import step
from bellpull.runs.line import Line
from bellpull.runs.operations import Outage
from bellpull.runs.parameters import parameters
from bellpull.runs.record import Retry, is_due
from bellpull.runs.request import Request
from bellpull.runs.reuse import abridged
from bellpull.runs.run import Run
from bellpull.runs.seen import Fault, Job, Sighting
from bellpull.runs.stopping import Stop
from bellpull.services import Services
from bellpull.store import Conflict
from bellpull.telemetry import about, contained, logger, measure

#: A run that was acted on is looked at again at once: stop, see it stopped, start its successor.
_ROUNDS = 3
#: No build is started after the first, so that its trigger is answered before the function's time is up.
#: Results and kills are still taken until the second, or a slow Jenkins would starve them for ever.
START_SECONDS, WORK_SECONDS = 30, 50
_MAX_BACK_OFF = 20
#: The room in a request for the names of reused stages, which its runs share.
_REUSED_NAME_BYTES = 16_000

Tracked = tuple[Request, Run]


def advance(services: Services, requests: Iterable[Request]) -> set[messages.Key]:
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
    began = services.clock()
    changed: set[messages.Key] = set()

    def advance_job(job: Job, queue: QueueLook) -> None:
        with contained(f"Advancing {job.path}"):
            moved = _JobPass(services, job, began).run(servers[job.server][job], queue)
            tell(services, moved)
            changed.update(request.key for request in moved)

    def advance_server(server: str) -> None:
        queue = QueueLook(services.jenkins(server), services.clock)
        services.side_by_side(partial(advance_job, job, queue) for job in servers[server])
        if len(servers) > 1:
            # A kill whose runs have just moved need not wait for the other servers.
            settle([kill for kill in kills if any(kill.sibling(id) in changed for id, _ in kill.awaits)])

    def settle(kills: list[Request]) -> None:
        for kill in kills:
            with about(kill.id), contained("Settling a kill"):
                if kill.key not in changed and settle_kill(services, kill):
                    changed.add(kill.key)

    services.side_by_side(partial(advance_server, server) for server in servers)
    settle(kills)
    return changed


@dataclass
class _JobPass:
    services: Services
    job: Job
    began: float

    def __post_init__(self) -> None:
        self.jenkins = self.services.jenkins(self.job.server)
        self.outage = self.services.store.load(Outage(job=self.job))
        self.down = not is_due(self.outage.retry, self.services.clock())
        self.answered = False
        self.starts = 0
        self.lines: dict[messages.Key, Line] = {}
        self.changed: dict[messages.Key, Request] = {}

    def run(self, tracked: list[Tracked], queue: QueueLook) -> list[Request]:
        was_down = self.down
        # Builds that end make room for those that wait, so they go first.
        tracked = sorted(tracked, key=lambda pair: (pair[1].phase == "waiting", not pair[0].priority))
        for _ in range(_ROUNDS):
            sightings = self._look([run for _, run in tracked if run.needs_look], queue)
            tracked = [again for pair in tracked if (again := self._move(*pair, sightings(pair[1])))]
            if not tracked or self.down:
                break
            queue = QueueLook(self.jenkins, self.services.clock)
        if self.down:
            measure("JenkinsUnreachable", server=self.job.server, job=self.job.path)
        if not was_down and (self.down or self.answered):
            retry = Retry.after(self.outage.retry, self.services.clock(), most=_MAX_BACK_OFF)
            self.services.store.update(self.outage, lambda one: one.but(retry=retry if self.down else None))
        return list(self.changed.values())

    def _look(self, runs: list[Run], queue: QueueLook) -> Callable[[Run], Sighting | Fault | None]:
        if self.down:
            return lambda run: Fault(cause="unreachable")
        if self._is_past(WORK_SECONDS):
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

    def _move(self, request: Request, run: Run, seen: Sighting | Fault | None) -> Tracked | None:
        """Returns the run if it is worth another look straight away."""
        if self._is_past(WORK_SECONDS):
            return None
        with about(request.id), contained("Advancing a run"):
            try:
                return self._step(request, run, seen)
            except (Superseded, Conflict):
                logger.debug("Someone else moved the run; the next tick sees it")
        return None

    def _step(self, request: Request, run: Run, seen: Sighting | Fault | None) -> Tracked | None:
        if isinstance(seen, Sighting):
            seen = redacted_sighting(self.services, request.repo, seen)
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
                    request = self.changed[request.key] = conclude_unread(self.services, request, run)
                case step.Collect():
                    self.services.queues.send(
                        "details", messages.Collect(key=request.key, pipeline=run.pipeline)
                    )
            again = again or request is not before or isinstance(action, Stop)
        run = request.run(run.pipeline)
        return (request, run) if again and run.needs_look else None

    def _start(self, request: Request, run: Run) -> Request:
        if run.plan.max_concurrent and not self._line(request, run).admits(run, run.plan.max_concurrent):
            return self._record_if_changed(request, run, run.but(wait_reason=step.IN_LINE))
        ready, reuse = reuse_for(self.services, request, run)
        if not ready or self._is_past(START_SECONDS):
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
        request = self._record(request, run, step.leased(run, floor, noted, self.services.clock()))
        return self._trigger(request, request.run(run.pipeline), values)

    def _trigger(self, request: Request, run: Run, values: dict[str, str]) -> Request:
        clock = self.services.clock
        try:
            after = step.triggered(run, self.jenkins.trigger(self.job.path, values))
            if run.attempts == 1 and not run.retried:
                measure("SecondsToTrigger", clock() - request.received_at)
        except Refusal as refusal:
            after = step.failed(run.but(phase="waiting"), refusal.fault, clock())
        except Unknown as error:
            logger.warning("The trigger's outcome is unknown", extra={"error": str(error)})
            return request
        except Unavailable as error:
            self._fault(error)
            after = step.not_delivered(run, clock(), in_doubt=isinstance(error, Starting))
        return self._record(request, run, after)

    def _stop(self, request: Request, run: Run, stop: Stop) -> Request:
        """A target that Jenkins will not let us stop must not protect the others."""
        calls = [partial(self.jenkins.cancel, queue_id) for queue_id in stop.queue_ids]
        calls += [partial(self.jenkins.signal, job, number, stop.signal) for job, number in stop.builds]
        faults = []
        for call in calls:
            try:
                call()
            except Refusal as refusal:
                may_not = refusal.status in (403, 422)
                faults.append(refusal.fault.but(cause="no-cancel") if may_not else refusal.fault)
            except Unknown as error:
                logger.warning("A signal's outcome is unknown", extra={"error": str(error)})
                if self._is_past(WORK_SECONDS):
                    break
            except Unavailable as error:
                self._fault(error)
                return self._record(request, run, run.but(stopping=None))
        if not faults:
            return request
        return self._record_if_changed(request, run, step.failed(run, faults[0], self.services.clock()))

    def _is_past(self, seconds: float) -> bool:
        return self.services.clock() > self.began + seconds

    def _must_join_line(self, request: Request, run: Run) -> bool:
        """Each run joins in a transaction of its own, since one could not hold a hundred lines."""
        if run.phase != "waiting" or run.cancel or not run.plan.max_concurrent:
            return False
        return not self._line(request, run).has(run)

    def _line(self, request: Request, run: Run) -> Line:
        blank = Line.of(request, run)
        if blank.key not in self.lines:
            self.lines[blank.key] = self.services.store.load(blank)
        return self.lines[blank.key]

    def _record_if_changed(self, request: Request, before: Run, after: Run) -> Request:
        return request if after == before else self._record(request, before, after)

    def _record(self, request: Request, before: Run, after: Run) -> Request:
        if before.phase != after.phase or before == after:
            self.lines.clear()
        request = self.changed[request.key] = record(self.services, request, before, after)
        return request
