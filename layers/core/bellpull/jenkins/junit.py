"""Streams a build's test report, which can be far larger than a function's memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import ijson

from bellpull.http import OutcomeUnknown, Response
from bellpull.jenkins.api import Jenkins, job_path

MAX_REPORT_BYTES = 48_000_000
MAX_REPORT_SECONDS = 12
MAX_FAILURES = 10_000
_MAX_RETRIED = 50
#: This is well beyond what is shown, so that a secret in the shown part is whole when it is redacted.
_MAX_TEXT_CHARACTERS = 3000
#: `flakyFailures` exports no fields, but its entries show that a passing test was retried.
_SUITES = "suites[enclosingBlockNames,cases[className,name,status,errorDetails,flakyFailures[message]]]"
_TREE = f"failCount,{_SUITES},childReports[result[{_SUITES}]]"


@dataclass
class Failure:
    """A failed test."""

    name: str
    message: str | None
    #: The names of the stages around the test, innermost first.
    stages: list[str]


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


def read_tests(jenkins: Jenkins, job: str, number: int, asked: frozenset[str] = frozenset()) -> Tests:
    """Returns the build's test results, which are empty if it published no report.

    Passed tests are too many to keep, so only those named in `asked` are noted.
    """
    tests = Tests()
    path = f"{job_path(job)}/{number}/testReport/api/json"
    with jenkins.open("GET", path, tolerate=(404,), params={"tree": _TREE}) as response:
        try:
            if response.status != 404:
                _gather(_json_events(response), tests, asked)
        except (OutcomeUnknown, ijson.JSONError):
            tests.cut = True
    tests.failure_count = max(tests.failure_count, len(tests.failures))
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


def _gather(events: Iterator[tuple[str, str, Any]], tests: Tests, asked: frozenset[str]) -> None:
    """Adds each test case to `tests` as soon as its last field has been parsed."""
    test_case: dict[str, str] = {}
    stages: list[str] = []
    for path, event, value in events:
        parent, _, name = path.rpartition(".")
        if event == "string" and parent.endswith("cases.item"):
            test_case[name] = value[:_MAX_TEXT_CHARACTERS]
        elif event == "end_map" and parent.endswith("cases"):
            _add_test_case(test_case, stages, tests, asked)
            test_case = {}
        elif event == "start_map" and parent.endswith("flakyFailures"):
            test_case["retried"] = "yes"
        elif event == "start_map" and parent.endswith("suites"):
            # The suite's failures share this list, because the stages' names may come after the cases.
            stages = []
        elif event == "string" and parent.endswith("enclosingBlockNames"):
            stages.append(value)
        elif path == "failCount" and event == "number":
            tests.failure_count = int(value)


def _add_test_case(test_case: dict[str, str], stages: list[str], tests: Tests, asked: frozenset[str]) -> None:
    name = ".".join(filter(None, (test_case.get("className"), test_case.get("name"))))
    if test_case.get("status") in ("FAILED", "REGRESSION"):
        if len(tests.failures) < MAX_FAILURES:
            tests.failures.append(Failure(name, test_case.get("errorDetails"), stages))
    elif test_case.get("status") in ("PASSED", "FIXED"):
        if name in asked:
            tests.passed.add(name)
        if "retried" in test_case and len(tests.retried) < _MAX_RETRIED:
            tests.retried.append(name)
