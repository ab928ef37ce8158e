"""Reads the requests of several repositories as one list, newest first, a page at a time."""

import base64
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from bellpull.aws.store import HistoryPosition, Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request
from bellpull.value import Value

Row = TypeVar("Row")


class InvalidCursor(Exception):
    """The text is not a cursor. A cursor may come from an address, so anyone can have altered it."""


@dataclass(frozen=True)
class Page(Generic[Row]):
    """A part of a list, and the way to the next part."""

    rows: list[Row]
    #: Every full page has one, so the next page may be empty. Looking ahead to rule that out could read
    #: the rest of the history when a filter matches little.
    next_cursor: str | None


class _Cursor(Value):
    """The last request that was shown from each repository, by the repository's id."""

    positions: dict[int, HistoryPosition]


def positions_in(cursor: str | None) -> dict[int, HistoryPosition]:
    """Returns where each repository's list goes on. Raises `InvalidCursor`."""
    if cursor is None:
        return {}
    try:
        return _Cursor.model_validate_json(base64.urlsafe_b64decode(cursor)).positions
    except ValueError:
        raise InvalidCursor from None


def newest_first(
    store: Store,
    repos: Iterable[RepoRef],
    wanted: Callable[[int | None, str], bool],
    after: Mapping[int, HistoryPosition] | None = None,
) -> Iterator[Request]:
    """Merges the repositories' histories. It is lazy, so a short list costs few reads.

    `wanted` is as in `Store.history`.
    """
    positions = after or {}
    histories = (store.history(repo.id, wanted, positions.get(repo.id)) for repo in repos)
    return heapq.merge(*histories, key=lambda request: request.trigger.at, reverse=True)


def take_page(
    requests: Iterable[Request],
    to_row: Callable[[Request], Row],
    limit: int | None,
    after: Mapping[int, HistoryPosition],
) -> Page[Row]:
    """Returns the first `limit` requests as rows, or all of them if `limit` is None.

    `after` is where the page began. A repository with no row on this page keeps its position from there.
    """
    shown = list(islice(requests, limit))
    rows = [to_row(request) for request in shown]
    if limit is None or len(shown) < limit:
        return Page(rows, next_cursor=None)
    reached = {request.repo.id: HistoryPosition.of(request) for request in shown}
    cursor = _Cursor(positions={**after, **reached})
    return Page(rows, next_cursor=base64.urlsafe_b64encode(cursor.model_dump_json().encode()).decode())
