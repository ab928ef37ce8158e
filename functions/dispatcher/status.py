"""`status`: gathers where things stand. Jenkins is asked once, and what it does not tell is left out."""

from contextlib import suppress
from dataclasses import replace

from bellpull.aws.store import skipping_unreadable
from bellpull.engine.queries import status_candidates_by_context
from bellpull.engine.redaction import redactor_for
from bellpull.http import ServiceError
from bellpull.jenkins.stages import Stages
from bellpull.records.commit import Commit
from bellpull.records.outage import Outage
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.records.subject import Subject
from bellpull.replies.markup import clipped
from bellpull.replies.status_answer import RunSnapshot, status_answer
from bellpull.rules.status import deciding_candidate

from .context import CommandRefused, DecisionContext
from .planning import applicable
from .transaction import Transaction

#: Jenkins is asked about a run only while this much time is left, so that many runs cannot use it all up.
_SECONDS_TO_ASK = 45
_REASON_BYTES = 500


def describe(case: DecisionContext, subject: Subject) -> str:
    # Never saved: a question changes nothing.
    change = Transaction(case, subject)
    change.refresh(case.pull(subject))
    commit = case.store.load(Commit(repo=case.request.repo, sha=change.request.sha))
    contexts = []
    with suppress(CommandRefused):
        contexts = [plan.context for plan in applicable(change).values()]
    requests = {}
    for id in dict.fromkeys(id for _, id in subject.newest.values()):
        with skipping_unreadable():
            requests[id] = case.store.get(Request, case.request.sibling_key(id))
    snapshots = [
        _snapshot(case, request, request.run(pipeline))
        for pipeline, (_, id) in subject.newest.items()
        if (request := requests.get(id))
    ]
    standings = status_candidates_by_context(case.services, commit)
    deciders = {context: deciding_candidate(standings.get(context.lower(), [])) for context in contexts}
    return status_answer(snapshots, deciders, change.request, change.now)


def _snapshot(case: DecisionContext, request: Request, run: Run) -> RunSnapshot:
    if run.phase == "waiting" and run.plan.max_concurrent:
        return RunSnapshot(request, run, place=case.store.load(SlotQueue.of(request, run)).place(run))
    is_in_jenkins = run.phase in ("queued", "building")
    if (
        is_in_jenkins
        and case.deadline.leaves(_SECONDS_TO_ASK)
        and not case.store.load(Outage(job=run.job)).retry
    ):
        with suppress(ServiceError):
            return _as_jenkins_shows_it(case, request, run)
    return RunSnapshot(request, run)


def _as_jenkins_shows_it(case: DecisionContext, request: Request, run: Run) -> RunSnapshot:
    jenkins = case.services.jenkins(run.job.server)
    redact = redactor_for(case.services, request.repo)
    if run.build:
        stages = Stages(jenkins, run.job.path, run.build.number).read()
        named = case.repo.details != "none"
        shown = [replace(stage, name=redact(stage.name) if named else "") for stage in stages]
        return RunSnapshot(request, run, stages=shown)
    item = jenkins.queue_item_of(run.id, run.queue_id)
    reason = clipped(redact(item.why), _REASON_BYTES) if item and item.why else None
    return RunSnapshot(request, run, queue_reason=reason)
