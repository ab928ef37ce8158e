"""Finds the comments, reviews and pushes whose webhooks were lost. GitHub never sends one again by itself.

The search goes in rounds. In each, every repository reads one page of its pull requests and one of its
comments, so a long listing holds up neither the other listing nor another repository. Commands in reviews are
rarer and cost more to find, so a repository turns to its reviews in the rounds after those two have ended.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.services import Services
from bellpull.telemetry import log_and_continue, logger

from . import lost_comments, lost_pushes, lost_reviews
from .search import SECONDS_TO_SEARCH, OutOfTime, Search
from .search_start import SearchStart
from .visibility import read_visibility
from .wildcards import due_for_search, refresh_directory

#: Multiples of the golden ratio fall more evenly around a circle than those of any other number.
_GOLDEN_RATIO = (1 + 5**0.5) / 2

#: Reads the next page of one listing, and returns whether there is another.
PageReader = Callable[[Search], bool]


def recover(services: Services, deadline: Deadline | None = None) -> None:
    """Searches each repository that is due, until its listings have been read or the time is up."""
    deadline = deadline or Deadline.of(None, services.clock)
    start = SearchStart(services)
    names = _rotated(services.registry.names(), minute=int(services.clock() // 60))
    searches = [Search(services, name, deadline, start) for name in names]
    if wildcards := services.registry.wildcards():
        services.side_by_side(partial(_refresh_directory, services, name, start) for name in wildcards)
        with log_and_continue("Picking repositories to search"):
            searches += [
                Search(services, listed.configured_name, deadline, start, listed)
                for listed in due_for_search(services)
            ]
    # Pushes come first, so that a command finds the head on record.
    unread: dict[Search, list[list[PageReader]]] = {
        search: [[read_visibility, lost_pushes.read_page, lost_comments.read_page], [lost_reviews.read_page]]
        for search in searches
    }
    while unread and deadline.leaves(SECONDS_TO_SEARCH):
        services.side_by_side(partial(_take_turn, search, groups[0]) for search, groups in unread.items())
        unread = {search: list(filter(None, groups)) for search, groups in unread.items() if any(groups)}
    if unread:
        logger.warning("Search for lost webhooks ran out of time", extra={"repos_left": len(unread)})


def _refresh_directory(services: Services, wildcard: str, start: SearchStart) -> None:
    with _failure_logged(wildcard):
        refresh_directory(services, wildcard, start)


def _rotated(names: list[str], minute: int) -> list[str]:
    """Returns the names, starting at a place that differs from minute to minute.

    The repositories that one search had no time for thus come early in one of the next.
    """
    first = int(minute * _GOLDEN_RATIO % 1 * len(names))
    return names[first:] + names[:first]


def _take_turn(search: Search, listings: list[PageReader]) -> None:
    """Reads one page of each listing, and removes from `listings` any that has ended or failed."""
    for read_page in list(listings):
        has_more = False
        with _failure_logged(search.github.name):
            try:
                search.check_time()
                has_more = read_page(search)
            except OutOfTime:
                return
        if not has_more:
            listings.remove(read_page)


@contextmanager
def _failure_logged(name: str) -> Iterator[None]:
    """Logs an exception and goes on. A failure of GitHub is a warning, and any other is an error."""
    with log_and_continue(f"Searching {name} for lost webhooks"):
        try:
            yield
        except ServiceError as error:
            logger.warning("Search for lost webhooks failed", extra={"repo": name, "error": str(error)})
