"""A repository's history of one failing test or stage."""

from hashlib import sha256
from typing import ClassVar, Self

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.value import Value

_MAX_ENTRIES = 10


class FailureOccurrence(Value):
    """A build in which the test or stage failed."""

    at: float
    pull: int | None = None
    sha: str
    url: str


class Flake(Value):
    """Evidence that the test or stage both failed and passed on one commit."""

    at: float
    failed_url: str
    passed_url: str


def history_partition(repo_id: int) -> str:
    """Returns the partition key that all of a repository's histories share."""
    return f"{repo_id}/failures"


class FailureHistory(Record):
    """The latest failures and flakes of one test or stage, oldest first, and how many there have been."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    #: `test:NAME` or `stage:NAME`.
    name: str
    failures: tuple[FailureOccurrence, ...] = ()
    flakes: tuple[Flake, ...] = ()
    failure_count: int = 0
    flake_count: int = 0

    @property
    def key(self) -> Key:
        return history_partition(self.repo_id), sha256(self.name.encode()).hexdigest()[:32]

    def with_failure(self, failure: FailureOccurrence) -> Self:
        """Adds the failure, unless its build is listed already."""
        if any(known.url == failure.url for known in self.failures):
            return self
        # Only one is kept for each pull request, so that a dozen reruns do not push the others out.
        others = [known for known in self.failures if known.pull != failure.pull]
        return self.replace(failures=(*others, failure)[-_MAX_ENTRIES:], failure_count=self.failure_count + 1)

    def with_flake(self, flake: Flake) -> Self:
        """Adds the flake, unless its failed build is listed already."""
        if any(known.failed_url == flake.failed_url for known in self.flakes):
            return self
        return self.replace(flakes=(*self.flakes, flake)[-_MAX_ENTRIES:], flake_count=self.flake_count + 1)
