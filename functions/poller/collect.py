"""Turns a finished build into its report, and ends the run.

The steps are to read the facts (`jenkins/build_reader.py`), classify them (`rules/failures.py`), render
the report (`replies/stored_report.py`), label it from the history (`flake_tracker.py`) and save it
(`findings.py`). This work has a queue of its own, so that a huge test report holds up no tick.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from bellpull.aws.store import until_no_conflict
from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.engine.advance import advance
from bellpull.engine.notify import notify_reporter
from bellpull.engine.queries import requests_unblocked_by
from bellpull.engine.redaction import redactor_for
from bellpull.engine.transitions import StaleDecision
from bellpull.jenkins.build_reader import BuildReader
from bellpull.jenkins.servers import Servers
from bellpull.messages import CollectBuild
from bellpull.records.build_facts import RunFacts
from bellpull.records.failure_history import FailureOccurrence
from bellpull.records.observations import Build
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.stage_results import StageResults
from bellpull.replies.stored_report import ReportRenderer
from bellpull.rules.failures import classify, stages_explained_by_tests
from bellpull.rules.flakes import history_entries, passed_whole_builds, still_failing, with_labels
from bellpull.rules.proven_stages import graph_view_would_help, stages_proven_by
from bellpull.rules.reuse import can_be_told_to_reuse
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue

from .findings import Findings, save_findings
from .flake_tracker import FlakeTracker


def collect(services: Services, message: CollectBuild, deadline: Deadline) -> None:
    """Reads the finished build of a run that is still waiting for that, and saves what it showed."""
    request = services.store.get(Request, message.key)
    if not request:
        return
    run = request.run(message.pipeline)
    if run.phase != "collecting" or not run.build:
        return
    # If this fails, the tick asks once more and then ends the run without details.
    with correlated(request.id), log_and_continue("Collecting"), suppress(StaleDecision):
        findings = _examine(services, request, run, run.build, deadline)
        request = until_no_conflict(partial(save_findings, services, request, run, findings))
        notify_reporter(services, [request])
        if run.cancel or not request.concluded:
            advance(services, requests_unblocked_by(services, request), deadline)


def _examine(services: Services, request: Request, run: Run, build: Build, deadline: Deadline) -> Findings:
    """Reads the build's facts, classifies them and renders the report."""
    repo = services.settings(request.repo) or Repo(details="none")
    reader = BuildReader(
        Servers(services.jenkins, run.job.server, services.side_by_side), run, build, deadline
    )
    earlier = services.store.load(StageResults.of(request, run))
    findings = Findings(build, _blank_report(request, run, build), earlier.failing)
    outcome = run.outcome.kind if run.outcome else None
    if outcome == "lost" and not run.interrupted:
        return findings  # The build is gone, or is of another commit, so nothing in it can be trusted.

    passed_or_failed = outcome in ("passed", "failed")
    facts = reader.read_facts(earlier, with_tests=passed_or_failed)
    proven = stages_proven_by(facts, run, request.partial)
    lost_run_id = earlier.run_id if facts.earlier_build_is_gone else None
    findings = replace(findings, proven=proven, lost_run_id=lost_run_id)
    if not passed_or_failed:
        return findings  # Only the stages of a build that was cut short are of use.

    renderer = ReportRenderer(repo, redactor_for(services, request.repo, with_webhook_secret=True))
    facts = reader.with_rerun_url(facts)
    if outcome == "passed":
        findings = replace(findings, report=renderer.render(findings.report, facts, failures=None))
    else:
        facts = reader.with_logs(facts, repo)
        failures = classify(facts, repo)
        report = renderer.render(findings.report, facts, failures)
        if graph_view_would_help(facts, proven) and can_be_told_to_reuse(request, run):
            report = report.replace(lacks_graph_view=True)
        findings = replace(findings, report=report, infrastructure_only=failures.infrastructure_only)

    occurrence = FailureOccurrence(at=services.clock(), pull=request.pull, sha=request.sha, url=build.url)
    return _with_history(findings, facts, request, FlakeTracker(services.store, reader, earlier, occurrence))


def _blank_report(request: Request, run: Run, build: Build) -> Report:
    report = Report.of(request, run, build.number)
    return report.replace(run_id=run.id, pipeline=run.pipeline, sha=request.sha, base=request.base)


def _with_history(findings: Findings, facts: RunFacts, request: Request, tracker: FlakeTracker) -> Findings:
    """Updates the history of failures, and labels the report from it.

    Labels are only advice, so if a step fails, the findings are returned as they stand by then.
    """
    with log_and_continue("Labelling"):
        passed_stages = []
        if findings.proven and request.keeps_stages:
            passed_stages = [*findings.proven.passed_names, *passed_whole_builds(facts)]
        entries = history_entries(findings.report, facts, passed_stages)
        tracker.record_flakes(entries)
        findings = replace(findings, failing=still_failing(findings.failing, entries, findings.build.url))
        labels = tracker.record_failures(entries)
        report = with_labels(findings.report, labels, stages_explained_by_tests(facts))
        return replace(findings, report=report)
    return findings
