"""The remote control: what a test or the demo can do to this Jenkins."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from wsgiref.types import WSGIApplication

from bellpull_cli.standins.faults import Faults
from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.jobs import BOT_PARAMETERS, Item, Job, Kind
from bellpull_cli.standins.jenkins.multibranch import MultibranchProject, SourceRepo, Strategy
from bellpull_cli.standins.jenkins.scheduler import QueueItem, Scheduler
from bellpull_cli.standins.jenkins.web import Web


class Jenkins:
    """A stand-in for one Jenkins server. `app` is its WSGI application."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.user = "bellpull"
        self.token = "stand-in-api-token"
        self.password = "stand-in-password"
        # This host does not exist, so a client that follows a `url` field fails at once.
        self.root_url = "http://jenkins.invalid/"
        self.version = "2.579"
        self.plugins: set[str] = {"pipeline-stage-view", "pipeline-graph-view", "junit"}
        #: Graph View's path is `stages` from version 777, and `pipeline-overview` from 520. Before that it is
        #: `pipeline-graph`, which serves only `tree`, while steps and logs are under `pipeline-console`.
        self.graph_view_path = "stages"
        #: Graph View gives `buildStep`, as it does from version 877. It never does under an older path.
        self.graph_view_links_builds = True
        self.permissions = {"read", "build", "cancel"}
        self.artifact_store: str | None = None
        self.on_start: Callable[[Build], object] | None = None
        self.up = True
        self.session = 1
        self.scheduler: Scheduler = Scheduler(clock, self._started)
        self.root = Item(self, None, "")
        self.faults = Faults(Web(self))
        self.app: WSGIApplication = self.faults

    def add_job(
        self,
        name: str,
        parameters: Iterable[str] = BOT_PARAMETERS,
        kind: Kind = "pipeline",
        concurrent: bool = True,
        next_build: int = 1,
        choices: Mapping[str, Sequence[str]] | None = None,
        defaults: Mapping[str, str | bool] | None = None,
        abort_previous: bool = False,
    ) -> Job:
        """Creates the folders too, and first deletes a job of that name. A boolean default makes a checkbox.

        `abort_previous` is a Pipeline's `disableConcurrentBuilds(abortPrevious: true)`.
        """
        with self.scheduler:
            parent, short_name = self._make_room(name)
            job = parent.items[short_name] = Job(
                self,
                parent,
                short_name,
                kind=kind,
                parameters=parameters,
                choices=choices or {},
                defaults=defaults or {},
                concurrent=concurrent,
                next_build=next_build,
                abort_previous=abort_previous,
            )
            return job

    def add_multibranch(
        self,
        name: str,
        repo: SourceRepo,
        strategies: Sequence[Strategy] = ("head",),
        parameters: Iterable[str] = (),
    ) -> MultibranchProject:
        """Adds a project that follows `repo`, and that has no jobs until it scans or notices something.

        With one strategy, a pull request's job is `PR-N`. With both, it has `PR-N-head` and `PR-N-merge`.
        """
        with self.scheduler:
            parent, short_name = self._make_room(name)
            project = MultibranchProject(parent, short_name, repo, strategies, parameters)
            parent.items[short_name] = project
            return project

    def _make_room(self, name: str) -> tuple[Item, str]:
        """Returns the folder and the short name for a new job, having deleted any job that was there."""
        *folders, short_name = name.strip("/").split("/")
        parent = self.root
        for folder in folders:
            parent = parent.items.setdefault(folder, Item(self, parent, folder))
        if isinstance(old := parent.items.get(short_name), Job):
            old.delete()
        return parent, short_name

    @property
    def executors(self) -> int | None:
        """Returns how many builds may run at once. None means no limit."""
        return self.scheduler.executors

    @executors.setter
    def executors(self, count: int | None) -> None:
        with self.scheduler:
            self.scheduler.executors = count

    @property
    def queue(self) -> list[QueueItem]:
        with self.scheduler:
            return list(self.scheduler.live.values())

    @property
    def builds(self) -> list[Build]:
        """Returns every build ever made, in order, including deleted ones."""
        with self.scheduler:
            return list(self.scheduler.builds)

    @property
    def running(self) -> list[Build]:
        with self.scheduler:
            return list(self.scheduler.running)

    def cancel(self, item: QueueItem, by: str = "someone") -> None:
        """A person cancels the item, unless it has already left the queue."""
        with self.scheduler:
            if item.left_at is not None:
                return
            item.cancelled_by = by
            self.scheduler.leave(item)
            if item.is_node_step and item.upstream:
                item.upstream.abort(by)

    def release(self, item: QueueItem) -> None:
        """Frees the agent that the item waits for."""
        with self.scheduler:
            self.scheduler.provide_agent(item, self.scheduler.now)
        self.settle()

    def quiet_down(self, quiet: bool = True) -> None:
        """Prepares for a shutdown: triggers are still accepted, but nothing starts."""
        with self.scheduler:
            self.scheduler.quieting_down = quiet

    def go_down(self) -> None:
        """Makes every request get a 503. Builds carry on meanwhile."""
        self.up = False

    def come_up(self) -> None:
        self.up = True

    def restart(self, crash: bool = False) -> None:
        """Restarts Jenkins, which forgets items that have left the queue and ends all builds but Pipelines.

        A crash also loses the queue, and makes Jenkins reuse queue ids.
        """
        with self.scheduler:
            self.scheduler.restart(crash)
            self.session += 1
            self.up = True

    def settle(self) -> None:
        """Lets everything happen that is due by the clock."""
        with self.scheduler:
            pass

    def _started(self, build: Build) -> None:
        if self.on_start:
            self.on_start(build)
