"""The promises about the builds of a multibranch project, which the bot may have to share with others."""

from collections import Counter

from ..diary import MAINTAINERS
from ..workload import Order
from . import scope
from .evidence import require, top_of


def check_running(seen):
    live = [
        one
        for one in (*seen.jenkins.running, *seen.jenkins.queue)
        if seen.is_ours(one) and seen.is_only_ours(one.causes)
    ]
    for build in live:
        wanted = any(_still_wants(seen, run, build) for run in seen.runs if seen.serves(build, run))
        require(wanted, "builds", f"no run wants {build}, and it is still running")
    for job, count in Counter(build.job for build in live).items():
        require(count == 1, "builds", f"{job} has {count} of the live builds {live}")


def _still_wants(seen, run, build):
    # Until Jenkins shows the build's commit, the bot cannot know that it is another.
    may_look_right = seen.has_flags_of(build, run) and not getattr(build, "scm_revision", True)
    if not seen.is_as_asked(build, run) and not may_look_right:
        return False
    if run.is_group:
        return run.sha not in seen.diary.destroyed
    if (run.pull.state, run.pull.head) != ("open", run.sha):
        return False
    return not run.ask or not (seen.later_asks(run) or seen.reply(run.ask, "closing"))


def check_triggers(seen):
    require(not seen.jenkins.running and not seen.jenkins.queue, "builds", "something is left in Jenkins")
    for trigger in seen.witness.triggers:
        runs = seen.senders(trigger)
        require(runs, "flags", f"no open run has the flags of {trigger}")
        flags = Order(trigger.parameters).flags
        require(any(run.flags == flags for run in runs), "flags", f"{trigger} was sent for {runs}")
        require(any(_may_build(seen, run, trigger.at) for run in runs), "access", f"{trigger} builds a fork")


def _may_build(seen, run, at):
    if run.is_group or run.pull.author in MAINTAINERS or seen.diary.setup.multibranch.untrusted_forks:
        return True
    return any(ask.verb == "allow" and ask.pull is run.pull and ask.at <= at for ask in seen.asks)


def check_passes(seen):
    """A partial run sets no status, so its reply is all that can be falsely green."""
    for run in seen.runs:
        if run.ask and seen.is_said_to_have_passed(run):
            builds = [build for build in seen.deciding_builds(run) if build.head == run.sha]
            passed = any(build.result == "SUCCESS" and seen.may_vouch(build) for build in builds)
            require(passed, "false green", f"{run.ask} is said to have passed")


def check_stops(seen):
    """Causes are judged as the stop is sent. Someone who joins an item after that loses their build."""
    for stop in seen.witness.stops:
        top = top_of(stop.target)
        require(seen.is_only_ours(stop.causes), "stops", f"{stop.target} was asked for by {stop.causes}")
        require(_is_unwanted(seen, top, stop.at), "stops", f"{stop.target} was healthy")


def _is_unwanted(seen, build, at):
    if all(trigger.aimed_at is not build.job for trigger in seen.triggers_of(build)):
        return True  # It landed late in a job that was made anew, whose numbers cannot tell whose it is.
    for run in seen.senders_of(build):
        if seen.was_called_off(run, at) or seen.was_out_of_sight(run, at) or not seen.is_as_asked(build, run):
            return True
        # A late trigger makes a stray if the run has another item too, or has ended without one.
        items = {one.item for one in seen.witness.triggers if one.item and one.item.since <= at}
        items = {item for item in items if seen.serves(item, run)}
        if any(map(seen.is_late, items)) and (len(items) > 1 or seen.may_lack_result(run, [], at)):
            return True
    return False


def check_kills(seen):
    for build in seen.builds_with_slots:
        run, triggered_at = seen.run_of(build), max(trigger.at for trigger in seen.triggers_of(build))
        for kill in seen.asks:
            if kill.verb != "kill" or kill.pull is not run.pull or not all(scope.ends(seen, kill, run)):
                continue
            if triggered_at < kill.at and (confirmed_at := seen.confirmed_at(kill)):
                require(build.ended_at < confirmed_at, "kills", f"{build} outlived {kill}")
