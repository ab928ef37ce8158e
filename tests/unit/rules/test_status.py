"""The status of a commit: who claims it, and whose claim decides."""

from bellpull.messages import PullChanged
from bellpull.records.commit import Commit
from bellpull.records.subject import Head, Subject
from bellpull.rules.status import StatusCandidate, deciding_candidate

from .tables import (
    BUILDING,
    COLLECTING,
    ENDED,
    OTHER_SHA,
    QUEUED,
    REPO,
    RETRYABLE,
    SHA,
    WAITING,
    build,
    cases,
    outcome,
    request,
    with_plan,
)


def ended_as(kind):
    return ENDED.replace(outcome=outcome(kind))


PASSED, FAILED, ABORTED, HELD = map(ended_as, ["passed", "failed", "aborted", "held"])


def candidate(run, order=1, **subject):
    """An open pull request whose head is the commit, unless `subject` says otherwise."""
    usual = Subject(repo_id=REPO.id, name=f"pull/{order}", head=Head(sha=SHA), base="main")
    return StatusCandidate(usual.replace(**subject), request(run, order=order), run)


@cases({
    "waiting": (candidate(WAITING), "pending"),
    "building": (candidate(BUILDING), "pending"),
    "held for a maintainer": (candidate(HELD), "pending"),
    "passed": (candidate(PASSED), "success"),
    "passed, and not yet read": (candidate(COLLECTING), "success"),
    "skipped": (candidate(ended_as("skipped")), "success"),
    "reused": (candidate(ended_as("reused")), "success"),
    "no path touched": (candidate(ended_as("untouched")), "success"),
    "failed": (candidate(FAILED), "failure"),
    "failed, and perhaps to be retried": (candidate(RETRYABLE), "pending"),
    "failed, and not retried after all": (candidate(RETRYABLE.replace(phase="ended")), "failure"),
    "aborted": (candidate(ABORTED), "error"),
    "not built": (candidate(ended_as("unbuilt")), "error"),
    "lost": (candidate(ended_as("lost")), "error"),
    "passed on another base": (candidate(PASSED, base="release"), "pending"),
    "failed on another base": (candidate(FAILED, base="release"), "pending"),
})  # fmt: skip
def test_the_state_of_one_candidate(case):
    given, state = case
    assert given.state == state


@cases({
    "queued": (QUEUED, "waiting"),
    "building": (BUILDING, "running"),
    "waiting for a retry": (WAITING.replace(retried=(build(),)), "running"),
})  # fmt: skip
def test_progress_never_goes_back(case):
    run, progress = case
    assert run.progress == progress


MOVED_ON = Head(sha=OTHER_SHA)


@cases({
    "a failure beats a newer error": (candidate(FAILED, 1), candidate(ABORTED, 2)),
    "an error beats a newer build": (candidate(ABORTED, 1), candidate(BUILDING, 2)),
    "a build beats a newer pass": (candidate(BUILDING, 1), candidate(PASSED, 2)),
    "a changed base beats a newer pass": (candidate(PASSED, 1, base="release"), candidate(PASSED, 2)),
    "of two alike, the newer wins": (candidate(PASSED, 2), candidate(PASSED, 1)),
    "a closed pull request gives way": (candidate(PASSED, 1), candidate(FAILED, 2, open=False)),
    "so does one with another head": (candidate(PASSED, 1), candidate(FAILED, 2, head=MOVED_ON)),
    "so does an outsider's, which ran nothing": (candidate(PASSED, 1), candidate(HELD, 2)),
    "but not to a closed one's pass": (candidate(HELD, 1), candidate(PASSED, 2, open=False)),
    "on nobody's head, the newest wins": (candidate(PASSED, 2, open=False), candidate(FAILED, 1, open=False)),
    "a merged group's error never counts": (
        candidate(PASSED, 1, open=False), candidate(ABORTED, 2, open=False, merged=True)
    ),
    "a merged group's failure does": (
        candidate(FAILED, 2, open=False, merged=True), candidate(PASSED, 1, open=False)
    ),
})  # fmt: skip
def test_who_decides_a_shared_commit(case):
    winner, loser = case
    assert deciding_candidate([winner, loser]) is winner
    assert deciding_candidate([loser, winner]) is winner


@cases({"no claims": [], "only a merged group's error": [candidate(ABORTED, open=False, merged=True)]})
def test_nobody_decides(case):
    assert deciding_candidate(case) is None


def automatic(run, order):
    push = PullChanged(
        repo=REPO, at=order, pull=1, action="synchronize", head=SHA, base="main", delivery=str(order)
    )
    return request(run, order=order).replace(trigger=push)


FIRST, SECOND = request(WAITING, order=1), request(WAITING, order=2)


@cases({
    "the newer command": ([FIRST, SECOND], ["comment-2"]),
    "a partial run claims nothing": ([FIRST, request(WAITING, order=2, partial=True)], ["comment-1"]),
    "each pull request has a claim": ([FIRST, SECOND.replace(subject="pull/2")], ["comment-1", "comment-2"]),
    "each context has a claim": (
        [FIRST, request(with_plan(WAITING, context="lint"), order=2)], ["comment-1", "comment-2"]
    ),
    "contexts ignore letter case": (
        [FIRST, request(with_plan(WAITING, context="CI/Jenkins"), order=2)], ["comment-2"]
    ),
    "a newer automatic build beats a command": ([FIRST, automatic(WAITING, 2)], ["synchronize-2"]),
    "a held run does not": ([FIRST, automatic(HELD, 2)], ["comment-1"]),
    "nor do untouched paths": ([FIRST, automatic(ended_as("untouched"), 2)], ["comment-1"]),
    "untouched paths beat a held run": (
        [automatic(ended_as("untouched"), 1), automatic(HELD, 2)], ["synchronize-1"]
    ),
})  # fmt: skip
def test_claims_whatever_the_order_of_arrival(case):
    requests, claimants = case
    for arrivals in (requests, reversed(requests)):
        commit = Commit(repo=REPO, sha=SHA)
        for arrival in arrivals:
            commit = commit.with_claims_of(arrival)
        assert sorted(claim.request for claim in commit.claims) == claimants
