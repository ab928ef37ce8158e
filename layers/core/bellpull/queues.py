"""Sends messages to the stack's queues."""

import os
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from bellpull.messages import Message

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

QueueName = Literal["commands", "reports", "ticks", "details"]


class Queues:
    def __init__(self, client: "SQSClient", environment: Mapping[str, str] = os.environ) -> None:
        self._client = client
        self._environment = environment

    def send(self, queue: QueueName, message: Message, delay: int = 0) -> None:
        options: dict[str, Any] = {"DelaySeconds": delay} if delay else {}
        if group := message.group:
            # SQS would drop a deliberate second send for five minutes. The table does the deduplicating.
            options = {"MessageGroupId": group, "MessageDeduplicationId": uuid.uuid4().hex}
        url = self._environment[f"BELLPULL_{queue.upper()}_QUEUE"]
        self._client.send_message(QueueUrl=url, MessageBody=message.model_dump_json(), **options)
