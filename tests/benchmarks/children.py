"""Reading a failed build that has 200 children, in simulated time.

Each child is a Pipeline with stages and a test report, and five of them fail. The real poller reads them
from the stand-in. Every request to Jenkins takes the same time, and requests that are made side by side are
dealt to as many lanes as the function has threads.
"""

from bellpull.deadline import FUNCTION_SECONDS, Deadline
from bellpull.messages import CollectBuild
from bellpull.records.report import Report
from bellpull.services import THREADS
from bellpull_cli.standins.jenkins import Case, Stage, Step
from poller.collect import collect
from tests.support.in_process import InProcess
from tests.support.world import World

from .figures import Figure

CHILDREN, FAILED = 200, 5


def read_children(world, seconds_per_request):
    """Returns the report, the simulated seconds that it took, and how many requests Jenkins got."""
    world.losing = {"details"}
    top, job = world.open_pull().start(), world.jenkins.add_job("tests")
    stages = []
    for number in range(CHILDREN):
        child = job.start(upstream=top)
        result, state = ("FAILURE", "failure") if number >= CHILDREN - FAILED else ("SUCCESS", "success")
        child.finish(result, [Stage(f"Shard {number}", state, "error")], [Case("suite", f"test_{number}")])
        stages.append(Stage(f"Start {number}", steps=[Step.building(child, state)]))
    world.finish("FAILURE", top, stages=stages)
    [request] = [one for one in world.unfinished() if one.runs[0].phase == "collecting"]

    clock, calls = world.clock, []

    def slowly(call):
        if call.kind == "http":
            calls.append(call)
            clock.now += seconds_per_request
        return call.perform()

    def side_by_side(tasks):
        lanes = [clock.now] * THREADS
        for task in tasks:
            clock.now = lanes.pop(lanes.index(min(lanes)))
            task()
            lanes.append(clock.now)
        clock.now = max(lanes)

    services, began = world.new_services(), clock.now
    services.side_by_side, world.network.around = side_by_side, slowly
    message = CollectBuild(key=request.key, pipeline=request.runs[0].pipeline)
    collect(services, message, Deadline.of(None, clock))
    return world.store.load(Report.of(request, request.runs[0], top.number)), clock.now - began, len(calls)


def figures():
    for seconds_per_request in (0.3, 1):
        with InProcess() as network:
            report, seconds, requests = read_children(World(network), seconds_per_request)
        name = f"{CHILDREN} children at {seconds_per_request} s a request"
        shards = sum(stage.name.startswith("Shard") for stage in report.failed_stages)
        yield Figure(f"{name}: time", seconds, "s", FUNCTION_SECONDS)
        yield Figure(f"{name}: requests", requests, "requests")
        yield Figure(f"{name}: left out, as the report says", report.children_left_out, "builds")
        yield Figure(f"{name}: failed children that the report misses", FAILED - shards, "builds", 0)
