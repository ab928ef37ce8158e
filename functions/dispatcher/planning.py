"""Which pipelines apply to a request, and the runs that they become."""

from typing import Any

from wcmatch import glob

from bellpull.config import Pipeline, Repo
from bellpull.config.limits import MAX_CONTEXT_CHARACTERS, MAX_JOB_BYTES
from bellpull.config.templates import fill, name_variables
from bellpull.messages import MergeGroupChanged
from bellpull.records.plan import Plan
from bellpull.records.request import Request
from bellpull.records.run import Outcome, Run
from bellpull.replies import answers
from bellpull.rules.branch_jobs import branch_job_name, pull_job_name, required_parameters
from bellpull.rules.reuse import reuse_scope

from .context import DecisionContext
from .pinning import is_untrusted_fork
from .refusals import Misconfigured, NoPipelineApplies
from .view import SubjectView

_GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL | glob.BRACE | glob.FORCEUNIX


def applicable_pipelines(repo: Repo, request: Request, named: tuple[str, ...] = ()) -> dict[str, Pipeline]:
    """Returns the pipelines for the request's base branch, by name, with their templates filled in.

    If any are `named`, only those are returned. Raises `NoPipelineApplies` or `Misconfigured`.
    """
    pipelines = {}
    for name, pipeline in repo.pipelines.items():
        is_wanted = not named or name in named
        is_for_base = not pipeline.branches or _matches(request.base, pipeline.branches)
        if is_wanted and is_for_base:
            pipelines[name] = _filled(pipeline, name_variables(request.repo.name, request.base, name))
    if not pipelines or len(pipelines) < len(named):
        not_for_base = [name for name in named if name not in pipelines]
        raise NoPipelineApplies(answers.no_pipeline(request.base, not_for_base))
    _check_filled(pipelines, request.base)
    return pipelines


def _filled(pipeline: Pipeline, variables: dict[str, str]) -> Pipeline:
    return pipeline.replace(
        job=fill(pipeline.job, variables),
        context=fill(pipeline.context, variables),
        child_jobs=tuple(fill(job, variables) for job in pipeline.child_jobs),
        base_job=fill(pipeline.base_job, variables) if pipeline.base_job else None,
    )


def _check_filled(pipelines: dict[str, Pipeline], base: str) -> None:
    """Checks the names again, for the configuration was checked unfilled and a branch's name can be long."""
    status_contexts: set[str] = set()
    for name, pipeline in pipelines.items():
        if len(pipeline.context) > MAX_CONTEXT_CHARACTERS:
            raise Misconfigured(answers.unusable_context(name, base, MAX_CONTEXT_CHARACTERS))
        if len(pipeline.job.encode()) > MAX_JOB_BYTES:
            raise Misconfigured(answers.unusable_job(name, base, MAX_JOB_BYTES))
        if pipeline.context.lower() in status_contexts:
            raise Misconfigured(answers.shared_context(pipeline.context, base))
        status_contexts.add(pipeline.context.lower())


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
            runs.append(_on_branch_job(ctx, view, pipeline, run) if pipeline.is_multibranch else run)
        elif pipeline.required:
            runs.append(run_without_build(view, name, pipeline, "untouched"))
    return runs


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
    return not comparison.complete or any(_matches(path, pipeline.paths) for path in comparison.paths)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    """A pattern that ends in a slash matches everything below it."""
    globs = [pattern + "**" if pattern.endswith("/") else pattern for pattern in patterns]
    return glob.globmatch(name, globs, flags=_GLOB_FLAGS)
