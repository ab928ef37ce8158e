"""The build queue, the executors, and the passing of time."""

from __future__ import annotations

import heapq
import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bellpull_cli.standins.jenkins.builds import Build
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

    @property
    def cancelled(self) -> bool:
        return self.left_at is not None and self.build is None


class Scheduler:
    """`with scheduler:` takes the one lock and catches up with the clock.

    What fell due since the last look happens in order and at its own time, so the outcome does not
    depend on how often anyone looked.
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
        self._depth = 0

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        if self._depth > 1:
            return
        try:
            self._catch_up()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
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
        while self.left and (next(iter(self.left.values())).left_at or 0) + LEFT_ITEM_SECONDS <= now:
            self.left.popitem(last=False)

    def at(self, moment: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._timers, (moment, next(self._order), action))

    def submit(self, job: Job, parameters: dict[str, str], user: str, delay: float) -> tuple[QueueItem, bool]:
        """The item that will serve this request, and whether it is a new one."""
        due = self.now + delay
        item = next((each for each in job.queued if each.parameters == parameters), None)
        created = item is None
        if item is None:
            item = self._new_item(job, parameters, due)
            self.live[item.id] = item
            job.queued.append(item)
        item.users.append(user)
        item.due = min(item.due, due)
        self.at(due, partial(self._wake, item))
        return item, created

    def start_now(self, job: Job, parameters: dict[str, str], upstream: Build | None) -> Build:
        item = self._new_item(job, parameters, self.now)
        item.upstream = upstream
        if upstream is None:
            item.users.append("someone")
        return self._start(item)

    def leave(self, item: QueueItem) -> None:
        if self.live.pop(item.id, None):
            item.job.queued.remove(item)
        self._ready.pop(item.id, None)
        item.left_at = self.now
        self.left[item.id] = item

    def blockage(self, item: QueueItem) -> str | None:
        if self.quieting_down:
            return "Jenkins is about to shut down"
        if not item.job.concurrent and item.job.active:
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
            if build.job.kind == "freestyle":
                build.finish("ABORTED")

    def _new_item(self, job: Job, parameters: dict[str, str], due: float) -> QueueItem:
        self._next_id += 1
        return QueueItem(self._next_id - 1, job, parameters, [], self.now, due)

    def _wake(self, item: QueueItem) -> None:
        if item.left_at is None:
            self._ready[item.id] = item

    def _dispatch(self) -> None:
        while self._ready and (self.executors is None or len(self.running) < self.executors):
            item = next((each for each in self._ready.values() if not self.blockage(each)), None)
            if item is None:
                return
            self._start(item)

    def _start(self, item: QueueItem) -> Build:
        self.leave(item)
        job = item.job
        build = item.build = Build(job, job.next_build, item)
        job.next_build += 1
        job.history[build.number] = job.active[build.number] = build
        self.builds.append(build)
        self.running[build] = None
        if item.upstream:
            item.upstream.children.append(build)
        self._started(build)
        return build
