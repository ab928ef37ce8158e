"""When GitHub's writes run short, what matters most still gets through, and nothing waits in a loop."""

import json

import pytest

from bellpull.records.write_budget import Budget
from bellpull.records.writes import ESSENTIAL_COMMENT, FINAL_STATUS
from tests.support.timed import Timed
from tests.support.world import JOB


def spend(world, writes, need=ESSENTIAL_COMMENT, account="token"):
    """As if the repository had made these writes two minutes ago."""
    budget = world.store.load(Budget(account=account))
    world.store.save(budget.with_writes(need, world.repo.id, world.clock() - 130, writes))


def budget_of(world):
    return world.store.load(Budget(account="token"))


def prompts_in(world, seconds):
    """Returns how many messages are sent to the reporter in that time."""
    bodies = []

    def note(call):
        if call.name == "SendMessage" and "reports" in json.loads(call.body)["QueueUrl"].lower():
            bodies.append(call.body)
        return call.perform()

    world.network.around = note
    world.wait(seconds)
    return len(bodies)


def quiet_pull(world):
    world.configure(f'[repos."acme/docs"]\njob = "{JOB}"')
    docs = world.github.add_repo("acme/docs")
    docs.grant("dana", "write")
    return world.open_pull(repo=docs)


def test_pending_and_the_acknowledgement_give_way_to_the_verdict(world, pr):
    spend(world, 460)
    pr.say("/bot run")
    assert (pr.state, pr.unread) == (None, [])
    assert prompts_in(world, 60) == 0
    world.finish()
    pr.expect("Passed", "triggered by Bot")
    assert (pr.state, len(world.github.writes), world.unfinished()) == ("success", 2, [])


def test_what_gave_way_is_written_once_there_is_room_and_raises_no_alarm(world, pr, capsys):
    spend(world, 460)
    pr.say("/bot run")
    world.jump(1800)
    assert "OverdueRecords" not in capsys.readouterr().out
    world.jump(1750)
    pr.expect("triggered")
    assert pr.state == "pending"


def test_a_pending_and_a_check_run_that_never_find_room_are_left_out(world):
    world.become_app()
    world.configure("auto_run = true")
    world.wait(60)
    spend(world, 460, account="app/acme")
    untested, tested = world.open_pull("eve", fork_owner="eve"), world.open_pull()
    world.wait(30)
    world.finish()
    for _ in range(2):
        assert len(world.unfinished()) == 2
        world.clock.now += 1900
        spend(world, 460, account="app/acme")
        world.tick()
    assert (untested.state, tested.state) == (None, "success")
    assert (world.repo.check_runs, world.unfinished()) == ([], [])


def test_a_check_run_that_was_never_opened_is_made_whole_in_one_write(world):
    world.become_app()
    pr = world.open_pull()
    spend(world, 460, account="app/acme")
    pr.say("/bot run")
    world.finish()
    pr.expect("Passed")
    world.jump(3550)
    assert [check.conclusion for check in world.repo.check_runs] == ["success"]
    assert (len(world.github.writes), world.unfinished()) == (3, [])


def test_an_old_failure_is_replaced_before_a_first_pending_is_written(world, pr):
    fresh = world.open_pull()
    pr.run(result="FAILURE")
    spend(world, 438)
    fresh.say("/bot run")
    pr.say("/bot run")
    assert (pr.state, fresh.state) == ("pending", None)


def test_a_verdict_waits_unprompted_while_statuses_go_on(world, pr, capsys):
    spend(world, 500)
    pr.say("/bot skip --comment hurry")
    assert (pr.state, pr.unread) == ("success", [])
    assert prompts_in(world, 60) == 0
    world.jump(1800)
    assert "OverdueRecords" in capsys.readouterr().out
    world.jump(1800)
    pr.expect_both("skip")


def test_a_busy_repository_leaves_room_for_a_quiet_one(world, pr):
    there = quiet_pull(world)
    spend(world, 470)
    pr.say("/bot help")
    there.say("/bot help")
    there.expect("### Commands")
    assert pr.unread == []


def test_a_kind_of_write_that_is_refused_as_content_is_counted_from_then_on(world):
    world.github.limits.writes_per_hour = 25
    world.configure("auto_run = true\npaths = ['docs/**']")
    world.limit_writes(25)
    pulls = [world.open_pull() for _ in range(26)]
    assert (pulls[-1].state, budget_of(world).refused_kinds) == (None, ("status",))
    world.jump(3700)
    world.cold_start()
    world.github.faults.seen.clear()
    pulls += [world.open_pull() for _ in range(26)]
    world.wait(30)
    attempts = [line for line in world.github.faults.seen if line.startswith("POST")]
    assert (len(attempts), pulls[25].state) == (22, "success")
    assert not any("/pulls/" in line for line in github_calls_in(world, 30)), (
        "A green that waits spends no reads."
    )


def github_calls_in(world, seconds):
    world.github.faults.seen.clear()
    world.wait(seconds)
    return world.github.faults.seen


def test_a_refused_comment_holds_up_no_status(world, pr):
    world.github.limits.counts = "comments"
    pr.run()
    world.github.limits.writes_per_hour = 2
    pr.say("/bot help")
    pr.say("/bot run")
    assert pr.state == "pending"
    world.finish("FAILURE")
    assert (pr.state, pr.unread, budget_of(world).refused_kinds) == ("failure", [], ())


@pytest.mark.parametrize(("answered", "state"), [(True, "pending"), (False, None)])
def test_an_hour_past_the_limit_shows_that_statuses_do_not_count(world, pr, answered, state):
    spend(world, 540, FINAL_STATUS)
    if not answered:
        budget = budget_of(world)
        world.store.save(budget.replace(unanswered=budget.spent))
    pr.say("/bot help")
    pr.expect("### Commands")
    pr.say("/bot run")
    assert pr.state == state
    if answered:
        pr.expect("triggered")


def test_optional_writes_leave_the_last_of_the_primary_quota_alone(world, pr):
    world.github.limits.requests_per_hour = 100
    client = world.new_services().github
    while not client.quota_low_until("acme/engine"):
        client.login()
    pr.say("/bot help")
    pr.expect("### Commands")
    pr.say("/bot run")
    assert (pr.state, prompts_in(world, 30)) == (None, 0)
    world.finish()
    pr.expect("Passed", "triggered by Bot")
    assert pr.state == "success"


def test_a_retarget_takes_back_a_green_while_other_statuses_of_the_commit_wait(world):
    world.jenkins.add_job("lint")
    world.configure(f'pipelines.test.job = "{JOB}"\npipelines.lint.job = "lint"', job=None)
    pr = world.open_pull()
    spend(world, 460)
    pr.say("/bot run")
    world.finish()
    [green] = world.repo.status_log
    pr.retarget("release")
    assert world.repo.status(pr.head, green.context).state == "pending"
    world.tick()
    pr.expect("ABORTED")


@pytest.mark.parametrize("already_spent", [0, 485])
def test_a_green_is_taken_back_within_thirty_seconds_behind_a_backlog(network, already_spent):
    """The seconds are simulated. Without the shedding, the messages ahead would take longer than that."""
    with network, Timed(network) as world:
        green = world.open_pull()
        green.say("/bot skip --comment fine")
        world.wait(10)
        assert green.state == "success"
        spend(world, already_spent)
        world.webhooks = "lose"
        pulls = [world.repo.open_pull("dana") for _ in range(60)]
        world.webhooks = "deliver"
        for pull in pulls:
            pull.comment("dana", "/bot skip --comment hurry")
        world.wait(3)
        green.pull.comment("dana", "/bot run")
        world.wait(25)
        assert green.state == "pending"
        assert sum(letter.queue == "reports" for letter in world.mailroom.letters) < 10
        assert not world.crashes.errors
