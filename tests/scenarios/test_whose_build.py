"""Only what Bellpull started is stopped, and a kill is confirmed only for what it saw end."""

import pytest

from tests.support.world import JOB


def read_the_queue(world):
    """Another pull request's run waits there for a tick, so Bellpull looks at the whole queue."""
    world.jenkins.executors = len(world.jenkins.running)
    other = world.open_pull("sam")
    other.say("/bot run")
    other.expect("triggered")
    world.wait(30)


def start_unseen(world, pr):
    """The build starts while no tick comes, and Jenkins then forgets its queue item."""
    world.jenkins.executors = 0
    pr.say("/bot run")
    pr.expect("triggered")
    world.losing = {"ticks"}
    world.jenkins.executors = None
    world.jump(600)


@pytest.mark.parametrize("setting", ["", 'child_jobs = ["tests"]'])
@pytest.mark.parametrize("job", ["tests", JOB])
def test_a_queued_child_that_inherits_the_run_s_id_is_left_alone(world, pr, setting, job):
    world.configure(setting)
    child_job = world.job if job == JOB else world.jenkins.add_job(job)
    parent = pr.start()
    child = child_job.enqueue(parent.parameters, upstream=parent)
    read_the_queue(world)
    assert not child.cancelled


def test_a_queued_matrix_cell_and_a_wait_for_an_agent_are_left_alone(world, pr):
    world.jenkins.add_job(JOB, kind="matrix")
    cell = pr.start().enqueue_cell("os=linux")
    agent = world.jenkins.add_job("other").start().wait_for_agent()
    read_the_queue(world)
    assert (cell.cancelled, agent.cancelled) == (False, False)


def test_another_job_s_item_with_the_run_s_id_is_left_alone(world, pr):
    """A pipeline can trigger a job through the API, with no upstream cause and as Bellpull's own user."""
    parent, job = pr.start(), world.jenkins.add_job("remote")
    with world.jenkins.scheduler:
        item, _ = world.jenkins.scheduler.submit(job, dict(parent.parameters), world.jenkins.user, 3600)
    read_the_queue(world)
    assert not item.cancelled


def test_a_hard_kill_cancels_the_queued_child_that_it_leaves_behind(world, pr):
    world.configure('child_jobs = ["tests"]')
    parent = pr.start()
    parent.ignores = {"stop", "term"}
    child = world.jenkins.add_job("tests").enqueue({}, upstream=parent)
    clean_up = world.jenkins.add_job("clean-up").enqueue(parent.parameters, upstream=parent)
    pr.say("/bot kill")
    world.wait(150)
    pr.expect_both("kill", "Successfully killed")
    pr.expect("ABORTED")
    assert (child.cancelled, clean_up.cancelled) == (True, False)


def test_a_kill_is_not_confirmed_while_the_children_cannot_be_read(world, pr):
    world.configure('child_jobs = ["tests", "no-such-job"]')
    parent = pr.start()
    parent.ignores = {"stop", "term"}
    child = world.jenkins.add_job("tests").start(upstream=parent)
    world.jenkins.faults.refuse("/job/tests/", 503)
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.wait(300)
    pr.expect("ABORTED")
    pr.expect_silence()
    world.jenkins.faults.clear()
    world.wait(20)
    pr.expect("Successfully killed")
    assert child.result == "ABORTED"


@pytest.mark.parametrize(("pattern", "status"), [("/job/broken/", 500), ("POST /job/broken/", 403)])
def test_a_child_job_that_cannot_be_read_or_stopped_protects_no_other(world, pr, pattern, status):
    world.configure('child_jobs = ["broken", "tests"]')
    parent = pr.start()
    parent.ignores = {"stop", "term"}
    children = [world.jenkins.add_job(name).start(upstream=parent) for name in ("broken", "tests")]
    world.jenkins.faults.refuse(pattern, status)
    pr.close()
    world.wait(150)
    pr.expect("ABORTED")
    assert [child.result for child in children] == [None, "ABORTED"]


def test_a_queued_child_that_starts_before_it_is_cancelled_is_stopped(world, pr):
    world.configure('child_jobs = ["tests"]')
    parent = pr.start()
    parent.ignores = {"stop", "term"}
    child = world.jenkins.add_job("tests").enqueue({}, upstream=parent)
    world.jenkins.faults.before("cancelItem", lambda: world.jenkins.release(child))
    pr.say("/bot kill")
    world.wait(150)
    pr.expect_both("kill", "Successfully killed")
    pr.expect("ABORTED")
    assert child.build.result == "ABORTED"


def test_a_recreated_job_s_build_is_not_taken_for_the_killed_one_nor_its_child_for_ours(world, pr):
    world.configure('child_jobs = ["tests"]')
    pr.start()
    theirs = world.jenkins.add_job(JOB, next_build=3670).start()
    child = world.jenkins.add_job("tests").enqueue({}, upstream=theirs)
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.wait(90)
    pr.expect("[ kill ] completed with state `FAILURE`", "no longer has the build")
    pr.expect("[ run ] completed with state `FAILURE`")
    assert (theirs.signals, child.cancelled) == ([], False)


@pytest.mark.parametrize(
    "repeat",
    [
        lambda build: build.rebuild().build,
        lambda build: build.replay().build,
        lambda build: build.rebuild(by="bellpull").build,
        lambda build: build.job.start(build.parameters),
    ],
)
@pytest.mark.parametrize("result", ["FAILURE", "ABORTED"])
def test_a_rebuild_is_left_alone_and_never_sets_the_status(world, pr, repeat, result):
    first = pr.start()
    again = repeat(first)
    world.open_pull("sam").start()  # With two runs, a tick reads the whole page of builds.
    world.finish(result, first)
    world.wait(130)
    assert again.signals == []
    world.finish("SUCCESS", again)
    pr.expect(result)
    assert pr.state == {"FAILURE": "failure", "ABORTED": "error"}[result]


def test_a_rebuild_does_not_take_the_place_of_a_build_that_was_never_seen(world, pr):
    start_unseen(world, pr)
    first = world.build
    first.finish("FAILURE")
    first.rebuild().build.finish("SUCCESS")
    first.delete()
    world.losing = set()
    world.wait(120)
    pr.expect("no longer has the build")
    assert pr.state == "error"


def test_a_freestyle_build_is_asked_to_stop_again_since_it_knows_no_other_signal(world, pr):
    world.jenkins.add_job(JOB, kind="freestyle")
    build = pr.start()
    build.ignores = {"stop"}
    pr.close()
    world.wait(130)
    assert build.signals == ["stop"] * 3


@pytest.mark.parametrize("builds", [1, 3])
def test_two_minutes_of_404_from_an_ingress_are_an_outage(world, builds):
    pulls = [world.open_pull() for _ in range(builds)]
    running = [pr.start() for pr in pulls]
    world.jenkins.faults.refuse("", 404)
    late = world.open_pull()
    late.say("/bot run")
    late.expect("triggered")
    world.wait(120)
    assert "Jenkins is not answering" in late.status.description
    world.jenkins.faults.clear()
    world.wait(40)
    assert world.jenkins.running == [*running, world.build]
    assert [pr.state for pr in (*pulls, late)] == ["pending"] * (builds + 1)


def test_one_stray_404_is_not_believed(world, pr):
    world.jenkins.faults.refuse("/job/", 404, times=1)
    assert pr.start().building


def test_a_kill_during_a_404_outage_waits_for_jenkins(world, pr):
    build = pr.start()
    world.jenkins.faults.refuse("", 404)
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.wait(180)
    pr.expect_silence()
    world.jenkins.faults.clear()
    world.wait(40)
    pr.expect("Successfully killed")
    pr.expect("ABORTED")
    assert build.result == "ABORTED"


def hide_job(world):
    world.job.hidden = True
    return lambda: setattr(world.job, "hidden", False)


def rename_server(world):
    before = world.config_text
    world.use_config(before.replace("[jenkins.main]", "[jenkins.farm]"))
    return lambda: world.use_config(before)


@pytest.mark.parametrize("before_the_kill", [0, 700])
@pytest.mark.parametrize(
    ("lose_sight", "advice"), [(hide_job, "or grant Read"), (rename_server, "put back under that name")]
)
def test_a_kill_of_a_build_out_of_sight_is_unconfirmed_and_carried_out_later(
    world, pr, lose_sight, advice, before_the_kill
):
    build = pr.start()
    restore = lose_sight(world)
    world.tick()
    world.jump(before_the_kill)
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.wait(80)
    pr.expect("[ kill ] completed with state `FAILURE`", advice)
    pr.expect("[ run ] completed with state `FAILURE`", advice)
    world.jump(5 * 3600)
    restore()
    world.wait(30)
    assert (build.result, world.unfinished()) == ("ABORTED", [])


def test_a_job_that_is_gone_for_good_is_not_asked_for_for_ever(world, pr):
    pr.start()
    world.job.delete()
    world.wait(90)
    pr.expect("was not found")
    world.jump(49 * 3600)
    assert world.unfinished() == []


@pytest.mark.parametrize(("newer", "history_loads"), [(150, 0), (250, 2)])
def test_the_whole_history_is_loaded_only_when_a_search_must_go_far_back(world, pr, newer, history_loads):
    start_unseen(world, pr)
    world.build.finish()
    for _ in range(newer):
        world.job.start().finish()
    world.losing = set()
    world.wait(70)
    pr.expect("#3670 completed with status: 'SUCCESS'")
    assert world.job.history_loads == history_loads


def test_long_builds_behind_the_newest_hundred_are_followed_without_the_whole_history(world):
    pulls = [world.open_pull() for _ in range(3)]
    builds = [pr.start() for pr in pulls]
    for _ in range(120):
        world.job.start().finish()
    for build in builds:
        build.finish()
    world.tick()
    assert [pr.expect("Passed") and pr.state for pr in pulls] == ["success"] * 3
    assert world.job.history_loads == 0
