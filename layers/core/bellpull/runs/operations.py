"""Small records about the installation itself."""

from typing import ClassVar

from bellpull.messages import Key, RepoRef
from bellpull.runs.record import Record, Retry
from bellpull.runs.seen import Job

WATCHES = "repos"


class Pause(Record):
    """While it has a message, `run` is answered with that and starts nothing."""

    permanent: ClassVar[bool] = True
    message: str | None = None

    @property
    def key(self) -> Key:
        return "settings", "pause"


class Watch(Record):
    """How far a configured repository has been searched for lost webhooks."""

    permanent: ClassVar[bool] = True
    configured_name: str
    repo: RepoRef | None = None
    #: Nothing from before this time is taken up.
    since: float = 0
    prefix: str = ""
    comments_cursor: float = 0
    comments_etag: str | None = None
    pulls_cursor: float = 0
    pulls_etag: str | None = None

    @property
    def key(self) -> Key:
        return WATCHES, self.configured_name


class Outage(Record):
    """A job that is not answering. Nobody calls it before the retry is due."""

    expendable: ClassVar[bool] = True
    job: Job
    retry: Retry | None = None

    @property
    def key(self) -> Key:
        return "outages", f"{self.job.server}/{self.job.path}"
