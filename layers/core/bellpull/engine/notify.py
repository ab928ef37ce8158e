"""Asks the reporter to bring GitHub up to date with some records.

Asking twice does no harm, because the reporter goes by the table and not by the message.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bellpull.messages import RepoRef, SyncGitHub
from bellpull.records.base import is_due
from bellpull.records.commit import Commit
from bellpull.records.posts import needs_of_ready_posts
from bellpull.records.request import Request
from bellpull.records.write_budget import Budget
from bellpull.records.writes import FINAL_STATUS, OPTIONAL_WAIT_SECONDS, WriteNeed, priority_order
from bellpull.services import Services
from bellpull.telemetry import log_and_continue

_RECORDS_PER_MESSAGE = 25

#: The records that GitHub shows something of.
Reported = Request | Commit


class _Urgency(NamedTuple):
    """A sort key that puts the most urgent record first."""

    priority_order: int
    tie_breaker: float


def notify_reporter(services: Services, records: Iterable[Reported]) -> None:
    """Names to the reporter those of the records, all just changed, on which GitHub may be behind."""
    now = services.clock()
    behind = [record for record in records if _may_be_behind(record, now)]
    for repo, its_records in _by_repo(behind).items():
        _send(services, repo, its_records, from_sweep=False)


def remind_reporter(services: Services, unfinished: Iterable[Reported]) -> None:
    """Names to the reporter as many of the sweep's records as the write budget has room for."""
    now = services.clock()
    budgets: dict[str, Budget] = {}
    due = [record for record in unfinished if _has_unreported_progress(record) or _ready_needs(record, now)]
    for repo, records in _by_repo(due).items():
        with log_and_continue(f"Prompting the reporter for {repo.name}"):
            account = services.github.account(repo.name)
            if account not in budgets:
                budgets[account] = services.store.load(Budget(account=account))
            _send(services, repo, _affordable(services, budgets[account], repo, records), from_sweep=True)


def _may_be_behind(record: Reported, now: float) -> bool:
    if isinstance(record, Request):
        return record.needs_reporting(now)
    # A new claim on a green commit is reported at once, without waiting for the first attempt on Jenkins.
    return record.may_be_green or (record.stale and is_due(record.retry, now))


def _has_unreported_progress(record: Reported) -> bool:
    """Returns whether the record is a request that must go to the reporter, whatever the budget says.

    Only the reporter can work out which statuses such a request needs, and they may take back a green.
    """
    return isinstance(record, Request) and record.has_unreported_progress


def _ready_needs(record: Reported, now: float) -> list[WriteNeed | None]:
    """Returns the needs of what could be done for the record now. None is work that may need no write."""
    if isinstance(record, Request):
        counting = [None] if record.awaits_counting else []
        return list(dict.fromkeys([*needs_of_ready_posts(record, now), *counting]))
    if not record.stale or not is_due(record.retry, now):
        return []
    need = record.held_back_need
    has_waited_too_long = record.retry is not None and now > record.retry.since + OPTIONAL_WAIT_SECONDS
    if need and need.optional and has_waited_too_long:
        return [None]  # The reporter has only to leave the status out.
    return [need]


def _affordable(services: Services, budget: Budget, repo: RepoRef, records: list[Reported]) -> list[Reported]:
    """Returns the records for which the budget has room, the most urgent first."""
    now = services.clock()
    chosen: list[Reported] = []
    room: dict[WriteNeed, int] = {}
    asked_for: Counter[WriteNeed] = Counter()

    def reserve_room(need: WriteNeed | None) -> bool:
        if need is None:
            return budget.blocked_until <= now
        if need not in room:
            room[need] = budget.room_for(need, repo.id, services.config.github, now)
        asked_for[need] += 1
        return asked_for[need] <= room[need]

    for record in sorted(records, key=lambda record: _urgency(record, now)):
        if _has_unreported_progress(record):
            chosen.append(record)
            continue
        # A record takes room for only one write: the first of its writes that fits.
        for need in _ready_needs(record, now):
            if reserve_room(need):
                chosen.append(record)
                break
    return chosen


def _urgency(record: Reported, now: float) -> _Urgency:
    """Within a priority the oldest goes first, except among optional writes, whose worth fades with time."""
    since = _waiting_since(record, now)
    if isinstance(record, Commit) and record.may_be_green and not record.held_back_need:
        return _Urgency(priority_order("revoke-green"), since)
    if isinstance(record, Request) and record.has_unreported_progress:
        # Any green that a request takes back, it takes back when it is first reported.
        is_first_report = not record.told
        return _Urgency(priority_order("revoke-green" if is_first_report else "final-status"), since)
    needs = [need or FINAL_STATUS for need in _ready_needs(record, now)]
    first = min(needs, key=lambda need: priority_order(need.priority))
    return _Urgency(priority_order(first.priority), -since if first.optional else since)


def _waiting_since(record: Reported, now: float) -> float:
    if isinstance(record, Request):
        return record.last_event_at
    return record.retry.since if record.retry else now


def _by_repo(records: Iterable[Reported]) -> dict[RepoRef, list[Reported]]:
    grouped: dict[RepoRef, list[Reported]] = defaultdict(list)
    for record in records:
        grouped[record.repo].append(record)
    return grouped


def _send(services: Services, repo: RepoRef, records: list[Reported], from_sweep: bool) -> None:
    for start in range(0, len(records), _RECORDS_PER_MESSAGE):
        batch = records[start : start + _RECORDS_PER_MESSAGE]
        commits = [record for record in batch if isinstance(record, Commit)]
        # A sweep's first message is always read, so that work goes on however late the messages arrive.
        is_first_of_sweep = from_sweep and start == 0
        must_be_read = is_first_of_sweep or any(commit.may_be_green for commit in commits)
        message = SyncGitHub(
            repo=repo,
            requests=tuple(record.key for record in batch if isinstance(record, Request)),
            commits=tuple(commit.sha for commit in commits),
            sent_at=services.clock(),
            drop_if_late=not must_be_read,
        )
        services.queues.send("reports", message)
