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
_MAX_TEXT = 3000
#: `flakyFailures` exports no fields, but its entries show that a passing test was retried.
_SUITES = "suites[enclosingBlockNames,cases[className,name,status,errorDetails,flakyFailures[message]]]"
_TREE = f"failCount,{_SUITES},childReports[result[{_SUITES}]]"


@dataclass
class Failure:
    name: str
    message: str | None
    #: The stages around it, innermost first.
    stages: list[str]


@dataclass
class Tests:
    failures: list[Failure] = field(default_factory=list)
    #: Jenkins's own count, if the list is cut short.
    failure_count: int = 0
    retried: list[str] = field(default_factory=list)
    #: Those of the names asked about that passed.
    passed: set[str] = field(default_factory=set)
    cut: bool = False


def read_tests(jenkins: Jenkins, job: str, number: int, asked: frozenset[str] = frozenset()) -> Tests:
    """Empty if the build published no report."""
    tests = Tests()
    path = f"{job_path(job)}/{number}/testReport/api/json"
    with jenkins.open("GET", path, tolerate=(404,), params={"tree": _TREE}) as answer:
        try:
            if answer.status != 404:
                _gather(_events(answer), tests, asked)
        except (OutcomeUnknown, ijson.JSONError):
            tests.cut = True
    tests.failure_count = max(tests.failure_count, len(tests.failures))
    return tests


def _events(answer: Response) -> Iterator[tuple[str, str, Any]]:
    events = ijson.sendable_list()
    parser = ijson.parse_coro(events)
    for chunk in answer.chunks(MAX_REPORT_BYTES, MAX_REPORT_SECONDS):
        parser.send(chunk)
        yield from events
        events.clear()
    parser.close()
    yield from events


def _gather(events: Iterator[tuple[str, str, Any]], tests: Tests, asked: frozenset[str]) -> None:
    case: dict[str, str] = {}
    stages: list[str] = []
    for path, event, value in events:
        parent, _, name = path.rpartition(".")
        if event == "string" and parent.endswith("cases.item"):
            case[name] = _cut(value)
        elif event == "end_map" and parent.endswith("cases"):
            _note(case, stages, tests, asked)
            case = {}
        elif event == "start_map" and parent.endswith("flakyFailures"):
            case["retried"] = "yes"
        elif event == "start_map" and parent.endswith("suites"):
            # Shared with the suite's failures, since its names may come after its cases.
            stages = []
        elif event == "string" and parent.endswith("enclosingBlockNames"):
            stages.append(value)
        elif path == "failCount" and event == "number":
            tests.failure_count = int(value)


def _note(case: dict[str, str], stages: list[str], tests: Tests, asked: frozenset[str]) -> None:
    name = ".".join(filter(None, (case.get("className"), case.get("name"))))
    if case.get("status") in ("FAILED", "REGRESSION"):
        if len(tests.failures) < MAX_FAILURES:
            tests.failures.append(Failure(name, case.get("errorDetails"), stages))
    elif case.get("status") in ("PASSED", "FIXED"):
        if name in asked:
            tests.passed.add(name)
        if "retried" in case and len(tests.retried) < _MAX_RETRIED:
            tests.retried.append(name)


def _cut(text: str) -> str:
    """Well beyond what is shown, so that a secret is still whole when it is looked for."""
    return text[:_MAX_TEXT]
