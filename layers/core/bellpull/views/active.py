"""What runs and what waits at this moment."""

import heapq
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from bellpull.aws.store import Store
from bellpull.config import Config, Repo
from bellpull.messages import Key, RepoRef
from bellpull.records.base import Record
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.views.base import RunRow, View, run_row, utc_time
from bellpull.views.disclosure import FOR_OPERATORS, Disclosure

#: In the order of the list. A `finishing` run's build has ended, and is being read.
State = Literal["finishing", "stopping", "running", "waiting"]
_ORDER: list[State] = ["finishing", "stopping", "running", "waiting"]


class ActiveRun(RunRow):
    """One pipeline's run that has not ended."""

    pipeline: str
    state: State
    #: When its build began, or else when it began to wait.
    since: datetime
    build: int | None
    build_url: str | None
    #: Whether a failure has been found in the build, which runs on.
    failing: bool
    pool: str | None
    #: Its place among the runs that wait for a slot, counted from 1, and why it has no build.
    place: int | None
    reason: str | None
    #: This is an estimate, from how long Jenkins says that the job's builds take. It can lie in the past.
    expected_end: datetime | None


class PoolUse(View):
    """A pool's builds, in all repositories."""

    name: str
    size: int
    running: int
    waiting: int


def list_active(
    store: Store,
    repos: Iterable[RepoRef],
    now: float,
    disclosure: Disclosure = FOR_OPERATORS,
    unfinished: Iterable[Record] | None = None,
) -> list[ActiveRun]:
    """Returns the runs with a build, the oldest first, and then those that wait, by their place in line.

    A caller that has read the unfinished records already can pass them.
    """
    active = [
        (record, run)
        for record in (store.unfinished() if unfinished is None else unfinished)
        if isinstance(record, Request)
        for run in record.runs
        if run.phase != "ended"
    ]
    repo_ids = {repo.id for repo in repos}
    own = [(request, run) for request, run in active if request.repo.id in repo_ids]
    blanks = (SlotQueue.of(request, run) for request, run in own if _waits_for_slot(run))
    queues = {key: store.load(blank) for key, blank in {blank.key: blank for blank in blanks}.items()}
    ends = _expected_ends([run for _, run in active], queues, now)

    def row(request: Request, run: Run) -> ActiveRun:
        end, reason = ends.get(run.ids[0]), None if run.build else run.wait_reason
        return ActiveRun(
            **dict(run_row(request)),
            pipeline=run.pipeline,
            state=_state(run),
            since=utc_time(run.build.started_at if run.build else run.since),
            build=run.build.number if run.build else None,
            build_url=run.build.url if run.build else None,
            failing=run.is_failing,
            pool=run.plan.pool,
            place=queues[SlotQueue.of(request, run).key].place(run) if _waits_for_slot(run) else None,
            reason=reason and disclosure.text(reason),
            expected_end=utc_time(end) if end and run.is_under_way else None,
        )

    rows = (row(request, run) for request, run in own)
    return sorted(rows, key=lambda row: (_ORDER.index(row.state), row.place or 0, row.since, row.number))


def list_pools(store: Store, config: Config, settings: Repo) -> list[PoolUse]:
    """Returns the pools that the repository's pipelines use."""

    def use(name: str) -> PoolUse:
        tickets = store.load(SlotQueue(repo_id=0, pipeline="", pool=name)).tickets
        running = sum(ticket.holding for ticket in tickets)
        size = config.pools[name].max_concurrent
        return PoolUse(name=name, size=size, running=running, waiting=len(tickets) - running)

    return [use(name) for name in sorted({one.pool for one in settings.pipelines.values() if one.pool})]


def _waits_for_slot(run: Run) -> bool:
    return run.phase == "waiting" and run.plan.is_capped


def _state(run: Run) -> State:
    if run.outcome:
        return "finishing"
    if run.cancel:
        return "stopping"
    return "running" if run.build else "waiting"


def _expected_ends(runs: list[Run], queues: dict[Key, SlotQueue], now: float) -> dict[str, float]:
    """Returns the expected end of each run that has one, by the id of its first attempt.

    Only a running build tells how long its job usually takes, so a job without one has no estimate.
    """
    usual_by_job = {run.configured_job: run.build.usual_seconds for run in runs if run.build}
    usual = {run.ids[0]: usual_by_job.get(run.configured_job, 0) for run in runs}
    ends = {
        run.ids[0]: (run.build.started_at if run.build else max(now, run.not_before)) + usual[run.ids[0]]
        for run in runs
        if usual[run.ids[0]] and not _waits_for_slot(run)
    }
    for queue in queues.values():
        ends |= _ends_in_line(queue, ends, usual, now)
    return ends


def _ends_in_line(
    queue: SlotQueue, ends: dict[str, float], usual: dict[str, float], now: float
) -> dict[str, float]:
    """Gives each waiting run the slot that is free first, for as long as every time is known."""
    holders = [ticket.run for ticket in queue.tickets if ticket.holding]
    if not holders or any(holder not in ends for holder in holders):
        return {}
    if any(ticket.cap or ticket.stalled for ticket in queue.tickets):
        return {}  # A slot may pass over such a run, so the line does not show the order.
    free_at = sorted(max(ends[holder], now) for holder in holders)
    in_line = {}
    for ticket in (ticket for ticket in queue.tickets if not ticket.holding):
        if not usual.get(ticket.run):
            break
        in_line[ticket.run] = free_at[0] + usual[ticket.run]
        heapq.heapreplace(free_at, in_line[ticket.run])
    return in_line
