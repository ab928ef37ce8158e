"""The `status` command. Jenkins is asked once about each run, and what it does not say is left out."""

from contextlib import suppress
from dataclasses import replace

from bellpull.aws.store import skipping_unreadable
from bellpull.config import Repo
from bellpull.engine.queries import status_candidates_by_context
from bellpull.engine.redaction import redactor_for
from bellpull.http import ServiceError
from bellpull.jenkins.kinds import job_kind
from bellpull.jenkins.progress import read_progress
from bellpull.jenkins.servers import Servers
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.records.subject import Subject
from bellpull.replies.markup import clipped
from bellpull.replies.status_answer import PipelineStanding, RunSnapshot, status_answer, status_table
from bellpull.rules.status import deciding_candidate

from .context import DecisionContext
from .refusals import Misconfigured, NoPipelineApplies
from .selection import Pipelines, applicable_pipelines, runs_without_name
from .view import SubjectView, view_of_pull

_MAX_QUEUE_REASON_BYTES = 500


def answer_status(ctx: DecisionContext, stored: Subject) -> str:
    """Returns the reply, which describes each pipeline's newest run and each status of the head."""
    view = view_of_pull(ctx, stored)
    commit = ctx.store.load(Commit(repo=view.request.repo, sha=view.request.sha))
    snapshots = _newest_runs(ctx, stored) + _other_runs_under_way(ctx, view)
    candidates = status_candidates_by_context(ctx.services, commit)
    pipelines = _pipelines_for_base(ctx.repo, view.request)
    deciding = {
        name: deciding_candidate(candidates.get(pipeline.context.lower(), []))
        for name, pipeline in pipelines.items()
    }
    if len(pipelines) <= 1:
        by_context = {pipelines[name].context: candidate for name, candidate in deciding.items()}
        return status_answer(snapshots, by_context, view.request, view.now)

    labels = ctx.pull(stored).labels
    # A pipeline that is not expected to run here gets a row only once it has a status or a run.
    names = [
        name
        for name, pipeline in pipelines.items()
        if pipeline.required or runs_without_name(pipeline, labels) or deciding[name]
    ]
    standings = [
        PipelineStanding(name, deciding.get(name), [one for one in snapshots if one.run.pipeline == name])
        for name in dict.fromkeys([*names, *(snapshot.run.pipeline for snapshot in snapshots)])
    ]
    if not standings:
        return status_answer([], {}, view.request, view.now)
    return status_table(standings, view.request, view.now)


def _pipelines_for_base(repo: Repo, request: Request) -> Pipelines:
    try:
        return applicable_pipelines(repo, request)
    except (NoPipelineApplies, Misconfigured):
        return {}


def _newest_runs(ctx: DecisionContext, subject: Subject) -> list[RunSnapshot]:
    """Returns a snapshot of each pipeline's newest run, unless its request cannot be read."""
    request_ids = {pipeline: request_id for pipeline, (_, request_id) in subject.newest.items()}
    requests = {}
    for request_id in dict.fromkeys(request_ids.values()):
        with skipping_unreadable():
            requests[request_id] = ctx.store.get(Request, ctx.request.sibling_key(request_id))
    return [
        _snapshot(ctx, request, request.run(pipeline))
        for pipeline, request_id in request_ids.items()
        if (request := requests.get(request_id))
    ]


def _other_runs_under_way(ctx: DecisionContext, view: SubjectView) -> list[RunSnapshot]:
    """Returns a snapshot of each run that goes on beside a newer one of its pipeline, newest first."""
    newest = {(pipeline, request_id) for pipeline, (_, request_id) in view.subject.newest.items()}
    return [
        _snapshot(ctx, request, run)
        for request in sorted(view.live.values(), key=lambda request: request.rank, reverse=True)
        for run in request.runs
        if run.is_under_way and (run.pipeline, request.id) not in newest
    ]


def _snapshot(ctx: DecisionContext, request: Request, run: Run) -> RunSnapshot:
    if run.phase == "waiting" and run.plan.is_capped:
        return RunSnapshot(request, run, place=ctx.store.load(SlotQueue.of(request, run)).place(run))
    if run.phase in ("queued", "building") and ctx.may_ask_jenkins(run):
        with suppress(ServiceError):
            return _snapshot_from_jenkins(ctx, request, run)
    return RunSnapshot(request, run)


def _snapshot_from_jenkins(ctx: DecisionContext, request: Request, run: Run) -> RunSnapshot:
    jenkins = ctx.services.jenkins(run.job.server)
    redact = redactor_for(ctx.services, request.repo)
    if run.build:
        servers = Servers(ctx.services.jenkins, run.job.server, ctx.services.side_by_side)
        shows_names = ctx.repo.details != "none"
        progress = read_progress(servers, run, run.build, ctx.deadline, with_test_names=shows_names)
        return RunSnapshot(
            request,
            run,
            stages=[
                replace(stage, name=redact(stage.name) if shows_names else "") for stage in progress.stages
            ],
            lacks_children=not progress.is_complete,
            failed_tests=tuple(map(redact, progress.failed_tests)),
            failed_test_count=progress.failed_test_count,
        )
    item = job_kind(jenkins, run.plan).queue_item_of(run)
    if not item or not item.why:
        return RunSnapshot(request, run)
    return RunSnapshot(request, run, queue_reason=clipped(redact(item.why), _MAX_QUEUE_REASON_BYTES))
