"""TODO"""

from typing import ClassVar

from bellpull.messages import Key
from bellpull.records.base import Record, Retry
from bellpull.records.observations import Job


class Outage(Record):
    """A job that is not answering. Nobody calls it before the retry is due."""

    expendable: ClassVar[bool] = True
    job: Job
    retry: Retry | None = None

    @property
    def key(self) -> Key:
        return "outages", f"{self.job.server}/{self.job.path}"
