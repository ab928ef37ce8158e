"""The deployed functions accept the samples in events/."""

import json
from typing import get_args

from bellpull.messages import DispatcherMessage, PollerMessage, SyncGitHub
from bellpull_cli.local.samples import NAMES, WEBHOOK_SECRET, sample, setting
from bellpull_cli.stack.deployment import Secrets, deployed
from bellpull_cli.stack.template import resources, template
from parser.webhooks import WEBHOOKS


def test_each_function_takes_its_samples() -> None:
    logs: list[str] = []
    with setting() as world:
        jenkins = {"main": {"user": world.jenkins.user, "token": world.jenkins.token}}
        secrets = Secrets({"current": WEBHOOK_SECRET}, {"token": world.github.token}, jenkins)
        with deployed(
            world.config.encode(),
            secrets,
            log=logs.append,
            progress=print,
            environment={},
        ) as stack:
            client = stack.aws.client("lambda")
            listed = client.list_functions()["Functions"]
            functions = {each["Handler"].partition(".")[0]: each["FunctionName"] for each in listed}
            # The dashboard comes last, to show the run that the others make.
            for name in sorted(NAMES, key=lambda name: name.startswith("dashboard")):
                function = name.partition("-")[0]
                result = client.invoke(FunctionName=functions[function], Payload=json.dumps(sample(name)))
                payload = result["Payload"].read()
                assert "FunctionError" not in result, (name, payload)
                if function == "parser":
                    assert json.loads(payload)["statusCode"] == 202
                if function == "dashboard":
                    assert json.loads(payload)["statusCode"] == 200, (name, payload)

            (api,) = stack.aws.client("apigatewayv2").get_apis()["Items"]
            status, page = stack.aws.request(
                "GET", f"/_aws/execute-api/{api['ApiId']}/$default/ui/acme/engine"
            )
            assert (status, b"acme/engine" in page) == (200, True)
    assert [line for line in logs if '"level":"ERROR"' in line] == []


def test_every_webhook_and_message_has_a_sample() -> None:
    events = [sample(name) for name in NAMES]
    webhooks = [sample(name) for name in NAMES if name.startswith("parser")]
    assert {event["headers"]["X-GitHub-Event"] for event in webhooks} == set(WEBHOOKS)
    messages = [SyncGitHub, *get_args(get_args(DispatcherMessage)[0]), *get_args(get_args(PollerMessage)[0])]
    sampled = {json.loads(record["body"])["kind"] for event in events for record in event.get("Records", [])}
    assert sampled == {message.model_fields["kind"].default for message in messages}


def test_the_environment_file_has_every_variable_that_sam_cannot_work_out() -> None:
    functions = resources(template(), "AWS::Serverless::Function").values()
    needed = {
        name
        for function in [template()["Globals"]["Function"], *functions]
        for name, value in function["Environment"]["Variables"].items()
        if value.get("Ref") not in (*template()["Parameters"], "AWS::NoValue")
    }
    assert set(sample("env")["Parameters"]) == needed
