"""Jobs, and the folders that hold them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, Never
from urllib.parse import quote

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.builds import Build
    from bellpull_cli.standins.jenkins.causes import Cause
    from bellpull_cli.standins.jenkins.scheduler import QueueItem
    from bellpull_cli.standins.jenkins.server import Jenkins

BOT_PARAMETERS = ("BOT_RUN_ID", "BOT_REPO", "BOT_PR", "BOT_SHA", "BOT_BASE_REF", "BOT_OPTIONS")

Kind = Literal["pipeline", "freestyle", "multibranch", "matrix", "cell", "multijob"]

JOB_CLASSES: dict[Kind, str] = {
    "pipeline": "org.jenkinsci.plugins.workflow.job.WorkflowJob",
    "freestyle": "hudson.model.FreeStyleProject",
    "multibranch": "org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject",
    "matrix": "hudson.matrix.MatrixProject",
    "cell": "hudson.matrix.MatrixConfiguration",
    "multijob": "com.tikal.jenkins.plugins.multijob.MultiJobProject",
}

_NOTHING: Mapping[str, Never] = MappingProxyType({})
_PERMALINK_RESULTS = {
    "lastCompletedBuild": {"SUCCESS", "UNSTABLE", "FAILURE", "NOT_BUILT", "ABORTED"},
    "lastFailedBuild": {"FAILURE"},
    "lastStableBuild": {"SUCCESS"},
    "lastSuccessfulBuild": {"SUCCESS", "UNSTABLE"},
    "lastUnstableBuild": {"UNSTABLE"},
    "lastUnsuccessfulBuild": {"UNSTABLE", "FAILURE", "NOT_BUILT", "ABORTED"},
}
PERMALINKS = ("firstBuild", "lastBuild", *_PERMALINK_RESULTS)


class Item:
    """A folder, unless it is a `Job`. The root is the one with no parent."""

    def __init__(self, jenkins: Jenkins, parent: Item | None, name: str) -> None:
        self.jenkins = jenkins
        self.parent = parent
        self.name = name
        #: This is the display name, which links and logs show in place of the name.
        self.label = name
        self.items: dict[str, Item] = {}
        self.full_name: str = f"{parent.full_name}/{name}".lstrip("/") if parent else ""
        self.path: str = f"{parent.path}job/{quote(name, safe='')}/" if parent else ""
        # A hidden item is one on which the bot's user has lost Job/Read. Its builds go on running.
        self.hidden = False

    @property
    def visible(self) -> bool:
        return not self.hidden and (self.parent is None or self.parent.visible)

    @property
    def url(self) -> str:
        return f"{self.jenkins.root_url.rstrip('/')}/{self.path}"

    @property
    def display_name(self) -> str:
        above = self.parent.display_name if self.parent else ""
        return f"{above} » {self.label}" if above else self.label


class Job(Item):
    def __init__(
        self,
        jenkins: Jenkins,
        parent: Item,
        name: str,
        *,
        kind: Kind,
        parameters: Iterable[str] = (),
        choices: Mapping[str, Sequence[str]] = _NOTHING,
        defaults: Mapping[str, str | bool] = _NOTHING,
        concurrent: bool = True,
        next_build: int = 1,
        abort_previous: bool = False,
    ) -> None:
        super().__init__(jenkins, parent, name)
        self.kind = kind
        self.parameters = list(dict.fromkeys([*parameters, *choices, *defaults]))
        self.choices = dict(choices)
        self.defaults = dict(defaults)
        # To the queue such a job is concurrent: the new build must start before it can abort the old one.
        self.concurrent = concurrent or abort_previous
        self.abort_previous = abort_previous
        self.cells: dict[str, Job] = {}
        # This counts the requests that made Jenkins load every build of this job.
        self.history_loads = 0
        self.next_build = next_build
        self.quiet_period = 5.0
        # A plugin makes the queue refuse this job's builds.
        self.vetoed = False
        self.queued: list[QueueItem] = []
        self.history: dict[int, Build] = {}
        self.active: dict[int, Build] = {}
        self.durations: list[int] = []
        self._disabled = False

    def __repr__(self) -> str:
        return f"<Job {self.full_name}>"

    @property
    def disabled(self) -> bool:
        return self._disabled

    @disabled.setter
    def disabled(self, value: bool) -> None:
        with self.jenkins.scheduler:
            self._disabled = value
            if value:
                for item in list(self.queued):
                    self.jenkins.scheduler.leave(item)

    @property
    def buildable(self) -> bool:
        return not self._disabled and not (isinstance(self.parent, Job) and self.parent.disabled)

    @property
    def builds(self) -> list[Build]:
        """Returns the job's builds, oldest first, without the deleted ones."""
        with self.jenkins.scheduler:
            return list(self.history.values())

    @property
    def estimated_duration(self) -> int:
        recent = self.durations[-3:]
        return sum(recent) // len(recent) if recent else -1

    def start(
        self,
        parameters: Mapping[str, str] | None = None,
        upstream: Build | None = None,
        *,
        awaited: bool = True,
        phase: str = "Build",
        cause: Cause | None = None,
    ) -> Build:
        """Starts someone else's build, or a child of `upstream`, at once and without queueing.

        The `children` module explains `awaited`, `phase` and `cause`, and each kind of parent.
        """
        with self.jenkins.scheduler:
            item = self.enqueue(parameters, upstream, awaited=awaited, phase=phase, cause=cause)
            return self.jenkins.scheduler.start(item)

    def enqueue(
        self,
        parameters: Mapping[str, str] | None = None,
        upstream: Build | None = None,
        wait: float = math.inf,
        *,
        awaited: bool = True,
        phase: str = "Build",
        cause: Cause | None = None,
    ) -> QueueItem:
        """Queues a build as `start` would begin it. It waits `wait` seconds, or until `Jenkins.release`."""
        with self.jenkins.scheduler:
            values = self.bind(parameters or {})
            if upstream and awaited and upstream.job.kind == "multijob":
                values |= {**upstream.parameters, **(parameters or {})}
            item = self.jenkins.scheduler.enqueue(self, values, upstream, wait, cause=cause)
            item.awaited, item.phase = awaited, phase
            return item

    def prepare(self, build: Build) -> None:
        """Does what this kind of job does first in a build, before `Jenkins.on_start` hears of it."""

    def cell(self, axes: str) -> Job:
        """Returns a matrix job's configuration, such as `os=linux`. No `job/` comes before it in its URL."""
        if self.kind != "matrix":
            raise ValueError(f"{self.full_name} is not a matrix job, so it has no cells")
        if axes not in self.cells:
            cell = self.cells[axes] = Job(
                self.jenkins, self, axes, kind="cell", defaults=self.defaults, concurrent=self.concurrent
            )
            cell.label = ",".join(axis.partition("=")[2] for axis in axes.split(","))
            cell.path = f"{self.path}{quote(axes, safe='=,')}/"
        return self.cells[axes]

    def delete(self) -> None:
        """Cancels the job's queue items, interrupts its builds, and discards them all.

        Jenkins refuses to delete a job while a build ignores the interruption, so that build is killed.
        """
        with self.jenkins.scheduler:
            self.disabled = True
            for build in list(self.history.values()):
                if "stop" not in build.ignores:
                    build.abort()
                build.delete()
            for inner in [*self.cells.values(), *self.items.values()]:
                if isinstance(inner, Job):
                    inner.delete()
            if self.parent and self.parent.items.get(self.name) is self:
                del self.parent.items[self.name]

    def default(self, name: str) -> str | bool:
        return self.defaults.get(name, self.choices[name][0] if name in self.choices else "")

    def bind(self, given: Mapping[str, str]) -> dict[str, str]:
        """Returns the values that a build gets. Undeclared names vanish, and omitted ones take defaults."""
        values = {}
        for name in self.parameters:
            default = self.default(name)
            value = given.get(name, str(default))
            if isinstance(default, bool):
                value = "true" if value.lower() == "true" else "false"
            if name in self.choices and value not in self.choices[name]:
                raise ValueError(f"Illegal choice for parameter {name}: {value}")
            values[name] = value
        return values

    def newest_first(self) -> Iterator[Build]:
        return reversed(self.history.values())

    def find(self, token: str) -> Build | None:
        """Returns the build that a path segment names, by its number or by a permalink."""
        if token.isdecimal():
            return self.history.get(int(token))
        if token == "firstBuild":
            return next(iter(self.history.values()), None)
        if token == "lastBuild":
            return next(self.newest_first(), None)
        if wanted := _PERMALINK_RESULTS.get(token):
            ended = (build for build in self.newest_first() if build.end is not None)
            return next((build for build in ended if build.outcome in wanted), None)
        return None
