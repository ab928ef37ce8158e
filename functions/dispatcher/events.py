"""Decides what happens without a command: a change to a pull request, or a merge group."""

from bellpull.commands.grammar import Command
from bellpull.messages import MergeGroupChanged
from bellpull.records.observations import Fault

from .auto_run import decide_head_run, decide_label_run, pause_fault, reporting
from .context import DecisionContext
from .decision import Decision
from .planning import is_touched, plan_runs, run_without_build
from .refusals import Misconfigured, NoPipelineApplies, RequestTooLarge, UnsafeParameter
from .selection import Pipelines, applicable_pipelines
from .transaction import Saved, save_decision
from .variables import merge_group_variables, with_variables
from .view import SubjectView, view_of_merge_group, view_of_pull


def decide_pull_event(ctx: DecisionContext) -> Saved:
    """Saves what a fresh read of the pull request shows, and an automatic run if one is due."""
    stored = ctx.load_subject()
    pull = ctx.pull(stored)
    view = view_of_pull(ctx, stored)
    if ctx.repo.auto_run and view.subject.awaits_auto_run:
        decision = decide_head_run(ctx, view, pull)
    elif view.subject.awaits_label_run(ctx.repo.starting_labels):
        decision = decide_label_run(ctx, view, pull)
    else:
        decision = Decision(view.request)
    return save_decision(ctx, view.with_subject(view.subject.replace(added_labels=())), decision)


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
        return Decision(reporting(view.request, refusal))

    # The queue waits for every required status, so `when` and `labels` do not count here.
    pipelines = {name: pipeline for name, pipeline in applicable.items() if pipeline.required}
    if pause := _pause_of_group(ctx, view, pipelines):
        runs = [run_without_build(view, name, pipelines[name], "lost", fault=pause) for name in pipelines]
        return Decision.superseding(view.request, "run", runs)
    runs = plan_runs(ctx, view, pipelines)
    try:
        request = with_variables(ctx, view.request, runs, merge_group_variables(event))
    except (UnsafeParameter, RequestTooLarge) as refusal:
        return Decision(reporting(view.request, refusal))
    return Decision.superseding(request, "run", runs)


def _pause_of_group(ctx: DecisionContext, view: SubjectView, pipelines: Pipelines) -> Fault | None:
    """A group that needs a paused pipeline cannot pass, so none of its pipelines is worth building."""
    if pause := pause_fault(ctx):
        return pause
    for name, pipeline in pipelines.items():
        if (pause := pause_fault(ctx, name)) and is_touched(ctx, view.request, pipeline):
            return pause
    return None
