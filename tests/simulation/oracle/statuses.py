"""The status ends as the newest request says. A state is a status's, or "void", "held" or None."""

import re
from itertools import product

from ..diary import MAINTAINERS
from . import scope
from .evidence import SUPERSEDING, Run, require

_VERDICTS = {"SUCCESS": "success", "FAILURE": "failure"}
_WORST_FIRST = ["failure", "error", "void", "success", "held", None]


def check_final_statuses(seen):
    commits = dict.fromkeys(sha for pull in seen.diary.pulls for _, sha in pull.head_log)
    for pipeline, setup in seen.pipelines.items():
        context = setup.context
        for sha in commits:
            status, allowed = seen.repo.status(sha, context), _commit_states(seen, pipeline, sha)
            require(
                _state(status) in allowed, "final status", f"{sha[:7]} {context} is {status}, not {allowed}"
            )
        for _, group in seen.diary.groups:
            status = seen.repo.status(group.head, context)
            run = Run(pipeline, group.head, group.pull, is_group=True)
            allowed = _unasked_states(seen, run) if setup.required else {None}
            if group.head in seen.diary.destroyed:
                allowed |= {None, "error"}
            require(_state(status) in allowed, "final status", f"group: {status}, not {allowed}")


def _state(status):
    if status is None:
        return None
    if status.state == "pending" and "base branch" in status.description:
        return "void"
    if status.state == "pending" and re.search("maintainer|the comment|the label", status.description):
        return "held"
    return status.state


def _commit_states(seen, pipeline, sha):
    """The open pull requests whose head it is show their worst. If none of them has a say, any other has."""
    pulls = [pull for pull in seen.diary.pulls if any(head == sha for _, head in pull.head_log)]
    allowed = set()
    for states in product(*(_pull_states(seen, pull, pipeline, sha) for pull in pulls)):
        says = {pull: state for pull, state in zip(pulls, states, strict=True) if state}
        sharing = [state for pull, state in says.items() if (pull.state, pull.head) == ("open", sha)]
        if sharing:
            allowed.add(min(sharing, key=_WORST_FIRST.index))
        else:
            allowed.update(says.values() or [None])
    return allowed


def _pull_states(seen, pull, pipeline, sha):
    accepted = [ask for ask in seen.asks if ask.pull is pull and seen.commit_of(ask)]
    states, newest_sure_claim = {None}, None
    for ask in seen.claims(pull, pipeline, sha):
        if all(scope.is_for(seen, ask, pipeline)):
            states, newest_sure_claim = set(), ask
        states |= _asked_states(seen, Run(pipeline, sha, pull, ask))
    if not seen.diary.setup.auto_run:
        return states
    run, setup = Run(pipeline, sha, pull), seen.pipelines[pipeline]
    if not seen.may_start_unasked(run):
        if newest_sure_claim or not setup.required:
            return states
        if pull.author not in MAINTAINERS:
            return states | {"held", "void"}
    changes = [(at, what) for at, one, what in seen.diary.changes if one is pull]
    starts = [at for at, what in changes if what in ("push", "open")] + seen.label_runs_since(run, 0)
    if newest_sure_claim and newest_sure_claim.at > max(starts):
        return states

    # An automatic run came last, unless a command or a further change got in first.
    automatic = _unasked_states(seen, run) if seen.may_start_unasked(run) else set()
    # A label that is there at the end must have started the pipeline, unless the commit had gone by then.
    is_head = (pull.head, pull.state) == (sha, "open")
    lacks_label = setup.needs_label and False in seen.labelled(pull, seen.now, seen.now)
    if lacks_label or not seen.may_start_unasked(run) or (setup.needs_label and not is_head):
        automatic |= {"held"} if setup.required else states
    left_alone = is_head and not any(seen.commit_of(ask) == sha[:7] for ask in accepted)
    if not left_alone:
        automatic |= states | {"error"}
    if any(what == "retarget" for _, what in changes):
        automatic |= {"void", "error"}
    if len(changes) > 2 or any(ask.verb in SUPERSEDING for ask in accepted):
        automatic.add("error")
    return automatic


def _unasked_states(seen, run):
    if seen.untouched(run.pipeline, run.sha):
        return {"success"}
    builds = seen.deciding_builds(run)
    states = {_VERDICTS.get(build.result, "error") for build in builds}
    return states | {"error"} if seen.may_lack_result(run, builds, seen.now) else states


def _asked_states(seen, run):
    ask, closed_at = run.ask, seen.reply(run.ask, "closing").created_at + 1
    if ask.verb != "run" or (seen.untouched(run.pipeline, run.sha) and not ask.picks_pipelines):
        states = {"success"}
    else:
        last = seen.deciding_builds(run)
        states = {_VERDICTS[build.result] for build in last if build.result in _VERDICTS}
        if seen.was_called_off(run, closed_at) or seen.may_lack_result(run, last, closed_at):
            states.add("error")
    bases = seen.bases(ask.pull, ask.at, closed_at - 1)
    if bases == {ask.pull.base}:
        return states
    # A commit that is no longer the head is not looked at again.
    return {"void"} if ask.pull.base not in bases and run.sha == ask.pull.head else states | {"void"}
