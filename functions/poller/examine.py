"""Finds out what failed in a run's build, and makes its report.

The steps are to read the facts (`jenkins/build_reader.py`), classify them (`rules/failures.py`), label the
failures from the history (`flake_tracker.py`) and render the report (`replies/stored_report.py`).
"""

from collections.abc import Sequence
from dataclasses import replace

from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.engine.redaction import redactor_for
from bellpull.jenkins.build_reader import BuildReader
from bellpull.jenkins.servers import Servers
from bellpull.records.build_facts import Failure, RunFacts
from bellpull.records.build_profile import BuildProfile
from bellpull.records.failure_history import FailureOccurrence
from bellpull.records.report import Report, RetriedBuild
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.stage_results import StageResults, UnresolvedFailure
from bellpull.replies.stored_report import MAX_RETRIED_TESTS, MAX_STAGES, ReportRenderer
from bellpull.rules.classification import Classification
from bellpull.rules.excerpts import Excerpter
from bellpull.rules.failures import classify
from bellpull.rules.flakes import (
    KnownTests,
    Labels,
    is_flakes_only,
    passed_digests,
    resolved_by,
    still_failing,
)
from bellpull.rules.profiles import profile_of
from bellpull.rules.proven_stages import ProvenStages, graph_view_would_help, stages_proven_by
from bellpull.rules.reuse import can_be_told_to_reuse
from bellpull.services import Services
from bellpull.telemetry import log_and_continue

from .findings import Findings
from .flake_tracker import FlakeTracker


def examine(services: Services, request: Request, run: Run, deadline: Deadline) -> Findings:
    """Returns what the run's finished build shows, and adds its failures and flakes to the history."""
    return _Examination(services, request, run, deadline, is_final=True).of_finished_build()


def report_so_far(services: Services, request: Request, run: Run, deadline: Deadline) -> Report:
    """Returns a report of what has failed so far in the run's build, which still runs. Nothing is written."""
    return _Examination(services, request, run, deadline, is_final=False).of_running_build()


class _Examination:
    def __init__(
        self, services: Services, request: Request, run: Run, deadline: Deadline, is_final: bool
    ) -> None:
        assert run.build
        self._services = services
        self._request = request
        self._run = run
        self._build = run.build
        self._repo = services.settings(request.repo) or Repo(details="none")
        servers = Servers(services.jenkins, run.job.server, services.side_by_side)
        self._reader = BuildReader(servers, run, run.build, deadline)
        self._earlier = services.store.load(StageResults.of(request, run))
        redact = redactor_for(services, request.repo, with_webhook_secret=True)
        self._excerpter = Excerpter(self._repo, redact)
        self._renderer = ReportRenderer(self._repo, redact)
        occurrence = FailureOccurrence(
            at=services.clock(), pull=request.pull, sha=request.sha, url=run.build.url
        )
        # A flag such as `--debug` changes what a stage does, so other runs' results show no flake of its.
        comparable = self._earlier if request.keeps_stages else StageResults.of(request, run)
        self._tracker = FlakeTracker(
            services.store, self._reader, comparable, occurrence, self._renderer.name, is_final
        )

    def of_running_build(self) -> Report:
        facts = self._reader.with_logs(self._reader.read_facts(self._earlier, failed_earlier=()))
        classification = classify(facts, self._repo, self._excerpter)
        labels = self._labels(classification)
        run = self._run
        may_retry_flakes = (
            is_flakes_only(classification, labels) and len(run.retried) < run.plan.flaky_retries
        )
        report = self._renderer.render(self._blank_report(), facts, classification, labels)
        return report.replace(rules_out_retry=not classification.infrastructure_only and not may_retry_flakes)

    def of_finished_build(self) -> Findings:
        run, earlier = self._run, self._earlier
        report = self._blank_report().replace(retries=self._earlier_retries())
        findings = Findings(self._build, report, earlier.unresolved)
        outcome = run.outcome.kind if run.outcome else None
        if outcome == "lost" and not run.interrupted:
            return findings  # The build is gone, or is of another commit, so nothing in it can be trusted.

        has_report = outcome in ("passed", "failed") or _was_cut_short(run)
        failed_earlier = KnownTests(frozenset(failure.digest for failure in earlier.unresolved))
        facts = self._reader.read_facts(earlier, failed_earlier if has_report else None)
        if has_report:
            facts = self._reader.with_rerun_url(replace(facts, was_cut_short=_was_cut_short(run)))
        if has_report and outcome != "passed":
            facts = self._reader.with_logs(facts)
        proven = stages_proven_by(facts, run, self._request.partial)
        lost_run_id = earlier.run_id if facts.earlier_build_is_gone else None
        findings = replace(findings, proven=proven, lost_run_id=lost_run_id)
        # Of a build that was killed, only the stages are of use.
        if has_report and outcome == "passed":
            report = self._renderer.render(report, facts)
            unresolved = self._record_passes(facts, proven, failed=())
            findings = replace(findings, report=report, unresolved=unresolved)
        elif has_report:
            findings = self._with_failures(findings, facts)
        return replace(findings, report=findings.report.replace(profile=self._profile(facts)))

    def _profile(self, facts: RunFacts) -> BuildProfile:
        run, reused_from = self._run, None
        if run.reuse:
            reused_from = self._services.store.load(Report.of(self._request, run, run.reuse.build)).profile
        profile = profile_of(facts, run, reused_from, self._tracker.flakes, self._renderer.name)
        return profile if self._repo.details != "none" else BuildProfile(saved_seconds=profile.saved_seconds)

    def _with_failures(self, findings: Findings, facts: RunFacts) -> Findings:
        classification = classify(facts, self._repo, self._excerpter)
        unresolved = self._record_passes(facts, findings.proven, _for_the_history(classification))
        labels = self._labels(classification)
        report = self._renderer.render(findings.report, facts, classification, labels)
        flakes_only = is_flakes_only(classification, labels)
        if flakes_only and self._run.may_retry:
            retry = self._renderer.retried_build(self._build.number, classification, labels)
            report = report.replace(retries=(*report.retries, retry))

        takes_options = self._reader.job_takes_options()
        can_reuse = takes_options and can_be_told_to_reuse(self._request, self._run)
        report = report.replace(
            rerun_stages=report.rerun_stages if takes_options else (),
            lacks_graph_view=can_reuse and graph_view_would_help(facts, findings.proven),
        )
        return replace(
            findings,
            report=report,
            unresolved=unresolved,
            infrastructure_only=classification.infrastructure_only,
            flakes_only=flakes_only,
            can_reuse=can_reuse,
        )

    def _record_passes(
        self, facts: RunFacts, proven: ProvenStages | None, failed: Sequence[Failure]
    ) -> tuple[UnresolvedFailure, ...]:
        """Records the flakes that this build's passes reveal, and returns what still fails on the commit."""
        with log_and_continue("Recording retried tests"):
            retried = facts.retried_tests[:MAX_RETRIED_TESTS]
            self._tracker.record_retried_tests(retried, self._renderer.rerun_link(facts))
        earlier, partial = self._earlier.unresolved, self._request.partial
        if not self._request.keeps_stages:
            return earlier

        unresolved = [self._tracker.unresolved(failure) for failure in failed]
        passed = passed_digests(facts, proven.passed_names if proven else None, partial)
        passed -= {failure.digest for failure in unresolved}
        resolved = resolved_by(passed, earlier, facts.own_build.result == "SUCCESS" and not partial)
        with log_and_continue("Recording flakes"):
            self._tracker.record_passes(resolved)
        return still_failing((failure for failure in earlier if failure not in resolved), unresolved)

    def _labels(self, classification: Classification) -> Labels:
        """If the history cannot be read, the report has no labels, and no failure counts as a flake."""
        with log_and_continue("Labelling"):
            failures = _for_the_history(classification)
            return self._tracker.record_failures(failures, self._on_base_branch(failures))
        return {}

    def _on_base_branch(self, failures: Sequence[Failure]) -> dict[Failure, str]:
        """Returns what failed in the base branch's newest finished build, each with that build's address."""
        facts = self._reader.read_base_branch(failures) if failures else None
        if not facts:
            return {}
        return dict.fromkeys(classify(facts, self._repo, self._excerpter).failures, facts.own_build.url)

    def _blank_report(self) -> Report:
        request, run = self._request, self._run
        report = Report.of(request, run, self._build.number)
        return report.replace(run_id=run.id, pipeline=run.pipeline, sha=request.sha, base=request.base)

    def _earlier_retries(self) -> tuple[RetriedBuild, ...]:
        if not self._run.retried:
            return ()
        return self._services.store.load(
            Report.of(self._request, self._run, self._run.retried[-1].number)
        ).retries


def _was_cut_short(run: Run) -> bool:
    """Returns whether the build was aborted in Jenkins or ran out of time. People then ask where it hung."""
    if run.cancel:
        return run.cancel.cause == "deadline" and run.interrupted
    return run.outcome is not None and run.outcome.kind == "aborted"


def _for_the_history(classification: Classification) -> list[Failure]:
    """The infrastructure's failures say nothing about a test or a stage, and a report lists only so many.

    The stage around a failed test is counted too, but without a signature, so that it excuses no failure.
    """
    failures = [failure for failure in classification.failures if not failure.is_infrastructure]
    tests = [failure for failure in failures if failure.kind == "test"]
    others = [failure for failure in failures if failure.kind != "test"]
    others += [Failure("stage", name) for name in classification.stages_of_failed_tests]
    return others[:MAX_STAGES] + tests
