"""Decides a pull request's automatic runs: that of a new head, and that of a label which was added."""

from dataclasses import replace

from bellpull.commands.grammar import Command
from bellpull.config import Pipeline
from bellpull.records.base import Rank
from bellpull.records.observations import Fault, Pull
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.subject import Head, Subject
from bellpull.replies.statuses import how_to_start

from .access import has_label, meets, rule_for
from .context import DecisionContext
from .decision import Decision
from .multibranch import closed_to_fork
from .planning import is_touched, plan_runs, run_without_build
from .refusals import CommandRefused, Misconfigured, NoPipelineApplies, RequestTooLarge, UnsafeParameter
from .selection import Pipelines, applicable_pipelines, own_claims
from .variables import pull_variables, with_variables
from .view import SubjectView

#: Below every command, and above the ranks that `Commit` gives to the claims of runs without a build.
_LOWEST_RUN_RANK: Rank = (1, 0)


def decide_head_run(ctx: DecisionContext, view: SubjectView, pull: Pull) -> Decision:
    view = _as_run(view)
    try:
        pipelines = _still_to_run(ctx, view)
    except NoPipelineApplies:
        return Decision(view.request, auto_run="done")
    except Misconfigured as refusal:
        return Decision(reporting(view.request, refusal), auto_run="done")
    would_plain_run_do_more = any(pipeline.when == "asked" for pipeline in pipelines.values())
    return _start_or_hold(ctx, view, pull, pipelines, names_them=would_plain_run_do_more)


def decide_label_run(ctx: DecisionContext, view: SubjectView, pull: Pull) -> Decision:
    """Starts the pipelines that the added labels have let in. The head's own run is left as it stands."""
    view = _as_run(view)
    earlier_labels = set(view.subject.labels or ()) - set(view.subject.added_labels)
    try:
        applicable = applicable_pipelines(ctx.repo, view.request)
    except NoPipelineApplies:
        return Decision(view.request)
    except Misconfigured as refusal:
        return Decision(reporting(view.request, refusal))
    claims = own_claims(ctx, view)
    pipelines = {
        name: pipeline
        for name, pipeline in applicable.items()
        if _starts_unasked(pipeline, pull)
        and not pipeline.is_for_labels(earlier_labels)
        and not (name in claims and _was_tested(claims[name].run))
    }
    if not pipelines:
        return Decision(view.request)
    decision = _start_or_hold(ctx, view, pull, pipelines, names_them=bool(ctx.repo.grammar.pipelines))
    return replace(decision, auto_run=None)


def reporting(request: Request, refusal: CommandRefused) -> Request:
    """Returns the request with the refusal as its answer, if it has a pull request to comment on."""
    return request.with_answer(str(refusal), refused=True) if request.pull else request


def pause_fault(ctx: DecisionContext, pipeline: str | None = None) -> Fault | None:
    """Returns None unless an operator has paused the repository, or this pipeline."""
    message = ctx.pause_message(pipeline)
    return Fault(cause="paused", detail=message) if message else None


def _as_run(view: SubjectView) -> SubjectView:
    rank = _auto_run_rank(view.request, view.subject)
    return view.with_request(view.request.replace(command=Command(verb="run"), rank=rank))


def _still_to_run(ctx: DecisionContext, view: SubjectView) -> Pipelines:
    """Returns the pipelines that neither a command nor a newer label has seen to already."""
    request, subject = view.request, view.subject

    def was_started_by_label(name: str, pipeline: Pipeline) -> bool:
        marker = subject.marks.get(name)
        return bool(pipeline.labels and marker and marker.sha == request.sha and marker.rank > request.rank)

    return {
        name: pipeline
        for name, pipeline in applicable_pipelines(ctx.repo, request).items()
        if name not in subject.commanded and not was_started_by_label(name, pipeline)
    }


def _was_tested(run: Run) -> bool:
    """Returns whether the run has a build's result, or is on its way to one."""
    return bool(run.ids) and (run.is_under_way or run.progress in ("passed", "failed"))


def _starts_unasked(pipeline: Pipeline, pull: Pull) -> bool:
    return pipeline.when == "auto" and pipeline.is_for_labels(pull.labels)


def _start_or_hold(
    ctx: DecisionContext, view: SubjectView, pull: Pull, pipelines: Pipelines, names_them: bool
) -> Decision:
    """With `names_them`, the request's command names what it starts, and so does any that a reply offers."""
    if pause := pause_fault(ctx):
        return _hold(view, pull, pipelines, pause)
    if not _may_run_unasked(ctx, pull, view.subject.head):
        return _hold(view, pull, pipelines)
    automatic = {name: pipeline for name, pipeline in pipelines.items() if _starts_unasked(pipeline, pull)}
    to_start = {name: pipeline for name, pipeline in automatic.items() if not ctx.pause_message(name)}
    planned = plan_runs(ctx, view, to_start)
    closed = closed_to_fork(ctx, view, planned)
    runs = [run for run in planned if run.pipeline not in closed]
    to_build = [run.pipeline for run in runs if not run.outcome]
    if closed and not to_build:
        return _hold(view, pull, pipelines)

    for name, pipeline in pipelines.items():
        if pipeline.required and name not in to_start:
            is_needed = is_touched(ctx, view.request, pipeline)
            untouched = run_without_build(view, name, pipeline, "untouched")
            held = _held_run(view, pull, name, pipeline, pause_fault(ctx, name))
            runs.append(held if is_needed else untouched)
    request = view.request
    if (names_them or to_start != automatic) and ctx.repo.grammar.pipelines:
        request = request.replace(command=Command(verb="run").for_pipelines(to_build))
    try:
        request = with_variables(ctx, request, runs, pull_variables(pull))
    except (UnsafeParameter, RequestTooLarge):
        # It is left to a maintainer, whose command will be told the reason.
        return _hold(view, pull, pipelines)

    not_before = view.now + ctx.repo.auto_run_delay_seconds
    delayed = [run.replace(not_before=not_before) for run in runs]
    return replace(Decision.superseding(request, "run", delayed, to_build), auto_run="done")


def _hold(view: SubjectView, pull: Pull, pipelines: Pipelines, fault: Fault | None = None) -> Decision:
    """Returns the decision to start nothing, and to say so in the status of each required pipeline."""
    runs = tuple(
        _held_run(view, pull, name, pipeline, fault)
        for name, pipeline in pipelines.items()
        if pipeline.required
    )
    return Decision(view.request, accepted=True, runs=runs, auto_run="held")


def _held_run(
    view: SubjectView, pull: Pull, name: str, pipeline: Pipeline, fault: Fault | None = None
) -> Run:
    run = run_without_build(view, name, pipeline, "held", fault=fault)
    return run.replace(wait_reason=how_to_start(name, pipeline, pull.labels, view.request.prefix))


def _auto_run_rank(request: Request, subject: Subject) -> Rank:
    came_by_webhook = bool(request.trigger.actor)
    if came_by_webhook:
        # Commands about earlier heads are older than this push, even within the same second.
        earlier = [marker.rank for marker in subject.marks.values() if marker.sha != request.sha]
        return max([request.rank, *earlier])
    # The time of the push is not known, and its run must not outrank a command that is yet to arrive.
    known = [marker.rank for pipeline, marker in subject.marks.items() if pipeline not in subject.commanded]
    return max(known, default=_LOWEST_RUN_RANK)


def _may_run_unasked(ctx: DecisionContext, pull: Pull, head: Head) -> bool:
    """Returns whether both the pull request's author and whoever pushed its head may start a run."""
    rule = rule_for(ctx.repo, "run")
    if not has_label(pull, rule) or not meets(ctx, pull.author, rule):
        return False
    if head.pusher:
        return meets(ctx, head.pusher, rule)
    # The webhook that names the pusher is lost or late. Only writers can push to the repository itself.
    every_writer_may_run = not rule.names_people or rule.role in ("read", "triage", "write")
    return every_writer_may_run and not pull.in_fork
