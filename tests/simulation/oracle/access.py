"""Only those who may start builds, on the commit that they saw."""

from ..diary import MAINTAINERS
from ..settings import GRANTED_RUNS
from .evidence import require


def check_access(seen):
    granted = set()
    for run in seen.started_runs:
        ask, is_trusted = run.ask, run.pull.author in MAINTAINERS
        if not ask:
            was_head = any(run.sha == head for _, head in run.pull.head_log)
            automatic = seen.diary.setup.auto_run and is_trusted and was_head
            require(automatic or run.is_group, "access", f"nobody asked for {run}")
        elif ask.by in MAINTAINERS:
            proven = seen.meant(ask, run.sha) or (is_trusted and not ask.commit)
            require(proven, "access", f"{run} is not the commit that {ask} saw")
        else:
            require(_was_allowed(seen, ask), "access", f"{run} was started by {ask}")
            granted.add(ask.id)
    allows = sum(ask.verb == "allow" for ask in seen.asks)
    require(len(granted) <= GRANTED_RUNS * allows, "access", f"{granted} on {allows} grants")


def _was_allowed(seen, ask):
    before = [
        one for one in seen.asks[: seen.asks.index(ask)] if one.pull is ask.pull and one.by in MAINTAINERS
    ]
    # A revoke binds once the bot has confirmed it.
    binding = [
        one.verb
        for one in before
        if one.verb == "allow" or (one.verb == "revoke" and seen.reply(one, "answer").created_at < ask.at)
    ]
    return ask.by == ask.pull.author and binding[-1:] == ["allow"]
