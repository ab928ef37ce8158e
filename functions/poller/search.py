"""What the searches for one repository's lost pushes and lost comments share: progress and a deadline."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from bellpull.aws.queues import TooLarge
from bellpull.deadline import Deadline
from bellpull.github import Repository
from bellpull.github.repository import Listing
from bellpull.messages import Event, RepoRef
from bellpull.records.recovery_cursor import Bookmark, ListingName, ListingProgress, RecoveryCursor
from bellpull.services import Services
from bellpull.telemetry import log_and_continue, logger

#: A listing can show an item a little later than its time says.
OVERLAP = 120
#: The search goes on only while this much time is left, which allows for a last call that hangs.
SECONDS_TO_SEARCH = 20
#: Each of the poller's containers has an installation token of its own, and an ETag holds for one token.
_TOKENS_REMEMBERED = 6


class OutOfTime(Exception):
    """The page in hand is left for the next search."""


class Search:
    """A cursor moves only past what is on record, and an ETag is kept only when all that it covers is."""

    def __init__(self, services: Services, name: str, deadline: Deadline) -> None:
        self.services = services
        self.name = name
        self.settings = services.config.repos[name]
        self.github = Repository(services.github, name)
        self.now = services.clock()
        self._deadline = deadline

    @cached_property
    def watch(self) -> RecoveryCursor:
        store, prefix = self.services.store, self.settings.prefix
        watch = store.load(RecoveryCursor(configured_name=self.name))
        if watch.prefix == prefix:
            return watch
        # What was said with this prefix until now was said to another bot.
        return store.update(watch, lambda latest: latest.replace(since=int(self.now), prefix=prefix))

    @property
    def repo(self) -> RepoRef:
        return self.watch.repo or self._current_repo

    @cached_property
    def _current_repo(self) -> RepoRef:
        """Asked again before anything is enqueued: the name may have changed, or passed to another."""
        repo = self.github.identity()
        self._update(lambda watch: watch.replace(repo=repo))
        return repo

    def check_time(self) -> None:
        if not self._deadline.leaves(SECONDS_TO_SEARCH):
            raise OutOfTime

    def etag(self, progress: ListingProgress) -> str | None:
        """Only a first page has one."""
        return None if progress.bookmark else progress.etags.get(self._token_digest())

    def enqueue(self, event: Event) -> bool:
        """Whether to look for the event again, until it is on record. A failure here stops no other event."""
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
        name: ListingName,
        listing: Listing[Any],
        missing: list[float],
        next_page: tuple[float, int] | None,
    ) -> None:
        """`missing` has the update times of what is not on record. `next_page` is (since, page)."""
        progress = self.watch.progress(name)
        if progress.bookmark or next_page:
            progress = _after_one_of_several_pages(progress, listing, missing, next_page)
        elif missing:
            progress = progress.replace(cursor=max(progress.cursor, min(missing)))
        else:
            # The cursor stops at the newest item, so that the address holds while nothing happens.
            newest = max((item.updated_at.timestamp() for item in listing.page), default=0)
            progress = progress.replace(cursor=max(progress.cursor, newest))
            if listing.etag:
                progress = _with_etag(progress, self._token_digest(), listing.etag)
        self._update(lambda watch: watch.with_progress(name, progress))

    def _token_digest(self) -> str:
        return self.services.github.token_digest(self.name)

    def _update(self, change: Callable[[RecoveryCursor], RecoveryCursor]) -> None:
        self.watch = self.services.store.update(self.watch, change)


def _after_one_of_several_pages(
    progress: ListingProgress,
    listing: Listing[Any],
    missing: list[float],
    next_page: tuple[float, int] | None,
) -> ListingProgress:
    """The cursor goes to when the first page was read. At the newest item, it would never leave a burst."""
    next_cursor = progress.bookmark.next_cursor if progress.bookmark else listing.read_at
    next_cursor = min([next_cursor, *missing])
    if not next_page:
        return progress.replace(cursor=max(progress.cursor, next_cursor), bookmark=None)
    since, page = next_page
    return progress.replace(bookmark=Bookmark(since=since, page=page, next_cursor=next_cursor))


def _with_etag(progress: ListingProgress, token_digest: str, etag: str) -> ListingProgress:
    others = [(digest, other) for digest, other in progress.etags.items() if digest != token_digest]
    return progress.replace(etags=dict([*others, (token_digest, etag)][-_TOKENS_REMEMBERED:]))
