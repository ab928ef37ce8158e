"""Partial runs that go on beside each other, with `parallel_partial_runs`."""

import pytest

from bellpull_cli.standins.jenkins import Stage
from dispatcher.run import MAX_RUNS_SIDE_BY_SIDE
from tests.support.multibranch import discovered

SETTING = "parallel_partial_runs = true"


@pytest.fixture(autouse=True)
def side_by_side(world):
    world.configure(SETTING)


def test_a_partial_run_kills_only_the_one_with_the_same_flags(world, pr):
    full, first, other = pr.start(), pr.start("--stage-list A, B"), pr.start("--stage-list C")
    again = pr.start("--stage-list B, A --disable-reuse-test")
    pr.expect("#2 [ run ] completed with state `ABORTED`")
    assert (world.jenkins.running, first.building) == ([full, other, again], False)
    pr.say("/bot status")
    assert pr.expect("a full run").count("has been running") == 3
    world.finish("SUCCESS", other)
    pr.expect("partial run")
    assert pr.state == "pending"
    world.finish("SUCCESS", full)
    pr.expect("Passed")
    assert pr.state == "success"


@pytest.mark.parametrize("command", ["run", "kill", "skip --comment x"])
def test_any_other_command_kills_them_all(world, pr, command):
    builds = [pr.start(f"--stage-list {stage}") for stage in "AB"]
    pr.say(f"/bot {command}")
    world.tick()
    assert [build.building for build in builds] == [False, False]
    while pr.unread:
        pr.expect("Commit")


def test_an_older_full_run_that_arrives_late_is_not_cancelled(world, pr):
    world.webhooks = "hold"
    pr.say("/bot run")
    pr.say("/bot run --stage-list A")
    world.release_webhooks(order=lambda held: held[::-1])
    assert (len(world.jenkins.running), pr.state) == (2, "pending")
    pr.expect("#1 [ run ] triggered")
    pr.expect("#2 [ run ] triggered")


def test_of_two_like_runs_that_arrive_in_the_wrong_order_only_the_newer_is_built(world, pr):
    world.webhooks = "hold"
    for _ in range(2):
        pr.say("/bot run --stage-list A")
    world.release_webhooks(order=lambda held: held[::-1])
    pr.expect("#1 [ run ] triggered")
    pr.expect("#2 [ run ] triggered")
    pr.expect("#2 [ run ] completed with state `ABORTED`", "Superseded by `PR_Github #1`")
    assert len(world.jenkins.builds) == 1


def test_a_run_that_reused_a_stage_does_not_bring_it_back_once_it_has_failed(world, pr):
    full = pr.start()
    pr.run("--stage-list A", stages=[Stage("A")])
    reusing = pr.start("--stage-list A, B")
    assert world.options["reuse_stage_list"] == "A"
    world.finish("FAILURE", full, stages=[Stage("A", "failure", log="error: x"), Stage("B")])
    pr.expect("Failed")
    world.finish("SUCCESS", reusing, stages=[Stage("A"), Stage("B")])
    pr.expect("Passed")
    for flags in ("", f"--reuse-test {reusing.number}"):
        pr.start(flags)
        assert world.options["reuse_stage_list"] == "B"
    pr.expect("ABORTED")


def test_their_number_is_limited(world, pr):
    for stage in range(MAX_RUNS_SIDE_BY_SIDE):
        pr.start(f"--stage-list S{stage}")
    pr.say("/bot run --stage-list Another")
    pr.expect("20 runs are under way here already")
    assert len(world.jenkins.running) == MAX_RUNS_SIDE_BY_SIDE


def test_runs_of_a_multibranch_job_still_take_turns(world, pr):
    discovered(world, pr, SETTING, declares_parameters=True)
    pr.run()
    first = pr.start("--stage-list A")
    second = pr.start("--stage-list B")
    pr.expect("ABORTED")
    assert (first.building, second.building) == (False, True)
