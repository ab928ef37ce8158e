"""What every kind of job does: it checks the job, triggers a build, and recognises its own builds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bellpull.deadline import Deadline
from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.records.observations import Fault, JenkinsSnapshot, QueueItem
from bellpull.records.run import Run


@dataclass(frozen=True)
class CheckedJob:
    """What a job looked like just before its trigger."""

    next_build_number: int
    #: The names of those of the run's parameters that the job is to be sent.
    accepted_parameters: frozenset[str]
    #: Whether the job has any parameters, ours or its own. Jenkins has a different endpoint for either case.
    has_parameters: bool = True


@dataclass(frozen=True)
class PollContext:
    """What a poll may use besides the job itself."""

    queue: CachedQueue
    deadline: Deadline
    #: Reads from the table the other runs, of the same pull request or merge group, that use a run's job.
    other_runs: Callable[[Run], list[Run]]


class JobKind(ABC):
    """One configured job on one server. The rules see only the builds that this has matched to a run."""

    def __init__(self, jenkins: Jenkins, path: str) -> None:
        self.jenkins = jenkins
        self.path = path

    @abstractmethod
    def check(self, run: Run, parameters: Mapping[str, str]) -> CheckedJob:
        """Reads the run's job, and raises `JenkinsRejected` if it would not build what is asked."""

    @abstractmethod
    def trigger(self, run: Run, job: CheckedJob, parameters: dict[str, str]) -> int:
        """Asks for a build, and returns the id of its queue item."""

    @abstractmethod
    def snapshots(self, runs: list[Run], poll: PollContext) -> Mapping[str, JenkinsSnapshot | Fault]:
        """Returns, by run id, the queue items and builds that each run's triggers have led to.

        A run is left out if there was no time to read its builds. It gets a fault if they alone could not be
        read. A fault of the whole job is raised.
        """

    @abstractmethod
    def queue_item_of(self, run: Run) -> QueueItem | None:
        """Returns the run's queue item if it is still the run's. A crash makes Jenkins reuse ids."""

    @abstractmethod
    def has_build_of(self, run: Run, run_id: str, number: int) -> bool:
        """Returns whether this build of the run's job is still that of `run_id`, on the same commit.

        A job that is recreated gives its build numbers out again.
        """
