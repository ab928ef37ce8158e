"""Reading a build that is far too large to hold."""

from bellpull.messages import CollectBuild
from bellpull.records.report import Report
from bellpull_cli.standins.jenkins import Case, HugeLog, Stage

from .apart import MEMORY_MB, loopback_world, poller_apart
from .figures import Figure


class Failures:
    def __init__(self, count, size):
        self.count, self.size = count, size

    def __iter__(self):
        return (Case("suite", f"test_{n}", "FAILED", f"{n} " + "x" * self.size) for n in range(self.count))


BUILDS = {
    "5,000 failures": {"tests": Failures(5000, 2000), "stages": [Stage("Test", "failure")]},
    "A 200 MB test report": {"tests": Failures(20_000, 10_000)},
    "A 200 MB test report of five messages": {"tests": Failures(5, 40_000_000)},
    "A 2 GB log": {"log": HugeLog(2_000_000_000, "\nfatal: out of memory\n")},
}


def figures():
    with loopback_world() as world:
        world.losing = {"details"}
        for name, details in BUILDS.items():
            build = world.open_pull().start()
            world.finish("FAILURE", build, **details)
            [request] = [one for one in world.unfinished() if one.runs[0].phase == "collecting"]
            [[seconds, _]], peak = poller_apart(
                world, CollectBuild(key=request.key, pipeline=request.runs[0].pipeline)
            )
            report = world.store.load(Report.of(request, request.runs[0], build.number))
            assert report.groups or report.console
            yield Figure(f"{name}: peak memory", peak, "MB", MEMORY_MB)
            yield Figure(f"{name}: time", seconds, "s")
            yield Figure(
                f"{name}: the stored report", len(report.model_dump_json().encode()) / 1000, "kB", 200
            )
