"""Never a false green."""

import pytest

from bellpull_cli.standins.jenkins import Stage


def test_a_result_shown_while_still_building_is_not_believed(world, pr):
    build = pr.start()
    build.progress(stages=[Stage("Build")], result="SUCCESS")
    world.wait(30)
    world.finish("FAILURE")
    pr.expect("'FAILURE'")
    assert [status.state for status in world.repo.status_log] == ["pending", "failure"]


def test_a_build_that_passes_after_being_told_to_stop_proves_nothing(world, pr):
    build = pr.start()
    build.ignores = {"stop"}
    pr.say("/bot kill")
    world.finish("SUCCESS")
    pr.expect_both("kill")
    pr.expect("ABORTED")
    assert pr.state == "error"


def test_only_the_tested_commit_turns_green(world, pr):
    world.configure("kill_on_push = false")
    build, tested = pr.start(), pr.head
    pr.push()
    world.finish("SUCCESS", build)
    pr.expect(f"Commit: `{tested[:7]}`")
    assert (world.repo.status(tested).state, pr.state) == ("success", None)


def test_a_new_base_voids_a_pass_and_a_new_title_does_not(pr):
    pr.run()
    pr.edit_title("A better title")
    assert pr.state == "success"
    pr.retarget("release")
    assert pr.state == "pending"
    assert "/bot run" in pr.status.description
    pr.say("/bot reuse-pipeline")
    pr.expect("No full run has reached a result")
    pr.run()
    assert pr.state == "success"


def test_a_pass_for_the_old_base_is_void_when_its_commit_is_the_head_again(pr):
    pr.run()
    passed = pr.head
    pr.push()
    pr.retarget("release")
    pr.force_push(passed)
    assert pr.state == "pending"


def test_a_new_full_run_takes_back_the_green(world, pr):
    pr.run()
    world.jenkins.go_down()
    pr.say("/bot run")
    pr.expect("triggered")
    assert pr.state == "pending"


def test_pull_requests_that_share_a_commit_show_their_worst(world, pr):
    twin = world.open_pull("sam", base="release", head=pr.head)
    pr.start()
    build = twin.start()
    pr.say("/bot kill")
    pr.expect_both("kill")
    pr.expect("ABORTED")
    assert world.jenkins.running == [build]
    world.finish("FAILURE", build)
    twin.expect("'FAILURE'")
    pr.run()
    assert pr.state == "failure"
    pr.say("/bot status")
    pr.expect("**failure**", "comes from #2")
    twin.close()
    assert pr.state == "success"


def test_base_in_the_context_keeps_bases_apart(world, pr):
    world.configure('context = "ci/{base}"')
    twin = world.open_pull("sam", base="release", head=pr.head)
    pr.run()
    twin.run(result="FAILURE")
    assert [world.repo.status(pr.head, name).state for name in ("ci/main", "ci/release")] == [
        "success",
        "failure",
    ]


def test_a_waiting_run_says_why_and_writes_at_most_three_statuses(world, pr):
    world.jenkins.executors = 0
    pr.say("/bot run")
    pr.expect("triggered")
    assert (pr.state, pr.status.description) == (
        "pending",
        "PR_Github #1 is waiting: Waiting for next available executor",
    )
    world.wait(60)
    world.jenkins.executors = 1
    world.wait(60)
    assert pr.status.description == "PR_Github #1 is running"
    world.finish()
    pr.expect("Passed")
    assert len(world.repo.status_log) == 3


@pytest.mark.parametrize(("built", "state"), [("head", "success"), ("f" * 40, "error"), (None, "error")])
def test_the_commit_that_jenkins_built_can_be_verified(world, pr, built, state):
    world.configure("verify_commit = true")
    world.finish("SUCCESS", pr.start(), revision=pr.head if built == "head" else built, stages=[Stage("A")])
    pr.expect("state `SUCCESS`") if built == "head" else pr.expect(
        "state `FAILURE`", "must check out `BOT_SHA`"
    )
    assert pr.state == state
    pr.start()
    assert ("reuse_stage_list" in world.options) == (built == "head")
