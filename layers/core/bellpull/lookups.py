"""Gathers the records that a pure rule needs."""

from bellpull.runs.commit import Commit
from bellpull.runs.report import Report
from bellpull.runs.request import Request, request_key
from bellpull.runs.reuse import Ledger
from bellpull.runs.run import Reuse, Run
from bellpull.runs.status import Standing
from bellpull.runs.subject import Subject
from bellpull.services import Services

#: How long a run waits for the builds that it killed, to learn which of their stages passed.
PREDECESSOR_WAIT = 30


def standings(services: Services, commit: Commit, context: str) -> list[Standing]:
    found = []
    for claim in commit.claims:
        if claim.context.lower() != context.lower():
            continue
        if request := services.store.get(Request, request_key(commit.repo.id, claim.subject, claim.request)):
            subject = services.store.load(Subject(repo_id=commit.repo.id, name=claim.subject))
            found.append(Standing(subject, request, request.run(claim.pipeline)))
    return found


def live(services: Services, subject: Subject) -> list[Request]:
    keys = (request_key(subject.repo_id, subject.name, id) for id in subject.live)
    return [request for key in keys if (request := services.store.get(Request, key))]


def awaited(services: Services, request: Request) -> list[Run]:
    ids = dict.fromkeys(id for id, _ in request.awaits)
    earlier = {id: services.store.get(Request, request.sibling(id)) for id in ids}
    return [found.run(pipeline) for id, pipeline in request.awaits if (found := earlier[id])]


def waiting_on(services: Services, request: Request) -> list[Request]:
    """What can move now that a run of this request has been read: its successor, its retry or its orphans."""
    subject = services.store.load(Subject(repo_id=request.repo.id, name=request.subject))
    return [
        one
        for one in live(services, subject)
        if any(run.phase == "waiting" or run.orphans for run in one.runs)
    ]


def reuse_for(services: Services, request: Request, run: Run) -> tuple[bool, Reuse | None]:
    """Whether the run need wait no longer, and what it is to reuse."""
    options = request.command.options if request.command else {}
    if "disable_reuse_test" in options and not run.retried:
        return True, None
    number = options.get("reuse_test")
    if run.retried and ("disable_reuse_test" in options or type(number) is int):
        number = run.retried[-1].number
    if type(number) is int:
        report = services.store.load(Report.of(request, run, number))
        if report.reusable is None or not report.tested_the_same(request, run):
            return True, None
        return True, Reuse(build=number, stages=report.reusable)

    alike = (
        one
        for one in awaited(services, request)
        if (one.pipeline, one.job, one.sha) == (run.pipeline, run.job, run.sha)
    )
    if unread := [one for one in alike if one.phase != "ended" and one.build]:
        return any(_is_slow_to_stop(one, services.clock()) for one in unread), None
    return True, services.store.load(Ledger.of(request, run)).offer


def _is_slow_to_stop(run: Run, now: float) -> bool:
    stopping = run.stopping
    return stopping is not None and (stopping.signals > 1 or now > stopping.last_at + PREDECESSOR_WAIT)
