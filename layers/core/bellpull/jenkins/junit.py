"""Reads which of a build's tests failed, and why."""

import heapq
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field

import ijson

from bellpull.http import OutcomeUnknown, ServiceError
from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.junit_stream import Case, Position, ReportStream
from bellpull.rules.failure_messages import is_vague, with_output, with_trace

MAX_REPORT_BYTES = 48_000_000
MAX_REPORT_SECONDS = 12
MAX_FAILURES = 10_000
_MAX_RETRIED = 50
_MAX_SLOWEST = 10
#: This many tests with a vague message get their trace, in one request, and then their output, in one each.
_MAX_TRACES = 2000
_MAX_OUTPUTS = 20
#: `flakyFailures` exports no fields, but its entries show that a passing test was retried.
_CASE_FIELDS = "className,name,status,errorDetails,flakyFailures[message]"


@dataclass
class Failure:
    """A failed test."""

    name: str
    message: str | None
    #: The names of the stages around the test, innermost first.
    stages: list[str]
    #: The matrix cell in which the test failed, if the report gathers those of several.
    cell: str | None = None


@dataclass
class Tests:
    """What is kept of a test report. It is filled in as the report streams past."""

    failures: list[Failure] = field(default_factory=list)
    #: Exceeds the length of `failures` if that list was cut short.
    failure_count: int = 0
    #: The tests that failed at first, and passed when the build retried them.
    retried: list[str] = field(default_factory=list)
    #: The tests that passed, among those that the caller asked about.
    passed: set[str] = field(default_factory=set)
    #: Whether reading stopped before the end of the report, or before vague messages were completed.
    cut: bool = False
    #: The seconds and the names of the slowest tests that passed, as a heap.
    slowest: list[tuple[float, str]] = field(default_factory=list)


def read_tests(
    jenkins: Jenkins,
    job: str,
    number: int,
    asked: Container[str] = frozenset(),
    max_failures: int = MAX_FAILURES,
    own_only: bool = False,
    complete_messages: bool = True,
) -> Tests:
    """Returns the build's test results, which are empty if it published no report.

    Passed tests are too many to keep, so only those named in `asked` are noted. `own_only` leaves out the
    tests that the report gathers from other builds. `complete_messages` adds the trace or the output of a
    test whose message is vague, which takes further requests.
    """
    report = ReportStream(jenkins, job, number, MAX_REPORT_BYTES, MAX_REPORT_SECONDS)
    gatherer = _Gatherer(number, asked, max_failures)
    if not gatherer.read(report, _tree(f"{_CASE_FIELDS},duration", own_only)):
        # Jenkins writes a duration of NaN as it is, which is not JSON. That must not hide a failure.
        without_durations = _Gatherer(number, asked, max_failures)
        with suppress(ServiceError):
            without_durations.read(report, _tree(_CASE_FIELDS, own_only))
            if without_durations.tests.failure_count >= gatherer.tests.failure_count:
                gatherer = without_durations
    tests = gatherer.tests
    tests.failure_count = max(report.stated_failures - gatherer.borrowed_count, tests.failure_count)
    # A test that passed in one cell and failed in another has not passed.
    tests.passed -= gatherer.asked_and_failed
    if complete_messages and gatherer.vague:
        try:
            _add_traces(report, gatherer.vague)
            _add_outputs(report, gatherer.vague)
        except (ServiceError, ijson.JSONError):
            tests.cut = True
    return tests


def _tree(case_fields: str, own_only: bool) -> str:
    suites = f"suites[enclosingBlockNames,cases[{case_fields}]]"
    return suites if own_only else f"failCount,{suites},childReports[child[url],result[{suites}]]"


def _add_traces(report: ReportStream, vague: dict[Position, Failure]) -> None:
    """Only a failed test has a trace, so one request for all that lie between the vague ones costs little."""
    first, last = min(vague), max(vague)
    with report.open_range("errorStackTrace", first, last) as cases:
        for case in cases:
            failure = vague.get(case.position)
            if failure and failure.name == case.name:
                failure.message = with_trace(failure.message, case.fields.get("errorStackTrace"))


def _add_outputs(report: ReportStream, vague: dict[Position, Failure]) -> None:
    """Every test has output, if only its whole suite's, so this asks for one test at a time."""
    still_vague = (position for position, failure in vague.items() if is_vague(failure.message))
    for position in list(still_vague)[:_MAX_OUTPUTS]:
        failure = vague[position]
        with report.open_range("stderr,stdout", position, position) as cases:
            for case in cases:
                if failure.name == case.name:
                    failure.message = with_output(
                        failure.message, case.fields.get("stderr"), case.fields.get("stdout")
                    )


class _Gatherer:
    """Adds each test case to `tests` as it streams past."""

    def __init__(self, number: int, asked: Container[str], max_failures: int) -> None:
        self._number = number
        self._asked = asked
        self._max_failures = max_failures
        self.tests = Tests()
        self.asked_and_failed: set[str] = set()
        #: The failures whose messages do not tell the cause.
        self.vague: dict[Position, Failure] = {}
        #: How many failures were in cells of older builds.
        self.borrowed_count = 0

    def read(self, report: ReportStream, tree: str) -> bool:
        """Adds the cases for as far as the report can be read. Returns False if it is not valid JSON."""
        with report.open(tree) as cases:
            try:
                for case in cases:
                    self._add(case)
            except (OutcomeUnknown, ijson.JSONError) as error:
                self.tests.cut = True
                return isinstance(error, OutcomeUnknown)
        return True

    def _add(self, case: Case) -> None:
        status = case.fields.get("status")
        has_failed = status in ("FAILED", "REGRESSION")
        if case.cell and case.cell.number != self._number:
            self.borrowed_count += has_failed
        elif has_failed:
            self._add_failure(case)
        elif status in ("PASSED", "FIXED"):
            if case.name in self._asked:
                self.tests.passed.add(case.name)
            if case.was_retried and len(self.tests.retried) < _MAX_RETRIED:
                self.tests.retried.append(case.name)
            heapq.heappush(self.tests.slowest, (case.seconds, case.name))
            if len(self.tests.slowest) > _MAX_SLOWEST:
                heapq.heappop(self.tests.slowest)

    def _add_failure(self, case: Case) -> None:
        self.tests.failure_count += 1
        if case.name in self._asked:
            self.asked_and_failed.add(case.name)
        if len(self.tests.failures) >= self._max_failures:
            return
        cell = case.cell.cell if case.cell else None
        failure = Failure(case.name, case.fields.get("errorDetails"), case.stages, cell)
        self.tests.failures.append(failure)
        if len(self.vague) < _MAX_TRACES and is_vague(failure.message):
            self.vague[case.position] = failure
