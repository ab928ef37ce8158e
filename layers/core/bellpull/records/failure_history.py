"""A repository's history of one failing test or stage, and the label that follows from it."""

from hashlib import sha256
from typing import ClassVar, Self

from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.records.report import Label
from bellpull.value import Value

#: How long a flake makes later failures count as flaky.
FLAKY_FOR = 30 * 24 * HOUR
#: How long a failure in one pull request counts as evidence for another.
ELSEWHERE_FOR = 3 * 24 * HOUR
_MAX_ENTRIES = 10
_MAX_EVIDENCE = 2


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

    expendable: ClassVar[bool] = True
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

    def label(self, failure: FailureOccurrence, base_build: str | None) -> Label:
        """Returns whether the failure is flaky, also occurs elsewhere, or is new, with the evidence.

        `base_build` is the address of a build of the base branch that has the same failure.
        """
        if self.flakes and self.flakes[-1].at > failure.at - FLAKY_FOR:
            flake = self.flakes[-1]
            return Label(kind="flaky", evidence=(("failed", flake.failed_url), ("passed", flake.passed_url)))
        evidence = [("base branch", base_build)] if base_build else []
        elsewhere = (other for other in reversed(self.failures) if _is_elsewhere(other, failure))
        evidence += [(f"PR {other.pull}", other.url) for other in elsewhere]
        if not evidence:
            return Label(kind="new")
        return Label(kind="elsewhere", evidence=tuple(evidence[:_MAX_EVIDENCE]))


def _is_elsewhere(other: FailureOccurrence, failure: FailureOccurrence) -> bool:
    """Returns whether `other` is a recent failure of another commit, in another pull request."""
    in_another_pull = other.pull is not None and other.pull != failure.pull
    is_recent = other.at > failure.at - ELSEWHERE_FOR
    return in_another_pull and other.sha != failure.sha and is_recent
