"""Turns a finished build into its report, and ends the run. Runs apart from the ticks."""

from contextlib import suppress

from bellpull.aws.store import until_no_conflict
from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.engine.advance import advance
from bellpull.engine.notify import notify_reporter
from bellpull.engine.queries import requests_unblocked_by
from bellpull.engine.redaction import redactor_for
from bellpull.engine.reuse import can_be_told_to_reuse, oldest_reusable
from bellpull.engine.transitions import StaleDecision, save_run
from bellpull.messages import CollectBuild
from bellpull.records.failure_history import FailureOccurrence
from bellpull.records.observations import Build
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.stage_results import StageResults, reusable_names
from bellpull.rules import step
from bellpull.rules.proven_stages import BuildStages, ProvenStages, proven_stages
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue

from .blame import FailureAnalysis
from .labels import FlakeTracker, tests_among
from .reading import BuildReader, Part


def collect(services: Services, message: CollectBuild, deadline: Deadline) -> None:
    request = services.store.get(Request, message.key)
    if not request:
        return
    run = request.run(message.pipeline)
    if run.phase != "collecting" or not run.build:
        return
    # If this fails, the tick asks once more and then ends the run without details.
    with correlated(request.id), log_and_continue("Collecting"), suppress(StaleDecision):
        collection = _Collection(services, request, run, run.build, deadline)
        collection.read()
        request = until_no_conflict(collection.save)
        notify_reporter(services, [request])
        if run.cancel or not request.concluded:
            advance(services, requests_unblocked_by(services, request), deadline)


class _Collection:
    def __init__(
        self, services: Services, request: Request, run: Run, build: Build, deadline: Deadline
    ) -> None:
        self.services = services
        self.request = request
        self.run = run
        self.build = build
        self.kind = run.outcome.kind if run.outcome else ""
        self.repo = services.settings(request.repo) or Repo(details="none")
        self.reader = BuildReader(services.jenkins(run.job.server), run, build, deadline)
        self.ledger = services.store.load(StageResults.of(request, run))
        self.report = Report.of(request, run, build.number).replace(
            run_id=run.id, pipeline=run.pipeline, sha=request.sha, base=request.base
        )
        self.stages: ProvenStages | None = None
        self.failing = self.ledger.failing
        self.infrastructure_only = False
        #: The run id of the ledger's build, if Jenkins no longer has that build.
        self.lost_run_id: str | None = None

    def read(self) -> None:
        if self.kind == "lost" and not self.run.interrupted:
            return  # Gone, or of another commit: nothing in it can be trusted.
        judged = self.kind in ("passed", "failed")
        parts = self.reader.parts(tests_among(self.failing) if judged else None)
        # The build that the run was told to reuse has been checked already, just before its trigger.
        if (
            self.ledger.build
            and not self.run.reuse
            and self.reader.has_lost(self.ledger.build, self.ledger.run_id)
        ):
            self.lost_run_id = self.ledger.run_id
        if not self.reader.gaps & {"stages", "children"} and self._built_this_commit():
            builds = map(self._build_stages, parts)
            self.stages = proven_stages(builds, self.request.partial, self.run.plan.reusable_stages)
        if not judged:
            return
        redact = redactor_for(self.services, self.request.repo, with_webhook_secret=True)
        blame = FailureAnalysis(self.reader, self.repo, redact, parts, self.run.plan.rerun_stage)
        self._read_retries(blame)
        if self.kind == "failed":
            counted = self.report.replace(
                failed_test_count=self.build.failed_tests, lacks_graph_view=self._lacks_graph_view(parts)
            )
            self.report, self.infrastructure_only = blame.describe(counted)
        self.report = self.report.replace(gaps=tuple(sorted(self.reader.gaps)))
        with log_and_continue("Labelling"):
            self._label(blame)

    def save(self) -> Request:
        services, request = self.services, self.services.store.load(self.request)
        run = request.run(self.run.pipeline)
        if (run.phase, run.id) != ("collecting", self.run.id):
            raise StaleDecision
        ledger = services.store.load(self.ledger).replace(failing=self.failing)
        report = self.report.replace(version=services.store.load(self.report).version)
        if self.stages is None:
            ledger = ledger.cleared(request.rank)
        elif request.keeps_stages:
            ledger, report = self._with_passes(ledger, report, self.stages)
        else:
            # A run whose passes prove nothing can still show that a stage no longer passes.
            ledger = ledger.without_failed(self.stages.passed)
        after = step.after_collection(run, services.clock(), self.infrastructure_only)
        return save_run(services, request, run, after, ledger, report)

    def _build_stages(self, part: Part) -> BuildStages:
        is_own = (part.job, part.number) == (self.run.plan.job, self.build.number)
        return BuildStages(
            result=part.result,
            stages=part.stages,
            starts_builds=bool(part.children) or (is_own and bool(self.run.plan.child_jobs)),
            children_passed=all(child.result == "SUCCESS" for child in part.children),
        )

    def _with_passes(
        self, ledger: StageResults, report: Report, stages: ProvenStages
    ) -> tuple[StageResults, Report]:
        run, pattern = self.run, self.run.plan.reusable_stages
        # A stage that was skipped on our word reads as passed, and is no younger for that.
        since = min(self.build.started_at, run.reuse.since) if run.reuse else self.build.started_at
        if ledger.run_id == self.lost_run_id or ledger.since < oldest_reusable(self.services, self.request):
            ledger = ledger.cleared(ledger.rank)
        ledger = ledger.with_build(
            self.request.rank, self.build.number, stages.passed, pattern, run.id, stages.enclosing, since
        )
        passed = reusable_names((name for name, ok in stages.passed.items() if ok), pattern)
        may_enclose = {*stages.enclosing, *ledger.enclosing}
        enclosing = tuple(name for name in passed if name in may_enclose)
        return ledger, report.replace(
            reusable=passed, enclosing=enclosing, since=since, reuse_scope=run.reuse_scope
        )

    def _lacks_graph_view(self, parts: list[Part]) -> bool:
        """Whether Pipeline Graph View would have let a stage be reused, where Stage View lets none."""
        if not self.stages or any(self.stages.passed.values()):
            return False
        has_passes = any(stage.flat and stage.state == "passed" for part in parts for stage in part.stages)
        return has_passes and can_be_told_to_reuse(self.request, self.run)

    def _built_this_commit(self) -> bool:
        finished = self.build.result is not None
        return finished and (not self.run.plan.verify_commit or self.run.sha in self.build.revisions)

    def _read_retries(self, blame: FailureAnalysis) -> None:
        retried = [part for part in blame.parts if part.tests.retried]
        url = f"{retried[0].url}testReport/" if retried else None
        for part in blame.parts:
            if any((stage.name, stage.state) == (blame.rerun_stage, "unstable") for stage in part.stages):
                url = self.reader.rerun_report(part)
                break
        names = [blame.name(name) for part in retried for name in part.tests.retried][:50]
        shown = tuple(dict.fromkeys(names)) if self.repo.details != "none" else ()
        self.report = self.report.replace(rerun_url=url, retried_tests=shown)

    def _label(self, blame: FailureAnalysis) -> None:
        request = self.request
        here = FailureOccurrence(
            at=self.services.clock(), pull=request.pull, sha=request.sha, url=self.build.url
        )
        passed = {f"test:{name}" for part in blame.parts for name in part.tests.passed}
        if self.stages and request.keeps_stages:
            passed |= {f"stage:{name}" for name, ok in self.stages.passed.items() if ok}
        historian = FlakeTracker(self.services.store, self.reader, self.ledger, here)
        self.failing = historian.note_flakes(self.report, passed)
        self.report = historian.labelled(self.report, blame.explained)
