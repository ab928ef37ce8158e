"""Which posts a request is due, in what order, and what each asks of the write budget."""

import pytest

from bellpull.commands.grammar import Command
from bellpull.messages import Commented, MergeGroupChanged, PullChanged, RepoRef
from bellpull.records.base import HOUR, Retry
from bellpull.records.plan import Plan
from bellpull.records.posts import (
    POST_RULES,
    CheckKind,
    ReplyKind,
    awaits_early_failure,
    essential_writes_of,
    needs_of_ready_posts,
)
from bellpull.records.request import Post, Request
from bellpull.records.run import Cancel, EarlyReads, Outcome, Run
from bellpull.records.writes import (
    ACKNOWLEDGEMENT,
    COMPLETING_A_CHECK,
    EARLY_NOTICE,
    ESSENTIAL_COMMENT,
    OPENING_A_CHECK,
    UPDATING_A_CHECK,
    WHOLE_CHECK,
)

NOW = 10 * HOUR
REPO = RepoRef(id=1, name="acme/engine")
COMMENT = Commented(repo=REPO, at=0, pull=7, comment_id=1, by_bot=False, body="", url="")
PUSH = PullChanged(repo=REPO, at=0, pull=7, action="synchronize", head="abc", base="main", delivery="d")
MERGE_GROUP = MergeGroupChanged(repo=REPO, at=0, sha="abc", base="main", ref="", destroyed=False, repo_url="")
DONE, DROPPED, UNKNOWN = Post(state="done", id=5), Post(state="dropped"), Post(state="unknown")


def running(pipeline="test"):
    return Run(pipeline=pipeline, plan=Plan(job="job"), sha="abc", since=0, ids=("id",), phase="building")


def ended(kind, pipeline="test", at=NOW, **fields):
    return running(pipeline).replace(phase="ended", outcome=Outcome(kind=kind, at=at)).replace(**fields)


def failing(**fields):
    return running().replace(early_reads=EarlyReads(found_failure=True), **fields)


def request(trigger, *runs, **fields):
    accepted = Request(trigger=trigger, subject=trigger.subject, rank=(0, 1), received_at=0, state="accepted")
    return accepted.replace(pull=trigger.pull, runs=runs, **fields)


def command(*runs, verb="run", **fields):
    return request(COMMENT, *runs, command=Command(verb=verb), **fields)


def checked(*runs, **fields):
    """A push, which makes no comment while all goes well, in a repository with check runs."""
    return request(PUSH, *runs, with_checks=True, **fields)


def noticed(*runs, **posts):
    """An acknowledged command in a repository with early notices."""
    return command(*runs, with_notice=True, posts={"ack": DONE} | posts)


KILL, TIMEOUT = Cancel(cause="kill", at=0), Cancel(cause="deadline", at=0)
OPEN = {"check:test": DONE}

PENDING = {
    "an undecided command": (command(state="received"), []),
    "an ignored command": (command(state="ignored"), []),
    "help or a refusal": (command(state="answered"), ["answer"]),
    "an answer that was posted": (command(state="answered", posts={"answer": DONE}), []),
    "a run under way": (command(running()), ["ack"]),
    "an acknowledged run under way": (command(running(), posts={"ack": DONE}), []),
    "an acknowledgement with no response": (command(running(), posts={"ack": UNKNOWN}), ["ack"]),
    "an acknowledgement that was given up": (command(running(), posts={"ack": DROPPED}), []),
    "a run that ended unacknowledged": (command(ended("passed")), ["ack", "closing"]),
    "a merged acknowledgement": (command(ended("passed"), posts={"ack": Post(state="merged")}), ["closing"]),
    "a build that is still being read": (command(ended("failed", phase="collecting")), ["ack"]),
    "one of two pipelines ended": (command(ended("failed", "lint"), running()), ["ack"]),
    "a kill that waits for Jenkins": (command(verb="kill"), ["ack"]),
    "a kill that is confirmed": (command(verb="kill", killed="killed"), ["ack", "closing"]),
    "an automatic run under way": (request(PUSH, running()), []),
    "an automatic pass": (request(PUSH, ended("passed")), []),
    "an automatic failure": (request(PUSH, ended("failed")), ["closing"]),
    "an automatic failure beside a run under way": (request(PUSH, ended("failed", "lint"), running()), []),
    "an automatic run that built nothing": (request(PUSH, ended("unbuilt")), ["closing"]),
    "an automatic run with no result": (request(PUSH, ended("lost")), ["closing"]),
    "an automatic run aborted in Jenkins": (request(PUSH, ended("aborted")), ["closing"]),
    "an automatic run outdated by a push": (
        request(PUSH, ended("aborted", cancel=Cancel(cause="push", at=0))),
        [],
    ),
    "a failed merge group": (request(MERGE_GROUP.replace(pull=7), ended("failed")), ["closing"]),
    "a failed merge group with no pull request": (request(MERGE_GROUP, ended("failed")), []),
    "a check run to open": (checked(running()), ["check:test"]),
    "a check run that is open": (checked(running(), posts={"check:test": DONE}), []),
    "a check run to complete": (checked(ended("passed"), posts={"check:test": DONE}), ["check-end:test"]),
    "no check run without a build": (checked(ended("untouched", ids=())), []),
    "a failing build": (noticed(failing()), ["notice"]),
    "a failing build without the setting": (command(failing(), posts={"ack": DONE}), []),
    "a second failure": (noticed(ended("failed", "lint"), failing(), notice=DONE), []),
    "a failing build that was killed": (noticed(failing(cancel=KILL), running("lint")), []),
    "a failed pipeline beside one under way": (noticed(ended("failed", "lint"), running()), ["notice"]),
    "a pipeline that ran out of time": (
        noticed(ended("lost", "lint", cancel=TIMEOUT), running()),
        ["notice"],
    ),
    "a killed pipeline with no result": (noticed(ended("lost", "lint", cancel=KILL), running()), []),
    "a pipeline aborted in Jenkins": (noticed(ended("aborted", "lint"), running()), ["notice"]),
    "a failed pipeline that may be retried": (
        noticed(ended("failed", "lint", phase="collecting"), running()),
        [],
    ),
    "a failed pipeline beside one that is being read": (
        noticed(ended("failed", "lint"), ended("passed", phase="collecting")),
        [],
    ),
    "a notice that came too late": (noticed(ended("failed"), notice=Post()), ["closing"]),
    "a notice with no response": (noticed(ended("failed"), notice=UNKNOWN), ["notice", "closing"]),
    "an automatic pass after a notice": (request(PUSH, ended("passed"), posts={"notice": DONE}), ["closing"]),
    "a failing build's open check run": (checked(failing(), posts=OPEN), ["check-early:test"]),
    "a failing build's unopened check run": (checked(failing()), ["check:test"]),
    "an update that came too late": (
        checked(ended("passed"), posts=OPEN | {"check-early:test": Post()}),
        ["check-end:test"],
    ),
    "replies, then each run's check run": (
        command(ended("passed", "lint"), ended("failed"), with_checks=True),
        ["ack", "closing", "check:lint", "check-end:lint", "check:test", "check-end:test"],
    ),
}

#: None is a post that may be settled with no write.
READY = {
    "an answer": (command(state="answered"), [ESSENTIAL_COMMENT]),
    "an acknowledgement": (command(running()), [ACKNOWLEDGEMENT]),
    "an acknowledgement that the closing comment can carry": (command(ended("passed")), [ESSENTIAL_COMMENT]),
    "a closing comment": (command(ended("passed"), posts={"ack": DONE}), [ESSENTIAL_COMMENT]),
    "a closing comment waits while the acknowledgement is sought": (
        command(ended("passed"), posts={"ack": UNKNOWN}),
        [None],
    ),
    "a closing comment waits while the acknowledgement backs off": (
        command(ended("passed"), posts={"ack": Post(retry=Retry(since=NOW, at=NOW + 1))}),
        [],
    ),
    "a notice": (noticed(failing()), [EARLY_NOTICE]),
    "a notice waits for the acknowledgement": (noticed(failing(), ack=Post()), [ACKNOWLEDGEMENT]),
    "the other pipelines may be about to end too": (
        noticed(ended("failed", "lint", NOW - 19), running()),
        [],
    ),
    "the other pipelines run on": (noticed(ended("failed", "lint", NOW - 20), running()), [EARLY_NOTICE]),
    "a closing comment waits for no notice": (
        noticed(ended("failed", at=0), notice=UNKNOWN),
        [None, ESSENTIAL_COMMENT],
    ),
    "updating a check run": (checked(failing(), posts=OPEN), [UPDATING_A_CHECK]),
    "a completion waits for an update that may yet land": (
        checked(ended("passed"), posts=OPEN | {"check-early:test": UNKNOWN}),
        [None],
    ),
    "opening a check run": (checked(running()), [OPENING_A_CHECK]),
    "completing a check run": (checked(ended("passed"), posts={"check:test": DONE}), [COMPLETING_A_CHECK]),
    "a check run that was never opened takes one write": (checked(ended("passed")), [WHOLE_CHECK]),
    "an unopened check run lapses": (checked(ended("passed", at=NOW - HOUR - 1)), [None]),
    "an open check run never lapses": (
        checked(ended("passed", at=0), posts={"check:test": DONE}),
        [COMPLETING_A_CHECK],
    ),
    "a check run waits for no other pipeline's": (
        checked(running("lint"), ended("passed"), posts={"check:test": DONE}),
        [OPENING_A_CHECK, COMPLETING_A_CHECK],
    ),
}

ESSENTIAL = {
    "a command of two pipelines": (command(running("lint"), running()), {"status": 2, "comment": 1}),
    "a partial run": (
        request(COMMENT, running(), command=Command(verb="run", partial=True)),
        {"status": 0, "comment": 1},
    ),
    "an automatic run": (request(PUSH, running()), {"status": 1, "comment": 0}),
    "a run that waits for a maintainer": (request(PUSH, ended("held")), {"status": 0, "comment": 0}),
}

AWAITS = {
    "neither notices nor check runs": (command(running()), False),
    "a notice to come": (noticed(running()), True),
    "a notice that was posted": (noticed(running(), notice=DONE), False),
    "a check run": (checked(running(), posts=OPEN), True),
    "a check run that GitHub refused": (checked(running(), posts={"check:test": DROPPED}), False),
    "a check run that was updated": (checked(running(), posts=OPEN | {"check-early:test": DONE}), False),
}


def test_every_kind_of_post_has_a_row():
    assert set(POST_RULES) == {*ReplyKind, *CheckKind}


@pytest.mark.parametrize(("record", "names"), PENDING.values(), ids=PENDING)
def test_pending_posts(record, names):
    assert record.pending_posts == names


@pytest.mark.parametrize(("record", "needs"), READY.values(), ids=READY)
def test_needs_of_the_posts_that_are_ready(record, needs):
    assert list(needs_of_ready_posts(record, NOW)) == needs


@pytest.mark.parametrize(("record", "awaits"), AWAITS.values(), ids=AWAITS)
def test_whether_an_early_failure_could_lead_to_a_post(record, awaits):
    assert awaits_early_failure(record, record.run("test")) == awaits


@pytest.mark.parametrize(("record", "writes"), ESSENTIAL.values(), ids=ESSENTIAL)
def test_essential_writes(record, writes):
    assert essential_writes_of(record) == writes
