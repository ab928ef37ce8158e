"""One sweep of the index of unfinished work. There is no other way by which anything is recovered."""

from bellpull.deadline import Deadline
from bellpull.engine.advance import advance
from bellpull.engine.notify import remind_reporter
from bellpull.messages import ResumeRequest, Tick
from bellpull.records.base import LATE_ARRIVAL_SECONDS
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.records.writes import need_of
from bellpull.services import Services
from bellpull.telemetry import emit_metric, log_and_continue

#: A dispatcher that is alive decides within this time.
UNDECIDED_AFTER = 20
OVERDUE_AFTER = LATE_ARRIVAL_SECONDS + 5 * 60


def schedule_ticks(services: Services) -> None:
    """A schedule cannot fire more than once a minute, and Lambda cuts a function that re-queues itself."""
    now = services.clock()
    for delay in range(0, 60, services.config.poll_seconds):
        with log_and_continue("Scheduling a tick"):
            services.queues.send("ticks", Tick(due=now + delay), delay)


def tick(services: Services, message: Tick, deadline: Deadline) -> None:
    now = services.clock()
    if now > message.due + 60:
        return  # Fresher ones are behind it.
    records = list(services.store.unfinished())
    requests = [record for record in records if isinstance(record, Request)]
    with log_and_continue("Prompting the reporter"):
        remind_reporter(services, records)
    for request in requests:
        due = request.retry.at if request.retry else request.received_at + UNDECIDED_AFTER
        if request.state == "received" and due <= now:
            with log_and_continue("Prompting the dispatcher"):
                services.queues.send("commands", ResumeRequest(key=request.key))
    advance(services, requests, deadline)

    emit_metric("Ticks")
    if overdue := sum(_stuck_since(record, now) < now - OVERDUE_AFTER for record in records):
        emit_metric("OverdueRecords", overdue)


def _stuck_since(record: Request | Commit, now: float) -> float:
    """A build may take days, and a run may wait its turn. Everything else should be quick."""
    if isinstance(record, Commit):
        gave_way = record.waits_for is not None and record.waits_for.optional
        return record.retry.since if record.retry and not gave_way else now
    times = [run.cancel.at for run in record.runs if run.cancel and not run.outcome]
    times += [run.outcome.at for run in record.runs if run.outcome and run.phase == "collecting"]
    times += [run.watch_until for run in record.runs if run.watch_until and not run.is_missing_from_jenkins]
    owes = any(not _gives_way(record, post, now) for post in record.pending_posts)
    if record.state == "received" or owes or record.told != record.progress:
        times.append(record.timeline[-1][0])
    return min(times, default=now)


def _gives_way(request: Request, post: str, now: float) -> bool:
    """An optional post may wait for the write budget. One that GitHub keeps failing is stuck."""
    retry = request.post(post).retry
    keeps_failing = retry is not None and retry.at > now - 2 * 60
    return need_of(request, post).optional and not keeps_failing
