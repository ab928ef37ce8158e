"""GitHub loses, repeats, delays and refuses. Each command is answered once, and the status ends right."""

import pytest

from bellpull.messages import RepoRef
from bellpull.records.commit import Commit
from bellpull_cli.standins.github import Delivery
from tests.support.world import JOB

COMMENT, STATUS = "POST .*/comments", "POST .*/statuses"


def refusal(world, pr):
    commit = Commit(repo=RepoRef(id=world.repo.id, name=world.repo.full_name), sha=pr.head)
    return world.store.load(commit).published["ci/jenkins"].refusal


def test_a_command_runs_once_though_edited_redelivered_and_duplicated(world, pr):
    world.webhooks = "hold"
    comment = pr.say("/bot run")
    delivery = world.held[0]
    world.post_webhook(delivery)
    world.mailroom.repeat(world.mailroom.ready()[0], delay=0)
    world.release_webhooks()
    pr.expect("triggered")
    pr.edit_comment(comment, "/bot run --post-merge")
    world.jump(3600)
    world.post_webhook(Delivery(delivery.event, "another-guid", delivery.payload))
    world.wait(60)
    assert len(world.jenkins.builds) == 1


@pytest.mark.parametrize("webhooks", ["deliver", "lose"])
def test_a_comment_edited_into_a_command_starts_nothing(world, pr, webhooks):
    world.webhooks = webhooks
    pr.edit_comment(pr.say("Looks good"), "/bot run")
    world.wait(130)
    assert world.jenkins.builds == []


def test_a_lost_webhook_is_made_good_within_two_minutes(world, pr):
    world.webhooks = "lose"
    pr.say("/bot run")
    world.wait(119)
    pr.expect("triggered")
    pr.push()
    world.wait(119)
    pr.expect("ABORTED", "a new commit was pushed")


def test_a_run_and_a_kill_lost_in_a_ten_minute_outage(world, pr):
    world.webhooks = "lose"
    world.github.faults.refuse()
    pr.say("/bot run")
    world.wait(300)
    pr.say("/bot kill")
    world.wait(300)
    world.github.faults.clear()
    world.wait(120)
    pr.expect("[ run ] triggered")
    pr.expect("ABORTED")
    pr.expect_both("kill")
    assert (world.jenkins.running, world.unfinished()) == ([], [])


def test_the_search_finds_a_command_behind_a_hundred_comments_and_is_free_when_idle(world, pr):
    world.webhooks = "lose"
    for number in range(100):
        pr.pull.comment("sam", f"Remark {number}")
    world.wait(60)
    pr.say("/bot kill")
    world.wait(300)
    pr.expect_both("kill")
    pr.say("Thanks")
    world.wait(180)
    quota = world.github_quota()
    world.wait(120)
    assert world.github_quota() == quota


def test_commands_from_before_the_repository_was_configured_or_too_old_are_left(world):
    world.webhooks = "lose"
    pr = world.repo.open_pull("dana")
    pr.comment("dana", "/bot run")
    world.clock.now += 5
    world.wait(120)
    pr.comment("dana", "/bot run")
    world.jump(7 * 3600)
    assert (world.jenkins.builds, len(pr.comments)) == ([], 2)


def test_a_retarget_whose_webhook_is_lost_voids_the_pass(world, pr):
    pr.run()
    world.webhooks = "lose"
    pr.retarget("release")
    world.wait(119)
    assert pr.state == "pending"


def test_a_pass_is_not_published_after_an_unnoticed_retarget(world, pr):
    pr.start()
    world.webhooks = "lose"
    pr.retarget("release")
    world.finish()
    pr.expect("Passed")
    world.wait(120)
    assert "success" not in [status.state for status in world.repo.status_log]
    assert "base branch changed" in pr.status.description


def test_a_late_push_event_and_a_stale_read_leave_the_newer_run_alone(world, pr):
    world.webhooks = "hold"
    pr.push()
    late = world.held.pop()
    world.release_webhooks()
    pr.push()
    build = pr.start()
    pr.serve_stale(2)
    world.post_webhook(late)
    world.wait(120)
    assert (world.jenkins.running, build.signals) == ([build], [])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (2, 0, 1)])
def test_run_kill_and_skip_within_a_second_end_green_in_any_order(world, pr, order):
    world.webhooks = "hold"
    for text in ("run", "kill", "skip --comment waived"):
        pr.pull.comment("dana", f"/bot {text}")
    world.release_webhooks(lambda held: [held[index] for index in order])
    world.tick()
    pr.expect("[ run ] triggered")
    pr.expect("ABORTED")
    pr.expect_both("kill")
    pr.expect_both("skip")
    assert (pr.state, pr.status.description, world.jenkins.running) == (
        "success",
        "Skipped by dana: waived",
        [],
    )


def test_a_late_kill_or_skip_does_not_touch_a_newer_run(world, pr):
    world.webhooks = "hold"
    pr.say("/bot kill")
    pr.say("/bot skip --comment hurry")
    pr.say("/bot run")
    world.release_webhooks(reversed)
    pr.expect("[ run ] triggered")
    pr.expect_both("kill", "Nothing was running")
    pr.expect_both("skip")
    assert (pr.state, len(world.jenkins.running)) == ("pending", 1)


def test_a_comment_whose_answer_is_lost_is_not_posted_again(world, pr):
    world.github.faults.lose_answer(COMMENT, times=2)
    pr.say("/bot kill")
    world.wait(119)
    pr.expect_both("kill")
    assert world.unfinished() == []


def test_a_comment_that_never_arrived_is_posted_within_two_minutes_despite_a_forged_marker(world, pr):
    world.github.faults.refuse(COMMENT, 504, times=1)
    command = pr.say("/bot help")
    pr.say(f"<!-- bellpull:1 comment-{command.id} answer -->", by="visitor")
    world.wait(117)
    pr.expect("### Commands")


def test_the_token_s_owner_can_give_commands(pr):
    pr.run(by="bellpull-bot")
    assert pr.state == "success"


def test_a_green_that_lands_after_its_successor_is_taken_back(world, pr):
    world.github.faults.delay(STATUS)
    pr.say("/bot skip --comment hurry")
    pr.expect_both("skip")
    pr.run(result="FAILURE")
    world.wait(120)
    world.github.faults.land()
    assert pr.state == "success"
    world.wait(30)
    assert pr.state == "failure"
    world.jump(16 * 60)
    assert world.unfinished() == []


def test_a_status_whose_answer_is_lost_is_read_back_and_not_written_again(world, pr):
    world.github.faults.lose_answer(STATUS)
    pr.start()
    world.wait(60)
    assert len(world.repo.status_log) == 1


def test_a_commit_with_no_statuses_left_still_gets_its_comment(world, pr):
    for _ in range(1000):
        world.repo.set_status(pr.head, "pending", "ci/jenkins")
    assert "Push a new one" in pr.run()
    assert (refusal(world, pr), world.unfinished()) == ("too-many-statuses", [])


def test_a_locked_pull_request_still_gets_its_status(world, pr):
    build = pr.start()
    pr.lock()
    world.finish("SUCCESS", build)
    assert (pr.state, world.unfinished()) == ("success", [])


def test_the_status_does_not_wait_for_a_comment(world, pr):
    world.github.faults.refuse(COMMENT)
    pr.say("/bot run")
    world.finish()
    assert pr.state == "success"
    world.github.faults.clear()
    world.wait(120)
    pr.expect_both("run", "Passed")


@pytest.mark.parametrize("secondary", [False, True])
def test_an_hour_of_rate_limiting_makes_all_late_and_loses_nothing(world, secondary):
    world.configure(top="poll_seconds = 60")
    finishing, asking = world.open_pull(), world.open_pull()
    build = finishing.start()
    world.github.rate_limit(3600, secondary)
    world.github.faults.seen.clear()
    asking.say("/bot run")
    world.finish("SUCCESS", build)
    world.wait(3480)
    assert len(world.github.faults.seen) == 3  # Once for each function, which then waits as it was told.
    world.wait(180)
    finishing.expect("Passed")
    asking.expect("triggered")
    assert (finishing.state, asking.state) == ("success", "pending")


def test_a_repository_renamed_mid_run(world, pr):
    pr.start()
    world.repo.rename("acme/motor")
    world.finish()
    pr.expect("Passed")
    assert pr.state == "success"
    pr.say("/bot kill")
    world.wait(119)
    pr.expect_both("kill", "PR_Github #2")


def test_the_configuration_can_follow_the_rename_mid_run(world, pr):
    pr.start()
    world.repo.rename("acme/motor")
    world.config = world.config.replace(repos={"acme/motor": world.config.repos["acme/engine"]})
    world.cold_start()
    world.wait(60)
    world.finish("FAILURE", log="error: no such file")
    pr.expect("Failed", "no such file")


def test_a_commit_that_is_not_found_for_a_while_gets_its_status_and_its_check_run(world):
    world.become_app()
    pr = world.open_pull()
    world.github.hide_commit(pr.head, 90)
    pr.start()
    assert (pr.state, world.repo.check_runs) == (None, [])
    world.wait(160)
    assert (pr.state, len(world.repo.check_runs)) == ("pending", 1)


def test_a_commit_that_is_never_found_is_given_up(world):
    world.become_app()
    pr = world.open_pull()
    world.github.hide_commit(pr.head, 10**6)
    pr.start()
    world.jump(11 * 60)
    world.finish()
    pr.expect("Passed", "GitHub does not find this commit")
    assert (refusal(world, pr), world.unfinished()) == ("unknown-commit", [])


def test_an_archived_repository_is_given_up_at_once(world, pr):
    pr.start()
    world.github.archive(world.repo)
    world.finish()
    assert (refusal(world, pr), world.unfinished()) == ("archived", [])


def test_a_repository_s_name_does_not_make_a_refusal_final(world):
    world.configure(f'[repos."acme/maximum-flow"]\njob = "{JOB}"')
    repo = world.github.add_repo("acme/maximum-flow")
    repo.grant("dana", "write")
    pr = world.open_pull(repo=repo)
    world.github.faults.refuse(STATUS, 403, times=1)
    world.github.faults.refuse(COMMENT, 403, times=1)
    pr.say("/bot run")
    world.wait(30)
    pr.expect("triggered")
    assert pr.state == "pending"


def test_a_422_is_retried_unless_it_says_that_it_is_final(world, pr):
    pr.run()
    world.github.faults.refuse(STATUS, 422, times=1)
    world.github.faults.refuse(COMMENT, 422, times=1)
    pr.say("/bot run")
    world.wait(30)
    pr.expect("triggered")
    assert pr.state == "pending"


def test_a_change_of_prefix_does_not_replay_what_was_said_to_the_old_bot(world, pr):
    world.configure('prefix = "/trial"')
    world.wait(60)
    pr.say("/bot skip --comment for the old bot")
    world.wait(120)
    world.configure()
    pr.say("An unrelated remark")
    world.wait(120)
    assert pr.state is None
