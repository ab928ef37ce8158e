"""The rules of multibranch jobs: whose a build is, what it must declare, and how a run waits and ends."""

from bellpull.commands.flags import BUILT_IN_FLAGS
from bellpull.config import Pipeline
from bellpull.config.templates import DEFAULT_PARAMETERS
from bellpull.records.run import Cancel
from bellpull.rules.branch_jobs import after_job_not_found, branch_job_name, required_parameters
from bellpull.rules.ownership import Candidate, Ownership, ownership
from bellpull.rules.step import Collect

from . import tables
from .tables import (
    JOB,
    KILL,
    MINUTE,
    NOW,
    OTHER_SHA,
    RUN_ID,
    SHA,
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


def on_branch_job(run, attempt_floor=7):
    return with_plan(run, project="project", verify_commit=True).replace(attempt_floor=attempt_floor)


WAITING = on_branch_job(tables.WAITING, attempt_floor=0)
TRIGGERING, QUEUED, BUILDING = map(on_branch_job, (tables.TRIGGERING, tables.QUEUED, tables.BUILDING))
WATCHED = BUILDING.replace(watch_until=NOW + 60)
KILLED_AND_WATCHED = TRIGGERING.replace(phase="ended", outcome=outcome("aborted"), watch_until=NOW + 60)

OWN, SHARED, STRAY = Ownership(RUN_ID), Ownership(RUN_ID, shared=True), Ownership(None)


def queued(queue_id=40, **fields):
    return Candidate(**{"queue_id": queue_id, "asked_by_us": True} | fields)


def started(number=7, queue_id=40, **fields):
    return queued(queue_id, **{"number": number, "started_at": NOW - 100} | fields)


OWNERSHIP = {
    "its queue item": (QUEUED, queued(), [], OWN),
    "the build of its queue item": (QUEUED, started(), [], OWN),
    "its item, which Jenkins asked for too": (QUEUED, queued(asked_by_others=True), [], SHARED),
    "its queue id, reused for someone else's item": (QUEUED, queued(asked_by_us=False), [], None),
    "its queue id, reused for another run's item": (QUEUED, queued(run_id="other"), [], None),
    "its queue id, on a build from before its trigger": (QUEUED, started(6), [], None),
    "its build's number, in a job made anew": (BUILDING, started(started_at=NOW), [], None),
    "another build of ours, while no trigger is lost": (BUILDING, started(8, 41), [], None),
    "a build with its id": (TRIGGERING, started(run_id=RUN_ID), [], OWN),
    "a rebuild with its id": (BUILDING, started(8, 41, run_id=RUN_ID, repeats_a_build=True), [], None),
    "lost response: our user's item": (TRIGGERING, queued(), [], OWN),
    "lost response: our user's build": (TRIGGERING, started(), [], OWN),
    "lost response: someone else's build": (TRIGGERING, started(asked_by_us=False), [], None),
    "lost response: a rebuild": (TRIGGERING, started(repeats_a_build=True), [], None),
    "lost response: an earlier attempt's build": (TRIGGERING.replace(attempt_floor=8), started(), [], STRAY),
    "lost response: a build without the run's flags": (
        TRIGGERING.replace(required_parameters=("BOT_RUN_ID",)),
        started(),
        [],
        STRAY,
    ),
    "a late trigger's second build": (WATCHED, started(8, 41), [], STRAY),
    "killed: a late trigger's build": (KILLED_AND_WATCHED, started(), [], STRAY),
    "killed: its successor's build": (KILLED_AND_WATCHED, started(), [BUILDING], None),
    "killed: what its successor is looking for": (KILLED_AND_WATCHED, queued(), [TRIGGERING], None),
    "killed: the build of a successor that is killed too": (
        KILLED_AND_WATCHED,
        started(),
        [BUILDING.replace(cancel=KILL)],
        STRAY,
    ),
    "killed: its item, which another run joined": (QUEUED.replace(cancel=KILL), queued(), [QUEUED], SHARED),
}


@cases(OWNERSHIP)
def test_ownership(case):
    run, candidate, other_runs, expected = case
    assert ownership(run, candidate, lambda: other_runs) == expected


def mismatch(cause, detail=""):
    return Cancel(cause="mismatch", at=NOW, fault=fault(cause, detail))


STOPPED = {"interrupted": True, "stopping": signalled((JOB, 7))}
STEPS = {
    "the commit does not show yet": Step(BUILDING, shows(build())),
    "the commit shows, and is recorded": Step(
        BUILDING, shows(build(revisions=(SHA,))), {"build": build(revisions=(SHA,))}
    ),
    "another commit shows": Step(
        BUILDING,
        shows(build(revisions=(OTHER_SHA,))),
        {"cancel": mismatch("other-head", "bbbbbbb")} | STOPPED,
        [stop((JOB, 7))],
    ),
    "another commit shows in a shared build": Step(
        BUILDING,
        shows(build(revisions=(OTHER_SHA,), shared=True)),
        collecting(
            lost("other-head", "bbbbbbb"), cancel=mismatch("other-head", "bbbbbbb"), left_running=True
        ),
        [Collect(give_up=False)],
    ),
    "the flags were dropped": Step(
        BUILDING,
        shows(build(lacks_parameters=True)),
        {"cancel": mismatch("dropped-parameters")} | STOPPED,
        [stop((JOB, 7))],
    ),
    "a pass that names no commit": Step(
        BUILDING,
        shows(build(result="SUCCESS")),
        collecting(lost("other-head"), build=build(result="SUCCESS")),
        [Collect(give_up=False)],
    ),
    "a kill of a shared item": Step(
        QUEUED.replace(cancel=KILL), shows(item(shared=True)), ended(outcome("aborted"), left_running=True)
    ),
    "a shared stray is not stopped": Step(WATCHED, shows(build(), build(8, run_id=None, shared=True))),
}


@cases(STEPS)
def test_step(case):
    case.check()


WAITS = {
    "first missed": (WAITING, False, None),
    "missing for 29 s": (WAITING.replace(job_missing_since=NOW - 29), False, None),
    "missing for 30 s": (WAITING.replace(job_missing_since=NOW - 30), True, None),
    "missing for a day of outage, and never scanned for": (WAITING.replace(job_missing_since=1), True, None),
    "scanned for 14 minutes ago": (WAITING.replace(scan_requested_at=NOW - 14 * MINUTE), False, None),
    "scanned for 15 minutes ago": (
        WAITING.replace(scan_requested_at=NOW - 15 * MINUTE),
        False,
        lost("no-branch-job"),
    ),
}


@cases(WAITS)
def test_waiting_for_the_job(case):
    run, asks_for_scan, expected = case
    wait = after_job_not_found(run, NOW)
    assert (wait.asks_for_scan, wait.run.outcome) == (asks_for_scan, expected)


REQUIRED = {
    "the defaults": (DEFAULT_PARAMETERS, [], ()),
    "no parameters at all": ({}, [], ()),
    "a flag that Bellpull acts on": (DEFAULT_PARAMETERS, ["disable-reuse-test"], ()),
    "a flag for Jenkins": (DEFAULT_PARAMETERS, ["post-merge"], ("BOT_RUN_ID", "BOT_OPTIONS")),
    "a parameter of the pipeline's own": ({"BOT_SHA": "{sha}", "SUITE": "gpu"}, [], ("BOT_RUN_ID", "SUITE")),
}


@cases(REQUIRED)
def test_required_parameters(case):
    parameters, flags, expected = case
    pipeline = Pipeline(job="project", kind="multibranch", parameters=parameters)
    assert required_parameters(pipeline, [BUILT_IN_FLAGS[name] for name in flags]) == expected


def test_a_branchs_job_is_named_as_jenkins_names_it():
    assert branch_job_name("queue/1.x/100%#[ü]") == "queue%2F1.x%2F100%25%23%5Bü%5D"
