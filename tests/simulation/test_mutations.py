"""Breaks one rule at a time, to show that the oracle can fail.

Each mutation is played in short histories of the kind that it matters in. Faults strike only the calls that
it is about, so a change to the product's other calls leaves these histories much as they were.
"""

import inspect
import textwrap
from dataclasses import dataclass

import pytest

from bellpull.engine import start_build
from bellpull.jenkins.kinds import parameterized
from bellpull.jenkins.models import Build
from bellpull.records.commit import Commit
from bellpull.records.run import Run
from bellpull.records.subject import Subject
from bellpull.rules import reuse, stopping
from bellpull.rules.proven_stages import BuildStages
from dispatcher import access
from reporter import statuses, write_once

from .history import Focus, play
from .oracle import Violation
from .settings import STAGE_VIEW

_SEEDS = 40
_PLAIN = {"app": False, "several": False, "auto_run": False, "cap": None, "gpu_stages": "inline"}
_RUNS = {"run_again": 1}


@dataclass(frozen=True)
class Mutation:
    function: object
    old: str
    new: str
    #: The check that must notice.
    check: str
    focus: Focus
    #: Where the search for a telling history starts. A stale one costs time, but fails no test.
    first_seed: int = 0


MUTATIONS = {
    "believe a result while still building": Mutation(
        Build.final_result.fget,
        "None if self.building or self.in_progress else self.result",
        "self.result",
        "false green",
        Focus({"kill_a_build": 1, "advance_any": 2, "let_time_pass": 1}, _PLAIN),
    ),
    "believe Stage View's word on a parent stage": Mutation(
        BuildStages.may_hide_a_failure.fget,
        "any(stage.flat for stage in self.stages)",
        "False",
        "false green",
        Focus(_RUNS, _PLAIN | {"stage_plugins": (STAGE_VIEW,)}),
        first_seed=1,
    ),
    "share passes between runs with other flags": Mutation(
        reuse.reuse_scope,
        "[options, dict(parameters)]",
        "dict(parameters)",
        "false green",
        Focus(_RUNS, _PLAIN),
        first_seed=1,
    ),
    "share passes between runs with other parameter templates": Mutation(
        reuse.reuse_scope,
        "[options, dict(parameters)]",
        "options",
        "false green",
        Focus({"run_again": 3, "change_templates": 1}, _PLAIN),
        first_seed=1,
    ),
    "take every queue item with the run's id for the run's own": Mutation(
        parameterized._Poll._is_own_item,
        "same_job(item.job, self._path) and self._was_triggered_by_us(item.origin)",
        "True",
        "stops",
        Focus({"command": 1}, _PLAIN | {"gpu_stages": "cells"}),
        first_seed=1,
    ),
    "confirm a kill although the job cannot be seen": Mutation(
        Run.may_still_run.fget,
        " or self.is_missing_from_jenkins",
        "",
        "kills",
        Focus({"kill_a_build": 2, "hide_job": 1}, _PLAIN),
        first_seed=2,
    ),
    "let a partial run set the status": Mutation(
        Commit.with_claims_of,
        "() if request.partial else request.runs",
        "request.runs",
        "final status",
        Focus({"command": 1}, _PLAIN),
    ),
    "repeat a trigger without looking": Mutation(
        start_build._trigger,
        "return request\n",
        "after = step.after_trigger_not_delivered(run, context.clock(), in_doubt=False)\n",
        "builds",
        Focus(_RUNS, _PLAIN, faults_at="buildWithParameters"),
    ),
    "post again without looking": Mutation(
        write_once._after_looking,
        "write.find(request) if",
        "None if",
        "answers",
        Focus({"command": 1}, _PLAIN, faults_at="POST .*/comments"),
    ),
    "let an older run outlive a kill": Mutation(
        Subject.cancel_for,
        "rank < mark.rank",
        "False",
        "builds",
        Focus({"command": 1}, _PLAIN, faults_at="issue_comment"),
        first_seed=1,
    ),
    "take a fork's head on trust": Mutation(
        access.pin,
        "if pull.in_fork and",
        "if False and",
        "access",
        Focus({"command": 2, "push": 1}, _PLAIN, faults_at="issue_comment"),
        first_seed=7,
    ),
    "forget a status write that may land late": Mutation(
        statuses._Publication._write,
        "known.doubt_until if known else None",
        "None",
        "final status",
        Focus({"command": 2, "end_any": 1}, _PLAIN, faults_at="POST .*/statuses"),
        first_seed=3,
    ),
    "never stop watching for strays": Mutation(
        stopping.stop_unwanted,
        "None if over",
        "0.5 if over",
        "unfinished",
        Focus({"kill_a_build": 1}, _PLAIN, faults_at="buildWithParameters"),
    ),
}


def mutate(monkeypatch, function, old, new):
    source = textwrap.dedent(inspect.getsource(function)).removeprefix("@property\n")
    assert source.count(old) == 1, "The code has moved on; bring the mutation up to date."
    scope = {}
    exec("from __future__ import annotations\n" + source.replace(old, new), function.__globals__, scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)


def first_catch(network, mutation):
    for seed in range(mutation.first_seed, mutation.first_seed + _SEEDS):
        try:
            play(network, seed, mutation.focus)
        except Violation as violation:
            if violation.check == mutation.check:
                return seed
    return None


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_broken_rule_is_caught(network, monkeypatch, name):
    mutation = MUTATIONS[name]
    with monkeypatch.context() as patch:
        mutate(patch, mutation.function, mutation.old, mutation.new)
        seed = first_catch(network, mutation)
    assert seed is not None
    play(network, seed, mutation.focus)  # With the rule intact, the same history keeps every promise.
