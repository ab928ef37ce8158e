"""Two simulated hours under GitHub's limits on writes, in either reading, from no prior knowledge."""

import gc
import math
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context

from tests.support.in_process import InProcess
from tests.support.timed import Timed
from tests.support.world import quiet

from .figures import Figure

HOUR = 3600
SHORTEST_BUILD, LONGEST_BUILD, FAILING_SHARE = 600, 1800, 0.2
#: How often a green commit is run again, and how often a quiet repository asks for help.
PROBE_EVERY = 600
#: A queue that grew with the backlog would hold hundreds.
BOUNDED_QUEUE = 50


@dataclass
class RunCommand:
    """One `/bot run`, and what people saw of it."""

    pull: object
    comment: object
    at: float
    ends_at: float
    was_green: bool
    #: When each context's build ended, and the state that its status must then take.
    ended: dict

    def status_delay(self, context, since, states):
        statuses = self.pull.repo.statuses(self.pull.head)
        times = (
            status.created_at for status in statuses if status.context == context and status.state in states
        )
        return _delay(times, since)

    def final_status_delay(self):
        if not self.ended:
            return math.inf
        return max(self.status_delay(name, at, [state]) for name, (at, state) in self.ended.items())

    def verdict_delay(self):
        ended_at = max((at for at, _ in self.ended.values()), default=math.inf)
        return _reply_delay(self.pull, self.comment, "closing", ended_at)


def _delay(times, since):
    """GitHub's times are in whole seconds, so each is rounded up."""
    return min((at + 1 - since for at in times if at + 1 > since), default=math.inf)


def _reply_delay(pull, comment, post, since):
    marker = f"comment-{comment.id} {post} -->"
    return _delay((reply.created_at for reply in pull.comments if reply.body.endswith(marker)), since)


class Traffic:
    """People and builds, in a busy repository and a quiet one that share a token or an installation."""

    def __init__(self, world, counts, as_app, pipelines=1, settings=""):
        self.world = world
        self.random = random.Random(1)
        self.runs, self.helps, self._newest_runs = [], [], {}
        self.contexts = {f"p{number}": f"ci/p{number}" for number in range(pipelines)}
        world.github.limits.counts = counts
        for job in ("docs", *self.contexts):
            world.jenkins.add_job(job)
        tables = [
            f'pipelines.{job} = {{ job = "{job}", context = "{context}" }}'
            for job, context in self.contexts.items()
        ]
        world.configure("\n".join([settings, *tables, '[repos."acme/docs"]', 'job = "docs"']), job=None)
        self.quiet = world.github.add_repo("acme/docs")
        self.quiet.grant("dana", "write")
        if as_app:
            world.become_app()
        world.wait(1)

    def play(self, runs_an_hour, hours=2):
        """The runs of each hour come at random moments. Afterwards their builds are left to end."""
        began = self.world.clock()
        moments = [(hour + self.random.random()) * HOUR for hour in range(hours) for _ in range(runs_an_hour)]
        next_probe = PROBE_EVERY
        for moment in sorted(moments):
            self.wait_until(began + moment)
            probing = moment >= next_probe
            self.ask_for_a_run(self._a_green_pull() if probing else None)
            if probing:
                next_probe += PROBE_EVERY
                self._ask_for_help()
        self.drain()

    def ask_for_a_run(self, green_pull=None, seconds=None):
        pull = green_pull or self.world.repo.open_pull("dana")
        comment = pull.comment("dana", "/bot run")
        now, length = self.world.clock(), seconds or self.random.uniform(SHORTEST_BUILD, LONGEST_BUILD)
        self.runs.append(RunCommand(pull, comment, now, now + length, green_pull is not None, {}))
        self._newest_runs[pull.number] = self.runs[-1]

    def drain(self):
        self.wait_until(max(run.ends_at for run in self.runs) + 400)

    def wait_until(self, end):
        while self.world.clock() < end:
            self.world.wait(min(end - self.world.clock(), 3))
            for build in self.world.jenkins.running:
                self._end_if_due(build)

    def _end_if_due(self, build):
        """The builds of one run all end together, which is the hardest case for its statuses."""
        run = self._newest_runs[int(build.parameters["BOT_PR"])]
        if self.world.clock() >= run.ends_at:
            build.finish("FAILURE" if self.random.random() < FAILING_SHARE else "SUCCESS")
            run.ended[self.contexts[build.job.name]] = self.world.clock(), build.result.lower()

    def _a_green_pull(self):
        """One whose first context is green, and that has not been run again."""
        again = [run.pull for run in self.runs if run.was_green]
        for run in self.runs:
            status = self.world.repo.status(run.pull.head, "ci/p0")
            if status and status.state == "success" and run.pull not in again:
                return run.pull
        return None

    def _ask_for_help(self):
        pull = self.quiet.open_pull("dana")
        self.helps.append((pull, pull.comment("dana", "/bot help"), self.world.clock()))

    def slowest_final_status(self):
        return max(run.final_status_delay() for run in self.runs)

    def slowest_verdict(self):
        return max(run.verdict_delay() for run in self.runs)

    def slowest_acknowledgement(self):
        return max(_reply_delay(run.pull, run.comment, "ack", run.at) for run in self.runs)

    def slowest_pending(self, runs):
        return max(run.status_delay("ci/p0", run.at, ("pending",)) for run in runs)

    def slowest_help(self):
        return max(_reply_delay(pull, comment, "answer", at) for pull, comment, at in self.helps)

    def left_over(self):
        """Exceptions, and records that are still unfinished when all that is optional has lapsed."""
        self.world.jump(HOUR)
        self.world.wait(300)
        return len(self.world.crashes.errors) + len(self.world.unfinished())


def under_load(counts, runs_an_hour, as_app, status_within, verdict_within):
    with InProcess() as network, Timed(network) as world:
        traffic = Traffic(world, counts, as_app)
        traffic.play(runs_an_hour)
        name = f"{counts.capitalize()}, {runs_an_hour} an hour, {'App' if as_app else 'token'}"
        greens = [run for run in traffic.runs if run.was_green]
        yield Figure(f"{name}: slowest final status", traffic.slowest_final_status(), "s", status_within)
        yield Figure(f"{name}: slowest verdict", traffic.slowest_verdict(), "s", verdict_within)
        yield Figure(f"{name}: slowest of {len(greens)} greens", traffic.slowest_pending(greens), "s", 30)
        yield Figure(f"{name}: slowest help", traffic.slowest_help(), "s", 300)
        yield Figure(f"{name}: longest reports queue", world.longest_reports_queue, at_most=BOUNDED_QUEUE)
        yield Figure(f"{name}: faults and leftovers", traffic.left_over(), at_most=0)


def at_an_ordinary_rate(runs_an_hour, as_app):
    with InProcess() as network, Timed(network) as world:
        traffic = Traffic(world, "every write", as_app)
        traffic.play(runs_an_hour)
        name = f"Every write, {runs_an_hour} an hour, {'App' if as_app else 'token'}"
        yield Figure(f"{name}: slowest pending", traffic.slowest_pending(traffic.runs), "s", 30)
        yield Figure(f"{name}: slowest acknowledgement", traffic.slowest_acknowledgement(), "s", 30)


def with_many_pipelines():
    with InProcess() as network, Timed(network) as world:
        traffic = Traffic(world, "every write", as_app=True, pipelines=100)
        traffic.ask_for_a_run(seconds=180)
        traffic.drain()
        name = "Every write, one run of 100 pipelines"
        yield Figure(f"{name}: acknowledgement", traffic.slowest_acknowledgement(), "s", 60)
        yield Figure(f"{name}: last status", traffic.slowest_final_status(), "s", 300)
        yield Figure(f"{name}: verdict", traffic.slowest_verdict(), "s", 300)


#: An App makes every write that a token makes, and check runs besides.
CASES = (
    partial(under_load, "comments", 300, as_app=True, status_within=60, verdict_within=120),
    partial(under_load, "every write", 200, as_app=True, status_within=300, verdict_within=300),
    partial(at_an_ordinary_rate, 60, as_app=False),
    partial(at_an_ordinary_rate, 40, as_app=True),
    with_many_pipelines,
)


def _measure(case):
    # As in the deployed poller: a tick makes many objects and no cycles.
    gc.set_threshold(100_000)
    with quiet():
        return list(case())


def figures():
    """The seconds are simulated, so the cases can share the processors without changing a figure."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for measured in pool.map(_measure, CASES):
            yield from measured
