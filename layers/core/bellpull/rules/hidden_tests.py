"""Which of a build's stages may have run the tests that failed.

A test report names the stage that published a result. Another stage may have run the test, ignored its exit
code and passed. If a later build skipped that stage, it could pass without the test.
"""

from collections import defaultdict

from bellpull.records.build_facts import POST_ACTIONS, BuildFacts, JUnitFailure, RunFacts, StageKey
from bellpull.records.observations import Stage

#: Of the tests that were published together, this many are looked for in a log.
_MAX_TESTS_SOUGHT = 5


def stages_that_may_have_run_failed_tests(build: BuildFacts, facts: RunFacts) -> frozenset[str]:
    """Returns the stages around the failed tests, or all the stages if it is not clear which ran one."""
    by_place: dict[tuple[str, ...], list[JUnitFailure]] = defaultdict(list)
    for test in build.failed_tests:
        by_place[test.stages].append(test)
    if build is facts.own_build and facts.summary_failed_test_count and not by_place:
        by_place[()] = []  # The report was not read, so only the count is known.

    candidates = [stage for stage in build.stages if _ran_a_program_and_failed(stage, build, facts)]
    for place, tests in by_place.items():
        if any(stage.state == "failed" and stage.name in place for stage in candidates):
            continue
        if not any(_may_have_run(tests, stage, build, facts) for stage in candidates):
            return frozenset(stage.name for stage in build.stages)
    return frozenset(name for place in by_place for name in place)


def _ran_a_program_and_failed(stage: Stage, build: BuildFacts, facts: RunFacts) -> bool:
    only_publishes = stage.id in build.idle_stage_ids or stage.name in (*POST_ACTIONS, facts.rerun_stage)
    return stage.state in ("failed", "unstable") and not only_publishes


def _may_have_run(tests: list[JUnitFailure], stage: Stage, build: BuildFacts, facts: RunFacts) -> bool:
    """A test runner prints the names of the tests that fail, so a log that has none is of other work."""
    log = facts.stage_logs.get(StageKey(build.url, stage.id))
    if not log:
        return "logs" not in facts.gaps
    return any(test.is_named_in(log) for test in tests[:_MAX_TESTS_SOUGHT])
