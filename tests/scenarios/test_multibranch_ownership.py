"""Which builds of a multibranch job are Bellpull's, where no build carries a run's id."""

import pytest

from bellpull.jenkins import Jenkins
from bellpull_cli.standins.jenkins import BOT_PARAMETERS
from tests.support.multibranch import TRIGGER, requests_to_jenkins, use_multibranch


@pytest.fixture
def project(world, pr):
    project = use_multibranch(world)
    project.notice(pr.pull)
    return project


def ask(pr):
    pr.say("/bot run")
    pr.expect("[ run ] triggered by Bot")


def test_jenkinss_own_build_sets_no_status_and_survives_a_kill(world, pr, project):
    project.builds_automatically = True
    project.notice(pr.pull)
    world.wait(10)
    automatic, ours = world.build, pr.start()
    pr.say("/bot kill")
    pr.expect_both("kill", "Successfully killed")
    pr.expect("state `ABORTED`")
    assert (automatic.building, ours.result) == (True, "ABORTED")
    world.finish(build=automatic)
    assert pr.state == "error"


def test_a_request_that_is_merged_into_jenkinss_own_gets_that_builds_result(world, pr, project):
    project.builds_automatically = True
    project.notice(pr.pull)
    pr.run()
    assert (len(world.jenkins.builds), pr.state) == (1, "success")


@pytest.mark.parametrize("executors", [0, None], ids=["queued", "building"])
def test_a_kill_leaves_a_shared_build_alone_and_says_so(world, pr, project, executors):
    world.jenkins.executors, project.builds_automatically = executors, True
    project.notice(pr.pull)
    ask(pr)
    pr.say("/bot kill")
    pr.expect_both("kill", "No build was stopped.", "left running")
    pr.expect("state `ABORTED`", "left running")
    world.jenkins.executors = None
    world.tick()
    assert (world.build.building, world.build.signals) == (True, [])
    world.finish()
    assert (pr.state, world.unfinished()) == ("error", [])


@pytest.mark.parametrize("executors", [0, None], ids=["queued", "building"])
def test_a_trigger_whose_response_is_lost_is_found_by_its_cause(world, pr, project, executors):
    world.jenkins.executors = executors
    world.jenkins.faults.lose_answer(TRIGGER)
    ask(pr)
    world.wait(120)
    world.jenkins.executors = None
    world.tick()
    world.finish()
    pr.expect("Passed")
    assert (len(requests_to_jenkins(world, TRIGGER)), pr.state) == (1, "success")


def test_someone_elses_build_is_not_taken_for_a_lost_trigger(world, pr, project):
    world.jenkins.faults.refuse(TRIGGER, 504, times=1)
    ask(pr)
    theirs = project.items["PR-1"].start()
    world.finish(build=theirs)
    assert pr.state == "pending"
    world.wait(120)
    assert world.build is not theirs
    world.finish("FAILURE")
    pr.expect("**Failed**")


def test_an_earlier_runs_build_is_not_taken_for_a_lost_trigger(world, pr, project):
    pr.run()
    world.jenkins.faults.refuse(TRIGGER, 504, times=1)
    ask(pr)
    world.wait(120)
    assert (len(world.jenkins.builds), pr.state) == (2, "pending")


def test_a_retry_does_not_take_the_failed_build_for_its_lost_trigger(world, pr, project):
    world.configure(
        'kind = "multibranch"\ninfrastructure = ["agent lost"]\ninfrastructure_retries = 1', job="engine/ci"
    )
    pr.start()
    world.jenkins.faults.refuse(TRIGGER, 504, times=1)
    world.finish("FAILURE", log="agent lost")
    world.wait(120)
    world.finish()
    pr.expect("Passed", "Retried automatically")
    assert len(world.jenkins.builds) == 2


def test_a_trigger_that_lands_late_is_stopped_as_a_second_build(world, pr, project):
    world.jenkins.faults.delay(TRIGGER)
    ask(pr)
    world.wait(120)
    first = world.build
    world.jenkins.faults.land()
    world.tick()
    assert (first.building, world.build.result) == (True, "ABORTED")
    world.finish(build=first)
    pr.expect("Passed")


def test_a_killed_run_stops_its_late_trigger_but_not_its_successors_build(world, pr, project):
    world.jenkins.faults.delay(TRIGGER)
    ask(pr)
    ask(pr)
    world.wait(120)
    pr.expect("Superseded")
    successors = world.build
    world.wait(60)
    world.jenkins.faults.land()
    world.tick()
    assert (successors.signals, world.build.result) == ([], "ABORTED")
    world.finish(build=successors)
    pr.expect("Passed")


def test_a_run_that_adopts_another_triggers_build_still_stops_its_own_late_one(world, pr, project):
    world.jenkins.executors, project.builds_automatically = 0, True
    project.notice(pr.pull)
    ask(pr)
    world.jenkins.faults.delay(TRIGGER)
    ask(pr)
    pr.expect("Superseded")
    world.jenkins.executors = None
    world.wait(30)
    adopted = world.build
    world.jenkins.faults.land()
    world.tick()
    assert (adopted.building, world.build.result) == (True, "ABORTED")
    world.finish(build=adopted)
    pr.expect("Passed")


def test_an_item_with_the_runs_id_is_shared_too_once_someone_joins_it(world, pr, project):
    project.items["PR-1"].parameters, world.jenkins.executors = list(BOT_PARAMETERS), 0
    ask(pr)
    [item] = world.jenkins.queue
    world.jenkins.scheduler.submit(item.job, dict(item.parameters), "sam", 0)
    pr.say("/bot kill")
    pr.expect_both("kill", "left running")
    pr.expect("state `ABORTED`", "left running")
    assert world.jenkins.queue == [item]


def test_a_scan_is_still_asked_for_if_a_function_dies_just_before(world, pr, monkeypatch):
    def die(*_):
        raise SystemExit

    project = use_multibranch(world)
    ask(pr)
    with monkeypatch.context() as patch:
        patch.setattr(Jenkins, "scan", die)
        with pytest.raises(SystemExit):
            world.wait(60)
    world.wait(120)
    assert (project.scans, world.build.job.name) == (1, "PR-1")


def test_a_job_that_goes_missing_a_second_time_gets_another_scan(world, pr):
    use_multibranch(world)
    world.jenkins.faults.refuse(TRIGGER, 504, times=1)
    ask(pr)
    world.wait(60)
    assert requests_to_jenkins(world, TRIGGER)
    recreated = use_multibranch(world)
    world.wait(180)
    assert (recreated.scans, world.build.job.name) == (1, "PR-1")


def test_a_second_trigger_is_followed_into_a_job_whose_numbers_start_again(world, pr, project):
    pr.run()
    world.jenkins.faults.refuse(TRIGGER, 504, times=1)
    ask(pr)
    use_multibranch(world).notice(pr.pull)
    world.wait(120)
    world.finish()
    pr.expect("Passed")
    assert world.build.number == 1


def test_a_late_trigger_is_stopped_in_a_job_whose_numbers_start_again(world, pr, project):
    pr.run()
    world.jenkins.faults.delay(TRIGGER)
    ask(pr)
    pr.say("/bot kill")
    world.wait(120)
    pr.expect_both("kill")
    pr.expect("state `ABORTED`")
    use_multibranch(world).notice(pr.pull)
    world.jenkins.faults.land()
    world.tick()
    assert (world.build.number, world.build.result) == (1, "ABORTED")


def test_a_destroyed_group_stops_its_lost_triggers_build_but_not_the_next_groups(world, pr, project):
    first = pr.enqueue()
    project.scan()
    world.jenkins.faults.lose_answer("POST .*/job/gh-readonly-queue.*/build")
    world.tick()
    first.destroy()
    world.wait(120)
    assert world.build.result == "ABORTED"
    pr.push()
    second = pr.enqueue()
    world.wait(60)
    world.finish()
    assert (second.branch, world.repo.status(second.head).state) == (first.branch, "success")


def test_a_new_run_is_not_merged_into_the_item_that_it_cancels(world, pr, project):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.faults.refuse("cancelItem", 503, times=1)
    ask(pr)
    world.wait(30)
    pr.expect("Superseded")
    world.jenkins.executors = None
    world.tick()
    world.finish()
    pr.expect("Passed")


def test_a_queue_id_that_a_crash_gave_to_someone_else_is_not_followed(world, pr, project):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.restart(crash=True)
    world.jenkins.executors = None
    world.finish(build=project.items["PR-1"].start())
    world.wait(90)
    pr.expect("Jenkins no longer has the build")
    assert pr.state == "error"


@pytest.mark.parametrize("repeat", ["rebuild", "replay"])
def test_a_repeat_of_our_build_is_left_alone(world, pr, project, repeat):
    world.jenkins.faults.lose_answer(TRIGGER)
    ours = pr.start()
    theirs = getattr(ours, repeat)().build
    pr.say("/bot kill")
    pr.expect_both("kill")
    pr.expect("state `ABORTED`")
    assert (ours.result, theirs.building) == ("ABORTED", True)


def test_an_item_that_someone_cancels_ends_the_run(world, pr, project):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.cancel(world.jenkins.queue[0])
    world.tick()
    pr.expect("Cancelled in Jenkins's queue")


def test_a_kill_is_unconfirmed_while_the_project_is_hidden(world, pr, project):
    build = pr.start()
    project.hidden = True
    pr.say("/bot kill")
    world.wait(90)
    pr.expect("[ kill ] triggered")
    pr.expect("[ kill ] completed with state `FAILURE`")
    pr.expect("[ run ] completed with state `FAILURE`")
    project.hidden = False
    world.tick()
    assert build.result == "ABORTED"


def test_one_request_polls_many_builds_and_each_ending_is_seen(world, pr, project):
    pulls = [pr, *(world.open_pull() for _ in range(5))]
    project.scan()
    builds = [conversation.start() for conversation in pulls]
    project.items["PR-1"].start()
    world.tick()
    before = len(world.jenkins.faults.seen)
    world.tick()
    assert len(world.jenkins.faults.seen) - before == 1
    for conversation, build in zip(pulls, builds, strict=True):
        world.finish(build=build)
        conversation.expect("Passed")
