"""Jenkins loses answers, forgets, hangs and ignores. One build runs, and none is left running."""

import threading

import pytest

from bellpull import services
from bellpull_cli.standins.jenkins import BOT_PARAMETERS, Jenkins
from tests.support.world import JOB, poller

TRIGGER = "POST .*/buildWithParameters"


def ask(pr, flags=""):
    pr.say(f"/bot run {flags}")
    pr.expect("triggered by Bot")


@pytest.mark.parametrize("executors", [None, 0])
def test_a_trigger_whose_answer_is_lost_gives_one_build(world, pr, executors):
    world.jenkins.executors = executors
    world.jenkins.faults.lose_answer(TRIGGER)
    ask(pr)
    world.wait(120)
    world.jenkins.executors = None
    world.finish()
    pr.expect("Passed")
    assert len(world.jenkins.builds) == 1


def test_a_trigger_that_never_arrived_is_sent_again_after_its_lease_and_within_two_minutes(world, pr):
    world.jenkins.faults.refuse(TRIGGER, 504, times=1)
    ask(pr)
    world.wait(74)
    assert world.jenkins.builds == []
    world.wait(44)
    assert len(world.jenkins.running) == 1


def test_a_trigger_that_lands_after_its_successor_is_stopped(world, pr):
    world.jenkins.faults.delay(TRIGGER)
    ask(pr)
    world.wait(120)
    wanted = world.build
    world.jenkins.faults.land()
    world.tick()
    assert (world.jenkins.running, world.build.result) == ([wanted], "ABORTED")
    world.finish("SUCCESS", wanted)
    pr.expect("#3670 completed with status: 'SUCCESS'")


def test_a_trigger_that_lands_after_the_kill_is_stopped(world, pr):
    world.jenkins.faults.delay(TRIGGER)
    ask(pr)
    pr.say("/bot kill")
    world.wait(120)
    pr.expect_both("kill", "Successfully killed")
    pr.expect("ABORTED")
    world.jenkins.faults.land()
    world.tick()
    assert [build.result for build in world.jenkins.builds] == ["ABORTED"]
    world.jump(16 * 60)
    assert world.unfinished() == []


def test_a_trigger_that_always_fails_is_given_up(world, pr):
    world.jenkins.faults.refuse(TRIGGER, 500)
    ask(pr)
    world.wait(10 * 60)
    pr.expect("state `FAILURE`", "asked several times")
    assert pr.state == "error"


def test_a_build_is_found_after_an_outage_behind_150_newer_ones(world, pr):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.faults.refuse()
    world.jenkins.executors = None
    world.build.finish("FAILURE")
    for _ in range(150):
        world.job.start().finish()
    world.jump(20 * 60)
    world.jenkins.faults.clear()
    world.wait(30)
    pr.expect("#3670 completed with status: 'FAILURE'")


@pytest.mark.parametrize(
    ("ignores", "signals"), [({"stop"}, ["stop", "term"]), ({"stop", "term"}, ["stop", "term", "kill"])]
)
def test_a_build_that_ignores_stop_is_ended_within_three_minutes(world, pr, ignores, signals):
    build = pr.start()
    build.ignores = ignores
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.wait(50)
    pr.expect_silence()
    world.wait(128)
    pr.expect("Successfully killed")
    pr.expect("ABORTED")
    assert (build.signals, build.building) == (signals, False)


def test_an_item_that_leaves_the_queue_during_its_cancel_is_stopped(world, pr):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.faults.before("cancelItem", lambda: setattr(world.jenkins, "executors", None))
    pr.say("/bot kill")
    pr.expect_both("kill", "Successfully killed")
    pr.expect("ABORTED")
    assert world.build.result == "ABORTED"


def test_a_kill_is_confirmed_only_once_the_children_have_ended_too(world, pr):
    world.configure('child_jobs = ["tests"]')
    parent = pr.start()
    child = world.jenkins.add_job("tests").start(upstream=parent)
    parent.ignores, child.ignores = {"stop", "term"}, {"stop"}
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.wait(150)
    pr.expect("ABORTED")
    pr.expect_silence()
    world.wait(70)
    pr.expect("Successfully killed")
    assert (child.signals, world.unfinished()) == (["stop", "term"], [])


def test_a_stop_that_always_fails_is_followed_by_term_and_holds_up_nobody(world, pr):
    build = pr.start()
    world.jenkins.faults.refuse("POST .*/stop", 500)
    pr.close()
    world.open_pull().start()
    world.wait(70)
    pr.expect("ABORTED")
    assert build.signals == ["term"]


def test_a_freestyle_build_whose_stop_was_lost_is_stopped_again(world, pr):
    world.jenkins.add_job("freestyle", kind="freestyle")
    world.configure(job="freestyle")
    pr.start()
    world.jenkins.faults.refuse("POST .*/stop", 502, times=1)
    pr.close()
    world.wait(70)
    pr.expect("ABORTED")


def test_a_queue_item_that_cannot_be_cancelled_is_reported(world, pr):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.faults.refuse("cancelItem", 500)
    pr.close()
    world.wait(240)
    world.jump(3600)
    pr.expect("state `FAILURE`", "may still be running")


def test_after_a_crash_a_reused_queue_id_is_not_taken_for_ours(world, pr):
    world.jenkins.executors = 0
    ask(pr)
    lost = world.jenkins.queue[0].id
    world.jenkins.restart(crash=True)
    other = world.open_pull("sam")
    ask(other)
    assert world.jenkins.queue[0].id == lost
    pr.say("/bot kill")
    world.wait(90)
    pr.expect_both("kill")
    pr.expect("ABORTED")
    world.jenkins.executors = None
    world.finish()
    other.expect("Passed")
    assert (pr.state, other.state) == ("error", "success")


def test_a_queue_item_lost_in_a_crash_is_reported(world, pr):
    world.jenkins.executors = 0
    ask(pr)
    world.jenkins.restart(crash=True)
    world.wait(90)
    pr.expect("state `FAILURE`", "lost in a restart", "/bot run")


def test_a_deleted_build_is_reported(world, pr):
    build = pr.start()
    build.finish()
    build.delete()
    world.wait(90)
    pr.expect("state `FAILURE`", "no longer has the build")
    assert pr.state == "error"


def test_a_build_may_take_a_day_but_not_for_ever(world, pr):
    build = pr.start()
    world.jump(30 * 3600)
    assert build.building
    world.jump(19 * 3600)
    pr.expect("state `FAILURE`", "ran out of time", "48 h")
    assert (build.result, pr.state) == ("ABORTED", "error")


def test_a_run_does_not_wait_for_ever(world, pr):
    world.jenkins.executors = 0
    ask(pr)
    world.jump(25 * 3600)
    pr.expect("ran out of time", "Waiting for next available executor")
    assert world.jenkins.queue == []


def test_while_jenkins_is_down_runs_wait_and_skip_and_kill_are_taken(world):
    world.jenkins.go_down()
    pulls = [world.open_pull() for _ in range(9)]
    for pr in pulls:
        ask(pr)
        assert pr.status.description.endswith("is waiting: Jenkins is not answering")
    pulls[0].say("/bot kill")
    pulls[0].expect_both("kill", "Successfully killed")
    pulls[1].say("/bot skip --comment outage")
    pulls[1].expect_both("skip")
    assert [pr.expect("ABORTED") and pr.state for pr in pulls[:2]] == ["error", "success"]

    world.jenkins.come_up()
    started = [0]
    for _ in range(4):
        world.tick()
        started.append(len(world.jenkins.builds))
    assert list(dict.fromkeys(started)) == [0, 5, 7]
    assert [int(build.parameters["BOT_PR"]) for build in world.jenkins.builds] == list(range(3, 10))


def test_a_kill_that_jenkins_never_confirms_is_answered_and_still_carried_out(world, pr):
    build = pr.start()
    world.jenkins.go_down()
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    world.jump(3700)
    pr.expect("[ kill ] completed with state `FAILURE`", "keeps trying")
    pr.expect("[ run ] completed with state `FAILURE`", "may still be running")
    world.jenkins.come_up()
    world.jump(3600)
    assert build.result == "ABORTED"


def replace_job(**options):
    def sabotage(world):
        world.jenkins.add_job("other", **options)
        world.configure(job="other")

    return sabotage


@pytest.mark.parametrize(
    ("sabotage", "told"),
    [
        (lambda world: world.configure(job="LLM/main/Typo"), "`LLM/main/Typo` was not found"),
        (lambda world: world.configure(job="LLM/main"), "`LLM/main` was not found"),
        (lambda world: setattr(world.job, "disabled", True), "Enable it in Jenkins"),
        (lambda world: setattr(world.job, "vetoed", True), "vetoes builds"),
        (lambda world: setattr(world.jenkins, "token", "rotated"), "store a valid user and API token"),
        (lambda world: world.jenkins.permissions.remove("build"), "Grant it Read, Build and Cancel"),
        (replace_job(parameters=[one for one in BOT_PARAMETERS if one != "BOT_SHA"]), "parameters `BOT_SHA`"),
        (replace_job(choices={"BOT_BASE_REF": ["dev"]}), "no such choice as `BOT_BASE_REF=main`"),
        (replace_job(kind="multibranch"), '`kind = "multibranch"`'),
    ],
)
def test_a_permanent_fault_is_told_at_once_with_the_fix(world, pr, sabotage, told):
    sabotage(world)
    ask(pr)
    pr.expect("state `FAILURE`", told)
    assert (pr.state, world.jenkins.builds, world.unfinished()) == ("error", [], [])


def test_a_rotated_token_is_picked_up_mid_build(world, pr):
    pr.start()
    world.jenkins.token = "rotated"
    world.wait(60)
    world.store_secret("jenkins", {"main": {"user": world.jenkins.user, "token": "rotated"}})
    world.finish()
    pr.expect("Passed")


def test_a_missing_cancel_permission_is_told(world, pr):
    pr.start()
    world.jenkins.permissions.remove("cancel")
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    pr.expect("[ kill ] completed with state `FAILURE`")
    pr.expect("Grant it the Cancel permission")
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    pr.expect("[ kill ] completed with state `FAILURE`")


@pytest.mark.over_http
def test_a_server_that_hangs_with_more_jobs_than_threads_delays_no_other(world, network, monkeypatch):
    monkeypatch.setattr(services, "THREADS", 2)
    world.jenkins.add_job("second-job")
    second = Jenkins(world.clock)
    second.add_job("docs")
    logins = {"user": world.jenkins.user, "token": world.jenkins.token}
    world.store_secret("jenkins", {"main": logins, "second": {"user": second.user, "token": second.token}})
    world.configure(
        f"""server = "main"
        pipelines = {{ first = {{}}, second.job = "second-job" }}
        [jenkins.second]
        url = "{network.host(second.app)}"
        [repos."acme/docs"]
        server = "second"
        job = "docs"
    """,
        job=JOB,
    )
    world.use_config(world.config_text.replace("[jenkins.main]", "[jenkins.main]\ntimeout_seconds = 20"))
    docs = world.github.add_repo("acme/docs")
    docs.grant("dana", "write")
    stuck, healthy = world.open_pull(), world.open_pull(repo=docs)
    stuck.start()
    ask(healthy)
    second.builds[0].finish()

    # The first server answers only once the second one's result is on its way to the reporter.
    reported, outcome = threading.Event(), []
    network.clients["sqs"].meta.events.register(
        "after-call.sqs.SendMessage", done := lambda **_: reported.set()
    )
    network.callback(network.clients["sqs"].meta.events.unregister, "after-call.sqs.SendMessage", done)
    world.jenkins.faults.before("", lambda: outcome.append(reported.wait(18)), times=2)
    world.services[poller].side_by_side = services.in_threads
    world.tick()
    healthy.expect("Passed")
    assert outcome == [True, True]


def test_one_request_follows_many_builds_and_nothing_is_written_meanwhile(world):
    for _ in range(4):
        world.open_pull().start()
    before = (len(world.github.writes), [request.version for request in world.unfinished()])
    world.jenkins.faults.seen.clear()
    world.wait(60)
    assert len(world.jenkins.faults.seen) == 6
    assert (len(world.github.writes), [request.version for request in world.unfinished()]) == before


def test_a_slow_look_still_takes_the_result(world, pr):
    pr.start().finish()
    world.jenkins.faults.before("/3670/api/json", lambda: setattr(world.clock, "now", world.clock() + 40))
    began = world.clock()
    world.tick()
    pr.expect("Passed")
    assert world.clock() < began + 60
