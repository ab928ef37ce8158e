"""Moves runs forward. The dispatcher calls this for a new command, and the poller at every tick."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from bellpull.deadline import Deadline
from bellpull.engine.job_context import JobContext
from bellpull.engine.job_pass import RunInRequest, advance_job
from bellpull.engine.kills import settle_kill
from bellpull.engine.notify import notify_reporter
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.messages import Key
from bellpull.records.observations import Job
from bellpull.records.request import Request
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue


def advance(services: Services, requests: Iterable[Request], deadline: Deadline | None = None) -> set[Key]:
    """Moves the requests' runs as far as they can go now, and returns the keys of the requests that changed.

    Each server has threads of its own and each job takes one, so that a fault in one place delays no other.
    """
    oldest_first = sorted(requests, key=lambda request: request.rank)
    return _Advance(services, oldest_first, deadline or Deadline.of(None, services.clock)).run()


class _JobKey(NamedTuple):
    """The runs that are polled together. A path can change its kind while older runs are still going."""

    job: Job
    is_multibranch: bool


class _Advance:
    def __init__(self, services: Services, requests: list[Request], deadline: Deadline) -> None:
        self._services = services
        self._deadline = deadline
        self._runs_by_server = _unsettled_runs(requests)
        self._kills = [request for request in requests if _is_unanswered_kill(request)]
        self._changed: set[Key] = set()

    def run(self) -> set[Key]:
        self._services.side_by_side(partial(self._advance_server, server) for server in self._runs_by_server)
        self._settle(self._kills)
        return self._changed

    def _advance_server(self, server: str) -> None:
        queue = CachedQueue(self._services.jenkins(server), self._services.clock)
        jobs = self._runs_by_server[server].items()
        self._services.side_by_side(partial(self._advance_job, key.job, runs, queue) for key, runs in jobs)
        if len(self._runs_by_server) > 1:
            # A kill whose runs have just moved need not wait for the other servers.
            self._settle([kill for kill in self._kills if self._has_news_for(kill)])

    def _advance_job(self, job: Job, runs: list[RunInRequest], queue: CachedQueue) -> None:
        with log_and_continue(f"Advancing {job.path}"):
            context = JobContext(self._services, job, runs[0].run.plan, self._deadline)
            changed = advance_job(context, runs, queue)
            notify_reporter(self._services, changed)
            self._changed.update(request.key for request in changed)

    def _has_news_for(self, kill: Request) -> bool:
        return any(kill.sibling_key(request_id) in self._changed for request_id, _ in kill.awaits)

    def _settle(self, kills: list[Request]) -> None:
        for kill in kills:
            with correlated(kill.id), log_and_continue("Settling a kill"):
                if kill.key not in self._changed and settle_kill(self._services, kill):
                    self._changed.add(kill.key)


def _unsettled_runs(requests: list[Request]) -> dict[str, dict[_JobKey, list[RunInRequest]]]:
    """Returns the runs that still need attention, by server and then by job."""
    servers: dict[str, dict[_JobKey, list[RunInRequest]]] = defaultdict(lambda: defaultdict(list))
    for request in requests:
        for run in request.runs:
            if not run.settled:
                servers[run.plan.server][_JobKey(run.configured_job, bool(run.plan.project))].append(
                    RunInRequest(request, run)
                )
    return servers


def _is_unanswered_kill(request: Request) -> bool:
    return request.verb == "kill" and request.state == "accepted" and not request.concluded
