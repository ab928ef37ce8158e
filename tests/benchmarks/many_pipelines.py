"""What a project with many jobs costs in writes to GitHub, and how late its statuses come."""

import gc

from tests.support.in_process import InProcess
from tests.support.pipelines import finish_all, use_pipelines
from tests.support.timed import Timed
from tests.support.world import World

from .figures import Figure
from .write_budget import LONGEST_BUILD, SHORTEST_BUILD, RunCommand, Traffic

PIPELINES, PUSHES_AN_HOUR = 21, 30


def writes_for_a_pass(pipelines, style, as_app):
    """Counts the dearest pass of a commit: it waits in Jenkins's queue, and folds the verdict before it."""
    with InProcess() as network:
        world = World(network)
        use_pipelines(world, f'style = "{style}"', **{f"p{number}": "" for number in range(pipelines)})
        # No write is to be saved by a lack of room for it.
        world.github.limits.counts = "comments"
        world.limit_writes(per_hour=10_000, per_minute=1000)
        if as_app:
            world.become_app()
        pull = world.repo.open_pull("dana")
        for _ in range(2):
            pull.push()
            before = len(world.github.writes)
            world.jenkins.executors = 0
            pull.comment("dana", "/bot run")
            world.wait(30)
            world.jenkins.executors = None
            world.wait(60)
            finish_all(world)
            world.wait(120)
        assert all(
            pull.repo.status(pull.head, f"ci/jenkins/p{n}").state == "success" for n in range(pipelines)
        )
        return len(world.github.writes) - before


class Pushes(Traffic):
    """Every run is started by a push, and not by a comment."""

    def ask_for_a_run(self, green_pull=None, seconds=None):
        pull, now = self.world.repo.open_pull("dana"), self.world.clock()
        ends_at = now + self.random.uniform(SHORTEST_BUILD, LONGEST_BUILD)
        self.runs.append(RunCommand(pull, None, now, ends_at, False, {}))
        self._newest_runs[pull.number] = self.runs[-1]


def under_pushes():
    with InProcess() as network, Timed(network) as world:
        traffic = Pushes(
            world, "comments", as_app=True, pipelines=PIPELINES, settings='auto_run = true\nstyle = "compact"'
        )
        traffic.play(PUSHES_AN_HOUR)
        assert all(len(run.ended) == PIPELINES for run in traffic.runs)
        name = f"{PIPELINES} pipelines, {PUSHES_AN_HOUR} pushes an hour"
        yield Figure(f"{name}: slowest final status", traffic.slowest_final_status(), "s", 120)
        statuses = [status for run in traffic.runs for status in world.repo.statuses(run.pull.head)]
        pending = sum(status.state == "pending" for status in statuses)
        yield Figure(
            f"{name}: pending statuses written", 100 * pending / (PIPELINES * len(traffic.runs)), "%"
        )
        yield Figure(f"{name}: faults and leftovers", traffic.left_over(), at_most=0)


def figures():
    for as_app, who in ((False, "a token"), (True, "an App")):
        for count in (1, 7, PIPELINES):
            writes = writes_for_a_pass(count, "compact", as_app)
            yield Figure(f"Compact, {who}: writes for a pass of {count}", writes, at_most=2 * count + 3)
        yield Figure(f"Classic, {who}: writes for a pass of 7", writes_for_a_pass(7, "classic", as_app))
    # As in the deployed poller: a tick makes many objects and no cycles.
    gc.set_threshold(100_000)
    yield from under_pushes()
