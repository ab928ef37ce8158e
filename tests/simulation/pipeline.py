"""Plays the Jenkinsfile. It skips whatever it is told to reuse, and never looks at whether that is right."""

import math

from bellpull_cli.standins.jenkins import Case, Stage, Step

from .diary import Failure
from .settings import CHILD_JOB
from .workload import INSIDE, LEAVES, SEQUENTIAL, TOP, Order, job_name, leaves_of

#: The chance that a leaf can never pass in one variant of a commit.
_BROKEN = 0.06
#: The chance that a multibranch build which is slow to show its commit never does.
_NEVER_SHOWN = 0.1
_ENDINGS = {"as it deserves": 6, "flake": 2, "infrastructure": 1, "abort": 0.3}
_ERROR = "script returned exit code 1"
#: The leaves that flake again and again, in a history that has such leaves, and those of them with a test.
_FLAKY_LEAVES = ("pytest", "Integration", "H100")
_TESTED_LEAVES = ("pytest", "H100")
_FLAKE_CAUSES = {"usual flake": 7, "rare flake": 2, "infrastructure": 1}
#: What a failure says, by its cause. The port is different each time, and the failure is the same.
_MESSAGES = {
    "broken": "error: this cannot work",
    "infrastructure": "No space left",
    "test like infrastructure": "No space left",
    "usual flake": "ConnectionError: localhost:{port} refused the connection",
    "rare flake": "TimeoutError: the fixture was not ready",
}


class Pipeline:
    def __init__(self, world, diary):
        self.world, self.diary, self.random = world, diary, world.dice("pipeline")
        self._executions = {}
        self.flake_dice = world.dice("flakes")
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

    def fail_a_stage(self, top):
        """A stage fails, in the build or in a child, and the rest runs on."""
        if not (flaky := self._flaky_leaves(self._executions[top])):
            return
        leaf, cause = self.flake_dice.choice(flaky), self._flake_cause()
        self.world.tell(f"{top} gets as far as {leaf}: {cause}")
        for build in (*top.children, top):
            if build.building:
                self._executions[build].show(["Build", leaf], {leaf: cause})
        if self._executions[top].has_failed and self.flake_dice.random() < 0.5:
            top.progress(result="FAILURE")

    def end(self, build, ending=None):
        ending = ending or self.random.choices(list(_ENDINGS), list(_ENDINGS.values()))[0]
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
        build = execution.build
        for item in execution.helpers:
            self.world.jenkins.release(item)
        if any(item.left_at is None for item in execution.helpers):
            return  # Jenkins has no free executor.
        mishaps = self._mishaps(execution, ending)
        for child in build.children:
            if child.building:
                self._executions[child].finish(mishaps)
        execution.finish(mishaps)

    def _is_sound(self, execution):
        return not any(self.is_broken(execution.build, leaf) for leaf in execution.order.to_run)

    def _flaky_leaves(self, execution):
        """A matrix build has no stages of its own, so there one failure could hide another from anyone."""
        if self.diary.setup.gpu_stages != "cells":
            return _FLAKY_LEAVES
        return ("H100",) if self._is_sound(execution) else ()

    def _flake_cause(self):
        return self.flake_dice.choices(list(_FLAKE_CAUSES), list(_FLAKE_CAUSES.values()))[0]

    def _mishaps(self, execution, ending):
        """The leaves that are to fail although they could pass, each with the cause."""
        flaky = self._flaky_leaves(execution)
        if ending == "every flake":
            return dict.fromkeys(flaky, "usual flake")
        if ending == "flake" and self.diary.setup.has_flaky_stages:
            leaves = self.flake_dice.sample(flaky, min(len(flaky), self.flake_dice.choice([1, 1, 2])))
            return {leaf: self._flake_cause() for leaf in leaves}
        left = sorted(execution.order.to_run - execution.outcomes.keys())
        if not left or not self._is_sound(execution) or ending == "as it deserves":
            return {}
        # A failed test is the commit's own failure, whatever its words.
        return {self.random.choice(left): "test like infrastructure" if ending == "flake" else ending}


class _Execution:
    """One build's way through the stages."""

    def __init__(self, pipeline, build, top):
        self.pipeline, self.build, self.top = pipeline, build, top
        self.order = Order(build.parameters)
        self.helpers = []
        #: The leaves that have run, each as a `Stage`.
        self.outcomes = {}
        self._tests = []
        self._mishaps = {}
        self._done = set()

    @property
    def has_failed(self):
        return any(stage.state == "failure" for stage in self.outcomes.values())

    def show(self, done, mishaps=None):
        """Runs the leaves in `done`, as far as their order lets it."""
        self._mishaps = mishaps or {}
        if done:
            self.build.end_lookup()
        if not self.build.building:
            return
        self._done.update(done)
        stages = self._stages(self.top, sequential=not self.build.upstream)
        self.build.progress(stages, tests=tuple(self._tests))

    def finish(self, mishaps):
        self.show(LEAVES, mishaps)
        failed = any(stage.real_state == "failure" for stage in self.build.stages)
        self.build.finish("FAILURE" if failed else "SUCCESS")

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

    def _publishes_a_test(self, leaf):
        """A matrix build's test report is made of its cells'."""
        is_tested = leaf in _TESTED_LEAVES and self.build.job.kind != "matrix"
        return is_tested and self.pipeline.diary.setup.has_flaky_stages

    def _run(self, leaf):
        diary, now = self.pipeline.diary, self.pipeline.world.clock()
        cause = "broken" if self.pipeline.is_broken(self.build, leaf) else self._mishaps.get(leaf)
        has_test = self._publishes_a_test(leaf) and cause != "infrastructure"
        if not cause:
            self._tests += [Case("suite", f"test_{leaf}", stage=leaf)] * has_test
            diary.passes.append((now, self.build, leaf))
            return Stage(leaf)
        message = _MESSAGES[cause].format(port=self.pipeline.flake_dice.randint(32768, 60999))
        if has_test or cause == "test like infrastructure":
            self._tests.append(Case("suite", f"test_{leaf}", "FAILED", message, stage=leaf))
        diary.failures.append(Failure(now, self.build.upstream or self.build, leaf, cause))
        return Stage(leaf, "failure", message, _ERROR)


def _skipped(name):
    children = [_skipped(child) for child in INSIDE.get(name, ())]
    return Stage(name, "skipped", children=children, sequential=name in SEQUENTIAL)
