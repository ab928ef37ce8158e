"""The step function. A case that lists no changes and no actions expects the run to be left alone."""

from bellpull.records.run import Cancel, Reuse
from bellpull.rules import step
from bellpull.rules.step import Collect, Start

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
    OTHER_SHA,
    QUEUED,
    RETRYABLE,
    RUN_ID,
    SHA,
    TRIGGERING,
    WAITING,
    Step,
    build,
    cases,
    collecting,
    ended,
    fault,
    item,
    lost,
    outcome,
    shows,
    signalled,
    stop,
    with_plan,
)

READ = Collect(give_up=False)
RUNNING, PASSED = build(), build(result="SUCCESS")
DOWN, REFUSED = fault("unreachable"), fault("credentials")
NOT_ANSWERING = {"wait_reason": "Jenkins is not answering"}
MISSING = {"missing_since": NOW}
WATCHED = {"watch_until": NOW + 15 * MINUTE}
STARTED = {"phase": "building", "since": NOW, "build": RUNNING}
FINISHED = collecting(outcome("passed"), build=PASSED)
STOPS_ITEM = {"stopping": signalled(40)} | WATCHED
STOPS_BUILD_8 = {"stopping": signalled((JOB, 8))} | WATCHED


@cases({
    "waiting, not polled": Step(WAITING, None, actions=[Start()]),
    "waiting, nothing there": Step(WAITING, shows(), actions=[Start()]),
    "waiting, a late item": Step(WAITING, shows(item()), {"phase": "queued", "queue_id": 40}),
    "waiting, a late build": Step(WAITING, shows(RUNNING), STARTED),
    "waiting, a finished build": Step(WAITING, shows(PASSED), FINISHED, [READ]),
    "waiting, Jenkins down": Step(WAITING, DOWN, NOT_ANSWERING),
    "waiting, refused": Step(WAITING, REFUSED, ended(lost("credentials"))),

    "triggering, not polled": Step(TRIGGERING, None),
    "triggering, nothing there": Step(TRIGGERING, shows()),
    "triggering, an item": Step(TRIGGERING, shows(item()), {"phase": "queued", "queue_id": 40}),
    "triggering, a build": Step(TRIGGERING, shows(RUNNING), STARTED),
    "triggering, a finished build": Step(TRIGGERING, shows(PASSED), FINISHED, [READ]),
    "triggering, Jenkins down": Step(TRIGGERING, DOWN, NOT_ANSWERING),
    "triggering, refused": Step(TRIGGERING, REFUSED, MISSING),

    "queued, not polled": Step(QUEUED, None),
    "queued, nothing there": Step(QUEUED, shows(), MISSING),
    "queued, its item": Step(QUEUED, shows(item())),
    "queued, a build": Step(QUEUED, shows(RUNNING), STARTED),
    "queued, a finished build": Step(QUEUED, shows(PASSED), FINISHED, [READ]),
    "queued, Jenkins down": Step(QUEUED, DOWN),
    "queued, refused": Step(QUEUED, REFUSED, MISSING),

    "building, not polled": Step(BUILDING, None),
    "building, nothing there": Step(BUILDING, shows(), MISSING),
    "building, only an item": Step(BUILDING, shows(item()), MISSING | STOPS_ITEM, [stop(items=(40,))]),
    "building, its build": Step(BUILDING, shows(RUNNING)),
    "building, its finished build": Step(BUILDING, shows(PASSED), FINISHED, [READ]),
    "building, Jenkins down": Step(BUILDING, DOWN),
    "building, refused": Step(BUILDING, REFUSED, MISSING),

    "collecting, not polled": Step(COLLECTING, None),
    "collecting, nothing there": Step(COLLECTING, shows()),
    "collecting, a stray item": Step(COLLECTING, shows(item()), STOPS_ITEM, [stop(items=(40,))]),
    "collecting, a stray build": Step(COLLECTING, shows(build(8)), STOPS_BUILD_8, [stop((JOB, 8))]),
    "collecting, its finished build": Step(COLLECTING, shows(PASSED)),
    "collecting, Jenkins down": Step(COLLECTING, DOWN),
    "collecting, refused": Step(COLLECTING, REFUSED),

    "ended, not polled": Step(ENDED, None),
    "ended, nothing there": Step(ENDED, shows()),
    "ended, a stray item": Step(ENDED, shows(item()), STOPS_ITEM, [stop(items=(40,))]),
    "ended, a stray build": Step(ENDED, shows(build(8)), STOPS_BUILD_8, [stop((JOB, 8))]),
    "ended, another result": Step(ENDED, shows(build(result="FAILURE"))),
    "ended, Jenkins down": Step(ENDED, DOWN),
    "ended, refused": Step(ENDED, REFUSED),
})  # fmt: skip
def test_every_phase_against_every_observation(case):
    case.check()


IN_LINE = WAITING.replace(wait_reason="in line for a free slot")
LEASE_OVER = TRIGGERING.replace(lease_until=NOW - 1)
BACK_TO_WAITING = {"phase": "waiting"} | WATCHED


@cases({
    "a delayed run does not start early": Step(WAITING.replace(not_before=NOW + 1), None),
    "a delayed run starts on time": Step(WAITING.replace(not_before=NOW), None, actions=[Start()]),
    "a killed run never starts": Step(WAITING.replace(cancel=KILL), None, ended(outcome("aborted"))),
    "an outage does not hide that it waits for a slot": Step(IN_LINE, DOWN),
    "a retry first stops what its earlier attempt left": Step(
        WAITING.replace(ids=(RUN_ID, "retry")), shows(build(8)), STOPS_BUILD_8, [stop((JOB, 8))]
    ),
    "absence proves nothing if the poll began within the lease": Step(LEASE_OVER, shows(began=NOW - 1)),
    "absence after the lease allows another trigger": Step(
        LEASE_OVER, shows(), BACK_TO_WAITING | {"not_before": NOW + 2}
    ),
    "the delay doubles with each trigger": Step(
        LEASE_OVER.replace(attempts=4), shows(), BACK_TO_WAITING | {"not_before": NOW + 16}
    ),
    "the fifth trigger is the last": Step(
        LEASE_OVER.replace(attempts=5), shows(), ended(lost("not-started"), not_before=NOW + 32) | WATCHED
    ),
    "a killed run is not blamed for its last trigger": Step(
        LEASE_OVER.replace(attempts=5, cancel=KILL),
        shows(),
        ended(outcome("aborted"), not_before=NOW + 32) | WATCHED,
    ),
})  # fmt: skip
def test_starting(case):
    case.check()


@cases({
    "Jenkins's first reason for the wait is taken": Step(
        QUEUED, shows(item(why="No agent")), {"wait_reason": "No agent"}
    ),
    "a reworded reason is ignored": Step(QUEUED.replace(wait_reason="No agent"), shows(item(why="Busy"))),
    "Jenkins's reason replaces one from before the queue": Step(
        TRIGGERING.replace(**NOT_ANSWERING),
        shows(item(why="Busy")),
        {"phase": "queued", "queue_id": 40, "wait_reason": "Busy"},
    ),
    "of two items, it keeps the one that it knows": Step(
        QUEUED, shows(item(39), item(40)), {"stopping": signalled(39)} | WATCHED, [stop(items=(39,))]
    ),
    "of two builds, it takes the first": Step(
        QUEUED, shows(build(8), RUNNING), STARTED | STOPS_BUILD_8, [stop((JOB, 8))]
    ),
    "another build's pass is not its own": Step(BUILDING, shows(build(6, result="SUCCESS"), RUNNING)),
    "an earlier attempt's result is not the retry's": Step(
        TRIGGERING.replace(ids=(RUN_ID, "retry")), shows(build(6, result="FAILURE"))
    ),
    "an item that was cancelled in Jenkins aborts it": Step(
        QUEUED, shows(cancelled=True), ended(outcome("aborted"))
    ),
})  # fmt: skip
def test_following(case):
    case.check()


def judged(result, expected, revisions=(), recorded=(), **settings):
    """A build finishes with this result, having checked out these revisions."""
    changes = collecting(expected, build=build(result=result, revisions=recorded))
    finished = build(result=result, revisions=revisions)
    return Step(with_plan(BUILDING, **settings), shows(finished), changes, [READ])


WRONG_COMMIT = lost("wrong-commit", "bbbbbbb")


@cases({
    "SUCCESS passes": judged("SUCCESS", outcome("passed")),
    "FAILURE fails": judged("FAILURE", outcome("failed")),
    "UNSTABLE fails": judged("UNSTABLE", outcome("failed")),
    "UNSTABLE passes where the pipeline says so": judged("UNSTABLE", outcome("passed"), unstable_passes=True),
    "FAILURE fails even there": judged("FAILURE", outcome("failed"), unstable_passes=True),
    "ABORTED is aborted": judged("ABORTED", outcome("aborted")),
    "NOT_BUILT is no result": judged("NOT_BUILT", outcome("unbuilt")),
    "the commit is not checked unasked": judged("SUCCESS", outcome("passed"), (OTHER_SHA,)),
    "verified: a pass of the commit, whose other revisions are dropped": judged(
        "SUCCESS", outcome("passed"), (OTHER_SHA, SHA), recorded=(SHA,), verify_commit=True
    ),
    "verified: another commit passes": judged("SUCCESS", WRONG_COMMIT, (OTHER_SHA,), verify_commit=True),
    "verified: another commit fails": judged("FAILURE", WRONG_COMMIT, (OTHER_SHA,), verify_commit=True),
    "verified: a pass with no checkout": judged("SUCCESS", lost("wrong-commit"), verify_commit=True),
    "verified: a failure before the checkout": judged("FAILURE", outcome("failed"), verify_commit=True),
    "a build that Bellpull tried to stop proves nothing": Step(
        BUILDING.replace(cancel=KILL, interrupted=True),
        shows(PASSED),
        collecting(outcome("aborted"), build=PASSED),
        [READ],
    ),
    "a build that ended before the kill reached it keeps its result": Step(
        BUILDING.replace(cancel=KILL), shows(PASSED), FINISHED, [READ]
    ),
})  # fmt: skip
def test_judging_a_finished_build(case):
    case.check()


def missing(run, seconds):
    return run.replace(missing_since=NOW - seconds)


def given_up(cause):
    return collecting(lost(cause)) | WATCHED


@cases({
    "a build is missing for under a minute": Step(missing(BUILDING, 59), shows()),
    "a build is missing for a minute": Step(missing(BUILDING, 60), shows(), given_up("vanished"), [READ]),
    "the minute is judged by when the poll began": Step(missing(BUILDING, 60), shows(began=NOW - 1)),
    "a build comes back": Step(missing(BUILDING, 60), shows(RUNNING), {"missing_since": None}),
    "an item comes back": Step(missing(QUEUED, 60), shows(item()), {"missing_since": None}),
    "an item is missing for a minute": Step(missing(QUEUED, 60), shows(), ended(lost("vanished")) | WATCHED),
    "a killed run's item is missing": Step(
        missing(QUEUED, 60).replace(cancel=KILL), shows(), ended(outcome("aborted")) | WATCHED
    ),
    "a killed run's build is missing, and may run on": Step(
        missing(BUILDING, 60).replace(cancel=KILL), shows(), given_up("vanished"), [READ]
    ),
    "the job is gone for under a minute": Step(missing(BUILDING, 59), fault("no-job")),
    "the job is gone for a minute": Step(missing(BUILDING, 60), fault("no-job"), given_up("no-job"), [READ]),
    "credentials are refused for under ten minutes": Step(missing(BUILDING, 599), REFUSED),
    "credentials are refused for ten minutes": Step(
        missing(BUILDING, 600), REFUSED, given_up("credentials"), [READ]
    ),
    "the server is unknown for under ten minutes": Step(missing(BUILDING, 599), fault("no-server")),
    "a killed run's server is unknown for a minute": Step(
        missing(BUILDING, 60).replace(cancel=KILL), fault("no-server"), given_up("no-server"), [READ]
    ),
    "an outage alone ends nothing": Step(missing(BUILDING, DAY), DOWN),
})  # fmt: skip
def test_losing_sight_of_a_build(case):
    case.check()


OUT_OF_TIME = Cancel(cause="deadline", at=NOW)
KILLED_AN_HOUR_AGO = BUILDING.replace(cancel=KILL.replace(at=NOW - HOUR - 1), interrupted=True)


@cases({
    "a run may wait for 24 hours": Step(QUEUED.replace(since=NOW - 24 * HOUR), shows(item())),
    "after that a waiting run ends": Step(
        WAITING.replace(since=NOW - 24 * HOUR - 1), None, ended(lost("out-of-time"), cancel=OUT_OF_TIME)
    ),
    "after that a queue item is cancelled": Step(
        QUEUED.replace(since=NOW - 24 * HOUR - 1),
        shows(item()),
        {"cancel": OUT_OF_TIME, "stopping": signalled(40)},
        [stop(items=(40,))],
    ),
    "a build may take 48 hours": Step(BUILDING.replace(since=NOW - 48 * HOUR), shows(RUNNING)),
    "after that it is stopped": Step(
        BUILDING.replace(since=NOW - 48 * HOUR - 1),
        shows(RUNNING),
        {"cancel": OUT_OF_TIME, "interrupted": True, "stopping": signalled((JOB, 7))},
        [stop((JOB, 7))],
    ),
    "a build that was stopped for its time has no result": Step(
        BUILDING.replace(cancel=OUT_OF_TIME, interrupted=True),
        shows(PASSED),
        collecting(lost("out-of-time"), build=PASSED),
        [READ],
    ),
    "a result that is found after the deadline counts": Step(
        BUILDING.replace(since=NOW - 49 * HOUR), shows(PASSED), FINISHED, [READ]
    ),
    "a kill waits an hour for Jenkins": Step(BUILDING.replace(cancel=KILL.replace(at=NOW - HOUR)), DOWN),
    "after that it is given up": Step(KILLED_AN_HOUR_AGO, DOWN, given_up("unstoppable"), [READ]),
    "so is a build that has outlived every signal": Step(
        KILLED_AN_HOUR_AGO.replace(stopping=signalled((JOB, 7), times=4)),
        shows(RUNNING),
        given_up("unstoppable"),
        [READ],
    ),
    "but not before the last signal has had its time": Step(
        KILLED_AN_HOUR_AGO.replace(stopping=signalled((JOB, 7), times=3)), shows(RUNNING)
    ),
    "a run that never started is not unstoppable": Step(
        IN_LINE.replace(cancel=KILLED_AN_HOUR_AGO.cancel), DOWN, ended(outcome("aborted"))
    ),
})  # fmt: skip
def test_deadlines(case):
    case.check()


@cases({
    "a reader has 45 seconds": Step(COLLECTING.replace(since=NOW - 44), None),
    "then the build is read again": Step(
        COLLECTING.replace(since=NOW - 45), None, {"collections": 2, "since": NOW}, [READ]
    ),
    "after two tries the run does without details": Step(
        COLLECTING.replace(since=NOW - 45, collections=2),
        None,
        {"collections": 3, "since": NOW},
        [Collect(give_up=True)],
    ),
})  # fmt: skip
def test_collecting(case):
    case.check()


def overdue(seconds, how=ENDED.outcome, **fields):
    """An ended run whose watch for strays should have been over this long ago."""
    return ENDED.replace(outcome=how, watch_until=NOW - seconds, **fields)


UNWATCHED = {"watch_until": None, "orphans": ()}


@cases({
    "an outage prolongs the watch by seven days": Step(overdue(7 * DAY), DOWN),
    "and no longer": Step(overdue(7 * DAY + 1, orphans=(("child", 3),)), DOWN, UNWATCHED),
    "a missing job ends the watch if nothing can still run": Step(overdue(1), fault("no-job"), UNWATCHED),
    "or else prolongs it while a build could last": Step(overdue(48 * HOUR, lost("no-job")), fault("no-job")),
    "and not beyond": Step(overdue(48 * HOUR + 1, lost("no-server")), fault("no-server"), UNWATCHED),
})  # fmt: skip
def test_watching_an_ended_run_through_a_fault(case):
    case.check()


REUSE = Reuse(build=3, stages=("Build",))
LEASED = {"phase": "triggering", "lease_until": NOW + 75}


@cases({
    "a lease counts as a trigger, and notes what is reused": (
        step.with_trigger_lease(WAITING, 7, REUSE, NOW),
        WAITING.replace(**LEASED, attempts=1, floor=7, reuse=REUSE),
    ),
    "a second lease keeps the lowest build number, since the first trigger may land": (
        step.with_trigger_lease(WAITING.replace(attempts=1, floor=7), 9, None, NOW),
        WAITING.replace(**LEASED, attempts=2, floor=7),
    ),
    "an answered trigger is queued": (step.after_trigger(TRIGGERING.replace(**NOT_ANSWERING), 40), QUEUED),
    "an undelivered trigger is not counted": (
        step.after_trigger_not_delivered(TRIGGERING, NOW, in_doubt=False),
        TRIGGERING.replace(phase="waiting", attempts=0, **NOT_ANSWERING),
    ),
    "one that may have been delivered is watched for": (
        step.after_trigger_not_delivered(TRIGGERING, NOW, in_doubt=True),
        TRIGGERING.replace(phase="waiting", attempts=0, **NOT_ANSWERING, **WATCHED),
    ),
    "a fault does not replace an outcome": (step.end_without_result(ENDED, REFUSED, NOW), ENDED),
    "orphans are watched after their parent has been read": (
        step.after_collection(COLLECTING, NOW, orphans=(("child", 3),)),
        ENDED.replace(since=NOW, orphans=(("child", 3),), watch_until=NOW),
    ),
})  # fmt: skip
def test_what_an_action_does_to_the_run(case):
    after, expected = case
    assert after == expected


def test_a_failure_of_the_infrastructure_starts_the_run_afresh_under_a_new_id():
    failed = RETRYABLE.replace(picks_stages=True, **WATCHED)
    assert step.after_collection(failed, NOW, infrastructure_only=True) == WAITING.replace(
        plan=failed.plan,
        picks_stages=True,
        ids=(RUN_ID, "run-retry1"),
        since=NOW,
        floor=7,
        retried=(failed.build,),
        **WATCHED,
    )


@cases({
    "something else failed too": (RETRYABLE, False),
    "the pipeline allows no retries": (with_plan(RETRYABLE, infrastructure_retries=0), True),
    "the retries are used up": (RETRYABLE.replace(retried=(build(6),)), True),
    "the run was killed": (RETRYABLE.replace(cancel=KILL), True),
    "the build was aborted": (RETRYABLE.replace(outcome=outcome("aborted")), True),
})  # fmt: skip
def test_there_is_no_retry_if(case):
    run, infrastructure_only = case
    assert step.after_collection(run, NOW, infrastructure_only) == run.replace(phase="ended", since=NOW)
