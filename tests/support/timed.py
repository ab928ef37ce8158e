"""A world in which calls take simulated time, so that invocations overlap and queues can grow."""

import heapq
import itertools
import threading
from functools import partial

from bellpull.services import THREADS
from reporter import handler as reporter

from .world import World, one_by_one

#: What a call is taken to cost, as in the manual's arithmetic.
SECONDS_PER_AWS_CALL, SECONDS_PER_HTTP_CALL = 0.015, 0.3


class _Invocation(threading.local):
    #: Released when the invocation may go on. The test's own thread has none, and its calls are free.
    turn = None
    is_reporter = False
    #: The seconds of calls that it has not yet slept for.
    unslept_seconds = 0
    #: How many of its threads are at work.
    lanes = 1


class Timed(World):
    """Each invocation has a thread, and the threads take turns by the injected clock, never at once.

    A message that is being handled stays at the head of its FIFO group, so the rest of the group waits.
    Use it in a `with` block, on an `InProcess` network.
    """

    def __init__(self, network):
        self._sleepers = []
        self._order = itertools.count()
        self._handed_back = threading.Semaphore(0)
        self._invocation = _Invocation()
        self._failures = []
        #: The most messages that were ever in the reports queue.
        self.longest_reports_queue = 0
        super().__init__(network)
        network.around = self._charge

    def __enter__(self):
        return self

    def __exit__(self, *error):
        while self._sleepers:
            self.clock.now = max(self.clock.now, self._sleepers[0][0])
            self._wake()

    def new_services(self):
        services = super().new_services()
        services.side_by_side = self._side_by_side
        return services

    def step(self):
        if self._sleepers and self._sleepers[0][0] <= self.clock():
            self._wake()
            return True
        return super().step()

    def upcoming(self):
        return [*super().upcoming(), *(due for due, _, _ in self._sleepers[:1])]

    def deliver(self, ready):
        waiting = sum(letter.queue == "reports" for letter in self.mailroom.letters)
        self.longest_reports_queue = max(self.longest_reports_queue, waiting)
        self._start(partial(super().deliver, ready))

    def invoke(self, handler, event):
        self._invocation.is_reporter = handler is reporter
        return super().invoke(handler, event)

    def _charge(self, call):
        invocation = self._invocation
        if not invocation.turn:
            return call.perform()
        seconds = SECONDS_PER_HTTP_CALL if call.kind == "http" else SECONDS_PER_AWS_CALL
        invocation.unslept_seconds += seconds / invocation.lanes
        if call.kind == "http":
            self._sleep_for_calls()
            return call.perform()
        # The mailroom expects a message as soon as its sending has begun.
        response = call.perform()
        # The other functions may hold a lock around a call to the table, so they sleep for it later.
        if invocation.is_reporter or call.name == "SendMessage":
            self._sleep_for_calls()
        return response

    def _side_by_side(self, tasks):
        """The tasks run one after another, and their calls share the time as the threads would."""
        tasks, outer = list(tasks), self._invocation.lanes
        self._invocation.lanes *= max(1, min(len(tasks), THREADS))
        one_by_one(tasks)
        self._invocation.lanes = outer

    def _start(self, task):
        """The task begins with the next step."""
        turn = threading.Semaphore(0)

        def run():
            self._invocation.turn = turn
            turn.acquire()
            try:
                task()
            except Exception as error:
                self._failures.append(error)
            finally:
                self._handed_back.release()

        threading.Thread(target=run, daemon=True).start()
        heapq.heappush(self._sleepers, (self.clock(), next(self._order), turn))

    def _sleep_for_calls(self):
        """Sleeps for the time that the invocation's calls have taken."""
        heapq.heappush(
            self._sleepers,
            (self.clock() + self._invocation.unslept_seconds, next(self._order), self._invocation.turn),
        )
        self._invocation.unslept_seconds = 0
        self._handed_back.release()
        self._invocation.turn.acquire()

    def _wake(self):
        heapq.heappop(self._sleepers)[2].release()
        self._handed_back.acquire()
        if self._failures:
            raise self._failures.pop()
