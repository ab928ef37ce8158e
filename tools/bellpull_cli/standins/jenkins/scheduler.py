"""The build queue, the executors, and the passing of time."""

from __future__ import annotations

import heapq
import itertools
import math
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.causes import Cause
from bellpull_cli.standins.jenkins.jobs import Job

LEFT_ITEM_SECONDS = 300


@dataclass(eq=False, slots=True)
class QueueItem:
    id: int
    job: Job
    parameters: dict[str, str]
    users: list[str]
    since: float
    due: float
    upstream: Build | None = None
    left_at: float | None = None
    build: Build | None = None
    rebuild_of: Build | None = None
    replay_of: Build | None = None
    # The item is a Pipeline's `node` step, which starts no build. `upstream` is the build that it is part of.
    is_node_step: bool = False
    # An agent with the item's label becomes free at this time.
    agent_at: float = 0
    # The item got its agent, as opposed to being cancelled.
    served: bool = False
    cancelled_by: str | None = None
    requests: list[Cause] = field(default_factory=list)
    resume_of: Build | None = None
    # The upstream build waits for this item's build, in this phase if it is a multijob.
    awaited: bool = True
    phase: str = "Build"

    def __repr__(self) -> str:
        return f"<QueueItem {self.id} for {self.job.full_name}>"

    @property
    def causes(self) -> list[Cause]:
        """Returns who asked for the item, with a cause for each request that merged into it."""
        causes = [Cause("upstream", build=self.upstream)] if self.upstream else []
        causes += self.requests
        if self.replay_of:
            causes.append(Cause("replay", build=self.replay_of))
        if self.rebuild_of:
            causes.append(Cause("rebuild", build=self.rebuild_of))
        if self.resume_of:
            causes.append(Cause("resume", build=self.resume_of))
        return causes

    def add_request(self, cause: Cause) -> None:
        self.requests.append(cause)
        if cause.kind == "user" and cause.by:
            self.users.append(cause.by)

    @property
    def cancelled(self) -> bool:
        return self.left_at is not None and not self.served

    @property
    def parent(self) -> Build | None:
        """Returns the build that waits for this item. A rebuild has an upstream cause, but no such build."""
        if self.rebuild_of or self.resume_of or not self.awaited:
            return None
        return self.upstream


class Scheduler:
    """Runs the queue by the injected clock. `with scheduler:` takes the one lock and catches up with it.

    Whatever fell due in the meantime happens in order and at its own time, so the outcome does not depend on
    how often anyone asks.
    """

    def __init__(self, clock: Callable[[], float], started: Callable[[Build], object]) -> None:
        self.now = 0.0
        self.executors: int | None = None
        self.quieting_down = False
        self.live: dict[int, QueueItem] = {}
        self.left: OrderedDict[int, QueueItem] = OrderedDict()
        self.builds: list[Build] = []
        self.running: dict[Build, None] = {}
        self._clock = clock
        self._started = started
        self._next_id = 1
        self._ready: dict[int, QueueItem] = {}
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._lock = threading.RLock()
        self._lock_depth = 0

    def __enter__(self) -> None:
        self._lock.acquire()
        self._lock_depth += 1
        if self._lock_depth > 1:
            return
        try:
            self._catch_up()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self._lock_depth -= 1
        self._lock.release()

    def _catch_up(self) -> None:
        now = self._clock()
        # An executor freed by the last call was free from then on, not only from now.
        self._dispatch()
        while self._timers and self._timers[0][0] <= now:
            self.now, _, action = heapq.heappop(self._timers)
            action()
            self._dispatch()
        self.now = now
        self._forget_old_left_items()

    def _forget_old_left_items(self) -> None:
        while self.left:
            oldest = next(iter(self.left.values()))
            if (oldest.left_at or 0) + LEFT_ITEM_SECONDS > self.now:
                return
            self.left.popitem(last=False)

    def at(self, moment: float, action: Callable[[], object]) -> None:
        """Schedules `action` for a moment on the clock."""
        heapq.heappush(self._timers, (moment, next(self._order), action))

    def submit(self, job: Job, parameters: dict[str, str], user: str, delay: float) -> tuple[QueueItem, bool]:
        """Makes a user's `request`."""
        return self.request(job, parameters, Cause("user", user), delay)

    def request(
        self, job: Job, parameters: dict[str, str], cause: Cause, delay: float
    ) -> tuple[QueueItem, bool]:
        """Returns the item that will serve this request, and whether it is new. Identical requests merge."""
        due = self.now + delay
        # A replay carries a script of its own, so no other request can join it.
        joinable = (queued for queued in job.queued if queued.rebuild_of or not queued.replay_of)
        item = next((queued for queued in joinable if queued.parameters == parameters), None)
        created = item is None
        if item is None:
            item = self._new_item(job, parameters, due)
            self.live[item.id] = item
            job.queued.append(item)
        item.add_request(cause)
        item.due = min(item.due, due)
        self.at(due, partial(self._wake, item))
        return item, created

    def enqueue(
        self,
        job: Job,
        parameters: dict[str, str],
        upstream: Build | None,
        wait: float,
        *,
        user: str = "someone",
        is_node_step: bool = False,
        cause: Cause | None = None,
    ) -> QueueItem:
        """Returns a new item that has no quiet period, and that finds an agent after `wait` seconds."""
        item = self._new_item(job, parameters, self.now)
        item.upstream, item.is_node_step = upstream, is_node_step
        if cause or upstream is None:
            item.add_request(cause or Cause("user", user))
        if upstream and not is_node_step:
            upstream.triggered.append(item)
        self.live[item.id] = item
        if not is_node_step:
            job.queued.append(item)
        self.provide_agent(item, self.now + wait)
        return item

    def provide_agent(self, item: QueueItem, moment: float) -> None:
        item.agent_at = moment
        if moment < math.inf:
            self.at(moment, partial(self._wake, item))

    def items_of(self, build: Build) -> list[QueueItem]:
        """Returns the children, cells and `node` steps that this build has in the queue."""
        return [item for item in self.live.values() if item.parent is build]

    def start_now(self, job: Job, parameters: dict[str, str], upstream: Build | None) -> Build:
        return self.start(self.enqueue(job, parameters, upstream, math.inf))

    def leave(self, item: QueueItem) -> None:
        if self.live.pop(item.id, None) and not item.is_node_step:
            item.job.queued.remove(item)
        self._ready.pop(item.id, None)
        item.left_at = self.now
        self.left[item.id] = item

    def blockage(self, item: QueueItem) -> str | None:
        """Returns why the item cannot start, in Jenkins's words, or None if nothing blocks it."""
        if self.quieting_down:
            return "Jenkins is about to shut down"
        if not item.job.concurrent and item.job.active and not item.is_node_step:
            return f"Build #{max(item.job.active)} is already in progress"
        return None

    def restart(self, crash: bool) -> None:
        if crash:
            # The counter on disk lags behind: at least one id is handed out a second time.
            self._next_id = min(self.live, default=max(1, self._next_id - 1))
            for item in list(self.live.values()):
                self.leave(item)
        self.left.clear()
        self.quieting_down = False
        for build in list(self.running):
            if build.job.kind != "pipeline":
                build.finish("ABORTED")

    def _new_item(self, job: Job, parameters: dict[str, str], due: float) -> QueueItem:
        self._next_id += 1
        return QueueItem(self._next_id - 1, job, parameters, [], self.now, due)

    def _wake(self, item: QueueItem) -> None:
        if item.left_at is not None or item.agent_at > self.now:
            return
        if item.is_node_step:
            item.served = True
            self.leave(item)
        else:
            self._ready[item.id] = item

    def _dispatch(self) -> None:
        while self._ready and (self.executors is None or len(self.running) < self.executors):
            item = next((queued for queued in self._ready.values() if not self.blockage(queued)), None)
            if item is None:
                return
            self.start(item)

    def start(self, item: QueueItem) -> Build:
        """Starts the item's build, whatever the item was waiting for."""
        self.leave(item)
        item.served = True
        job = item.job
        previous = job.find("lastBuild")
        if job.kind == "cell" and item.upstream:
            job.next_build = item.upstream.number
        build = item.build = Build(job, job.next_build, item)
        job.next_build += 1
        job.history[build.number] = job.active[build.number] = build
        self.builds.append(build)
        self.running[build] = None
        if item.parent:
            item.parent.children.append(build)
        if job.abort_previous and previous:
            previous.supersede(build)
        job.prepare(build)
        self._started(build)
        return build
