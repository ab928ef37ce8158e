"""What all stored things have in common."""

from typing import ClassVar

from pydantic import Field

from bellpull.messages import Key
from bellpull.value import Value

#: Longer than any function may run, so that whoever took a lease is dead once it is over.
LEASE_SECONDS = 75
#: How long a call that timed out is still expected to land.
LATE_ARRIVAL_SECONDS = 15 * 60
HOUR = 3600

#: GitHub's time, then GitHub's id. Arrival order never counts.
Rank = tuple[float, int]


class Record(Value):
    #: Exempt from `retention_days`.
    permanent: ClassVar[bool] = False
    #: Losing it costs a convenience and breaks no promise, so one that cannot be read is started afresh.
    expendable: ClassVar[bool] = False
    #: 0 until it is first saved. A write succeeds only on the version that was read.
    version: int = Field(default=0, exclude=True)

    @property
    def key(self) -> Key:
        raise NotImplementedError

    @property
    def unfinished(self) -> bool:
        """Keeps it in the index that the poller sweeps."""
        return False


class Retry(Value):
    """Back-off after failures in a row."""

    since: float
    count: int = 0
    at: float = 0

    @classmethod
    def after(cls, earlier: "Retry | None", now: float, not_before: float = 0, most: float = 60) -> "Retry":
        retry = earlier or cls(since=now)
        longest = most if now - retry.since < 2 * HOUR else 10 * most
        delay = min(2 ** min(retry.count + 1, 10), longest)
        return retry.replace(count=retry.count + 1, at=max(now + delay, not_before))


def is_due(retry: Retry | None, now: float) -> bool:
    return retry is None or retry.at <= now
