"""Reads the requests of several repositories as one list."""

import heapq
from collections.abc import Callable, Iterable, Iterator

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request

from .output import Row, stamp


def newest_first(
    store: Store, repos: Iterable[RepoRef], wanted: Callable[[int | None, str], bool]
) -> Iterator[Request]:
    """Lazy, so a short list costs few reads."""
    histories = (store.history(repo.id, wanted) for repo in repos)
    return heapq.merge(*histories, key=lambda request: request.trigger.at, reverse=True)


def basics(request: Request) -> Row:
    return {
        "repo": request.repo.name,
        "number": request.number,
        "at": stamp(request.trigger.at),
        "command": request.verb,
        "by": request.trigger.actor,
        "pull": request.pull,
        "commit": request.sha or None,
        "base": request.base or None,
        "url": request.link,
    }
