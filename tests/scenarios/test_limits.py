"""No request, however large or damaged, leaves a pull request without an answer."""

import json

import pytest

from bellpull.config import ConfigError
from bellpull.config.limits import MAX_PIPELINES
from bellpull_cli.standins.jenkins import Stage
from dispatcher import dispatch
from tests.simulation.chaos import Death
from tests.support.world import dispatcher

ITEM_BYTES = 400 * 1024


def configure_pipelines(world, count, settings=""):
    for number in range(count):
        world.jenkins.add_job(f"ci/p{number}")
    pipelines = "\n".join(f'pipelines.p{number}.job = "ci/p{number}"' for number in range(count))
    world.configure(f"{settings}\n{pipelines}", "poll_seconds = 60", job=None)
    world.github.limits.writes_per_hour = world.github.limits.writes_per_minute = None
    world.limit_writes(10**6, 10**6)


def items(world, prefix=""):
    pages = world.network.backstage["dynamodb"].get_paginator("scan")
    found = pages.paginate(TableName=world.environment["BELLPULL_TABLE"]).search("Items")
    return [item for item in found if item["sk"]["S"].startswith(prefix) and "body" in item]


def put(world, item):
    world.network.backstage["dynamodb"].put_item(TableName=world.environment["BELLPULL_TABLE"], Item=item)


def test_the_most_pipelines_with_caps_and_many_stages_run_again_and_are_killed(world):
    configure_pipelines(world, MAX_PIPELINES, "max_concurrent = 2")
    pr = world.open_pull()
    pr.say("/bot run")
    stages = [Stage(f"DGX_H100-4_GPUs-PyTorch-Others-{number:04}") for number in range(200)]
    for build in world.jenkins.running:
        build.finish("FAILURE", stages=[*stages, Stage("Last", "failure")], revision=pr.head)
    world.tick()
    pr.expect_both("run", "`p99`: **Failed**")

    pr.say("/bot run")
    pr.expect("triggered")
    assert len(world.jenkins.running) == MAX_PIPELINES
    assert world.options["reuse_stage_list"].split(",") == [stage.name for stage in stages]
    assert max(len(item["body"]["S"].encode()) for item in items(world)) < ITEM_BYTES / 2
    pr.say("/bot status")
    pr.expect("has been running", "| `p99` |")

    pr.say("/bot kill")
    world.tick()
    pr.expect_both("kill", "Successfully killed")
    pr.expect("ABORTED")
    assert (world.jenkins.running, world.unfinished()) == ([], [])


def test_one_kill_stops_more_requests_than_a_transaction_holds(world):
    configure_pipelines(world, 12)
    pr = world.open_pull()
    for number in range(12):
        pr.start(f"p{number}")
    sizes = []

    def count_items(call):
        sizes.append(len(json.loads(call.body)["TransactItems"]) if call.name == "TransactWriteItems" else 0)
        return call.perform()

    world.network.around = count_items
    pr.say("/bot kill")
    pr.expect_both("kill", "Successfully killed")
    assert [pr.expect("ABORTED") and build.result for build in world.jenkins.builds] == ["ABORTED"] * 12
    assert max(sizes) <= 10


def test_the_most_pipelines_may_each_have_the_most_retries(world):
    configure_pipelines(world, MAX_PIPELINES, "infrastructure = ['No space']\ninfrastructure_retries = 5")
    assert len(world.config.repos["acme/engine"].pipelines) == MAX_PIPELINES


@pytest.mark.parametrize(
    ("count", "settings", "told"),
    [
        (MAX_PIPELINES + 1, "", "has 101 pipelines, and the limit is 100"),
        (50, f'parameters = {{ SHA = "{{sha}}", SCRIPT = "{"x" * 6000}" }}', "and the limit is 310 kB"),
    ],
    ids=["count", "size"],
)
def test_more_is_refused_when_the_file_is_read(world, count, settings, told):
    with pytest.raises(ConfigError, match=told):
        configure_pipelines(world, count, settings)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ('context = "ci/{base}"', "a name of over 200 characters"),
        ('pipelines.a.job = "{base}/{base}/{base}"', "a path of over 500 bytes"),
        ('pipelines = { a.context = "{name}", b.context = "engine" }', "would set the same status"),
    ],
)
def test_a_filled_template_that_cannot_be_used_is_refused_and_wedges_nothing(world, settings, told):
    world.configure(settings, job=None if ".job" in settings else "ci")
    pr = world.open_pull(base="release/" + "x" * 200)
    pr.say("/bot run")
    pr.expect(told)
    pr.say("/bot kill")
    pr.expect_both("kill", "Nothing was running")


def test_an_automatic_run_says_that_its_context_cannot_be_used(world):
    world.configure('context = "ci/{base}"\nauto_run = true')
    world.open_pull(base="release/" + "x" * 200).expect("a name of over 200 characters")


def test_a_run_stored_by_a_later_release_goes_on_and_keeps_its_unknown_settings(world, pr):
    pr.start()
    [item] = items(world, "request/comment")
    body = json.loads(item["body"]["S"])
    body["runs"][0]["plan"] |= {"colour": "green", "context": "c" * 201}
    body["mood"] = "calm"
    put(world, item | {"body": {"S": json.dumps(body)}})
    pr.say("/bot kill")
    pr.expect_both("kill", "Successfully killed")
    pr.expect("ABORTED")
    assert any('"colour":"green"' in item["body"]["S"] for item in items(world, "request/comment"))


@pytest.fixture(params=[{"format": {"N": "2"}}, {"body": {"S": '{"runs": 7}'}}], ids=["format", "body"])
def damage(request, world):
    def damage(prefix):
        damaged = items(world, prefix)
        assert damaged
        for item in damaged:
            put(world, item | request.param)

    return damage


def test_an_unreadable_request_silences_no_other_and_is_not_taken_for_ended(world, pr, damage):
    pr.run()
    pr.start()
    damage("request/")
    pr.say("/bot kill")
    pr.expect("[ kill ] triggered")
    pr.expect("[ kill ] completed with state `FAILURE`", "cannot be read", "Look for builds")
    pr.say("/bot reuse-pipeline")
    pr.expect("No full run has reached a result")
    pr.say("/bot status")
    pr.expect("is **error**", "cannot be read")
    pr.run()
    assert pr.state == "success"
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline")
    world.jump(73 * 3600)
    pr.say("/bot kill")
    pr.expect_both("kill", "Nothing was running")


def test_an_unreadable_request_on_a_shared_commit_keeps_it_from_turning_green(world, pr, damage):
    pr.run(result="FAILURE")
    damage("request/")
    twin = world.open_pull("sam", head=pr.head)
    twin.run()
    assert twin.state == "error"
    pr.run()
    assert twin.state == "success"


@pytest.mark.parametrize("kind", ["ledger/", "build/", "line/", "thread", "token"])
def test_an_unreadable_record_that_can_be_done_without_is_started_afresh(world, pr, damage, kind):
    world.configure("max_concurrent = 1")
    pr.run(result="FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])
    damage(kind)
    pr.run()
    assert (pr.state, world.unfinished()) == ("success", [])


def test_a_command_that_can_never_be_decided_is_answered_within_minutes(world, pr, damage):
    damage("subject")
    pr.say("/bot run")
    world.wait(8 * 60)
    pr.expect("Bellpull kept failing on this command, so nothing was done")
    assert len(world.crashes.errors) >= dispatch.MAX_OWN_FAILURES
    world.crashes.errors.clear()
    assert (world.jenkins.builds, world.unfinished()) == ([], [])


def test_a_command_that_always_kills_the_function_is_answered_at_its_deadline(world, pr, monkeypatch):
    def die(case):
        raise Death

    def invoke(handler, event):
        try:
            return type(world).invoke(world, handler, event)
        except Death:
            return handler is dispatcher

    monkeypatch.setattr(dispatch, "decide_command", die)
    world.invoke = invoke
    pr.say("/bot run")
    world.jump(25 * 3600)
    pr.expect("Bellpull kept failing on this command, so nothing was done")
