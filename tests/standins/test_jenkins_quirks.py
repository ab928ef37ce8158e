"""The habits that a client library hides, seen on the wire."""

import tracemalloc

import pytest

from bellpull_cli.standins.jenkins import Case, HugeLog, Stage
from tests.standins.jenkins_wire import Wire


@pytest.fixture
def world():
    return Wire()


def test_identical_requests_merge_only_while_queued(world):
    first, second = world.trigger("ID=1"), world.trigger(data={"ID": "1", "OS": "linux"})
    assert (first.status_code, second.status_code) == (201, 303)
    assert first.location == second.location == "http://localhost/queue/item/1/"
    world.now += 5
    assert world.trigger("ID=1").status_code == 201
    assert world.post("/queue/cancelItem?id=1").status_code == 500


@pytest.mark.parametrize(("delay", "starts"), [("0sec", True), ("30", True), ("30sec", False)])
def test_a_bare_delay_is_milliseconds(world, delay, starts):
    world.trigger(f"delay={delay}")
    assert bool(world.jenkins.running) == starts


@pytest.mark.parametrize("query", ["OS=beos", "ID=1&ID=2", "delay=soon"])
def test_bad_values_are_a_server_error(world, query):
    assert world.trigger(query).status_code == 500
    assert world.jenkins.queue == []


def test_refusals_come_in_order(world):
    world.job.parameters.clear()
    assert world.trigger().status_code == 400
    world.job.disabled = True
    assert world.trigger().status_code == 409
    assert world.get("/job/ci/buildWithParameters").status_code == 405
    world.jenkins.permissions.remove("build")
    assert world.trigger().headers["X-Required-Permission"] == "hudson.model.Item.Build"
    world.jenkins.permissions.remove("read")
    assert world.trigger().status_code == 404
    assert world.trigger(auth=None).status_code == 403
    assert world.trigger(auth=(world.jenkins.user, world.jenkins.password)).status_code == 403
    assert world.trigger(auth=("who", "what")).status_code == 401
    world.jenkins.go_down()
    assert (world.trigger().status_code, world.trigger().mimetype) == (503, "text/html")


def test_a_blocked_item_starts_when_the_earlier_build_ends(world):
    world.job.concurrent = False
    earlier = world.job.start()
    world.trigger("delay=0sec")
    assert world.get("/queue/api/json").json["items"][0]["blocked"]
    world.now += 60
    earlier.finish()
    world.now += 60
    assert world.jenkins.running[0].started_at == earlier.ended_at


def test_on_start_may_finish_the_build(world):
    world.jenkins.executors = 1
    world.jenkins.on_start = lambda build: build.finish("FAILURE")
    world.trigger("ID=1")
    world.trigger("ID=2")
    world.now += 5
    assert [build.result for build in world.jenkins.builds] == ["FAILURE", "FAILURE"]


def test_a_crash_loses_the_queue_and_reuses_its_ids(world):
    pipeline = world.job.start()
    lost = world.trigger("ID=lost").location
    world.jenkins.restart()
    assert len(world.jenkins.queue) == 1
    assert world.get("/queue/item/1/api/json").status_code == 404
    world.jenkins.restart(crash=True)
    assert world.trigger("ID=other").location == lost
    assert pipeline.building


def test_a_hard_kill_ends_a_deaf_build_but_not_its_children(world):
    build = world.job.start()
    child = world.job.start(upstream=build)
    build.ignores = {"stop", "term"}
    for signal in ("stop", "term", "kill"):
        assert build.building
        assert world.post(f"/job/ci/1/{signal}").status_code == 302
    assert (build.result, build.signals, child.building) == ("ABORTED", ["stop", "term", "kill"], True)


@pytest.mark.parametrize(
    ("suffix", "numbers"),
    [("", [4, 3, 2, 1]), ("{1,3}", [3, 2]), ("{2,}", [2, 1]), ("{,1}", [4]), ("{1}", [3])],
)
def test_tree_ranges(world, suffix, numbers):
    for _ in range(4):
        world.job.start()
    answer = world.get(f"/job/ci/api/json?tree=builds[number,nonsense]{suffix}").json
    run = "org.jenkinsci.plugins.workflow.job.WorkflowRun"
    assert answer["builds"] == [{"_class": run, "number": number} for number in numbers]


@pytest.mark.parametrize("tree", ["builds[number", "builds]", "a,,b", "builds{x}", "builds[]"])
def test_a_bad_tree_is_a_server_error(world, tree):
    assert world.get(f"/job/ci/api/json?tree={tree}").status_code == 500


def test_stages_through_either_plugin(world):
    failed = Stage("B", "failure", log="x" * 20_000 + "<b>", error="exit 1")
    world.job.start().finish("FAILURE", [Stage("Test", "failure", children=[Stage("A"), failed])])
    stages = world.get("/job/ci/1/wfapi/describe").json["stages"]
    assert [stage["status"] for stage in stages] == ["SUCCESS", "SUCCESS", "FAILED"]
    (step,) = world.get(stages[2]["_links"]["self"]["href"]).json["stageFlowNodes"]
    log = world.get(step["_links"]["log"]["href"]).json
    assert (log["hasMore"], log["text"]) == (True, "x" * 10_237 + "&lt;b&gt;")

    (parent,) = world.get("/job/ci/1/stages/tree").json["data"]["stages"]
    node = parent["children"][1]["id"]
    assert world.get(f"/job/ci/1/stages/log?nodeId={node}").text.endswith("<b>\nexit 1\n")
    assert world.get("/job/ci/1/pipeline-overview/tree").status_code == 404
    world.jenkins.plugins.clear()
    assert world.get("/job/ci/1/stages/tree").status_code == 404
    assert world.get("/job/ci/1/wfapi/describe").status_code == 404


def test_progressive_text(world):
    world.job.start().progress(log="one\ntwo\n")
    answer = world.get("/job/ci/1/logText/progressiveText?start=999999")
    assert "\x1b[8mha:" in answer.text
    assert answer.text.endswith("one\r\ntwo\r\n")
    assert answer.headers["X-More-Data"] == "true"
    assert int(answer.headers["X-Text-Size"]) == len(answer.data) - 3


def test_the_tail_of_a_huge_log(world):
    world.job.start().finish("FAILURE", log=HugeLog(2 << 30, "the cause\n"))
    path = "/job/ci/1/logText/progressiveText?start="
    size = int(world.get(f"{path}0").headers["X-Text-Size"])
    assert size > 2 << 30
    assert world.get(f"{path}{size - 30}").text == ".\r\nthe cause\r\nFinished: FAILURE\r\n"
    tail = world.get(f"{path}-30", headers={"Accept": "multipart/form-data"}).text
    assert "\r\n\r\nthe cause\nFinished: FAILURE\n\r\n--" in tail


def test_a_huge_report_is_never_held(world):
    class Many:
        def __iter__(self):
            return (Case("a", f"t{n}", "FAILED", trace="x" * 10_000) for n in range(2_000))

    world.job.start().finish("UNSTABLE", tests=Many())
    tracemalloc.start()
    try:
        size = sum(map(len, world.get("/job/ci/1/testReport/api/json").iter_encoded()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size > 20_000_000 > 10 * peak


def test_a_builds_page_needs_no_login_until_it_is_deleted(world):
    build = world.job.start({"ID": "<script>"})
    assert "&lt;script&gt;" in world.get("/job/ci/1/", auth=None).text
    build.delete()
    assert world.get("/job/ci/1/api/json").status_code == 404
    assert (world.job.builds, world.jenkins.builds) == ([], [build])


def test_a_multibranch_project_is_a_folder_of_doubly_encoded_names(world):
    world.jenkins.add_job("mb", kind="multibranch")
    world.jenkins.add_job("mb/feature%2Fx")
    assert world.get("/job/mb/api/json").json["jobs"][0]["url"].endswith("/job/mb/job/feature%252Fx/")
    assert world.get("/job/mb/job/feature%252Fx/api/json").json["name"] == "feature%2Fx"
    assert world.post("/job/mb/buildWithParameters").status_code == 404
