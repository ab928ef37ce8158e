"""A kill reaches every descendant of the run's build, and nothing else."""

from dataclasses import replace

import pytest

from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.orphans import with_orphans
from bellpull.records.observations import JenkinsSnapshot
from bellpull.rules.step import STOP_DEADLINE
from bellpull.rules.stopping import MAX_RECORDED
from bellpull_cli.standins.jenkins import Cause, Stage, Step
from tests.support.children import JENKINS_KINDS, add_other_server, use_plugins
from tests.support.world import JOB


def show_steps(parent, *children):
    parent.progress(
        [Stage("Tests", "running", steps=[Step.building(child, "running") for child in children])]
    )


def kill(world, pr, seconds=150):
    pr.say("/bot kill")
    world.wait(seconds)
    return take_replies(pr)


def take_replies(pr):
    return "\n".join(pr.expect("") for _ in range(len(pr.unread)))


@pytest.mark.parametrize("jenkins", JENKINS_KINDS)
def test_a_hard_kill_reaches_the_children_of_build_steps(world, pr, jenkins):
    use_plugins(world, jenkins)
    top, job = pr.start(), world.jenkins.add_job("gpu/tests")
    top.ignores = {"stop", "term"}
    running, detached = (
        job.start(upstream=top),
        world.jenkins.add_job("soak").start(upstream=top, awaited=False),
    )
    queued, stranger = job.enqueue({}, upstream=top), job.start()
    show_steps(top, running, detached, queued, stranger)
    assert "Successfully killed" in kill(world, pr)
    assert (running.result, detached.result, queued.cancelled) == ("ABORTED", "ABORTED", True)
    assert stranger.signals == []


def test_a_kill_waits_for_a_cell_that_outlives_its_matrix_and_spares_a_borrowed_one(world, pr):
    older = world.jenkins.add_job(JOB, kind="matrix").start()
    borrowed, top = older.start_cell("os=mac"), pr.start()
    cell, queued = top.start_cell("os=linux"), top.enqueue_cell("os=bsd")
    cell.stop_takes = 40
    top.finish("ABORTED")
    assert "Successfully killed" not in kill(world, pr, 20)
    world.wait(40)
    assert "Successfully killed" in take_replies(pr)
    assert (cell.result, queued.cancelled, borrowed.signals) == ("ABORTED", True, [])


def test_a_kill_reaches_through_the_phases_of_a_multijob(world, pr):
    world.jenkins.add_job(JOB, kind="multijob")
    top = pr.start()
    phase = world.jenkins.add_job("commit").start(upstream=top)
    deep = world.jenkins.add_job("deep").start(upstream=phase, awaited=False)
    show_steps(phase, deep)
    assert "Successfully killed" in kill(world, pr, 20)
    assert deep.result == "ABORTED"


def test_a_kill_reaches_another_server_but_no_rebuild_and_no_other_run(world, pr):
    farm = add_other_server(world, 'child_jobs = ["farm:gpu"]')
    ours, job = {"BOT_RUN_ID": pr.start().parameters["BOT_RUN_ID"]}, farm.add_job("gpu")
    child, other = job.start(ours), job.start({"BOT_RUN_ID": "another"})
    rebuild = child.rebuild().build
    of_the_rebuild = job.start(ours, upstream=rebuild)
    queued, others_queued = job.enqueue(ours), job.enqueue({"BOT_RUN_ID": "another"})
    assert "Successfully killed" in kill(world, pr, 20)
    assert (child.result, queued.cancelled, others_queued.cancelled) == ("ABORTED", True, False)
    assert other.signals == rebuild.signals == of_the_rebuild.signals == []


def test_a_kill_is_not_confirmed_while_the_other_server_is_down(world, pr):
    farm = add_other_server(world, 'child_jobs = ["farm:gpu"]')
    child = farm.add_job("gpu").start({"BOT_RUN_ID": pr.start().parameters["BOT_RUN_ID"]})
    farm.faults.refuse("/", 503)
    assert "Successfully killed" not in kill(world, pr, 60)
    farm.faults.clear()
    world.wait(20)
    pr.expect("Successfully killed")
    assert child.result == "ABORTED"


def test_a_search_that_keeps_failing_holds_up_the_kill_of_a_job_without_children_only_briefly(world, pr):
    pr.start()
    world.jenkins.faults.refuse("allSteps", 500)
    assert "Successfully killed" in kill(world, pr, 150)


def test_a_search_that_fails_at_first_is_repeated(world, pr):
    use_plugins(world, "new Graph View")
    top = pr.start()
    child = world.jenkins.add_job("tests", kind="freestyle").start(upstream=top, awaited=False)
    show_steps(top, child)
    world.jenkins.faults.refuse("allSteps", 500)
    assert "Successfully killed" not in kill(world, pr, 30)
    world.jenkins.faults.clear()
    world.wait(30)
    assert "Successfully killed" in take_replies(pr)
    assert child.result == "ABORTED"


def test_more_orphans_than_a_record_names_are_all_stopped(world, pr):
    top, job = pr.start(), world.jenkins.add_job("tests", kind="freestyle")
    children = [job.start(upstream=top, awaited=False) for _ in range(MAX_RECORDED + 5)]
    children[-1].stop_takes = 45
    for child in children[:-1]:
        child.stop_takes = 15
    show_steps(top, *children)
    replies = kill(world, pr, 0)
    runs = [run for request in world.unfinished() for run in getattr(request, "runs", ())]
    assert [(len(run.orphans), len(run.stopping.targets)) for run in runs] == [(MAX_RECORDED, MAX_RECORDED)]
    world.wait(30)
    assert "Successfully killed" not in replies + take_replies(pr)
    world.wait(30)
    pr.expect("Successfully killed")
    assert {child.result for child in children} == {"ABORTED"}


@pytest.mark.parametrize(("setting", "result"), [("", None), ('child_jobs = ["clean-up"]', "ABORTED")])
def test_a_clean_up_that_the_stopped_build_hands_off_is_let_run(world, pr, setting, result):
    world.configure(setting)
    top = pr.start()
    top.stop_takes = 20
    kill(world, pr, 5)
    clean_up = world.jenkins.add_job("clean-up").start(upstream=top, awaited=False)
    top.progress([Stage("Post", steps=[replace(Step.building(clean_up), started_at=world.clock())])])
    world.wait(40)
    assert "Successfully killed" in take_replies(pr)
    assert clean_up.result == result


@pytest.mark.parametrize("kind", ["matrix", "multijob"])
@pytest.mark.parametrize("has_started", [False, True])
def test_a_clean_up_that_follows_the_abort_of_a_matrix_or_multijob_is_let_run(world, pr, kind, has_started):
    world.jenkins.add_job(JOB, kind=kind)
    top = pr.start()
    top.stop_takes = 20
    kill(world, pr, 5)
    top.finish("ABORTED")
    item = world.jenkins.add_job("clean-up", kind="freestyle").enqueue({}, upstream=top, awaited=False)
    if has_started:
        world.jenkins.release(item)
    world.wait(40)
    assert "Successfully killed" in take_replies(pr)
    assert (item.build.signals == []) if has_started else not item.cancelled


def test_a_kill_cancels_a_multijob_s_queued_phase(world, pr):
    world.jenkins.add_job(JOB, kind="multijob")
    top = pr.start()
    phase = world.jenkins.add_job("tests", parameters=["BOT_RUN_ID"]).enqueue(top.parameters, upstream=top)
    top.finish("ABORTED")
    kill(world, pr, 20)
    assert phase.cancelled


def test_the_children_of_a_build_that_ended_by_itself_before_the_kill_are_left_alone(world, pr):
    top = pr.start()
    world.tick()
    child = world.jenkins.add_job("publish").start(upstream=top, awaited=False)
    top.finish("SUCCESS", [Stage("Publish", steps=[Step.building(child)])])
    kill(world, pr, 30)
    assert top.signals == child.signals == []


@pytest.mark.parametrize("cause", [Cause("user", "alice"), Cause("remote", "host")])
def test_a_child_that_someone_else_also_asked_for_is_left_alone(world, pr, cause):
    top, job = pr.start(), world.jenkins.add_job("docs")
    running, queued = job.start(upstream=top, awaited=False), job.enqueue({}, upstream=top, awaited=False)
    running.causes.append(cause)
    queued.requests.append(cause)
    top.ignores = {"stop", "term"}
    show_steps(top, running, queued)
    assert "Successfully killed" in kill(world, pr)
    assert (running.signals, queued.cancelled) == ([], False)


@pytest.mark.parametrize("jenkins", ["Stage View", "new Graph View"])
@pytest.mark.parametrize(("has_ended", "state"), [(False, "FAILURE"), (True, "SUCCESS")])
def test_a_child_that_may_not_be_read_leaves_a_kill_unconfirmed_unless_it_ended(
    world, pr, jenkins, has_ended, state
):
    use_plugins(world, jenkins)
    top, job = pr.start(), world.jenkins.add_job("tests")
    top.ignores = {"stop", "term"}
    child = job.start(upstream=top)
    if has_ended:
        child.finish("FAILURE")
    show_steps(top, child)
    job.hidden = True
    replies = kill(world, pr)
    world.jump(STOP_DEADLINE)
    world.wait(20)
    assert f"[ kill ] completed with state `{state}`" in replies + take_replies(pr)


@pytest.mark.parametrize("label", ["GPU tests", "Tests: GPU"])
def test_a_kill_cancels_a_queued_child_that_is_known_only_by_its_display_name(world, pr, label):
    use_plugins(world, "new Graph View")
    top, job = pr.start(), world.jenkins.add_job("gpu-tests")
    job.label, top.ignores = label, {"stop", "term"}
    queued = job.enqueue({}, upstream=top)
    show_steps(top, queued)
    assert "Successfully killed" in kill(world, pr)
    assert queued.cancelled


@pytest.mark.parametrize("jenkins", ["new Graph View", "both, with no links"])
def test_steps_that_cannot_be_listed_hold_up_the_kill_of_a_job_with_children_only_briefly(world, pr, jenkins):
    use_plugins(world, jenkins)
    world.configure('child_jobs = ["tests"]')
    child = world.jenkins.add_job("tests").start(upstream=pr.start(), awaited=False)
    world.jenkins.faults.refuse("allSteps", 500)
    assert "Successfully killed" in kill(world, pr, 150)
    assert child.result == "ABORTED"


def test_a_known_child_is_not_forgotten_when_its_parent_s_steps_stay_unreadable(world, pr):
    use_plugins(world, "new Graph View")
    top = pr.start()
    child = world.jenkins.add_job("tests").start(upstream=top, awaited=False)
    show_steps(top, child)
    world.jenkins.faults.refuse("POST .*/job/tests/", 500)
    kill(world, pr, 20)
    world.jenkins.faults.refuse("allSteps", 500)
    world.wait(150)
    assert child.result is None
    assert "Successfully killed" not in take_replies(pr)


def test_a_child_that_another_parent_shares_is_left_alone_with_its_own_child(world, pr):
    top, other = pr.start(), world.jenkins.add_job("other").start()
    shared = world.jenkins.add_job("tests").start(upstream=top, awaited=False)
    shared.causes.append(Cause("upstream", build=other))
    deep = world.jenkins.add_job("deep").start(upstream=shared)
    show_steps(top, shared)
    show_steps(shared, deep)
    assert "Successfully killed" in kill(world, pr, 20)
    assert shared.signals == deep.signals == []


@pytest.mark.parametrize(("kind", "requests"), [("freestyle", 2), ("pipeline", 3)])
def test_the_search_costs_a_job_without_children_few_requests(world, pr, kind, requests):
    use_plugins(world, "new Graph View")
    world.jenkins.add_job(JOB, kind=kind)
    top = pr.start()
    world.tick()
    top.finish("ABORTED")
    [run] = [run for request in world.unfinished() for run in getattr(request, "runs", ())]
    services, calls = world.new_services(), []
    jenkins = services.jenkins("main")
    ended = JenkinsSnapshot(began=0, builds=(run.build.replace(result="ABORTED"),))
    world.network.around = lambda call: calls.append(call.kind) or call.perform()
    queue = CachedQueue(jenkins, world.clock)
    assert with_orphans(services.jenkins, run.replace(interrupted=True), ended, queue) == ended
    assert calls.count("http") == requests
    world.tick()
    pr.expect("ABORTED")
