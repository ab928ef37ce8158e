"""The clean stop of a `serve` that keeps no state."""

import pytest

from bellpull_cli.wind_down import JENKINS_SECONDS, TOTAL_SECONDS, WindDown


def stop(world):
    """Returns what was left undone, and how many seconds the stop took."""

    def count_commands():
        world.mailroom.fetch()
        return sum(letter.queue == "commands" for letter in world.mailroom.letters)

    wind_down, began = WindDown(world.store, world.new_services().queues, count_commands), world.clock()
    wind_down.run(world.clock, world.wait)
    return wind_down.left_undone, world.clock() - began


def test_running_queued_and_waiting_runs_all_end_in_an_error(world):
    world.configure("max_concurrent = 2")
    world.jenkins.executors = 1
    pulls = [world.open_pull() for _ in range(3)]
    for pr in pulls:
        pr.say("/bot run")
    assert (len(world.jenkins.running), len(world.jenkins.queue)) == (1, 1)

    left, seconds = stop(world)

    assert (left, world.jenkins.running, world.jenkins.queue) == ([], [], [])
    assert seconds < JENKINS_SECONDS
    for pr in pulls:
        pr.expect("[ run ] triggered")
        pr.expect("state `ABORTED`", "Killed because Bellpull was stopped")
        assert pr.state == "error"
        assert pr.status.description == "Killed because Bellpull was stopped. Comment /bot run"


def test_a_command_that_is_still_on_the_queue_is_answered(world, pr):
    pr.pull.comment("dana", "/bot run")
    world.send_webhook(world.outbox.pop())
    assert stop(world)[0] == []
    pr.expect("[ run ] triggered")
    pr.expect("ABORTED")
    assert (pr.state, world.jenkins.running) == ("error", [])


def test_a_command_that_is_found_meanwhile_starts_nothing(world, pr):
    stop(world)
    pr.say("/bot run")
    pr.expect("Bellpull is stopping")
    assert world.jenkins.builds == []


def test_a_build_that_catches_the_signal_and_passes_is_no_green(world, pr):
    build = pr.start()
    build.ignores = {"stop"}
    world.jenkins.faults.before("/stop", lambda: build.finish("SUCCESS"))
    assert stop(world)[0] == []
    pr.expect("ABORTED")
    assert pr.state == "error"


@pytest.mark.parametrize("trouble", ["it ignores the signal", "Jenkins is down"])
def test_a_build_that_cannot_be_stopped_is_named_and_its_status_is_closed(world, pr, trouble):
    build = pr.start()
    if trouble == "Jenkins is down":
        world.jenkins.go_down()
    else:
        build.ignores = {"stop"}

    (line,), seconds = stop(world)

    assert f"/{build.number}/" in line
    assert "may still be running" in line
    assert seconds < JENKINS_SECONDS + 5
    pr.expect("Bellpull was stopped before Jenkins showed the build as ended")
    assert pr.state == "error"


def test_a_status_that_github_does_not_take_is_named(world, pr):
    build = pr.start()
    world.github.faults.refuse("POST")
    left, seconds = stop(world)
    assert f"A status of acme/engine at {pr.head[:7]} may still be pending, or out of date." in left
    assert (seconds, build.result) == (TOTAL_SECONDS, "ABORTED")


def test_a_write_that_got_no_answer_is_not_waited_out(world, pr):
    world.github.faults.lose_answer("POST .*/statuses/")
    pr.start()
    _, seconds = stop(world)
    pr.expect("ABORTED")
    assert pr.state == "error"
    assert seconds < JENKINS_SECONDS + 5
