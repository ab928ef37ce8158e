"""Which repositories the configuration has served lately, and which comments counted as commands.

While a repository is not served, its commands are meant for another bot or for none. The search for lost
webhooks must not take them up once it is served again: an old `skip` would turn a commit green.
"""

from collections.abc import Callable, Mapping
from typing import ClassVar, Self

from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.registry import Registry
from bellpull.value import Value

#: This is the most that `recovery_hours` may be.
_KEPT_SECONDS = 72 * HOUR
#: An item holds 400 kB.
_MAX_BYTES = 300_000


class ServedEntry(Value):
    """As much of one table under `[repos]` as decides which comments are commands."""

    prefix: str
    id: int | None = None
    exclude: tuple[str, ...] = ()
    #: Digests of these two settings, which can be long. Each is empty if its setting is.
    aliases: str = ""
    bots: str = ""


class Period(Value):
    """A time during which the entries stayed the same."""

    since: int
    entries: dict[str, ServedEntry]


class ServedHistory(Record):
    """The one record of the recent periods, oldest first. The poller notes a change within a minute."""

    permanent: ClassVar[bool] = True
    reset_if_unreadable: ClassVar[bool] = True
    periods: tuple[Period, ...] = ()

    @property
    def key(self) -> Key:
        return "search", "served"

    @property
    def changed_at(self) -> float:
        """When the present period began. It is 0 if no change has been seen."""
        return self.periods[-1].since

    def with_present(self, entries: Mapping[str, ServedEntry], now: float) -> Self:
        if not self.periods:
            # Each cursor knows when its repository was first served. The first release had no aliases.
            earlier = {name: entry.replace(aliases="") for name, entry in entries.items()}
            return self.replace(periods=(Period(since=0, entries=earlier),)).with_present(entries, now)
        if self.periods[-1].entries == entries:
            return self
        periods = [*self.periods, Period(since=int(now), entries=dict(entries))]
        while len(periods) > 1 and (periods[1].since < now - _KEPT_SECONDS or _size(periods) > _MAX_BYTES):
            del periods[0]
        return self.replace(periods=tuple(periods))

    def at(self, time: float) -> Registry[ServedEntry]:
        """Returns what was served at that time. If that has been forgotten, nothing was."""
        return Registry(next((one.entries for one in reversed(self.periods) if one.since <= time), {}))

    def names_after(self, time: float) -> set[str]:
        """Returns the name of each entry that has existed at any moment after that time."""
        names: set[str] = set()
        for period in reversed(self.periods):
            names.update(period.entries)
            if period.since <= time:
                break
        return names

    def since(self, holds: Callable[[Registry[ServedEntry]], bool]) -> float:
        """Returns the time since which something that is true of the present has been true without a gap."""
        since = self.changed_at
        for period in reversed(self.periods[:-1]):
            if not holds(Registry(period.entries)):
                break
            since = period.since
        return since


def _size(periods: list[Period]) -> int:
    return sum(len(period.model_dump_json()) for period in periods)
