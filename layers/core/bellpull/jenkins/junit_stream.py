"""Streams a build's test report one case at a time, since it can be far larger than a function's memory."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ijson

from bellpull.http import OutcomeUnknown, Response
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.links import Link, link_to
from bellpull.rules.failure_messages import shortened_message, shortened_output

#: A name is cut well beyond what is shown, so that a secret in the shown part is whole when it is redacted.
_MAX_NAME_CHARACTERS = 3000
#: A test that claims to have taken longer than a year is mistaken.
_MAX_SECONDS = 365 * 86400
#: The `child` of a position in a report that gathers no others.
_NO_CHILD = -1

_Event = tuple[str, str, Any]


class Position(NamedTuple):
    """The indexes of a case in the report's nested lists."""

    child: int
    suite: int
    case: int


_START = Position(0, 0, 0)


@dataclass
class Case:
    """The text fields that were asked of a test case, each cut to a bounded size."""

    position: Position
    #: The names of the stages around the test. They may be filled in later, when its suite has been read.
    stages: list[str]
    #: The matrix cell whose part of the report holds the case.
    cell: Link | None
    fields: dict[str, str] = field(default_factory=dict)
    was_retried: bool = False
    seconds: float = 0

    @property
    def name(self) -> str:
        return ".".join(filter(None, (self.fields.get("className"), self.fields.get("name"))))


class ReportStream:
    """Requests parts of one report. All the requests share one time limit, and each has a limit of bytes."""

    def __init__(self, jenkins: Jenkins, job: str, number: int, most_bytes: int, seconds: float) -> None:
        self._jenkins = jenkins
        self._path = f"{job_path(job)}/{number}/testReport/api/json"
        self._most_bytes = most_bytes
        self._seconds = seconds
        self._deadline: float | None = None
        #: How many failures the report says that it has, if it was asked for `failCount`.
        self.stated_failures = 0

    @contextmanager
    def open(self, tree: str, start: Position = _START) -> Iterator[Iterator[Case]]:
        """Yields the cases that `tree` selects, which begin at `start`. A missing report has none.

        Reading them raises `OutcomeUnknown` at a limit, and `ijson.JSONError` if the response is broken.
        """
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise OutcomeUnknown(f"{self._path}: the report is too slow")
        with self._jenkins.open("GET", self._path, tolerate=(404,), params={"tree": tree}) as response:
            # The time runs from the first response, for which Jenkins may have to load the report from disk.
            self._deadline = self._deadline or time.monotonic() + self._seconds
            events = _json_events(response, self._most_bytes, self._deadline - time.monotonic())
            yield iter(()) if response.status == 404 else self._cases(events, start)

    def open_range(
        self, fields: str, first: Position, last: Position
    ) -> AbstractContextManager[Iterator[Case]]:
        """Yields the names and these fields of the cases from `first` to `last`, and perhaps of others.

        A range applies to every list at its level, so a level is narrowed only inside one item of the last.
        """
        ranges, start = ["", "", ""], [0, 0, 0]
        for level, (low, high) in enumerate(zip(first, last, strict=True)):
            ranges[level], start[level] = f"{{{low},{high + 1}}}", low
            if low != high:
                break
        tree = f"suites[cases[className,name,{fields}]{ranges[2]}]{ranges[1]}"
        if first.child != _NO_CHILD:
            tree = f"childReports[result[{tree}]]{ranges[0]}"
        return self.open(tree, Position(*start))

    def _cases(self, events: Iterator[_Event], start: Position) -> Iterator[Case]:
        """Yields each case as soon as its last field has been parsed."""
        child, suite, index = _NO_CHILD, start.suite - 1, start.case - 1
        case = Case(start, [], None)
        stages: list[str] = []
        cell: Link | None = None
        for path, event, value in events:
            parent, _, name = path.rpartition(".")
            if event == "string" and parent.endswith("cases.item"):
                case.fields[name] = _bounded(name, value)
            elif event == "number" and path.endswith("cases.item.duration"):
                case.seconds = min(float(value), _MAX_SECONDS)
            elif event == "start_map" and parent.endswith("cases"):
                index += 1
                case = Case(Position(child, suite, index), stages, cell)
            elif event == "end_map" and parent.endswith("cases"):
                yield case
            elif event == "start_map" and parent.endswith("flakyFailures"):
                case.was_retried = True
            elif event == "start_map" and parent.endswith("suites"):
                # The suite's cases share this list, because the stages' names may come after the cases.
                stages, suite, index = [], suite + 1, start.case - 1
            elif event == "string" and parent.endswith("enclosingBlockNames"):
                stages.append(value)
            elif event == "start_map" and path == "childReports.item":
                cell, child, suite = None, max(child + 1, start.child), start.suite - 1
            elif event == "string" and path == "childReports.item.child.url":
                # Jenkins names a cell before its tests.
                link = link_to(value)
                cell = link if link and link.cell else None
            elif event == "number" and path == "failCount":
                self.stated_failures = int(value)


def _json_events(response: Response, most_bytes: int, seconds: float) -> Iterator[_Event]:
    """Yields the path, kind and value of each of the parser's events, as the response arrives."""
    events = ijson.sendable_list()
    parser = ijson.parse_coro(events)
    for chunk in response.chunks(most_bytes, seconds):
        parser.send(chunk)
        yield from events
        events.clear()
    parser.close()
    yield from events


def _bounded(name: str, text: str) -> str:
    if name == "errorDetails":
        return shortened_message(text)
    if name in ("errorStackTrace", "stderr", "stdout"):
        return shortened_output(text)
    return text[:_MAX_NAME_CHARACTERS]
