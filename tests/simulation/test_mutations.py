"""Breaks one rule at a time, to show that the oracle can fail."""

import inspect
import textwrap

import pytest

from bellpull.jenkins.shapes import Build
from bellpull.runs import step
from bellpull.runs.commit import Commit
from bellpull.runs.subject import Subject
from dispatcher import access
from reporter import once, statuses

from .history import play
from .oracle import Violation

#: The function, the text to replace in it, the replacement, the check that must notice, and a seed that shows it.
MUTATIONS = {
    "believe a result while still building": (
        Build.final_result.fget,
        "None if self.building or self.in_progress else self.result",
        "self.result",
        "false green",
        0,
    ),
    "let a partial run set the status": (
        Commit.claimed_by,
        "() if request.partial else request.runs",
        "request.runs",
        "final status",
        0,
    ),
    "repeat a trigger without looking": (
        step._follow,
        "    if run.outcome:",
        "    if run.phase == 'triggering': return not_triggered(run, now).but(watch_until=None)\n    if run.outcome:",
        "builds",
        0,
    ),
    "post again without looking": (
        once._after_looking,
        "write.find(request) if write.find else None",
        "None",
        "answers",
        0,
    ),
    "let an older run outlive a kill": (Subject.cancel_for, "rank < mark.rank", "False", "builds", 0),
    "take a fork's head on trust": (access.pin, "if pull.in_fork and", "if False and", "access", 0),
    "forget a status write that may land late": (
        statuses._Publication._write,
        "known.doubt_until if known else None",
        "None",
        "final status",
        0,
    ),
    "never stop watching for strays": (
        step._stop_unwanted,
        "None if over else",
        "0.5 if over else",
        "unfinished",
        0,
    ),
}


def mutate(monkeypatch, function, old, new):
    source = textwrap.dedent(inspect.getsource(function)).removeprefix("@property\n")
    assert source.count(old) == 1, "The code has moved on; bring the mutation up to date."
    scope = {}
    exec("from __future__ import annotations\n" + source.replace(old, new), function.__globals__, scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)


def first_catch(network, check, seeds):
    for seed in seeds:
        try:
            play(network, seed)
        except Violation as violation:
            if violation.check == check:
                return seed
    return None


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_broken_rule_is_caught(network, monkeypatch, name):
    function, old, new, check, seed = MUTATIONS[name]
    with monkeypatch.context() as patch:
        mutate(patch, function, old, new)
        # Any change to the calls that the product makes gives each seed another history, so search on.
        caught = first_catch(network, check, range(seed, seed + 300))
    assert caught is not None
    print(f"CAUGHT {name} {caught}")
    assert first_catch(network, check, [caught]) is None
