"""Reads long histories a piece at a time, newest first."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from bellpull.aws.listing import ListedRequest
from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request

PAGE_ROWS = 25
#: However little a filter matches, one page looks through no more index entries and requests than this.
_MAX_ENTRIES = 1000
_MAX_REQUESTS = 100

Row = TypeVar("Row")


@dataclass(frozen=True)
class Page(Generic[Row]):
    """A part of a list. It may be short, or even empty, although there are more."""

    rows: list[Row]
    #: The next page has what lies before this number or time. It is None on the last page.
    before: int | None


def newest_first(
    store: Store, repos: Iterable[RepoRef], wanted: Callable[[int | None, str], bool]
) -> Iterator[Request]:
    """Merges the repositories' histories. It is lazy, so a short list costs few reads.

    `wanted` is as in `Store.history`.
    """
    histories = (store.history(repo.id, wanted) for repo in repos)
    return heapq.merge(*histories, key=lambda request: request.trigger.at, reverse=True)


def take_page(
    store: Store,
    entries: Iterable[ListedRequest],
    position: Callable[[ListedRequest], int | None],
    may_match: Callable[[ListedRequest], bool],
    matches: Callable[[Request], bool],
) -> Page[Request]:
    """Returns the first requests that match. A page never ends between two entries at the same position."""
    found: list[Request] = []
    read_count, reached = 0, None
    for entry_count, entry in enumerate(entries):
        is_enough = len(found) >= PAGE_ROWS or read_count >= _MAX_REQUESTS or entry_count >= _MAX_ENTRIES
        if is_enough and position(entry) != reached:
            return Page(found, before=reached)
        reached = position(entry)
        if may_match(entry):
            read_count += 1
            if (request := store.listed_request(entry)) and matches(request):
                found.append(request)
    return Page(found, before=None)
