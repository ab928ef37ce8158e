"""Promises of the template and the pins that no deployment would notice being broken."""

import re

import pytest

from bellpull_cli.stack.deployment import STACK_NAME, create_stack
from bellpull_cli.stack.emulator import emulator
from bellpull_cli.stack.package import package
from bellpull_cli.stack.template import ROOT, resources, template
from tests.stack.command_line import eventually


def test_no_function_outlasts_a_minute() -> None:
    default = template()["Globals"]["Function"]["Timeout"]
    functions = resources(template(), "AWS::Serverless::Function").values()
    assert max(function.get("Timeout", default) for function in functions) <= 60


def test_an_update_has_no_value_to_write_over_stored_credentials() -> None:
    secrets = resources(template(), "AWS::SecretsManager::Secret")
    for name in ("GitHubSecret", "JenkinsSecret"):
        assert not secrets[name].keys() & {"SecretString", "GenerateSecretString"}


def test_the_layer_ships_the_versions_that_are_tested() -> None:
    def pins(path: str) -> set[str]:
        return {line.split()[0] for line in (ROOT / path).read_text().splitlines()}

    assert pins("layers/core/requirements.txt") <= pins("requirements-dev.txt")


def test_a_burst_of_a_thousand_webhooks_is_admitted() -> None:
    (limits,) = template()["Globals"]["Api"]["MethodSettings"]
    assert template()["Parameters"][limits["ThrottlingBurstLimit"]["Ref"]]["Default"] >= 1000


def test_no_role_is_allowed_a_wildcard() -> None:
    for function in resources(template(), "AWS::Serverless::Function").values():
        (policy,) = function["Policies"]
        assert "*" not in str([each for each in policy["Statement"] if each["Effect"] == "Allow"])


def test_all_but_the_parser_join_the_vpc() -> None:
    functions = resources(template(), "AWS::Serverless::Function")
    assert {name for name in functions if "VpcConfig" not in functions[name]} == {"Parser"}
    assert "VpcConfig" not in template()["Globals"]["Function"]


def test_the_manual_has_every_parameter() -> None:
    manual = (ROOT / "docs/deploying.md").read_text()
    assert set(template()["Parameters"]) <= set(re.findall(r"`(\w+)`", manual))


def test_the_parameters_take_effect_and_the_table_outlives_the_stack() -> None:
    with emulator() as aws:
        cloudformation, functions = aws.client("cloudformation"), aws.client("lambda")
        document = package(aws.client("s3"), b"", {})
        with pytest.raises(cloudformation.exceptions.ClientError, match="SubnetIds needs SecurityGroupIds"):
            create_stack(cloudformation, document, {"SubnetIds": "subnet-1"})

        given = {
            "SubnetIds": "subnet-1,subnet-2",
            "SecurityGroupIds": "sg-1",
            "AlarmEmail": "ci@example.com",
            "JenkinsConcurrency": "3",
            "LogRetentionDays": "7",
            "KmsKeyArn": aws.client("kms").create_key()["KeyMetadata"]["Arn"],
        }
        outputs = create_stack(cloudformation, document, given)

        mappings = functions.list_event_source_mappings()["EventSourceMappings"]
        assert [each.get("ScalingConfig") for each in mappings].count({"MaximumConcurrency": 3}) == 3
        (subscription,) = aws.client("sns").list_subscriptions()["Subscriptions"]
        assert subscription["Endpoint"] == "ci@example.com"
        groups = aws.client("logs").describe_log_groups(logGroupNamePrefix=outputs["LogGroupName"])
        assert groups["logGroups"][0]["retentionInDays"] == 7

        cloudformation.delete_stack(StackName=STACK_NAME)
        eventually(lambda: not aws.client("sqs").list_queues().get("QueueUrls"))
        eventually(lambda: not aws.client("secretsmanager").list_secrets()["SecretList"])
        assert aws.client("dynamodb").list_tables()["TableNames"] == [outputs["TableName"]]
