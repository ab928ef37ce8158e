"""The back-off from a Jenkins job that does not answer, which all functions share."""

from typing import ClassVar

from bellpull.messages import Key
from bellpull.records.base import Record, Retry
from bellpull.records.observations import Job


class Outage(Record):
    """Whether one job is answering. Nobody calls the job before its retry is due."""

    reset_if_unreadable: ClassVar[bool] = True
    job: Job
    #: This is None while the job answers.
    retry: Retry | None = None

    @property
    def key(self) -> Key:
        return "outages", f"{self.job.server}/{self.job.path}"
