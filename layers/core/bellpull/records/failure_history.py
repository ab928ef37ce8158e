"""A repository's memory of one failing test or stage, and the label that follows from it."""

from hashlib import sha256
from typing import ClassVar, Self

from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.records.report import Label
from bellpull.value import Value

FLAKY_FOR = 30 * 24 * HOUR
ELSEWHERE_FOR = 3 * 24 * HOUR
_REMEMBERED = 10


class FailureOccurrence(Value):
    at: float
    pull: int | None = None
    sha: str
    url: str


class Flake(Value):
    """It failed and passed on one commit."""

    at: float
    failed_url: str
    passed_url: str


def history_partition(repo_id: int) -> str:
    return f"{repo_id}/failures"


class FailureHistory(Record):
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
        if any(known.url == failure.url for known in self.failures):
            return self
        # One for each pull request, so that a dozen reruns do not push the others out.
        others = [known for known in self.failures if known.pull != failure.pull]
        return self.replace(failures=(*others, failure)[-_REMEMBERED:], failure_count=self.failure_count + 1)

    def with_flake(self, flake: Flake) -> Self:
        if any(known.failed_url == flake.failed_url for known in self.flakes):
            return self
        return self.replace(flakes=(*self.flakes, flake)[-_REMEMBERED:], flake_count=self.flake_count + 1)

    def label(self, failure: FailureOccurrence, base_build: str | None) -> Label:
        """`base_build` is the address of a build of the base branch in which it fails too."""
        if self.flakes and (flake := self.flakes[-1]).at > failure.at - FLAKY_FOR:
            return Label(kind="flaky", evidence=(("failed", flake.failed_url), ("passed", flake.passed_url)))
        evidence = [("base branch", base_build)] if base_build else []
        evidence += [
            (f"PR {other.pull}", other.url)
            for other in reversed(self.failures)
            if other.pull not in (None, failure.pull)
            and other.sha != failure.sha
            and other.at > failure.at - ELSEWHERE_FOR
        ]
        return Label(kind="elsewhere", evidence=tuple(evidence[:2])) if evidence else Label(kind="new")
