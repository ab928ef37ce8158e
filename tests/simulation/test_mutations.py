"""Breaks one rule at a time, to show that the oracle can fail."""

import inspect
import textwrap

import pytest

from bellpull import advance
from bellpull.jenkins.shapes import Build
from bellpull.runs import stopping
from bellpull.runs.commit import Commit
from bellpull.runs.subject import Subject
from dispatcher import access
from reporter import once, statuses

from .history import play
from .oracle import Violation

#: The function, the text to replace in it, the replacement, and the check that must notice.
MUTATIONS = {
    "believe a result while still building": (
        Build.final_result.fget,
        "None if self.building or self.in_progress else self.result",
        "self.result",
        "false green",
    ),
    "let a partial run set the status": (
        Commit.claimed_by,
        "() if request.partial else request.runs",
        "request.runs",
        "final status",
    ),
    "repeat a trigger without looking": (
        advance._JobPass._trigger,
        "return request\n",
        "after = step.not_delivered(run, clock(), in_doubt=False)\n",
        "builds",
    ),
    "post again without looking": (once._after_looking, "write.find(request) if", "None if", "answers"),
    "let an older run outlive a kill": (Subject.cancel_for, "rank < mark.rank", "False", "builds"),
    "take a fork's head on trust": (access.pin, "if pull.in_fork and", "if False and", "access"),
    "forget a status write that may land late": (
        statuses._Publication._write,
        "known.doubt_until if known else None",
        "None",
        "final status",
    ),
    "never stop watching for strays": (stopping.stop_unwanted, "None if over", "0.5 if over", "unfinished"),
}
#: Tried first, to save time. A change to the calls that the product makes gives a seed another history.
TELLING_SEEDS = (2, 4, 15, 26, 30, 84)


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
    function, old, new, check = MUTATIONS[name]
    with monkeypatch.context() as patch:
        mutate(patch, function, old, new)
        caught = first_catch(network, check, [*TELLING_SEEDS, *range(300)])
    assert caught is not None
    assert first_catch(network, check, [caught]) is None
