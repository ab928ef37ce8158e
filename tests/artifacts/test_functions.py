"""Each built function, on its samples, with nothing of the development environment to lean on."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import pytest
from pydantic import TypeAdapter

from bellpull.messages import DispatcherMessage
from bellpull_cli.local.samples import NAMES, WEBHOOK_SECRET, Setting, sample, setting
from bellpull_cli.stack.emulator import Emulator, emulator
from bellpull_cli.stack.storage import create_storage
from bellpull_cli.standins.github.accounts import key_pair
from bellpull_cli.standins.jenkins import Stage
from tests.artifacts.building import Function, build, running

pytestmark = pytest.mark.artifacts


@dataclass
class Rig:
    world: Setting
    aws: Emulator
    variables: dict[str, str]
    functions: dict[str, Function]

    def invoke(self, name: str) -> Any:
        function = self.functions[name.partition("-")[0]]
        answer = function.invoke(sample(name))
        assert '"level":"ERROR"' not in function.log
        return answer

    def take(self, queue: str) -> list[dict[str, Any]]:
        """Nothing else reads the queues."""
        sqs, url, bodies = self.aws.client("sqs"), self.variables[f"BELLPULL_{queue.upper()}_QUEUE"], []
        while messages := sqs.receive_message(QueueUrl=url).get("Messages"):
            sqs.delete_message(QueueUrl=url, ReceiptHandle=messages[0]["ReceiptHandle"])
            bodies.append(json.loads(messages[0]["Body"]))
        return bodies

    def starts_build(self, name: str) -> Any:
        before = len(self.world.jenkins.builds)
        self.invoke(name)
        self.invoke("poller-tick")
        assert len(self.world.jenkins.builds) == before + 1, self.functions["dispatcher"].log
        return self.world.jenkins.builds[-1]


def message(name: str) -> dict[str, Any]:
    return json.loads(sample(name)["Records"][0]["body"])


@pytest.fixture(scope="module")
def rig(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Rig]:
    folder = tmp_path_factory.mktemp("functions")
    with setting() as world, emulator() as aws, ExitStack() as processes:
        (folder / "bellpull.toml").write_text(world.config)
        artifacts = build(folder / "build", folder / "bellpull.toml")

        # As an App, so that the layer's cryptography has to work.
        private, public = key_pair()
        secrets = {
            "webhook": {"current": WEBHOOK_SECRET},
            "github": {"app_id": str(world.github.add_app(public)), "private_key": private},
            "jenkins": {"main": {"user": world.jenkins.user, "token": world.jenkins.token}},
            "dashboard": {"cookie_key": "k" * 48},
        }
        world.github.install("acme")
        variables = aws.environment | create_storage(aws.client("dynamodb"), aws.client("sqs"))
        variables["BELLPULL_DASHBOARD_URL"] = "https://dashboard.invalid"
        for name, value in secrets.items():
            aws.client("secretsmanager").create_secret(Name=name, SecretString=json.dumps(value))
            variables[f"BELLPULL_{name.upper()}_SECRET_ID"] = name
        functions = {
            name: processes.enter_context(running(artifacts, name.title(), variables))
            for name in ("parser", "dispatcher", "poller", "reporter")
        }
        functions["dashboard"] = processes.enter_context(running(artifacts, "DashboardFunction", variables))
        yield Rig(world, aws, variables, functions)


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("parser")])
def test_the_parser_enqueues_the_dispatcher_s_sample(rig: Rig, name: str) -> None:
    assert rig.invoke(name)["statusCode"] == 202
    # Some events have no time of their own, and get the time of arrival.
    (body,), expected = rig.take("commands"), message(name.replace("parser", "dispatcher"))
    read = TypeAdapter(DispatcherMessage).validate_python
    assert read(body | {"at": expected["at"]}) == read(expected)


def test_the_other_samples_play_a_pull_request_through(rig: Rig) -> None:
    github, pull = rig.world.github, rig.world.pull

    rig.invoke("dispatcher-push")
    records = rig.aws.client("dynamodb").scan(TableName=rig.variables["BELLPULL_TABLE"])["Items"]
    assert any(pull.head in record["body"]["S"] for record in records)

    github.faults.refuse("/permission")
    rig.invoke("dispatcher-comment")
    assert rig.world.jenkins.builds == []
    github.faults.clear()
    build = rig.starts_build("dispatcher-resume")
    assert pull.head in build.parameters.values()
    assert rig.take("reports")

    rig.invoke("reporter-report")
    assert "[ run ] triggered by Bot" in pull.comments[-1].body
    assert pull.repo.status(pull.head).state == "pending"

    build.finish("FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])
    rig.invoke("poller-tick")
    assert rig.take("details") == [message("poller-details")]
    rig.invoke("poller-details")
    rig.invoke("reporter-report")
    assert "**Failed stages**" in pull.comments[-1].body
    assert pull.repo.status(pull.head).state == "failure"

    for name in ("dispatcher-check-run", "dispatcher-check-suite"):
        build = rig.starts_build(name)
        assert pull.head in build.parameters.values()
        build.finish("FAILURE")
        rig.invoke("poller-tick")
        rig.functions["poller"].invoke({"Records": [{"body": json.dumps(*rig.take("details"))}]})
    assert rig.world.merge_group in rig.starts_build("dispatcher-merge-group").parameters.values()


def test_the_schedule_sends_ticks(rig: Rig) -> None:
    rig.invoke("poller-schedule")
    assert rig.take("ticks")[0]["kind"] == "tick"


def test_the_dashboard_shows_a_run_with_its_own_layer_templates_and_styles(rig: Rig) -> None:
    # The poller finds the repository, and the comment is a run whether or not it was sent before.
    rig.invoke("poller-schedule")
    rig.invoke("dispatcher-comment")
    for name in ("dashboard-repository", "dashboard-run"):
        page = rig.invoke(name)
        assert (page["statusCode"], rig.world.pull.head[:7] in page["body"]) == (200, True)
    event = sample("dashboard-run")
    event["rawPath"] = event["requestContext"]["http"]["path"] = re.search(
        r'"(/ui/[^"]+\.css)', page["body"]
    )[1]
    assert rig.functions["dashboard"].invoke(event)["statusCode"] == 200
