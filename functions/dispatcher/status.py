"""`status`: gathers where things stand. Jenkins is asked once, and what it does not tell is left out."""

from contextlib import suppress
from dataclasses import replace

from bellpull.http import ServiceError
from bellpull.jenkins.stages import Stages
from bellpull.lookups import standings_by_context
from bellpull.redacting import redactor_for
from bellpull.replies.markup import clipped
from bellpull.replies.standing import Snapshot, status_answer
from bellpull.runs.commit import Commit
from bellpull.runs.line import Line
from bellpull.runs.operations import Outage
from bellpull.runs.request import Request
from bellpull.runs.run import Run
from bellpull.runs.status import deciding
from bellpull.runs.subject import Subject
from bellpull.store import skipping_unreadable

from .case import Case, Refused
from .change import Change
from .planning import applicable

#: Jenkins is asked about no further run after this, so that many runs cannot use up the function's time.
_ASKING_SECONDS = 15
_REASON_BYTES = 500


def describe(case: Case, subject: Subject) -> str:
    # Never saved: a question changes nothing.
    change = Change(case, subject)
    change.refresh(case.pull(subject))
    commit = case.store.load(Commit(repo=case.request.repo, sha=change.request.sha))
    contexts = []
    with suppress(Refused):
        contexts = [plan.context for plan in applicable(change).values()]
    requests = {}
    for id in dict.fromkeys(id for _, id in subject.newest.values()):
        with skipping_unreadable():
            requests[id] = case.store.get(Request, case.request.sibling(id))
    snapshots = [
        _snapshot(case, request, request.run(pipeline), change.now + _ASKING_SECONDS)
        for pipeline, (_, id) in subject.newest.items()
        if (request := requests.get(id))
    ]
    standings = standings_by_context(case.services, commit)
    deciders = {context: deciding(standings.get(context.lower(), [])) for context in contexts}
    return status_answer(snapshots, deciders, change.request, change.now)


def _snapshot(case: Case, request: Request, run: Run, deadline: float) -> Snapshot:
    if run.phase == "waiting" and run.plan.max_concurrent:
        return Snapshot(request, run, place=case.store.load(Line.of(request, run)).place(run))
    is_in_jenkins = run.phase in ("queued", "building")
    if is_in_jenkins and case.services.clock() < deadline and not case.store.load(Outage(job=run.job)).retry:
        with suppress(ServiceError):
            return _as_jenkins_shows_it(case, request, run)
    return Snapshot(request, run)


def _as_jenkins_shows_it(case: Case, request: Request, run: Run) -> Snapshot:
    jenkins = case.services.jenkins(run.job.server)
    redact = redactor_for(case.services, request.repo)
    if run.build:
        stages = Stages(jenkins, run.job.path, run.build.number).read()
        named = case.repo.details != "none"
        shown = [replace(stage, name=redact(stage.name) if named else "") for stage in stages]
        return Snapshot(request, run, stages=shown)
    item = jenkins.queue_item_of(run.id, run.queue_id)
    reason = clipped(redact(item.why), _REASON_BYTES) if item and item.why else None
    return Snapshot(request, run, queue_reason=reason)
