"""Which repositories Bellpull serves, and which settings are whose.

The parser uses this module, so it imports neither `config` nor any record, which would slow a cold start.
"""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from bellpull.messages import RepoRef


class Entry(Protocol):
    """What the registry reads in a repository's settings."""

    @property
    def id(self) -> int | None:
        """GitHub's id of the repository, if the configuration pins the entry to it."""

    @property
    def exclude(self) -> tuple[str, ...]:
        """The patterns, in lower case and without the owner, of the names that a wildcard leaves out."""


class BareEntry(NamedTuple):
    """An entry without its settings, for a caller that only asks whether a repository may be served."""

    id: int | None
    exclude: tuple[str, ...] = ()


def is_wildcard(configured_name: str) -> bool:
    """Returns whether the name is `owner/*`, which stands for all of that owner's repositories."""
    return configured_name.endswith("/*")


def wildcard_over(name: str) -> str:
    """Returns the wildcard of the repository's owner, whether or not it is configured."""
    return name.lower().partition("/")[0] + "/*"


Settings = TypeVar("Settings", bound=Entry)


class Registry(Generic[Settings]):
    """The configured repositories. Each entry is under a lower-case `owner/name` or `owner/*`."""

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
        """Returns the exact names, in the configuration's order."""
        return [name for name in self._entries if not is_wildcard(name)]

    def wildcards(self) -> list[str]:
        return [name for name in self._entries if is_wildcard(name)]

    def has(self, configured_name: str) -> bool:
        return configured_name in self._entries

    def named(self, configured_name: str) -> Settings:
        return self._entries[configured_name]

    def may_serve(self, repo: RepoRef) -> bool:
        """Returns whether an entry has the repository's id, name or owner. Only `find` has the last word."""
        return self.for_name(repo.name) is not None or self._pinned_to(repo.id) is not None

    def for_name(self, name: str) -> Settings | None:
        """Returns the settings for a name, where there is no id to go by."""
        return self._entries.get(name.lower()) or self.wildcard_for(name)

    def find(self, repo: RepoRef, other_names: Iterable[str] = ()) -> Settings | None:
        """Returns the repository's settings, or None if it is not served."""
        return self.own_entry(repo, other_names) or self.wildcard_for(repo.name)

    def own_entry(self, repo: RepoRef, other_names: Iterable[str] = ()) -> Settings | None:
        """Returns the entry that is for this repository alone, if there is one.

        An entry with an id belongs to that repository, whatever either is called. Any other entry is found
        by name. After a rename, the entry may be under one of `other_names`, which is iterated only if the
        id and the name both fail.
        """
        if settings := self._pinned_to(repo.id) or self._unpinned(repo.name):
            return settings
        for name in other_names:
            if settings := self._unpinned(name):
                return settings
        return None

    def wildcard_for(self, name: str) -> Settings | None:
        """Returns the entry for all of the owner's repositories, unless it leaves this one out."""
        entry, own_part = self._entries.get(wildcard_over(name)), name.lower().partition("/")[2]
        if entry is None or any(fnmatchcase(own_part, pattern) for pattern in entry.exclude):
            return None
        return entry

    def _pinned_to(self, repo_id: int) -> Settings | None:
        return next((entry for entry in self._entries.values() if entry.id == repo_id), None)

    def _unpinned(self, name: str) -> Settings | None:
        entry = self._entries.get(name.lower())
        return entry if entry and entry.id is None else None
