"""How far the search for lost webhooks has come in each repository."""

from typing import ClassVar, Literal, Self

from bellpull.messages import Key, RepoRef
from bellpull.records.base import Record
from bellpull.value import Value

#: The partition key that the cursors of the exact names share.
RECOVERY_CURSORS = "repos"
#: A repository counts as public for this long after GitHub said so.
VISIBILITY_TRUSTED_SECONDS = 30 * 60

ListingName = Literal["pulls", "comments", "reviews"]


class Bookmark(Value):
    """Where the search goes on in a listing of several pages."""

    #: The start time and the page number with which to ask GitHub next.
    since: float
    page: int
    #: Where the cursor goes once the last page has been read.
    next_cursor: float


class ListingProgress(Value):
    """How far the search has come in one listing: that of pull requests, comments or reviews."""

    #: Everything that was updated before this time is on record.
    cursor: float
    #: The ETags of first pages whose every entry is on record, oldest first. An ETag holds only for the
    #: token that got it, so each is keyed by that token's digest.
    etags: dict[str, str]
    bookmark: Bookmark | None


class RecoveryCursor(Record):
    """How far a configured repository has been searched for lost webhooks."""

    permanent: ClassVar[bool] = True
    reset_if_unreadable: ClassVar[bool] = True
    configured_name: str
    #: Under a wildcard, each repository has a cursor of its own, which goes by this id.
    listed_id: int | None = None
    #: The repository that GitHub last knew by that name.
    repo: RepoRef | None = None
    #: A public dashboard may show that repository until this time. GitHub is asked again well before.
    public_until: float = 0
    visibility_read_at: float = 0
    #: Nothing from before this time is taken up.
    since: float = 0
    #: The command prefix since that time. Comments from before a change of prefix were for another bot.
    prefix: str = ""
    #: No review from before this time is taken up. It is that of the first search that read reviews.
    reviews_since: float = 0
    #: These nine are the fields of each listing's `ListingProgress`.
    comments_cursor: float = 0
    comments_etags: dict[str, str] = {}
    comments_bookmark: Bookmark | None = None
    pulls_cursor: float = 0
    pulls_etags: dict[str, str] = {}
    pulls_bookmark: Bookmark | None = None
    reviews_cursor: float = 0
    reviews_etags: dict[str, str] = {}
    reviews_bookmark: Bookmark | None = None
    #: Stored items may hold these two. They name no token, so the search does not use them.
    comments_etag: str | None = None
    pulls_etag: str | None = None

    @property
    def key(self) -> Key:
        if self.listed_id is not None:
            return f"{RECOVERY_CURSORS}/{self.configured_name}", str(self.listed_id)
        return RECOVERY_CURSORS, self.configured_name

    def with_repo(self, repo: RepoRef) -> Self:
        """If the name has passed to another repository, nothing is known of that one's visibility."""
        if self.repo and self.repo.id != repo.id:
            return self.replace(repo=repo, public_until=0, visibility_read_at=0)
        return self.replace(repo=repo)

    def is_named(self, name: str) -> bool:
        """Returns whether the repository has this name, in the configuration or on GitHub."""
        return name.lower() in (self.configured_name, self.repo and self.repo.name.lower())

    def progress(self, listing: ListingName) -> ListingProgress:
        if listing == "pulls":
            return ListingProgress(
                cursor=self.pulls_cursor, etags=self.pulls_etags, bookmark=self.pulls_bookmark
            )
        if listing == "reviews":
            return ListingProgress(
                cursor=self.reviews_cursor, etags=self.reviews_etags, bookmark=self.reviews_bookmark
            )
        return ListingProgress(
            cursor=self.comments_cursor, etags=self.comments_etags, bookmark=self.comments_bookmark
        )

    def with_progress(self, listing: ListingName, progress: ListingProgress) -> Self:
        cursor, etags, bookmark = progress.cursor, progress.etags, progress.bookmark
        if listing == "pulls":
            return self.replace(pulls_cursor=cursor, pulls_etags=etags, pulls_bookmark=bookmark)
        if listing == "reviews":
            return self.replace(reviews_cursor=cursor, reviews_etags=etags, reviews_bookmark=bookmark)
        return self.replace(comments_cursor=cursor, comments_etags=etags, comments_bookmark=bookmark)
