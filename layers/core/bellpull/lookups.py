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


def awaited(services: Services, request: Request) -> list[Run]:
    ids = dict.fromkeys(id for id, _ in request.awaits)
    earlier = {id: services.store.get(Request, request.sibling(id)) for id in ids}
    return [found.run(pipeline) for id, pipeline in request.awaits if (found := earlier[id])]


def waiting_on(services: Services, request: Request) -> list[Request]:
    """The requests that may start now that a run of this one has been read: its successor, or its retry."""
    subject = services.store.load(Subject(repo_id=request.repo.id, name=request.subject))
    live = filter(None, (services.store.get(Request, request.sibling(id)) for id in subject.live))
    return [one for one in live if any(run.phase == "waiting" for run in one.runs)]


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
        if report.reusable is None or (report.sha, report.base) != (request.sha, request.base):
            return True, None
        return True, Reuse(build=number, stages=report.reusable)

    killed = [one for one in awaited(services, request) if (one.pipeline, one.sha) == (run.pipeline, run.sha)]
    if any(one.phase != "ended" and one.build for one in killed):
        return services.clock() > run.since + PREDECESSOR_WAIT, None
    return True, services.store.load(Ledger.of(request, run)).offer
