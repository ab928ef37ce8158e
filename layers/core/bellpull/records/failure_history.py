"""A repository's history of one failing test, stage or job."""

from collections import Counter
from hashlib import sha256
from typing import ClassVar, Self, TypeVar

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
    #: The signature of the cause. It is None if the cause is not known.
    signature: str | None = None


class Flake(Value):
    """Evidence that the test or stage both failed and passed on one commit."""

    at: float
    failed_url: str
    passed_url: str
    signature: str | None = None


_Entry = TypeVar("_Entry", FailureOccurrence, Flake)


def history_partition(repo_id: int) -> str:
    """Returns the partition key that all of a repository's histories share."""
    return f"{repo_id}/failures"


def name_digest(name: str) -> str:
    """Returns what identifies a test or stage in the table, where its full name may not be stored."""
    return sha256(name.encode(errors="replace")).hexdigest()[:32]


class FailureHistory(Record):
    """The latest failures and flakes of one test or stage, oldest first, and how many there have been."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    #: `test:NAME`, `stage:NAME` or `job:PATH`, redacted and clipped.
    name: str
    failures: tuple[FailureOccurrence, ...] = ()
    flakes: tuple[Flake, ...] = ()
    failure_count: int = 0
    flake_count: int = 0
    #: The digest of the name as Jenkins gave it. The first release stored none.
    digest: str | None = None

    @property
    def key(self) -> Key:
        return history_partition(self.repo_id), self.digest or name_digest(self.name)

    def with_failure(self, failure: FailureOccurrence) -> Self:
        """Adds the failure, unless it is listed already."""
        if any((known.url, known.signature) == (failure.url, failure.signature) for known in self.failures):
            return self
        # Only one is kept for each pull request and cause, so that a dozen reruns do not push the others out.
        others = [
            known
            for known in self.failures
            if (known.pull, known.signature) != (failure.pull, failure.signature)
        ]
        return self.replace(failures=_within_limit([*others, failure]), failure_count=self.failure_count + 1)

    def with_flake(self, flake: Flake) -> Self:
        """Adds the flake, unless it is listed already."""
        known = {(known.failed_url, known.signature) for known in self.flakes}
        if (flake.failed_url, flake.signature) in known:
            return self
        return self.replace(flakes=_within_limit([*self.flakes, flake]), flake_count=self.flake_count + 1)


def _within_limit(entries: list[_Entry]) -> tuple[_Entry, ...]:
    """Drops the oldest entry of the commonest cause, so that a frequent cause does not hide a rare one."""
    if len(entries) > _MAX_ENTRIES:
        counts = Counter(entry.signature for entry in entries)
        entries.remove(max(entries, key=lambda entry: counts[entry.signature]))
    return tuple(entries)
