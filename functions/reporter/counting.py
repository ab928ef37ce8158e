"""Adds a concluded request to its repository's totals.

The totals and the note that the request is counted are saved in one transaction, so a request counts once
however often this is begun. It is the reporter's work because that handles one repository at a time.
"""

from datetime import date

from bellpull.aws.store import Store, until_no_conflict
from bellpull.engine.queries import days_before, status_candidates_by_context
from bellpull.records.base import Record
from bellpull.records.commit import Commit
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.totals import PERIODS, DayTotals, Histogram, PeriodTotals, PullProgress, Totals, day_of
from bellpull.rules.counting import totals_of
from bellpull.telemetry import logger

from .context import GIVE_UP_AFTER_SECONDS, ReportContext


def count(reporting: ReportContext, request: Request) -> None:
    store, today = reporting.store, day_of(reporting.clock())
    if reporting.clock() > request.last_event_at + GIVE_UP_AFTER_SECONDS:
        logger.error("Giving up on counting a request")
        store.update(request, lambda latest: latest.replace(uncounted=False))
        return
    totals = totals_of(request, lambda run, number: store.load(Report.of(request, run, number)))

    def attempt() -> None:
        latest = store.load(request)
        if not latest.awaits_counting:
            return
        day = store.load(DayTotals(repo_id=request.repo.id, day=today))
        if not day.version:
            _add_up_periods(store, request.repo.id, today)
        progress, time_to_green = _progress_after(reporting, request)
        day = day.replace(totals=day.totals + totals + time_to_green)
        store.save(latest.replace(uncounted=False), day, *progress)

    until_no_conflict(attempt)


def _add_up_periods(store: Store, repo_id: int, today: date) -> None:
    """This is done for a day's first run, when the days before it are complete."""
    days = days_before(store, repo_id, today, max(PERIODS) - 1)
    for length in PERIODS:
        store.save(store.load(PeriodTotals(repo_id=repo_id, days=length)).as_of(today, days))


def _progress_after(reporting: ReportContext, request: Request) -> tuple[list[Record], Totals]:
    """Returns the pull request's progress if that has changed, and its time to green if it has got there."""
    if not request.subject.startswith("pull/") or not any(run.ids for run in request.runs):
        return [], Totals()
    blank = PullProgress(repo_id=request.repo.id, subject=request.subject, first_run_at=request.trigger.at)
    stored = reporting.store.load(blank)
    if stored.has_been_green:
        return [], Totals()
    progress = stored.replace(first_run_at=min(stored.first_run_at, request.trigger.at))
    green_at = _green_at(reporting, request)
    if green_at is None:
        return [progress] if progress != stored or not stored.version else [], Totals()
    time_to_green = Histogram.of([green_at - progress.first_run_at])
    return [progress.replace(has_been_green=True)], Totals(times_to_green=time_to_green)


def _green_at(reporting: ReportContext, request: Request) -> float | None:
    """Returns when the last of the head's required pipelines passed, if this request passed one of them."""
    passed = {run.pipeline for run in request.status_runs if run.progress == "passed"}
    pipelines = reporting.settings.pipelines.items()
    required = {name for name, one in pipelines if one.required and one.is_for_base(request.base)} or passed
    if required.isdisjoint(passed):
        return None
    commit = reporting.store.load(Commit(repo=request.repo, sha=request.sha))
    green_times = {
        candidate.run.pipeline: candidate.run.outcome.at
        for candidates in status_candidates_by_context(reporting.services, commit).values()
        for candidate in candidates
        if candidate.request.subject == request.subject and candidate.subject.head.sha == request.sha
        if candidate.state == "success" and candidate.run.outcome
    }
    return max(green_times[name] for name in required) if required <= green_times.keys() else None
