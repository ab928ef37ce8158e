"""When a running build is read for its first failure.

A poll shows two signals for free: Jenkins's count of failed tests, and a bad result that is set before the
build ends. Failed stages and children show in neither, so they are found only by reading at intervals.
Nothing here bears on the run's outcome.
"""

from bellpull.records.observations import Build, JenkinsSnapshot
from bellpull.records.report import Report
from bellpull.records.run import EarlyReads, Run

#: The least time between two reads of one build.
READ_INTERVAL = 60
#: How many reads one signal gets. A read can be lost, can fail, or can come before there is anything to find.
MAX_TRIES = 3


def with_read_if_due(run: Run, snapshot: JenkinsSnapshot, now: float) -> Run | None:
    """Returns the run with one more read on record, or None if no read is due."""
    build = _build_to_read(run, snapshot)
    reads = run.early_reads or EarlyReads()
    if not build or reads.found_failure:
        return None
    # The first failed test does not wait for the interval, since it must be told within a minute.
    is_first_failed_test = build.failed_tests > 0 and reads.failed_tests == 0
    if now < reads.asked_at + READ_INTERVAL and not is_first_failed_test:
        return None
    reads = _with_signals(reads, build.failed_tests, _bad_result(run, build))
    interval = run.plan.stage_poll_seconds
    is_time_for_stages = interval is not None and now >= max(reads.asked_at, run.since) + interval
    if not reads.tries_left and not is_time_for_stages:
        return None
    reads = reads.replace(asked_at=now, tries_left=max(reads.tries_left - 1, 0))
    return run.replace(early_reads=reads)


def after_read(run: Run, report: Report) -> Run:
    """Returns the run once its running build has been read. It is unchanged if there is nothing to tell."""
    reads = run.early_reads
    if not reads or not run.is_under_way or not report.has_failures:
        return run
    # People are told only once, so tests that could not be named are worth a second read.
    if "tests" in report.gaps and reads.tries_left == MAX_TRIES - 1:
        return run
    return run.replace(early_reads=reads.replace(found_failure=True))


def _build_to_read(run: Run, snapshot: JenkinsSnapshot) -> Build | None:
    """Returns the run's build as the poll showed it, if its failures would be those of the run's commit."""
    if not run.build or not run.is_under_way:
        return None
    if run.plan.project and run.sha not in run.build.revisions:
        return None
    own = (build for build in snapshot.builds if (build.run_id, build.number) == (run.id, run.build.number))
    return next(own, None)


def _bad_result(run: Run, build: Build) -> str | None:
    failing = ("FAILURE",) if run.plan.unstable_passes else ("FAILURE", "UNSTABLE")
    return build.early_result if build.early_result in failing else None


def _with_signals(reads: EarlyReads, failed_tests: int, result: str | None) -> EarlyReads:
    """A signal that is new gets a fresh set of tries."""
    if failed_tests <= reads.failed_tests and result in (None, reads.result):
        return reads
    failed_tests = max(failed_tests, reads.failed_tests)
    return reads.replace(failed_tests=failed_tests, result=result or reads.result, tries_left=MAX_TRIES)
