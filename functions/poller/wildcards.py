"""Finds the repositories that the wildcards stand for, and picks those to search in this minute.

Searching hundreds of repositories every minute would use up GitHub's quota. So they take turns, and those
with a request under way, where a lost `kill` costs the most, take turns of their own.
"""

import math
from collections.abc import Sequence
from typing import TypeVar

from bellpull.github.directory import reachable_repos
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, RecoveryCursor
from bellpull.records.repo_directory import MAX_LISTED, ListedRepo, RepoDirectory
from bellpull.records.request import Request
from bellpull.services import Services
from bellpull.telemetry import logger

#: A search takes two requests, so this many a minute stay under half of the smallest hourly quota.
SEARCHES_PER_MINUTE = 20
#: The schedule does not fire on the second, so this is a little under five minutes.
_LIST_EVERY_SECONDS = 5 * 60 - 30

T = TypeVar("T")


def refresh_directory(services: Services, wildcard: str) -> None:
    """Lists the owner's repositories again, if that is due."""
    directory, now = services.store.load(RepoDirectory(wildcard=wildcard)), services.clock()
    if now < directory.read_at + _LIST_EVERY_SECONDS:
        return
    reachable = reachable_repos(services.github, wildcard, services.side_by_side)
    registry, names_by_id = services.registry, _configured_names_by_id(services)
    covered = [
        repo
        for repo in reachable.repos
        if registry.wildcard_for(repo.full_name)
        and not registry.own_entry(RepoRef(id=repo.id, name=repo.full_name), names_by_id.get(repo.id, ()))
    ]
    complete = reachable.complete and len(covered) <= MAX_LISTED
    if not complete:
        logger.warning("Too many repositories to list", extra={"repo": wildcard})
    since = {listed.id: listed.since for listed in directory.repos}
    repos = tuple(
        ListedRepo(
            id=repo.id,
            name=repo.full_name.partition("/")[2],
            public=not repo.private,
            since=since.get(repo.id, int(now)),
        )
        for repo in covered[:MAX_LISTED]
    )
    owner = covered[0].full_name.partition("/")[0] if covered else ""
    services.store.update(
        directory, lambda latest: latest.replace(owner=owner, read_at=now, repos=repos, complete=complete)
    )


def _configured_names_by_id(services: Services) -> dict[int, list[str]]:
    names: dict[int, list[str]] = {}
    for cursor in services.store.partition(RecoveryCursor, RECOVERY_CURSORS):
        if cursor.repo:
            names.setdefault(cursor.repo.id, []).append(cursor.configured_name)
    return names


def due_for_search(services: Services, minute: int) -> list[tuple[RepoDirectory, ListedRepo]]:
    """Returns the listed repositories whose turn it is, those with a request under way first."""
    registry = services.registry
    directories = [services.store.load(RepoDirectory(wildcard=name)) for name in registry.wildcards()]
    covered = [
        (directory, listed)
        for directory in directories
        for listed in directory.repos
        # The configuration may have changed since the directory was made.
        if registry.find(directory.ref(listed)) is registry.named(directory.wildcard)
    ]
    if len(covered) <= SEARCHES_PER_MINUTE:
        return covered
    busy_ids = {record.repo.id for record in services.store.unfinished() if isinstance(record, Request)}
    busy = _turn([(directory, listed) for directory, listed in covered if listed.id in busy_ids], minute)
    others = [
        (directory, listed)
        for directory, listed in _turn(covered, minute)
        if services.github.quota_low_until(directory.wildcard) <= services.clock()
    ]
    return list({listed.id: (directory, listed) for directory, listed in [*busy, *others]}.values())


def _turn(waiting: Sequence[T], minute: int) -> Sequence[T]:
    minutes_in_a_round = math.ceil(len(waiting) / SEARCHES_PER_MINUTE) or 1
    return waiting[minute % minutes_in_a_round :: minutes_in_a_round]
