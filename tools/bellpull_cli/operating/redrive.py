"""`bellpull redrive`: puts dead letters back on the queues that they came from."""

from contextlib import suppress
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from .stack import Stack

QUEUES = ("commands", "reports", "details")
_WAITING, _HELD = "ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"


def dead_letters(stack: Stack, queue: str) -> tuple[int, int]:
    """How many wait, and how many some reader is holding."""
    counts = stack.client("sqs").get_queue_attributes(
        QueueUrl=stack.resource(f"{queue.title()}DeadLetters"), AttributeNames=[_WAITING, _HELD]
    )["Attributes"]
    return int(counts[_WAITING]), int(counts[_HELD])


def redrive(stack: Stack, queue: str) -> int:
    """Returns how many it moved.

    Each is deleted only after it is sent, so an interruption can repeat one but lose none,
    and the table makes a repeat harmless.
    """
    sqs, moved = stack.client("sqs"), 0
    dead, live = (stack.resource(f"{queue.title()}{end}") for end in ("DeadLetters", "Queue"))
    while letters := _receive(sqs, dead):
        try:
            while letters:
                _send(sqs, live, letters[0])
                sqs.delete_message(QueueUrl=dead, ReceiptHandle=letters[0]["ReceiptHandle"])
                letters.pop(0)
                moved += 1
        finally:
            # What was not moved is shown again at once, so that a second try finds it.
            with suppress(BotoCoreError, ClientError):
                for letter in letters:
                    sqs.change_message_visibility(
                        QueueUrl=dead, ReceiptHandle=letter["ReceiptHandle"], VisibilityTimeout=0
                    )
    return moved


def _receive(sqs: Any, url: str) -> list[dict[str, Any]]:
    # Without a wait, SQS asks only some of its servers, and can miss messages.
    answer = sqs.receive_message(
        QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=1, VisibilityTimeout=60, AttributeNames=["All"]
    )
    return list(answer.get("Messages", ()))


def _send(sqs: Any, url: str, letter: dict[str, Any]) -> None:
    fifo = {}
    if url.endswith(".fifo"):
        group = letter["Attributes"]["MessageGroupId"]
        # Not the id that it first had, which SQS might still remember, and drop it for.
        fifo = {"MessageGroupId": group, "MessageDeduplicationId": f"redrive-{letter['MessageId']}"}
    sqs.send_message(QueueUrl=url, MessageBody=letter["Body"], **fifo)
