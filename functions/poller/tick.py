"""One sweep of the index of unfinished work. There is no other way by which anything is recovered."""

from bellpull.advance import advance
from bellpull.messages import Resume, Tick
from bellpull.prompting import remind
from bellpull.runs.commit import Commit
from bellpull.runs.priorities import need_of
from bellpull.runs.record import DOUBT
from bellpull.runs.request import Request
from bellpull.services import Services
from bellpull.telemetry import contained, measure

#: A dispatcher that is alive decides within this time.
UNDECIDED_AFTER = 20
OVERDUE_AFTER = DOUBT + 5 * 60


def schedule_ticks(services: Services) -> None:
    """A schedule cannot fire more than once a minute, and Lambda cuts a function that re-queues itself."""
    now = services.clock()
    for delay in range(0, 60, services.config.poll_seconds):
        with contained("Scheduling a tick"):
            services.queues.send("ticks", Tick(due=now + delay), delay)


def tick(services: Services, message: Tick) -> None:
    now = services.clock()
    if now > message.due + 60:
        return  # Fresher ones are behind it.
    records = list(services.store.unfinished())
    requests = [record for record in records if isinstance(record, Request)]
    with contained("Prompting the reporter"):
        remind(services, records)
    for request in requests:
        due = request.retry.at if request.retry else request.received_at + UNDECIDED_AFTER
        if request.state == "received" and due <= now:
            with contained("Prompting the dispatcher"):
                services.queues.send("commands", Resume(key=request.key))
    advance(services, requests)

    measure("Ticks")
    if overdue := sum(_stuck_since(record, now) < now - OVERDUE_AFTER for record in records):
        measure("OverdueRecords", overdue)


def _stuck_since(record: Request | Commit, now: float) -> float:
    """A build may take days, and a run may wait its turn. Everything else should be quick."""
    if isinstance(record, Commit):
        gave_way = record.waits_for is not None and record.waits_for.optional
        return record.retry.since if record.retry and not gave_way else now
    times = [run.cancel.at for run in record.runs if run.cancel and not run.outcome]
    times += [run.outcome.at for run in record.runs if run.outcome and run.phase == "collecting"]
    times += [run.watch_until for run in record.runs if run.watch_until and not run.is_out_of_sight]
    owes = any(not _gives_way(record, post, now) for post in record.owed)
    if record.state == "received" or owes or record.told != record.progress:
        times.append(record.timeline[-1][0])
    return min(times, default=now)


def _gives_way(request: Request, post: str, now: float) -> bool:
    """An optional post may wait for the write budget. One that GitHub keeps failing is stuck."""
    retry = request.post(post).retry
    keeps_failing = retry is not None and retry.at > now - 2 * 60
    return need_of(request, post).optional and not keeps_failing
