"""No false green, and no plan of reuse that could lead to one."""

from ..diary import MAINTAINERS
from ..workload import Order, job_name
from . import scope
from .evidence import require, top_of


def check_greens(seen):
    contexts = {pipeline.context: name for name, pipeline in seen.pipelines.items()}
    for status in seen.repo.status_log:
        if status.state == "success":
            require(_is_earned(seen, contexts[status.context], status), "false green", f"{status}")


def _is_earned(seen, pipeline, status):
    if seen.untouched(pipeline, status.sha):
        return True
    linked = [build for build in seen.builds if status.target_url.endswith(f"/{build.path}")]
    passed = [seen.run_of(build) for build in linked if _proves_all(seen, build, status.created_at + 1)]
    passed = [run for run in passed if run.pipeline == pipeline]
    if any(run.sha == status.sha for run in passed):
        return True
    for ask in seen.asks:
        if ask.by not in MAINTAINERS or ask.at > status.created_at or not seen.meant(ask, status.sha):
            continue
        if ask.verb not in ("skip", "reuse-pipeline") or True not in scope.is_for(seen, ask, pipeline):
            continue
        if ask.verb == "skip" and not linked:
            return True
        if ask.verb == "reuse-pipeline" and any(run.pull is ask.pull for run in passed):
            return True
    return False


def _proves_all(seen, build, before):
    order = Order.of(build)
    if build.building or build.ended_at >= before:
        return False
    if build.result != "SUCCESS" or not order.is_full or not seen.may_vouch(build):
        return False
    return not _unproven(seen, job_name(build), order, build.ended_at)


def _unproven(seen, job, order, at):
    """The leaves that the order skips, although they passed in none of the bot's builds of its variant."""
    proven = {
        leaf
        for passed_at, build, leaf in seen.diary.passes
        if passed_at <= at and _is_alike(seen, top_of(build), job, order)
    }
    return order.taken_on_trust - proven


def _is_alike(seen, build, job, order):
    return seen.is_ours(build) and job_name(build) == job and Order.of(build).variant == order.variant


def check_reuse(seen):
    for trigger in seen.witness.triggers:
        order, named = Order(trigger.parameters), trigger.reused_build
        told = f"{trigger.parameters.get('BOT_RUN_ID')} was sent {order.options}"
        if not order.options:
            continue
        unproven = _unproven(seen, trigger.job, order, trigger.at)
        require(not unproven, "reuse", f"{told}, but {sorted(unproven)} had not passed")
        if "reuse_build" in order.options:
            require(order.shares_results, "reuse", f"{told}, but it must really run")
            require(named, "reuse", f"{told}, but that build was gone")
            require(
                _is_alike(seen, named, trigger.job, order),
                "reuse",
                f"{told}, but {named} built another thing",
            )
            require(named.ended_at <= trigger.at, "reuse", f"{told}, but {named} had not ended")
