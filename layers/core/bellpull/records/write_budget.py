"""The write budget of one token or installation.

GitHub limits "content creation" and does not say which writes it means. New comments certainly count, and
the other kinds probably do not. Essential writes of those kinds are therefore only paced, until GitHub
refuses one as content. Optional writes are spent as if every write counted, until GitHub has let an hour
go past the limit. They leave room for the essential writes of the coming hour, because a write that is
made now still counts then.
"""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import ClassVar, NamedTuple, Self, get_args

from bellpull.config.model import GitHub
from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.records.writes import OPENING_A_CHECK, WriteKind, WriteNeed, WritePriority

#: Numbers of writes, by the end of the period in which they were made.
Tally = dict[int, int]
Tallies = dict[WriteKind, Tally]


class _Shares(NamedTuple):
    """Fractions of the hourly limit and of the limit for a minute."""

    hour: float
    minute: float


#: A write waits once this much of a limit is used. Taking back a green never waits.
_WAITS_FROM: dict[WritePriority, _Shares] = {
    "final-status": _Shares(hour=0.99, minute=0.95),
    "result": _Shares(hour=0.98, minute=0.92),
    "correction": _Shares(hour=0.94, minute=0.82),
    "acknowledgement": _Shares(hour=0.92, minute=0.80),
    "progress": _Shares(hour=0.91, minute=0.74),
    "cosmetic": _Shares(hour=0.90, minute=0.70),
    "untested": _Shares(hour=0.54, minute=0.58),
}
#: A repository that made all the recent writes stops this much sooner, and one that made half of them
#: stops half as much sooner. What is left over, and what becomes free, goes to the quieter repositories.
_KEPT_FOR_OTHERS = _Shares(hour=0.04, minute=0.08)
#: Writes that are not content may go at this multiple of the limit for a minute. An endpoint allows 180
#: writes a minute, which is a little over twice the limit on content.
_PACE_FACTOR = 2
#: Our count and GitHub's can differ a little, so only this share of the limit proves that it was passed.
_CLEARLY_PAST_LIMIT = 1.05
#: A rate is taken to go on for an hour once it has held for two periods of this length in a row.
_TREND_SECONDS = 300
#: The lengths of a tally's periods. Each repository's own tallies need less precision.
_PERIOD_SECONDS = 10
_REPO_PERIOD_SECONDS = 900
_ALL_KINDS: tuple[WriteKind, ...] = get_args(WriteKind)
_UNLIMITED = sys.maxsize


class Budget(Record):
    """An account's writes of the last hour, and what GitHub has revealed about its limits."""

    reset_if_unreadable: ClassVar[bool] = True
    account: str
    #: The writes of every kind.
    spent: Tally = {}
    #: Those of `spent` that were not comments.
    non_comments: Tallies = {}
    #: Those of `spent` that were optional.
    optional: Tallies = {}
    #: Those of `spent` that got no response, and that GitHub may never have seen.
    unanswered: Tally = {}
    #: Those of `spent` for each repository's id, in longer periods.
    by_repo: dict[int, Tallies] = {}
    #: The essential writes that requests will need, by when the requests were accepted.
    promised: Tallies = {}

    #: The kinds that GitHub has refused as content creation, besides comments.
    refused_kinds: tuple[WriteKind, ...] = ()
    #: Whether GitHub has taken more writes in an hour than it would if all of them counted.
    only_some_kinds_count: bool = False

    #: GitHub's `retry-after` forbids every call until this time.
    blocked_until: float = 0
    #: GitHub's `retry-after` forbids the writes that count as content until this time.
    content_blocked_until: float = 0
    #: Until this time, little is left of the primary quota of requests.
    quota_low_until: float = 0

    @property
    def key(self) -> Key:
        return "budgets", self.account

    # What may be written

    def room_for(self, need: WriteNeed, repo_id: int, limits: GitHub, now: float) -> int:
        """Returns how many such writes the repository may make now."""
        if now < self.blocked_until:
            return 0
        if need.kind in self._counted_kinds and now < self.content_blocked_until:
            return 0
        if need.priority == "revoke-green":
            return _UNLIMITED
        if need.optional and now < self.quota_low_until:
            return 0
        in_the_minute = self._room_in_the_minute(need, repo_id, limits.writes_per_minute, now)
        in_the_hour = self._room_in_the_hour(need, repo_id, limits.writes_per_hour, now)
        return max(0, min(in_the_minute, in_the_hour))

    @property
    def _counted_kinds(self) -> Collection[WriteKind]:
        """The kinds that are known to count as content."""
        return ("comment", *self.refused_kinds)

    @property
    def _suspected_kinds(self) -> Collection[WriteKind]:
        """The kinds that may count as content."""
        return self._counted_kinds if self.only_some_kinds_count else _ALL_KINDS

    def _room_in_the_minute(self, need: WriteNeed, repo_id: int, limit: int, now: float) -> int:
        kinds = self._suspected_kinds
        if need.kind not in kinds:
            kinds, limit = _ALL_KINDS, _PACE_FACTOR * limit
        kept_for_others = _KEPT_FOR_OTHERS.minute * self._fraction_made_by(repo_id, kinds, now)
        allowed = int(limit * (_WAITS_FROM[need.priority].minute - kept_for_others))
        return allowed - self._writes_made(kinds, 60, now)

    def _room_in_the_hour(self, need: WriteNeed, repo_id: int, limit: int, now: float) -> int:
        kinds = self._suspected_kinds if need.optional else self._counted_kinds
        if need.kind not in kinds:
            return _UNLIMITED
        kept_for_others = _KEPT_FOR_OTHERS.hour * self._fraction_made_by(repo_id, kinds, now)
        allowed = int(limit * (_WAITS_FROM[need.priority].hour - kept_for_others))
        if not need.optional:
            return allowed - self._writes_made(kinds, HOUR, now)
        return allowed - _count_kinds(self.optional, kinds, HOUR, now) - self._essential_forecast(kinds, now)

    def _essential_forecast(self, kinds: Collection[WriteKind], now: float) -> int:
        """Returns the essential writes to expect in the coming hour, going by those promised or made."""

        def promised_within(seconds: float) -> int:
            return _count_kinds(self.promised, kinds, seconds, now)

        def made_within(seconds: float) -> int:
            return self._writes_made(kinds, seconds, now) - _count_kinds(self.optional, kinds, seconds, now)

        return max(_hourly_forecast(promised_within), _hourly_forecast(made_within))

    def _writes_made(self, kinds: Collection[WriteKind], seconds: float, now: float) -> int:
        """Counts the recent writes of these kinds, which must include comments, as those have no tally."""
        left_out = [kind for kind in _ALL_KINDS if kind not in kinds]
        return _count(self.spent, seconds, now) - _count_kinds(self.non_comments, left_out, seconds, now)

    def _fraction_made_by(self, repo_id: int, kinds: Collection[WriteKind], now: float) -> float:
        """Returns the repository's part in the last hour's writes, from 0 to 1."""
        made = {repo: _count_kinds(tallies, kinds, HOUR, now) for repo, tallies in self.by_repo.items()}
        return made.get(repo_id, 0) / max(1, sum(made.values()))

    # Keeping count

    def with_writes(self, need: WriteNeed, repo_id: int, at: float, writes: int = 1) -> Self:
        """Returns the budget with the writes counted. A negative number gives back what was spent then."""
        added = {need.kind: writes}
        repos: dict[int, Tallies] = {repo_id: {}, **self.by_repo}
        by_repo = {
            repo: _add_by_kind(tallies, added if repo == repo_id else {}, at, _REPO_PERIOD_SECONDS)
            for repo, tallies in repos.items()
        }
        budget = self.replace(
            spent=_add(self.spent, writes, at),
            non_comments=_add_by_kind(self.non_comments, added if need.kind != "comment" else {}, at),
            optional=_add_by_kind(self.optional, added if need.optional else {}, at),
            by_repo={repo: tallies for repo, tallies in by_repo.items() if tallies},
        )
        # A check run that is opened must be completed.
        return budget.with_promised(added, at) if need == OPENING_A_CHECK else budget

    def with_promised(self, writes: Mapping[WriteKind, int], now: float) -> Self:
        """Returns the budget with essential writes noted that will be needed later."""
        return self.replace(promised=_add_by_kind(self.promised, writes, now))

    def with_unanswered_write(self, at: float) -> Self:
        return self.replace(unanswered=_add(self.unanswered, 1, at))

    # Learning which writes GitHub counts

    def after_content_refusal(self, kind: WriteKind, until: float) -> Self:
        """Returns the budget with content blocked for now, and this kind counted as content from now on."""
        budget = self.replace(content_blocked_until=until)
        if kind in self._counted_kinds:
            return budget
        return budget.replace(refused_kinds=(*self.refused_kinds, kind), only_some_kinds_count=False)

    def with_passed_limit_noted(self, limits: GitHub, now: float) -> Self:
        """Sets `only_some_kinds_count` if the last hour's writes passed the limit, and none was refused."""
        if self.only_some_kinds_count or self.content_blocked_until > now - HOUR:
            return self
        # The oldest period is left out, because a part of it lies before the hour.
        taken = _count(self.spent, HOUR - 60, now) - _count(self.unanswered, HOUR, now)
        return self.replace(only_some_kinds_count=taken > limits.writes_per_hour * _CLEARLY_PAST_LIMIT)


def _hourly_forecast(writes_within: Callable[[float], int]) -> int:
    """Returns the last hour's writes, or more if the last two periods show a faster trend.

    The slower of the two periods sets the trend, so that a single burst counts only once.
    """
    in_last_period = writes_within(_TREND_SECONDS)
    in_period_before = writes_within(2 * _TREND_SECONDS) - in_last_period
    sustained = min(in_last_period, in_period_before)
    return max(writes_within(HOUR), sustained * HOUR // _TREND_SECONDS)


def _count(tally: Tally, seconds: float, now: float) -> int:
    """Counts the writes of every period that reaches into the last `seconds`."""
    return sum(writes for end, writes in tally.items() if end > now - seconds)


def _count_kinds(tallies: Tallies, kinds: Collection[WriteKind], seconds: float, now: float) -> int:
    return sum(_count(tally, seconds, now) for kind, tally in tallies.items() if kind in kinds)


def _add(tally: Tally, writes: int, now: float, period_seconds: int = _PERIOD_SECONDS) -> Tally:
    """Returns the tally with the writes added to the current period.

    To keep the record small, periods are joined into minutes after two minutes, and dropped after an hour.
    """
    joined: Counter[int] = Counter()
    for end, count in tally.items():
        if end > now - 120:
            joined[end] += count
        elif end > now - HOUR:
            joined[_end_of_period(end - 1, 60)] += count
    joined[_end_of_period(now, period_seconds)] += writes
    return {end: count for end, count in joined.items() if count > 0}


def _add_by_kind(
    tallies: Tallies, writes: Mapping[WriteKind, int], now: float, period_seconds: int = _PERIOD_SECONDS
) -> Tallies:
    added = {
        kind: _add(tallies.get(kind, {}), writes.get(kind, 0), now, period_seconds) for kind in _ALL_KINDS
    }
    return {kind: tally for kind, tally in added.items() if tally}


def _end_of_period(moment: float, seconds: int) -> int:
    return int(moment // seconds + 1) * seconds
