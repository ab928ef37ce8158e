"""The `run` command: which pipelines it starts, and what its acknowledgement points out."""

from collections.abc import Mapping
from dataclasses import replace

from bellpull.commands.grammar import Command
from bellpull.config import Pipeline, Repo
from bellpull.engine.reuse import offer_on_record
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.subject import ALL_PIPELINES
from bellpull.replies import answers
from bellpull.services import Services

from .context import DecisionContext
from .decision import Decision, with_notes
from .multibranch import check_flags_can_reach, closed_to_fork, why_closed_to_fork
from .planning import is_touched, plan_runs, run_without_build
from .refusals import CommandRefused, RunPaused
from .selection import applicable_pipelines, own_claims, pipelines_to_run, runs_without_name
from .variables import pull_variables, with_variables
from .view import SubjectView

#: A decision reads each of the pull request's live requests, so their number must stay small.
MAX_RUNS_SIDE_BY_SIDE = 20


def decide_run(ctx: DecisionContext, view: SubjectView, command: Command) -> Decision:
    if message := ctx.pause_message():
        raise RunPaused(message)
    pipelines = pipelines_to_run(ctx, view, command)
    is_plain = not command.pipelines and not command.only_failed
    # A pipeline that is picked out runs whichever files have changed.
    runs = plan_runs(ctx, view, pipelines, filter_by_paths=is_plain)
    to_build = {run.pipeline: pipelines[run.pipeline] for run in runs if not run.outcome}
    if not runs or (command.partial and not to_build):
        raise CommandRefused(answers.nothing_to_run())
    left_out, notes = _paused_or_closed(ctx, view, [run for run in runs if run.pipeline in to_build])
    runs = [run for run in runs if run.pipeline not in left_out]
    to_build = {name: pipeline for name, pipeline in to_build.items() if name not in left_out}
    notes += _notes_on_flags(ctx.repo, command, to_build)
    for run in runs:
        check_flags_can_reach(ctx, command, pipelines[run.pipeline], run)

    flags = ctx.repo.grammar.flags_of(command)
    request = view.request.replace(
        keeps_stages=all(flag.allows_reuse(value) for flag, value in flags),
        priority=any(flag.priority for flag, _ in flags),
    )
    request = with_notes(request, notes)
    request = with_variables(ctx, request, runs, pull_variables(ctx.pull(view.subject)))
    if reuse_note := _note_on_reuse(ctx.services, view, request, command, runs):
        request = with_notes(request, [reuse_note])

    names = [run.pipeline for run in runs]
    if is_plain and not command.partial:
        notes, untouched = _required_but_left_out(ctx, view)
        request, runs = with_notes(request, notes), runs + untouched
    # Jenkins merges the requests for one multibranch job, so two builds of it could not be told apart.
    if command.partial and ctx.repo.parallel_partial_runs and not any(run.plan.project for run in runs):
        return _side_by_side(view, Decision.superseding(request, "run", runs, names, side_by_side=True))
    if command.partial:
        request = with_notes(request, _notes_on_full_runs_killed(view, runs))
    if not is_plain or left_out:
        return Decision.superseding(request, "run", runs, names)
    return replace(
        Decision.superseding(request, "run", runs, _superseded_by_plain_run(ctx, view)), auto_run="done"
    )


def _paused_or_closed(ctx: DecisionContext, view: SubjectView, runs: list[Run]) -> tuple[set[str], list[str]]:
    """Returns the pipelines that are paused or closed to this fork, and notes that say so.

    It refuses the command if that leaves none of the runs.
    """
    paused = {run.pipeline: message for run in runs if (message := ctx.pause_message(run.pipeline))}
    if paused and len(paused) == len(runs):
        raise RunPaused(next(iter(paused.values())))
    notes = answers.notes_paused(paused)
    if closed := closed_to_fork(ctx, view, [run for run in runs if run.pipeline not in paused]):
        notes.append(why_closed_to_fork(ctx, view, closed))
        if len(closed) + len(paused) == len(runs):
            raise CommandRefused(answers.fork_not_trusted(notes[-1]))
    return {*paused, *closed}, notes


def _superseded_by_plain_run(ctx: DecisionContext, view: SubjectView) -> list[str]:
    """A plain run leaves alone the pipelines that it could not start again."""
    labels = ctx.pull(view.subject).labels
    names = [name for name, pipeline in ctx.repo.pipelines.items() if runs_without_name(pipeline, labels)]
    return [ALL_PIPELINES] if len(names) == len(ctx.repo.pipelines) else names


def _side_by_side(view: SubjectView, decision: Decision) -> Decision:
    """Returns the decision, unless it would leave too many requests under way."""
    supersession = decision.supersession
    assert supersession
    going_on = [
        earlier
        for earlier in view.live.values()
        if any(
            run.is_under_way and not supersession.covers(view.request, earlier, run.pipeline)
            for run in earlier.runs
        )
    ]
    if len(going_on) >= MAX_RUNS_SIDE_BY_SIDE:
        raise CommandRefused(answers.too_many_side_by_side(MAX_RUNS_SIDE_BY_SIDE, view.request.prefix))
    return decision


def _required_but_left_out(ctx: DecisionContext, view: SubjectView) -> tuple[list[str], list[Run]]:
    """Sees to the required pipelines that a plain run does not start, and that have no result to show.

    It returns a note for each that still needs a build, and a run without one for each that is untouched.
    """
    labels = ctx.pull(view.subject).labels
    left_out = {
        name: pipeline
        for name, pipeline in applicable_pipelines(ctx.repo, view.request).items()
        if pipeline.required and not runs_without_name(pipeline, labels)
    }
    claims = own_claims(ctx, view) if left_out else {}
    notes, untouched = [], []
    for name, pipeline in left_out.items():
        if name in claims and claims[name].run.progress != "held":
            continue
        if is_touched(ctx, view.request, pipeline):
            has_label = pipeline.is_for_labels(labels)
            notes.append(answers.note_required_left_out(name, pipeline, has_label, ctx.repo.prefix))
        else:
            untouched.append(run_without_build(view, name, pipeline, "untouched"))
    return notes, untouched


def _notes_on_flags(repo: Repo, command: Command, pipelines: Mapping[str, Pipeline]) -> list[str]:
    """Returns a note for each flag that reaches only some of the pipelines. Refuses one that reaches none."""
    notes = []
    for flag, _ in repo.grammar.flags_of(command):
        not_reached = [name for name, pipeline in pipelines.items() if not pipeline.carries(flag)]
        if not not_reached:
            continue
        if len(not_reached) == len(pipelines):
            raise CommandRefused(answers.flag_not_carried(flag))
        notes.append(answers.note_flag_not_carried(flag, not_reached))
    return notes


def _notes_on_full_runs_killed(view: SubjectView, runs: list[Run]) -> list[str]:
    """Returns a note for each earlier full run that these partial runs will kill."""
    pipelines = {run.pipeline for run in runs}
    notes = []
    for earlier in view.live.values():
        if earlier.partial or earlier.rank >= view.request.rank:
            continue
        under_way = {run.pipeline for run in earlier.runs if not run.verdict and not run.cancel}
        if under_way & pipelines:
            notes.append(answers.note_kills_full_run(earlier.label, earlier.number))
    return notes


def _note_on_reuse(
    services: Services, view: SubjectView, request: Request, command: Command, runs: list[Run]
) -> str | None:
    """Returns why `--reuse-test` will reuse nothing, or None if it may work or was not given."""
    wanted = command.options.get("reuse_test")
    if not wanted:
        return None
    if not request.keeps_stages:
        return answers.note_flag_forbids_reuse()
    if type(wanted) is int:  # Without a build's number the value is `True`, which `isinstance` would take.
        return _note_on_reuse_of_build(services, request, runs, wanted)
    commit_is_being_built = any(
        earlier.sha == request.sha and not earlier.concluded for earlier in view.live.values()
    )
    if commit_is_being_built or any(offer_on_record(services, request, run) for run in runs):
        return None
    return answers.note_no_earlier_build()


def _note_on_reuse_of_build(services: Services, request: Request, runs: list[Run], build: int) -> str | None:
    """Returns why the named build cannot be reused, or None. Refuses a build that is not on record."""
    reports = [services.store.load(Report.of(request, run, build)) for run in runs]
    if not any(report.version for report in reports):
        raise CommandRefused(answers.no_such_build(build))
    if not any(report.tested_the_same(request, run) for report, run in zip(reports, runs, strict=True)):
        return answers.note_other_commit(build)
    if not any(offer_on_record(services, request, run, build) for run in runs):
        return answers.note_build_not_reusable(build)
    return None
