"""Lambda entry point: API Gateway's `POST /github`."""

import time
from functools import cache
from typing import Any

from bellpull import config_file
from bellpull.aws.clients import AwsClients
from bellpull.aws.queues import Queues
from bellpull.aws.secrets import StoredSecrets
from bellpull.registry import Registry

from .receive import Receiver


@cache
def _receiver() -> Receiver:
    # GitHub waits ten seconds for the response, cold start included, so each call to AWS must be short.
    aws = AwsClients(seconds=2)
    return Receiver(
        registry=Registry.from_document(config_file.read(config_file.deployed())),
        secrets=StoredSecrets(aws.client("secretsmanager"), time.time),
        queues=Queues(aws.client("sqs")),
        clock=time.time,
    )


def handle(event: dict[str, Any], context: object) -> dict[str, Any]:
    return _receiver().receive(event)
