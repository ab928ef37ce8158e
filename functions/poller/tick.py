"""One sweep of the index of unfinished work. Nothing is recovered in any other way."""

from bellpull.deadline import Deadline
from bellpull.engine.advance import advance
from bellpull.engine.notify import remind_reporter
from bellpull.messages import ResumeRequest, Tick
from bellpull.records.base import LATE_ARRIVAL_SECONDS
from bellpull.records.commit import Commit
from bellpull.records.posts import PostId, need_of, pending_posts
from bellpull.records.request import Request
from bellpull.services import Services
from bellpull.telemetry import emit_metric, log_and_continue

#: A dispatcher that is alive decides a request within this time.
UNDECIDED_AFTER_SECONDS = 20
#: A record that has been stuck for this long counts toward the `OverdueRecords` metric.
OVERDUE_AFTER_SECONDS = LATE_ARRIVAL_SECONDS + 5 * 60
#: A post counts as failing until its retry is this long past. After that it is waiting for the budget.
_FAILING_SECONDS = 2 * 60


def schedule_ticks(services: Services) -> None:
    """Queues the coming minute's ticks, as delayed messages.

    A schedule cannot fire more than once a minute, and Lambda stops a function that keeps queueing itself.
    """
    now = services.clock()
    for delay in range(0, 60, services.config.poll_seconds):
        with log_and_continue("Scheduling a tick"):
            services.queues.send("ticks", Tick(due=now + delay), delay)


def tick(services: Services, message: Tick, deadline: Deadline) -> None:
    """Prompts the reporter and the dispatcher for their unfinished work, and moves every run on."""
    now = services.clock()
    if now > message.due + 60:
        return  # Newer ticks are queued behind this one.
    records = list(services.store.unfinished())
    requests = [record for record in records if isinstance(record, Request)]
    with log_and_continue("Prompting the reporter"):
        remind_reporter(services, records)
    for request in requests:
        if _needs_deciding(request, now):
            with log_and_continue("Prompting the dispatcher"):
                services.queues.send("commands", ResumeRequest(key=request.key))
    advance(services, requests, deadline)

    emit_metric("Ticks")
    if overdue := sum(_stuck_since(record, now) < now - OVERDUE_AFTER_SECONDS for record in records):
        emit_metric("OverdueRecords", overdue)


def _needs_deciding(request: Request, now: float) -> bool:
    """Returns whether the request is undecided, and its retry is due or its dispatcher must have died."""
    if request.state != "received":
        return False
    due = request.retry.at if request.retry else request.received_at + UNDECIDED_AFTER_SECONDS
    return due <= now


def _stuck_since(record: Request | Commit, now: float) -> float:
    """Returns when the record began to wait for something that should be quick, or `now` if it does not.

    A build may take days, a run may wait for a slot, and an optional write may wait for the budget.
    """
    if isinstance(record, Commit):
        return _commit_stuck_since(record, now)
    return _request_stuck_since(record, now)


def _commit_stuck_since(commit: Commit, now: float) -> float:
    need = commit.held_back_need
    if need and need.optional:
        return now
    return commit.retry.since if commit.retry else now


def _request_stuck_since(request: Request, now: float) -> float:
    times = []
    for run in request.runs:
        if run.cancel and not run.outcome:
            times.append(run.cancel.at)
        if run.outcome and run.phase == "collecting":
            times.append(run.outcome.at)
        if run.watch_until and not run.is_missing_from_jenkins:
            times.append(run.watch_until)
    has_urgent_post = any(not _may_wait(request, post, now) for post in pending_posts(request))
    if request.state == "received" or has_urgent_post or request.has_unreported_progress:
        times.append(request.last_event_at)
    return min(times, default=now)


def _may_wait(request: Request, post: PostId, now: float) -> bool:
    """An optional post may wait for the write budget, but one that GitHub keeps failing is stuck."""
    retry = request.post(post.name).retry
    keeps_failing = retry is not None and retry.at > now - _FAILING_SECONDS
    return need_of(request, post).optional and not keeps_failing
