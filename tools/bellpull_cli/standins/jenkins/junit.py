"""The JUnit plugin's report, streamed one case at a time."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from bellpull_cli.standins.jenkins.outcomes import Case, Report
from bellpull_cli.standins.jenkins.tree import Bean, Shape

_FAILING = ("FAILED", "REGRESSION")

_CASE: Shape[Case] = Shape(
    None,
    {
        "testActions": lambda _: (),
        "age": lambda case: int(case.status in _FAILING),
        "className": lambda case: case.class_name,
        "duration": lambda case: case.seconds,
        "errorDetails": lambda case: case.message if case.status in _FAILING else None,
        "errorStackTrace": lambda case: case.trace,
        "failedSince": lambda case: int(case.status in _FAILING),
        # The entries export no fields, so only their number says anything.
        "flakyFailures": lambda case: [{}] * case.retries,
        "name": lambda case: case.name,
        "properties": lambda _: {},
        "rerunFailures": lambda _: (),
        "skipped": lambda case: case.status == "SKIPPED",
        "skippedMessage": lambda case: case.message if case.status == "SKIPPED" else None,
        "status": lambda case: case.status,
        "stderr": lambda case: case.stderr,
        "stdout": lambda case: case.stdout,
    },
    default_visibility=9,
)


class _Suite(NamedTuple):
    name: str
    stage: str | None
    cases: Iterator[Case]


# `cases` comes first, so a streaming reader learns a suite's stage only after all its cases.
_SUITE: Shape[_Suite] = Shape(
    None,
    {
        "cases": lambda suite: map(_CASE, suite.cases),
        "duration": lambda _: 0.25,
        "enclosingBlockNames": lambda suite: [suite.stage] if suite.stage else [],
        "enclosingBlocks": lambda suite: ["6"] if suite.stage else [],
        "id": lambda _: None,
        "name": lambda suite: suite.name,
        "nodeId": lambda suite: "7" if suite.stage else None,
        "properties": lambda _: {},
        "stderr": lambda _: None,
        "stdout": lambda _: None,
        "timestamp": lambda _: None,
    },
    default_visibility=9,
    streamed=True,
)


def _suites(report: Report) -> Iterator[Bean]:
    # Only neighbouring cases share a suite, because sorting them would mean holding every one.
    for (stage, class_name), cases in groupby(report.cases, lambda case: (case.stage, case.class_name)):
        yield _SUITE(_Suite(class_name, stage, cases))


REPORT: Shape[Report] = Shape(
    "hudson.tasks.junit.TestResult",
    {
        "testActions": lambda _: (),
        "duration": lambda report: report.count() * 0.25,
        "empty": lambda report: not report.count(),
        "failCount": lambda report: report.count(*_FAILING),
        "passCount": lambda report: report.count("PASSED", "FIXED"),
        "skipCount": lambda report: report.count("SKIPPED"),
        "suites": _suites,
    },
    default_visibility=9,
    streamed=True,
)
