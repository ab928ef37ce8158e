"""Plays the Jenkinsfile. It skips whatever it is told to reuse, and never looks at whether that is right."""

import math

from bellpull_cli.standins.jenkins import Case, Stage, Step

from .settings import CHILD_JOB
from .workload import INSIDE, LEAVES, SEQUENTIAL, TOP, Order, job_name, leaves_of

#: The chance that a leaf can never pass in one variant of a commit.
_BROKEN = 0.06
#: The chance that a multibranch build which is slow to show its commit never does.
_NEVER_SHOWN = 0.1
_ENDINGS = {"as it deserves": 6, "flake": 2, "infrastructure": 1, "abort": 0.3}
_ERROR = "script returned exit code 1"


class Pipeline:
    def __init__(self, world, diary):
        self.world, self.diary, self.random = world, diary, world.dice("pipeline")
        self._executions = {}
        world.jenkins.on_start = self._start

    def is_broken(self, build, leaf):
        """The hidden truth, which neither the bot nor a reused stage ever sees."""
        job = job_name(build.upstream or build)
        return self.world.dice(f"{job} {Order.of(build).variant} {leaf}").random() < _BROKEN

    def _start(self, build):
        if not build.building:
            return  # Jenkins could not look up its head.
        if build.head and build.pending_lookup and self.random.random() < _NEVER_SHOWN:
            build.pending_lookup = None
        if build.job.kind == "cell":
            top = [build.job.name.removeprefix("gpu=")]
        else:
            top = INSIDE["GPU"] if build.upstream else TOP
        execution = self._executions[build] = _Execution(self, build, top)
        if not build.upstream:
            execution.helpers = self._enqueue_helpers(build, execution.order)
        execution.show(done=())

    def _enqueue_helpers(self, build, order):
        """The children and cells that run the GPU stages, which inherit all of the build's parameters."""
        where = self.diary.setup.gpu_stages
        wait = self.random.choice([0, 20, 90, math.inf])
        gpus = [name for name in INSIDE["GPU"] if name in order.to_run]
        if where == "cells":
            return [build.enqueue_cell(f"gpu={name}", wait) for name in gpus]
        if self.random.random() < 0.3:
            build.wait_for_agent(wait)
        if where == "inline" or not gpus:
            return []
        return [self.world.jenkins.root.items[CHILD_JOB].enqueue(build.parameters, build, wait)]

    def top_builds(self):
        return [build for build in self.world.jenkins.running if not build.upstream]

    def end_any(self, _):
        if builds := self.top_builds():
            self.end(self.random.choice(builds))

    def advance_any(self, _):
        """A build passes or fails its first stages, or shows SUCCESS long before it ends."""
        if not (builds := self.top_builds()):
            return
        build = self.random.choice(builds)
        if self.random.random() < 0.5:
            self.world.tell(f"{build} shows SUCCESS")
            build.progress(result="SUCCESS")
        else:
            done = LEAVES[: self.random.randint(1, 4)]
            self.world.tell(f"{build} gets as far as {done[-1]}")
            self._executions[build].show(done)

    def end(self, build):
        ending = self.random.choices(list(_ENDINGS), list(_ENDINGS.values()))[0]
        execution = self._executions[build]
        if ending == "abort":
            build.abort()
        else:
            self._finish(execution, ending)
        failed = [name for name, stage in execution.outcomes.items() if stage.state == "failure"]
        self.world.tell(f"{build}: {ending}, with {execution.order.options}; failed: {failed}")

    def end_all(self):
        """Ends orphans and other people's builds too."""
        jenkins = self.world.jenkins
        for build in self.top_builds():
            self.end(build)
        for item in jenkins.queue:
            if item.upstream and not item.upstream.building:
                jenkins.release(item)
        for build in jenkins.running:
            if build.upstream and not build.upstream.building:
                self._executions[build].finish({})

    def _finish(self, execution, ending):
        build, mishaps = execution.build, {}
        for item in execution.helpers:
            self.world.jenkins.release(item)
        if any(item.left_at is None for item in execution.helpers):
            return  # Jenkins has no free executor.
        left = sorted(execution.order.to_run - execution.outcomes.keys())
        is_sound = not any(self.is_broken(build, leaf) for leaf in execution.order.to_run)
        if left and is_sound and ending in ("flake", "infrastructure"):
            mishaps[self.random.choice(left)] = ending
            if ending == "infrastructure":
                self.diary.infrastructure_failures.append(build)
        for child in build.children:
            if child.building:
                self._executions[child].finish(mishaps)
        execution.finish(mishaps)


class _Execution:
    """One build's way through the stages."""

    def __init__(self, pipeline, build, top):
        self.pipeline, self.build, self.top = pipeline, build, top
        self.order = Order(build.parameters)
        self.helpers = []
        #: The leaves that have run, each as a `Stage`.
        self.outcomes = {}
        self._failed_tests = []
        self._mishaps = {}
        self._done = set()

    def show(self, done):
        """Runs the leaves in `done`, as far as their order lets it."""
        if done:
            self.build.end_lookup()
        if not self.build.building:
            return
        self._done.update(done)
        self.build.progress(self._stages(self.top, sequential=not self.build.upstream))

    def finish(self, mishaps):
        self._mishaps = mishaps
        self.show(LEAVES)
        failed = any(stage.real_state == "failure" for stage in self.build.stages)
        self.build.finish("FAILURE" if failed else "SUCCESS", tests=self._failed_tests)

    def _stages(self, names, sequential):
        stages = []
        for name in names:
            so_far = {stage.real_state for stage in stages} if sequential else set()
            if "running" in so_far:
                break
            stages.append(_skipped(name) if "failure" in so_far else self._stage(name))
        return stages

    def _stage(self, name):
        if not self.order.wanted.intersection(leaves_of([name])):
            return _skipped(name)
        if name in self.order.reused_stages:
            return _skipped(name) if self.pipeline.diary.setup.skips_reused else Stage(name, log="Reused.")
        if name == "GPU" and self.helpers:
            return self._wait_for_helpers()
        if name in INSIDE:
            sequential = name in SEQUENTIAL
            return Stage(name, children=self._stages(INSIDE[name], sequential), sequential=sequential)
        if name not in self._done:
            return Stage(name, "running")
        if name not in self.outcomes:
            self.outcomes[name] = self._run(name)
        return self.outcomes[name]

    def _wait_for_helpers(self):
        results = {item.build.result if item.build else item.cancelled or None for item in self.helpers}
        state, error = "failure", "A downstream build did not succeed"
        if None in results or results == {"SUCCESS"}:
            state, error = "running" if None in results else "success", None
        # A declared child stands for one that Jenkins does not show, as when a shell step starts it.
        is_shown = self.pipeline.diary.setup.gpu_stages == "undeclared"
        steps = [Step.building(item, state, error) for item in self.helpers if is_shown]
        return Stage("GPU", state, error=error, steps=steps)

    def _run(self, leaf):
        mishap = self._mishaps.get(leaf)
        if self.pipeline.is_broken(self.build, leaf):
            return Stage(leaf, "failure", "error: this cannot work", _ERROR)
        if mishap == "flake":
            # A failed test is the commit's own failure, whatever its words.
            self._failed_tests.append(Case("suite", "test", "FAILED", "No space left", stage=leaf))
        if mishap:
            return Stage(leaf, "failure", "No space left", _ERROR)
        self.pipeline.diary.passes.append((self.pipeline.world.clock(), self.build, leaf))
        return Stage(leaf)


def _skipped(name):
    children = [_skipped(child) for child in INSIDE.get(name, ())]
    return Stage(name, "skipped", children=children, sequential=name in SEQUENTIAL)
