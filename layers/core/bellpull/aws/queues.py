"""Sends messages to the stack's queues."""

import json
import os
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from bellpull.messages import Message

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

QueueName = Literal["commands", "reports", "ticks", "details"]

MAX_MESSAGE_BYTES = 1_048_576
#: SQS takes only the characters that XML allows. JSON escapes the control characters, which leaves these two.
_ESCAPES = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


class TooLarge(Exception):
    """SQS will never take this message."""


class Queues:
    """The stack's SQS queues, whose addresses come from the environment."""

    def __init__(self, client: "SQSClient", environment: Mapping[str, str] = os.environ) -> None:
        self._client = client
        self._environment = environment

    def send(self, queue: QueueName, message: Message, delay: int = 0) -> None:
        """Sends a message, or raises `TooLarge`. `delay` is in seconds, and a FIFO queue ignores it."""
        options: dict[str, Any] = {"DelaySeconds": delay} if delay else {}
        if group := message.group:
            # The id is random, or SQS would drop a deliberate second send for five minutes. Duplicates do
            # no harm, because the table records each request once.
            options = {"MessageGroupId": group, "MessageDeduplicationId": uuid.uuid4().hex}
        url = self._environment[f"BELLPULL_{queue.upper()}_QUEUE"]
        self._client.send_message(QueueUrl=url, MessageBody=_serialize(message), **options)


def _serialize(message: Message) -> str:
    text = json.dumps(message.model_dump(), ensure_ascii=False, separators=(",", ":"))
    # GitHub's JSON can hold half of a surrogate pair, which UTF-8 cannot encode, so that is replaced.
    encoded = text.translate(_ESCAPES).encode(errors="replace")
    if len(encoded) > MAX_MESSAGE_BYTES:
        raise TooLarge(f"The message takes {len(encoded):,} bytes, and a queue takes {MAX_MESSAGE_BYTES:,}.")
    return encoded.decode()
