"""Classifies a failed build: which stages and tests failed, why, and whether the infrastructure is to blame.

Whether a failure is flaky, or also occurs elsewhere, depends on other builds: see `rules/flakes.py`.
"""

from dataclasses import dataclass, replace
from functools import cache

from bellpull.config import Repo
from bellpull.config.patterns import Patterns
from bellpull.records.build_facts import BuildFacts, Failure, JUnitFailure, RunFacts, StageInBuild
from bellpull.rules.excerpts import Excerpt, Excerpter, without_noise
from bellpull.rules.failed_stages import FailedStages
from bellpull.rules.signatures import signature

MAX_GROUPS = 20
MAX_TESTS = 80
#: `infrastructure` is matched against an excerpt and this much of the log's end. A match anywhere else is
#: more likely a fault that the build got over.
_ENDING_CHARACTERS = 20_000


@dataclass(frozen=True)
class ClassifiedStage:
    """A failed stage, or a whole build in place of one."""

    name: str
    build_url: str
    excerpt: Excerpt | None
    #: None if other failures account for this one, such as a test in the stage or a child that it awaited.
    failure: Failure | None
    #: The stage had not failed, but was running when the build was aborted.
    was_aborted: bool = False


@dataclass(frozen=True)
class ClassifiedTest:
    """A failed test."""

    failure: Failure
    #: The innermost failed stage around the test.
    stage: str | None
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClassifiedGroup:
    """Tests that failed with the same message. `count` includes those that are not listed."""

    excerpt: Excerpt | None
    tests: tuple[ClassifiedTest, ...]
    count: int


@dataclass(frozen=True)
class Classification:
    """What failed in a run. Its excerpts are redacted, but its names are not."""

    stage_count: int
    failed_stages: tuple[ClassifiedStage, ...]
    #: How many more stages read as failed, because Jenkins stopped them after those failures.
    interrupted_stage_count: int
    #: The names of the failed stages in which the failure most likely began. Cells and phases are not stages.
    culprit_names: tuple[str, ...]
    #: The plain names of the stages whose failed tests account for them.
    stages_of_failed_tests: tuple[str, ...]
    #: Set if no test and no stage's log explains the failure.
    console: ClassifiedStage | None
    #: The most telling line of the log that most likely shows where the failure began.
    cause: str | None
    failed_test_count: int
    test_groups: tuple[ClassifiedGroup, ...]
    #: Whether nothing was left unread or unlisted that may hold another failure.
    is_complete: bool

    @property
    def failures(self) -> tuple[Failure, ...]:
        """Returns each distinct thing that failed by itself."""
        stages = (stage.failure for stage in (self.console, *self.failed_stages) if stage and stage.failure)
        tests = (test.failure for group in self.test_groups for test in group.tests)
        return tuple(dict.fromkeys([*stages, *tests]))

    @property
    def infrastructure_only(self) -> bool:
        """Returns whether no test failed, and the infrastructure is to blame for all that did."""
        if not self.is_complete or not self.failures or self.failed_test_count:
            return False
        return all(failure.is_infrastructure for failure in self.failures)


def classify(facts: RunFacts, repo: Repo, excerpter: Excerpter) -> Classification:
    """Returns what failed. `facts` holds the logs that `FailedStages` asks for."""
    return _Classifier(facts, repo, excerpter).classify()


class _Classifier:
    def __init__(self, facts: RunFacts, repo: Repo, excerpter: Excerpter) -> None:
        self._facts = facts
        self._shows_messages = repo.details == "excerpts"
        self._infrastructure = Patterns(repo.infrastructure, multiline=True)
        self._log_excerpt = cache(excerpter.of_log)
        self._test_excerpt = cache(excerpter.of_test)
        self._stages = FailedStages(facts)
        self._console_build = self._stages.console_to_read()

    def classify(self) -> Classification:
        facts, groups = self._facts, self._test_groups()
        test_count = sum(build.failed_test_count for build in facts.builds) or facts.summary_failed_test_count
        listed_test_count = sum(len(group.tests) for group in groups)
        with_tests = filter(self._stages.holds_a_failed_test, self._stages.all)
        return Classification(
            stage_count=self._stages.stage_count,
            failed_stages=tuple(map(self._stage, self._stages.all)),
            interrupted_stage_count=len(self._stages.interrupted),
            culprit_names=self._stages.names_to_rerun,
            stages_of_failed_tests=tuple(dict.fromkeys(failed.stage.name for failed in with_tests)),
            console=self._console(self._console_build) if self._console_build else None,
            cause=self._cause(),
            failed_test_count=test_count,
            test_groups=groups,
            is_complete=not facts.gaps and listed_test_count >= test_count,
        )

    def _stage(self, failed: StageInBuild) -> ClassifiedStage:
        log = self._facts.stage_logs.get(failed.key)
        was_aborted = self._was_aborted(failed)
        failure = None
        if failed.build is self._console_build:
            # The console takes the place of its own build's logs, but says nothing of another build.
            failure = self._failure(Failure("stage", failed.stage.name), self._facts.console)
        elif not self._stages.only_waited(failed) and not self._stages.holds_a_failed_test(failed):
            failure = self._failure(Failure("stage", failed.stage.name), log)
        return ClassifiedStage(
            name=self._stages.name_of(failed),
            build_url=failed.build.url,
            excerpt=self._log_excerpt(log) if log else None,
            failure=None if was_aborted else failure,
            was_aborted=was_aborted,
        )

    def _was_aborted(self, failed: StageInBuild) -> bool:
        return failed.stage.state == "aborted" and self._facts.was_cut_short

    def _console(self, build: BuildFacts) -> ClassifiedStage:
        log = self._facts.console
        has_failed_stage = any(failed.build is build for failed in self._stages.all)
        failure = None
        if not has_failed_stage and not self._facts.was_cut_short:
            failure = self._failure(Failure("job", build.name), log)
        return ClassifiedStage("Console", build.url, self._log_excerpt(log) if log else None, failure)

    def _cause(self) -> str | None:
        facts = self._facts
        # What a stage printed before it was aborted is no error, and is not put first.
        culprits = (culprit for culprit in self._stages.culprits if not self._was_aborted(culprit))
        logs = [facts.stage_logs.get(culprit.key) for culprit in culprits]
        if not self._console_build or not self._console_build.child_results:
            logs.insert(0, facts.console)
        elif not facts.failed_tests:
            logs.append(facts.console)  # A parent's console mostly just reports its children's failures.
        return next(filter(None, (self._log_excerpt(log).cause for log in logs if log)), None)

    def _failure(self, failure: Failure, log: str | None) -> Failure:
        """Adds what the log shows. Without a log the cause is unknown, so the failure has no signature."""
        if not log:
            return failure
        excerpt = self._log_excerpt(log)
        texts = (excerpt.text, without_noise(log[-_ENDING_CHARACTERS:]))
        is_infrastructure = any(map(self._infrastructure.found_in, texts))
        return replace(failure, signature=signature(excerpt.error_lines), is_infrastructure=is_infrastructure)

    def _test_groups(self) -> tuple[ClassifiedGroup, ...]:
        """Returns the largest groups of failed tests, which share `MAX_TESTS` places evenly.

        Only the tests that get a place are classified: there can be thousands, and time is limited.
        """
        by_message: dict[str | None, list[tuple[BuildFacts, JUnitFailure]]] = {}
        for build in self._facts.builds:
            for test in build.failed_tests:
                # Where messages are not shown, all the tests form one group.
                message = test.message if self._shows_messages else None
                by_message.setdefault(message, []).append((build, test))
        commonest = sorted(by_message, key=lambda message: len(by_message[message]), reverse=True)[
            :MAX_GROUPS
        ]

        groups: list[ClassifiedGroup] = []
        places_left = MAX_TESTS
        for message in commonest:
            tests, groups_left = by_message[message], len(commonest) - len(groups)
            listed = tuple(self._test(build, test) for build, test in tests[: places_left // groups_left])
            places_left -= len(listed)
            groups.append(
                ClassifiedGroup(self._test_excerpt(message) if message else None, listed, len(tests))
            )
        return tuple(groups)

    def _test(self, build: BuildFacts, test: JUnitFailure) -> ClassifiedTest:
        message = test.message or ""
        failure = Failure(
            "test",
            test.name,
            signature(self._test_excerpt(message).error_lines),
            is_infrastructure=bool(message) and self._infrastructure.found_in(without_noise(message)),
        )
        stage = self._stages.around(build, test)
        return ClassifiedTest(failure, self._stages.name_of(stage) if stage else None, test.cells)
