"""Breaks one rule at a time, to show that the oracle can fail.

Each mutation is played in short histories of the kind that it matters in. Faults strike only the calls that
it is about, so a change to the product's other calls leaves these histories much as they were.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pytest

from bellpull.http import OutcomeUnknown, Unavailable
from bellpull.jenkins import Jenkins
from bellpull.jenkins.kinds import multibranch, parameterized
from bellpull.jenkins.models import Build
from bellpull.records.commit import Commit
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.records.subject import Subject
from bellpull.rules import failures, step, stopping
from bellpull.rules.proven_stages import BuildStages
from dispatcher import pinning, planning, selection
from reporter import checks, statuses, write_once

from .habits import Pool
from .history import Focus, play
from .oracle import Violation
from .settings import STAGE_VIEW, Multibranch

_SEEDS = 40
_PLAIN = {"app": False, "several": False, "auto_run": False, "cap": None, "gpu_stages": "inline"}
_RUNS = {"run_again": 1}
_PROJECT = _PLAIN | {"multibranch": Multibranch(untrusted_forks=True)}
_FLAKY = _PLAIN | {"flaky_retries": 1, "infrastructure_retries": 2}
_SEVERAL = _PLAIN | {"several": True}
_FLAKES = {"flake": 1}
_NOTICES = _PLAIN | {"notices": True, "polls_stages": True}
_EARLY_FAILURES = {"fail_early": 1, "end_any": 1}


@dataclass(frozen=True)
class Mutation:
    #: The class or module that holds the rule, and the rule's name there.
    owner: object
    name: str
    #: Takes the intact function, followed by that function's own arguments.
    broken: Callable
    #: The check that must notice.
    check: str
    focus: Focus
    #: Where the search for a telling history starts. A stale one costs time, but fails no test.
    first_seed: int = 0


def claim_as_a_full_run(intact, commit, request):
    command = request.command and request.command.replace(partial=False)
    return intact(commit, request.replace(command=command))


def take_a_lost_response_for_an_outage(intact, *arguments):
    try:
        return intact(*arguments)
    except OutcomeUnknown as error:
        raise Unavailable(str(error)) from None


def find_nothing(intact, reporting, request, write):
    return intact(reporting, request, replace(write, find=write.find and (lambda request: None)))


def forget_the_earlier_doubt(intact, publication, context, status, known, need):
    return intact(publication, context, status, known and known.replace(doubt_until=None), need)


def name_the_runs_commit(intact, project, run, build):
    return intact(project, run, build).replace(revisions=(run.sha,))


def overlook_other_causes(intact, *arguments):
    return intact(*arguments).replace(asked_by_others=False)


def take_it_for_our_own(intact, *arguments):
    return intact(*arguments).replace(asked_by_us=True)


def take_it_for_a_flake(intact, run, now, infrastructure_only=False, orphans=(), flakes_only=False):
    return intact(run, now, infrastructure_only, orphans, flakes_only=True)


def take_flakes_for_infrastructure(
    intact, run, now, infrastructure_only=False, orphans=(), flakes_only=False
):
    return intact(run, now, infrastructure_only or flakes_only, orphans)


MUTATIONS = {
    "believe a result while still building": Mutation(
        Build,
        "final_result",
        lambda intact, build: build.result,
        "false green",
        Focus({"kill_a_build": 1, "advance_any": 2, "let_time_pass": 1}, _PLAIN),
    ),
    "believe Stage View's word on a parent stage": Mutation(
        BuildStages,
        "may_hide_a_failure",
        lambda intact, build: not build.children_passed,
        "false green",
        Focus(_RUNS, _PLAIN | {"stage_plugins": (STAGE_VIEW,)}),
        first_seed=1,
    ),
    "share passes between runs with other flags": Mutation(
        planning,
        "reuse_scope",
        lambda intact, flags, parameters: intact([], parameters),
        "false green",
        Focus(_RUNS, _PLAIN),
        first_seed=1,
    ),
    "share passes between runs with other parameter templates": Mutation(
        planning,
        "reuse_scope",
        lambda intact, flags, parameters: intact(flags, {}),
        "false green",
        Focus({"run_again": 3, "change_templates": 1}, _PLAIN),
        first_seed=1,
    ),
    "take every queue item with the run's id for the run's own": Mutation(
        parameterized._Poll,
        "_is_own_item",
        lambda *_: True,
        "stops",
        Focus({"command": 1}, _PLAIN | {"gpu_stages": "cells"}),
        first_seed=1,
    ),
    "confirm a kill although the job cannot be seen": Mutation(
        Run,
        "may_still_run",
        lambda intact, run: intact(run) and not run.is_missing_from_jenkins,
        "kills",
        Focus({"kill_a_build": 2, "hide_job": 1}, _PLAIN),
        first_seed=2,
    ),
    "let a partial run set the status": Mutation(
        Commit,
        "with_claims_of",
        claim_as_a_full_run,
        "final status",
        Focus({"command": 1}, _PLAIN),
    ),
    "repeat a trigger without looking": Mutation(
        Jenkins,
        "trigger",
        take_a_lost_response_for_an_outage,
        "builds",
        Focus(_RUNS, _PLAIN, faults_at="buildWithParameters"),
    ),
    "post again without looking": Mutation(
        write_once,
        "_after_searching",
        find_nothing,
        "answers",
        Focus({"command": 1}, _PLAIN, faults_at="POST .*/comments"),
    ),
    "let an older run outlive a kill": Mutation(
        Subject,
        "cancel_for",
        lambda *_: None,
        "builds",
        Focus({"command": 1}, _PLAIN, faults_at="issue_comment"),
        first_seed=1,
    ),
    "take a fork's head on trust": Mutation(
        pinning,
        "is_untrusted_fork",
        lambda *_: False,
        "access",
        Focus({"command": 2, "push": 1}, _PLAIN, faults_at="issue_comment"),
        first_seed=7,
    ),
    "forget a status write that may land late": Mutation(
        statuses._Publication,
        "_write",
        forget_the_earlier_doubt,
        "final status",
        Focus({"command": 2, "end_any": 1}, _PLAIN, faults_at="POST .*/statuses"),
        first_seed=3,
    ),
    "never stop watching for strays": Mutation(
        stopping,
        "_with_nothing_to_stop",
        lambda intact, run, snapshot: run.replace(stopping=None),
        "unfinished",
        Focus({"kill_a_build": 1}, _PLAIN, faults_at="buildWithParameters"),
    ),
    "trust a multibranch build of another commit": Mutation(
        multibranch.MultibranchProject,
        "_observe",
        name_the_runs_commit,
        "false green",
        Focus({"run_as_the_head_moves": 1, "end_any": 1}, _PROJECT, faults_at="pull_request"),
        first_seed=17,
    ),
    "stop a build that someone else asked for too": Mutation(
        multibranch.MultibranchProject,
        "_candidate",
        overlook_other_causes,
        "stops",
        Focus({"occupy_executors": 1, "kill_a_build": 3, "build_by_hand": 2}, _PROJECT),
        first_seed=7,
    ),
    "adopt someone else's build for a lost trigger": Mutation(
        multibranch.MultibranchProject,
        "_candidate",
        take_it_for_our_own,
        "false green",
        Focus({"run": 1, "build_by_hand": 1}, _PROJECT, faults_at="/PR-.*/build"),
        first_seed=10,
    ),
    "drop a flag that the branch's job cannot take": Mutation(
        planning,
        "required_parameters",
        lambda *_: (),
        "false green",
        Focus({"run": 1, "end_any": 1}, _PROJECT),
        first_seed=19,
    ),
    "retry a failure that has never flaked": Mutation(
        step,
        "after_collection",
        take_it_for_a_flake,
        "retries",
        Focus(_FLAKES, _FLAKY),
    ),
    "know a flake by its name alone": Mutation(
        failures,
        "signature",
        lambda *_: "the same",
        "retries",
        Focus(_FLAKES, _FLAKY),
        first_seed=1,
    ),
    "count flakes toward the limit for the infrastructure": Mutation(
        step,
        "after_collection",
        take_flakes_for_infrastructure,
        "retry limits",
        Focus(_FLAKES, _FLAKY),
        first_seed=1,
    ),
    "post a notice again without looking": Mutation(
        write_once,
        "_after_searching",
        find_nothing,
        "repeated notice",
        Focus(_EARLY_FAILURES, _NOTICES, faults_at="POST .*/comments"),
        first_seed=11,
    ),
    "give notice of whatever a read finds": Mutation(
        Report,
        "has_failures",
        lambda *_: True,
        "false notice",
        Focus({"run": 1}, _NOTICES),
    ),
    "give notice although nothing runs on": Mutation(
        Request,
        "is_under_way",
        lambda *_: True,
        "late notice",
        Focus({"run": 1, "end_any": 1}, _NOTICES),
    ),
    "complete a check run while an update may land": Mutation(
        checks,
        "must_wait",
        lambda *_: False,
        "check runs",
        Focus(_EARLY_FAILURES, _NOTICES | {"app": True}, faults_at="PATCH .*/check-runs"),
        first_seed=18,
    ),
    "skip every pipeline, whichever are named": Mutation(
        selection,
        "applicable_pipelines",
        lambda intact, repo, request, named=(): intact(repo, request),
        "false green",
        Focus({"pick_pipelines": 1}, _SEVERAL),
    ),
    "take every pipeline for failed": Mutation(
        selection,
        "_failed_pipelines",
        lambda intact, ctx, view: set(ctx.repo.pipelines),
        "only failed",
        Focus({"rerun_failed": 1}, _SEVERAL),
    ),
    "give out more slots than a pool has": Mutation(
        SlotQueue,
        "has_free_slot_for",
        lambda intact, queue, run, cap: intact(queue, run, cap + 1),
        "pool",
        Focus({"run": 1, "neighbour_runs": 1}, _PLAIN | {"pool": Pool(1, members=("default",))}),
    ),
}


def mutate(monkeypatch, mutation):
    intact = getattr(mutation.owner, mutation.name)
    is_property = isinstance(intact, property)

    def broken(*arguments, **keywords):
        return mutation.broken(intact.fget if is_property else intact, *arguments, **keywords)

    monkeypatch.setattr(mutation.owner, mutation.name, property(broken) if is_property else broken)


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
        mutate(patch, mutation)
        seed = first_catch(network, mutation)
    assert seed is not None
    play(network, seed, mutation.focus)  # With the rule intact, the same history keeps every promise.
