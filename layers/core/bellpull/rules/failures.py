"""Classifies a failed build: which stages and tests failed, and whether the infrastructure is to blame.

Whether a failure is flaky, or also occurs elsewhere, depends on other builds: see `rules/flakes.py`.
"""

from dataclasses import dataclass

from bellpull.config import Repo
from bellpull.config.patterns import Patterns
from bellpull.records.build_facts import BuildFacts, JUnitFailure, RunFacts, StageInBuild
from bellpull.rules.excerpts import without_noise

MAX_LOGS = 6
MAX_GROUPS = 20
MAX_TESTS = 80


@dataclass(frozen=True)
class ClassifiedStage:
    """A failed stage, or a whole build in place of one."""

    name: str
    build_url: str
    log: str | None
    is_infrastructure: bool


@dataclass(frozen=True)
class ClassifiedTest:
    """A failed test."""

    name: str
    #: The innermost failed stage around the test.
    stage: str | None
    is_infrastructure: bool
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClassifiedGroup:
    """Tests that failed with the same message. `count` includes those that are not listed."""

    message: str | None
    tests: tuple[ClassifiedTest, ...]
    count: int


@dataclass(frozen=True)
class Classification:
    """What failed in a run. Its names, messages and logs are not yet redacted."""

    stage_count: int
    failed_stages: tuple[ClassifiedStage, ...]
    #: The names of the failed stages in which the failure most likely began. Cells and phases are not stages.
    culprit_names: tuple[str, ...]
    #: Set if no test and no stage's log explains the failure.
    console: ClassifiedStage | None
    failed_test_count: int
    test_groups: tuple[ClassifiedGroup, ...]
    #: Whether the infrastructure alone is to blame, so that the run may be retried.
    infrastructure_only: bool


def classify(facts: RunFacts, repo: Repo) -> Classification:
    """Returns what failed. `facts` holds the logs that `logs_to_read` and `console_to_read` ask for."""
    infrastructure = Patterns(repo.infrastructure, multiline=True)

    def classified(name: str, build: BuildFacts, log: str | None) -> ClassifiedStage:
        return ClassifiedStage(name, build.url, log, _matches(infrastructure, log))

    stages, causes = [], []
    real_stages = [failed for failed in _failed_stages(facts) if not failed.is_whole_build]
    failed_children = _failed_children(facts, _failed_stages(facts))
    for failed in _failed_stages(facts):
        stage = classified(failed.stage.name, failed.build, facts.stage_logs.get(failed.key))
        stages.append(stage)
        if not _only_waited(failed, failed_children):
            causes.append(stage)

    console_build = console_to_read(facts)
    console = classified("Console", console_build, facts.console) if console_build else None
    test_count = sum(build.failed_test_count for build in facts.builds) or facts.summary_failed_test_count
    if console:
        # The console takes the place of its own build's logs, but says nothing of another build.
        causes = [console, *(cause for cause in causes if cause.build_url != console.build_url)]
    # What could not be read may hold a failure of the code.
    may_be_the_code = test_count > 0 or bool(facts.gaps)
    return Classification(
        stage_count=_stage_count(facts),
        failed_stages=tuple(stages),
        culprit_names=tuple(dict.fromkeys(culprit.stage.name for culprit in _origins(facts, real_stages))),
        console=console,
        failed_test_count=test_count,
        test_groups=_test_groups(facts, repo, infrastructure),
        infrastructure_only=not may_be_the_code and all(cause.is_infrastructure for cause in causes),
    )


def logs_to_read(facts: RunFacts, repo: Repo) -> list[StageInBuild]:
    """Returns the failed stages whose logs are worth reading, with the likely culprits first."""
    if repo.details != "excerpts" and not repo.infrastructure:
        return []  # A log would be neither shown nor matched.
    culprits = _culprits(facts)
    culprit_keys = {culprit.key for culprit in culprits}
    others = [failed for failed in _failed_stages(facts) if failed.key not in culprit_keys]
    explained = stages_explained_by_tests(facts)
    return [failed for failed in (*culprits, *others) if failed.stage.name not in explained][:MAX_LOGS]


def console_to_read(facts: RunFacts) -> BuildFacts | None:
    """Returns the build whose console must explain the failure, or None if a test or a stage's log does."""
    if _may_have_failed_beside_its_children(facts):
        return facts.own_build
    if facts.failed_tests or any(facts.stage_logs.values()):
        return None
    culprits = _culprits(facts)
    return culprits[0].build if culprits else facts.own_build


def stages_explained_by_tests(facts: RunFacts) -> set[str]:
    """Returns the names of the stages that hold a failed test."""
    return {name for test in facts.failed_tests for name in (*test.stages, *test.cells)}


def _may_have_failed_beside_its_children(facts: RunFacts) -> bool:
    """Returns whether the run's own build is a parent whose own work, if it failed, shows nowhere else."""
    own = facts.own_build
    if not own.child_results or own.only_runs_children or own.failed_tests:
        return False
    return not any(failed.build is own for failed in _failed_stages(facts))


def _failed_stages(facts: RunFacts) -> list[StageInBuild]:
    """Returns the stages that failed or are unstable. The rerun stage is unstable on purpose."""

    def has_failed(found: StageInBuild) -> bool:
        if found.stage.state == "unstable":
            return found.stage.name != facts.rerun_stage
        return found.stage.state == "failed"

    return [found for found in facts.stages if has_failed(found)] + _failed_whole_builds(facts)


def _failed_whole_builds(facts: RunFacts) -> list[StageInBuild]:
    """Returns the children that failed, with no stage, cell or phase of their own to show where.

    An aborted child counts only if none failed, since a parent often aborts the others after one failure.
    """
    failures = {"FAILURE", "UNSTABLE"}
    if not any(child.result in failures for child in facts.children if not child.child_results):
        failures.add("ABORTED")

    def is_explained(child: BuildFacts) -> bool:
        has_failed_stage = any(stage.state in ("failed", "unstable", "aborted") for stage in child.stages)
        may_have_failed_itself = not child.only_runs_children and child.result != "ABORTED"
        if has_failed_stage or may_have_failed_itself:
            return has_failed_stage
        return not failures.isdisjoint(child.child_results)

    failed = (child for child in facts.children if child.result in failures)
    return [StageInBuild.whole(child) for child in failed if not is_explained(child)]


def _culprits(facts: RunFacts) -> list[StageInBuild]:
    return _origins(facts, _failed_stages(facts))


def _origins(facts: RunFacts, failed_stages: list[StageInBuild]) -> list[StageInBuild]:
    """Returns those of these stages in which the failure most likely began.

    Where Jenkins does not tell which stage started which child, every failed stage of the run's own build
    most likely only waited. That guess is good enough for a suggestion, but not for a retry.
    """
    own, failed_children = facts.own_build, _failed_children(facts, failed_stages)
    origins = [failed for failed in failed_stages if not _only_waited(failed, failed_children)]
    if failed_children and own.builds_by_stage is None and not own.awaited_by_stage:
        return [failed for failed in origins if failed.build is not own]
    return origins


def _failed_children(facts: RunFacts, failed_stages: list[StageInBuild]) -> set[str]:
    """Returns the addresses of the children with these stages. An abort is more often effect than cause."""
    builds = (failed.build for failed in failed_stages if failed.build is not facts.own_build)
    return {build.url for build in builds if build.result != "ABORTED"}


def _only_waited(failed: StageInBuild, failed_children: set[str]) -> bool:
    return not failed_children.isdisjoint(failed.build.awaited_by_stage.get(failed.stage.id, ()))


def _stage_count(facts: RunFacts) -> int:
    """Returns how many stages there are. The rerun stage counts only if it failed."""
    stages = (found.stage for found in facts.stages)
    count = sum(1 for stage in stages if stage.name != facts.rerun_stage or stage.state == "failed")
    whole_builds = {child.url for child in facts.children if child.is_a_single_step}
    return count + len(whole_builds | {failed.build.url for failed in _failed_whole_builds(facts)})


def _test_groups(facts: RunFacts, repo: Repo, infrastructure: Patterns) -> tuple[ClassifiedGroup, ...]:
    """Returns the largest groups of failed tests, which share `MAX_TESTS` places evenly.

    Only the tests that get a place are classified: there can be thousands, and patterns have limited time.
    """
    by_message: dict[str | None, list[JUnitFailure]] = {}
    for test in facts.failed_tests:
        # Where messages are not shown, all the tests form one group.
        message = test.message if repo.details == "excerpts" else None
        by_message.setdefault(message, []).append(test)
    commonest = sorted(by_message, key=lambda message: len(by_message[message]), reverse=True)[:MAX_GROUPS]
    failed_stage_names = {failed.stage.name for failed in _failed_stages(facts)}

    def classified(test: JUnitFailure) -> ClassifiedTest:
        stage = next((name for name in test.stages if name in failed_stage_names), None)
        return ClassifiedTest(test.name, stage, _matches(infrastructure, test.message), test.cells)

    groups: list[ClassifiedGroup] = []
    places_left = MAX_TESTS
    for message in commonest:
        tests, groups_left = by_message[message], len(commonest) - len(groups)
        listed = tests[: places_left // groups_left]
        places_left -= len(listed)
        groups.append(ClassifiedGroup(message, tuple(map(classified, listed)), count=len(tests)))
    return tuple(groups)


def _matches(patterns: Patterns, text: str | None) -> bool:
    return patterns.found_in(without_noise(text)) if text else False
