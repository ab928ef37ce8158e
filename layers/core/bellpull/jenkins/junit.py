"""Streams a build's test report, which can be far larger than a function's memory."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

import ijson

from bellpull.http import OutcomeUnknown, Response
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.links import Link, link_to

MAX_REPORT_BYTES = 48_000_000
MAX_REPORT_SECONDS = 12
MAX_FAILURES = 10_000
_MAX_RETRIED = 50
#: This is well beyond what is shown, so that a secret in the shown part is whole when it is redacted.
_MAX_TEXT_CHARACTERS = 3000
#: `flakyFailures` exports no fields, but its entries show that a passing test was retried.
_SUITES = "suites[enclosingBlockNames,cases[className,name,status,errorDetails,flakyFailures[message]]]"
_TREE = f"failCount,{_SUITES},childReports[child[url],result[{_SUITES}]]"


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
    #: Whether reading stopped before the end of the report.
    cut: bool = False


def read_tests(
    jenkins: Jenkins,
    job: str,
    number: int,
    asked: Container[str] = frozenset(),
    max_failures: int = MAX_FAILURES,
    own_only: bool = False,
) -> Tests:
    """Returns the build's test results, which are empty if it published no report.

    Passed tests are too many to keep, so only those named in `asked` are noted. `own_only` leaves out the
    tests that the report gathers from other builds.
    """
    gatherer = _Gatherer(number, asked, max_failures)
    tests = gatherer.tests
    path = f"{job_path(job)}/{number}/testReport/api/json"
    with jenkins.open(
        "GET", path, tolerate=(404,), params={"tree": _SUITES if own_only else _TREE}
    ) as response:
        try:
            if response.status != 404:
                gatherer.gather(_json_events(response))
        except (OutcomeUnknown, ijson.JSONError):
            tests.cut = True
    tests.failure_count = max(gatherer.stated_count - gatherer.borrowed_count, tests.failure_count)
    # A test that passed in one cell and failed in another has not passed.
    tests.passed -= gatherer.asked_and_failed
    return tests


def _json_events(response: Response) -> Iterator[tuple[str, str, Any]]:
    """Yields the path, kind and value of each of the parser's events, as the response arrives."""
    events = ijson.sendable_list()
    parser = ijson.parse_coro(events)
    for chunk in response.chunks(MAX_REPORT_BYTES, MAX_REPORT_SECONDS):
        parser.send(chunk)
        yield from events
        events.clear()
    parser.close()
    yield from events


class _Gatherer:
    """Adds each test case to `tests` as soon as its last field has been parsed."""

    def __init__(self, number: int, asked: Container[str], max_failures: int) -> None:
        self._number = number
        self._asked = asked
        self._max_failures = max_failures
        #: The matrix cell whose part of the report is being read. Jenkins names it before its tests.
        self._cell: Link | None = None
        self.tests = Tests()
        self.asked_and_failed: set[str] = set()
        #: How many failures the report says that it has, and how many were in cells of older builds.
        self.stated_count = 0
        self.borrowed_count = 0

    def gather(self, events: Iterator[tuple[str, str, Any]]) -> None:
        test_case: dict[str, str] = {}
        stages: list[str] = []
        for path, event, value in events:
            parent, _, name = path.rpartition(".")
            if event == "string" and parent.endswith("cases.item"):
                test_case[name] = value[:_MAX_TEXT_CHARACTERS]
            elif event == "end_map" and parent.endswith("cases"):
                self._add(test_case, stages)
                test_case = {}
            elif event == "start_map" and parent.endswith("flakyFailures"):
                test_case["retried"] = "yes"
            elif event == "start_map" and parent.endswith("suites"):
                # The suite's failures share this list, because the stages' names may come after the cases.
                stages = []
            elif event == "string" and parent.endswith("enclosingBlockNames"):
                stages.append(value)
            elif path == "childReports.item" and event == "start_map":
                self._cell = None
            elif path == "childReports.item.child.url" and event == "string":
                link = link_to(value)
                self._cell = link if link and link.cell else None
            elif path == "failCount" and event == "number":
                self.stated_count = int(value)

    def _add(self, test_case: dict[str, str], stages: list[str]) -> None:
        name = ".".join(filter(None, (test_case.get("className"), test_case.get("name"))))
        has_failed = test_case.get("status") in ("FAILED", "REGRESSION")
        if self._cell and self._cell.number != self._number:
            self.borrowed_count += has_failed
        elif has_failed:
            cell = self._cell.cell if self._cell else None
            self._add_failure(Failure(name, test_case.get("errorDetails"), stages, cell))
        elif test_case.get("status") in ("PASSED", "FIXED"):
            if name in self._asked:
                self.tests.passed.add(name)
            if "retried" in test_case and len(self.tests.retried) < _MAX_RETRIED:
                self.tests.retried.append(name)

    def _add_failure(self, failure: Failure) -> None:
        self.tests.failure_count += 1
        if failure.name in self._asked:
            self.asked_and_failed.add(failure.name)
        if len(self.tests.failures) < self._max_failures:
            self.tests.failures.append(failure)
