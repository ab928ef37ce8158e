"""The habits that a client library hides, seen on the wire."""

import tracemalloc

import pytest

from bellpull_cli.standins.jenkins import Case, HugeLog, Stage


def test_identical_requests_merge_only_while_queued(wire):
    first, second = wire.trigger("ID=1"), wire.trigger(data={"ID": "1", "OS": "linux"})
    assert (first.status_code, second.status_code) == (201, 303)
    assert first.location == second.location == "http://localhost/queue/item/1/"
    wire.now += 5
    assert wire.trigger("ID=1").status_code == 201
    assert wire.post("/queue/cancelItem?id=1").status_code == 500


@pytest.mark.parametrize(("delay", "starts"), [("0sec", True), ("30", True), ("30sec", False)])
def test_a_bare_delay_is_milliseconds(wire, delay, starts):
    wire.trigger(f"delay={delay}")
    assert bool(wire.jenkins.running) == starts


@pytest.mark.parametrize("query", ["OS=beos", "ID=1&ID=2", "delay=soon"])
def test_bad_values_are_a_server_error(wire, query):
    assert wire.trigger(query).status_code == 500
    assert wire.jenkins.queue == []


def test_refusals_come_in_order(wire):
    wire.job.parameters.clear()
    assert wire.trigger().status_code == 400
    wire.job.disabled = True
    assert wire.trigger().status_code == 409
    assert wire.get("/job/ci/buildWithParameters").status_code == 405
    wire.jenkins.permissions.remove("build")
    assert wire.trigger().headers["X-Required-Permission"] == "hudson.model.Item.Build"
    wire.jenkins.permissions.remove("read")
    assert wire.trigger().status_code == 404
    assert wire.trigger(auth=None).status_code == 403
    assert wire.trigger(auth=(wire.jenkins.user, wire.jenkins.password)).status_code == 403
    assert wire.trigger(auth=("who", "what")).status_code == 401
    wire.jenkins.go_down()
    assert (wire.trigger().status_code, wire.trigger().mimetype) == (503, "text/html")


def test_a_blocked_item_starts_when_the_earlier_build_ends(wire):
    wire.job.concurrent = False
    earlier = wire.job.start()
    wire.trigger("delay=0sec")
    assert wire.get("/queue/api/json").json["items"][0]["blocked"]
    wire.now += 60
    earlier.finish()
    wire.now += 60
    assert wire.jenkins.running[0].started_at == earlier.ended_at


def test_on_start_may_finish_the_build(wire):
    wire.jenkins.executors = 1
    wire.jenkins.on_start = lambda build: build.finish("FAILURE")
    wire.trigger("ID=1")
    wire.trigger("ID=2")
    wire.now += 5
    assert [build.result for build in wire.jenkins.builds] == ["FAILURE", "FAILURE"]


def test_a_crash_loses_the_queue_and_reuses_its_ids(wire):
    pipeline = wire.job.start()
    lost = wire.trigger("ID=lost").location
    wire.jenkins.restart()
    assert len(wire.jenkins.queue) == 1
    assert wire.get("/queue/item/1/api/json").status_code == 404
    wire.jenkins.restart(crash=True)
    assert wire.trigger("ID=other").location == lost
    assert pipeline.building


def test_a_hard_kill_ends_a_build_that_ignores_stop_but_not_its_children(wire):
    build = wire.job.start()
    child = wire.job.start(upstream=build)
    build.ignores = {"stop", "term"}
    for signal in ("stop", "term", "kill"):
        assert build.building
        assert wire.post(f"/job/ci/1/{signal}").status_code == 302
    assert (build.result, build.signals, child.building) == ("ABORTED", ["stop", "term", "kill"], True)


@pytest.mark.parametrize(
    ("suffix", "numbers"),
    [("", [4, 3, 2, 1]), ("{1,3}", [3, 2]), ("{2,}", [2, 1]), ("{,1}", [4]), ("{1}", [3])],
)
def test_tree_ranges(wire, suffix, numbers):
    for _ in range(4):
        wire.job.start()
    answer = wire.get(f"/job/ci/api/json?tree=builds[number,nonsense]{suffix}").json
    run = "org.jenkinsci.plugins.workflow.job.WorkflowRun"
    assert answer["builds"] == [{"_class": run, "number": number} for number in numbers]


@pytest.mark.parametrize("tree", ["builds[number", "builds]", "a,,b", "builds{x}", "builds[]"])
def test_a_bad_tree_is_a_server_error(wire, tree):
    assert wire.get(f"/job/ci/api/json?tree={tree}").status_code == 500


def test_stages_through_either_plugin(wire):
    failed = Stage("B", "failure", log="x" * 20_000 + "<b>", error="exit 1")
    wire.job.start().finish("FAILURE", [Stage("Test", "failure", children=[Stage("A"), failed])])
    stages = wire.get("/job/ci/1/wfapi/describe").json["stages"]
    assert [stage["status"] for stage in stages] == ["SUCCESS", "SUCCESS", "FAILED"]
    (step,) = wire.get(stages[2]["_links"]["self"]["href"]).json["stageFlowNodes"]
    log = wire.get(step["_links"]["log"]["href"]).json
    assert (log["hasMore"], log["text"]) == (True, "x" * 10_237 + "&lt;b&gt;")

    (parent,) = wire.get("/job/ci/1/stages/tree").json["data"]["stages"]
    node = parent["children"][1]["id"]
    assert wire.get(f"/job/ci/1/stages/log?nodeId={node}").text.endswith("<b>\nexit 1\n")
    assert wire.get("/job/ci/1/pipeline-overview/tree").status_code == 404
    wire.jenkins.plugins.clear()
    assert wire.get("/job/ci/1/stages/tree").status_code == 404
    assert wire.get("/job/ci/1/wfapi/describe").status_code == 404


def test_progressive_text(wire):
    wire.job.start().progress(log="one\ntwo\n")
    answer = wire.get("/job/ci/1/logText/progressiveText?start=999999")
    assert "\x1b[8mha:" in answer.text
    assert answer.text.endswith("one\r\ntwo\r\n")
    assert answer.headers["X-More-Data"] == "true"
    assert int(answer.headers["X-Text-Size"]) == len(answer.data) - 3


def test_the_tail_of_a_huge_log(wire):
    wire.job.start().finish("FAILURE", log=HugeLog(2 << 30, "the cause\n"))
    path = "/job/ci/1/logText/progressiveText?start="
    size = int(wire.get(f"{path}0").headers["X-Text-Size"])
    assert size > 2 << 30
    assert wire.get(f"{path}{size - 30}").text == ".\r\nthe cause\r\nFinished: FAILURE\r\n"
    tail = wire.get(f"{path}-30", headers={"Accept": "multipart/form-data"}).text
    assert "\r\n\r\nthe cause\nFinished: FAILURE\n\r\n--" in tail


def test_a_huge_report_is_never_held(wire):
    class Many:
        def __iter__(self):
            return (Case("a", f"t{n}", "FAILED", trace="x" * 10_000) for n in range(2_000))

    wire.job.start().finish("UNSTABLE", tests=Many())
    tracemalloc.start()
    try:
        size = sum(map(len, wire.get("/job/ci/1/testReport/api/json").iter_encoded()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size > 20_000_000 > 10 * peak


def test_a_builds_page_needs_no_login_until_it_is_deleted(wire):
    build = wire.job.start({"ID": "<script>"})
    assert "&lt;script&gt;" in wire.get("/job/ci/1/", auth=None).text
    build.delete()
    assert wire.get("/job/ci/1/api/json").status_code == 404
    assert (wire.job.builds, wire.jenkins.builds) == ([], [build])


def test_a_multibranch_project_is_a_folder_of_doubly_encoded_names(wire):
    wire.jenkins.add_job("mb", kind="multibranch")
    wire.jenkins.add_job("mb/feature%2Fx")
    assert wire.get("/job/mb/api/json").json["jobs"][0]["url"].endswith("/job/mb/job/feature%252Fx/")
    assert wire.get("/job/mb/job/feature%252Fx/api/json").json["name"] == "feature%2Fx"
    assert wire.post("/job/mb/buildWithParameters").status_code == 404
