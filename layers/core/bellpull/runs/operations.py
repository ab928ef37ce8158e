"""Small records about the installation itself."""

from typing import ClassVar, Literal, Self

from bellpull.messages import Key, RepoRef
from bellpull.runs.record import Record, Retry
from bellpull.runs.seen import Job
from bellpull.value import Value

WATCHES = "repos"

ListingName = Literal["pulls", "comments"]


class Pause(Record):
    """While it has a message, `run` is answered with that and starts nothing."""

    permanent: ClassVar[bool] = True
    message: str | None = None

    @property
    def key(self) -> Key:
        return "settings", "pause"


class Bookmark(Value):
    """Where the search goes on in a listing of several pages."""

    since: float
    page: int
    #: Where the cursor goes once the last page has been read.
    next_cursor: float


class Progress(Value):
    """How far the search has come in one listing: that of pull requests, or that of comments."""

    #: What was updated before this time is on record.
    cursor: float
    #: By the digest of the token that got each, oldest first. All that such a page lists is on record.
    etags: dict[str, str]
    bookmark: Bookmark | None


class Watch(Record):
    """How far a configured repository has been searched for lost webhooks."""

    permanent: ClassVar[bool] = True
    expendable: ClassVar[bool] = True
    configured_name: str
    repo: RepoRef | None = None
    #: Nothing from before this time is taken up.
    since: float = 0
    prefix: str = ""
    comments_cursor: float = 0
    comments_etags: dict[str, str] = {}
    comments_bookmark: Bookmark | None = None
    pulls_cursor: float = 0
    pulls_etags: dict[str, str] = {}
    pulls_bookmark: Bookmark | None = None
    #: Stored items may hold these two. They name no token, so the search does not use them.
    comments_etag: str | None = None
    pulls_etag: str | None = None

    @property
    def key(self) -> Key:
        return WATCHES, self.configured_name

    def progress(self, listing: ListingName) -> Progress:
        if listing == "pulls":
            return Progress(cursor=self.pulls_cursor, etags=self.pulls_etags, bookmark=self.pulls_bookmark)
        return Progress(
            cursor=self.comments_cursor, etags=self.comments_etags, bookmark=self.comments_bookmark
        )

    def with_progress(self, listing: ListingName, progress: Progress) -> Self:
        cursor, etags, bookmark = progress.cursor, progress.etags, progress.bookmark
        if listing == "pulls":
            return self.but(pulls_cursor=cursor, pulls_etags=etags, pulls_bookmark=bookmark)
        return self.but(comments_cursor=cursor, comments_etags=etags, comments_bookmark=bookmark)


class Outage(Record):
    """A job that is not answering. Nobody calls it before the retry is due."""

    expendable: ClassVar[bool] = True
    job: Job
    retry: Retry | None = None

    @property
    def key(self) -> Key:
        return "outages", f"{self.job.server}/{self.job.path}"
