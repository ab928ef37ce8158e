"""Stopping builds, ever more firmly, and knowing when nothing of a run is left in Jenkins."""

from bellpull.records.observations import Origin

from .tables import (
    BUILDING,
    COLLECTING,
    DAY,
    ENDED,
    HOUR,
    JOB,
    KILL,
    MINUTE,
    NOW,
    QUEUED,
    RETRYABLE,
    WAITING,
    Step,
    build,
    cases,
    item,
    lost,
    shows,
    signalled,
    stop,
)

OWN, STRAY, CHILD = (JOB, 7), (JOB, 8), ("child", 3)
KILLED = BUILDING.replace(cancel=KILL)
WATCHED = {"watch_until": NOW + 15 * MINUTE}


def ignoring(signals, seconds_ago):
    """A killed run whose build has been sent this many signals."""
    return KILLED.replace(interrupted=True, stopping=signalled(OWN, times=signals, at=NOW - seconds_ago))


def sends(signal, run, times):
    changes = {"interrupted": True, "stopping": signalled(OWN, times=times)}
    return Step(run, shows(build()), changes, [stop(OWN, signal=signal)])


@cases({
    "a kill cancels a queue item": Step(
        QUEUED.replace(cancel=KILL), shows(item()), {"stopping": signalled(40)}, [stop(items=(40,))]
    ),
    "a kill sends stop to a build": sends("stop", KILLED, times=1),
    "a signal has a minute to work": Step(ignoring(1, seconds_ago=59), shows(build())),
    "term follows stop": sends("term", ignoring(1, seconds_ago=60), times=2),
    "kill follows term": sends("kill", ignoring(2, seconds_ago=60), times=3),
    "then it begins again": sends("stop", ignoring(3, seconds_ago=60), times=4),
    "a new target gets stop, and at once": Step(
        ignoring(2, seconds_ago=1),
        shows(build(), build(8)),
        {"stopping": signalled(OWN, STRAY)} | WATCHED,
        [stop(OWN, STRAY)],
    ),
    "a target that has gone does not set the others back": sends(
        "term", KILLED.replace(stopping=signalled(OWN, STRAY, at=NOW - 60)), times=2
    ),
    "a second build is stopped, and the run's own is spared": Step(
        BUILDING, shows(build(), build(8)), {"stopping": signalled(STRAY)} | WATCHED, [stop(STRAY)]
    ),
    "the signals are forgotten once nothing is left": Step(
        BUILDING.replace(stopping=signalled(STRAY)),
        shows(build(), build(8, result="ABORTED")),
        {"stopping": None},
    ),
})  # fmt: skip
def test_signals(case):
    case.check()


def watched_until(when, **fields):
    return ENDED.replace(watch_until=when, **fields)


UNWATCHED = {"watch_until": None}
QUEUED_CHILD = item(41, job="child", origin=Origin(upstream=(OWN,)))


@cases({
    "a poll that began during the watch does not end it": Step(watched_until(NOW - 1), shows(began=NOW - 1)),
    "an empty poll after the watch ends it": Step(watched_until(NOW - 1), shows(), UNWATCHED),
    "a stray is stopped for seven days": Step(
        watched_until(NOW - 7 * DAY), shows(build(8)), {"stopping": signalled(STRAY)}, [stop(STRAY)]
    ),
    "and then left": Step(watched_until(NOW - 7 * DAY - 1), shows(orphans=(CHILD,)), UNWATCHED),
    "an orphan is stopped and watched": Step(
        ENDED,
        shows(orphans=(CHILD,)),
        {"orphans": (CHILD,), "watch_until": NOW, "stopping": signalled(CHILD)},
        [stop(CHILD)],
    ),
    "a queued child is cancelled, and may yet start": Step(
        ENDED,
        shows(QUEUED_CHILD),
        {"children_in_doubt": True, "watch_until": NOW, "stopping": signalled(41)},
        [stop(items=(41,))],
    ),
    "unread children are watched for as long as a build could last": Step(
        watched_until(NOW - 48 * HOUR), shows(children_unread=True), {"children_in_doubt": True}
    ),
    "and no longer": Step(
        watched_until(NOW - 48 * HOUR - 1, children_in_doubt=True), shows(children_unread=True), UNWATCHED
    ),
    "one poll without children ends the watch": Step(
        watched_until(NOW - 1, orphans=(CHILD,), children_in_doubt=True),
        shows(),
        UNWATCHED | {"orphans": (), "children_in_doubt": False},
    ),
})  # fmt: skip
def test_strays_and_children(case):
    case.check()


HOLDS_SLOT, MAY_RUN, POLLED, SETTLED = "needs_slot", "may_still_run", "needs_polling", "settled"


@cases({
    "waiting": (WAITING, {HOLDS_SLOT, MAY_RUN}),
    "being stopped": (KILLED, {HOLDS_SLOT, MAY_RUN, POLLED}),
    "finished, and being read": (COLLECTING, set()),
    "failed, and perhaps to be retried": (RETRYABLE, {HOLDS_SLOT, MAY_RUN}),
    "ended": (ENDED, {SETTLED}),
    "ended, and watched for a late trigger": (watched_until(NOW), {POLLED}),
    "it left an orphan": (watched_until(NOW, orphans=(CHILD,)), {HOLDS_SLOT, MAY_RUN, POLLED}),
    "it may have left children": (watched_until(NOW, children_in_doubt=True), {MAY_RUN, POLLED}),
    "its build cannot be stopped": (
        watched_until(NOW, outcome=lost("unstoppable")), {HOLDS_SLOT, MAY_RUN, POLLED}
    ),
    "the same, after the watch": (ENDED.replace(outcome=lost("unstoppable")), {SETTLED}),
    "its job is missing": (watched_until(NOW, outcome=lost("no-job")), {MAY_RUN, POLLED}),
    "its build vanished": (watched_until(NOW, outcome=lost("vanished")), {MAY_RUN, POLLED}),
    "its queue item vanished": (watched_until(NOW, outcome=lost("vanished"), build=None), {POLLED}),
})  # fmt: skip
def test_what_a_run_may_have_left_in_jenkins(case):
    run, expected = case
    assert {name for name in (HOLDS_SLOT, MAY_RUN, POLLED, SETTLED) if getattr(run, name)} == expected
