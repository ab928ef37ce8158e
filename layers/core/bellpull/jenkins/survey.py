"""Finds what Jenkins has for many runs of one job, in few requests."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from bellpull.http import ServiceError
from bellpull.jenkins import history, models
from bellpull.jenkins.api import PAGE, Jenkins, JenkinsRejected
from bellpull.jenkins.children import builds_since, descendants
from bellpull.records.observations import Build, BuildRef, JenkinsSnapshot, Origin, QueueItem, same_job
from bellpull.records.run import Run
from bellpull.telemetry import logger

#: Up to this many runs, the queue item that left is cheaper for Jenkins to read than a page of builds.
_FEW = 2


class CachedQueue:
    """A server's queue, read at most once however many of its jobs ask."""

    def __init__(self, jenkins: Jenkins, clock: Callable[[], float]) -> None:
        self._jenkins = jenkins
        self.began = clock()
        self._lock = threading.Lock()
        self._found: list[QueueItem] | ServiceError | None = None

    def items(self) -> list[QueueItem]:
        with self._lock:
            if self._found is None:
                try:
                    self._found = self._jenkins.queue()
                except ServiceError as error:
                    self._found = error
        if isinstance(self._found, ServiceError):
            raise self._found
        return self._found


def survey(jenkins: Jenkins, job: str, runs: list[Run], queue: CachedQueue) -> dict[str, JenkinsSnapshot]:
    """By run id. The queue is read before the builds, so nothing can slip from one to the other unseen."""
    found = _Survey(jenkins, job, runs, queue)
    return {run.id: found.sighting(run) for run in runs}


class _Survey:
    """A run's id alone proves nothing: children, matrix cells, rebuilds and replays all inherit it."""

    def __init__(self, jenkins: Jenkins, job: str, runs: list[Run], queue: CachedQueue) -> None:
        self._jenkins = jenkins
        self._job = job
        self._began = queue.began
        self._left_item = cache(jenkins.queue_item_of)

        unplaced = [run for run in runs if run.phase != "building" or run.watch_until]
        self._queue = queue.items() if unplaced or any(map(_may_leave_children, runs)) else []
        self._items: dict[str | None, list[QueueItem]] = defaultdict(list)
        for item in self._queue:
            self._items[item.run_id].append(item)

        known = {run.id: run.build.number for run in runs if run.build and not run.outcome}
        for run in unplaced if len(runs) <= _FEW else ():
            if (left := self._item_that_left(run)) and left.build:
                known[run.id] = left.build
        sought = [run for run in unplaced if run.watch_until or not (run.id in known or self._queued(run))]
        self._builds: dict[str | None, list[models.Build]] = defaultdict(list)
        for build in self._read_builds(set(known.values()), sought):
            self._builds[build.run_id].append(build)

    def sighting(self, run: Run) -> JenkinsSnapshot:
        builds = [build for id in run.ids for build in self._builds[id] if self._is_own_build(run, build)]
        has_build = any(build.run_id == run.id for build in builds)
        left = None if has_build else self._item_that_left(run)
        items = [item for id in run.ids for item in self._items[id] if self._is_own_item(run, item)]
        seen = JenkinsSnapshot(
            began=self._began,
            items=tuple(items),
            builds=tuple(self._jenkins.to_observation(self._job, builds)),
            cancelled=left is not None and left.cancelled,
        )
        return self._with_children(run, seen) if run.plan.child_jobs else seen

    def _read_builds(self, wanted: set[int], sought: list[Run]) -> list[models.Build]:
        """The builds with the wanted numbers, and all that a run without a known build may have started."""
        if not sought and len(wanted) <= 1:
            found = list(history.numbered(self._jenkins, self._job, wanted))
            if len(found) < len(wanted):
                self._jenkins.job(self._job)  # Raises if it is the whole job that we cannot see.
            return found

        builds: dict[int, models.Build] = {}
        searching = {run.id: run for run in sought}
        floor = min((run.floor for run in sought), default=1)
        for build in history.newest_first(self._jenkins, self._job, floor):
            builds[build.number] = build
            run = searching.get(build.run_id or "")
            if run and not run.watch_until and self._is_own_build(run, build):
                del searching[run.id]
            if len(builds) >= PAGE and all(run.floor >= build.number for run in searching.values()):
                break
        return [*builds.values(), *history.numbered(self._jenkins, self._job, wanted - builds.keys())]

    def _queued(self, run: Run) -> bool:
        return any(self._is_own_item(run, item) for item in self._items[run.id])

    def _item_that_left(self, run: Run) -> QueueItem | None:
        if run.phase != "queued" or self._queued(run):
            return None
        return self._left_item(run.id, run.queue_id)

    def _is_own_item(self, run: Run, item: QueueItem) -> bool:
        if item.id == run.queue_id and not item.origin.upstream:
            return True
        return same_job(item.job, self._job) and self._was_triggered_by_us(item.origin)

    def _is_own_build(self, run: Run, build: models.Build) -> bool:
        if run.build and run.build.number == build.number:
            return True
        if run.queue_id is not None and run.queue_id == build.queue_id:
            return True
        return self._was_triggered_by_us(build.origin)

    def _was_triggered_by_us(self, origin: Origin) -> bool:
        if origin.repeats_a_build or origin.upstream:
            return False
        return not origin.users or self._jenkins.is_own_user_among(origin.users)

    def _with_children(self, run: Run, seen: JenkinsSnapshot) -> JenkinsSnapshot:
        """A hard kill runs no clean-up, so it leaves the build's children running or waiting in the queue."""
        # While a build runs, stopping it is what stops its children.
        parents = [build for build in seen.builds if build.result and _is_unwanted(run, build)]
        if not parents:
            # A parent that is gone may have lost its number to another build, so only known children count.
            return replace(seen, orphans=tuple(one for one in run.orphans if self._may_run(run, one)))
        candidates, unread = self._candidates(run, min(parents, key=lambda build: build.number))
        family = {(self._job, build.number) for build in parents}
        children = [child for parent in sorted(family) for child in descendants(parent, candidates)]
        family |= {(child.job, child.number) for child in children}
        # Identical requests share one queue item, so a child may serve another parent too.
        running = (child for child in children if not child.result and child.origin.serves_only(family))
        orphans = [(child.job, child.number) for child in running]
        orphans += [(job, number) for job, number in run.orphans if job in unread]
        queued = [
            item
            for item in self._queue
            if any(same_job(item.job, job) for job in run.plan.child_jobs) and item.origin.serves_only(family)
        ]
        return replace(
            seen, items=(*seen.items, *queued), orphans=tuple(orphans), children_unread=bool(unread)
        )

    def _candidates(self, run: Run, parent: Build) -> tuple[list[tuple[str, models.Build]], set[str]]:
        """The child jobs' builds since the parent began, and the jobs that could not be read."""
        candidates: list[tuple[str, models.Build]] = []
        unread = set()
        for job in run.plan.child_jobs:
            try:
                since = self._since(run, job, parent)
            except ServiceError as error:
                logger.warning("A child job could not be read", extra={"job": job, "error": str(error)})
                unread.add(job)
            else:
                candidates += [(job, build) for build in since]
        return candidates, unread

    def _since(self, run: Run, job: str, parent: Build) -> list[models.Build]:
        """A child job that does not exist has no builds, unless one of them was seen running."""
        try:
            return list(builds_since(self._jenkins, job, parent.started_at))
        except JenkinsRejected as refusal:
            if refusal.fault.cause != "no-job" or any(job == known for known, _ in run.orphans):
                raise
            return []

    def _may_run(self, run: Run, orphan: BuildRef) -> bool:
        try:
            build = self._jenkins.build(*orphan)
        except ServiceError:
            return True
        if not build or build.final_result or not build.upstream:
            return False
        return build.run_id is None or build.run_id in run.ids


def _may_leave_children(run: Run) -> bool:
    return bool(run.plan.child_jobs) and (run.cancel is not None or run.interrupted)


def _is_unwanted(run: Run, build: Build) -> bool:
    """Whether it is the run's own build and was to be stopped, or a second one from a repeated trigger."""
    if any(build.number == retried.number for retried in run.retried):
        return False
    if run.cancel or run.interrupted:
        return True
    if run.build:
        return build.number != run.build.number
    return run.outcome is not None
