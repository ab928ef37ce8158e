"""The step function: a run and an observation in, the next run and an action out."""

from dataclasses import dataclass

from bellpull.records.base import HOUR, LATE_ARRIVAL_SECONDS, LEASE_SECONDS
from bellpull.records.observations import Build, BuildRef, Fault, JenkinsSnapshot
from bellpull.records.run import Cancel, Outcome, Reuse, Run
from bellpull.rules.stopping import SIGNALS, WATCH_DEADLINE, Stop, stop_unwanted

MAX_ATTEMPTS = 5
STOP_DEADLINE = HOUR
#: A build is briefly in neither the queue nor the list, and credentials are briefly wrong in a rotation.
MISSING_GRACE = 60
REFUSED_GRACE = 10 * 60
COLLECT_INTERVAL = 45
MAX_COLLECTIONS = 2
IN_LINE = "in line for a free slot"
UNREACHABLE = "Jenkins is not answering"


@dataclass(frozen=True)
class Start:
    """Trigger the build, if its turn has come."""


@dataclass(frozen=True)
class Collect:
    """Have the finished build's stages and tests read, or after two tries, do without."""

    give_up: bool


Action = Start | Stop | Collect


def step(run: Run, seen: JenkinsSnapshot | Fault | None, now: float) -> tuple[Run, list[Action]]:
    """`seen` is None only for a run that needs no look."""
    actions: list[Action] = []
    if isinstance(seen, JenkinsSnapshot):
        run = _follow(run, seen, now)
    elif seen:
        run = _endure(run, seen, now)
    run = _enforce_deadlines(run, seen, now)
    if isinstance(seen, JenkinsSnapshot):
        run, stop = stop_unwanted(run, seen, now)
        actions += [stop] if stop else []

    if run.phase == "waiting" and run.cancel:
        run = _end(run, _cancelled(run, now), now)
    elif run.phase == "waiting" and now >= run.not_before and not isinstance(seen, Fault) and not actions:
        actions.append(Start())
    elif run.phase == "collecting" and (not run.collections or now >= run.since + COLLECT_INTERVAL):
        actions.append(Collect(give_up=run.collections >= MAX_COLLECTIONS))
        run = run.replace(collections=run.collections + 1, since=now)
    return run, actions


def _follow(run: Run, seen: JenkinsSnapshot, now: float) -> Run:
    if run.outcome:
        return run
    builds = [build for build in seen.builds if build.run_id == run.id]
    if run.build:
        builds = [build for build in builds if build.number == run.build.number]
    if builds:
        return _follow_build(run, min(builds, key=lambda build: build.number), now)
    items = [item for item in seen.items if item.run_id == run.id]
    if items and not run.build:
        item = next((item for item in items if item.id == run.queue_id), items[0])
        # The reason is kept from the first look; Jenkins rewords it constantly.
        reason = run.wait_reason if run.phase == "queued" and run.wait_reason else item.why
        return run.replace(phase="queued", queue_id=item.id, wait_reason=reason, missing_since=None)
    return _follow_absence(run, seen, now)


def _follow_build(run: Run, build: Build, now: float) -> Run:
    if not run.build:
        run = run.replace(phase="building", since=now, build=_for_the_record(build, run.sha))
    run = run.replace(missing_since=None)
    if not build.result:
        return run
    return _end(run.replace(build=_for_the_record(build, run.sha)), _judge(run, build, now), now)


def _for_the_record(build: Build, sha: str) -> Build:
    """A build may name dozens of revisions, of which only the run's own is needed again."""
    return build.replace(revisions=(sha,) if sha in build.revisions else ())


def _follow_absence(run: Run, seen: JenkinsSnapshot, now: float) -> Run:
    if run.phase == "triggering" and seen.began > run.lease_until:
        return after_trigger_not_found(run, now)
    if run.phase not in ("queued", "building"):
        return run
    if seen.cancelled:
        return _end(run, _cancelled(run, now), now)
    if run.missing_since is None:
        return run.replace(missing_since=now)
    if seen.began < run.missing_since + MISSING_GRACE:
        return run
    # A build that was never seen to end may be running under another name, or on another server.
    if run.cancel and not run.build:
        return _end(run.replace(watch_until=now + LATE_ARRIVAL_SECONDS), _cancelled(run, now), now)
    return end_without_result(run, Fault(cause="vanished"), now)


def _judge(run: Run, build: Build, now: float) -> Outcome:
    if run.interrupted:
        return _cancelled(run, now)
    if build.result == "ABORTED":
        return Outcome(kind="aborted", at=now)
    if build.result not in ("SUCCESS", "UNSTABLE", "FAILURE"):
        return Outcome(kind="unbuilt", at=now)
    passed = build.result == "SUCCESS" or (build.result == "UNSTABLE" and run.plan.unstable_passes)
    # A build that failed before its checkout has no Git data, and is simply a failure.
    if run.plan.verify_commit and run.sha not in build.revisions and (passed or build.revisions):
        built = ", ".join(revision[:7] for revision in build.revisions[:10])
        return Outcome(kind="lost", at=now, fault=Fault(cause="wrong-commit", detail=built))
    return Outcome(kind="passed" if passed else "failed", at=now)


def _cancelled(run: Run, now: float) -> Outcome:
    if run.cancel and run.cancel.cause == "deadline":
        return Outcome(kind="lost", at=now, fault=Fault(cause="out-of-time"))
    return Outcome(kind="aborted", at=now)


def _end(run: Run, outcome: Outcome, now: float) -> Run:
    return run.replace(phase="collecting" if run.build else "ended", since=now, outcome=outcome)


def _endure(run: Run, fault: Fault, now: float) -> Run:
    if run.outcome:
        gone = run.watch_until and now > run.watch_until + _patience(run, fault)
        return run.replace(watch_until=None, orphans=()) if gone else run
    if fault.cause == "unreachable":
        held_up = run.phase in ("waiting", "triggering") and run.wait_reason != IN_LINE
        return run.replace(wait_reason=UNREACHABLE) if held_up else run
    if run.phase == "waiting":
        return end_without_result(run, fault, now)
    if run.missing_since is None:
        return run.replace(missing_since=now)
    is_hopeless = fault.cause == "no-job" or (fault.cause == "no-server" and run.cancel)
    grace = MISSING_GRACE if is_hopeless else REFUSED_GRACE
    return end_without_result(run, fault, now) if now >= run.missing_since + grace else run


def _patience(run: Run, fault: Fault) -> float:
    """How much longer an ended run is watched while this fault keeps us from looking."""
    if fault.cause not in ("no-job", "no-server"):
        return WATCH_DEADLINE
    # The job may be gone for good, so it is asked for only as long as a build of it could last.
    return run.plan.timeout_hours * HOUR if run.may_still_run else 0


def _enforce_deadlines(run: Run, seen: JenkinsSnapshot | Fault | None, now: float) -> Run:
    if run.outcome:
        return run
    if not run.cancel:
        hours = run.plan.timeout_hours if run.build else run.plan.wait_hours
        return run.replace(cancel=Cancel(cause="deadline", at=now)) if now > run.since + hours * HOUR else run
    tried = isinstance(seen, Fault) or (run.stopping and run.stopping.signals > len(SIGNALS))
    if run.phase != "waiting" and tried and now > run.cancel.at + STOP_DEADLINE:
        return end_without_result(run, Fault(cause="unstoppable"), now)
    return run


# What an action's outcome does to the run.


def with_trigger_lease(run: Run, floor: int, reuse: Reuse | None, now: float) -> Run:
    return run.replace(
        phase="triggering",
        lease_until=now + LEASE_SECONDS,
        attempts=run.attempts + 1,
        floor=run.floor or floor,
        reuse=reuse,
    )


def after_trigger(run: Run, queue_id: int) -> Run:
    return run.replace(phase="queued", queue_id=queue_id, wait_reason=None)


def after_trigger_not_found(run: Run, now: float) -> Run:
    """Nothing shows that the trigger arrived. It may be sent again, but the first one may still land."""
    run = run.replace(
        phase="waiting", watch_until=now + LATE_ARRIVAL_SECONDS, not_before=now + 2**run.attempts
    )
    if run.attempts >= MAX_ATTEMPTS and not run.cancel:
        return end_without_result(run, Fault(cause="not-started"), now)
    return run


def after_trigger_not_delivered(run: Run, now: float, in_doubt: bool) -> Run:
    """Jenkins went down between the check and the trigger. That is an outage, and costs no attempt."""
    watch_until = now + LATE_ARRIVAL_SECONDS if in_doubt else run.watch_until
    return run.replace(
        phase="waiting", attempts=run.attempts - 1, watch_until=watch_until, wait_reason=UNREACHABLE
    )


def end_without_result(run: Run, fault: Fault, now: float) -> Run:
    """Ends it with no result. Whatever it has in Jenkins is stopped as soon as it can be seen."""
    if run.outcome:
        return run
    watch_until = run.watch_until if run.phase == "waiting" else now + LATE_ARRIVAL_SECONDS
    return _end(run.replace(watch_until=watch_until), Outcome(kind="lost", at=now, fault=fault), now)


def after_collection(
    run: Run, now: float, infrastructure_only: bool = False, orphans: tuple[BuildRef, ...] = ()
) -> Run:
    if orphans:
        run = run.replace(orphans=orphans, watch_until=run.watch_until or now)
    if not (infrastructure_only and run.may_retry and run.build) or run.cancel:
        return run.replace(phase="ended", since=now)
    return Run(
        pipeline=run.pipeline,
        plan=run.plan,
        sha=run.sha,
        reuse_scope=run.reuse_scope,
        picks_stages=run.picks_stages,
        ids=(*run.ids, f"{run.ids[0]}-retry{len(run.ids)}"),
        since=now,
        floor=run.floor,
        retried=(*run.retried, run.build.replace(revisions=())),
        watch_until=run.watch_until,
    )
