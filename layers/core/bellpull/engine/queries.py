"""Loads the records that the pure rules decide on."""

from collections import defaultdict
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from bellpull.aws.store import Store, UnreadableRecord, note_unreadable, skipping_unreadable
from bellpull.messages import Key, PullChanged
from bellpull.records.commit import Claim, Commit
from bellpull.records.early_report import early_report_of
from bellpull.records.observations import Fault
from bellpull.records.plan import Plan
from bellpull.records.report import Report
from bellpull.records.request import Request, request_key
from bellpull.records.run import Outcome, Run
from bellpull.records.subject import Head, Subject
from bellpull.records.totals import DayTotals, totals_partition
from bellpull.rules.status import StatusCandidate
from bellpull.services import Services


def status_candidates_by_context(services: Services, commit: Commit) -> dict[str, list[StatusCandidate]]:
    """Returns the candidates for each of the commit's statuses, by lower-case status context.

    Each request and each subject is read once, however many contexts it claims.
    """

    @cache
    def subject_named(name: str) -> Subject:
        blank = Subject(repo_id=commit.repo.id, name=name)
        with skipping_unreadable():
            return services.store.load(blank)
        # An unreadable subject may still have this head. Its unknown base keeps the status pending.
        return blank.replace(head=Head(sha=commit.sha))

    @cache
    def request_at(key: Key) -> Request | None:
        return services.store.get(Request, key)

    candidates = defaultdict(list)
    for claim in commit.claims:
        subject = subject_named(claim.subject)
        try:
            request = request_at(request_key(commit.repo.id, claim.subject, claim.request))
        except UnreadableRecord as error:
            note_unreadable(error)
            request = _in_place_of_unreadable(commit, claim, subject)
        if request:
            candidate = StatusCandidate(subject, request, request.run(claim.pipeline))
            candidates[claim.context.lower()].append(candidate)
    return dict(candidates)


def _in_place_of_unreadable(commit: Commit, claim: Claim, subject: Subject) -> Request:
    """Returns a request with no result, to stand for one that cannot be read and so may have failed."""
    at, _ = claim.rank
    outcome = Outcome(kind="lost", at=at, fault=Fault(cause="unreadable"))
    plan = Plan(job="", context=claim.context)
    run = Run(pipeline=claim.pipeline, plan=plan, sha=commit.sha, phase="ended", since=at, outcome=outcome)
    trigger = PullChanged(
        repo=commit.repo, at=at, pull=0, action="noticed", head=commit.sha, base=subject.base, delivery=""
    )
    return Request(
        trigger=trigger,
        subject=claim.subject,
        rank=claim.rank,
        received_at=at,
        sha=commit.sha,
        base=subject.base,
        runs=(run,),
    )


class LiveRequests(NamedTuple):
    """The requests that `Subject.live` names."""

    readable: list[Request]
    unreadable_ids: list[str]


def live_requests(services: Services, subject: Subject) -> list[Request]:
    """Returns the subject's live requests, leaving out any that cannot be read."""
    return live_and_unreadable(services, subject).readable


def live_and_unreadable(services: Services, subject: Subject) -> LiveRequests:
    """Returns the subject's live requests, and the ids of those that cannot be read."""
    live = LiveRequests(readable=[], unreadable_ids=[])
    for request_id in subject.live:
        try:
            request = services.store.get(Request, request_key(subject.repo_id, subject.name, request_id))
        except UnreadableRecord as error:
            note_unreadable(error)
            live.unreadable_ids.append(request_id)
            continue
        if request:
            live.readable.append(request)
    return live


def awaited_runs(services: Services, request: Request) -> list[Run]:
    """Returns the runs that a request killed, leaving out any whose record cannot be read."""
    earlier: dict[str, Request] = {}
    for request_id in dict.fromkeys(request_id for request_id, _ in request.awaits):
        with skipping_unreadable():
            if found := services.store.get(Request, request.sibling_key(request_id)):
                earlier[request_id] = found
    return [
        earlier[request_id].run(pipeline) for request_id, pipeline in request.awaits if request_id in earlier
    ]


def requests_unblocked_by(services: Services, request: Request) -> list[Request]:
    """Returns the requests that may be able to move once a build of this request has been read.

    They are those with a waiting run, such as its successor or its retry, and those with orphans to stop.
    """
    subject = services.store.load(Subject(repo_id=request.repo.id, name=request.subject))
    return [
        live
        for live in live_requests(services, subject)
        if any(run.phase == "waiting" or run.orphans for run in live.runs)
    ]


def other_runs_of_job(services: Services, request: Request, run: Run) -> list[Run]:
    """Returns the other runs of the request's subject that use the same job, as they are stored now."""
    subject = services.store.load(Subject(repo_id=request.repo.id, name=request.subject))
    runs = (other for live in live_requests(services, subject) for other in live.runs)
    return [other for other in runs if other.ids and other.job == run.job and other.ids[0] != run.ids[0]]


def days_before(store: Store, repo_id: int, today: date, count: int) -> list[DayTotals]:
    """Returns the totals that are stored for that many days before today, oldest first."""
    if not count:
        return []
    first, last = (DayTotals(repo_id=repo_id, day=today - timedelta(days=back)) for back in (count, 1))
    return list(store.partition(DayTotals, totals_partition(repo_id), between=(first.key[1], last.key[1])))


def stored_report(store: Store, request: Request, run: Run, early: bool = False) -> Report | None:
    """Returns the report on the run's current build, or with `early` the one on what has failed so far."""
    if not run.build:
        return None
    blank_of = early_report_of if early else Report.of
    report = store.load(blank_of(request, run, run.build.number))
    return report if report.run_id == run.id else None
