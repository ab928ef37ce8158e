"""Classifies a failed build: which stages and tests failed, why, and whether the infrastructure is to blame.

`failed_stages` picks the stages, and `stage_failures` reads their logs. Whether a failure is flaky, or also
occurs elsewhere, depends on other builds: see `flakes`.
"""

from functools import cache

from bellpull.config import Repo
from bellpull.config.patterns import Patterns
from bellpull.records.build_facts import BuildFacts, Failure, JUnitFailure, RunFacts, StageInBuild
from bellpull.rules.classification import Classification, ClassifiedGroup, ClassifiedTest
from bellpull.rules.excerpts import Excerpter, without_noise
from bellpull.rules.failed_stages import FailedStages
from bellpull.rules.signatures import signature
from bellpull.rules.stage_failures import StageFailures
from bellpull.rules.stage_names import distinct_names

MAX_GROUPS = 20
MAX_TESTS = 80


def classify(facts: RunFacts, repo: Repo, excerpter: Excerpter) -> Classification:
    """Returns what failed. `facts` holds the logs that `FailedStages` asks for."""
    return _Classifier(facts, repo, excerpter).classify()


class _Classifier:
    def __init__(self, facts: RunFacts, repo: Repo, excerpter: Excerpter) -> None:
        self._facts = facts
        self._shows_messages = repo.details == "excerpts"
        self._infrastructure = Patterns(repo.infrastructure, multiline=True)
        self._test_excerpt = cache(excerpter.of_test)
        self._stages = FailedStages(facts)
        self._stage_failures = StageFailures(facts, self._stages, excerpter)
        self._names = distinct_names(facts)

    def classify(self) -> Classification:
        facts, stages, groups = self._facts, self._stages, self._test_groups()
        test_count = sum(build.failed_test_count for build in facts.builds) or facts.summary_failed_test_count
        listed_test_count = sum(len(group.tests) for group in groups)
        classified = (self._stage_failures.classified(failed, self._name(failed)) for failed in stages.all)
        with_tests = (failed.stage.name for failed in stages.all if stages.holds_a_failed_test(failed))
        return Classification(
            stage_count=stages.stage_count,
            failed_stages=tuple(classified),
            stopped_stage_names=tuple(map(self._name, stages.stopped)),
            culprit_names=stages.names_to_rerun,
            stages_of_failed_tests=tuple(dict.fromkeys(with_tests)),
            console=self._stage_failures.console,
            cause=self._stage_failures.cause,
            failed_test_count=test_count,
            test_groups=groups,
            is_complete=not facts.gaps and listed_test_count >= test_count,
        )

    def _name(self, found: StageInBuild) -> str:
        return self._names.get(found.key, found.stage.name)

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
        by_size = sorted(by_message, key=lambda message: len(by_message[message]), reverse=True)
        commonest = by_size[:MAX_GROUPS]

        groups: list[ClassifiedGroup] = []
        places_left = MAX_TESTS
        for message in commonest:
            tests, groups_left = by_message[message], len(commonest) - len(groups)
            listed = tuple(self._test(build, test) for build, test in tests[: places_left // groups_left])
            places_left -= len(listed)
            excerpt = self._test_excerpt(message) if message else None
            groups.append(ClassifiedGroup(excerpt, listed, count=len(tests)))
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
