"""A job that is told the commit in a parameter, and whose builds carry the run's id in `BOT_RUN_ID`.

That id alone proves nothing, because child builds, matrix cells, rebuilds and replays all inherit it.
A build is the run's own only if it also came from the run's queue item, or from Bellpull's user.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from bellpull.jenkins import history, models
from bellpull.jenkins.api import PAGE, JenkinsRejected
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.kinds.base import CheckedJob, JobKind, PollContext
from bellpull.records.observations import Fault, JenkinsSnapshot, Origin, QueueItem, same_job
from bellpull.records.run import Run

#: For up to this many runs, asking each queue item for its build costs Jenkins less than a page of builds.
_FEW_RUNS = 2


class ParameterizedJob(JobKind):
    def faults(self, job: models.Job, parameters: Mapping[str, str | None]) -> Iterator[Fault]:
        """Yields each reason why the job would not build what is asked. A value of None is not known yet.

        A run is refused for the first of them, and `bellpull doctor` lists them all.
        """
        if job.multibranch:
            yield Fault(cause="multibranch")
            return
        if job.is_folder:
            yield Fault(cause="no-job")
            return
        if not job.buildable:
            yield Fault(cause="disabled")
        # Jenkins would drop an undeclared parameter in silence, and test something else.
        if undeclared := [name for name in parameters if name not in job.parameters]:
            yield Fault(cause="parameters", detail=", ".join(undeclared))
        for choice in job.refused_choices(parameters):
            yield Fault(cause="choice", detail=choice)

    def check_parameters(self, parameters: Mapping[str, str]) -> int:
        """Returns the job's next build number, or raises `JenkinsRejected` if it must not be triggered."""
        job = self.jenkins.job(self.path)
        if fault := next(self.faults(job, parameters), None):
            raise JenkinsRejected(fault.cause, fault.detail)
        return job.next_build_number

    def check(self, run: Run, parameters: Mapping[str, str]) -> CheckedJob:
        return CheckedJob(self.check_parameters(parameters), frozenset(parameters))

    def trigger(self, run: Run, job: CheckedJob, parameters: dict[str, str]) -> int:
        return self.jenkins.trigger(self.path, parameters)

    def snapshots(self, runs: list[Run], poll: PollContext) -> dict[str, JenkinsSnapshot]:
        found = _Poll(self, runs, poll.queue)
        return {run.id: found.snapshot(run) for run in runs}

    def queue_item_of(self, run: Run) -> QueueItem | None:
        item = self.jenkins.queue_item(run.queue_id) if run.queue_id else None
        if item and item.run_id == run.id and not item.origin.upstream:
            return item
        return None

    def has_build_of(self, run: Run, run_id: str, number: int) -> bool:
        build = self.jenkins.build(self.path, number)
        return build is not None and build.run_id == run_id


class _Poll:
    """Reads what Jenkins has for many runs of one job, in few requests.

    The queue is read before the builds, so that nothing can slip from the one to the other unseen.
    """

    def __init__(self, job: ParameterizedJob, runs: list[Run], queue: CachedQueue) -> None:
        self._jenkins = job.jenkins
        self._path = job.path
        self._began = queue.began
        self._job = job
        self._items_that_left: dict[str, QueueItem | None] = {}

        needs_queue = any(_may_have_unknown_builds(run) for run in runs)
        items = queue.items() if needs_queue else []
        self._items_by_run_id: dict[str | None, list[QueueItem]] = defaultdict(list)
        for item in items:
            self._items_by_run_id[item.run_id].append(item)

        numbers = self._known_build_numbers(runs)
        sought = [run for run in runs if self._must_search_for(run, has_number=run.id in numbers)]
        self._builds_by_run_id: dict[str | None, list[models.Build]] = defaultdict(list)
        for build in self._read_builds(set(numbers.values()), sought):
            self._builds_by_run_id[build.run_id].append(build)

    def snapshot(self, run: Run) -> JenkinsSnapshot:
        builds = [build for run_id in run.ids for build in self._builds_by_run_id[run_id]]
        builds = [build for build in builds if self._is_own_build(run, build)]
        has_build = any(build.run_id == run.id for build in builds)
        item_that_left = None if has_build else self._item_that_left(run)
        items = (item for run_id in run.ids for item in self._items_by_run_id[run_id])
        return JenkinsSnapshot(
            began=self._began,
            items=tuple(item for item in items if self._is_own_item(run, item)),
            builds=tuple(self._jenkins.to_observation(self._path, builds)),
            cancelled=item_that_left is not None and item_that_left.cancelled,
        )

    def _known_build_numbers(self, runs: list[Run]) -> dict[str, int]:
        """Returns, by run id, the numbers of the builds that can be asked for without a search."""
        numbers = {run.id: run.build.number for run in runs if run.build and not run.outcome}
        if len(runs) <= _FEW_RUNS:
            for run in runs:
                if (item := self._item_that_left(run)) and item.build:
                    numbers[run.id] = item.build
        return numbers

    def _must_search_for(self, run: Run, has_number: bool) -> bool:
        if run.watch_until:
            return True
        return run.phase != "building" and not has_number and not self._is_queued(run)

    def _read_builds(self, numbers: set[int], sought: list[Run]) -> list[models.Build]:
        """Returns the builds with these numbers, and all the builds that the sought runs may have started."""
        if not sought and len(numbers) <= 1:
            found = list(history.numbered(self._jenkins, self._path, numbers))
            if len(found) < len(numbers):
                self._jenkins.job(self._path)  # This raises if it is the whole job that cannot be seen.
            return found

        builds: dict[int, models.Build] = {}
        still_sought = {run.id: run for run in sought}
        lowest_number = min((run.floor for run in sought), default=1)
        for build in history.newest_first(self._jenkins, self._path, lowest_number):
            builds[build.number] = build
            run = still_sought.get(build.run_id or "")
            # A watched run may have a second build, so finding one does not end the search for it.
            if run and not run.watch_until and self._is_own_build(run, build):
                del still_sought[run.id]
            if len(builds) >= PAGE and all(run.floor >= build.number for run in still_sought.values()):
                break
        return [*builds.values(), *history.numbered(self._jenkins, self._path, numbers - builds.keys())]

    def _is_queued(self, run: Run) -> bool:
        return any(self._is_own_item(run, item) for item in self._items_by_run_id[run.id])

    def _item_that_left(self, run: Run) -> QueueItem | None:
        """Returns the run's item if it has left the queue. Jenkins keeps such an item for five minutes."""
        if run.phase != "queued" or self._is_queued(run):
            return None
        if run.id not in self._items_that_left:
            self._items_that_left[run.id] = self._job.queue_item_of(run)
        return self._items_that_left[run.id]

    def _is_own_item(self, run: Run, item: QueueItem) -> bool:
        if item.id == run.queue_id and not item.origin.upstream:
            return True
        return same_job(item.job, self._path) and self._was_triggered_by_us(item.origin)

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


def _may_have_unknown_builds(run: Run) -> bool:
    return run.phase != "building" or bool(run.watch_until)
