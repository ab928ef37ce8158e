"""Which of a repository's pipelines a request is for. Each function returns them by name, filled in."""

from bellpull.commands.grammar import Command
from bellpull.config import Pipeline, Repo
from bellpull.config.limits import MAX_CONTEXT_CHARACTERS, MAX_JOB_BYTES
from bellpull.config.templates import fill, name_variables
from bellpull.engine.queries import status_candidates_by_context
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.replies import answers
from bellpull.rules.status import StatusCandidate

from .context import DecisionContext
from .refusals import CommandRefused, Misconfigured, NoPipelineApplies
from .view import SubjectView

Pipelines = dict[str, Pipeline]


def applicable_pipelines(repo: Repo, request: Request, named: tuple[str, ...] = ()) -> Pipelines:
    """Returns the pipelines for the request's base branch or, if any are `named`, only those.

    A name must be for that base, but a pattern simply leaves out the pipelines that are not. Raises
    `NoPipelineApplies` or `Misconfigured`.
    """
    for_base = {
        name: _filled(pipeline, name_variables(request.repo.name, request.base, name))
        for name, pipeline in repo.pipelines.items()
        if pipeline.is_for_base(request.base)
    }
    wanted = repo.grammar.pipelines_matching(named) if named else list(for_base)
    pipelines = {name: for_base[name] for name in wanted if name in for_base}
    not_for_base = [name for name in named if name not in pipelines and ("*" not in name or not pipelines)]
    if not pipelines or not_for_base:
        raise NoPipelineApplies(answers.no_pipeline(request.base, not_for_base))
    for name in pipelines:
        _check_filled(name, for_base, request.base)
    return pipelines


def pipelines_to_run(ctx: DecisionContext, view: SubjectView, command: Command) -> Pipelines:
    """Returns the pipelines that a `run` asks for, whichever files have changed. Refuses if it has none."""
    pipelines = applicable_pipelines(ctx.repo, view.request, command.pipelines)
    if command.only_failed:
        failed = _failed_pipelines(ctx, view)
        pipelines = {name: pipeline for name, pipeline in pipelines.items() if name in failed}
        if not pipelines:
            raise CommandRefused(
                answers.nothing_failed(view.request.sha, is_among_named=bool(command.pipelines))
            )
    elif not command.pipelines:
        unnamed = {name: pipeline for name, pipeline in pipelines.items() if pipeline.when != "named"}
        if not unnamed:
            raise CommandRefused(answers.names_needed(list(pipelines)))
        pipelines = unnamed

    labels = ctx.pull(view.subject).labels
    allowed = {name: pipeline for name, pipeline in pipelines.items() if pipeline.is_for_labels(labels)}
    for name, pipeline in pipelines.items():
        if name not in allowed and (name in command.pipelines or not allowed):
            raise CommandRefused(answers.pipeline_needs_label(name, pipeline.labels))
    return allowed


def pipelines_to_pass(ctx: DecisionContext, view: SubjectView, command: Command) -> Pipelines:
    """Returns the pipelines that a `skip` or a `reuse-pipeline` covers.

    Without names, those are the ones that a plain `run` would start, and any other that is required.
    """
    pipelines = applicable_pipelines(ctx.repo, view.request, command.pipelines)
    if command.pipelines:
        return pipelines
    labels = ctx.pull(view.subject).labels
    covered = {
        name: pipeline
        for name, pipeline in pipelines.items()
        if pipeline.required or runs_without_name(pipeline, labels)
    }
    if not covered:
        raise CommandRefused(answers.names_needed(list(pipelines)))
    return covered


def runs_without_name(pipeline: Pipeline, labels: tuple[str, ...]) -> bool:
    """Returns whether a plain `run` is for this pipeline, on a pull request with these labels."""
    return pipeline.when != "named" and pipeline.is_for_labels(labels)


def own_claims(ctx: DecisionContext, view: SubjectView) -> dict[str, StatusCandidate]:
    """Returns what stands behind each status that this pull request has given its head, by pipeline."""
    commit = ctx.store.load(Commit(repo=view.request.repo, sha=view.request.sha))
    return {
        candidate.run.pipeline: candidate
        for candidates in status_candidates_by_context(ctx.services, commit).values()
        for candidate in candidates
        if candidate.subject.name == view.subject.name and candidate.request.base == view.request.base
    }


def _failed_pipelines(ctx: DecisionContext, view: SubjectView) -> set[str]:
    """A run that is being stopped counts too, since `error` is what it will come to."""
    return {
        name
        for name, claim in own_claims(ctx, view).items()
        if claim.state in ("failure", "error") or (claim.run.cancel and not claim.run.verdict)
    }


def _filled(pipeline: Pipeline, variables: dict[str, str]) -> Pipeline:
    return pipeline.replace(
        job=fill(pipeline.job, variables),
        context=fill(pipeline.context, variables),
        child_jobs=tuple(fill(job, variables) for job in pipeline.child_jobs),
        base_job=fill(pipeline.base_job, variables) if pipeline.base_job else None,
    )


def _check_filled(name: str, for_base: Pipelines, base: str) -> None:
    """Checks one pipeline again, for the configuration was checked without knowing the base branch.

    Its context is compared with those of all the others, or naming it alone could pass another's status.
    """
    pipeline = for_base[name]
    if len(pipeline.context) > MAX_CONTEXT_CHARACTERS:
        raise Misconfigured(answers.unusable_context(name, base, MAX_CONTEXT_CHARACTERS))
    if len(pipeline.job.encode()) > MAX_JOB_BYTES:
        raise Misconfigured(answers.unusable_job(name, base, MAX_JOB_BYTES))
    if sum(other.context.lower() == pipeline.context.lower() for other in for_base.values()) > 1:
        raise Misconfigured(answers.shared_context(pipeline.context, base))
