"""One stack's table, queues and secrets, found by their logical ids."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bellpull.aws.secrets import SecretName
from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, RecoveryCursor

from ..errors import CannotRun

_SECRETS: dict[SecretName, str] = {
    "webhook": "WebhookSecret",
    "github": "GitHubSecret",
    "jenkins": "JenkinsSecret",
}


class Resource(NamedTuple):
    kind: str
    id: str


@dataclass
class Stack:
    client: Callable[[str], Any]
    #: As CloudFormation's `DescribeStacks` gives it.
    description: Mapping[str, Any]
    resources: Mapping[str, Resource]
    #: It is a running `serve`.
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
        """Only its operator knows at which address GitHub reaches a `serve`."""
        outputs = {each["OutputKey"]: each["OutputValue"] for each in self.description.get("Outputs", ())}
        return None if self.embedded else outputs.get("WebhookUrl")

    def resource(self, logical_id: str) -> str:
        if logical_id not in self.resources:
            raise CannotRun(
                f"The stack {self.name} ({self.status}) has no {logical_id}."
                " It is not Bellpull's, or it has not been deployed in full."
            )
        return self.resources[logical_id].id

    @cached_property
    def store(self) -> Store:
        return Store(self.client("dynamodb"), self.resource("Table"), time.time)

    def repos(self, name: str | None) -> list[RepoRef]:
        """All of them, or the one that has this name in the configuration or on GitHub."""
        watches = list(self.store.partition(RecoveryCursor, RECOVERY_CURSORS))
        wanted = [
            watch
            for watch in watches
            if not name or name.lower() in (watch.configured_name, watch.repo and watch.repo.name.lower())
        ]
        if watches and not wanted:
            known = ", ".join(watch.configured_name for watch in watches)
            raise CannotRun(f"The stack knows no repository {name}. It knows {known}.")
        if repos := {watch.repo.id: watch.repo for watch in wanted if watch.repo}:
            return list(repos.values())
        raise CannotRun(
            f"The stack has not yet found {name or 'any repository'} on GitHub. It looks once a minute;"
            " if this lasts, run `bellpull doctor`."
        )

    def secret(self, name: SecretName) -> dict[str, Any]:
        """Empty if it is not set. One that cannot be read is an error, so that nothing overwrites it."""
        client, secret_id = self.client("secretsmanager"), self.resource(_SECRETS[name])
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
            SecretId=self.resource(_SECRETS[name]), SecretString=json.dumps(value)
        )
