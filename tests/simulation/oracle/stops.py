"""The bot stops only what is its own and unwanted, and says that it has only when that is so."""

from . import scope
from .evidence import require, run_id, top_of


def check_stops(seen):
    for stop in seen.witness.stops:
        at, target = stop.at, stop.target
        top = top_of(target)
        require(seen.is_ours(top), "stops", f"{target} is someone else's")
        require(_is_unwanted(seen, top, at), "stops", f"{target}, of {run_id(top)} in {top}, was healthy")


def _is_unwanted(seen, build, at):
    run = seen.run_of(build)
    if seen.was_called_off(run, at) or seen.was_out_of_sight(run, at):
        return True
    if not run.ask and not run.is_group and _raced_with_the_push(seen, run, at):
        return True
    if not seen.is_late(build):
        return False
    # A late trigger's build is a stray if its run has another, or has ended without one.
    others = [*seen.builds, *seen.diary.lost, *(stop.target for stop in seen.witness.stops)]
    if any(one is not build and seen.is_ours(one) and run_id(one) == run_id(build) for one in others):
        return True
    return seen.ran_out_of_triggers(run) or seen.was_out_of_sight(run, at, has_build=False)


def _raced_with_the_push(seen, run, at):
    """A `run` that arrives after a later push is for the new head, and replaces that head's automatic run."""
    runs = (ask for ask in seen.asks if ask.pull is run.pull and ask.verb == "run" and ask.at <= at)
    return any(seen.commit_of(ask) == run.sha[:7] and any(scope.ends(seen, ask, run)) for ask in runs)


def check_kills(seen):
    for build in seen.builds:
        if seen.is_late(build):
            continue
        triggered_at = max(one.at for one in seen.witness.triggers if run_id(one) == run_id(build))
        for kill in seen.later_asks(seen.run_of(build)):
            # The run's own command may have reached the bot only after the kill.
            if kill.verb != "kill" or triggered_at >= kill.at or not seen.confirmed_at(kill):
                continue
            for one in (build, *_known_children(seen, build)):
                require(one.ended_at < seen.confirmed_at(kill), "kills", f"{one} outlived {kill}")


def _known_children(seen, build):
    """The bot answers only for the children that it can find, and only if it was the one to orphan them.

    The simulation queues a child as its parent starts, which is before any `build` step shows it.
    """
    is_shown = any(step.child for top in build.stages for stage in top.children for step in stage.steps)
    was_ended_by_a_restart = build.result == "ABORTED" and not build.signals
    if build in seen.diary.lost or was_ended_by_a_restart:
        return []
    if seen.diary.setup.gpu_stages == "undeclared" and not is_shown:
        return []
    return build.children
