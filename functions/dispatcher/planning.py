"""The runs that a request's pipelines become."""

from typing import Any

from bellpull.config import Pipeline, globs
from bellpull.messages import MergeGroupChanged
from bellpull.records.plan import Plan
from bellpull.records.request import Request
from bellpull.records.run import Outcome, Run
from bellpull.rules.branch_jobs import branch_job_name, pull_job_name, required_parameters
from bellpull.rules.reuse import reuse_scope

from .context import DecisionContext
from .pinning import is_untrusted_fork
from .view import SubjectView


def plan_runs(
    ctx: DecisionContext, view: SubjectView, pipelines: dict[str, Pipeline], filter_by_paths: bool = True
) -> list[Run]:
    """Returns a run for each pipeline that is to be built.

    A pipeline whose paths are untouched is left out, or, if it is required, gets a run without a build.
    """
    request, runs = view.request, []
    assert request.command
    flags = ctx.repo.grammar.flags_of(request.command)
    for name, pipeline in pipelines.items():
        if not filter_by_paths or is_touched(ctx, request, pipeline):
            run = Run(
                pipeline=name,
                plan=Plan.of(pipeline),
                sha=request.sha,
                ids=(f"{request.repo.id}-{request.id}-{name}",),
                since=view.now,
                reuse_scope=reuse_scope(flags, pipeline.parameters),
                picks_stages=any(flag.picks_stages for flag, _ in flags),
            )
            if pipeline.is_multibranch:
                run = _on_branch_job(ctx, view, pipeline, run)
            runs.append(_with_job_url(ctx, run) if request.compact else run)
        elif pipeline.required:
            runs.append(run_without_build(view, name, pipeline, "untouched"))
    return runs


def _with_job_url(ctx: DecisionContext, run: Run) -> Run:
    url = ctx.services.jenkins(run.plan.server).job_url(run.plan.job)
    return run.replace(plan=run.plan.replace(job_url=url))


def _on_branch_job(ctx: DecisionContext, view: SubjectView, pipeline: Pipeline, run: Run) -> Run:
    """Returns the run of a multibranch project, pointed at the job of its pull request or merge group."""
    request = view.request
    assert request.command
    flags = (flag for flag, _ in ctx.repo.grammar.flags_of(request.command))
    run = run.replace(required_parameters=required_parameters(pipeline, flags))
    if isinstance(request.trigger, MergeGroupChanged):
        return run.replace(plan=run.plan.for_branch_job(branch_job_name(request.trigger.ref)))
    pull = ctx.pull(view.subject)
    plan = run.plan.for_branch_job(pull_job_name(pull.number, pipeline.checkout_strategy))
    return run.replace(
        plan=plan,
        builds_a_forks_head=pull.in_fork,
        needs_grant=not pipeline.untrusted_forks and is_untrusted_fork(ctx, pull, grantee=None),
        target_branch=None if pull.stacked else pull.base,
    )


def run_without_build(view: SubjectView, name: str, pipeline: Pipeline, kind: Any, **details: Any) -> Run:
    """Returns a run that has already ended, with an `Outcome` of this kind and with these details."""
    return Run(
        pipeline=name,
        plan=Plan.of(pipeline),
        sha=view.request.sha,
        since=view.now,
        phase="ended",
        outcome=Outcome(kind=kind, at=view.now, **details),
    )


def is_touched(ctx: DecisionContext, request: Request, pipeline: Pipeline) -> bool:
    """Returns whether the request's commit may change a file that the pipeline tests.

    A comparison names the commit, unlike the pull request's list of files, which follows the head. A merge
    group too is compared with the base branch, and not with the group before it, because its commit holds
    the changes of all the groups ahead of it.
    """
    if not pipeline.paths:
        return True
    comparison = ctx.compare(request.base, request.sha)
    return not comparison.complete or any(globs.matches(path, pipeline.paths) for path in comparison.paths)
