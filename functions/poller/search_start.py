"""From what time the search takes up a repository's commands.

It must reach back over all the time for which the repository has been served, so that no command is lost
when its entry changes, and no further, since an earlier command was meant for another bot.
"""

from bellpull.engine.served import ServedRepo
from bellpull.records.base import HOUR
from bellpull.records.recovery_cursor import RecoveryCursor
from bellpull.records.repo_directory import RepoDirectory
from bellpull.records.served_history import ServedEntry, ServedHistory
from bellpull.registry import Registry, wildcard_over
from bellpull.services import Services

#: When a repository passes from one entry to another, the first has searched all that is older than this.
#: It is longer than the longest round of turns.
_HANDOVER_SECONDS = 2 * HOUR


def note_what_is_served(services: Services) -> ServedHistory:
    entries = {
        name: ServedEntry(prefix=settings.prefix, id=settings.id, exclude=settings.exclude)
        for name, settings in services.config.repos.items()
    }
    history = services.store.load(ServedHistory())
    return services.store.update(history, lambda latest: latest.with_present(entries, services.clock()))


def started(
    cursor: RecoveryCursor, services: Services, history: ServedHistory, listed: ServedRepo | None
) -> RecoveryCursor:
    """Returns the cursor with its starting times brought up to date. `listed` is None for an exact name."""
    name, now = cursor.configured_name, int(services.clock())
    settings = services.registry.named(name)

    def entry_in(registry: Registry[ServedEntry]) -> ServedEntry | None:
        return registry.find(listed.repo) if listed else registry.for_name(name)

    served_since = history.since(
        lambda then: bool((entry := entry_in(then)) and entry.prefix == settings.prefix)
    )
    entry_since = history.since(lambda then: then.has(name) and entry_in(then) is then.named(name))
    if listed:
        cursor = cursor.replace(repo=listed.repo, since=max(cursor.since, listed.listed_since or 0))
    elif not cursor.version:
        known = services.store.load(RepoDirectory(wildcard=wildcard_over(name))).named(name)
        cursor = cursor.replace(since=known.since if known else now)

    if cursor.version and cursor.prefix != settings.prefix and served_since <= cursor.since:
        served_since = now  # The prefix was changed before the history began.
    since = max(cursor.since, served_since, entry_since - _HANDOVER_SECONDS)
    return cursor.replace(
        since=since,
        prefix=settings.prefix,
        aliases_since={phrase: cursor.aliases_since.get(phrase, now) for phrase in settings.aliases},
        # Whoever wrote a command in a review before reviews were read has long since found another way.
        reviews_since=cursor.reviews_since or (now if cursor.version else since),
    )
