"""Automatic runs and the merge queue."""

import pytest

from bellpull.records.pause import Pause
from bellpull_cli.standins.github import MergeGroup
from bellpull_cli.standins.jenkins import Case


@pytest.fixture
def auto(world):
    world.configure("auto_run = true")


def built(world):
    world.wait(30)
    return [build.parameters["BOT_SHA"] for build in world.jenkins.builds]


def test_nothing_runs_unasked_by_default(world, pr):
    pr.push()
    assert (built(world), pr.state) == ([], None)


def test_an_automatic_run_speaks_only_when_it_fails(world, auto, pr):
    assert (built(world), pr.state) == ([pr.head], "pending")
    world.finish()
    assert (pr.state, pr.replies) == ("success", [])
    pr.push()
    built(world)
    world.finish("FAILURE")
    pr.expect("[ run ] completed with state `SUCCESS`", "'FAILURE'")
    assert (pr.state, world.unfinished()) == ("failure", [])


def test_a_burst_of_pushes_builds_only_the_last(world, auto, pr):
    for _ in range(4):
        pr.push()
    assert built(world) == [pr.head]


def test_a_draft_waits_and_reopening_runs_again(world, auto):
    pr = world.open_pull(draft=True)
    pr.push()
    assert built(world) == []
    pr.ready()
    assert built(world) == [pr.head]
    pr.close()
    pr.reopen()
    assert built(world) == [pr.head] * 2
    assert len(world.jenkins.running) == 1


def test_an_outsider_s_commit_waits_for_a_maintainer(world, auto):
    pr = world.open_pull("eve", fork_owner="eve")
    pr.push(by="dana")
    assert (built(world), pr.state) == ([], "pending")
    assert pr.status.description == "Waiting for a maintainer: comment /bot run to test this commit"
    pr.run()
    assert pr.state == "success"


@pytest.mark.parametrize("webhooks", ["deliver", "lose"])
def test_an_outsider_s_push_to_a_maintainer_s_fork_is_not_run_by_leaving_draft(world, auto, webhooks):
    pr = world.open_pull("dana", fork_owner="dana", draft=True)
    world.webhooks = webhooks
    pr.push(by="eve")
    world.webhooks = "deliver"
    pr.ready()
    assert (built(world), pr.state) == ([], "pending")


def test_a_fork_s_push_runs_once_its_late_webhook_names_the_pusher(world, auto):
    pr = world.open_pull("dana", fork_owner="dana", draft=True)
    pr.ready()
    first = built(world)
    world.webhooks = "hold"
    pr.push()
    world.wait(90)
    assert built(world) == first
    world.release_webhooks()
    assert built(world) == [*first, pr.head]


def test_a_push_whose_webhook_is_lost_still_runs_once(world, auto):
    world.webhooks = "hold"
    pr = world.open_pull()
    world.wait(90)
    assert built(world) == [pr.head]
    world.release_webhooks()
    assert built(world) == [pr.head]


@pytest.mark.parametrize("how", ["late", "lost"])
def test_a_late_push_event_does_not_undo_a_skip(world, auto, how):
    pr = world.open_pull(draft=True)
    world.webhooks = "hold" if how == "late" else "lose"
    pr.ready()
    pr.push()
    pr.say("/bot skip --comment docs")
    world.release_webhooks(reversed)
    world.wait(120)
    pr.expect_both("skip")
    assert (built(world), pr.state) == ([], "success")


def test_switching_it_on_does_not_run_old_pull_requests(world):
    world.webhooks = "lose"
    pr = world.repo.open_pull("dana")
    world.clock.now += 5
    world.configure("auto_run = true")
    world.wait(60)
    pr.comment("sam", "Any news?")
    world.wait(60)
    assert built(world) == []


def test_a_pause_holds_automatic_runs_and_fails_the_merge_queue(world, auto):
    world.store.save(Pause(message="Upgrade"))
    pr = world.open_pull()
    assert pr.status.description.startswith("CI is paused")
    group = pr.enqueue()
    pr.expect("CI is paused: `Upgrade`")
    assert (built(world), world.repo.status(group.head).state) == ([], "error")


def test_the_merge_queue_needs_no_setting(world, pr):
    group = pr.enqueue()
    assert (world.build.parameters["BOT_SHA"], world.build.parameters["BOT_PR"]) == (group.head, "1")
    assert world.repo.status(group.head).state == "pending"
    world.finish()
    assert (world.repo.status(group.head).state, pr.state) == ("success", None)


def test_a_merge_group_that_cannot_be_run_says_why(world):
    world.configure('parameters = { SHA = "{sha}", BRANCH = "{head_ref}" }')
    world.repo.branches["$main"] = world.repo.branches["main"]
    pr = world.open_pull(base="$main")
    pr.enqueue()
    pr.expect("Jenkins would expand the `$`")
    assert world.jenkins.builds == []


def test_a_group_that_is_merged_while_its_build_runs_does_not_turn_red(world, pr):
    group = pr.enqueue()
    group.destroy("merged")
    world.tick()
    assert world.repo.status(group.head).state == "pending"
    world.finish()
    assert [status.state for status in world.repo.statuses(group.head)] == ["pending", "success"]


def test_a_merged_group_starts_no_more_builds_and_gets_no_error(world, pr):
    world.configure("max_concurrent = 1")
    pr.start()
    group = pr.enqueue()
    group.destroy("merged")
    world.finish()
    pr.expect("Passed")
    world.tick()
    assert [status.state for status in world.repo.statuses(group.head)] == ["pending"]
    assert (len(world.jenkins.builds), world.unfinished()) == (1, [])


def test_a_failure_in_the_merge_queue_is_explained_on_the_pull_request(world, pr):
    pr.run()
    group = pr.enqueue()
    world.finish("FAILURE", tests=[Case("suite", "clash", "FAILED", "two changes clash")])
    pr.expect("**Failed** in the merge queue", "two changes clash", "merge queue again")
    assert (world.repo.status(group.head).state, pr.state) == ("failure", "success")


@pytest.mark.parametrize("order", [list, reversed])
def test_a_destroyed_group_leaves_no_build(world, pr, order):
    own = pr.start()
    world.webhooks = "hold"
    pr.enqueue().destroy()
    world.release_webhooks(order)
    assert world.jenkins.running == [own]


def test_an_outsider_cannot_hold_up_a_commit_or_spend_the_write_budget(world, auto, pr):
    world.limit_writes(25)
    built(world)
    twin = world.open_pull("eve", fork_owner="eve", head=pr.head)
    world.finish()
    assert pr.state == "success"
    for _ in range(25):
        twin.push()
    pr.run(result="FAILURE")
    assert pr.state == "failure"


def test_untouched_paths_neither_kill_nor_hide_a_run_that_was_asked_for(world):
    world.configure('auto_run = true\npipelines.web.paths = ["web/"]\nkill_on_close = false')
    pr = world.open_pull(draft=True)
    build = pr.start("web")
    pr.ready()
    world.finish("FAILURE", build)
    pr.expect("'FAILURE'")
    pr.close()
    pr.reopen()
    assert world.repo.status(pr.head, "ci/jenkins/web").state == "failure"


@pytest.mark.parametrize("lost", [False, True])
def test_a_named_run_before_the_push_s_webhook_goes_on_and_the_others_run_too(world, lost):
    world.configure("auto_run = true\npipelines = { one = {}, two = {} }")
    pr = world.open_pull(draft=True)
    world.webhooks = "lose" if lost else "hold"
    pr.ready()
    world.webhooks = "deliver"
    named = pr.start("one")
    world.release_webhooks()
    world.wait(60)
    assert (built(world), named.building) == ([pr.head] * 2, True)


def test_a_group_is_tested_for_the_changes_of_those_ahead_of_it(world):
    world.configure('paths = ["server/"]')
    ahead = world.open_pull(files={"server/app.py": "x\n"}).enqueue()
    docs = world.open_pull(files={"README.md": "y\n"})
    commit = world.repo.commit(world.repo.resolve(ahead.head), {"README.md": "y\n"}, "Merge", "dana")
    with world.github.locked():
        MergeGroup(docs.pull, commit.sha, "main", ahead.head).announce("checks_requested", "dana")
    assert built(world) == [ahead.head, commit.sha]
