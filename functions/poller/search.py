"""What the searches for one repository's lost pushes, comments and reviews share: progress and a deadline."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

from bellpull.aws.queues import TooLarge
from bellpull.deadline import Deadline
from bellpull.engine.served import ServedRepo
from bellpull.github import Repository
from bellpull.github.repository import Listing
from bellpull.messages import Commented, Event, RepoRef
from bellpull.records.base import HOUR
from bellpull.records.recovery_cursor import Bookmark, ListingName, ListingProgress, RecoveryCursor
from bellpull.records.request import Request, request_key
from bellpull.services import Services
from bellpull.telemetry import log_and_continue, logger

from .search_start import SearchStart

#: A listing can show an item a little later than its time says, so a search starts this far back.
OVERLAP_SECONDS = 120
#: The search goes on only while this much time is left, which allows for a last call that hangs.
SECONDS_TO_SEARCH = 20
#: Each of the poller's containers has an installation token of its own, and an ETag holds for one token.
_TOKENS_REMEMBERED = 6


class OutOfTime(Exception):
    """Too little time is left, so the page that is being read is left for the next search."""


class PageAddress(NamedTuple):
    """A page of the listing of what has been updated since some time."""

    since: float
    number: int


class Search:
    """One minute's search of one repository.

    A cursor moves only past what is on record, and an ETag is kept only if all that its page lists is.
    """

    def __init__(
        self,
        services: Services,
        configured_name: str,
        deadline: Deadline,
        start: SearchStart,
        listed: ServedRepo | None = None,
    ) -> None:
        self.services = services
        self.configured_name = configured_name
        self.settings = services.registry.named(configured_name)
        self.github = Repository(services.github, listed.repo.name if listed else configured_name)
        #: The searches for pushes and for reviews usually want the same page, and share one request for it.
        self.pulls_newest_first = cache(self.github.pulls_newest_first)
        self.now = services.clock()
        self._deadline = deadline
        self._start = start
        self._listed = listed

    @property
    def is_under_wildcard(self) -> bool:
        return self._listed is not None

    @cached_property
    def record(self) -> RecoveryCursor:
        """How far earlier searches have come."""
        listed_id = self._listed.repo.id if self._listed else None
        blank = RecoveryCursor(configured_name=self.configured_name, listed_id=listed_id)
        return self.services.store.update(
            self.services.store.load(blank),
            lambda cursor: self._start.started(cursor, self._listed),
        )

    @property
    def oldest_command(self) -> float:
        """The time before which no command is taken up."""
        return max(self.record.since, self.now - self.services.config.recovery_hours * HOUR)

    @property
    def repo(self) -> RepoRef:
        """The repository that the name stood for when GitHub was last asked."""
        return self.record.repo or self._current_repo

    @cached_property
    def _current_repo(self) -> RepoRef:
        """The repository that the name stands for at present.

        GitHub is asked before anything is enqueued, because the repository may have been renamed, or its
        name may have passed to another.
        """
        repo = self.github.identity()
        self.update_record(lambda latest: latest.with_repo(repo))
        return repo

    def check_time(self) -> None:
        if not self._deadline.leaves(SECONDS_TO_SEARCH):
            raise OutOfTime

    def etag(self, progress: ListingProgress) -> str | None:
        """Returns the ETag to send with the next read, if there is one. Only a first page has one."""
        return None if progress.bookmark else progress.etags.get(self._token_digest())

    def is_for_bellpull(self, comment: Commented) -> bool:
        return self._start.was_command(comment, self.record)

    def is_recorded(self, event: Event) -> bool | None:
        """Returns None if the record cannot be read, which must not keep the search from other commands."""
        key = request_key(event.repo.id, event.subject, event.trigger_id)
        with log_and_continue("Reading a command's record"):
            return self.services.store.get(Request, key) is not None
        return None

    def enqueue(self, event: Event) -> bool:
        """Sends the event to the dispatcher, and returns whether later searches should check that it arrived.

        They should unless it can never be sent. A failure to send one event stops no other.
        """
        self.check_time()
        event = event.replace(repo=self._current_repo)
        logger.info("Found without a webhook", extra={"correlation_id": event.trigger_id})
        with log_and_continue("Enqueuing what the search found"):
            try:
                self.services.queues.send("commands", event)
            except TooLarge as error:
                logger.warning("Passed over", extra={"correlation_id": event.trigger_id, "error": str(error)})
                return False
        return True

    def save_page(
        self,
        listing_name: ListingName,
        listing: Listing[Any],
        unrecorded_times: list[float],
        next_page: PageAddress | None,
    ) -> None:
        """Saves the progress that reading one page has made.

        `unrecorded_times` has the update times of the page's items that are not known to be on record.
        """
        progress = self.record.progress(listing_name)
        if progress.bookmark or next_page:
            progress = _after_one_of_several_pages(progress, listing, unrecorded_times, next_page)
        elif unrecorded_times:
            progress = progress.replace(cursor=max(progress.cursor, min(unrecorded_times)))
        else:
            # The cursor stops at the newest item, so that the URL stays the same while nothing happens.
            newest = max((item.updated_at.timestamp() for item in listing.page), default=0)
            progress = progress.replace(cursor=max(progress.cursor, newest))
            if listing.etag:
                progress = _with_etag(progress, self._token_digest(), listing.etag)
        self.update_record(lambda latest: latest.with_progress(listing_name, progress))

    def _token_digest(self) -> str:
        return self.services.github.token_digest(self.configured_name)

    def update_record(self, change: Callable[[RecoveryCursor], RecoveryCursor]) -> None:
        self.record = self.services.store.update(self.record, change)


def _after_one_of_several_pages(
    progress: ListingProgress,
    listing: Listing[Any],
    unrecorded_times: list[float],
    next_page: PageAddress | None,
) -> ListingProgress:
    """Returns the progress with a bookmark at the next page, or after the last page with the cursor moved.

    The cursor goes to the time at which the first page was read. If it stopped at the newest item, it would
    never get past a burst of updates.
    """
    next_cursor = progress.bookmark.next_cursor if progress.bookmark else listing.read_at
    next_cursor = min([next_cursor, *unrecorded_times])
    if not next_page:
        return progress.replace(cursor=max(progress.cursor, next_cursor), bookmark=None)
    bookmark = Bookmark(since=next_page.since, page=next_page.number, next_cursor=next_cursor)
    return progress.replace(bookmark=bookmark)


def _with_etag(progress: ListingProgress, token_digest: str, etag: str) -> ListingProgress:
    others = [(digest, other) for digest, other in progress.etags.items() if digest != token_digest]
    oldest_first = [*others, (token_digest, etag)]
    return progress.replace(etags=dict(oldest_first[-_TOKENS_REMEMBERED:]))
