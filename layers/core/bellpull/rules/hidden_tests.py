"""Which of a build's stages may have run the tests that failed.

A test report names the stage that published a result. Another stage may have run the test, ignored its exit
code and passed. If a later build skipped that stage, it could pass without the test.
"""

import re
from collections import defaultdict

from bellpull.records.build_facts import POST_ACTIONS, BuildFacts, JUnitFailure, RunFacts, StageKey
from bellpull.records.observations import Stage

#: Of the tests that were published together, this many are looked for in the logs.
_MAX_TESTS_SOUGHT = 20
#: A runner puts one of these on the line that names a failed test.
_SIGN_OF_FAILURE = re.compile("fail|error|not ok|[✗✕×●]", re.IGNORECASE)


def stages_that_may_have_run_failed_tests(build: BuildFacts, facts: RunFacts) -> frozenset[str]:
    """Returns the stages around the failed tests, or all the stages if it is not clear which ran one."""
    by_place: dict[tuple[str, ...], list[JUnitFailure]] = defaultdict(list)
    for test in build.failed_tests:
        by_place[test.stages].append(test)
    if build is facts.own_build and facts.summary_failed_test_count and not by_place:
        by_place[()] = []  # The report was not read, so only the count is known.

    logs = [
        (stage.name, facts.stage_logs.get(StageKey(build.url, stage.id)) or "")
        for stage in build.stages
        if _ran_a_program_and_failed(stage, build, facts)
    ]
    for place, tests in by_place.items():
        is_clear = any(_ran_its_own_tests(tests, log, facts) for name, log in logs if name in place)
        if not is_clear and not _are_all_reported(tests, [log for _, log in logs]):
            return frozenset(stage.name for stage in build.stages)
    return frozenset(name for place in by_place for name in place)


def _ran_a_program_and_failed(stage: Stage, build: BuildFacts, facts: RunFacts) -> bool:
    only_publishes = stage.id in build.idle_stage_ids or stage.name in (*POST_ACTIONS, facts.rerun_stage)
    return stage.state in ("failed", "unstable") and not only_publishes


def _ran_its_own_tests(tests: list[JUnitFailure], log: str, facts: RunFacts) -> bool:
    """A stage that failed is taken to have run the tests that it published, unless its log names none."""
    if not log:
        return "logs" not in facts.gaps
    return any(test.is_named_in(log) for test in tests[:_MAX_TESTS_SOUGHT])


def _are_all_reported(tests: list[JUnitFailure], logs: list[str]) -> bool:
    if not 0 < len(tests) <= _MAX_TESTS_SOUGHT:
        return False
    return all(any(_reports_failure_of(test, log) for log in logs) for test in tests)


def _reports_failure_of(test: JUnitFailure, log: str) -> bool:
    if test.short_name not in log:
        return False
    lines = filter(test.is_named_in, log.splitlines())
    return any(_SIGN_OF_FAILURE.search(line.replace(test.short_name, "")) for line in lines)
