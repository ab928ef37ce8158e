"""What all records have in common: the base class, ranks, back-off, and the times that they share."""

from typing import ClassVar

from pydantic import Field

from bellpull.messages import Key
from bellpull.value import Value

#: A lease lasts longer than any function may run, so its holder is certain to be gone once it is over.
LEASE_SECONDS = 75
#: How long a call that timed out may still take effect at GitHub or Jenkins.
LATE_ARRIVAL_SECONDS = 15 * 60
HOUR = 3600

#: What orders requests: GitHub's time, and then GitHub's id. GitHub gives no time for a button press or a
#: merge group, so those get the time at which their webhook arrived.
Rank = tuple[float, int]


class Record(Value):
    """A value that is stored as one item of the table."""

    #: Records of this kind are exempt from `retention_days`.
    permanent: ClassVar[bool] = False
    #: Losing such a record breaks no promise, so one that cannot be read is started afresh.
    reset_if_unreadable: ClassVar[bool] = False
    #: This is 0 until the record is first saved. A write succeeds only on the version that was read.
    version: int = Field(default=0, exclude=True)

    @property
    def key(self) -> Key:
        """Returns the item's partition key and sort key."""
        raise NotImplementedError

    @property
    def unfinished(self) -> bool:
        """Returns whether the record belongs in the index that the poller sweeps."""
        return False


class Retry(Value):
    """The back-off after one or more failures in a row."""

    #: When the first of the failures happened.
    since: float
    count: int = 0
    #: When the next try is due.
    at: float = 0

    @classmethod
    def after(cls, earlier: "Retry | None", now: float, not_before: float = 0, most: float = 60) -> "Retry":
        """Returns the back-off after one more failure.

        The delay doubles from 2 seconds up to `most`, or up to ten times that after two hours of failures.
        `not_before` is a time that the service itself has named.
        """
        retry = earlier or cls(since=now)
        failures = retry.count + 1
        longest_delay = most if now - retry.since < 2 * HOUR else 10 * most
        delay = min(2 ** min(failures, 10), longest_delay)
        return retry.replace(count=failures, at=max(now + delay, not_before))


def is_due(retry: Retry | None, now: float) -> bool:
    """Returns whether it is time to try, as it always is if nothing has failed."""
    return retry is None or retry.at <= now
