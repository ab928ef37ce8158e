"""Children, cells, rebuilds, and jobs that are hidden, recreated or set to abort their previous build."""

import pytest


def queue(wire):
    return wire.get("/queue/api/json").json["items"]


def causes(wire, build):
    actions = wire.get(f"/{build.path}api/json").json["actions"]
    found = [cause for action in actions for cause in action.get("causes", [])]
    return {cause["_class"].rpartition(".")[2]: cause for cause in found}


@pytest.mark.parametrize(("signal", "cancelled"), [("stop", True), ("term", True), ("kill", False)])
def test_only_a_hard_kill_leaves_a_queued_child_behind(wire, signal, cancelled):
    parent = wire.job.start({"ID": "1"})
    item = wire.jenkins.add_job("tests", ["ID"]).enqueue(parent.parameters, upstream=parent)
    wire.now += 600
    (shown,) = queue(wire)
    assert (shown["task"]["url"], shown["params"]) == ("http://jenkins.invalid/job/tests/", "\nID=1")
    assert shown["actions"][-1]["causes"][0]["upstreamProject"] == "ci"
    wire.post(f"/job/ci/1/{signal}")
    wire.jenkins.release(item)
    assert (item.cancelled, parent.children) == (cancelled, [] if cancelled else [item.build])


def test_a_node_step_names_no_job_and_its_cancellation_aborts_the_build(wire):
    build = wire.job.start({"ID": "1"})
    served, waiting = build.wait_for_agent(30), build.wait_for_agent()
    wire.now += 30
    (shown,) = queue(wire)
    assert (list(shown["task"]), shown["actions"], shown["params"]) == (["_class"], [], "")
    assert (served.cancelled, wire.jenkins.builds) == (False, [build])
    assert wire.post(f"/queue/cancelItem?id={waiting.id}").status_code == 204
    assert (build.result, waiting.cancelled_by) == ("ABORTED", wire.jenkins.user)


def test_a_cell_has_its_parents_parameters_and_number(wire):
    parent = wire.jenkins.add_job("grid", ["ID"], kind="matrix", next_build=7).start({"ID": "1"})
    linux, mac = parent.enqueue_cell("os=linux", wait=0), parent.enqueue_cell("os=mac")
    (shown,) = queue(wire)
    assert (shown["task"]["url"], shown["params"]) == ("http://jenkins.invalid/job/grid/os=mac/", "\nID=1")
    assert linux.build.path == "job/grid/os=linux/7/"
    assert causes(wire, linux.build)["Cause$UpstreamCause"]["upstreamBuild"] == 7
    wire.post("/job/grid/7/stop")
    assert (linux.build.result, mac.cancelled) == ("ABORTED", True)


def test_a_rebuild_keeps_the_upstream_cause_and_a_replay_does_not(wire):
    parent = wire.jenkins.add_job("top").start()
    first = wire.job.start({"ID": "1"}, upstream=parent)
    rebuilt, replayed = first.rebuild(by="sam").build, first.replay(by="sam").build
    assert rebuilt.parameters == replayed.parameters == first.parameters
    assert list(causes(wire, rebuilt)) == ["BuildUpstreamCause", "Cause$UserIdCause", "RebuildCause"]
    cause = causes(wire, rebuilt)["RebuildCause"]
    assert (cause["upstreamProject"], cause["upstreamBuild"]) == ("ci", 1)
    assert list(causes(wire, replayed)) == ["Cause$UserIdCause", "ReplayCause"]
    assert causes(wire, replayed)["Cause$UserIdCause"]["userId"] == "sam"
    parent.abort()
    assert (first.building, rebuilt.building, replayed.building) == (False, True, True)


def test_a_request_joins_a_queued_rebuild_but_no_replay(wire):
    first = wire.job.start({"ID": "1"})
    wire.jenkins.executors = 1
    first.replay()
    rebuild = first.rebuild(by="sam")
    assert wire.trigger("ID=1").status_code == 303
    assert (len(queue(wire)), rebuild.users) == (2, ["sam", wire.jenkins.user])


@pytest.mark.parametrize("signal", ["term", "kill"])
def test_a_freestyle_build_redirects_what_only_a_pipeline_understands(wire, signal):
    build = wire.jenkins.add_job("free", kind="freestyle").start()
    assert wire.post(f"/job/free/1/{signal}").status_code == 302
    assert (build.building, build.signals) == (True, [])


def test_a_job_that_aborts_its_previous_build_reads_as_concurrent(wire):
    job = wire.jenkins.add_job("latest", [], abort_previous=True)
    shown = wire.get("/job/latest/api/json?tree=concurrentBuild,property[*]").json
    (declared,) = shown["property"]
    assert (shown["concurrentBuild"], list(declared)) == (True, ["_class"])
    assert declared["_class"].endswith(".DisableConcurrentBuildsJobProperty")
    first, second = job.start(), job.start()
    assert (first.result, second.building) == ("NOT_BUILT", True)
    assert "Superseded by #2" in wire.get("/job/latest/1/consoleText").text


def test_recreating_a_job_ends_its_builds_and_reuses_their_numbers(wire):
    old = wire.job.start({"ID": "old"})
    child, waiting = wire.jenkins.add_job("tests").start(upstream=old), wire.job.enqueue()
    job = wire.jenkins.add_job("ci", ["ID"])
    assert (old.result, old.deleted, child.result, waiting.cancelled) == ("ABORTED", True, "ABORTED", True)
    assert wire.get("/job/ci/1/api/json").status_code == 404
    job.start({"ID": "new"})
    assert wire.get("/job/ci/1/api/json").json["actions"][0]["parameters"][0]["value"] == "new"


def test_a_hidden_job_is_nowhere_to_be_seen_while_its_builds_run_on(wire):
    build, item = wire.job.start(), wire.job.enqueue()
    wire.job.hidden = True
    for path in ("/job/ci/api/json", "/job/ci/1/api/json", f"/queue/item/{item.id}/api/json"):
        assert wire.get(path).status_code == 404
    assert wire.post("/job/ci/1/stop").status_code == 404
    assert (queue(wire), wire.get("/api/json").json["jobs"]) == ([], [])
    wire.job.hidden = False
    assert (build.building, len(queue(wire))) == (True, 1)


def test_any_range_of_all_builds_loads_the_whole_history(wire):
    wire.get("/job/ci/api/json?tree=builds[number]")
    assert wire.job.history_loads == 0
    wire.get("/job/ci/api/json?tree=allBuilds[number]{0,1}")
    assert wire.job.history_loads == 1
