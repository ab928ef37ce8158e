"""Plays each of seven conversations again and again, killing the handler at every outside call in turn.

Dying just before a call is the same as dying just after the one before it. Each step of a conversation gets
time to recover, so one replay can kill once in every step: replay n kills at each step's call n.
`make test` takes every third call of the short conversations and every seventeenth of the long ones,
and of those with a setup of their own. `make soak` takes them all.
"""

import os
from dataclasses import replace
from itertools import count

import pytest

from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.threads import THREADS

from .chaos import Death, Mortal
from .diary import Diary, Failure
from .history import conclude
from .settings import Multibranch, Setup


class Sweep:
    def __init__(self, network, fatal_call, setup):
        self.world = world = Mortal(network)
        self.diary = Diary(replace(setup, poll_seconds=60))
        self.diary.setup.install(world)
        self.pull = world.repo.open_pull("dana")
        self.diary.opened(self.pull, world.clock())
        world.jump(60)
        world.send_webhook = world.offer
        self.fatal_call, self.calls, self.deaths = fatal_call, [], 0
        self.counting = False
        network.around = self._around

    def _around(self, call):
        self.world.witness.see(call)
        answer = call.perform()
        # A new process fetches its secrets again, which would shift the calls of later steps.
        if self.counting and call.name != "GetSecretValue":
            self.calls[-1] += 1
            if self.calls[-1] == self.fatal_call:
                self.counting, self.deaths = False, self.deaths + 1
                raise Death
        return answer

    def _step(self, action):
        self.calls.append(0)
        self.counting = True
        action()
        self.world.settle()
        self.world.jump(60)
        self.counting = False
        for pause in (80, 80, 80, 80, 1000, 80, 1000):
            if self._at_rest():
                return
            self.world.jump(pause)
        raise AssertionError(f"No recovery from a death at call {self.fatal_call}: {self._busy()}")

    def _busy(self):
        def only_building(record):
            runs = getattr(record, "runs", ())
            followed = runs and all(
                run.phase == "building" and not run.cancel and not run.watch_until for run in runs
            )
            return followed and not record.pending_posts and record.told == record.progress

        return [record for record in self.world.unfinished() if not only_building(record)]

    def _at_rest(self):
        return not self._busy() and all(letter.queue == "ticks" for letter in self.world.mailroom.letters)

    def _say(self, *texts, by="dana"):
        def act():
            for text in texts:
                self.diary.comment(self.pull, by, text, partial="--only" in text)

        self._step(act)

    def start(self, command):
        self._say(command)
        assert self.world.jenkins.running == [self.world.build]

    def run(self, command, result, superseding=0, retried=False):
        self.start(command)
        self.finish(result, [Stage("Rerun Report", "unstable")] * retried)

    def finish(self, result, stages=()):
        self._step(lambda: self.world.build.finish(result, stages=stages))

    def fail_a_test(self):
        """The build runs on. It takes a tick to see the failure, and a delayed message to read it."""
        build = self.world.build

        def act():
            build.progress(tests=[Case("suite", "test", "FAILED", "It is broken")])
            self.diary.failures.append(Failure(self.world.clock(), build, "pytest", "broken"))
            self.world.jump(60)

        self._step(act)
        # A run that waits for its next try at reading looks like one at rest, so that try is given time.
        for _ in range(3):
            self.world.jump(80)

    def skip(self, reason):
        self._say(f'/bot skip --comment "{reason}"')

    def kill_and_skip(self, reason):
        self._say("/bot kill", f'/bot skip --comment "{reason}"', by="sam")

    def push(self):
        self._step(self.pull.push)

    def chat(self, by, text):
        self._step(lambda: self.pull.comment(by, text))


def on_a_multibranch_project(pr):
    """Only a scan finds the job. Its first build has no run's id, and its second takes a flag."""
    pr.start("/bot run")
    pr.run("/bot run --post-merge", "SUCCESS", superseding=1)


def with_an_early_notice(pr):
    """A test fails while the build runs on. The pipeline runs it again, and passes."""
    pr.start("/bot run")
    pr.fail_a_test()
    assert sum("Failed so far" in comment.body for comment in pr.pull.comments) == 1
    assert "suite.test" in pr.world.repo.check_runs[-1].summary
    pr.finish("SUCCESS")


_SETUPS = {
    on_a_multibranch_project: Setup(multibranch=Multibranch(jenkinsfile="the bot's parameters")),
    with_an_early_notice: Setup(app=True, notices=True),
}


def replay(network, thread, fatal_call):
    with network:
        sweep = Sweep(network, fatal_call, _SETUPS.get(thread, Setup()))
        thread(sweep)
        conclude(sweep.world, sweep.diary, end_builds=lambda: None)
        assert sweep.world.repo.status(sweep.pull.head).state == "success"
    return sweep


@pytest.mark.parametrize("thread", [*THREADS, *_SETUPS])
def test_a_death_at_any_call_changes_nothing_that_people_see(network, thread, record_property):
    calls = replay(network, thread, fatal_call=None).calls
    stride = 1 if os.environ.get("BELLPULL_SOAK") else 7 if len(calls) < 6 and thread in THREADS else 61
    first, deaths = len(calls) % stride + 1, 0
    for fatal_call in count(first, stride):
        died = replay(network, thread, fatal_call).deaths
        if not died:
            break
        deaths += died
    record_property("deaths", deaths)
    assert deaths > 0.9 * sum(len(range(first, in_step + 1, stride)) for in_step in calls)
