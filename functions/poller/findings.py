"""Saves what was found in a finished build, in the same transaction that ends or retries its run."""

from dataclasses import dataclass, replace

from bellpull.engine.branch_jobs import cancellation_before_trigger
from bellpull.engine.reuse import oldest_reusable
from bellpull.engine.transitions import StaleDecision, save_run
from bellpull.records.observations import Build
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.stage_results import StageResults, UnresolvedFailure, reusable_names
from bellpull.rules import step
from bellpull.rules.proven_stages import ProvenStages
from bellpull.services import Services


@dataclass(frozen=True)
class Findings:
    """What a finished build showed."""

    build: Build
    report: Report
    #: The tests and stages that fail on the commit after this build.
    unresolved: tuple[UnresolvedFailure, ...]
    #: None if the build's stages are unknown or cannot be trusted.
    proven: ProvenStages | None = None
    #: The run id of the earlier build that the commit's passes rest on, if Jenkins has lost that build.
    lost_run_id: str | None = None
    #: Whether the infrastructure alone is to blame, or only that and known flakes. The run may be retried.
    infrastructure_only: bool = False
    flakes_only: bool = False
    #: Whether the job could be told to skip the stages that have passed.
    can_reuse: bool = False


def save_findings(services: Services, request: Request, run: Run, findings: Findings) -> Request:
    """Saves the report, the commit's stage results and the run, and returns the saved request.

    It reads the records afresh, so it can be repeated after a conflict. It raises `StaleDecision` if the
    run has moved on since its build was read.
    """
    results = StageResults.of(request, run)
    request = services.store.load(request)
    current = request.run(run.pipeline)
    if current.phase != "collecting" or current.id != run.id:
        raise StaleDecision
    results = services.store.load(results).with_unresolved(findings.unresolved)
    report = findings.report.replace(version=services.store.load(findings.report).version)
    proven = findings.proven
    if proven is None:
        results = results.cleared(request.rank)
    elif request.keeps_stages:
        if results.run_id == findings.lost_run_id or results.since < oldest_reusable(services, request):
            results = results.cleared(results.rank)
        if (settings := services.settings(request.repo)) and settings.parallel_partial_runs:
            proven = _without_withdrawn_passes(proven, run, results)
        since = _passes_date_from(run, findings.build)
        pattern = run.plan.reusable_stages
        results = results.with_build(
            request.rank, findings.build.number, proven.passed, pattern, run.id, proven.enclosing, since
        )
        report = _with_reusable_stages(report, run, proven, results, since)
    else:
        # A run whose passes prove nothing can still show that a stage no longer passes.
        results = results.without_failed(proven.passed)
    has_passes = bool(results.passed) and results.since >= oldest_reusable(services, request)
    report = report.replace(rerun_reuses=findings.can_reuse and has_passes)

    if current.may_retry and not cancellation_before_trigger(services, request, current):
        after = step.after_collection(
            current, services.clock(), findings.infrastructure_only, flakes_only=findings.flakes_only
        )
    else:
        after = step.after_collection(current, services.clock())
    return save_run(services, request, current, after, results, report)


def _without_withdrawn_passes(proven: ProvenStages, run: Run, results: StageResults) -> ProvenStages:
    """Leaves out the stages that the build may only have reused, and that no longer count as passed.

    A run beside this one may have failed such a stage meanwhile, and this build must not bring it back.
    """
    if not run.reuse:
        return proven
    # The run's record may name only some of the stages that it was offered.
    offered = set(proven.passed if run.reuse.more_stages else run.reuse.stages)
    withdrawn = offered.difference(results.passed)
    passed = {
        name: has_passed
        for name, has_passed in proven.passed.items()
        if not (has_passed and name in withdrawn)
    }
    return replace(proven, passed=passed)


def _passes_date_from(run: Run, build: Build) -> float:
    """Returns when the oldest build that this build's passes rest on was started.

    A stage that was skipped because Bellpull offered it for reuse reads as passed, but it did not run again.
    """
    return min(build.started_at, run.reuse.since) if run.reuse else build.started_at


def _with_reusable_stages(
    report: Report, run: Run, proven: ProvenStages, results: StageResults, since: float
) -> Report:
    """Adds what a later run gets if it asks to reuse this very build."""
    reusable = reusable_names(proven.passed_names, run.plan.reusable_stages)
    may_enclose = {*proven.enclosing, *results.enclosing}
    return report.replace(
        reusable=reusable,
        enclosing=tuple(name for name in reusable if name in may_enclose),
        since=since,
        reuse_scope=run.reuse_scope,
    )
