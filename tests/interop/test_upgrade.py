"""What the first release began, this one finishes."""

import base64
import json
from contextlib import contextmanager

import pytest

from bellpull_cli.stack.deployment import STACK_NAME, create_stack
from bellpull_cli.stack.emulator import emulator
from bellpull_cli.stack.package import package
from bellpull_cli.standins.jenkins import Stage
from tests.interop import first_release
from tests.stack.command_line import eventually
from tests.support.network import Loopback
from tests.support.organisation import say_unheard


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return first_release.unpack(tmp_path_factory.mktemp("first-release"))


@pytest.fixture(scope="module")
def aws():
    with emulator() as aws:
        yield aws


@pytest.fixture
def network(aws):
    return Loopback(aws)


@pytest.fixture
def under_first_release(source, aws, world):
    """Within this block, the world's webhooks, messages and schedule go to the first release's handlers."""

    @contextmanager
    def block():
        variables = aws.environment | world.environment
        with first_release.running(source, variables) as call, pytest.MonkeyPatch.context() as patch:

            def invoke(function, event):
                result = call("invoke", function, event, world.config_text, world.clock())
                assert result["errors"] == []
                for message in result["sent"]:
                    world.network.clients["sqs"].send_message(**message)
                return result["response"]

            def post(headers, body):
                encoded = base64.b64encode(body).decode()
                return invoke("parser", {"headers": headers, "body": encoded, "isBase64Encoded": True})

            def handle(handler, event):
                invoke(handler.__package__, event)
                return True

            patch.setattr(world, "post", post)
            patch.setattr(world, "invoke", handle)
            yield

    return block


@contextmanager
def stalled(world, *queues):
    """Nothing reads these queues meanwhile, so their messages pile up."""
    ready = world.mailroom.ready
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(world.mailroom, "ready", lambda: [one for one in ready() if one.queue not in queues])
        yield


def commits_built(world):
    return [build.parameters["BOT_SHA"] for build in world.jenkins.builds]


@pytest.mark.parametrize("as_app", [False, True], ids=["with a token", "as an App"])
def test_runs_that_are_building_queued_and_waiting_end_in_order(world, under_first_release, as_app):
    if as_app:
        world.become_app()
    world.configure("max_concurrent = 2")
    world.jenkins.executors = 1
    with under_first_release():
        pulls = building, queued, waiting = [world.open_pull() for _ in range(3)]
        for pr in pulls:
            pr.say("/bot run")
            pr.expect("[ run ] triggered by Bot")
        world.tick()
    assert [request.runs[0].phase for request in sorted(world.unfinished(), key=lambda one: one.number)] == [
        "building",
        "queued",
        "waiting",
    ]

    for number, (pr, result) in enumerate([(building, "SUCCESS"), (queued, "FAILURE"), (waiting, "SUCCESS")]):
        assert pr.state == "pending"
        world.finish(result)
        world.tick()
        pr.expect(f"PR_Github #{number + 1} [ run ] completed", f"completed with status: '{result}'")
        assert pr.state == result.lower()
    assert "PR_Github #4 [ run ]" in queued.run()

    world.wait(120)
    assert commits_built(world) == [pr.head for pr in (*pulls, queued)]
    assert world.unfinished() == []
    assert [check.status for check in world.repo.check_runs] == ["completed"] * (4 if as_app else 0)


def test_the_messages_that_it_left_in_the_queues_are_handled_once(world, under_first_release):
    with under_first_release():
        unread, unreported, undecided = [world.open_pull() for _ in range(3)]
        unread.start()
        with stalled(world, "details", "reports"):
            world.finish("FAILURE", stages=[Stage("Test", "failure")])
            unreported.say("/bot run")
            with stalled(world, "commands"):
                undecided.say("/bot run")
    assert {letter.queue for letter in world.mailroom.letters} == {"commands", "details", "reports", "ticks"}

    world.tick()
    unread.expect("PR_Github #1 [ run ] completed", "**Failed stages**", "Test")
    for build in world.jenkins.running:
        world.finish("SUCCESS", build)
    for number, pr in enumerate([unreported, undecided], 2):
        pr.expect_both("run", f"PR_Github #{number} ", "completed with status: 'SUCCESS'")

    # The search for lost webhooks goes on from the first release's cursor, and starts nothing again.
    world.wait(120)
    assert [pr.state for pr in (unread, unreported, undecided)] == ["failure", "success", "success"]
    assert commits_built(world) == [unread.head, unreported.head, undecided.head]
    assert world.unfinished() == []


def test_a_command_whose_webhook_it_lost_is_found(world, under_first_release):
    with under_first_release():
        pr = world.open_pull()
        world.wait(61)
        say_unheard(pr, "/bot help")
    world.wait(60)
    pr.expect("Commands")


def test_its_builds_are_killed_by_a_command_and_by_a_push(world, under_first_release):
    with under_first_release():
        killed, pushed = world.open_pull(), world.open_pull()
        builds = [killed.start(), pushed.start()]

    killed.say("/bot kill")
    pushed.push()
    world.tick()
    killed.expect_both("kill", "PR_Github #3 ", "Successfully killed")
    killed.expect("PR_Github #1 [ run ] completed with state `ABORTED`")
    pushed.expect("PR_Github #2 [ run ] completed with state `ABORTED`", "a new commit was pushed")
    assert [build.result for build in builds] == ["ABORTED", "ABORTED"]
    assert (killed.state, pushed.state, world.unfinished()) == ("error", None, [])


def test_its_pass_is_reused_but_not_its_stages_whose_age_is_unknown(world, under_first_release):
    with under_first_release():
        passed, failed = world.open_pull(), world.open_pull()
        passed.run()
        failed.run(result="FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])

    passed.push()
    passed.say("/bot reuse-pipeline")
    passed.expect_both("reuse-pipeline", f"Reusing PR_Github #1 for commit `{passed.head[:7]}`")
    assert (passed.state, len(world.jenkins.builds)) == ("success", 2)
    failed.start()
    assert "reuse_stage_list" not in world.options
    assert world.store.request_by_number(world.repo.id, 2).result == "failed"


def test_its_stack_is_updated_in_place(source):
    with emulator() as aws:
        cloudformation, dynamodb, secrets = map(aws.client, ("cloudformation", "dynamodb", "secretsmanager"))

        def stack():
            return cloudformation.describe_stacks(StackName=STACK_NAME)["Stacks"][0]

        def indexes():
            table = dynamodb.describe_table(TableName=before["TableName"])["Table"]
            return {index["IndexName"] for index in table["GlobalSecondaryIndexes"]}

        def stored():
            ids = [value for name, value in before.items() if name.endswith("SecretId")]
            values = [secrets.get_secret_value(SecretId=one)["SecretString"] for one in ids]
            return values, dynamodb.scan(TableName=before["TableName"])["Items"]

        with first_release.running(source, aws.environment) as call:
            old = call("packaged_template")
        before = create_stack(cloudformation, old, {})
        for name in ("GitHubSecretId", "JenkinsSecretId"):
            secrets.put_secret_value(SecretId=before[name], SecretString=json.dumps({"token": name}))
        dynamodb.put_item(TableName=before["TableName"], Item={"pk": {"S": "1001"}, "sk": {"S": "counter"}})
        stored_before, indexes_before = stored(), indexes()

        new = package(aws.client("s3"), b"", {})
        cloudformation.update_stack(
            StackName=STACK_NAME,
            TemplateBody=json.dumps(new),
            Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
        )
        eventually(lambda: not stack()["StackStatus"].endswith("IN_PROGRESS"))
        assert stack()["StackStatus"] == "UPDATE_COMPLETE"
        after = {output["OutputKey"]: output["OutputValue"] for output in stack()["Outputs"]}
        assert after.items() >= before.items()
        assert stored() == stored_before
        assert dynamodb.scan(TableName=after["SettingsTableName"])["Items"] == []
        # The emulator would allow more, but CloudFormation makes only one change of indexes in an update.
        assert indexes() ^ indexes_before == {"number"}
        old_indexes, new_indexes = (
            one["Resources"]["Table"]["Properties"]["GlobalSecondaryIndexes"] for one in (old, new)
        )
        assert new_indexes[:-1] == old_indexes
