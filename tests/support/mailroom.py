"""Plays Lambda's part between the emulator's queues and the handlers, on the injected clock."""

import re
from collections import Counter
from dataclasses import dataclass

from bellpull.messages import Tick
from bellpull_cli.stack.template import resources, template

_ID = re.compile(r"[!-~]{1,128}")
_COMMANDS = resources(template(), "AWS::SQS::Queue")["CommandsQueue"]
VISIBILITY = _COMMANDS["VisibilityTimeout"]
MAX_RECEIVES = _COMMANDS["RedrivePolicy"]["maxReceiveCount"]


@dataclass(eq=False)
class Letter:
    queue: str
    body: str
    group: str | None
    visible_at: float
    receives: int = 0


class Mailroom:
    def __init__(self, network, environment, clock):
        self.sqs = network.backstage["sqs"]
        self.clock = clock
        self.letters = []
        self.dead = []
        self._names = {url: key.split("_")[1].lower() for key, url in environment.items() if "QUEUE" in key}
        self._written = []
        self._delays = {}
        events = network.clients["sqs"].meta.events
        events.register("provide-client-params.sqs.SendMessage", self._sending)
        network.callback(events.unregister, "provide-client-params.sqs.SendMessage", self._sending)

    def _sending(self, params, **_):
        fifo = params["QueueUrl"].endswith(".fifo")
        # The emulator accepts ids that SQS would not.
        assert all(_ID.fullmatch(params[key]) for key in ("MessageGroupId", "MessageDeduplicationId") if fifo)
        assert not (fifo and "DelaySeconds" in params)
        # The emulator would delay it by the wall clock.
        if delay := params.pop("DelaySeconds", 0):
            self._delays[params["MessageBody"]] = delay
        self._written.append(params["QueueUrl"])

    def fetch(self):
        written, self._written = Counter(self._written), []
        for url, expected in written.items():
            while expected > 0 and (batch := self._receive(url)):
                expected -= len(batch)
                for message in batch:
                    group = message.get("Attributes", {}).get("MessageGroupId")
                    due = self.clock() + self._delays.pop(message["Body"], 0)
                    self.letters.append(Letter(self._names[url], message["Body"], group, due))

    def _receive(self, url):
        options = {"MaxNumberOfMessages": 10, "MessageSystemAttributeNames": ["MessageGroupId"]}
        batch = self.sqs.receive_message(QueueUrl=url, **options).get("Messages", [])
        if batch:
            entries = [{"Id": str(n), "ReceiptHandle": one["ReceiptHandle"]} for n, one in enumerate(batch)]
            self.sqs.delete_message_batch(QueueUrl=url, Entries=entries)
        return batch

    def ready(self):
        """Those that SQS could hand out now: visible, and first in their group."""
        self.fetch()
        groups, ready = set(), []
        for letter in self.letters:
            if (letter.queue, letter.group) not in groups and letter.visible_at <= self.clock():
                ready.append(letter)
            if letter.group:
                groups.add((letter.queue, letter.group))
        return ready

    def repeat(self, letter, delay):
        self.letters.append(Letter(letter.queue, letter.body, letter.group, self.clock() + delay))

    def add_tick(self):
        self.letters.append(Letter("ticks", Tick(due=self.clock()).model_dump_json(), None, self.clock()))

    def deliver(self, letter, invoke):
        """`invoke` says whether the function succeeded."""
        letter.receives += 1
        letter.visible_at = self.clock() + VISIBILITY
        succeeded = invoke({"Records": [{"body": letter.body}]})
        if succeeded or letter.queue == "ticks" or letter.receives >= MAX_RECEIVES:
            self.letters.remove(letter)
            if not succeeded and letter.queue != "ticks":
                self.dead.append(letter)
