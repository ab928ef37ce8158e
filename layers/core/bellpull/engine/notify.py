"""Prompts the reporter. Cheap to repeat, since it reads the table and not the message."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import get_args

from bellpull.messages import RepoRef, SyncGitHub
from bellpull.records.base import is_due
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.records.write_budget import Budget
from bellpull.records.writes import OPTIONAL_WAIT, WriteNeed, WritePriority, due_posts
from bellpull.services import Services
from bellpull.telemetry import log_and_continue

_RECORDS_PER_MESSAGE = 25
_MOST_URGENT_FIRST: tuple[WritePriority, ...] = get_args(WritePriority)

Reported = Request | Commit


def notify_reporter(services: Services, records: Iterable[Reported]) -> None:
    """Prompts the reporter for those of the records, all just changed, that GitHub may be behind on."""
    now = services.clock()
    behind = [record for record in records if _may_be_behind(record, now)]
    for repo, its_records in _by_repo(behind).items():
        _send(services, repo, its_records, from_sweep=False)


def remind_reporter(services: Services, unfinished: Iterable[Reported]) -> None:
    """The sweep's prompt. It names only as many records as the write budget has room for."""
    now = services.clock()
    budgets: dict[str, Budget] = {}
    due = [record for record in unfinished if _is_untold(record) or _needs(record, now)]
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


def _is_untold(record: Reported) -> bool:
    """Only the reporter can work out which statuses such a request needs, and they may take back a green."""
    return isinstance(record, Request) and record.told != record.progress


def _needs(record: Reported, now: float) -> list[WriteNeed | None]:
    """What could be done for the record now. None stands for work that may need no write."""
    if isinstance(record, Request):
        return list(dict.fromkeys(due_posts(record, now)))
    if not record.stale or not is_due(record.retry, now):
        return []
    need = record.waits_for
    if need and need.optional and record.retry and now > record.retry.since + OPTIONAL_WAIT:
        return [None]
    return [need]


def _affordable(services: Services, budget: Budget, repo: RepoRef, records: list[Reported]) -> list[Reported]:
    """The most urgent come first."""
    now = services.clock()
    chosen: list[Reported] = []
    rooms: dict[WriteNeed, int] = {}
    taken: Counter[WriteNeed] = Counter()

    def takes(need: WriteNeed | None) -> bool:
        if need is None:
            return budget.blocked_until <= now
        if need not in rooms:
            rooms[need] = budget.room(need, repo.id, services.config.github, now)
        taken[need] += 1
        return taken[need] <= rooms[need]

    for record in sorted(records, key=lambda record: _urgency(record, now)):
        if _is_untold(record) or any(takes(need) for need in _needs(record, now)):
            chosen.append(record)
    return chosen


def _urgency(record: Reported, now: float) -> tuple[int, float]:
    """Among equals the oldest goes first, but for optional writes, whose worth fades as they wait."""
    if isinstance(record, Request):
        since = record.timeline[-1][0] if record.timeline else record.received_at
    else:
        since = record.retry.since if record.retry else now
    if isinstance(record, Commit) and record.may_be_green and not record.waits_for:
        return _MOST_URGENT_FIRST.index("green"), since
    if isinstance(record, Request) and _is_untold(record):
        # A request takes back a green when it is first told.
        return _MOST_URGENT_FIRST.index("status" if record.told else "green"), since
    needs = [need or WriteNeed("status", "status") for need in _needs(record, now)]
    first = min(needs, key=lambda need: _MOST_URGENT_FIRST.index(need.priority))
    return _MOST_URGENT_FIRST.index(first.priority), -since if first.optional else since


def _by_repo(records: Iterable[Reported]) -> dict[RepoRef, list[Reported]]:
    grouped: dict[RepoRef, list[Reported]] = defaultdict(list)
    for record in records:
        grouped[record.repo].append(record)
    return grouped


def _send(services: Services, repo: RepoRef, records: list[Reported], from_sweep: bool) -> None:
    for start in range(0, len(records), _RECORDS_PER_MESSAGE):
        some = records[start : start + _RECORDS_PER_MESSAGE]
        commits = [record for record in some if isinstance(record, Commit)]
        # A sweep's first message is always read, so that work goes on however late the messages arrive.
        must_be_read = (from_sweep and start == 0) or any(commit.may_be_green for commit in commits)
        message = SyncGitHub(
            repo=repo,
            requests=tuple(record.key for record in some if isinstance(record, Request)),
            commits=tuple(commit.sha for commit in commits),
            sent_at=services.clock(),
            expendable=not must_be_read,
        )
        services.queues.send("reports", message)
