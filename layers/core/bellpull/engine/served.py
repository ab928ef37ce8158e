"""The repositories that are served and have been found on GitHub, whether by name or under a wildcard."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, VISIBILITY_TRUSTED_SECONDS, RecoveryCursor
from bellpull.records.repo_directory import RepoDirectory
from bellpull.registry import wildcard_over
from bellpull.services import Services


class ServedRepo(NamedTuple):
    repo: RepoRef
    #: A public dashboard may show it until this time.
    public_until: float


def served_repos(services: Services) -> list[ServedRepo]:
    listed = (repo for wildcard in services.registry.wildcards() for repo in _listed(services, wildcard))
    return [*_named(services), *listed]


def find_served(services: Services, name: str) -> ServedRepo | None:
    """Returns the repository that has this name, in the configuration or on GitHub."""
    name, registry = name.lower(), services.registry
    if name in registry.names():
        cursor = services.store.load(RecoveryCursor(configured_name=name))
        return ServedRepo(cursor.repo, cursor.public_until) if cursor.repo else None
    listed = _listed(services, wildcard_over(name)) if registry.wildcard_for(name) else []
    return next((one for one in chain(listed, _named(services)) if one.repo.name.lower() == name), None)


def _named(services: Services) -> Iterator[ServedRepo]:
    names = set(services.registry.names())
    for cursor in services.store.partition(RecoveryCursor, RECOVERY_CURSORS):
        if cursor.repo and cursor.configured_name in names:
            yield ServedRepo(cursor.repo, cursor.public_until)


def _listed(services: Services, wildcard: str) -> Iterator[ServedRepo]:
    directory, registry = services.store.load(RepoDirectory(wildcard=wildcard)), services.registry
    for listed in directory.repos:
        # The configuration may have changed since the directory was made.
        if registry.wildcard_for((repo := directory.ref(listed)).name):
            yield ServedRepo(repo, directory.read_at + VISIBILITY_TRUSTED_SECONDS if listed.public else 0)
