"""One build for a run, within the cap, and none left running that is not wanted."""

import math
from collections import Counter

from .evidence import during, require, run_id


def check_running(seen):
    everything = [*seen.jenkins.running, *seen.jenkins.queue]
    live = [build for build in everything if seen.is_ours(build)]
    for id, count in Counter(map(run_id, live)).items():
        require(count == 1, "builds", f"{id} has {count} live builds")
    for build in live:
        _check_is_wanted(seen, build)
    slots = Counter(_place_of(seen, seen.run_of(build)) for build in live)
    require(max(slots.values(), default=1) == 1, "builds", f"two runs of one pipeline are live: {live}")
    for child in everything if seen.diary.setup.gpu_stages == "declared" else ():
        parent = child.upstream
        if parent and seen.is_ours(parent) and "kill" in parent.signals and not seen.is_late(parent):
            require(parent in seen.diary.lost, "builds", f"{child} outlives the killed {parent}")


def _place_of(seen, run):
    """Only one run may be under way in each place."""
    is_beside_others = seen.diary.setup.runs_side_by_side and run.ask and run.ask.partial
    return run.pipeline, run.sha, run.pull.number, str(run.flags) if is_beside_others else None


def _check_is_wanted(seen, build):
    run = seen.run_of(build)
    if run.is_group:
        require(run.sha not in seen.diary.destroyed, "builds", f"{build} outlives its merge group")
        return
    pull = run.pull
    current = (pull.state, pull.head, pull.base) == ("open", run.sha, build.parameters["BOT_BASE_REF"])
    require(current, "builds", f"{build} is outdated and still running")
    if run.ask:
        require(not seen.later_asks(run), "builds", f"{build} runs on after {seen.later_asks(run)}")
        require(not seen.reply(run.ask, "closing"), "builds", f"{build} runs on after its verdict")


def check_builds(seen):
    require(not seen.jenkins.running and not seen.jenkins.queue, "builds", "something is left in Jenkins")
    for build in seen.builds:
        id = run_id(build)
        # A build that is deleted before the bot has found it leaves no sign that the trigger arrived.
        twins = [
            one
            for one in seen.builds
            if run_id(one) == id and one.started_at <= build.started_at < seen.diary.lost.get(one, math.inf)
        ]
        require(len(twins) <= 1 + seen.witness.late_triggers[id], "builds", f"{id} was built as {twins}")


def check_caps(seen):
    """A run keeps the cap that it was accepted under, and one without a cap takes no slot."""
    caps = {build: _loosest_cap(seen, build) for build in seen.builds_with_slots}
    capped = [build for build, cap in caps.items() if cap < math.inf]
    for build in capped:
        beside = [
            one
            for one in capped
            if seen.pipeline_of(one) == seen.pipeline_of(build) and seen.holds_slot(one, build.started_at)
        ]
        # They may start in another order than they were admitted in.
        cap = max((caps[one] for one in beside), default=0)
        require(len(beside) <= cap, "builds", f"over the cap: {beside}")


def _loosest_cap(seen, build):
    deployments = during(seen.diary.deployments, seen.first_asked_for(build), build.started_at)
    return max(seen.diary.setup.own_cap(seen.pipeline_of(build), one) or math.inf for one in deployments)
