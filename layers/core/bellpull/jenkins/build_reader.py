"""Reads the facts of a run's build and its children. What cannot be read in time is noted as a gap."""

from collections.abc import Callable, Collection, Container, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from bellpull.config.templates import RUN_ID_PARAMETER
from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins import models
from bellpull.jenkins.api import job_path
from bellpull.jenkins.child_jobs import is_among
from bellpull.jenkins.children import SearchTime, find_family
from bellpull.jenkins.family import Family, Member
from bellpull.jenkins.junit import MAX_FAILURES, Tests, read_tests
from bellpull.jenkins.kinds import job_kind
from bellpull.jenkins.servers import Servers
from bellpull.jenkins.stages import TAIL_BYTES, Stages
from bellpull.records.build_facts import BuildFacts, Failure, JUnitFailure, RunFacts, StageInBuild, StageKey
from bellpull.records.observations import Build
from bellpull.records.report import Gap
from bellpull.records.run import Run
from bellpull.records.stage_results import StageResults
from bellpull.rules.excerpts import MAX_LOG_BYTES
from bellpull.rules.failed_stages import FailedStages
from bellpull.rules.parameters import parameters_carrying_reuse
from bellpull.rules.stage_failures import MAX_LOGS
from bellpull.telemetry import logger

#: A read is begun only while this much time is left.
SECONDS_TO_READ = 40
#: The search for children, and the reading of those that passed, end sooner. That leaves time for failures.
_SECONDS_TO_SEARCH = 46
_SECONDS_TO_READ_PASSED_CHILD = 42
#: Children share `MAX_FAILURES`, but each may keep this many.
_MIN_FAILURES_PER_CHILD = 80
#: The logs of at most this many stages are read at all.
_MAX_LOG_ENDS = 60

T = TypeVar("T")


class BuildReader:
    """Reads one run's builds. An error from Jenkins is never raised: that part of the facts is left out."""

    def __init__(self, servers: Servers, run: Run, build: Build, deadline: Deadline) -> None:
        self._servers = servers
        self._jenkins = servers.own
        self._run = run
        self._build = build
        self._deadline = deadline
        self._gaps: set[Gap] = set()
        self._children_left_out = 0

    def read_facts(self, earlier: StageResults, failed_earlier: Container[str] | None) -> RunFacts:
        """Returns the builds with their stages. `earlier` is what earlier builds of the commit showed.

        Tests are read unless `failed_earlier` is None, and those in it are noted if they passed.
        """
        earlier_build_is_gone = False
        # The build that a run was told to reuse has been checked already, just before the trigger.
        if earlier.build and not self._run.reuse:
            earlier_build_is_gone = self._is_gone(earlier.build, earlier.run_id)
        is_gone = self._is_gone(self._build.number, self._run.id)
        if is_gone:
            self._gaps.add("stages")
            builds = [BuildFacts(self._run.plan.job, self._build.number, self._build.url, self._build.result)]
        else:
            builds = self._read_family(failed_earlier)
        return RunFacts(
            builds=tuple(builds),
            rerun_stage=self._run.plan.rerun_stage,
            summary_failed_test_count=self._build.failed_tests,
            earlier_build_is_gone=earlier_build_is_gone,
            is_gone=is_gone,
            gaps=frozenset(self._gaps),
            children_left_out=self._children_left_out,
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

    def with_logs(self, facts: RunFacts) -> RunFacts:
        """Adds the logs that are needed to classify a failure."""
        facts = self._with_logs(facts, gap="logs")
        if any(failed.key not in facts.stage_logs for failed in FailedStages(facts).all):
            self._gaps.add("logs")
        return replace(facts, gaps=facts.gaps | self._gaps)

    def job_takes_options(self) -> bool:
        """Returns False if the run's multibranch job could be told neither flags nor stages to reuse."""
        if not self._run.plan.project:
            return True
        job = self._try(partial(self._jenkins.job, self._run.plan.job))
        needed = {RUN_ID_PARAMETER, *parameters_carrying_reuse(self._run)}
        return job is not None and needed <= job.parameters.keys()

    def link(self, number: int) -> str:
        """Returns the address of another build of the run's job."""
        return self._jenkins.link(self._run.plan.job, number)

    def tests_passed_in(self, number: int, names: frozenset[str]) -> set[str]:
        """Returns those of these tests that passed in another build of the run's job."""
        read = partial(read_tests, self._jenkins, self._run.plan.job, number, names, complete_messages=False)
        return (self._try(read) or Tests()).passed

    def read_base_branch(self, failures: Collection[Failure]) -> RunFacts | None:
        """Returns the base branch's newest finished build, if it failed, with what may match these."""
        job = self._run.plan.base_job
        build = self._try(partial(self._jenkins.build, job, "lastCompletedBuild")) if job else None
        if not job or not build or build.result == "SUCCESS":
            return None
        names = {failure.name for failure in failures}
        stages = self._try(Stages(self._jenkins, job, build.number).read) or []
        tests = (self._try(partial(read_tests, self._jenkins, job, build.number)) or Tests()).failures
        base = BuildFacts(
            job,
            build.number,
            self._jenkins.link(job, build.number),
            build.result,
            # Its console is compared with that of the run's own job.
            name=self._run.configured_job.path,
            stages=tuple(stage for stage in stages if stage.name in names),
            failed_tests=tuple(JUnitFailure(test.name, test.message) for test in tests if test.name in names),
        )
        needs_logs = any(failure.kind != "test" for failure in failures)
        return self._with_logs(RunFacts((base,))) if needs_logs else RunFacts((base,))

    def _with_logs(self, facts: RunFacts, gap: Gap | None = None) -> RunFacts:
        """Reads the end of every failed stage's log, and much more of those that will be shown.

        A log may show that its stage did not fail by itself, so a second round reads more of the others.
        """
        read_at_length: set[StageKey] = set()
        for _ in range(2):
            stages = FailedStages(facts).by_interest[:_MAX_LOG_ENDS]
            long = [failed for failed in stages[:MAX_LOGS] if failed.key not in read_at_length]
            short = [failed for failed in stages[MAX_LOGS:] if failed.key not in facts.stage_logs]
            wanted = [(failed, MAX_LOG_BYTES) for failed in long] + [(failed, TAIL_BYTES) for failed in short]
            logs = self._servers.map(lambda entry: self._try(partial(self._log_of, *entry), gap), wanted)
            read = {failed.key: log for (failed, _), log in zip(wanted, logs, strict=True)}
            facts = replace(facts, stage_logs={**facts.stage_logs, **read})
            read_at_length.update(failed.key for failed in long)
        if build := FailedStages(facts).console_to_read():
            console = self._try(partial(self._stages_of(build).console_tail, MAX_LOG_BYTES), gap)
            facts = replace(facts, console=console)
        return facts

    def _is_gone(self, number: int, run_id: str) -> bool:
        """Returns whether the build was deleted, or a recreated job has given its number to another."""
        job = job_kind(self._jenkins, self._run.plan)
        exists = self._try_twice(partial(job.has_build_of, self._run, run_id, number))
        return exists is False  # None means that Jenkins did not say.

    def _read_family(self, failed_earlier: Container[str] | None) -> list[BuildFacts]:
        """Returns the run's own build, and then its descendants. Tests are read unless the set is None."""
        time = SearchTime(self._deadline, SECONDS_TO_READ, _SECONDS_TO_SEARCH)
        family = find_family(self._servers, self._run.plan, [self._build], {self._run.id}, time)
        # If time runs out, it is the children that passed that are left out.
        members = [*family.roots, *sorted(family.children, key=lambda child: child.result == "SUCCESS")]
        read = self._servers.map(partial(self._read_member, family, failed_earlier), members)
        facts = dict(zip(members, read, strict=True))
        unread = {
            child for child in family.children if not facts[child] or not child.is_listed or child.lacks_steps
        }
        self._children_left_out = len(unread) + len(family.unread_builds) + len(family.missing_builds)
        if unread or not family.is_complete:
            self._gaps.add("children")
        child_jobs = self._run.plan.child_jobs
        own, *children = (
            facts[member] or _outline(member, child_jobs) for member in (*family.roots, *family.children)
        )
        # The history knows a multibranch build by its project, which all pull requests share.
        return [replace(own, name=self._run.configured_job.path), *children]

    def _read_member(
        self, family: Family, failed_earlier: Container[str] | None, member: Member
    ) -> BuildFacts | None:
        """Returns the build with its stages and tests, or None if it is a child that there is no time for."""
        build = _outline(member, self._run.plan.child_jobs)
        with_tests = failed_earlier is not None and member.may_have_own_tests
        if not member.may_have_stages and not with_tests:
            return build
        seconds = _SECONDS_TO_READ_PASSED_CHILD if member.result == "SUCCESS" else SECONDS_TO_READ
        if member.parent and not self._deadline.leaves(seconds):
            return None
        if member.may_have_stages:
            build = self._with_stages(build, member)
        if failed_earlier is None or not with_tests:
            return build
        share = max(MAX_FAILURES // len(family.members), _MIN_FAILURES_PER_CHILD)
        return self._with_tests(build, member, failed_earlier, share)

    def _with_stages(self, build: BuildFacts, member: Member) -> BuildFacts:
        reader = self._stages_of(build)
        stages = self._try_twice(reader.read) or []
        if not build.result:
            # No pass is believed until the build has finished, but a failure is.
            failing = ("failed",) if self._run.plan.unstable_passes else ("failed", "unstable")
            stages = [
                stage if stage.state in failing else replace(stage, state="running") for stage in stages
            ]
        return replace(
            build, stages=tuple(stages), builds_by_stage=member.builds_by_stage(reader.names_by_id)
        )

    def _with_tests(
        self, build: BuildFacts, member: Member, failed_earlier: Container[str], share: int
    ) -> BuildFacts:
        jenkins, job = self._servers.locate(build.job)
        most = share if member.parent else MAX_FAILURES
        read = partial(read_tests, jenkins, job, build.number, failed_earlier, most, member.repeats_tests)
        tests = self._try(read, gap="tests") or Tests()
        if tests.cut:
            self._gaps.add("tests-cut")
        failures = _failures(tests, member)
        return replace(
            build,
            failed_tests=tuple(failures),
            failed_test_count=tests.failure_count - len(tests.failures) + len(failures),
            retried_tests=tuple(tests.retried),
            recovered_tests=frozenset(tests.passed),
            slowest_tests=tuple(tests.slowest),
        )

    def _log_of(self, failed: StageInBuild, most_bytes: int) -> str | None:
        stages = self._stages_of(failed.build)
        return (
            stages.console_tail(most_bytes) if failed.is_whole_build else stages.log(failed.stage, most_bytes)
        )

    def _rerun_artifact_url(self, build: BuildFacts) -> str | None:
        jenkins, job = self._servers.locate(build.job)
        path, tree = f"{job_path(job)}/{build.number}/api/json", "artifacts[relativePath]"
        listing = self._try(lambda: jenkins.get(path, models.Artifacts, tree=tree))
        if not listing:
            return None
        paths = (artifact.relative_path for artifact in listing.artifacts)
        found = next((path for path in paths if path.endswith(self._run.plan.rerun_artifact)), None)
        return f"{build.url}artifact/{quote(found)}" if found else None

    def _stages_of(self, build: BuildFacts) -> Stages:
        return Stages(*self._servers.locate(build.job), build.number)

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


def _outline(member: Member, child_jobs: Iterable[str]) -> BuildFacts:
    """Returns what the search alone has shown of a build."""
    results = tuple(child.result if child else None for child in member.started())
    return BuildFacts(
        member.job,
        member.number,
        member.url,
        member.result,
        results,
        name=member.name,
        awaited_by_stage=member.awaited_by_stage(),
        idle_stage_ids=member.idle_stage_ids,
        lacks_a_child=member.lacks_a_child,
        only_runs_children=member.is_matrix or member.is_multijob,
        is_declared=not member.parent or is_among(member.job, child_jobs),
        started_at=member.record.timestamp / 1000 if member.record and member.record.timestamp else None,
        seconds=member.record.duration / 1000 if member.record else 0,
    )


def _failures(tests: Tests, member: Member) -> list[JUnitFailure]:
    """Returns the build's failed tests. One that failed alike in several cells is given once."""
    # A child without stages stands for one itself.
    whole_build = () if member.may_have_stages or not member.parent else (member.name,)
    failures = []
    cells_by_failure: dict[tuple[str, str | None], list[str]] = {}
    for test in tests.failures:
        if test.cell:
            cells_by_failure.setdefault((test.name, test.message), []).append(member.name_of_cell(test.cell))
        else:
            failures.append(JUnitFailure(test.name, test.message, tuple(test.stages) or whole_build))
    for (name, message), cells in cells_by_failure.items():
        failures.append(JUnitFailure(name, message, cells=tuple(dict.fromkeys(cells))))
    return failures
