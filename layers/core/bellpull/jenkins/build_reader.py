"""Reads the facts of a run's build and its children. What cannot be read in time is noted as a gap."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.children import Child, builds_since, descendants
from bellpull.jenkins.junit import Tests, read_tests
from bellpull.jenkins.kinds import job_kind
from bellpull.jenkins.stages import Stages
from bellpull.records.build_facts import BuildFacts, JUnitFailure, RunFacts
from bellpull.records.observations import Build, BuildRef, Stage
from bellpull.records.report import Gap
from bellpull.records.run import Run
from bellpull.records.stage_results import StageResults
from bellpull.rules.failures import console_to_read, logs_to_read
from bellpull.rules.flakes import name_of_stage, name_of_test, tests_among
from bellpull.telemetry import logger

#: A read is begun only while this much time is left.
SECONDS_TO_READ = 40

T = TypeVar("T")


class BuildReader:
    """Reads one run's builds. An error from Jenkins is never raised: that part of the facts is left out."""

    def __init__(self, jenkins: Jenkins, run: Run, build: Build, deadline: Deadline) -> None:
        self._jenkins = jenkins
        self._run = run
        self._build = build
        self._deadline = deadline
        self._gaps: set[Gap] = set()

    def read_facts(self, earlier: StageResults, with_tests: bool) -> RunFacts:
        """Returns the builds with their stages. `earlier` is what earlier builds of the commit showed."""
        own = BuildFacts(self._run.plan.job, self._build.number, self._build.url, self._build.result)
        if self._is_gone(own.number, self._run.id):
            self._gaps.add("stages")
            builds = [own]
        else:
            builds = [self._with_stages(build) for build in self._with_descendants(own)]
            if with_tests:
                builds = [self._with_tests(build, tests_among(earlier.failing)) for build in builds]
        earlier_build_is_gone = False
        # The build that a run was told to reuse has been checked already, just before the trigger.
        if earlier.build and not self._run.reuse:
            earlier_build_is_gone = self._is_gone(earlier.build, earlier.run_id)
        return RunFacts(
            builds=tuple(builds),
            rerun_stage=self._run.plan.rerun_stage,
            summary_failed_test_count=self._build.failed_tests,
            earlier_build_is_gone=earlier_build_is_gone,
            gaps=frozenset(self._gaps),
        )

    def with_rerun_url(self, facts: RunFacts) -> RunFacts:
        """Adds the address of the page about retried tests: the pipeline's own, or else a test report."""
        for found in facts.stages:
            if found.stage.name == facts.rerun_stage and found.stage.state == "unstable":
                return replace(facts, rerun_url=self._rerun_artifact_url(found.build) or found.build.url)
        for build in facts.builds:
            if build.retried_tests:
                return replace(facts, rerun_url=f"{build.url}testReport/")
        return facts

    def with_logs(self, facts: RunFacts, repo: Repo) -> RunFacts:
        """Adds the logs that are needed to classify a failure."""
        stage_logs = {
            failed.key: self._try(partial(self._stages_of(failed.build).log, failed.stage), gap="logs")
            for failed in logs_to_read(facts, repo)
        }
        facts = replace(facts, stage_logs=stage_logs)
        if build := console_to_read(facts):
            facts = replace(facts, console=self._try(self._stages_of(build).console_tail, gap="logs"))
        return replace(facts, gaps=facts.gaps | self._gaps)

    def link(self, number: int) -> str:
        """Returns the address of another build of the run's job."""
        return self._jenkins.link(self._run.plan.job, number)

    def tests_passed_in(self, number: int, names: frozenset[str]) -> set[str]:
        """Returns those of these tests that passed in another build of the run's job."""
        return self._read_tests(self._run.plan.job, number, names).passed

    def failures_on_base_branch(self) -> dict[str, str]:
        """Returns what failed in the base branch's newest finished build, each with that build's address.

        The keys are the history's names for tests and stages.
        """
        job = self._run.plan.base_job
        if not job:
            return {}
        build = self._try(partial(self._jenkins.build, job, "lastCompletedBuild"))
        if not build or build.result == "SUCCESS":
            return {}
        stages = self._try(Stages(self._jenkins, job, build.number).read) or []
        names = [name_of_stage(stage.name) for stage in stages if stage.state == "failed"]
        names += [name_of_test(test.name) for test in self._read_tests(job, build.number).failures]
        return dict.fromkeys(names, self._jenkins.link(job, build.number))

    def _is_gone(self, number: int, run_id: str) -> bool:
        """Returns whether the build was deleted, or a recreated job has given its number to another."""
        job = job_kind(self._jenkins, self._run.plan)
        exists = self._try_twice(partial(job.has_build_of, self._run, run_id, number))
        return exists is False  # None means that Jenkins did not say.

    def _with_descendants(self, own: BuildFacts) -> list[BuildFacts]:
        """Returns the run's own build, and then the builds that it started, directly or not."""
        children = self._try(self._find_descendants, gap="children") or []
        builds = [own]
        results_by_parent: dict[BuildRef, list[str | None]] = defaultdict(list)
        for child in children:
            url = self._jenkins.link(child.job, child.number)
            builds.append(BuildFacts(child.job, child.number, url, child.result))
            results_by_parent[child.parent].append(child.result)
        return [
            replace(build, child_results=tuple(results_by_parent[build.job, build.number]))
            for build in builds
        ]

    def _find_descendants(self) -> list[Child]:
        return descendants((self._run.plan.job, self._build.number), self._possible_children())

    def _possible_children(self) -> Iterator[tuple[str, models.Build]]:
        """Yields each build of the child jobs that is no older than the run's own, with its job."""
        for job in self._run.plan.child_jobs:
            for build in builds_since(self._jenkins, job, self._build.started_at):
                if not self._deadline.leaves(SECONDS_TO_READ):
                    raise ServiceError("Out of time")
                yield job, build

    def _with_stages(self, build: BuildFacts) -> BuildFacts:
        stages = self._try_twice(self._stages_of(build).read) or []
        if not build.result:
            # No stage's state is believed until its build has finished.
            stages = [Stage(stage.id, stage.name, "running") for stage in stages]
        return replace(build, stages=tuple(stages))

    def _with_tests(self, build: BuildFacts, failed_earlier: frozenset[str]) -> BuildFacts:
        tests = self._read_tests(build.job, build.number, failed_earlier, gap="tests")
        if tests.cut:
            self._gaps.add("tests-cut")
        failures = (JUnitFailure(test.name, test.message, tuple(test.stages)) for test in tests.failures)
        return replace(
            build,
            failed_tests=tuple(failures),
            failed_test_count=tests.failure_count,
            retried_tests=tuple(tests.retried),
            recovered_tests=frozenset(tests.passed),
        )

    def _rerun_artifact_url(self, build: BuildFacts) -> str | None:
        path, tree = f"{job_path(build.job)}/{build.number}/api/json", "artifacts[relativePath]"
        listing = self._try(lambda: self._jenkins.get(path, models.Artifacts, tree=tree))
        if not listing:
            return None
        paths = (artifact.relative_path for artifact in listing.artifacts)
        found = next((path for path in paths if path.endswith(self._run.plan.rerun_artifact)), None)
        return f"{build.url}artifact/{quote(found)}" if found else None

    def _stages_of(self, build: BuildFacts) -> Stages:
        return Stages(self._jenkins, build.job, build.number)

    def _read_tests(
        self, job: str, number: int, asked: frozenset[str] = frozenset(), gap: Gap | None = None
    ) -> Tests:
        return self._try(partial(read_tests, self._jenkins, job, number, asked), gap) or Tests()

    def _try_twice(self, read: Callable[[], T]) -> T | None:
        """Like `_try`, for a read that the stages depend on.

        Without the stages, hours of passed ones must be run again, so they are worth a second try.
        """
        found = self._try(read)
        return self._try(read, gap="stages") if found is None else found

    def _try(self, read: Callable[[], T], gap: Gap | None = None) -> T | None:
        """Returns what was read. If Jenkins fails or time is short, it notes the gap and returns None."""
        try:
            if self._deadline.leaves(SECONDS_TO_READ):
                return read()
        except ServiceError as error:
            logger.warning("A build's details could not be read", extra={"error": str(error)})
        if gap:
            self._gaps.add(gap)
        return None
