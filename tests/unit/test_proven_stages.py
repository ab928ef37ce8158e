"""What the stages of a finished build prove."""

from dataclasses import dataclass

import pytest

from bellpull.records.observations import Stage
from bellpull.rules.proven_stages import BuildStages, proven_stages


def tree(**states):
    """Stages as Pipeline Graph View gives them."""
    return [Stage(name, name, state) for name, state in states.items()]


def flat(**states):
    """Stages as Stage View gives them."""
    return [Stage(name, name, state, flat=True) for name, state in states.items()]


def child(result, **states):
    return BuildStages(result, tree(**states))


@dataclass
class Case:
    builds: list
    passed: dict
    enclosing: tuple = ()
    partial: bool = False
    reusable_stages: str = ".*"


CASES = {
    "only a pass is a pass, and a skipped stage says nothing": Case(
        [BuildStages("FAILURE", tree(A="passed", B="failed", C="unstable", D="aborted", E="skipped"))],
        {"A": True, "B": False, "C": False, "D": False},
    ),
    "a name that occurs twice must pass twice": Case(
        [BuildStages("SUCCESS", tree(A="passed") + tree(A="skipped"))], {"A": False}
    ),
    "the parent of a stage that did not pass has not passed": Case(
        [BuildStages("FAILURE", [Stage("1", "Unit", "failed", parents=("Tests",))])],
        {"Unit": False, "Tests": False},
    ),
    "a flat list is believed if the build succeeded": Case(
        [BuildStages("SUCCESS", flat(A="passed"))], {"A": True}, enclosing=("A",)
    ),
    "a flat list may hide a failure": Case(
        [BuildStages("FAILURE", flat(A="passed", B="failed"))], {"A": False, "B": False}, enclosing=("A", "B")
    ),
    "the repository can vouch for a stage in a flat list": Case(
        [BuildStages("FAILURE", flat(A="passed", B="passed"))],
        {"A": True, "B": False},
        enclosing=("B",),
        reusable_stages="A",
    ),
    "a stage may have started a child that failed": Case(
        [
            BuildStages("SUCCESS", tree(Start="passed"), starts_builds=True, children_passed=False),
            child("FAILURE", A="passed", B="failed"),
        ],
        {"Start": False, "A": True, "B": False},
        enclosing=("Start",),
    ),
    "a partial run says nothing of a stage that may hold others": Case(
        [BuildStages("SUCCESS", tree(Start="passed"), starts_builds=True), child("SUCCESS", A="passed")],
        {"A": True},
        enclosing=("Start",),
        partial=True,
    ),
    "a child that ended early missed the stages of a child like it": Case(
        [BuildStages("UNSTABLE", []), child("SUCCESS", A="passed", B="passed"), child("ABORTED", A="passed")],
        {"A": True, "B": False},
    ),
    "after a failure, a child with the shared names may never have started": Case(
        [BuildStages("FAILURE", []), child("SUCCESS", A="passed", B="passed"), child("SUCCESS", A="passed")],
        {"A": False, "B": True},
    ),
    "a child that is not declared can only add doubt": Case(
        [
            BuildStages("SUCCESS", tree(A="passed", B="passed")),
            BuildStages("UNSTABLE", tree(A="passed", B="unstable", C="passed"), is_declared=False),
        ],
        {"A": True, "B": False},
    ),
    "the repository can vouch for a stage of a child that is not declared": Case(
        [BuildStages("SUCCESS", []), BuildStages("SUCCESS", tree(A="passed", B="passed"), is_declared=False)],
        {"A": True},
        reusable_stages="A",
    ),
    "a child that was asked for and never started may have had any child's names": Case(
        [BuildStages("SUCCESS", tree(Own="passed"), lacks_a_child=True), child("SUCCESS", A="passed")],
        {"Own": True, "A": False},
    ),
    "a stage that was skipped after a failure may have started a child like any other": Case(
        [BuildStages("FAILURE", tree(Lint="failed", Arm="skipped")), child("SUCCESS", A="passed")],
        {"Lint": False, "A": False},
    ),
    "a flat list shows such a stage as failed": Case(
        [BuildStages("FAILURE", flat(Lint="failed", Arm="failed")), child("SUCCESS", A="passed")],
        {"Lint": False, "Arm": False, "A": False},
        enclosing=("Lint", "Arm"),
    ),
    "a stage that was skipped before the failure casts no doubt": Case(
        [BuildStages("FAILURE", tree(Docs="skipped", Lint="failed")), child("SUCCESS", A="passed")],
        {"Lint": False, "A": True},
    ),
    "after an abort, a child with any of the names may never have started": Case(
        [BuildStages("ABORTED", tree(Own="passed")), child("SUCCESS", A="passed")], {"Own": True, "A": False}
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_what_is_proven(case):
    proven = proven_stages(case.builds, case.partial, case.reusable_stages)
    assert proven.passed == case.passed
    assert proven.enclosing == set(case.enclosing)
