"""When a running build is read for its first failure, and what a read does to its run."""

from bellpull.records.report import Report
from bellpull.records.run import EarlyReads
from bellpull.rules.early_reads import after_read
from bellpull.rules.step import ReadEarly, step

from .tables import BUILDING, KILL, MINUTE, NOW, QUEUED, SHA, build, cases, fault, request, shows, with_plan

ONE_FAILED = shows(build(failed_tests=1))
POLLED = with_plan(BUILDING, stage_poll_seconds=5 * MINUTE)
BRANCH = with_plan(BUILDING, project="shop")
LENIENT = with_plan(BUILDING, unstable_passes=True)
FIRST_TRY = {"failed_tests": 1, "tries_left": 2}


def asked(ago, run=BUILDING, **fields):
    return run.replace(early_reads=EarlyReads(asked_at=NOW - ago, **fields))


@cases({
    "a failed test": (BUILDING, ONE_FAILED, FIRST_TRY),
    "a failed test in a build that has only just been found": (QUEUED, ONE_FAILED, FIRST_TRY),
    "an early failure": (
        BUILDING, shows(build(early_result="FAILURE")), {"result": "FAILURE", "tries_left": 2},
    ),
    "an early result that has worsened": (
        asked(MINUTE, result="UNSTABLE"),
        shows(build(early_result="FAILURE")),
        {"result": "FAILURE", "tries_left": 2},
    ),
    "a read that came to nothing": (
        asked(MINUTE, failed_tests=1, tries_left=2), ONE_FAILED, FIRST_TRY | {"tries_left": 1},
    ),
    "a count that has risen since the last try": (
        asked(MINUTE, failed_tests=1),
        shows(build(failed_tests=2)),
        {"failed_tests": 2, "tries_left": 2},
    ),
    "the first failed test, just after another read": (
        asked(1), ONE_FAILED, {"failed_tests": 1, "tries_left": 2},
    ),
    "the first interval for stages": (POLLED.replace(since=NOW - 5 * MINUTE), shows(build()), {}),
    "the next interval for stages": (
        asked(5 * MINUTE, POLLED.replace(since=NOW - 10 * MINUTE)), shows(build()), {},
    ),
    "a multibranch build of the run's commit": (
        BRANCH, shows(build(failed_tests=1, revisions=(SHA,))), FIRST_TRY,
    ),
})  # fmt: skip
def test_a_read_is_put_on_record_and_changes_nothing_else(case):
    run, observed, reads = case
    unread, _ = step(run, observed, NOW)
    after, actions = step(run, observed, NOW, reads_early=True)
    assert (after, actions) == (unread.replace(early_reads=EarlyReads(asked_at=NOW, **reads)), [ReadEarly()])


@cases({
    "nothing has failed": (BUILDING, shows(build())),
    "the early result is good": (BUILDING, shows(build(early_result="SUCCESS"))),
    "an unstable build passes": (LENIENT, shows(build(early_result="UNSTABLE"))),
    "the count rises within a minute": (asked(59, failed_tests=1), shows(build(failed_tests=500))),
    "the tries are used up": (asked(MINUTE, failed_tests=1), ONE_FAILED),
    "a failure has been found": (asked(10 * MINUTE, POLLED, found_failure=True), ONE_FAILED),
    "the build has only just begun": (POLLED, shows(build())),
    "the stages were read a short time ago": (asked(5 * MINUTE - 1, POLLED), shows(build())),
    "the run was killed": (BUILDING.replace(cancel=KILL), ONE_FAILED),
    "the build has ended": (BUILDING, shows(build(failed_tests=1, result="FAILURE"))),
    "the failure is a stray's": (BUILDING, shows(build(), build(8, failed_tests=1))),
    "Jenkins is down": (asked(MINUTE, failed_tests=1, tries_left=2), fault("unreachable")),
    "a multibranch build has yet to show its commit": (BRANCH, ONE_FAILED),
})  # fmt: skip
def test_there_is_no_read_if(case):
    run, observed = case
    assert step(run, observed, NOW, reads_early=True) == step(run, observed, NOW)


def test_there_is_no_read_if_nobody_would_be_told():
    assert step(BUILDING, ONE_FAILED, NOW) == (BUILDING, [])


def test_the_end_of_the_build_clears_the_reads():
    after, _ = step(asked(1, found_failure=True), shows(build(result="SUCCESS")), NOW, reads_early=True)
    assert (after.early_reads, after.progress) == (None, "passed")


FIRST_READ = asked(20, failed_tests=1, tries_left=2)
SECOND_READ = FIRST_READ.replace(early_reads=FIRST_READ.early_reads.replace(tries_left=1))


@cases({
    "a failed test": (FIRST_READ, {"failed_test_count": 1}, True),
    "a failed stage with no log": (FIRST_READ, {"failed_stage_count": 1, "gaps": ("logs",)}, True),
    "no failure": (FIRST_READ, {}, False),
    "tests that could not be read": (FIRST_READ, {"failed_test_count": 1, "gaps": ("tests",)}, False),
    "tests that could not be read again": (SECOND_READ, {"failed_test_count": 1, "gaps": ("tests",)}, True),
    "a run that was killed meanwhile": (FIRST_READ.replace(cancel=KILL), {"failed_test_count": 1}, False),
})  # fmt: skip
def test_what_a_read_finds(case):
    run, fields, is_told = case
    after = after_read(run, Report.of(request(run), run, 7).replace(**fields))
    assert after == run.replace(early_reads=run.early_reads.replace(found_failure=is_told))
