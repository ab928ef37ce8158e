"""The memory of `bellpull serve` and all its processes, under a steady load."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bellpull_cli.demo.world import AUTHOR, standins
from bellpull_cli.stack.state_folder import FILE_NAME
from tests.stack.command_line import eventually
from tests.stack.test_serve import started

from .figures import Figure

PULLS, OTHER_WEBHOOKS_PER_SECOND, SECONDS_BETWEEN_RUNS = 10, 5, 3
#: The queues remember each message for five minutes, so memory cannot level off sooner.
WARM_UP_SECONDS, MEASURED_SECONDS = 360, 240


def megabytes(command):
    """Returns the resident memory of each process of the command."""
    family = ",".join(map(str, {command.process.pid, *command.descendants()}))
    table = subprocess.check_output(["ps", "-o", "pid=,rss=", "-p", family], text=True)
    return {int(pid): int(size) / 1024 for pid, size in map(str.split, table.splitlines())}


def under_load(served, pulls, seconds, with_runs):
    """Sends comments, and with runs also starts builds and ends older ones. Returns the memory by minute."""
    jenkins, began, samples = served.world.jenkins, time.monotonic(), {}
    builds_before = len(jenkins.builds)
    for second in range(seconds):
        time.sleep(max(0, began + second - time.monotonic()))
        for _ in range(OTHER_WEBHOOKS_PER_SECOND):
            pulls[second % PULLS].comment(AUTHOR, "This is no command.")
        if with_runs and second % SECONDS_BETWEEN_RUNS == 0:
            pulls[second % PULLS].comment(AUTHOR, "/bot run")
            for build in jenkins.running[: -PULLS // 2]:
                build.finish()
        samples[(time.monotonic() - began) / 60] = megabytes(served.command)
    eventually(lambda: len(jenkins.builds) == builds_before + seconds // SECONDS_BETWEEN_RUNS * with_runs)
    assert time.monotonic() - began < 1.2 * seconds, "It did not keep up with the load."
    return samples


def growth(samples):
    """A busy moment starts another worker, up to a limit. That is a step, so only lasting processes count."""
    lasting = set.intersection(*map(set, samples.values()))
    totals = [sum(sizes[pid] for pid in lasting) for sizes in samples.values()]
    return statistics.linear_regression(list(samples), totals).slope


def figures():
    with standins() as world, tempfile.TemporaryDirectory() as folder:
        # This load is over GitHub's limits, which are not what is measured here.
        world.github.limits.writes_per_minute = world.github.limits.writes_per_hour = None
        limits = "[github]\nwrites_per_minute = 1000\nwrites_per_hour = 60000"
        config = Path(folder, "bellpull.toml")
        config.write_text(world.config.replace("[github]", limits).replace("poll_seconds = 1\n", ""))
        pulls = [world.pull.repo.open_pull(AUTHOR) for _ in range(PULLS)]
        with started(world, config, "--state-dir", Path(folder, "state")) as served:
            served.command.show_output = False
            at_start = megabytes(served.command)
            under_load(served, pulls, WARM_UP_SECONDS, with_runs=True)
            with_runs = under_load(served, pulls, MEASURED_SECONDS, with_runs=True)
            without_runs = under_load(served, pulls, MEASURED_SECONDS, with_runs=False)
        stored = Path(folder, "state", FILE_NAME).stat().st_size

    fullest = max(with_runs.values(), key=lambda sizes: sum(sizes.values()))
    yield Figure(f"All {len(at_start)} processes at the start", sum(at_start.values()), "MB")
    yield Figure(f"All {len(fullest)} processes at the most", sum(fullest.values()), "MB")
    yield Figure("Growth in a minute of 300 webhooks and 20 runs", growth(with_runs), "MB", 1)
    yield Figure("Growth in a minute of 300 webhooks and no new run", growth(without_runs), "MB", 0.3)
    yield Figure("The file, for each run", stored / 1000 / len(world.jenkins.builds), "kB")
