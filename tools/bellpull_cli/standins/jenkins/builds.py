"""One build, and the ways it can end."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from bellpull_cli.standins.jenkins.git import GitData, inherit_entries
from bellpull_cli.standins.jenkins.outcomes import Case, HugeLog, Report, Stage, StageState

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.causes import Cause
    from bellpull_cli.standins.jenkins.jobs import Job
    from bellpull_cli.standins.jenkins.multibranch import Revision
    from bellpull_cli.standins.jenkins.scheduler import QueueItem

# The results go from best to worst. Each maps to the state that it gives a stage that was still running.
_RESULTS: dict[str, StageState] = {
    "SUCCESS": "success",
    "UNSTABLE": "unstable",
    "FAILURE": "failure",
    "NOT_BUILT": "aborted",
    "ABORTED": "aborted",
}


class Build:
    """One build of a job.

    Once it has ended, `progress`, `finish` and `abort` change nothing, because a stop may have come first.
    """

    def __init__(self, job: Job, number: int, item: QueueItem) -> None:
        self._scheduler = job.jenkins.scheduler
        self.job: Job = job
        self.number: int = number
        self.parameters: dict[str, str] = item.parameters
        #: This is the display name.
        self.label = f"#{number}"
        self.item = item
        self.queue_id: int = item.id
        #: This tells who asked for the build, and holds a cause for each request that merged into it.
        self.causes: list[Cause] = item.causes
        self.users = item.users
        self.upstream = item.upstream
        self.rebuild_of = item.rebuild_of
        self.replay_of = item.replay_of
        #: These are the children that have started, and that this build waits for.
        self.children: list[Build] = []
        #: This holds the queue item of every child, awaited or not.
        self.triggered: list[QueueItem] = []
        self.started_at: float = self._scheduler.now
        #: The build ignores these signals, out of `stop` and `term`.
        self.ignores: set[str] = set()
        #: A `stop` takes effect after this many seconds.
        self.stop_takes: float = 0
        #: This logs the signals that the build has received.
        self.signals: list[str] = []
        self.stages: tuple[Stage, ...] = ()
        self.node_ids: dict[tuple[str, str, int], int] = {}
        self.report: Report | None = None
        self.log: str | HugeLog = ""
        self.artifacts: dict[str, bytes] = {}
        self.revision: str | None = None
        self.git = GitData((f"https://github.com/{self.parameters.get('BOT_REPO') or 'acme/engine'}.git",))
        #: A multibranch build took this commit as it started, whether or not the API shows that yet.
        self.head: str | None = None
        self.scm_revision: Revision | None = None
        self.pending_lookup: Callable[[], None] | None = None
        self.aborted_by: str | None = None
        self.superseded_by: Build | None = None
        self.deleted = False
        # Code that holds the lock reads these two. `result` and `ended_at` catch up with the clock first.
        self.outcome: str | None = None
        self.end: float | None = None

    def __repr__(self) -> str:
        state = "building" if self.end is None else self.outcome
        return f"<Build {self.job.full_name} #{self.number} {state}>"

    @property
    def path(self) -> str:
        return f"{self.job.path}{self.number}/"

    @property
    def url(self) -> str:
        return f"{self.job.url}{self.number}/"

    @property
    def display_name(self) -> str:
        return f"{self.job.display_name} {self.label}"

    @property
    def building(self) -> bool:
        return self.ended_at is None

    @property
    def result(self) -> str | None:
        with self._scheduler:
            return self.outcome

    @property
    def ended_at(self) -> float | None:
        with self._scheduler:
            return self.end

    @property
    def duration(self) -> int:
        """Returns how long the build took, in milliseconds. As in Jenkins, it is zero until the end."""
        return 0 if self.end is None else round((self.end - self.started_at) * 1000)

    def progress(
        self,
        stages: Iterable[Stage] | None = None,
        result: str | None = None,
        *,
        tests: Iterable[Case] = (),
        log: str | HugeLog = "",
        revision: str | None = None,
        merged_head: str | None = None,
        libraries: Mapping[str, str] | None = None,
        remote_urls: Iterable[str] = (),
    ) -> None:
        """Replaces what is given and keeps the rest. A result can only worsen.

        `revision` is the commit in the workspace, which came from `remote_urls`. If the job made it by a
        merge, `merged_head` is the commit that it merged. `libraries` maps the URL of each shared library to
        its commit. The `git` module tells what Jenkins shows of all these.
        """
        if result is not None and result not in _RESULTS:
            raise ValueError(f"Jenkins has no result {result!r}")
        with self._scheduler:
            if self.end is not None:
                return
            if tests:
                self.report = Report(tests)
            if stages is not None:
                self.stages = tuple(stages)
            if result is not None:
                self.outcome = max(result, self.outcome or result, key=list(_RESULTS).index)
            self.log = log or self.log
            self.revision = revision or self.revision
            self.git.merged_head = merged_head or self.git.merged_head
            self.git.libraries = dict(libraries or self.git.libraries)
            self.git.remote_urls = tuple(remote_urls) or self.git.remote_urls
            inherit_entries(self)

    def end_lookup(self) -> None:
        """Lets a multibranch build that is still asking GitHub for its commit have the answer."""
        with self._scheduler:
            lookup, self.pending_lookup = self.pending_lookup, None
            if lookup and self.end is None:
                lookup()

    def finish(
        self,
        result: str = "SUCCESS",
        stages: Iterable[Stage] = (),
        tests: Iterable[Case] = (),
        log: str | HugeLog = "",
        artifacts: Iterable[str] | Mapping[str, str | bytes] = (),
        revision: str | None = None,
        *,
        merged_head: str | None = None,
        libraries: Mapping[str, str] | None = None,
        remote_urls: Iterable[str] = (),
    ) -> None:
        """Ends the build. `artifacts` are relative paths, or a mapping from those to their content.

        The other arguments are those of `progress`.
        """
        with self._scheduler:
            if result not in ("ABORTED", "NOT_BUILT"):
                self.end_lookup()
            if self.end is not None:
                return
            self.progress(tuple(stages) or None, result, tests=tests, log=log)
            self.progress(
                revision=revision, merged_head=merged_head, libraries=libraries, remote_urls=remote_urls
            )
            for path in artifacts:
                content = artifacts[path] if isinstance(artifacts, Mapping) else f"Content of {path}\n"
                self.artifacts[path] = content.encode() if isinstance(content, str) else content
            self.stages = tuple(stage.ended(_RESULTS[result]) for stage in self.stages)
            self.end = self._scheduler.now
            del self._scheduler.running[self], self.job.active[self.number]
            for item in self._scheduler.items_of(self):
                if item.is_node_step:
                    self._scheduler.leave(item)
            if self.outcome in ("SUCCESS", "UNSTABLE"):
                self.job.durations.append(self.duration)

    def abort(self, by: str = "someone") -> None:
        with self._scheduler:
            if self.end is not None:
                return
            self.aborted_by = by
            self._interrupt("ABORTED", by)

    def supersede(self, newer: Build) -> None:
        """Interrupts the build as `abortPrevious` does. That is like `stop`, but the result is NOT_BUILT."""

        def interrupt_if_running() -> None:
            if self.end is None:
                self.superseded_by = newer
                self._interrupt("NOT_BUILT", "SYSTEM")

        if "stop" not in self.ignores:
            self._scheduler.at(self._scheduler.now + self.stop_takes, interrupt_if_running)

    def _interrupt(self, result: str, by: str) -> None:
        self.finish(result)
        for item in self._scheduler.items_of(self):
            self._scheduler.leave(item)
        for child in self.children:
            child.abort(by)

    def wait_for_agent(self, wait: float = math.inf) -> QueueItem:
        """Queues a Pipeline's `node` step for `wait` seconds. Cancelling the item aborts the build."""
        if self.job.kind != "pipeline":
            raise ValueError(f"{self.job.full_name} is not a Pipeline, so it has no node step")
        with self._scheduler:
            return self._scheduler.enqueue(self.job, {}, self, wait, is_node_step=True)

    def enqueue_cell(self, axes: str, wait: float = math.inf) -> QueueItem:
        """A matrix build queues the cell `axes`, such as `os=linux`, with all of its own parameters."""
        with self._scheduler:
            return self._scheduler.enqueue(self.job.cell(axes), dict(self.parameters), self, wait)

    def start_cell(self, axes: str) -> Build:
        """Starts at once the cell that `enqueue_cell` would queue."""
        with self._scheduler:
            return self._scheduler.start_now(self.job.cell(axes), dict(self.parameters), self)

    def resume(self, by: str = "someone") -> QueueItem:
        """Someone presses a multijob's Resume, which copies the parameters and the causes. See `rebuild`."""
        if self.job.kind != "multijob":
            raise ValueError(f"{self.job.full_name} is not a multijob, so it cannot be resumed")
        with self._scheduler:
            item = self._scheduler.enqueue(self.job, dict(self.parameters), None, 0, user=by)
            item.resume_of, item.upstream = self, self.upstream
        self.job.jenkins.settle()
        return item

    def rebuild(self, by: str = "someone") -> QueueItem:
        """Someone presses Rebuild. The item's `build` is the new build, if that could start at once."""
        with self._scheduler:
            item, _ = self._scheduler.submit(self.job, dict(self.parameters), by, 0)
            item.rebuild_of = self
            # The plugin copies every cause but the user and an earlier rebuild.
            item.upstream = item.upstream or self.upstream
            item.replay_of = self.replay_of
        self.job.jenkins.settle()
        return item

    def replay(self, by: str = "someone") -> QueueItem:
        """Someone presses Replay, which copies the parameters and none of the causes. See `rebuild`."""
        if self.job.kind != "pipeline":
            raise ValueError(f"{self.job.full_name} is not a Pipeline, so it cannot be replayed")
        with self._scheduler:
            item = self._scheduler.enqueue(self.job, dict(self.parameters), None, 0, user=by)
            item.replay_of = self
        self.job.jenkins.settle()
        return item

    def delete(self) -> None:
        """Discards the record. A build that still runs just vanishes."""
        with self._scheduler:
            self.finish("ABORTED")
            self.deleted = True
            self.job.history.pop(self.number, None)

    def signal(self, name: str, by: str) -> None:
        """Receives `stop`, `term` or `kill`."""
        with self._scheduler:
            self.signals.append(name)
            if name == "kill":
                # No clean-up runs, so the children carry on, and the build does not say who killed it.
                self.finish("ABORTED")
            elif name not in self.ignores:
                delay = self.stop_takes if name == "stop" else 0
                self._scheduler.at(self._scheduler.now + delay, partial(self.abort, by))
