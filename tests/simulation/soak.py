"""Plays many histories: `python -m tests.simulation.soak [COUNT [FIRST_SEED]]`."""

import argparse
import multiprocessing
import os
import sys
import time
import traceback
from collections import Counter
from functools import cache

from tests.support.in_process import InProcess
from tests.support.world import quiet

from .history import play
from .workload import Order

_network = cache(InProcess)


def _one(seed):
    with quiet():
        try:
            world = play(_network(), seed)
        except Exception:
            return f"Seed {seed} failed:\n{traceback.format_exc()}", Counter()
    return None, world.faults + _tally(world)


def _tally(world):
    """How often the histories reached the cases that the oracle is there for."""
    builds, triggers = world.jenkins.builds, world.witness.triggers
    comments = [comment.body for pull in world.repo.pulls.values() for comment in pull.comments]
    return Counter(
        {
            "faults": world.faults.total(),
            "builds": len(builds),
            "children and cells": sum(build.upstream is not None for build in builds),
            "rebuilds and replays": sum(bool(build.rebuild_of or build.replay_of) for build in builds),
            "triggers that reuse stages": sum(bool(Order(one.parameters).reused_stages) for one in triggers),
            "stops": len(world.witness.stops),
            "hard kills": sum("kill" in build.signals for build in builds),
            "unconfirmed kills": sum("[ kill ] completed with state `FAILURE`" in body for body in comments),
            "statuses": len(world.repo.status_log),
        }
    )


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("count", type=int, nargs="?", default=2000)
    arguments.add_argument("first", type=int, nargs="?", default=0)
    arguments.add_argument("--processes", type=int, default=os.cpu_count())
    given = arguments.parse_args()
    began, totals, failures = time.monotonic(), Counter(), 0
    with multiprocessing.Pool(given.processes, maxtasksperchild=200) as pool:
        results = pool.imap_unordered(_one, range(given.first, given.first + given.count))
        for done, (failure, counts) in enumerate(results, 1):
            totals += counts
            if failure:
                failures += 1
                print(failure, flush=True)
            if done % 50 == 0 or done == given.count:
                print(
                    f"{done} histories, {failures} violations, {time.monotonic() - began:.0f} s", flush=True
                )
    print(", ".join(f"{count:,} {name}" for name, count in totals.most_common()))
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
