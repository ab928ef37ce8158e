"""A tick, with 100 and 1,000 builds running in one job."""

import statistics
import time

import jenkins

from bellpull.messages import Tick
from tests.support.world import JOB

from .apart import MEMORY_MB, TIMEOUT, loopback_world, poller_apart
from .figures import Figure

TICKS = 21


def add_copy(world, request, number):
    """Another running build, with a record like that of the real one."""
    run = request.runs[0]
    build = world.job.start(world.jenkins.builds[0].parameters | {"BOT_RUN_ID": f"{run.id}-{number}"})
    seen = run.build.replace(number=build.number, run_id=f"{run.id}-{number}")
    trigger = request.trigger.replace(pull=number, comment_id=number)
    runs = (run.replace(ids=(seen.run_id,), build=seen),)
    world.store.save(
        request.replace(version=0, trigger=trigger, subject=trigger.subject, pull=number, runs=runs)
    )


def asking_for_each(world):
    client = jenkins.Jenkins(world.jenkins_url, world.jenkins.user, world.jenkins.token)
    client.get_build_info(JOB, world.build.number)
    world.jenkins.faults.seen.clear()
    began = time.perf_counter()
    for build in world.jenkins.builds:
        client.get_build_info(JOB, build.number)
    return len(world.jenkins.faults.seen), time.perf_counter() - began


def figures():
    with loopback_world() as world:
        world.open_pull().start()
        [request] = world.unfinished()
        measured = []
        for builds, most_requests in ((100, 2), (1000, 12)):
            for number in range(len(world.jenkins.builds) + 1, builds + 1):
                add_copy(world, request, number)
            world.jenkins.faults.seen.clear()
            times, peak = poller_apart(world, *[Tick(due=world.clock())] * TICKS)
            requests = len(world.jenkins.faults.seen) / TICKS
            seconds, busy = map(statistics.median, zip(*times[1:], strict=True))
            assert [one.runs[0].phase for one in world.unfinished()] == ["building"] * builds
            yield Figure(f"{builds} builds: Jenkins requests", requests, at_most=most_requests)
            yield Figure(f"{builds} builds: time", seconds, "s", TIMEOUT / 2)
            yield Figure(f"{builds} builds: peak memory", peak, "MB", MEMORY_MB / 2)
            yield Figure(f"{builds} builds: processor time", busy * 1000, "ms")
            measured.append((seconds, busy, peak))
            requests, seconds = asking_for_each(world)
            yield Figure(f"{builds} builds: requests of a python-jenkins loop", requests)
            yield Figure(f"{builds} builds: its time", seconds, "s")
        for index, what in enumerate(("Time", "Processor time", "Memory")):
            yield Figure(f"{what}, 1,000 builds to 100", measured[1][index] / measured[0][index], "times", 10)
