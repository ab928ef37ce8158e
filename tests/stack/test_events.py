"""The deployed functions accept the samples in events/."""

import json

from bellpull_cli.demo.world import standins
from bellpull_cli.stack.deployment import STACK_NAME, Secrets, deployed
from bellpull_cli.stack.template import ROOT


def test_each_function_takes_its_samples() -> None:
    logs: list[str] = []
    with standins() as world:
        jenkins = {"main": {"user": world.jenkins.user, "token": world.jenkins.token}}
        secrets = Secrets({"current": "sample-secret"}, {"token": world.github.token}, jenkins)
        with deployed(world.config.encode(), secrets, log=logs.append, progress=print) as deployment:
            find = deployment.aws.client("cloudformation").describe_stack_resource
            invoke = deployment.aws.client("lambda").invoke
            for sample in sorted((ROOT / "events").glob("*.json")):
                function = sample.name.partition("-")[0]
                found = find(StackName=STACK_NAME, LogicalResourceId=function.title())["StackResourceDetail"]
                result = invoke(FunctionName=found["PhysicalResourceId"], Payload=sample.read_bytes())
                answer = result["Payload"].read()
                assert "FunctionError" not in result, (sample.name, answer)
                if function == "parser":
                    assert json.loads(answer)["statusCode"] == 202
    assert [line for line in logs if '"level":"ERROR"' in line] == []
