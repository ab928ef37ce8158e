"""GitHub allows 500 writes an hour. As they run short, the less important wait."""

from enum import Enum
from typing import Self

from bellpull.config.model import GitHub
from bellpull.messages import Key
from bellpull.runs.record import HOUR, Record

_BUCKET = 10


class Priority(Enum):
    """The shares of the hour's and the minute's budget after which a write waits."""

    TAKING_BACK_A_GREEN = (1.0, 1.0)
    STATUS = (0.96, 0.95)
    VERDICT = (0.88, 0.9)
    ACKNOWLEDGEMENT = (0.75, 0.9)
    COSMETIC = (0.6, 0.8)


class Budget(Record):
    account: str
    #: Writes, by the end of the ten seconds in which they were made.
    spent: dict[int, int] = {}
    #: From GitHub's own `retry-after`.
    blocked_until: float = 0

    @property
    def key(self) -> Key:
        return "budgets", self.account

    def allows(self, priority: Priority, limits: GitHub, now: float) -> bool:
        hourly, minutely = priority.value
        return (
            self.within(HOUR, now) < limits.writes_per_hour * hourly
            and self.within(60, now) < limits.writes_per_minute * minutely
        )

    def within(self, seconds: float, now: float) -> int:
        return sum(writes for end, writes in self.spent.items() if end > now - seconds)

    def spending(self, now: float) -> Self:
        bucket = int(now // _BUCKET + 1) * _BUCKET
        recent = {end: writes for end, writes in self.spent.items() if end > now - HOUR}
        return self.but(spent=recent | {bucket: recent.get(bucket, 0) + 1})
