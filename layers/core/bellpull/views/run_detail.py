"""Everything on record about one numbered command, with its timeline."""

from datetime import datetime

from pydantic import Field

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request
from bellpull.records.run import Cancel, Reuse, Run
from bellpull.replies.faults import explanation_for_run
from bellpull.views.base import View, utc_time
from bellpull.views.runs import PipelineSummary, RunSummary, pipeline_summary, run_summary


class PipelineDetail(PipelineSummary):
    #: Sentences on what it waits for, reuses, was cancelled by or failed on.
    notes: tuple[str, ...]


class TimelineEvent(View):
    at: datetime
    #: How long after the command it happened. It is 0 if GitHub's clock was ahead of ours.
    seconds: int | float
    event: str


class RunDetail(RunSummary):
    pipelines: tuple[PipelineDetail, ...]
    #: The id that marks this request's lines in the logs.
    correlation_id: str
    #: The bot's whole reply, if the command was answered without a run.
    answer: str | None
    #: The comments and check runs that have yet to reach GitHub.
    pending_posts: tuple[str, ...] = Field(alias="owed")
    timeline: tuple[TimelineEvent, ...]


def find_run(store: Store, repo: RepoRef, number: int) -> RunDetail | None:
    """Returns None if the repository has no such run. It costs two reads, however long the history is."""
    request = store.request_by_number(repo.id, number)
    return run_detail(request) if request else None


def run_detail(request: Request) -> RunDetail:
    summary = dict(run_summary(request))
    summary["pipelines"] = tuple(
        PipelineDetail(**dict(pipeline_summary(run)), notes=_notes(run)) for run in request.runs
    )
    return RunDetail(
        **summary,
        correlation_id=request.id,
        answer=request.answer,
        pending_posts=tuple(request.pending_posts),
        timeline=timeline_of(request),
    )


def timeline_of(request: Request) -> tuple[TimelineEvent, ...]:
    asked_at = request.trigger.at
    events = [(asked_at, f"asked for, by {request.trigger.kind}"), *request.timeline]
    return tuple(
        TimelineEvent(at=utc_time(at), seconds=round(max(at - asked_at, 0), 3), event=event)
        for at, event in events
    )


def _notes(run: Run) -> tuple[str, ...]:
    notes = [f"Retried after {build.url}" for build in run.retried]
    if run.wait_reason and not run.build and not run.outcome:
        notes.append(f"Waiting: {run.wait_reason}")
    if run.reuse:
        notes.append(_reuse_note(run.reuse))
    if run.cancel:
        notes.append(_cancel_note(run.cancel))
    if run.outcome and run.outcome.reused:
        notes.append(f"Stands on run {run.outcome.reused.number}, of {run.outcome.reused.sha}")
    if run.outcome and run.outcome.fault:
        notes.append(explanation_for_run(run, run.outcome.fault))
    return tuple(notes)


def _reuse_note(reuse: Reuse) -> str:
    stages = list(reuse.stages)
    if reuse.more_stages:
        stages.append(f"{reuse.more_stages} more")
    return f"Reuses build {reuse.build}. Passed stages: {', '.join(stages) or 'none'}"


def _cancel_note(cancel: Cancel) -> str:
    note = f"Cancelled by {cancel.cause}"
    if cancel.number:
        note += f" #{cancel.number}"
    if cancel.by:
        note += f" ({cancel.by})"
    return note
