"""Lambda entry point: API Gateway's `POST /github`."""

import os
import time
from functools import cache
from typing import Any

from bellpull import config_file
from bellpull.aws.clients import AwsClients
from bellpull.aws.queues import Queues
from bellpull.aws.secrets import StoredSecrets
from bellpull.aws.settings_table import SettingsTable
from bellpull.registry import Registry

from .receive import Receiver


@cache
def _aws() -> AwsClients:
    # GitHub waits ten seconds for the response, cold start included, so each call to AWS must be short.
    return AwsClients(seconds=2)


@cache
def _settings_table() -> SettingsTable | None:
    """Most webhooks are for a repository of the deployed file, so this client is made only when needed."""
    name = os.environ.get("BELLPULL_SETTINGS_TABLE")
    return SettingsTable(_aws().client("dynamodb"), name) if name else None


def _was_config_pushed() -> bool:
    table = _settings_table()
    return table is not None and table.has_versions()


@cache
def _receiver() -> Receiver:
    aws = _aws()
    return Receiver(
        registry=Registry.from_document(config_file.read(config_file.deployed())),
        secrets=StoredSecrets(aws.client("secretsmanager"), time.time),
        queues=Queues(aws.client("sqs")),
        clock=time.time,
        was_config_pushed=_was_config_pushed,
    )


def handle(event: dict[str, Any], context: object) -> dict[str, Any]:
    return _receiver().receive(event)
