"""The write budget of one token or installation.

GitHub limits "content creation" and does not say which writes it means. New comments certainly count, and
the other kinds probably do not. Essential writes of those kinds are therefore only paced, until GitHub
refuses one as content. Optional writes are spent as if every write counted, until GitHub has let an hour
go past the limit. They leave room for the essential writes of the coming hour, for a write that is made
now still counts then.
"""

import sys
from collections import Counter
from collections.abc import Collection, Mapping
from typing import ClassVar, NamedTuple, Self, get_args

from bellpull.config.model import GitHub
from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.records.writes import OPENING_A_CHECK, WriteKind, WriteNeed, WritePriority

#: Writes, by the end of the period in which they were made.
Tally = dict[int, int]
Tallies = dict[WriteKind, Tally]


class _Shares(NamedTuple):
    hour: float
    minute: float


#: The shares of the limits from which a write waits. Taking back a green never waits.
_SHARES: dict[WritePriority, _Shares] = {
    "status": _Shares(0.99, 0.95),
    "verdict": _Shares(0.98, 0.92),
    "correction": _Shares(0.94, 0.82),
    "acknowledgement": _Shares(0.92, 0.80),
    "progress": _Shares(0.91, 0.74),
    "cosmetic": _Shares(0.90, 0.70),
    "untested": _Shares(0.54, 0.58),
}
#: A repository that made all the recent writes stops this much sooner, and one that made half of them
#: stops half as much sooner. What is left over, and what becomes free, goes to the quieter repositories.
_KEPT_FOR_OTHERS = _Shares(0.04, 0.08)
#: An endpoint allows 180 writes a minute, which is a little over twice the limit on content.
_PACE = 2
#: Our count and GitHub's can differ a little, so only this share of the limit proves anything.
_CLEARLY_PAST = 1.05
#: A rate is taken to go on for an hour once it has held for two such periods in a row.
_TREND = 300
_ALL_KINDS: tuple[WriteKind, ...] = get_args(WriteKind)
_UNLIMITED = sys.maxsize


class Budget(Record):
    expendable: ClassVar[bool] = True
    account: str
    #: Writes of every kind.
    spent: Tally = {}
    #: Those of `spent` that were not comments.
    others: Tallies = {}
    #: Those of `spent` that were optional.
    optional: Tallies = {}
    #: Those of `spent` that got no answer, and that GitHub may never have seen.
    unanswered: Tally = {}
    #: Those of `spent` for each repository's id, in coarser periods.
    by_repo: dict[int, Tallies] = {}
    #: The essential writes that requests will need, by when the requests were accepted.
    promised: Tallies = {}

    #: The kinds that GitHub has refused as content creation, besides comments.
    refused_kinds: tuple[WriteKind, ...] = ()
    #: GitHub has taken more writes in an hour than it would if all of them counted.
    passed_the_limit: bool = False

    #: From GitHub's own `retry-after`: for every call, and for the writes that count as content.
    blocked_until: float = 0
    content_blocked_until: float = 0
    #: Until then, little is left of the primary quota of requests.
    quota_low_until: float = 0

    @property
    def key(self) -> Key:
        return "budgets", self.account

    # What may be written

    def room(self, need: WriteNeed, repo_id: int, limits: GitHub, now: float) -> int:
        """How many such writes the repository may make now."""
        if now < self.blocked_until:
            return 0
        if need.kind in self._counted and now < self.content_blocked_until:
            return 0
        if need.priority == "green":
            return _UNLIMITED
        if need.optional and now < self.quota_low_until:
            return 0
        in_the_minute = self._room_in_the_minute(need, repo_id, limits.writes_per_minute, now)
        in_the_hour = self._room_in_the_hour(need, repo_id, limits.writes_per_hour, now)
        return max(0, min(in_the_minute, in_the_hour))

    @property
    def _counted(self) -> Collection[WriteKind]:
        """The kinds that are known to count as content."""
        return ("comment", *self.refused_kinds)

    @property
    def _suspected(self) -> Collection[WriteKind]:
        """The kinds that may count as content."""
        return self._counted if self.passed_the_limit else _ALL_KINDS

    def _room_in_the_minute(self, need: WriteNeed, repo_id: int, limit: int, now: float) -> int:
        kinds = self._suspected
        if need.kind not in kinds:
            kinds, limit = _ALL_KINDS, _PACE * limit
        share = _SHARES[need.priority].minute - _KEPT_FOR_OTHERS.minute * self._part_of(repo_id, kinds, now)
        return int(limit * share) - self._made(kinds, 60, now)

    def _room_in_the_hour(self, need: WriteNeed, repo_id: int, limit: int, now: float) -> int:
        kinds = self._suspected if need.optional else self._counted
        if need.kind not in kinds:
            return _UNLIMITED
        share = _SHARES[need.priority].hour - _KEPT_FOR_OTHERS.hour * self._part_of(repo_id, kinds, now)
        if not need.optional:
            return int(limit * share) - self._made(kinds, HOUR, now)
        return int(limit * share) - _sum(self.optional, kinds, HOUR, now) - self._forecast(kinds, now)

    def _forecast(self, kinds: Collection[WriteKind], now: float) -> int:
        """The essential writes to expect in the coming hour, from those promised and from those made."""
        spans = (_TREND, 2 * _TREND, HOUR)
        promised = [_sum(self.promised, kinds, span, now) for span in spans]
        made = [self._made(kinds, span, now) - _sum(self.optional, kinds, span, now) for span in spans]
        return max(_extrapolated(*promised), _extrapolated(*made))

    def _made(self, kinds: Collection[WriteKind], seconds: float, now: float) -> int:
        """`kinds` always includes comments."""
        left_out = [kind for kind in _ALL_KINDS if kind not in kinds]
        return _within(self.spent, seconds, now) - _sum(self.others, left_out, seconds, now)

    def _part_of(self, repo_id: int, kinds: Collection[WriteKind], now: float) -> float:
        """The repository's part in the last hour's writes, from 0 to 1."""
        made = {id: _sum(tallies, kinds, HOUR, now) for id, tallies in self.by_repo.items()}
        return made.get(repo_id, 0) / max(1, sum(made.values()))

    # Keeping count

    def spending(self, need: WriteNeed, repo_id: int, at: float, writes: int = 1) -> Self:
        """A negative number gives back what was spent at that time."""
        added = {need.kind: writes}
        repos: dict[int, Tallies] = {repo_id: {}, **self.by_repo}
        by_repo = {
            id: _adding_each(tallies, added if id == repo_id else {}, at, coarse=True)
            for id, tallies in repos.items()
        }
        budget = self.replace(
            spent=_adding(self.spent, writes, at),
            others=_adding_each(self.others, added if need.kind != "comment" else {}, at),
            optional=_adding_each(self.optional, added if need.optional else {}, at),
            by_repo={id: tallies for id, tallies in by_repo.items() if tallies},
        )
        # A check run that is opened must be completed.
        return budget.promising(added, at) if need == OPENING_A_CHECK else budget

    def promising(self, writes: Mapping[WriteKind, int], now: float) -> Self:
        return self.replace(promised=_adding_each(self.promised, writes, now))

    def without_an_answer(self, at: float) -> Self:
        return self.replace(unanswered=_adding(self.unanswered, 1, at))

    # Learning which writes GitHub counts

    def refused_as_content(self, kind: WriteKind, until: float) -> Self:
        budget = self.replace(content_blocked_until=until)
        if kind in self._counted:
            return budget
        return budget.replace(refused_kinds=(*self.refused_kinds, kind), passed_the_limit=False)

    def noting_evidence(self, limits: GitHub, now: float) -> Self:
        if self.passed_the_limit or self.content_blocked_until > now - HOUR:
            return self
        # The oldest period is left out, because a part of it lies before the hour.
        taken = _within(self.spent, HOUR - 60, now) - _within(self.unanswered, HOUR, now)
        return self.replace(passed_the_limit=taken > limits.writes_per_hour * _CLEARLY_PAST)


def _extrapolated(in_one_period: int, in_two_periods: int, in_the_hour: int) -> int:
    """The slower of the last two periods sets the trend, so that a single burst counts only once."""
    sustained = min(in_one_period, in_two_periods - in_one_period)
    return max(in_the_hour, sustained * HOUR // _TREND)


def _within(tally: Tally, seconds: float, now: float) -> int:
    return sum(writes for end, writes in tally.items() if end > now - seconds)


def _sum(tallies: Tallies, kinds: Collection[WriteKind], seconds: float, now: float) -> int:
    return sum(_within(tally, seconds, now) for kind, tally in tallies.items() if kind in kinds)


def _adding(tally: Tally, writes: int, now: float, coarse: bool = False) -> Tally:
    """Periods last ten seconds, and are joined into minutes as they age, which keeps the record small."""
    joined: Counter[int] = Counter()
    for end, count in tally.items():
        if end > now - HOUR:
            joined[end if end > now - 120 else _end_of_period(end - 1, 60)] += count
    joined[_end_of_period(now, 900 if coarse else 10)] += writes
    return dict(+joined)


def _adding_each(
    tallies: Tallies, writes: Mapping[WriteKind, int], now: float, coarse: bool = False
) -> Tallies:
    added = {kind: _adding(tallies.get(kind, {}), writes.get(kind, 0), now, coarse) for kind in _ALL_KINDS}
    return {kind: tally for kind, tally in added.items() if tally}


def _end_of_period(moment: float, seconds: int) -> int:
    return int(moment // seconds + 1) * seconds
