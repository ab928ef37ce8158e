"""The forms that real servers' answers take, which the stand-in does not all produce."""

import pytest

from bellpull.jenkins import models

USER = {"_class": "hudson.model.Cause$UserIdCause", "userId": "sam"}
UPSTREAM = {"_class": "hudson.model.Cause$UpstreamCause", "upstreamProject": "top", "upstreamBuild": 4}
REBUILD = {"_class": "com.sonyericsson.rebuild.RebuildCause", "upstreamProject": "unit", "upstreamBuild": 8}


def build(*actions, **fields):
    return models.Build.model_validate({"number": 9, "actions": actions} | fields)


@pytest.mark.parametrize(
    ("task", "job"),
    [
        ({"url": "http://0.0.0.0:8080/job/team/job/unit/"}, "team/unit"),
        ({"url": "https://ci.example.com/jenkins/view/All/job/two%20words/"}, "two words"),
        ({"url": "https://ci.example.com/job/app/job/fix%252Fleak/"}, "app/fix%2Fleak"),
        ({"url": "https://ci.example.com/job/job/job/job/"}, "job/job"),
        ({"url": "https://ci.example.com/job/unit/os=linux,jdk=17/"}, None),
        ({"url": "https://ci.example.com/job/unit/12/"}, None),
        ({"_class": "ExecutorStepExecution$PlaceholderTask"}, None),
        (None, None),
    ],
)
def test_a_queue_item_s_job_is_read_from_the_path_of_its_task(task, job):
    assert models.Item.model_validate({"id": 1, "task": task, "actions": []}).to_observation().job == job


@pytest.mark.parametrize(
    ("causes", "users", "upstream", "repeats"),
    [
        ([USER], ("sam",), (), False),
        ([{"shortDescription": "Started by user anonymous", "userId": None}], (), (), False),
        ([UPSTREAM], (), (("top", 4),), False),
        ([{"upstreamProject": "top", "upstreamBuild": 4}], (), (("top", 4),), False),
        ([USER, REBUILD], ("sam",), (), True),
        ([UPSTREAM, USER, REBUILD], ("sam",), (), True),
    ],
)
def test_a_rebuild_is_nobody_s_child(causes, users, upstream, repeats):
    origin = build({}, None, {"causes": causes}).origin
    assert (origin.users, origin.upstream, origin.repeats_a_build) == (users, upstream, repeats)


def test_the_run_s_id_is_found_under_any_plugin_s_action_among_odd_values():
    parameters = [{"name": "PASSWORD"}, {"name": "DRY", "value": False}, {"name": "BOT_RUN_ID", "value": "7"}]
    assert build({"_class": "MultiJobParametersAction", "parameters": parameters}).run_id == "7"


@pytest.mark.parametrize(
    ("fields", "result"),
    [
        ({"building": False, "result": "SUCCESS"}, "SUCCESS"),
        ({"building": True, "result": "FAILURE"}, None),
        ({"building": False, "inProgress": True, "result": "SUCCESS"}, None),
        ({"result": "FAILURE"}, "FAILURE"),
        ({"result": "SUCCESS"}, None),
    ],
)
def test_a_pass_counts_only_from_a_build_that_is_said_to_have_ended(fields, result):
    assert build(**fields).final_result == result


def test_a_child_that_two_parents_share_names_both():
    origin = build({"causes": [UPSTREAM, UPSTREAM | {"upstreamBuild": 5}]}).origin
    assert origin.upstream == (("top", 4), ("top", 5))
