"""Gathers the records that a pure rule needs."""

from collections import defaultdict
from functools import cache

from bellpull.aws.store import UnreadableRecord, note_unreadable, skipping_unreadable
from bellpull.engine.reuse import can_be_told_to_reuse, offer_on_record
from bellpull.messages import Key, PullChanged
from bellpull.records.commit import Claim, Commit
from bellpull.records.observations import Fault
from bellpull.records.plan import Plan
from bellpull.records.request import Request, request_key
from bellpull.records.run import Outcome, Reuse, Run
from bellpull.records.subject import Head, Subject
from bellpull.rules.status import StatusCandidate
from bellpull.services import Services

#: How long a run waits for the builds that it killed, to learn which of their stages passed.
PREDECESSOR_WAIT = 30


def status_candidates(services: Services, commit: Commit, context: str) -> list[StatusCandidate]:
    claims = tuple(claim for claim in commit.claims if claim.context.lower() == context.lower())
    return status_candidates_by_context(services, commit.replace(claims=claims)).get(context.lower(), [])


def status_candidates_by_context(services: Services, commit: Commit) -> dict[str, list[StatusCandidate]]:
    """By lower-case context. Each request and each subject is read once, however many contexts it claims."""

    @cache
    def subject_named(name: str) -> Subject:
        blank = Subject(repo_id=commit.repo.id, name=name)
        with skipping_unreadable():
            return services.store.load(blank)
        # For all that we know, this commit is still its head. Its unknown base keeps the status pending.
        return blank.replace(head=Head(sha=commit.sha))

    @cache
    def request_at(key: Key) -> Request | None:
        return services.store.get(Request, key)

    found = defaultdict(list)
    for claim in commit.claims:
        subject = subject_named(claim.subject)
        try:
            request = request_at(request_key(commit.repo.id, claim.subject, claim.request))
        except UnreadableRecord as error:
            note_unreadable(error)
            request = _in_place_of_unreadable(commit, claim, subject)
        if request:
            found[claim.context.lower()].append(
                StatusCandidate(subject, request, request.run(claim.pipeline))
            )
    return dict(found)


def _in_place_of_unreadable(commit: Commit, claim: Claim, subject: Subject) -> Request:
    """A request that cannot be read may have failed, so it counts as one with no result."""
    at = claim.rank[0]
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


def live_requests(services: Services, subject: Subject) -> list[Request]:
    """Leaves out any request that cannot be read."""
    return live_and_unreadable(services, subject)[0]


def live_and_unreadable(services: Services, subject: Subject) -> tuple[list[Request], list[str]]:
    """The subject's live requests, and the ids of those among them that cannot be read."""
    requests, unreadable = [], []
    for id in subject.live:
        try:
            request = services.store.get(Request, request_key(subject.repo_id, subject.name, id))
        except UnreadableRecord as error:
            note_unreadable(error)
            unreadable.append(id)
        else:
            requests += [request] if request else []
    return requests, unreadable


def awaited_runs(services: Services, request: Request) -> list[Run]:
    """The runs that a request killed. One whose record cannot be read is left out."""
    earlier = {}
    for id in dict.fromkeys(id for id, _ in request.awaits):
        with skipping_unreadable():
            earlier[id] = services.store.get(Request, request.sibling_key(id))
    return [found.run(pipeline) for id, pipeline in request.awaits if (found := earlier.get(id))]


def requests_unblocked_by(services: Services, request: Request) -> list[Request]:
    """What can move now that a run of this request has been read: its successor, its retry or its orphans."""
    subject = services.store.load(Subject(repo_id=request.repo.id, name=request.subject))
    return [
        one
        for one in live_requests(services, subject)
        if any(run.phase == "waiting" or run.orphans for run in one.runs)
    ]


def reuse_for(services: Services, request: Request, run: Run) -> tuple[bool, Reuse | None]:
    """Whether the run need wait no longer, and what it is to reuse."""
    options = request.command.options if request.command else {}
    if not can_be_told_to_reuse(request, run) or ("disable_reuse_test" in options and not run.retried):
        return True, None
    number = options.get("reuse_test")
    if run.retried and ("disable_reuse_test" in options or type(number) is int):
        number = run.retried[-1].number
    if type(number) is int:
        return True, offer_on_record(services, request, run, number)

    alike = (
        one
        for one in awaited_runs(services, request)
        if (one.pipeline, one.job, one.sha) == (run.pipeline, run.job, run.sha)
    )
    if unread := [one for one in alike if one.phase != "ended" and one.build]:
        return any(_is_slow_to_stop(one, services.clock()) for one in unread), None
    return True, offer_on_record(services, request, run)


def _is_slow_to_stop(run: Run, now: float) -> bool:
    stopping = run.stopping
    return stopping is not None and (stopping.signals > 1 or now > stopping.last_at + PREDECESSOR_WAIT)
