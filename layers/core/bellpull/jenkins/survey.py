"""Finds what Jenkins has for many runs of one job, in few requests."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import count

from bellpull.http import ServiceError
from bellpull.jenkins.api import PAGE, Jenkins
from bellpull.runs.run import Run
from bellpull.runs.seen import Build, QueueItem, Sighting

_FEW = 2


class QueueLook:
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


def survey(jenkins: Jenkins, job: str, runs: list[Run], queue: QueueLook) -> dict[str, Sighting]:
    """By run id. The queue is read before the builds, so nothing can slip from one to the other unseen."""
    unplaced = [run for run in runs if run.phase != "building" or run.watch_until]
    items: dict[str | None, list[QueueItem]] = defaultdict(list)
    for queued in queue.items() if unplaced else ():
        items[queued.run_id].append(queued)

    @cache
    def left(queue_id: int | None, run_id: str) -> QueueItem | None:
        item = jenkins.queue_item(queue_id) if queue_id else None
        # After a crash Jenkins gives out old queue ids again, so the item must prove to be ours.
        return item if item and item.run_id == run_id else None

    known = {run.id: run.build.number for run in runs if run.build and not run.outcome}
    # For a run or two, as in the dispatcher, the item that left is far cheaper for Jenkins than a page.
    for run in unplaced if len(runs) <= _FEW else ():
        if _has_left(run, items) and (item := left(run.queue_id, run.id)) and item.build:
            known[run.id] = item.build
    sought = [run for run in unplaced if run.watch_until or not (items[run.id] or run.id in known)]
    builds: dict[str | None, list[Build]] = defaultdict(list)
    for build in _builds(jenkins, job, set(known.values()), sought):
        builds[build.run_id].append(build)

    def sighting(run: Run) -> Sighting:
        item = left(run.queue_id, run.id) if _has_left(run, items) and not builds[run.id] else None
        return Sighting(
            began=queue.began,
            items=tuple(one for id in run.ids for one in items[id]),
            builds=tuple(one for id in run.ids for one in builds[id]),
            cancelled=item is not None and item.cancelled,
            orphans=tuple(one for one in run.orphans if _is_running(jenkins, *one)),
        )

    return {run.id: sighting(run) for run in runs}


def _is_running(jenkins: Jenkins, job: str, number: int) -> bool:
    build = jenkins.build(job, number)
    return build is not None and not build.final_result


def _has_left(run: Run, items: dict[str | None, list[QueueItem]]) -> bool:
    return run.phase == "queued" and not items[run.id]


def _builds(jenkins: Jenkins, job: str, wanted: set[int], sought: list[Run]) -> list[Build]:
    """Pages back while that is cheaper than asking one by one, or a run's build may lie further back."""
    found: dict[int, Build] = {}
    for page in count() if sought or len(wanted) > 1 else ():
        builds = jenkins.as_seen(job, jenkins.page_of_builds(job, page))
        news = {build.number: build for build in builds if build.number not in found}
        found |= news
        if len(builds) < PAGE or not news:
            break
        oldest, ids = min(found), {build.run_id for build in found.values()}
        searching = any(run.floor < oldest and (run.watch_until or run.id not in ids) for run in sought)
        if not searching and not _worth_paging(sorted(wanted - found.keys(), reverse=True), oldest):
            break
    stragglers = filter(None, (jenkins.build(job, number) for number in sorted(wanted - found.keys())))
    return [*found.values(), *jenkins.as_seen(job, stragglers)]


def _worth_paging(missing: list[int], oldest: int) -> bool:
    """Whether some number of further pages would hold more of the missing builds than they cost."""
    older = (number for number in missing if number < oldest)
    return any(held > (oldest - number - 1) // PAGE + 1 for held, number in enumerate(older, 1))
