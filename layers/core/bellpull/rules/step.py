"""How a run moves from phase to phase.

`step` takes a run and what Jenkins shows of it, and returns the next run and the actions to take. The engine
saves that run, carries out the actions, and records how each went with the functions at the end of this
module. Nothing here reads a clock, the table or Jenkins.
"""

from dataclasses import dataclass

from bellpull.records.base import HOUR, LATE_ARRIVAL_SECONDS, LEASE_SECONDS
from bellpull.records.observations import Build, BuildRef, Fault, JenkinsSnapshot, QueueItem
from bellpull.records.run import Cancel, Outcome, Reuse, Run
from bellpull.rules.early_reads import with_read_if_due
from bellpull.rules.outcome import mismatch, outcome_of_build, outcome_of_cancellation
from bellpull.rules.stopping import (
    Stop,
    follows_shared_build,
    has_outlived_every_signal,
    stop_unwanted,
    watch_through_fault,
)

#: How many triggers may go missing before the run gives up.
MAX_TRIGGERS = 5
#: How long Jenkins has to confirm that a cancelled run's build has ended.
STOP_DEADLINE = HOUR
#: How long a build or a job may be missing. A starting build is briefly in neither the queue nor the list.
MISSING_GRACE = 60
#: How long Jenkins may refuse to show a build. Credentials are briefly wrong while they are rotated.
REFUSED_GRACE = 10 * 60
#: How long each try at reading a finished build is given, and how many tries there are.
COLLECT_INTERVAL = 45
MAX_COLLECTIONS = 2
#: Values of `Run.wait_reason`, which people see in the status.
WAITING_FOR_SLOT = "in line for a free slot"
UNREACHABLE = "Jenkins is not answering"


@dataclass(frozen=True)
class Start:
    """Trigger the build, if its turn has come."""


@dataclass(frozen=True)
class Collect:
    """Have the finished build's stages and tests read."""

    #: Every try has failed, so end the run without them.
    give_up: bool


@dataclass(frozen=True)
class ReadEarly:
    """Have the running build read for what has failed so far."""


Action = Start | Stop | Collect | ReadEarly


def step(
    run: Run, seen: JenkinsSnapshot | Fault | None, now: float, reads_early: bool = False
) -> tuple[Run, list[Action]]:
    """Returns the run's next state, and the actions to take once that is saved.

    `seen` holds the queue items and builds that were matched to this run, or the fault that kept Jenkins
    from showing them. It is None only for a run that does not need polling. `reads_early` says that
    people would be told of a failure in the running build.

    The order matters. The observation comes before the deadlines, so that a result which is found late still
    counts. The deadlines come before stopping, so that an overdue build is stopped in the same step.
    """
    if isinstance(seen, JenkinsSnapshot):
        run = _after_snapshot(run, seen, now)
    elif isinstance(seen, Fault):
        run = _after_fault(run, seen, now)
    run = _enforce_deadlines(run, now, has_fault=isinstance(seen, Fault))

    actions: list[Action] = []
    if isinstance(seen, JenkinsSnapshot):
        if run.cancel and not run.outcome and follows_shared_build(run, seen):
            run = _end(run.replace(left_running=True), outcome_of_cancellation(run, now), now)
        run, stop = stop_unwanted(run, seen, now)
        if stop:
            actions.append(stop)

    if run.phase == "waiting":
        if run.cancel:
            return _end(run, outcome_of_cancellation(run, now), now), actions
        is_stopping_strays = bool(actions)
        if now >= run.not_before and not isinstance(seen, Fault) and not is_stopping_strays:
            actions.append(Start())
    elif _is_due_for_collection(run, now):
        actions.append(Collect(give_up=run.collections >= MAX_COLLECTIONS))
        run = run.replace(collections=run.collections + 1, since=now)
    elif reads_early and isinstance(seen, JenkinsSnapshot) and (reading := with_read_if_due(run, seen, now)):
        actions.append(ReadEarly())
        run = reading
    return run, actions


def _after_snapshot(run: Run, snapshot: JenkinsSnapshot, now: float) -> Run:
    """Follows the current attempt's build, or else its queue item, or else notes that it has neither."""
    if run.outcome:
        return run
    builds = [build for build in snapshot.builds if build.run_id == run.id]
    if run.build:
        builds = [build for build in builds if build.number == run.build.number]
    items = [item for item in snapshot.items if item.run_id == run.id]
    if run.plan.project and run.phase == "triggering" and (builds or items):
        # What was found by its cause may come from another run's trigger, and this run's may yet land.
        run = run.replace(watch_until=now + LATE_ARRIVAL_SECONDS)
    if builds:
        # A repeated trigger may have started a second build, which `stop_unwanted` stops.
        return _follow_build(run, min(builds, key=lambda build: build.number), now)
    if items and not run.build:
        return _follow_item(run, items)
    return _after_finding_nothing(run, snapshot, now)


def _follow_item(run: Run, items: list[QueueItem]) -> Run:
    item = next((item for item in items if item.id == run.queue_id), items[0])
    # Jenkins rewords its reason constantly, and each change would cost a write, so the first one is kept.
    reason = run.wait_reason if run.phase == "queued" and run.wait_reason else item.why
    return run.replace(phase="queued", queue_id=item.id, wait_reason=reason, missing_since=None)


def _follow_build(run: Run, build: Build, now: float) -> Run:
    # A build may name dozens of revisions, of which only the run's own is needed again.
    recorded = build.replace(revisions=(run.sha,) if run.sha in build.revisions else ())
    if not run.build:
        run = run.replace(phase="building", since=now, build=recorded)
    elif run.plan.project and recorded.revisions != run.build.revisions:
        # Once the commit is on record, a cheaper poll will do until the build ends.
        run = run.replace(build=recorded)
    run = run.replace(missing_since=None)
    if build.result:
        return _end(run.replace(build=recorded), outcome_of_build(run, build, now), now)
    fault = mismatch(run, build)
    if fault and not run.cancel:
        return run.replace(cancel=Cancel(cause="mismatch", at=now, fault=fault))
    return run


def _after_finding_nothing(run: Run, snapshot: JenkinsSnapshot, now: float) -> Run:
    """Absence is dated by when the snapshot began, since a slow poll can miss what arrives meanwhile."""
    if run.phase == "triggering" and snapshot.began > run.lease_until:
        return after_trigger_not_found(run, now)
    if run.phase not in ("queued", "building"):
        return run
    if snapshot.cancelled:
        return _end(run, outcome_of_cancellation(run, now), now)
    if run.missing_since is None:
        return run.replace(missing_since=now)
    if snapshot.began < run.missing_since + MISSING_GRACE:
        return run
    if run.cancel and not run.build:
        # The queue item is gone, as was wanted. The watch catches a build that it may have become.
        run = run.replace(watch_until=now + LATE_ARRIVAL_SECONDS)
        return _end(run, outcome_of_cancellation(run, now), now)
    # A build that was never seen to end may be running under another name, or on another server.
    return end_without_result(run, Fault(cause="vanished"), now)


def _after_fault(run: Run, fault: Fault, now: float) -> Run:
    """An outage is waited out. Any other fault ends the run, after a grace period if it was triggered."""
    if run.outcome:
        return watch_through_fault(run, fault, now)
    if fault.cause == "unreachable":
        is_held_up = run.phase in ("waiting", "triggering") and run.wait_reason != WAITING_FOR_SLOT
        return run.replace(wait_reason=UNREACHABLE) if is_held_up else run
    if run.phase == "waiting":
        return end_without_result(run, fault, now)
    if run.missing_since is None:
        return run.replace(missing_since=now)
    if now < run.missing_since + _grace_period(run, fault):
        return run
    return end_without_result(run, fault, now)


def _grace_period(run: Run, fault: Fault) -> float:
    if fault.cause == "no-job":
        return MISSING_GRACE
    # A server may be put back into the configuration, but a cancelled run has no result to wait for.
    if fault.cause == "no-server" and run.cancel:
        return MISSING_GRACE
    return REFUSED_GRACE


def _enforce_deadlines(run: Run, now: float, has_fault: bool) -> Run:
    """Cancels a run that has taken too long, and ends a cancelled run whose build cannot be stopped."""
    if run.outcome:
        return run
    if not run.cancel:
        hours = run.plan.timeout_hours if run.build else run.plan.wait_hours
        is_overdue = now > run.since + hours * HOUR
        return run.replace(cancel=Cancel(cause="deadline", at=now)) if is_overdue else run
    if run.phase == "waiting" or now <= run.cancel.at + STOP_DEADLINE:
        return run
    # If Jenkins has only just come back, the signals get their turn although the deadline has passed.
    if has_fault or has_outlived_every_signal(run):
        return end_without_result(run, Fault(cause="unstoppable"), now)
    return run


def _is_due_for_collection(run: Run, now: float) -> bool:
    if run.phase != "collecting":
        return False
    return run.collections == 0 or now >= run.since + COLLECT_INTERVAL


def _end(run: Run, outcome: Outcome, now: float) -> Run:
    """Gives the run its outcome. If it has a build, that is still to be read."""
    phase = "collecting" if run.build else "ended"
    return run.replace(phase=phase, since=now, outcome=outcome, early_reads=None)


# The engine calls the functions below to record an action that it is about to take, or how one went.


def with_trigger_lease(run: Run, floor: int, reuse: Reuse | None, now: float) -> Run:
    """Returns the run as it is saved before its trigger is sent, so that nobody else sends one meanwhile.

    `floor` is the job's next build number. The lowest is kept, since an earlier trigger may have landed, and
    a job that is made anew counts from 1 again.
    """
    if run.plan.project:
        run = run.replace(attempt_floor=min(run.attempt_floor or floor, floor), wait_reason=None)
        run = run.replace(job_missing_since=None, scan_requested_at=None)
    return run.replace(
        phase="triggering",
        lease_until=now + LEASE_SECONDS,
        attempts=run.attempts + 1,
        floor=min(run.floor or floor, floor),
        reuse=reuse,
    )


def after_trigger(run: Run, queue_id: int) -> Run:
    """Returns the run once Jenkins has answered its trigger with a queue item."""
    return run.replace(phase="queued", queue_id=queue_id, wait_reason=None)


def after_trigger_rejected(run: Run, fault: Fault, now: float) -> Run:
    """Returns the run once Jenkins has refused its trigger. That queued nothing, so no watch begins."""
    return end_without_result(run.replace(phase="waiting"), fault, now)


def after_trigger_not_found(run: Run, now: float) -> Run:
    """Returns the run once its lease is over, and nothing shows that the trigger arrived.

    The trigger may be sent again after a delay. The earlier one may still land, so strays are watched for.
    """
    run = run.replace(
        phase="waiting", watch_until=now + LATE_ARRIVAL_SECONDS, not_before=now + 2**run.attempts
    )
    if run.attempts >= MAX_TRIGGERS and not run.cancel:
        return end_without_result(run, Fault(cause="not-started"), now)
    return run


def after_trigger_not_delivered(run: Run, now: float, in_doubt: bool) -> Run:
    """Returns the run once Jenkins has gone down between the check of the job and the trigger.

    That is an outage, so the trigger is not counted. `in_doubt` says that it may have arrived all the same.
    """
    watch_until = now + LATE_ARRIVAL_SECONDS if in_doubt else run.watch_until
    return run.replace(
        phase="waiting", attempts=run.attempts - 1, watch_until=watch_until, wait_reason=UNREACHABLE
    )


def end_without_result(run: Run, fault: Fault, now: float) -> Run:
    """Returns the run ended by a fault, unless it has an outcome already.

    A run that was triggered stays watched, so that whatever it has in Jenkins is stopped once that shows.
    """
    if run.outcome:
        return run
    if run.phase != "waiting":
        run = run.replace(watch_until=now + LATE_ARRIVAL_SECONDS)
    return _end(run, Outcome(kind="lost", at=now, fault=fault), now)


def after_collection(
    run: Run,
    now: float,
    infrastructure_only: bool = False,
    orphans: tuple[BuildRef, ...] = (),
    flakes_only: bool = False,
) -> Run:
    """Returns the run once its build has been read: ended, or waiting to be retried.

    `infrastructure_only` says that every failure in the build was the infrastructure's, and `flakes_only`
    that each was either that or a known flake. `orphans` are child builds that were found still running.
    """
    if orphans:
        run = run.replace(orphans=orphans, watch_until=run.watch_until or now)
    deserves_retry = infrastructure_only or (flakes_only and len(run.retried) < run.plan.flaky_retries)
    if deserves_retry and run.may_retry and run.build and not run.cancel:
        return _next_attempt(run, run.build, now)
    return run.replace(phase="ended", since=now)


def _next_attempt(run: Run, failed_build: Build, now: float) -> Run:
    """Starts the run afresh under a new id, so that the failed build is never taken for the new one."""
    return Run(
        pipeline=run.pipeline,
        plan=run.plan,
        sha=run.sha,
        reuse_scope=run.reuse_scope,
        picks_stages=run.picks_stages,
        required_parameters=run.required_parameters,
        builds_a_forks_head=run.builds_a_forks_head,
        needs_grant=run.needs_grant,
        target_branch=run.target_branch,
        ids=(*run.ids, f"{run.ids[0]}-retry{len(run.ids)}"),
        since=now,
        floor=run.floor,
        retried=(*run.retried, failed_build.replace(revisions=())),
        watch_until=run.watch_until,
    )
