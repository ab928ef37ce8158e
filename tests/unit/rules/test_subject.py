"""What a fresh read of a pull request, and a new request, do to what is known of it."""

from bellpull.messages import PullChanged
from bellpull.records.observations import Pull
from bellpull.records.subject import ALL_PIPELINES, CancelMarker, Head, Subject

from .tables import BUILDING, COLLECTING, ENDED, HOUR, KILL, NOW, REPO, SHA, cases, outcome, request

UPDATED, READ = 500, 600


def pull(**changes):
    usual = Pull(
        number=1, open=True, draft=False, head="A", head_ref="topic", base="main", author="author", title="",
        labels=(), in_fork=False, url="", clone_url="", head_clone_url="", created_at=0,
        updated_at=UPDATED, read_at=READ,
    )  # fmt: skip
    return usual.replace(**changes)


def event(action, head="A", at=400, actor="sender"):
    return PullChanged(
        repo=REPO, pull=1, action=action, head=head, base="main", at=at, actor=actor, delivery=""
    )


KNOWN = Head(sha="A", since=200, changed_at=150, floor=100, pusher="first")
B_WITHOUT_A_PUSHER = Head(sha="B", since=READ, changed_at=UPDATED, floor=150)


# Each case: the head on record, the fresh read, the event that prompted it, and the head afterwards.
@cases({
    "the first read knows of no change": (Head(), pull(), None, Head(sha="A", since=READ)),
    "the same head": (KNOWN, pull(), None, KNOWN),
    "a new head, with no webhook": (KNOWN, pull(head="B"), None, B_WITHOUT_A_PUSHER),
    "a push gives the time and the pusher": (
        KNOWN, pull(head="B"), event("synchronize", "B"),
        Head(sha="B", since=400, changed_at=400, floor=400, pusher="sender"),
    ),
    "a late webhook fills them in": (
        B_WITHOUT_A_PUSHER, pull(head="B"), event("synchronize", "B"),
        Head(sha="B", since=400, changed_at=400, floor=400, pusher="sender"),
    ),
    "opening is no change of head": (
        Head(), pull(), event("opened"), Head(sha="A", since=400, floor=400, pusher="sender")
    ),
    "a fork's owner, and not who opened it, answers for its head": (
        Head(), pull(in_fork=True, head_owner="owner"), event("opened"),
        Head(sha="A", since=400, floor=400, pusher="owner"),
    ),
    "a push to a fork is the pusher's": (
        KNOWN, pull(head="B", in_fork=True, head_owner="owner"), event("synchronize", "B"),
        Head(sha="B", since=400, changed_at=400, floor=400, pusher="sender"),
    ),
    "reopening names no pusher": (KNOWN, pull(), event("reopened"), KNOWN),
    "nor does a push without a sender": (KNOWN, pull(), event("synchronize", actor=None), KNOWN),
    "an old push of the same commit is ignored": (KNOWN, pull(), event("synchronize", at=99), KNOWN),
    "an earlier head's push outdates those before it": (
        KNOWN, pull(), event("synchronize", "B", at=200), KNOWN.replace(floor=200)
    ),
    "pushed away and back: its age and pusher are forgotten": (
        KNOWN, pull(), event("synchronize", "B", at=201),
        Head(sha="A", since=READ, changed_at=UPDATED, floor=201),
    ),
})  # fmt: skip
def test_the_head(case):
    before, fresh, prompt, after = case
    assert before.after(fresh, prompt) == after


NEW = Subject(repo_id=REPO.id, name="pull/1")
TESTED = NEW.replace(head=KNOWN, base="main", base_changed_at=300, auto="done", commanded=("ci",))
HELD = TESTED.replace(auto="held")


@cases({
    "opened": (NEW, pull(), event("opened"), "due"),
    "first read for a comment": (NEW, pull(), None, "unknown"),
    "first read by the search": (NEW, pull(), event("noticed"), "unknown"),
    "first read for an edit": (NEW, pull(), event("edited"), "unknown"),
    "first read for an earlier head's push": (NEW, pull(), event("synchronize", "B"), "unknown"),
    "pushed, even with no webhook": (TESTED, pull(head="B"), None, "due"),
    "the same push again": (TESTED, pull(), event("synchronize"), "done"),
    "held, until the webhook names the pusher": (HELD, pull(), event("synchronize"), "due"),
    "held, and closed": (HELD, pull(open=False), event("closed"), "held"),
    "reopened": (TESTED.replace(open=False), pull(), None, "due"),
    "closed": (TESTED, pull(open=False), None, "done"),
    "out of draft": (TESTED.replace(draft=True), pull(), None, "due"),
    "back to draft": (TESTED, pull(draft=True), None, "done"),
    "retargeted": (TESTED, pull(base="release"), event("edited"), "done"),
    "joined a stack": (TESTED, pull(base="release", stacked=True), None, "due"),
    "still in its stack": (TESTED, pull(stacked=True), None, "done"),
})  # fmt: skip
def test_whether_an_automatic_run_is_due(case):
    before, fresh, prompt, auto = case
    assert before.refreshed(fresh, prompt).auto == auto


@cases({
    "the first read": (NEW, pull(), None, 0),
    "the same base": (TESTED, pull(), None, 300),
    "a new base, with no webhook": (TESTED, pull(base="release"), None, UPDATED),
    "a new base, with its webhook": (TESTED, pull(base="release"), event("edited"), 400),
    "changed and changed back": (TESTED, pull(), event("edited"), 400),
    "an older change's late webhook": (TESTED, pull(), event("edited", at=250), 300),
})  # fmt: skip
def test_when_the_base_changed(case):
    before, fresh, prompt, changed_at = case
    assert before.refreshed(fresh, prompt).base_changed_at == changed_at


@cases({
    "head": pull(head="B"), "base": pull(base="release"), "state": pull(open=False), "draft": pull(draft=True)
})  # fmt: skip
def test_a_refresh_takes_in_the(case):
    assert not TESTED.agrees_with(case)
    assert TESTED.refreshed(case, None).agrees_with(case)


def test_a_command_stands_in_for_the_automatic_run_of_its_own_head_only():
    assert TESTED.refreshed(pull(), None).commanded == ("ci",)
    assert TESTED.refreshed(pull(head="B"), None).commanded == ()


def test_a_draft_and_a_closed_pull_request_wait_for_their_automatic_run():
    due = TESTED.replace(auto="due")
    assert due.awaits_auto_run
    assert not due.replace(draft=True).awaits_auto_run
    assert not due.replace(open=False).awaits_auto_run


PASS, FAILURE = request(ENDED, order=1), request(ENDED.replace(outcome=outcome("failed")), order=2)


@cases({
    "a pass": ([PASS], {"ci main": True}),
    "a newer failure": ([PASS, FAILURE], {"ci main": False}),
    "an older pass that ends later": ([FAILURE, PASS], {"ci main": False}),
    "each base apart": ([PASS, FAILURE.replace(base="release")], {"ci main": True, "ci release": False}),
    "a partial run": ([request(ENDED, partial=True)], {}),
    "an aborted run": ([request(ENDED.replace(outcome=outcome("aborted")))], {}),
    "an unfinished run": ([request(BUILDING)], {}),
})  # fmt: skip
def test_the_results_that_reuse_pipeline_finds(case):
    live, passed = case
    assert {key: result.passed for key, result in NEW.with_results_of(live).results.items()} == passed


def test_a_request_is_live_while_it_may_have_a_build():
    orphaned = ENDED.replace(orphans=(("child", 3),))
    live = [PASS, request(COLLECTING, order=2), request(orphaned, order=3)]
    assert NEW.with_results_of(live).live == ("comment-2", "comment-3")
    assert NEW.with_live_request(request(ENDED.replace(ids=()))) == NEW


def test_the_newest_request_is_the_newest_by_rank():
    subject = NEW.with_live_request(FAILURE).with_live_request(PASS)
    assert subject.newest == {"ci": (FAILURE.rank, FAILURE.id)}
    assert subject.live == (FAILURE.id, PASS.id)


def test_an_unreadable_request_voids_earlier_results_and_is_live_for_72_hours():
    noticed = NEW.with_results_of([PASS]).with_unreadable(["broken"], NOW)
    assert (noticed.results, noticed.live) == ({}, ("broken",))
    passed_since = noticed.with_results_of([PASS])
    assert passed_since.with_unreadable(["broken"], NOW + 72 * HOUR - 1).live == ("broken",)
    expired = passed_since.with_unreadable(["broken"], NOW + 72 * HOUR)
    assert (expired.results, expired.live) == (passed_since.results, ())


# Each case: the kills in order of arrival, as (pipeline, order), and whether run 5 of `ci` is cancelled.
@cases({
    "a newer kill of its pipeline": ([("ci", 6)], True),
    "a newer kill of all": ([(ALL_PIPELINES, 6)], True),
    "a newer kill of another pipeline": ([("lint", 6)], False),
    "an older kill": ([("ci", 4)], False),
    "its own command": ([("ci", 5)], False),
    "an older kill that arrives after a newer": ([("ci", 6), ("ci", 4)], True),
})  # fmt: skip
def test_a_run_that_turns_up_late(case):
    kills, cancelled = case
    subject = NEW
    for pipeline, order in kills:
        subject = subject.with_cancel_marker([pipeline], CancelMarker(rank=(order, 0), sha=SHA, cancel=KILL))
    assert subject.cancel_for("ci", (5, 0)) == (KILL if cancelled else None)
