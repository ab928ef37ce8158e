"""What each stage plugin makes of nested stages and their steps."""

import pytest

from bellpull_cli.standins.jenkins import Stage, Step
from tests.standins.jenkins_wire import Wire

BROKEN = Stage("Build", "failure", error="exit 2")


def shown(*stages):
    wire = Wire()
    wire.job.start().progress(stages)
    return wire


def stage_view(wire):
    return {one["name"]: one for one in wire.get("/job/ci/1/wfapi/describe?fullStages=true").json["stages"]}


def graph_view(wire):
    found, pending = {}, wire.get("/job/ci/1/stages/tree").json["data"]["stages"]
    while pending:
        stage = pending.pop()
        found[stage["name"]] = stage
        pending += stage["children"]
    return found


@pytest.mark.parametrize("state", ["failure", "unstable", "aborted", "running"])
def test_only_graph_view_gives_a_parent_its_childrens_state(state):
    inner = Stage("Unit", children=[Stage("pytest", state)], sequential=True)
    wire = shown(Stage("Test", children=[inner, Stage("Lint")]))
    graph, flat = graph_view(wire), stage_view(wire)
    assert (graph["Test"]["state"], graph["Unit"]["state"]) == (state, state)
    assert (graph["Unit"]["type"], graph["pytest"]["type"]) == ("PARALLEL", "STAGE")
    assert (flat["Test"]["status"], flat["Unit"]["status"]) == ("SUCCESS", "SUCCESS")
    assert flat["pytest"]["status"] != "SUCCESS"


def test_stage_view_hides_a_parents_own_failure():
    steps = [Step("Check out"), Step("Publish", "failure", error="no report")]
    wire = shown(Stage("Test", children=[Stage("Unit")], steps=steps))
    parent = stage_view(wire)["Test"]
    assert (parent["status"], [step["name"] for step in parent["stageFlowNodes"]]) == (
        "SUCCESS",
        ["Check out"],
    )
    assert graph_view(wire)["Test"]["state"] == "failure"


def test_stage_view_lists_only_the_first_hundred_steps_of_a_stage():
    wire = shown(Stage("Test", steps=[Step(str(number)) for number in range(101)]))
    assert [step["name"] for step in stage_view(wire)["Test"]["stageFlowNodes"]] == list(map(str, range(100)))


def test_a_stage_skipped_after_a_failure_has_the_first_error_and_no_steps():
    later = Stage("Test", "skipped", children=[Stage("Unit")])
    wire = shown(Stage("Docs", "skipped"), BROKEN, later, Stage("Declarative: Post Actions"))
    flat = stage_view(wire)
    statuses = [stage["status"] for stage in flat.values()]
    assert statuses == ["NOT_EXECUTED", "FAILED", "SUCCESS", "FAILED", "SUCCESS"]
    assert (flat["Unit"]["error"]["message"], flat["Unit"]["stageFlowNodes"]) == ("exit 2", [])
    assert graph_view(wire)["Test"]["state"] == graph_view(wire)["Unit"]["state"] == "skipped"


@pytest.mark.parametrize(
    ("stages", "status"),
    [
        ([Stage("All", children=[BROKEN, Stage("B", "skipped")])], "NOT_EXECUTED"),
        ([Stage("All", children=[BROKEN, Stage("B", "skipped")], sequential=True)], "FAILED"),
        ([Stage("All", children=[BROKEN]), Stage("B", "skipped")], "FAILED"),
        ([BROKEN, Stage("B", "skipped"), Stage("Ran, so the error was caught")], "NOT_EXECUTED"),
        ([Stage("A", "aborted"), Stage("B", "skipped")], "ABORTED"),
    ],
)
def test_why_a_stage_was_skipped_follows_from_its_place(stages, status):
    assert stage_view(shown(*stages))["B"]["status"] == status


def test_a_stage_ends_as_its_last_step_does():
    retried = [Step("fetch", "failure", "no route", "exit 6"), Step("fetch", log="fetched")]
    failed = Step("make", "failure", "no rule", "exit 2")
    wire = shown(Stage("Retried", steps=retried), Stage("Build", steps=[*retried, failed]))
    retry, build = stage_view(wire).values()
    assert (retry["status"], build["status"], build["error"]["message"]) == ("SUCCESS", "FAILED", "exit 2")
    logs = [wire.get(step["_links"]["log"]["href"]).json["text"] for step in build["stageFlowNodes"]]
    assert logs == ["no route", "fetched", "no rule"]
    whole = wire.get(f"/job/ci/1/stages/log?nodeId={build['id']}").text
    assert whole == "no route\nexit 6\nfetched\nno rule\nexit 2\n"
    assert "no rule" in wire.get("/job/ci/1/consoleText").text


def test_graph_view_has_words_for_a_stage_without_output():
    wire = shown(Stage("Quiet", "failure"))
    answer = wire.get(f"/job/ci/1/stages/log?nodeId={graph_view(wire)['Quiet']['id']}")
    assert (answer.status_code, answer.text) == (200, "No logs found\n")
