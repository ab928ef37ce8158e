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
from .oracle import gather
from .oracle.retries import retries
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
            **_retry_and_notice_tally(world, comments),
            **_multibranch_tally(world),
            **_many_jobs_tally(world),
        }
    )


def _many_jobs_tally(world):
    seen = gather(world.diary, world)
    accepted = [ask for ask in seen.asks if seen.commit_of(ask)]
    return {
        "named skips": sum(ask.verb == "skip" and bool(ask.names) for ask in accepted),
        "named reuses": sum(ask.verb == "reuse-pipeline" and bool(ask.names) for ask in accepted),
        "runs of only what failed": sum(ask.only_failed for ask in accepted),
        "commands in reviews": sum(ask.id.startswith("review-") for ask in seen.asks),
        "histories with a pool": bool(world.diary.setup.pool),
    }


def _retry_and_notice_tally(world, comments):
    retried = [builds for _, _, builds in retries(gather(world.diary, world))]
    causes = [{one.cause for one in world.diary.failures if one.build in builds} for builds in retried]
    notices = [body for body in comments if body.endswith(" notice -->")]
    return {
        "retries after the infrastructure's failures": causes.count({"infrastructure"}),
        "retries after flakes": len(causes) - causes.count({"infrastructure"}),
        "notices of a running build": sum("Failed so far" in body for body in notices),
        "notices of an ended pipeline": sum("Failed so far" not in body for body in notices),
    }


def _multibranch_tally(world):
    jenkins, triggers = world.jenkins, world.witness.triggers
    if jenkins.root.items["code"].kind != "multibranch":
        return {}
    ours = [build for build in jenkins.builds if jenkins.user in build.users]
    said = [status.target_url or "" for status in world.repo.status_log]
    said += [comment.body for pull in world.repo.pulls.values() for comment in pull.comments]

    def is_shared(build):
        return any(cause.by != jenkins.user for cause in build.causes)

    def is_of_another_commit(build):
        """The head moved after the trigger was sent, or is not the commit that the trigger named."""
        for one in (trigger for trigger in triggers if trigger.item is build.item):
            log = build.job.pull.head_log if build.job.pull else [(0, build.head)]
            asked = one.parameters.get("BOT_SHA") or [sha for at, sha in log if at <= one.at][-1]
            if build.head not in (None, asked):
                return True
        return False

    def was_found_by_its_cause(build):
        """The bot had neither an id nor a queue item to go by, yet it linked to the build or stopped it."""
        was_told = any(trigger.item is build.item and trigger.was_answered for trigger in triggers)
        if was_told or build.parameters.get("BOT_RUN_ID"):
            return False
        return bool(build.signals) or any(f"/{build.path}" in text for text in said)

    return {
        "multibranch histories": 1,
        "multibranch builds that the bot asked for": len(ours),
        "shared builds": sum(map(is_shared, ours)),
        "builds of another commit": sum(map(is_of_another_commit, ours)),
        "builds found by their cause": sum(map(was_found_by_its_cause, ours)),
    }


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
