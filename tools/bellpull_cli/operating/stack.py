"""One stack's table, queues and secrets, found by their logical ids."""

import getpass
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bellpull.aws.secrets import SecretName
from bellpull.aws.settings_table import SettingsTable
from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, RecoveryCursor
from bellpull.records.repo_directory import DIRECTORIES, RepoDirectory

from ..errors import CannotRun
from .output import first_few

_SECRET_LOGICAL_IDS: dict[SecretName, str] = {
    "webhook": "WebhookSecret",
    "github": "GitHubSecret",
    "jenkins": "JenkinsSecret",
    "dashboard": "DashboardSecret",
}


class Resource(NamedTuple):
    """A deployed resource's CloudFormation type and physical id."""

    kind: str
    id: str


@dataclass
class Stack:
    """A deployed stack, reached with the operator's own credentials."""

    #: Returns the boto3 client for a service.
    client: Callable[[str], Any]
    #: The stack's entry in the response to CloudFormation's `DescribeStacks`.
    description: Mapping[str, Any]
    resources: Mapping[str, Resource]
    #: Whether it runs on the emulator of a `serve`, and not on AWS.
    embedded: bool = False

    @property
    def name(self) -> str:
        return str(self.description["StackName"])

    @property
    def status(self) -> str:
        return str(self.description["StackStatus"])

    @property
    def parameters(self) -> dict[str, str]:
        return {
            each["ParameterKey"]: each["ParameterValue"] for each in self.description.get("Parameters", ())
        }

    @property
    def webhook_url(self) -> str | None:
        """Returns None for a `serve`, since only its operator knows at which address GitHub reaches it."""
        return self._address("WebhookUrl")

    @property
    def dashboard_url(self) -> str | None:
        """Returns the origin of the dashboard's endpoint, or None for a `serve` or a stack without one."""
        return self._address("DashboardUrl")

    def _address(self, output: str) -> str | None:
        outputs = {each["OutputKey"]: each["OutputValue"] for each in self.description.get("Outputs", ())}
        return None if self.embedded else outputs.get(output)

    def resource(self, logical_id: str) -> str:
        """Returns the resource's physical id."""
        if logical_id not in self.resources:
            raise CannotRun(
                f"The stack {self.name} ({self.status}) has no {logical_id}."
                " It is not Bellpull's, or it has not been deployed in full."
            )
        return self.resources[logical_id].id

    @property
    def config_layer(self) -> str:
        """The ARN of the layer that holds the deployed configuration."""
        # SAM appends a hash of the content to a layer's logical id.
        return self.resource(
            next((name for name in self.resources if name.startswith("ConfigLayer")), "ConfigLayer")
        )

    @cached_property
    def store(self) -> Store:
        return Store(self.client("dynamodb"), self.resource("Table"), time.time)

    @cached_property
    def settings_table(self) -> SettingsTable | None:
        """Returns None for a stack of the first release, which has none."""
        table = self.resources.get("SettingsTable")
        return SettingsTable(self.client("dynamodb"), table.id) if table else None

    @cached_property
    def operator(self) -> str:
        """Who is giving the command, for the audit."""
        return getpass.getuser() if self.embedded else str(self.client("sts").get_caller_identity()["Arn"])

    def repos(self, name: str | None) -> list[RepoRef]:
        """Returns all repositories, or the one that has this name in the configuration or on GitHub."""
        # The poller keeps a cursor for each exact name and a directory for each wildcard, with GitHub's ids.
        cursors = list(self.store.partition(RecoveryCursor, RECOVERY_CURSORS))
        directories = self.store.partition(RepoDirectory, DIRECTORIES)
        listed = [directory.ref(repo) for directory in directories for repo in directory.repos]
        named = [cursor.repo for cursor in cursors if not name or cursor.is_named(name)]
        wanted = [*named, *(repo for repo in listed if not name or repo.name.lower() == name.lower())]
        if (cursors or listed) and not wanted:
            known = [*(cursor.configured_name for cursor in cursors), *(repo.name for repo in listed)]
            raise CannotRun(f"The stack knows no repository {name}. It knows {first_few(known, 20)}.")
        if repos := {repo.id: repo for repo in wanted if repo}:
            return list(repos.values())
        raise CannotRun(
            f"The stack has not yet found {name or 'any repository'} on GitHub. It looks once a minute;"
            " if this lasts, run `bellpull doctor`."
        )

    def secret(self, name: SecretName) -> dict[str, Any]:
        """Returns the secret's value, which is empty if it was never set.

        A value that cannot be read raises `CannotRun`, so that nothing overwrites it.
        """
        client = self.client("secretsmanager")
        secret_id = self.resource(_SECRET_LOGICAL_IDS[name])
        try:
            value = json.loads(client.get_secret_value(SecretId=secret_id).get("SecretString") or "{}")
        except client.exceptions.ResourceNotFoundException:
            return {}
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise CannotRun(
                f"The secret {secret_id} is not a JSON object. Correct it in Secrets Manager,"
                " or set it to {} and run `bellpull setup`."
            )
        return value

    def store_secret(self, name: SecretName, value: Mapping[str, Any]) -> None:
        self.client("secretsmanager").put_secret_value(
            SecretId=self.resource(_SECRET_LOGICAL_IDS[name]), SecretString=json.dumps(value)
        )
