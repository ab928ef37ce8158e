"""A tick, with 100 builds running in the jobs of one multibranch project."""

from tests.support.in_process import InProcess
from tests.support.multibranch import use_multibranch
from tests.support.world import World

from .figures import Figure

BUILDS, IDLE_JOBS, TICKS = 100, 1000, 5
MOST_REQUESTS = 10


def _ticks(world, case, at_most=MOST_REQUESTS, ticks=TICKS):
    sizes = []

    def meter(call):
        answer = call.perform()
        if f" {world.jenkins_url}/" in call.name:
            sizes.append(len(answer[2]))
        return answer

    world.network.around = meter
    for _ in range(ticks):
        world.tick()
    world.network.around = lambda call: call.perform()
    assert sizes
    assert [run.phase for record in world.unfinished() for run in getattr(record, "runs", ())] == [
        "building"
    ] * BUILDS
    yield Figure(f"{case}: Jenkins requests", len(sizes) / ticks, at_most=at_most)
    yield Figure(f"{case}: bytes read", sum(sizes) / ticks / 1000, "kB")


def figures():
    with InProcess() as network:
        world = World(network)
        world.limit_writes(100_000, 100_000)
        project = use_multibranch(world)
        pulls = [world.repo.open_pull("dana") for _ in range(BUILDS)]
        project.scan()
        for pull in pulls:
            pull.comment("dana", "/bot run")
        world.wait(120)
        jobs = [build.job for build in world.jenkins.running]
        assert len(set(jobs)) == BUILDS
        yield from _ticks(world, "Only our builds")

        for job in jobs:
            job.start()
        yield from _ticks(world, "One newer build of Jenkins's beside each")

        for number in range(IDLE_JOBS):
            world.repo.branches[f"idle-{number}"] = world.repo.branches["main"]
        project.scan()
        for number in range(IDLE_JOBS):
            for _ in range(2):
                project.items[f"idle-{number}"].start().finish()
        yield from _ticks(world, "And 1,000 idle jobs")

        for job in jobs:
            job.start()
        yield from _ticks(world, "And a second newer build beside each", at_most=None)
