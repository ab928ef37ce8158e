"""Decides what happens without a command: a push, close or retarget, an automatic run, a merge group."""

from dataclasses import replace

from bellpull.commands.grammar import Command
from bellpull.config import Pipeline
from bellpull.messages import MergeGroupChanged
from bellpull.records.base import Rank
from bellpull.records.observations import Fault, Pull
from bellpull.records.pause import Pause
from bellpull.records.request import Request
from bellpull.records.subject import Head, Subject

from .access import has_label, meets, rule_for
from .context import DecisionContext
from .decision import Decision
from .multibranch import closed_to_fork
from .planning import applicable_pipelines, plan_runs, run_without_build
from .refusals import CommandRefused, Misconfigured, NoPipelineApplies, RequestTooLarge, UnsafeParameter
from .transaction import Saved, save_decision
from .variables import merge_group_variables, pull_variables, with_variables
from .view import SubjectView, view_of_merge_group, view_of_pull

#: Below every command, and above the ranks that `Commit` gives to the claims of runs without a build.
_LOWEST_RUN_RANK: Rank = (1, 0)


def decide_pull_event(ctx: DecisionContext) -> Saved:
    """Saves what a fresh read of the pull request shows, and the head's automatic run if one is due."""
    stored = ctx.load_subject()
    pull = ctx.pull(stored)
    view = view_of_pull(ctx, stored)
    is_run_due = ctx.repo.auto_run and view.subject.awaits_auto_run
    decision = _decide_auto_run(ctx, view, pull) if is_run_due else Decision(view.request)
    return save_decision(ctx, view, decision)


def _decide_auto_run(ctx: DecisionContext, view: SubjectView, pull: Pull) -> Decision:
    rank = _auto_run_rank(view.request, view.subject)
    view = view.with_request(view.request.replace(command=Command(verb="run"), rank=rank))
    try:
        applicable = applicable_pipelines(ctx.repo, view.request)
    except NoPipelineApplies:
        return Decision(view.request, auto_run="done")
    except Misconfigured as refusal:
        return Decision(_reporting(view.request, refusal), auto_run="done")

    pipelines = {name: applicable[name] for name in applicable if name not in view.subject.commanded}
    if pause := _pause_fault(ctx):
        return _hold(view, pipelines, pause)
    if not _may_run_unasked(ctx, pull, view.subject.head):
        return _hold(view, pipelines)
    planned = plan_runs(ctx, view, pipelines)
    closed = closed_to_fork(ctx, view, planned)
    runs = [run for run in planned if run.pipeline not in closed]
    if closed and all(run.outcome for run in runs):
        return _hold(view, pipelines)
    try:
        request = with_variables(ctx, view.request, runs, pull_variables(pull))
    except (UnsafeParameter, RequestTooLarge):
        return _hold(view, pipelines)  # It is left to a maintainer, whose command will be told the reason.

    not_before = view.now + ctx.repo.auto_run_delay_seconds
    delayed = [run.replace(not_before=not_before) for run in runs]
    to_build = [run.pipeline for run in runs if not run.outcome]
    return replace(Decision.superseding(request, "run", delayed, to_build), auto_run="done")


def _hold(view: SubjectView, pipelines: dict[str, Pipeline], fault: Fault | None = None) -> Decision:
    """Returns the decision to start nothing, and to say so in the status of each required pipeline."""
    runs = tuple(
        run_without_build(view, name, pipeline, "held", fault=fault)
        for name, pipeline in pipelines.items()
        if pipeline.required
    )
    return Decision(view.request, accepted=True, runs=runs, auto_run="held")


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


def decide_merge_group(ctx: DecisionContext, event: MergeGroupChanged) -> Saved:
    """Saves the run of a new merge group, or the end of one that was destroyed.

    The queue admits only what branch protection has let in, so nobody's access is checked.
    """
    view = view_of_merge_group(ctx, ctx.load_subject(), event)
    decision = _decide_group_run(ctx, view, event) if view.subject.open else Decision(view.request)
    return save_decision(ctx, view, decision)


def _decide_group_run(ctx: DecisionContext, view: SubjectView, event: MergeGroupChanged) -> Decision:
    view = view.with_request(view.request.replace(command=Command(verb="run")))
    try:
        applicable = applicable_pipelines(ctx.repo, view.request)
    except NoPipelineApplies:
        return Decision(view.request)
    except Misconfigured as refusal:
        return Decision(_reporting(view.request, refusal))

    pipelines = {name: pipeline for name, pipeline in applicable.items() if pipeline.required}
    if pause := _pause_fault(ctx):
        runs = [run_without_build(view, name, pipelines[name], "lost", fault=pause) for name in pipelines]
        return Decision.superseding(view.request, "run", runs)
    runs = plan_runs(ctx, view, pipelines)
    try:
        request = with_variables(ctx, view.request, runs, merge_group_variables(event))
    except (UnsafeParameter, RequestTooLarge) as refusal:
        return Decision(_reporting(view.request, refusal))
    return Decision.superseding(request, "run", runs)


def _reporting(request: Request, refusal: CommandRefused) -> Request:
    """Returns the request with the refusal as its answer, if it has a pull request to comment on."""
    return request.with_answer(str(refusal), refused=True) if request.pull else request


def _pause_fault(ctx: DecisionContext) -> Fault | None:
    """Returns None unless an operator has paused new runs."""
    message = ctx.store.load(Pause()).message
    return Fault(cause="paused", detail=message) if message else None
