"""`bellpull redrive`: puts dead letters back on the queues that they came from."""

from contextlib import suppress
from typing import Any, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from .stack import Stack

QUEUES = ("commands", "reports", "details")
_WAITING = "ApproximateNumberOfMessages"
_HELD = "ApproximateNumberOfMessagesNotVisible"


class DeadLetterCount(NamedTuple):
    waiting: int
    #: Some reader has received these, so they are invisible for the moment.
    held: int


def dead_letters(stack: Stack, queue: str) -> DeadLetterCount:
    counts = stack.client("sqs").get_queue_attributes(
        QueueUrl=stack.resource(f"{queue.title()}DeadLetters"), AttributeNames=[_WAITING, _HELD]
    )["Attributes"]
    return DeadLetterCount(waiting=int(counts[_WAITING]), held=int(counts[_HELD]))


def redrive(stack: Stack, queue: str) -> int:
    """Moves one queue's dead letters back onto it, and returns how many it moved.

    Each is deleted only after it is sent, so an interruption can repeat a message but cannot lose one. The
    table makes a repeat harmless.
    """
    sqs = stack.client("sqs")
    dead_letter_url = stack.resource(f"{queue.title()}DeadLetters")
    queue_url = stack.resource(f"{queue.title()}Queue")
    moved = 0
    while letters := _receive(sqs, dead_letter_url):
        try:
            while letters:
                _send(sqs, queue_url, letters[0])
                sqs.delete_message(QueueUrl=dead_letter_url, ReceiptHandle=letters[0]["ReceiptHandle"])
                letters.pop(0)
                moved += 1
        finally:
            # The messages that were not moved become visible at once, so that a second try finds them.
            with suppress(BotoCoreError, ClientError):
                for letter in letters:
                    sqs.change_message_visibility(
                        QueueUrl=dead_letter_url, ReceiptHandle=letter["ReceiptHandle"], VisibilityTimeout=0
                    )
    return moved


def _receive(sqs: Any, url: str) -> list[dict[str, Any]]:
    # Without a wait, SQS asks only some of its servers, and can miss messages.
    response = sqs.receive_message(
        QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=1, VisibilityTimeout=60, AttributeNames=["All"]
    )
    return list(response.get("Messages", ()))


def _send(sqs: Any, url: str, letter: dict[str, Any]) -> None:
    fifo = {}
    if url.endswith(".fifo"):
        group = letter["Attributes"]["MessageGroupId"]
        # The deduplication id is new, since SQS would drop the message if it remembered the first id.
        fifo = {"MessageGroupId": group, "MessageDeduplicationId": f"redrive-{letter['MessageId']}"}
    sqs.send_message(QueueUrl=url, MessageBody=letter["Body"], **fifo)
