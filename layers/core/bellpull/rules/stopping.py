"""Which of a run's queue items and builds must go, and when to ask more firmly."""

from dataclasses import dataclass

from bellpull.records.base import HOUR, LATE_ARRIVAL_SECONDS
from bellpull.records.observations import BuildRef, JenkinsSnapshot
from bellpull.records.run import Run, Stopping

SIGNALS = ("stop", "term", "kill")
SIGNAL_INTERVAL = 60
WATCH_DEADLINE = 7 * 24 * HOUR


@dataclass(frozen=True)
class Stop:
    queue_ids: tuple[int, ...]
    builds: tuple[BuildRef, ...]
    signal: str


def stop_unwanted(run: Run, seen: JenkinsSnapshot, now: float) -> tuple[Run, Stop | None]:
    """Stops everything that the run has in Jenkins, except the one item or build that it still follows."""
    following = not run.cancel and not run.outcome
    own_item = run.queue_id if run.phase == "queued" else None
    own_build = (run.plan.job, run.build.number) if run.build else None
    items = tuple(item.id for item in seen.items if not (following and item.id == own_item))
    live = [*((run.plan.job, build.number) for build in seen.builds if not build.result), *seen.orphans]
    builds = tuple(build for build in live if not (following and build == own_build))
    run = _noting_children(run, seen, now)
    if not items and not builds:
        patience = run.plan.timeout_hours * HOUR if seen.children_unread else 0
        over = run.watch_until is not None and seen.began > run.watch_until + patience
        return run.replace(stopping=None, watch_until=None if over else run.watch_until), None
    if run.watch_until and now > run.watch_until + WATCH_DEADLINE:
        return run.replace(watch_until=None, orphans=()), None

    # Each new target starts with `stop`, which lets it clean up.
    earlier = run.stopping if run.stopping and {*items, *builds} <= set(run.stopping.targets) else None
    if earlier and now < earlier.last_at + SIGNAL_INTERVAL:
        return run, None
    if set(items) - {own_item} or set(builds) - {own_build}:
        run = run.replace(watch_until=run.watch_until or now + LATE_ARRIVAL_SECONDS)
    # A signal counts whatever its answer, or one that always fails would never be followed by the next.
    stopping = Stopping(targets=(*items, *builds), signals=earlier.signals + 1 if earlier else 1, last_at=now)
    stop = Stop(items, builds, SIGNALS[(stopping.signals - 1) % len(SIGNALS)])
    return run.replace(stopping=stopping, interrupted=run.interrupted or own_build in builds), stop


def _noting_children(run: Run, seen: JenkinsSnapshot, now: float) -> Run:
    """A run is watched until one look shows that it has no children left, running or queued."""
    in_doubt = seen.children_unread or any(item.origin.upstream for item in seen.items)
    watch_until = (run.watch_until or now) if seen.orphans or in_doubt else run.watch_until
    return run.replace(orphans=seen.orphans, children_in_doubt=in_doubt, watch_until=watch_until)
