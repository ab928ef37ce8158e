"""The template on embedded AWS, with functions that run only when they are told to."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..errors import CannotRun
from ..stack.deployment import create_stack, physical_ids_of
from ..stack.emulator import Emulator, emulator
from ..stack.package import package
from ..stack.template import resources, template
from ..standins.github.accounts import key_pair
from .samples import WEBHOOK_SECRET, Setting, sample

#: Each function's logical id, by the name of its package, which is also how its samples' names begin.
FUNCTIONS = {
    properties["Handler"].partition(".")[0]: logical_id
    for logical_id, properties in resources(template(), "AWS::Serverless::Function").items()
}
#: The function that reads each queue. Ticks are left out, since they are due only in the coming minute.
_READERS = {"commands": "dispatcher", "details": "poller", "reports": "reporter"}


@dataclass(frozen=True)
class IdleStack:
    """No schedule fires, and messages stay in their queues."""

    aws: Emulator
    #: The name of each resource on the emulator, by logical id.
    ids: dict[str, str]

    def variables(self, logical_id: str) -> dict[str, str]:
        """Returns the environment variables that CloudFormation gave the function."""
        function = self.aws.client("lambda").get_function_configuration(FunctionName=self.ids[logical_id])
        return dict(function["Environment"]["Variables"])

    def play(self, *names: str) -> None:
        """Runs each sample through its function on the emulator."""
        for name in names:
            self._invoke(name.partition("-")[0], sample(name))

    def take(self, queue: str) -> list[str]:
        """Empties a queue of all but its delayed messages, and returns their bodies."""
        sqs, url, bodies = self.aws.client("sqs"), self.ids[f"{queue.title()}Queue"], []
        while messages := sqs.receive_message(QueueUrl=url).get("Messages"):
            sqs.delete_message(QueueUrl=url, ReceiptHandle=messages[0]["ReceiptHandle"])
            bodies.append(messages[0]["Body"])
        return bodies

    def take_all(self) -> list[tuple[str, str]]:
        """Empties the queues, and returns the queue and the body of each message."""
        return [(queue, body) for queue in (*_READERS, "ticks") for body in self.take(queue)]

    def deliver(self, messages: list[tuple[str, str]]) -> None:
        """Hands the messages to their functions, and then those that follow from them."""
        while messages := [(queue, body) for queue, body in messages if queue in _READERS]:
            for queue, body in messages:
                self._invoke(_READERS[queue], {"Records": [{"body": body}]})
            messages = self.take_all()

    def _invoke(self, function: str, event: dict[str, Any]) -> None:
        name = self.ids[FUNCTIONS[function]]
        result = self.aws.client("lambda").invoke(FunctionName=name, Payload=json.dumps(event))
        if "FunctionError" in result:
            raise CannotRun(f"The {function} failed on embedded AWS: {result['Payload'].read().decode()}")


@contextmanager
def idle_stack(world: Setting) -> Iterator[IdleStack]:
    """Yields the stack, with the stand-ins' credentials. It is a GitHub App, so that it has check runs."""
    with emulator(log=_print_errors) as aws:
        cloudformation, functions = aws.client("cloudformation"), aws.client("lambda")
        document = package(aws.client("s3"), world.config.encode(), {})
        create_stack(cloudformation, document, {"DashboardEndpoint": "true"})
        for mapping in functions.list_event_source_mappings()["EventSourceMappings"]:
            functions.delete_event_source_mapping(UUID=mapping["UUID"])
        ids = physical_ids_of(aws)

        private_key, public_key = key_pair()
        secrets = {
            "WebhookSecret": {"current": WEBHOOK_SECRET},
            "GitHubSecret": {"app_id": str(world.github.add_app(public_key)), "private_key": private_key},
            "JenkinsSecret": {"main": {"user": world.jenkins.user, "token": world.jenkins.token}},
        }
        world.github.install("acme")
        manager = aws.client("secretsmanager")
        for secret, value in secrets.items():
            manager.put_secret_value(SecretId=ids[secret], SecretString=json.dumps(value))
        yield IdleStack(aws, ids)


def _print_errors(line: str) -> None:
    if '"level":"ERROR"' in line:
        print(line)
