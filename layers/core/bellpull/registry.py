"""Which repositories Bellpull serves, and which settings are whose.

The parser uses this module, so it imports neither `config` nor any record, which would slow a cold start.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from bellpull.messages import RepoRef


class Entry(Protocol):
    """The one thing that the registry reads in a repository's settings."""

    @property
    def id(self) -> int | None:
        """GitHub's id of the repository, if the configuration pins the entry to it."""


class BareEntry(NamedTuple):
    """An entry without its settings, for a caller that only asks whether a repository is served."""

    id: int | None


Settings = TypeVar("Settings", bound=Entry)


class Registry(Generic[Settings]):
    """The configured repositories. Each entry is under its configured name, a lower-case `owner/name`."""

    def __init__(self, entries: Mapping[str, Settings]) -> None:
        self._entries = entries

    @staticmethod
    def from_document(document: Mapping[str, Any]) -> "Registry[BareEntry]":
        """Reads the names and ids from a configuration file that the build has already validated."""
        return Registry(
            {
                name.lower(): BareEntry(id=int(table["id"]) if "id" in table else None)
                for name, table in document["repos"].items()
            }
        )

    def names(self) -> list[str]:
        """Returns the configured names, in the configuration's order."""
        return list(self._entries)

    def named(self, configured_name: str) -> Settings:
        return self._entries[configured_name]

    def may_serve(self, repo: RepoRef) -> bool:
        """Returns whether an entry has the repository's id or its name. Only `find` gives the last word."""
        return repo.name.lower() in self._entries or self._pinned_to(repo.id) is not None

    def find(self, repo: RepoRef, other_names: Iterable[str] = ()) -> Settings | None:
        """Returns the repository's settings, or None if it is not served.

        An entry with an id belongs to that repository alone, whatever either is called. Any other entry is
        found by name. After a rename, the entry may be under one of `other_names`, which is iterated only
        if the id and the name both fail.
        """
        if settings := self._pinned_to(repo.id) or self._unpinned(repo.name):
            return settings
        for name in other_names:
            if settings := self._unpinned(name):
                return settings
        return None

    def _pinned_to(self, repo_id: int) -> Settings | None:
        return next((entry for entry in self._entries.values() if entry.id == repo_id), None)

    def _unpinned(self, name: str) -> Settings | None:
        entry = self._entries.get(name.lower())
        return entry if entry and entry.id is None else None
