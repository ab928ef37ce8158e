"""Deploys the real template on the emulator, with each function's role enforced."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from bellpull import config_file

from ..errors import CannotRun
from .dashboard import DashboardFunction
from .emulator import Emulator, Log, emulator
from .network import network_from
from .package import package
from .schedules import schedules_running
from .state_folder import StateFolder
from .template import resources

STACK_NAME = "bellpull"


@dataclass(frozen=True)
class Secrets:
    """The JSON values of the stack's secrets."""

    webhook: Mapping[str, str] = field(repr=False)
    github: Mapping[str, str] = field(repr=False)
    jenkins: Mapping[str, Mapping[str, str]] = field(repr=False)
    #: The App's `client_id` and `client_secret`. The stack adds the `cookie_key`.
    dashboard: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Deployment:
    """The stack, running on the emulator."""

    aws: Emulator
    webhook_path: str
    #: None unless the configuration has `[dashboard]`.
    dashboard: DashboardFunction | None = None

    @property
    def physical_ids(self) -> dict[str, str]:
        """The name or address of each resource, by its logical id."""
        return physical_ids_of(self.aws)

    @property
    def table(self) -> str:
        """The name of the table of records."""
        return self.physical_ids["Table"]

    def deliver(self, body: bytes, headers: Mapping[str, str]) -> tuple[int, bytes]:
        """Posts a webhook to API Gateway, and returns the response's status and body."""
        return self.aws.request("POST", self.webhook_path, body, headers)


@contextmanager
def deployed(
    config: bytes,
    secrets: Secrets,
    *,
    log: Log,
    progress: Log,
    environment: Mapping[str, str] = os.environ,
    dashboard_url: str | None = None,
    state: StateFolder | None = None,
) -> Iterator[Deployment]:
    """Yields the whole stack, with its functions started and its schedule running.

    `config` is the content of bellpull.toml. Of `environment`, only the variables for a proxy, a
    certificate authority and links are read. `dashboard_url` is the origin of the server on which the caller
    mounts the dashboard. With `state`, the tables and queues are restored from that folder and kept in it.
    """
    network = network_from(environment)
    has_dashboard = "dashboard" in config_file.parse(config_file.text_of(config), "bellpull.toml")
    parameters = network.parameters | {"DashboardEndpoint": str(has_dashboard).lower()}
    progress("Starting embedded AWS")
    with emulator(enforce_iam=True, log=log, state=state) as aws:
        progress("Deploying template.yaml, with IAM enforced")
        document = package(aws.client("s3"), config, network.authorities)
        if has_dashboard and dashboard_url:
            _set_dashboard_url(document, dashboard_url)
        outputs = create_stack(aws.client("cloudformation"), document, parameters)
        put_secret = aws.client("secretsmanager").put_secret_value
        put_secret(SecretId=outputs["WebhookSecretId"], SecretString=json.dumps(secrets.webhook))
        put_secret(SecretId=outputs["GitHubSecretId"], SecretString=json.dumps(secrets.github))
        put_secret(SecretId=outputs["JenkinsSecretId"], SecretString=json.dumps(secrets.jenkins))
        dashboard = _connect_dashboard(aws, secrets.dashboard) if has_dashboard else None

        progress("Starting the parser, dispatcher, poller and reporter")
        status, problem = aws.request("POST", "/_bellpull/warm")
        if status != 200:
            raise CannotRun(f"A function did not start: {problem.decode()}")
        _turn_on_expiry(aws, document)
        if state:
            progress(f"Restoring the records from {state.file}")
            _restore(aws, document)
        with schedules_running(aws):
            url = urlsplit(outputs["WebhookUrl"])
            yield Deployment(aws, f"/_aws/execute-api/{url.netloc.partition('.')[0]}{url.path}", dashboard)


def _turn_on_expiry(aws: Emulator, document: dict[str, Any]) -> None:
    """The emulator's CloudFormation overlooks a table's time to live."""
    for logical_id, table in resources(document, "AWS::DynamoDB::Table").items():
        if expiry := table.get("TimeToLiveSpecification"):
            name = physical_ids_of(aws)[logical_id]
            aws.client("dynamodb").update_time_to_live(TableName=name, TimeToLiveSpecification=expiry)


def _restore(aws: Emulator, document: dict[str, Any]) -> None:
    """Has the emulator fill its tables and queues from the store, and journal them from now on."""
    ids = physical_ids_of(aws)
    tables = {name: ids[name] for name in resources(document, "AWS::DynamoDB::Table")}
    # A tick is good only for its own minute, and the schedule sends new ones at once.
    queues = {name: ids[name] for name in resources(document, "AWS::SQS::Queue") if name != "TicksQueue"}
    body = json.dumps({"tables": tables, "queues": queues}).encode()
    status, problem = aws.request("POST", "/_bellpull/restore", body)
    if status != 200:
        raise CannotRun(f"The records could not be restored: {problem.decode()}")


def _set_dashboard_url(document: dict[str, Any], url: str) -> None:
    """Gives the functions this address in place of the emulated API's, which no visitor can reach."""
    for function in resources(document, "AWS::Serverless::Function").values():
        variables = function["Environment"]["Variables"]
        if "BELLPULL_DASHBOARD_URL" in variables:
            variables["BELLPULL_DASHBOARD_URL"] = url


def physical_ids_of(aws: Emulator) -> dict[str, str]:
    listed = aws.client("cloudformation").describe_stack_resources(StackName=STACK_NAME)["StackResources"]
    return {resource["LogicalResourceId"]: resource["PhysicalResourceId"] for resource in listed}


def _connect_dashboard(aws: Emulator, client: Mapping[str, str]) -> DashboardFunction:
    """Adds the App's client id and secret to the dashboard's secret, and returns its function."""
    ids = physical_ids_of(aws)
    manager = aws.client("secretsmanager")
    generated = json.loads(manager.get_secret_value(SecretId=ids["DashboardSecret"])["SecretString"])
    manager.put_secret_value(
        SecretId=ids["DashboardSecret"], SecretString=json.dumps({**generated, **client})
    )
    return DashboardFunction(aws.client("lambda"), ids["DashboardFunction"])


def create_stack(
    cloudformation: Any, document: dict[str, Any], parameters: Mapping[str, str]
) -> dict[str, str]:
    """Deploys the template, waits until it is up, and returns its outputs."""
    cloudformation.create_stack(
        StackName=STACK_NAME,
        TemplateBody=json.dumps(document),
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    deadline = time.monotonic() + 60
    while True:
        (stack,) = cloudformation.describe_stacks(StackName=STACK_NAME)["Stacks"]
        if stack["StackStatus"] == "CREATE_COMPLETE":
            return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
        if stack["StackStatus"] != "CREATE_IN_PROGRESS" or time.monotonic() > deadline:
            break
        time.sleep(0.05)
    events = cloudformation.describe_stack_events(StackName=STACK_NAME)["StackEvents"]
    causes = [
        f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason')}"
        for event in events
        if event["ResourceStatus"] == "CREATE_FAILED"
    ]
    raise CannotRun("\n".join([f"template.yaml did not deploy ({stack['StackStatus']}).", *causes]))
