"""`status`: gathers where things stand. Jenkins is asked once, and what it does not tell is left out."""

from contextlib import suppress
from dataclasses import replace

from bellpull.http import ServiceError
from bellpull.jenkins.stages import Stages
from bellpull.lookups import standings
from bellpull.replies.redaction import Redactor
from bellpull.replies.standing import Snapshot, status_answer
from bellpull.runs.commit import Commit
from bellpull.runs.line import Line
from bellpull.runs.operations import Outage
from bellpull.runs.request import Request
from bellpull.runs.run import Run
from bellpull.runs.status import deciding
from bellpull.runs.subject import Subject

from .case import Case, Refused
from .change import Change
from .planning import applicable


def describe(case: Case, subject: Subject) -> str:
    # Never saved: a question changes nothing.
    change = Change(case, subject)
    change.refresh(case.pull(subject))
    commit = case.store.load(Commit(repo=case.request.repo, sha=change.request.sha))
    contexts = []
    with suppress(Refused):
        contexts = [plan.context for plan in applicable(change).values()]
    snapshots = [
        _snapshot(case, request, request.run(pipeline))
        for pipeline, (_, id) in subject.newest.items()
        if (request := case.store.get(Request, case.request.sibling(id)))
    ]
    deciders = {context: deciding(standings(case.services, commit, context)) for context in contexts}
    return status_answer(snapshots, deciders, change.request, change.now)


def _snapshot(case: Case, request: Request, run: Run) -> Snapshot:
    if run.phase == "waiting" and run.plan.max_concurrent:
        return Snapshot(request, run, place=case.store.load(Line.of(request, run)).place(run))
    if run.phase in ("queued", "building") and not case.store.load(Outage(job=run.job)).retry:
        jenkins = case.services.jenkins(run.job.server)
        redact = Redactor([], case.repo.redact)
        with suppress(ServiceError):
            if run.build:
                stages = Stages(jenkins, run.job.path, run.build.number).read()
                named = case.repo.details != "none"
                shown = [replace(stage, name=redact(stage.name) if named else "") for stage in stages]
                return Snapshot(request, run, stages=shown)
            item = jenkins.queue_item(run.queue_id or 0)
            if item and item.why and item.run_id == run.id:
                return Snapshot(request, run, queue_reason=redact(item.why))
    return Snapshot(request, run)
