"""Classifies a failed build: which stages and tests failed, why, and whether the infrastructure is to blame.

Whether a failure is flaky, or also occurs elsewhere, depends on other builds: see `rules/flakes.py`.
"""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice

from bellpull.config import Repo
from bellpull.config.patterns import Patterns
from bellpull.records.build_facts import BuildFacts, Failure, JUnitFailure, RunFacts, StageInBuild, StageKey
from bellpull.rules.excerpts import Excerpt, Excerpter, without_noise
from bellpull.rules.failed_stages import FailedStages
from bellpull.rules.signatures import signature
from bellpull.rules.stage_names import distinct_names

MAX_LOGS = 6
MAX_GROUPS = 20
MAX_TESTS = 80
#: A shorter name is too likely to occur in a log by chance.
_SHORTEST_TEST_NAME = 8


@dataclass(frozen=True)
class ClassifiedStage:
    """A failed stage, or a whole build in place of one."""

    name: str
    build_url: str
    excerpt: Excerpt | None
    #: Whether the whole excerpt is worth its room in a report, and not only its most telling line.
    is_shown_in_full: bool
    #: None if other failures account for this one, such as a test in the stage or a child that it awaited.
    failure: Failure | None
    #: The stage had not failed, but was aborted while it ran.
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
    #: The stages that Jenkins stopped after those failures.
    stopped_stage_names: tuple[str, ...]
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
        self._excerpter = excerpter
        self._log_excerpt = cache(excerpter.of_log)
        self._test_excerpt = cache(excerpter.of_test)
        self._stages = FailedStages(facts)
        self._names = distinct_names(facts)
        self._console_build = self._stages.console_to_read()

    def classify(self) -> Classification:
        facts, groups = self._facts, self._test_groups()
        test_count = sum(build.failed_test_count for build in facts.builds) or facts.summary_failed_test_count
        listed_test_count = sum(len(group.tests) for group in groups)
        with_tests = filter(self._stages.holds_a_failed_test, self._stages.all)
        console = self._console(self._console_build) if self._console_build else None
        return Classification(
            stage_count=self._stages.stage_count,
            failed_stages=tuple(map(self._stage, self._stages.all)),
            stopped_stage_names=tuple(map(self._name, self._stages.stopped)),
            culprit_names=self._stages.names_to_rerun,
            stages_of_failed_tests=tuple(dict.fromkeys(failed.stage.name for failed in with_tests)),
            console=console,
            cause=self._cause(console),
            failed_test_count=test_count,
            test_groups=groups,
            is_complete=not facts.gaps and listed_test_count >= test_count,
        )

    def _name(self, found: StageInBuild) -> str:
        return self._names.get(found.key, found.stage.name)

    def _stage(self, failed: StageInBuild) -> ClassifiedStage:
        was_aborted = failed.stage.state == "aborted" and (
            self._facts.was_cut_short or not failed.is_whole_build
        )
        return ClassifiedStage(
            name=self._name(failed),
            build_url=failed.build.url,
            excerpt=self._excerpt_of(failed),
            is_shown_in_full=failed.key in self._shown_in_full,
            failure=None if was_aborted and self._facts.was_cut_short else self._failure_of(failed),
            was_aborted=was_aborted,
        )

    def _excerpt_of(self, failed: StageInBuild) -> Excerpt | None:
        log = self._facts.stage_logs.get(failed.key)
        if not log or (self._stages.holds_a_failed_test(failed) and not self._errors_beside_tests(log)):
            return None
        return self._log_excerpt(log)

    @cached_property
    def _shown_in_full(self) -> set[StageKey]:
        with_excerpts = filter(self._excerpt_of, self._stages.by_interest)
        return {failed.key for failed in islice(with_excerpts, MAX_LOGS)}

    def _failure_of(self, failed: StageInBuild) -> Failure | None:
        failure, log = Failure("stage", failed.stage.name), self._facts.stage_logs.get(failed.key)
        if self._stages.holds_a_failed_test(failed) or self._names_a_failed_test(log):
            return self._failure_beside_tests(failure, log)
        if failed.build is self._console_build and not self._is_console_an_extra:
            # The console takes the place of its own build's logs, but says nothing of another build.
            return self._explained(failure, self._facts.console)
        return None if self._stages.only_waited(failed) else self._explained(failure, log)

    @cached_property
    def _is_console_an_extra(self) -> bool:
        """Whether the console is read only because it may show more than the build's tests or stages do."""
        build = self._console_build
        states = {failed.stage.state for failed in self._stages.all if failed.build is build}
        return build is not None and (
            bool(build.failed_tests) or (states == {"unstable"} and build.result == "FAILURE")
        )

    def _console(self, build: BuildFacts) -> ClassifiedStage | None:
        log, job = self._facts.console, Failure("job", build.name)
        failure: Failure | None = None
        if build.failed_tests and not build.stages:
            failure = self._failure_beside_tests(job, log)
            if not failure:
                return None
        elif self._is_console_an_extra or not any(failed.build is build for failed in self._stages.all):
            failure = None if self._facts.was_cut_short else self._explained(job, log)
        return ClassifiedStage("Console", build.url, self._log_excerpt(log) if log else None, True, failure)

    def _cause(self, console: ClassifiedStage | None) -> str | None:
        # What a stage printed before it was aborted is no error, and is not put first.
        culprits = (culprit for culprit in self._stages.culprits if culprit.stage.state != "aborted")
        excerpts = list(map(self._excerpt_of, culprits))
        if console and self._console_build and not self._console_build.child_results:
            excerpts.insert(0, console.excerpt)
        elif console and not self._facts.failed_tests:
            excerpts.append(
                console.excerpt
            )  # A parent's console mostly just reports its children's failures.
        return next((excerpt.cause for excerpt in excerpts if excerpt and excerpt.cause), None)

    def _explained(self, failure: Failure, log: str | None) -> Failure:
        """Adds what the log shows. Without a log the cause is unknown, so the failure has no signature."""
        if not log:
            return failure
        excerpt = self._log_excerpt(log)
        is_infrastructure = self._excerpter.is_infrastructure(log, excerpt)
        return replace(failure, signature=signature(excerpt.error_lines), is_infrastructure=is_infrastructure)

    def _failure_beside_tests(self, failure: Failure, log: str | None) -> Failure | None:
        errors = self._errors_beside_tests(log) if log else []
        return replace(failure, signature=signature(errors)) if errors else None

    def _errors_beside_tests(self, log: str) -> list[str]:
        """Returns the compiler errors and crashes in a log of tests that no failed test reports."""
        return [line for line in self._log_excerpt(log).fatal_lines if line not in self._test_messages]

    @cached_property
    def _test_messages(self) -> str:
        messages = {test.message for test in self._facts.failed_tests[:MAX_TESTS] if test.message}
        return "\n".join(map(without_noise, messages))

    def _names_a_failed_test(self, log: str | None) -> bool:
        """A test's report names the stage that published it, which need not be the one that ran it."""
        lines = "\n".join(self._log_excerpt(log).error_lines) if log else ""
        names = (test.name.rpartition(".")[2] for test in self._facts.failed_tests[:MAX_TESTS])
        return any(
            len(name) >= _SHORTEST_TEST_NAME and re.search(rf"\b{re.escape(name)}(?!\w)", lines)
            for name in names
        )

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
            place=next(iter(test.stages or test.cells), None),
        )
        stage = self._stages.around(build, test)
        return ClassifiedTest(failure, self._name(stage) if stage else None, test.cells)
