"""Promises of the template and the pins that no deployment would notice being broken."""

import copy
import json
import re
from types import SimpleNamespace

import pytest
from samtranslator.translator.transform import transform

from bellpull_cli.stack.deployment import STACK_NAME, create_stack
from bellpull_cli.stack.emulator import emulator
from bellpull_cli.stack.package import package
from bellpull_cli.stack.template import ROOT, resources, template
from tests.stack.command_line import eventually

#: Names that need to be unique only within their parent, or that identify nothing.
LOCAL_NAMES = {
    ("AWS::ApiGateway::Stage", "StageName"),
    ("AWS::ApiGatewayV2::Stage", "StageName"),
    ("AWS::CloudWatch::Alarm", "MetricName"),
    ("AWS::IAM::Policy", "PolicyName"),
    ("AWS::SNS::Topic", "DisplayName"),
}


@pytest.fixture
def translated(monkeypatch: pytest.MonkeyPatch) -> dict:
    """The resources as CloudFormation gets them, with the names that SAM makes up."""
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    document = copy.deepcopy(template())
    for kind, key in (("Function", "CodeUri"), ("LayerVersion", "ContentUri")):
        for properties in resources(document, f"AWS::Serverless::{kind}").values():
            properties[key] = "s3://bucket/artifact.zip"
    return transform(document, {}, SimpleNamespace(load=dict))["Resources"]


def test_two_stacks_in_one_account_share_no_name(translated: dict) -> None:
    references = [{"Ref": logical_id} for logical_id in translated]
    names = {
        (logical_id, key): value
        for logical_id, resource in translated.items()
        for key, value in resource["Properties"].items()
        if key.endswith("Name") and (resource["Type"], key) not in LOCAL_NAMES and value not in references
    }
    assert ("CommandsQueue", "QueueName") in names
    assert {place: name for place, name in names.items() if "AWS::StackName" not in str(name)} == {}


def test_only_a_table_that_was_in_service_outlives_the_stack(translated: dict) -> None:
    policies = {name: resource.get("DeletionPolicy", "Delete") for name, resource in translated.items()}
    kept = {name: policy for name, policy in policies.items() if policy != "Delete"}
    assert kept == {"Table": "RetainExceptOnCreate", "SettingsTable": "RetainExceptOnCreate"}


def test_no_alarm_waits_for_cloudwatch_to_give_up_on_missing_data() -> None:
    alarms = resources(template(), "AWS::CloudWatch::Alarm").values()
    (silence,) = [alarm for alarm in alarms if alarm["TreatMissingData"] == "breaching"]
    ticks, watched = silence["Metrics"]
    assert ticks["MetricStat"]["Metric"]["MetricName"] == "Ticks"
    assert (ticks["ReturnData"], watched["ReturnData"]) == (False, True)
    assert watched["Expression"] == f"FILL({ticks['Id']}, 0)"
    assert ticks["MetricStat"]["Period"] * silence["EvaluationPeriods"] == 300


def test_every_layer_suits_every_architecture_and_arm64_is_the_default() -> None:
    parameter = template()["Parameters"]["Architecture"]
    assert parameter["Default"] == "arm64"
    for layer in resources(template(), "AWS::Serverless::LayerVersion").values():
        assert layer["CompatibleArchitectures"] == parameter["AllowedValues"]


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

    core, dashboard = pins("layers/core/requirements.txt"), pins("layers/dashboard/requirements.txt")
    assert core | dashboard <= pins("requirements-dev.txt")
    assert not core & dashboard


def test_the_layer_leaves_out_what_only_signing_in_from_a_terminal_needs() -> None:
    assert "awscrt" not in (ROOT / "layers/core/requirements.txt").read_text()


def test_a_burst_of_a_thousand_webhooks_is_admitted() -> None:
    (limits,) = template()["Globals"]["Api"]["MethodSettings"]
    assert template()["Parameters"][limits["ThrottlingBurstLimit"]["Ref"]]["Default"] >= 1000


def test_no_role_is_allowed_a_wildcard() -> None:
    for function in resources(template(), "AWS::Serverless::Function").values():
        (policy,) = function["Policies"]
        assert "*" not in str([each for each in policy["Statement"] if each["Effect"] == "Allow"])


def test_every_function_can_read_the_pushed_settings_and_none_can_write_them() -> None:
    for function in resources(template(), "AWS::Serverless::Function").values():
        (policy,) = function["Policies"]
        actions = [each["Action"] for each in policy["Statement"] if "SettingsTable" in str(each)]
        assert actions == ["dynamodb:Query"]


def test_all_but_the_parser_join_the_vpc() -> None:
    functions = resources(template(), "AWS::Serverless::Function")
    assert {name for name in functions if "VpcConfig" not in functions[name]} == {"Parser"}
    assert "VpcConfig" not in template()["Globals"]["Function"]


def test_the_dashboard_can_read_the_table_and_its_own_secret_and_nothing_else(translated: dict) -> None:
    role = translated["DashboardFunctionRole"]["Properties"]
    (policy,) = role["Policies"]
    *table, secret = policy["PolicyDocument"]["Statement"]
    assert set(re.findall(r"\w+:\w+", str([each["Action"] for each in table]))) == {
        "dynamodb:GetItem",
        "dynamodb:Query",
    }
    indexes = translated["Table"]["Properties"]["GlobalSecondaryIndexes"]
    assert re.findall(r"/index/(\w+)", str(table)) == [index["IndexName"] for index in indexes]
    assert secret["Action"] == "secretsmanager:GetSecretValue"
    assert secret["Resource"]["Fn::Sub"].endswith(":secret:${AWS::StackName}/dashboard-??????")
    managed = {arn.rpartition("/")[2] for arn in role["ManagedPolicyArns"]}
    assert managed == {"AWSLambdaBasicExecutionRole", "AWSLambdaVPCAccessExecutionRole"}
    assert "DashboardFunctionRole" in str(translated["NoNetworkChanges"])


def test_the_dashboard_is_throttled_and_apart_from_the_alarms_and_the_other_functions(
    translated: dict,
) -> None:
    function, stage = (translated[name]["Properties"] for name in ("DashboardFunction", "DashboardStage"))
    assert "DashboardConcurrency" in str(function["ReservedConcurrentExecutions"])
    assert stage["DefaultRouteSettings"].keys() == {"ThrottlingBurstLimit", "ThrottlingRateLimit"}
    logged = json.loads(stage["AccessLogSettings"]["Format"]).values()
    assert "$context.path" in logged
    assert "query" not in str(logged).lower()
    assert function["Environment"]["Variables"]["BELLPULL_STACK"] != {"Ref": "AWS::StackName"}
    assert "Dashboard" not in str(resources(template(), "AWS::CloudWatch::Alarm"))
    with_layer = [
        name
        for name, resource in translated.items()
        if "DashboardLayer" in str(resource["Properties"].get("Layers"))
    ]
    assert (with_layer, len(function["Layers"])) == (["DashboardFunction"], 4)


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
            "Architecture": "x86_64",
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

        # `DashboardEndpoint` was not given.
        made = cloudformation.describe_stack_resources(StackName=STACK_NAME)["StackResources"]
        assert [each["LogicalResourceId"] for each in made if "Dashboard" in each["LogicalResourceId"]] == [
            "Dashboard"
        ]
        assert "DashboardUrl" not in outputs
        assert aws.client("apigatewayv2").get_apis()["Items"] == []
        deployed = functions.list_functions()["Functions"]
        assert [each["Architectures"] for each in deployed] == [["x86_64"]] * 4
        variables = [each["Environment"]["Variables"] for each in deployed]
        assert not any("AWS_ENDPOINT_URL" in each for each in variables)
        assert {each.get("BELLPULL_DASHBOARD_URL") for each in variables} == {None, ""}

        cloudformation.delete_stack(StackName=STACK_NAME)
        eventually(lambda: not aws.client("sqs").list_queues().get("QueueUrls"))
        eventually(lambda: not aws.client("secretsmanager").list_secrets()["SecretList"])
        left = aws.client("dynamodb").list_tables()["TableNames"]
        assert set(left) == {outputs["TableName"], outputs["SettingsTableName"]}
        assert functions.list_layers()["Layers"] == []
