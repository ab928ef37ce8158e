"""A pool never has more builds than its size, across repositories, and none of its slots goes unused."""

from .evidence import during, require


def check_pool(seen, neighbour):
    """The exceptions are those of a pipeline's own cap, but a pool's size changes for all its runs."""
    holders = [
        (side, build)
        for side in (seen, neighbour)
        for build in side.builds_with_slots
        if side.run_of(build).pipeline in side.diary.setup.pool.members
    ]
    for _, build in holders:
        at = build.started_at
        beside = [(side, one) for side, one in holders if side.holds_slot(one, at)]
        since = min((side.first_asked_for(one) for side, one in beside), default=at)
        size = max(deployment.pool_size for deployment in during(seen.diary.deployments, since, at))
        require(len(beside) <= size, "pool", f"over the size of {size}: {[one for _, one in beside]}")


def check_no_slot_is_idle(seen, neighbour):
    """For a history that has calmed down. Nothing but a full pool can hold up a run of the neighbour's."""
    live = [
        one
        for side in (seen, neighbour)
        for one in (*side.jenkins.running, *side.jenkins.queue)
        if side.is_ours(one) and side.pipeline_of(one) in side.diary.setup.pool.members
    ]
    started = {run.ask for run in neighbour.started_runs}
    waiting = [ask for ask in neighbour.asks if ask not in started and not neighbour.reply(ask, "closing")]
    size = seen.diary.deployments[-1][1].pool_size
    require(not waiting or len(live) >= size, "slots", f"{waiting} wait, with only {live} in {size} slots")
