"""Builds that are made of builds, as python-jenkins drives them and as they look on the wire."""

import pytest

from bellpull_cli.standins.jenkins import Case, Cause, Stage, Step
from tests.standins.jenkins_wire import Wire


def action(info, field):
    return next(each for each in info["actions"] if field in each)


def steps(wire, path="stages"):
    return wire.get(f"/job/ci/1/{path}/allSteps").json["data"]["steps"]


@pytest.fixture
def trigger(wire, client):
    """Adds a job of some kind, and has python-jenkins start a build of it."""

    def trigger(kind):
        job = wire.jenkins.add_job("top", ["ID"], kind=kind)
        client.build_job("top", {"ID": "1"})
        wire.now += 5
        return job.builds[0]

    return trigger


def test_a_matrix_borrows_the_runs_of_older_builds_but_not_their_tests(wire, client, trigger):
    older = trigger("matrix")
    for axes in ("os=linux", "os=mac"):
        older.start_cell(axes).finish(tests=[Case("Suite", "old")])
    newer = older.job.start({"ID": "2"})
    newer.start_cell("os=linux").finish("UNSTABLE", tests=[Case("Suite", "new", "FAILED")], log="It broke")
    running = newer.start_cell("os=win")
    running.progress(tests=[Case("Suite", "early")])
    assert client.get_build_info("top", 2)["runs"] == [
        {"number": number, "url": f"http://jenkins.invalid/job/top/os={name}/{number}/"}
        for name, number in [("linux", 2), ("mac", 1), ("win", 2)]
    ]
    report = client.get_build_test_report("top", 2)
    (linux,) = report["childReports"]
    assert (report["failCount"], report["totalCount"], "suites" in report) == (1, 1, False)
    assert linux["child"]["url"].endswith("/os=linux/2/")
    assert linux["result"]["suites"][0]["cases"][0]["name"] == "new"
    assert action(client.get_build_info("top", 2), "failCount")["failCount"] == 1
    assert "It broke" in wire.get("/job/top/os=linux/2/consoleText").text
    assert "It broke" not in client.get_build_console_output("top", 2)
    client.stop_build("top", 2)
    assert running.result == "ABORTED"


def test_a_multijob_nests_its_phases_and_passes_on_undeclared_parameters(wire, client, trigger):
    top = trigger("multijob")
    middle = wire.jenkins.add_job("team/middle", [], kind="multijob").start(upstream=top, phase="Commit")
    leaf = wire.jenkins.add_job("leaf", [], kind="freestyle").start(upstream=middle, phase="Tests")
    leaf.progress(result="FAILURE")
    (outer,) = client.get_build_info("top", 1)["subBuilds"]
    (inner,) = outer["build"]["subBuilds"]
    assert (outer["jobName"], outer["url"]) == ("middle", "job/team/job/middle/1/")
    assert (inner["phaseName"], inner["result"], list(inner["build"])) == ("Tests", None, ["_class"])
    passed = action(client.get_build_info("leaf", 1), "parameters")
    assert passed["_class"].endswith(".MultiJobParametersAction")
    assert [(each["name"], each["value"]) for each in passed["parameters"]] == [("ID", "1")]
    client.stop_build("top", 1)
    assert (middle.building, leaf.building) == (False, False)


def test_a_multijob_lists_a_cancelled_child_as_number_zero(wire, client, trigger):
    item = wire.jenkins.add_job("tests", kind="freestyle").enqueue(upstream=trigger("multijob"))
    assert client.get_build_info("top", 1)["subBuilds"] == []
    wire.jenkins.cancel(item)
    (shown,) = client.get_build_info("top", 1)["subBuilds"]
    assert (shown["buildNumber"], shown["url"], shown["result"]) == (0, "", None)


def test_a_resumed_multijob_is_no_child_and_lists_what_had_passed_as_its_own(wire, client, trigger):
    first = trigger("multijob")
    good, bad = (wire.jenkins.add_job(name, kind="freestyle") for name in ("good", "bad"))
    good.start(upstream=first).finish()
    bad.start(upstream=first).finish("FAILURE")
    first.finish("FAILURE")
    bad.start(upstream=first.resume().build)
    info = client.get_build_info("top", 2)
    listed = [(each["url"], each["parentBuildNumber"]) for each in info["subBuilds"]]
    assert listed == [("job/good/1/", 2), ("job/bad/2/", 2)]
    cause = action(info, "causes")["causes"][-1]
    assert cause["_class"].endswith(".ResumeCause")
    assert (cause["upstreamProject"], cause["upstreamBuild"]) == ("top", 1)


def test_a_freestyle_build_lists_only_awaited_children_that_have_ended(wire, client, trigger):
    top = trigger("freestyle")
    job = wire.jenkins.add_job("tests", kind="freestyle")
    ended, deleted, running = (job.start(upstream=top) for _ in range(3))
    loose = wire.jenkins.add_job("deploy").start(upstream=top, awaited=False)
    ended.finish()
    deleted.delete()
    shown = action(client.get_build_info("top", 1, depth=1), "triggeredBuilds")
    assert [build and build["number"] for build in shown["triggeredBuilds"]] == [1, None]
    assert [project["name"] for project in shown["triggeredProjects"]] == ["deploy"]
    client.stop_build("top", 1)
    assert (running.building, loose.building) == (False, True)


def test_a_build_step_links_to_its_child_once_that_has_started(wire):
    parent, job = wire.job.start(), wire.jenkins.add_job("team/tests")
    job.label = "Tests <GPU>"
    item = job.enqueue(upstream=parent)
    parent.progress([Stage("Test", steps=[Step.building(item, "running")])])
    assert "buildStep" not in steps(wire)[0]
    wire.jenkins.release(item)
    item.build.label = "nightly"
    (step,) = steps(wire)
    (stage,) = wire.get("/job/ci/1/stages/tree").json["data"]["stages"]
    assert (step["stageId"], step["buildStep"]["classicUrl"]) == (stage["id"], "job/team/job/tests/1/")
    line = "Starting building: team » Tests <GPU> nightly\n"
    assert line in wire.get(f"/job/ci/1/stages/log?nodeId={step['id']}").text
    assert wire.get("/job/ci/1/consoleText").text.count(line) == 1
    html = wire.get(f"/job/ci/1/execution/node/{step['id']}/wfapi/log").json["text"]
    link = "<a href='/job/team/job/tests/1/' class='model-link'>team » Tests &lt;GPU&gt; nightly</a>"
    assert f"Starting building: {link}\n" in html
    wire.jenkins.graph_view_links_builds = False
    assert "buildStep" not in steps(wire)[0]


def test_a_child_that_is_not_awaited_is_linked_but_neither_logged_nor_stopped(wire):
    parent = wire.job.start()
    child = wire.jenkins.add_job("deploy").start(upstream=parent, awaited=False)
    parent.progress([Stage("Deploy", steps=[Step.building(child)])])
    parent.abort()
    assert steps(wire)[0]["buildStep"]["classicUrl"] == "job/deploy/1/"
    assert "Starting building" not in wire.get("/job/ci/1/consoleText").text
    assert child.building


def test_a_child_on_another_server_names_no_parent():
    other = Wire()
    other.job.start({"ID": "1"}, cause=Cause("remote", "ci.example.com"))
    (cause,) = action(other.get("/job/ci/1/api/json").json, "causes")["causes"]
    assert (cause["_class"], "upstreamProject" in cause) == ("hudson.model.Cause$RemoteCause", False)


def test_the_oldest_graph_view_splits_its_pages_between_two_paths(wire):
    wire.jenkins.graph_view_path = "pipeline-graph"
    wire.job.start().finish(stages=[Stage("Quiet")])
    assert wire.get("/job/ci/1/pipeline-graph/tree").status_code == 200
    (step,) = steps(wire, "pipeline-console")
    log = wire.get(f"/job/ci/1/pipeline-console/log?nodeId={step['stageId']}")
    assert (log.status_code, log.text) == (200, "No logs found\n")
    for path in ("stages/tree", "pipeline-console/tree", "pipeline-graph/allSteps"):
        assert wire.get(f"/job/ci/1/{path}").status_code == 404


def test_a_folder_tells_the_class_of_each_item(wire):
    wire.jenkins.add_job("team/phases", kind="multijob")
    wire.jenkins.add_job("team/inner/tests")
    jobs = wire.get("/job/team/api/json?tree=jobs[name]").json["jobs"]
    assert [job["_class"].rpartition(".")[2] for job in jobs] == ["MultiJobProject", "Folder"]
