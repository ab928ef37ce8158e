"""Which stages have passed on a commit. When in doubt, a stage has not."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256

from bellpull.commands.flags import Flag, OptionValue
from bellpull.records.observations import Stage, StageState
from bellpull.records.run import Reuse
from bellpull.records.stage_results import names_within


def outcomes(stages: Iterable[Stage]) -> dict[str, bool]:
    """Whether each name passed. A name that occurs twice counts only if both did."""
    states: dict[str, set[StageState]] = {}
    for stage in stages:
        states.setdefault(stage.name, set()).add(stage.state)
    return {name: seen == {"passed"} for name, seen in states.items() if seen != {"skipped"}}


def unreached_names(reached: set[str], others: Iterable[set[str]]) -> set[str]:
    """The stages that a parallel branch, or a child build, may have missed because it ended early.

    Those that are alike, as matrix cells are, share stage names. One that reached no stage at all, as when
    it got no agent, may be like any other.
    """
    alike = (names for names in others if not reached or names & reached)
    return set().union(*alike) - reached


def abridged(reuse: Reuse, most_bytes: int) -> Reuse:
    """With as many of its stages named as fit, and the others counted."""
    named = names_within(reuse.stages, most_bytes)
    return reuse.replace(stages=named, more_stages=reuse.stage_count - len(named))


def reuse_scope(flags: Iterable[tuple[Flag, OptionValue]], parameters: Mapping[str, str]) -> str:
    """Runs share passes and artifacts only if this digest of their flags and parameter templates is equal.

    A flag that makes a run partial is left out, unless it only picks stages. Such a run shares no passes
    at all, but a stage that fails in it is no longer taken as passed.
    """
    options = {
        flag.key: sorted(value) if isinstance(value, tuple) else value
        for flag, value in flags
        if flag.changes_stages and not flag.makes_partial(value)
    }
    return sha256(json.dumps([options, dict(parameters)], sort_keys=True).encode()).hexdigest()[:16]
