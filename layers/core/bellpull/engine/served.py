"""The repositories that are served and have been found on GitHub, whether by name or under a wildcard."""

from collections.abc import Iterator
from typing import NamedTuple

from bellpull.aws.store import Store
from bellpull.config import Repo
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, VISIBILITY_TRUSTED_SECONDS, RecoveryCursor
from bellpull.records.repo_directory import RepoDirectory
from bellpull.registry import Registry


class ServedRepo(NamedTuple):
    repo: RepoRef
    #: The name of its entry, which is a wildcard unless it has one of its own.
    configured_name: str
    #: A public dashboard may show it until this time.
    public_until: float
    #: Under a wildcard, since when the App or token is known to reach it.
    listed_since: float | None = None


def served_repos(store: Store, registry: Registry[Repo]) -> list[ServedRepo]:
    """Returns those with entries of their own, and then those that the wildcards stand for."""
    named = list(_named(store, registry))
    # After a rename, only its id shows that a repository has an entry of its own.
    named_ids = {one.repo.id for one in named}
    listed = (one for wildcard in registry.wildcards() for one in _listed(store, registry, wildcard))
    return [*named, *(one for one in listed if one.repo.id not in named_ids)]


def find_served(store: Store, registry: Registry[Repo], name: str) -> ServedRepo | None:
    """Returns the repository that has this name, in the configuration or on GitHub."""
    name = name.lower()
    if name in registry.names():
        return _found_by(store.load(RecoveryCursor(configured_name=name)))
    return next((one for one in served_repos(store, registry) if one.repo.name.lower() == name), None)


def _named(store: Store, registry: Registry[Repo]) -> Iterator[ServedRepo]:
    for cursor in store.partition(RecoveryCursor, RECOVERY_CURSORS):
        if registry.has(cursor.configured_name) and (served := _found_by(cursor)):
            yield served


def _found_by(cursor: RecoveryCursor) -> ServedRepo | None:
    return ServedRepo(cursor.repo, cursor.configured_name, cursor.public_until) if cursor.repo else None


def _listed(store: Store, registry: Registry[Repo], wildcard: str) -> Iterator[ServedRepo]:
    directory = store.load(RepoDirectory(wildcard=wildcard))
    for listed in directory.repos:
        # The configuration may have changed since the directory was made.
        if registry.find(repo := directory.ref(listed)) is registry.named(wildcard):
            public_until = directory.read_at + VISIBILITY_TRUSTED_SECONDS if listed.public else 0
            yield ServedRepo(repo, wildcard, public_until, listed.since)
