"""A command on a pull request with 500 earlier runs, beside one with 5."""

import json
import statistics
import time

from bellpull_cli.standins.jenkins import Stage
from tests.support.in_process import InProcess
from tests.support.world import World

from .figures import Figure

STAGES = [Stage(f"GPU-{number}") for number in range(14)]
SAMPLES = 5


def figures():
    with InProcess() as network:
        world = World(network)
        world.configure(top="poll_seconds = 60")
        read = []

        def meter(call):
            answer = call.perform()
            read.append(len(json.dumps(answer[1])) if call.kind == "aws" else len(answer[2]))
            return answer

        def run(pr):
            read.clear()
            began = time.perf_counter()
            pr.pull.comment("dana", "/bot run")
            world.settle()
            sample = time.perf_counter() - began, sum(read)
            world.build.finish(stages=STAGES)
            world.jump(3600)
            assert pr.state == "success"
            return sample

        def with_runs(count):
            pr = world.open_pull()
            for _ in range(count):
                run(pr)
            return pr

        long, shorts = with_runs(500), [with_runs(5) for _ in range(SAMPLES)]
        network.around = meter
        samples = [(run(short), run(long)) for short in shorts]
    for index, (what, unit, scale) in enumerate((("Time", "ms", 1000), ("Bytes read", "kB", 0.001))):
        few, many = (statistics.median(pair[side][index] for pair in samples) for side in (0, 1))
        yield Figure(f"{what} after 5 runs", few * scale, unit)
        yield Figure(f"{what} after 500 runs", many * scale, unit)
        yield Figure(f"{what}, 500 to 5", many / few, "times", 1.5)
