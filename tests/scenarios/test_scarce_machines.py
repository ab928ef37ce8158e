"""A cap on concurrent builds, and automatic retries of infrastructure failures."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.world import dispatcher

DISK_FULL = [Stage("Build"), Stage("Test", "failure", log="No space left on device")]


def started(world):
    return [int(build.parameters["BOT_PR"]) for build in world.jenkins.builds]


def test_waiting_runs_start_in_order_with_priority_first(world):
    world.configure("max_concurrent = 1\nflags.urgent.priority = true")
    pulls = [world.open_pull() for _ in range(5)]
    for pr, flags in zip(pulls, ["", "", "", "--urgent", ""], strict=True):
        pr.say(f"/bot run {flags}")
        pr.expect("triggered")
    assert pulls[2].status.description.endswith("in line for a free slot")
    pulls[2].say("/bot status")
    pulls[2].expect("number 3 in line")
    pulls[1].close()
    pulls[1].expect("ABORTED")
    for number in (1, 4, 3, 5):
        assert (len(world.jenkins.running), started(world)[-1]) == (1, number)
        world.finish()
        pulls[number - 1].expect("Passed")


@pytest.mark.over_http
def test_the_cap_holds_under_concurrent_dispatchers(world):
    world.configure("max_concurrent = 2")
    pulls = [world.open_pull() for _ in range(8)]
    for pr in pulls:
        pr.pull.comment("dana", "/bot run")
    while world.outbox:
        world.send_webhook(world.outbox.pop())
    events = [{"Records": [{"body": letter.body}]} for letter in world.mailroom.ready()]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda event: dispatcher.handle(event, None, world.new_services()), events))
    for _ in range(4):
        assert len(world.jenkins.running) <= 2
        world.tick()
        assert len(world.jenkins.running) == 2
        for build in world.jenkins.running:
            build.finish()
    world.tick()
    for pr in pulls:
        pr.expect_both("run", "Passed")


@pytest.fixture
def retrying(world):
    world.configure("infrastructure = ['No space left']\ninfrastructure_retries = 2\nmax_concurrent = 1")


def test_an_infrastructure_failure_is_retried_with_what_passed(world, retrying, pr):
    world.finish("FAILURE", pr.start(), stages=DISK_FULL)
    assert (world.build.number, world.options["reuse_stage_list"], pr.state) == (3671, "Build", "pending")
    world.finish()
    pr.expect("#3671 completed", "Retried automatically after an infrastructure failure in #3670")
    assert [status.state for status in world.repo.status_log] == ["pending", "success"]


def test_retries_are_limited(world, retrying, pr):
    pr.start()
    for _ in range(3):
        world.finish("FAILURE", stages=DISK_FULL)
    pr.expect("#3672 completed with status: 'FAILURE'", "#3670, #3671", "*infrastructure*")
    assert (pr.state, world.jenkins.running) == ("failure", [])


@pytest.mark.parametrize(
    "details",
    [
        {"stages": DISK_FULL, "tests": [Case("suite", "a", "FAILED", "No space left on device")]},
        {"stages": [*DISK_FULL, Stage("Lint", "failure", log="error: unused name")]},
    ],
)
def test_a_real_failure_is_never_retried(world, retrying, pr, details):
    pr.run(result="FAILURE", **details)
    assert len(world.jenkins.builds) == 1


def test_a_kill_while_the_failure_is_being_read_stops_the_retry_and_frees_the_slot(world, retrying, pr):
    pr.start().finish("FAILURE", stages=DISK_FULL)
    world.jenkins.faults.before("testReport", lambda: pr.pull.comment("dana", "/bot kill") and world.settle())
    world.wait(20)
    pr.expect_both("kill")
    pr.expect("'FAILURE'")
    assert world.open_pull().start().number == 3671


def test_a_line_writes_nothing_during_an_outage(world):
    world.configure("max_concurrent = 1")
    world.jenkins.go_down()
    for pr in [world.open_pull() for _ in range(3)]:
        pr.say("/bot run")
        pr.expect("triggered")
    world.wait(60)
    before = world.unfinished()
    world.wait(60)
    assert world.unfinished() == before
