"""Which of a run's queue items and builds must be stopped, how firmly, and for how long to look for more.

A *stray* is a queue item or build of a run other than the one that the run follows, as when a trigger lands
late or twice. While one may still turn up, the run is *watched*: it is polled even after it has ended, at
least until `Run.watch_until`.
"""

from dataclasses import dataclass

from bellpull.records.base import HOUR, LATE_ARRIVAL_SECONDS
from bellpull.records.observations import BuildRef, Fault, JenkinsSnapshot
from bellpull.records.run import Run, Stopping

#: Jenkins's three ways to end a build, gentlest first. After the last, the first is tried again.
SIGNALS = ("stop", "term", "kill")
#: How long a signal is given to work before the next is sent.
SIGNAL_INTERVAL = 60
#: How long past `Run.watch_until` Bellpull goes on trying, if it cannot see or cannot stop what is left.
WATCH_DEADLINE = 7 * 24 * HOUR
#: A run's record names at most this many orphans, and as many targets of a signal. All of them are stopped.
MAX_RECORDED = 20


@dataclass(frozen=True)
class Stop:
    """Cancel these queue items, and send the signal to these builds."""

    queue_ids: tuple[int, ...]
    builds: tuple[BuildRef, ...]
    signal: str
    #: The queue items to cancel on other servers, each as its server's name and its id there.
    remote_items: tuple[tuple[str, int], ...] = ()


def stop_unwanted(run: Run, seen: JenkinsSnapshot, now: float) -> tuple[Run, Stop | None]:
    """Returns the run with its stopping brought up to date, and what to stop now, if anything.

    A run that is under way wants its own queue item or build, and nothing else. One that is cancelled or has
    an outcome wants nothing at all. The rest is stopped: strays, and the children of a stopped build. What
    is shared with someone else is never stopped.
    """
    queue_ids = _unwanted_queue_ids(run, seen)
    builds = _unwanted_builds(run, seen)
    run = _with_children(run, seen, now)
    if not queue_ids and not builds and not seen.remote_items:
        return _with_nothing_to_stop(run, seen), None
    if run.watch_until and now > run.watch_until + WATCH_DEADLINE:
        return _without_watch(run), None

    all_targets: tuple[int | BuildRef, ...] = (*queue_ids, *builds, *seen.remote_items)
    targets = all_targets[:MAX_RECORDED]
    earlier = _earlier_stopping(run, targets)
    if earlier and now < earlier.last_at + SIGNAL_INTERVAL:
        return run, None
    signals_sent = earlier.signals if earlier else 0

    has_strays = any(target not in (_own_queue_id(run), _own_build(run)) for target in targets)
    if has_strays and not run.watch_until:
        run = run.replace(watch_until=now + LATE_ARRIVAL_SECONDS)
    if _own_build(run) in builds:
        run = run.replace(interrupted=True)
    # A signal counts whatever Jenkins responds, or one that always fails would never give way to the next.
    run = run.replace(stopping=Stopping(targets=targets, signals=signals_sent + 1, last_at=now))
    return run, Stop(queue_ids, builds, SIGNALS[signals_sent % len(SIGNALS)], seen.remote_items)


def follows_shared_build(run: Run, snapshot: JenkinsSnapshot) -> bool:
    """Returns whether the run's own queue item or build serves someone else too."""
    if run.build:
        return any(build.shared for build in snapshot.builds if build.number == run.build.number)
    return any(item.shared for item in snapshot.items if item.id == _own_queue_id(run))


def has_outlived_every_signal(run: Run) -> bool:
    """Returns whether even the firmest signal has had its time, so that the round has begun again."""
    return run.stopping is not None and run.stopping.signals > len(SIGNALS)


def watch_through_fault(run: Run, fault: Fault, now: float) -> Run:
    """Returns a run that has its outcome, given that a fault keeps Bellpull from looking for what it left.

    Only a snapshot can show that nothing is left, so the watch goes on past its time, though not for ever.
    """
    if run.watch_until and now > run.watch_until + _extra_watch_seconds(run, fault):
        return _without_watch(run)
    return run


def _extra_watch_seconds(run: Run, fault: Fault) -> float:
    if fault.cause not in ("no-job", "no-server"):
        return WATCH_DEADLINE
    # The job may be gone for good, so it is asked for only as long as a build of it could last.
    return run.plan.timeout_hours * HOUR if run.may_still_run else 0


def _own_queue_id(run: Run) -> int | None:
    return run.queue_id if run.phase == "queued" else None


def _own_build(run: Run) -> BuildRef | None:
    return (run.plan.job, run.build.number) if run.build else None


def _unwanted_queue_ids(run: Run, snapshot: JenkinsSnapshot) -> tuple[int, ...]:
    wanted = _own_queue_id(run) if run.is_under_way else None
    return tuple(item.id for item in snapshot.items if item.id != wanted and not item.shared)


def _unwanted_builds(run: Run, snapshot: JenkinsSnapshot) -> tuple[BuildRef, ...]:
    wanted = _own_build(run) if run.is_under_way else None
    running = [
        (run.plan.job, build.number) for build in snapshot.builds if not build.result and not build.shared
    ]
    return tuple(build for build in (*running, *snapshot.orphans) if build != wanted)


def _earlier_stopping(run: Run, targets: tuple[int | BuildRef, ...]) -> Stopping | None:
    """Returns None if any target is new, since each must first get `stop`, which lets it clean up."""
    if run.stopping and set(targets) <= set(run.stopping.targets):
        return run.stopping
    return None


def _with_children(run: Run, snapshot: JenkinsSnapshot, now: float) -> Run:
    """A run is watched until one snapshot shows that it has no children left, running or queued."""
    has_queued_child = any(item.origin.upstream and not item.shared for item in snapshot.items)
    in_doubt = snapshot.children_unread or has_queued_child or bool(snapshot.remote_items)
    if (snapshot.orphans or in_doubt) and not run.watch_until:
        run = run.replace(watch_until=now)
    return run.replace(orphans=snapshot.orphans[:MAX_RECORDED], children_in_doubt=in_doubt)


def _with_nothing_to_stop(run: Run, snapshot: JenkinsSnapshot) -> Run:
    """Forgets the signals, and ends the watch if the snapshot began after the watch was due to end."""
    run = run.replace(stopping=None)
    if run.watch_until is None:
        return run
    # Children that cannot be read may run for as long as any build could.
    extra_seconds = run.plan.timeout_hours * HOUR if snapshot.children_unread else 0
    is_over = snapshot.began > run.watch_until + extra_seconds
    return run.replace(watch_until=None) if is_over else run


def _without_watch(run: Run) -> Run:
    """Gives up on whatever the run may have left in Jenkins."""
    return run.replace(watch_until=None, orphans=())
