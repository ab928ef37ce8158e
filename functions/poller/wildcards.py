"""Finds the repositories that the wildcards stand for, and picks those to search in this minute.

Searching hundreds of repositories every minute would use up GitHub's quota. So they take turns, and those
with a request under way, where a lost `kill` costs the most, take turns of their own.
"""

import math

from bellpull.engine.served import ServedRepo, served_repos
from bellpull.github.directory import reachable_repos
from bellpull.http import Rejected
from bellpull.records.repo_directory import MAX_LISTED, ListedRepo, RepoDirectory, SearchRota
from bellpull.records.request import Request
from bellpull.services import Services
from bellpull.telemetry import logger

from .search_start import SearchStart

#: A search takes two requests, so this many a minute stay under half of the smallest hourly quota.
SEARCHES_PER_MINUTE = 20
#: The schedule does not fire on the second, so this is a little under five minutes.
_LIST_EVERY_SECONDS = 5 * 60 - 30


def refresh_directory(services: Services, wildcard: str, start: SearchStart) -> None:
    """Lists the owner's repositories again, if that is due or the settings have changed."""
    directory, now = services.store.load(RepoDirectory(wildcard=wildcard)), services.clock()
    if now < directory.read_at + _LIST_EVERY_SECONDS and start.settings_changed_at <= directory.read_at:
        return
    try:
        reachable = reachable_repos(services.github, wildcard, services.side_by_side)
    except Rejected:
        services.store.update(directory, _with_none_public)
        raise
    covered = [repo for repo in reachable.repos if services.registry.wildcard_for(repo.full_name)]
    complete = reachable.complete and len(covered) <= MAX_LISTED
    if not complete:
        logger.warning("Too many repositories to list", extra={"repo": wildcard})
    since = start.reached_since(covered, directory)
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


def _with_none_public(directory: RepoDirectory) -> RepoDirectory:
    """Once GitHub refuses the credentials, nobody would notice a repository becoming private."""
    return directory.replace(repos=tuple(listed.replace(public=False) for listed in directory.repos))


def due_for_search(services: Services) -> list[ServedRepo]:
    """Returns the listed repositories whose turn it is, those with a request under way first."""
    store = services.store
    covered = [one for one in served_repos(store, services.registry) if one.listed_since is not None]
    if len(covered) <= SEARCHES_PER_MINUTE:
        return covered
    turn = store.update(store.load(SearchRota()), lambda rota: rota.replace(turn=rota.turn + 1)).turn
    busy_ids = {record.repo.id for record in store.unfinished() if isinstance(record, Request)}
    busy = _share([one for one in covered if one.repo.id in busy_ids], turn)
    others = [
        one
        for one in _share(covered, turn)
        if services.github.quota_low_until(one.configured_name) <= services.clock()
    ]
    return list(dict.fromkeys([*busy, *others]))


def _share(waiting: list[ServedRepo], turn: int) -> list[ServedRepo]:
    turns_in_a_round = math.ceil(len(waiting) / SEARCHES_PER_MINUTE) or 1
    return waiting[turn % turns_in_a_round :: turns_in_a_round]
