"""How far back the search goes in a repository whose settings have changed.

It must cover the time for which the repository has been served, so that no command is lost when its entry
changes. It must take up nothing that was no command when it was written, since that was for another bot.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from bellpull.commands.grammar import Command
from bellpull.config import Repo
from bellpull.engine.served import ServedRepo
from bellpull.github import Repository, models
from bellpull.messages import Commented, RepoRef
from bellpull.records.base import HOUR
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, RecoveryCursor
from bellpull.records.repo_directory import RepoDirectory
from bellpull.records.served_history import ServedEntry, ServedHistory
from bellpull.registry import Registry, wildcard_over
from bellpull.rules.comments import command_in
from bellpull.services import Services

#: A repository's new entry looks this far back for pushes. The entry before it has seen the older ones, and
#: the new one's `auto_run` must not start builds for them all.
_PUSHES_HANDED_OVER_SECONDS = 2 * HOUR
#: For this long after an entry is removed, its cursor still shows that the repository could be reached.
_CURSOR_TRUSTED_SECONDS = 10 * 60


class SearchStart:
    """Notes what is served in this minute, and answers questions about earlier times."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._now = int(services.clock())
        entries = {name: _as_entry(settings) for name, settings in services.config.repos.items()}
        self._history = services.store.update(
            services.store.load(ServedHistory()), lambda latest: latest.with_present(entries, self._now)
        )

    @property
    def settings_changed_at(self) -> float:
        return self._history.changed_at

    def started(self, cursor: RecoveryCursor, listed: ServedRepo | None) -> RecoveryCursor:
        """Returns the cursor with its starting times up to date. `listed` is None for an exact name."""
        name = cursor.configured_name
        prefix = self._services.registry.named(name).prefix
        if listed:
            cursor = cursor.replace(repo=listed.repo, since=max(cursor.since, listed.listed_since or 0))
        elif not cursor.version:
            cursor = self._first_for_name(cursor)

        def had_this_prefix(then: Registry[ServedEntry]) -> bool:
            entry = self._entry(then, cursor)
            return entry is not None and entry.prefix == prefix

        served_since = self._history.since(had_this_prefix)
        if cursor.version and cursor.prefix != prefix and served_since <= cursor.since:
            served_since = self._now  # The prefix was changed before the history began.
        since = max(cursor.since, served_since)
        entry_since = self._history.since(
            lambda then: then.has(name) and self._entry(then, cursor) is then.named(name)
        )
        return cursor.replace(
            since=since,
            prefix=prefix,
            pulls_cursor=max(cursor.pulls_cursor, entry_since - _PUSHES_HANDED_OVER_SECONDS),
            # Whoever wrote a command in a review before reviews were read has long since found another way.
            reviews_since=cursor.reviews_since or (self._now if cursor.version else since),
        )

    def was_command(self, comment: Commented, cursor: RecoveryCursor) -> bool:
        """Returns whether the comment holds a command now, and held that same one when it was written."""
        settings = self._services.registry.named(cursor.configured_name)
        command = command_in(comment, settings)
        if command is None:
            return False
        then, now = self._entry(self._history.at(comment.at), cursor), _as_entry(settings)
        if not then or (comment.by_bot and then.bots != now.bots):
            return False
        if then.aliases == now.aliases:
            return True
        # An alias can begin with the prefix, so a comment that was a mistake then may be a command now.
        without_aliases = command_in(comment, settings, replace(settings.grammar, aliases=()))
        return without_aliases == command if isinstance(command, Command) else without_aliases is not None

    def reached_since(self, repos: Iterable[models.Repo], directory: RepoDirectory) -> dict[int, int]:
        """Returns since when the App or token has reached each repository, by id, where that is known."""
        recent_names = self._history.names_after(self._now - _CURSOR_TRUSTED_SECONDS)
        known = {
            cursor.repo.id: int(max(cursor.since, cursor.reviews_since))
            for cursor in self._cursors
            if cursor.repo and cursor.reviews_since and cursor.configured_name in recent_names
        } | {listed.id: listed.since for listed in directory.repos}
        return {
            repo.id: since
            for repo in repos
            if (since := known.get(repo.id) or _created_since(directory, repo))
        }

    def _first_for_name(self, cursor: RecoveryCursor) -> RecoveryCursor:
        """The repository may have been served before, by a wildcard or under another name."""
        if not self._history.changed_at:
            return cursor.replace(since=self._now)
        name = cursor.configured_name
        found = Repository(self._services.github, name).description()
        directory = self._services.store.load(RepoDirectory(wildcard=wildcard_over(name)))
        added_at = self._history.since(lambda then: then.has(name)) or self._now
        since = self.reached_since([found], directory).get(found.id, added_at)
        return cursor.replace(repo=RepoRef(id=found.id, name=found.full_name), since=since)

    def _entry(self, then: Registry[ServedEntry], cursor: RecoveryCursor) -> ServedEntry | None:
        name, repo = cursor.configured_name, cursor.repo
        if cursor.listed_id is None and then.has(name):
            return then.named(name)
        if not repo:
            return None
        names = (one.configured_name for one in self._cursors if one.repo and one.repo.id == repo.id)
        return then.find(repo, other_names=names)

    @cached_property
    def _cursors(self) -> list[RecoveryCursor]:
        """The cursors of the exact names, past and present. They know each name's repository by its id."""
        return list(self._services.store.partition(RecoveryCursor, RECOVERY_CURSORS))


def _as_entry(settings: Repo) -> ServedEntry:
    return ServedEntry(
        prefix=settings.prefix,
        id=settings.id,
        exclude=settings.exclude,
        aliases=_digest(sorted(settings.aliases.items())),
        bots=_digest(sorted(settings.bots)),
    )


def _digest(values: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12] if values else ""


def _created_since(directory: RepoDirectory, repo: models.Repo) -> int | None:
    """Returns when the repository was created, if that was after the last listing. No other bot had it."""
    created_at = int(repo.created_at.timestamp()) if repo.created_at else 0
    return created_at if 0 < int(directory.read_at) <= created_at else None
