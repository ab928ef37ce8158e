"""A Jenkins server's queue, read at most once however many of its jobs ask for it."""

import threading
from collections.abc import Callable

from bellpull.http import ServiceError
from bellpull.jenkins.api import Jenkins
from bellpull.records.observations import QueueItem


class CachedQueue:
    """Several threads may share it. If the read fails, each of them gets the same error."""

    def __init__(self, jenkins: Jenkins, clock: Callable[[], float]) -> None:
        self._jenkins = jenkins
        #: Nothing that is read with this queue, or after it, shows Jenkins as it was before this time.
        self.began = clock()
        self._lock = threading.Lock()
        self._result: list[QueueItem] | ServiceError | None = None

    def items(self) -> list[QueueItem]:
        with self._lock:
            if self._result is None:
                try:
                    self._result = self._jenkins.queue()
                except ServiceError as error:
                    self._result = error
        if isinstance(self._result, ServiceError):
            raise self._result
        return self._result
