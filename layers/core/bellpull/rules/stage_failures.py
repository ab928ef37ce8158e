"""Reads from the logs why each stage failed, and whether the console shows a failure besides."""

import re
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from bellpull.records.build_facts import BuildFacts, Failure, RunFacts, StageInBuild, StageKey
from bellpull.rules.classification import ClassifiedStage
from bellpull.rules.excerpts import Excerpt, Excerpter, without_noise
from bellpull.rules.failed_stages import FailedStages
from bellpull.rules.signatures import signature

#: How many logs are read at length, and shown in full.
MAX_LOGS = 6
#: Logs are compared with this many failed tests.
_MAX_TESTS_COMPARED = 80
#: A shorter name is too likely to occur in a log by chance.
_SHORTEST_TEST_NAME = 8
_BARE_EXIT_CODE = re.compile(r"script returned exit code -?\d+$")


class StageFailures:
    def __init__(self, facts: RunFacts, stages: FailedStages, excerpter: Excerpter) -> None:
        self._facts = facts
        self._stages = stages
        self._excerpter = excerpter
        self._excerpt = cache(excerpter.of_log)
        self._console_build = stages.console_to_read()
        self._tests = facts.failed_tests[:_MAX_TESTS_COMPARED]

    def classified(self, failed: StageInBuild, name: str) -> ClassifiedStage:
        was_cut_short = self._facts.was_cut_short
        # An aborted child counts as failed, unless it was aborted together with its parent.
        was_aborted = failed.stage.state == "aborted" and (was_cut_short or not failed.is_whole_build)
        return ClassifiedStage(
            name=name,
            build_url=failed.build.url,
            excerpt=self._excerpt_of(failed),
            is_shown_in_full=failed.key in self._shown_in_full,
            failure=None if was_aborted and was_cut_short else self._failure_of(failed),
            was_aborted=was_aborted,
        )

    @cached_property
    def console(self) -> ClassifiedStage | None:
        """The console, if it was read and shows more than the tests and the stages do."""
        build, log = self._console_build, self._facts.console
        if not build:
            return None
        failure = None
        if self._is_console_an_extra:
            failure = self._failure_outside_stages(build, log) if log else None
            if not failure:
                return None
        elif not self._facts.was_cut_short and not self._states_in(build):
            failure = self._explained(Failure("job", build.name), log)
        excerpt = self._excerpt(log) if log else None
        return ClassifiedStage("Console", build.url, excerpt, is_shown_in_full=True, failure=failure)

    @property
    def cause(self) -> str | None:
        """The most telling line of the log that most likely shows where the failure began."""
        # What a stage printed before it was aborted is no error.
        culprits = (culprit for culprit in self._stages.culprits if culprit.stage.state != "aborted")
        excerpts = list(map(self._excerpt_of, culprits))
        if self.console and self._console_build and not self._console_build.child_results:
            excerpts.insert(0, self.console.excerpt)
        elif self.console and not self._tests:
            # A parent's console mostly just reports its children's failures.
            excerpts.append(self.console.excerpt)
        return next((excerpt.cause for excerpt in excerpts if excerpt and excerpt.cause), None)

    def _excerpt_of(self, failed: StageInBuild) -> Excerpt | None:
        log = self._facts.stage_logs.get(failed.key)
        if not log or (self._stages.holds_a_failed_test(failed) and not self._errors_beside_tests(log)):
            return None
        return self._excerpt(log)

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
        if not build:
            return False
        is_worse_than_its_stages = build.result == "FAILURE" and self._states_in(build) == {"unstable"}
        return bool(build.failed_tests) or is_worse_than_its_stages

    def _states_in(self, build: BuildFacts) -> set[str]:
        return {failed.stage.state for failed in self._stages.all if failed.build is build}

    def _failure_outside_stages(self, build: BuildFacts, console: str) -> Failure | None:
        """Returns None if the console shows no error but those that the tests and the stages show."""
        failure = Failure("job", build.name)
        if not build.stages or self._names_a_failed_test(console):
            return self._failure_beside_tests(failure, console)
        stage_logs = (self._facts.stage_logs.get(failed.key) for failed in self._stages.all)
        known_causes = {self._excerpt(log).cause for log in stage_logs if log}
        excerpt = self._excerpt(console)
        if not excerpt.shows_an_error or excerpt.cause in known_causes:
            return None
        return self._explained(failure, console)

    def _explained(self, failure: Failure, log: str | None) -> Failure:
        """Adds what the log shows. A failure whose cause it does not tell has no signature."""
        if not log:
            return failure
        excerpt = self._excerpt(log)
        is_infrastructure = self._excerpter.is_infrastructure(log, excerpt)
        errors = [line for line in excerpt.error_lines if not _BARE_EXIT_CODE.search(line)]
        return replace(
            failure, signature=signature(errors) if errors else None, is_infrastructure=is_infrastructure
        )

    def _failure_beside_tests(self, failure: Failure, log: str | None) -> Failure | None:
        errors = self._errors_beside_tests(log) if log else []
        return replace(failure, signature=signature(errors)) if errors else None

    def _errors_beside_tests(self, log: str) -> list[str]:
        """Returns the compiler errors and crashes in a log of tests that no failed test reports."""
        return [line for line in self._excerpt(log).fatal_lines if line not in self._test_messages]

    @cached_property
    def _test_messages(self) -> str:
        return "\n".join(without_noise(test.message) for test in self._tests if test.message)

    def _names_a_failed_test(self, log: str | None) -> bool:
        """A test's report names the stage that published it, which need not be the one that ran it."""
        errors = "\n".join(self._excerpt(log).error_lines) if log else ""
        return any(
            len(test.short_name) >= _SHORTEST_TEST_NAME and test.is_named_in(errors) for test in self._tests
        )
