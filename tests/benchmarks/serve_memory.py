"""The memory of `bellpull serve` and all its processes, under a steady load."""

import statistics
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

from bellpull_cli.demo.world import AUTHOR, standins
from tests.stack.command_line import eventually
from tests.stack.test_serve import started

from .figures import Figure

PULLS, RUNS_PER_MINUTE, OTHER_WEBHOOKS_PER_RUN = 10, 60, 5
WARM_UP_SECONDS, MEASURED_SECONDS = 50, 110


def megabytes(command):
    """Returns the resident memory of each process of the command."""
    family = ",".join(map(str, {command.process.pid, *command.descendants()}))
    table = subprocess.check_output(["ps", "-o", "pid=,rss=", "-p", family], text=True)
    return {int(pid): int(size) / 1024 for pid, size in map(str.split, table.splitlines())}


def under_load(served, seconds):
    """Starts a run and ends a build at a steady rate, and yields the time and the memory after each."""
    world = served.world
    pulls = [world.pull.repo.open_pull(AUTHOR) for _ in range(PULLS)]
    began = time.monotonic()
    for number in count():
        time.sleep(max(0, began + number * 60 / RUNS_PER_MINUTE - time.monotonic()))
        if time.monotonic() > began + seconds:
            break
        pulls[number % PULLS].comment(AUTHOR, "/bot run")
        for _ in range(OTHER_WEBHOOKS_PER_RUN):
            pulls[number % PULLS].comment(AUTHOR, "This is no command.")
        for build in world.jenkins.running[: -PULLS // 2]:
            build.finish()
        yield time.monotonic() - began, megabytes(served.command)
    eventually(lambda: len(world.jenkins.builds) == number)


def figures():
    with standins() as world, tempfile.TemporaryDirectory() as folder:
        # This load is over GitHub's limits, which are not what is measured here.
        world.github.limits.writes_per_minute = world.github.limits.writes_per_hour = None
        limits = "[github]\nwrites_per_minute = 1000\nwrites_per_hour = 60000"
        config = Path(folder, "bellpull.toml")
        config.write_text(world.config.replace("[github]", limits))
        with started(world, config, "--state-dir", Path(folder, "state")) as served:
            samples = list(under_load(served, WARM_UP_SECONDS + MEASURED_SECONDS))
            served.command.show_output = False

    measured = {at / 60: sizes for at, sizes in samples if at > WARM_UP_SECONDS}
    # A busy moment starts another worker, up to a limit. That is a step, and would pass for a slope.
    lasting = set.intersection(*map(set, measured.values()))
    totals = [sum(sizes[pid] for pid in lasting) for sizes in measured.values()]
    growth = statistics.linear_regression(list(measured), totals).slope
    _, last = samples[-1]
    yield Figure(f"Growth in a minute of {RUNS_PER_MINUTE} runs, their records included", growth, "MB", 1.5)
    yield Figure(f"All {len(last)} processes at the end", sum(last.values()), "MB")
    yield Figure("Workers that were started while this was measured", len(last.keys() - lasting))
