"""What the tables of cases are written in: one moment, a run in each phase, and builders of the rest.

Times in the tables are the manual's figures and not the code's constants, so a changed limit fails a case.
"""

from dataclasses import dataclass, field

import pytest

from bellpull.commands.grammar import Command
from bellpull.messages import Commented, RepoRef
from bellpull.records.observations import Build, Fault, JenkinsSnapshot, QueueItem
from bellpull.records.plan import Plan
from bellpull.records.request import Request
from bellpull.records.run import Cancel, Outcome, Run, Stopping
from bellpull.rules.step import step
from bellpull.rules.stopping import Stop

MINUTE, HOUR, DAY = 60, 3600, 86_400
NOW = 10_000_000
REPO = RepoRef(id=1, name="acme/shop")
SHA, OTHER_SHA = "a" * 40, "b" * 40
JOB, RUN_ID = "shop", "run"


def cases(table):
    """Runs a test once for each named case, which it takes as `case`."""
    return pytest.mark.parametrize("case", table.values(), ids=table)


def item(queue_id=40, **fields):
    return QueueItem(**{"id": queue_id, "job": JOB, "run_id": RUN_ID} | fields)


def build(number=7, **fields):
    url = f"https://jenkins.example/job/{JOB}/{number}/"
    return Build(**{"number": number, "url": url, "run_id": RUN_ID, "started_at": NOW - 100} | fields)


def shows(*found, began=NOW, **fields):
    """A snapshot in which Jenkins has these queue items and builds for the run."""
    items = tuple(entry for entry in found if isinstance(entry, QueueItem))
    builds = tuple(entry for entry in found if isinstance(entry, Build))
    return JenkinsSnapshot(began=began, items=items, builds=builds, **fields)


def fault(cause, detail=""):
    return Fault(cause=cause, detail=detail)


def outcome(kind):
    return Outcome(kind=kind, at=NOW)


def lost(cause, detail=""):
    return Outcome(kind="lost", at=NOW, fault=fault(cause, detail))


def with_plan(run, **settings):
    return run.replace(plan=run.plan.replace(**settings))


def request(*runs, order=1, options=None, partial=False, **fields):
    """A `/bot run` on pull request 1. A higher `order` is a later comment."""
    comment = Commented(repo=REPO, at=order, pull=1, comment_id=order, by_bot=False, body="", url="comment")
    command = Command(verb="run", options=options or {}, partial=partial)
    usual = {"subject": "pull/1", "rank": (order, order), "number": order, "sha": SHA, "base": "main"}
    return Request(trigger=comment, received_at=order, command=command, runs=runs, **usual | fields)


# One run on its way. Its queue item is 40, and its build is 7.
WAITING = Run(pipeline="ci", plan=Plan(job=JOB), sha=SHA, ids=(RUN_ID,), reuse_scope="scope", since=NOW - 100)
TRIGGERING = WAITING.replace(phase="triggering", attempts=1, lease_until=NOW + 10, floor=7)
QUEUED = TRIGGERING.replace(phase="queued", queue_id=40)
BUILDING = QUEUED.replace(phase="building", build=build())
COLLECTING = BUILDING.replace(
    phase="collecting",
    since=NOW - 10,
    build=build(result="SUCCESS"),
    outcome=outcome("passed"),
    collections=1,
)
ENDED = COLLECTING.replace(phase="ended")

KILL = Cancel(cause="kill", at=NOW - 5)
#: A failed run whose pipeline allows one retry after a failure of the infrastructure.
RETRYABLE = with_plan(COLLECTING, infrastructure_retries=1).replace(
    build=build(result="FAILURE"), outcome=outcome("failed")
)


def ended(how, **changes):
    """The changes to a run that ends without a build."""
    return {"phase": "ended", "since": NOW, "outcome": how} | changes


def collecting(how, **changes):
    """The changes to a run that ends with a build, whose details are then asked for."""
    return {"phase": "collecting", "since": NOW, "outcome": how, "collections": 1} | changes


def signalled(*targets, times=1, at=NOW):
    return Stopping(targets=targets, signals=times, last_at=at)


def stop(*builds, items=(), signal="stop"):
    return Stop(queue_ids=items, builds=builds, signal=signal)


@dataclass(frozen=True)
class Step:
    """A run, what is observed of it, every field that one step changes, and every action that it asks for."""

    run: Run
    observed: JenkinsSnapshot | Fault | None
    changes: dict = field(default_factory=dict)
    actions: list = field(default_factory=list)

    def check(self):
        after, actions = step(self.run, self.observed, NOW)
        assert dict(after) == dict(self.run.replace(**self.changes))
        assert actions == self.actions
