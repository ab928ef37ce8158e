"""What every kind of job does: it checks the job, triggers a build, and recognises its own builds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins, JenkinsRejected
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.records.observations import Fault, JenkinsSnapshot, QueueItem
from bellpull.records.run import Run


class JobKind(ABC):
    """One job on one server. The rules see only the builds that this has matched to a run."""

    def __init__(self, jenkins: Jenkins, path: str) -> None:
        self.jenkins = jenkins
        self.path = path

    def check(self, parameters: Mapping[str, str]) -> int:
        """Returns the job's next build number, or raises `JenkinsRejected` if it must not be triggered."""
        job = self.jenkins.job(self.path)
        if fault := next(self.faults(job, parameters), None):
            raise JenkinsRejected(fault.cause, fault.detail)
        return job.next_build_number

    @abstractmethod
    def faults(self, job: models.Job, parameters: Mapping[str, str | None]) -> Iterator[Fault]:
        """Yields each reason why the job would not build what is asked. A value of None is not known yet.

        A run is refused for the first of them, and `bellpull doctor` lists them all.
        """

    @abstractmethod
    def trigger(self, parameters: dict[str, str]) -> int:
        """Asks for a build, and returns the id of its queue item."""

    @abstractmethod
    def snapshots(self, runs: list[Run], queue: CachedQueue) -> dict[str, JenkinsSnapshot]:
        """Returns, by run id, the queue items and builds that each run's triggers have led to."""

    @abstractmethod
    def queue_item_of(self, run_id: str, queue_id: int | None) -> QueueItem | None:
        """Returns the queue item with this id if it is still that run's. A crash makes Jenkins reuse ids."""

    @abstractmethod
    def has_build_of(self, run_id: str, number: int) -> bool:
        """Returns whether this build is still that run's. A job that is recreated reuses build numbers."""
