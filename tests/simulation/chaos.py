"""A world in which any call can fail, any handler can die, and any message can go astray."""

import random
import re
from collections import Counter

import requests
from botocore.exceptions import BotoCoreError, ReadTimeoutError
from urllib3.exceptions import MaxRetryError, NewConnectionError

from bellpull.aws.store import Conflict
from bellpull.http import ServiceError
from tests.support.world import World

from .witness import Witness

#: GitHub gives up on a request after ten seconds. Jenkins, behind a proxy, may take far longer.
LATEST_COMMENT, LATEST_OTHER_WRITE = 60, 400
#: Only these can be found again by polling. A lost button press or merge group is a stated exception.
RECOVERABLE = ("issue_comment", "pull_request", "pull_request_review")
#: A multibranch build is hardest to follow when its trigger goes wrong. This is the least chance of that.
_BRANCH_TRIGGER, _BRANCH_TRIGGER_FAULTS = re.compile(r"POST /job/[^/]+/job/[^/]+/build"), 0.4


class Death(BaseException):
    """The process is gone, so no `except` clause of the product's may see it."""


class Mortal(World):
    """Handlers may die. Lambda then starts a new process, and SQS delivers the message again."""

    def __init__(self, network):
        super().__init__(network)
        self.witness = Witness(self.jenkins, self.clock)
        #: The other repository in the pool, if there is a pool.
        self.neighbour = None

    def invoke(self, handler, event):
        try:
            return super().invoke(handler, event)
        except Death:
            self.services[handler] = self.new_services()
        except (BotoCoreError, Conflict):
            pass
        return False

    def offer(self, delivery):
        try:
            return self.post_webhook(delivery)["statusCode"] < 300
        except Death:
            return False

    def bugs(self):
        return [
            one for one in self.crashes.errors if not isinstance(one, BotoCoreError | ServiceError | Conflict)
        ]


class Chaos(Mortal):
    def __init__(self, network, seed):
        super().__init__(network)
        self.seed = seed
        self.random, self._delivery_dice = self.dice("faults"), self.dice("deliveries")
        #: A pattern for the only calls, messages and webhooks that may go wrong.
        self.faults_at = ""
        #: The chance of a fault at each call. Messages and webhooks go astray a few times as often.
        self.rate = 0
        self.story = []
        #: The diary of the history that is played in this world.
        self.diary = None
        self.faults = Counter()
        self.began = self.clock()
        self._agenda = []
        self._old_index = None
        self._nested = False
        network.around = self._around

    def dice(self, purpose):
        """Each purpose has its own, so that one more call by the product does not change what people do."""
        return random.Random(f"{self.seed} {purpose}")

    def tell(self, event):
        self.story.append(f"{self.clock() - self.began:6.0f}  {event}")

    def later(self, seconds, action):
        self._agenda.append((self.clock() + seconds, action))

    def is_still(self):
        return not self._agenda and all(letter.queue == "ticks" for letter in self.mailroom.letters)

    def jump(self, seconds):
        """All the ticks that fall due in a jump would see the same, so one of them stands for the rest."""
        for tick in [letter for letter in self.mailroom.letters if letter.queue == "ticks"][1:]:
            self.mailroom.letters.remove(tick)
        super().jump(seconds)

    def upcoming(self):
        return [*super().upcoming(), *(due for due, _ in self._agenda)]

    def step(self):
        for entry in self._agenda:
            if entry[0] <= self.clock():
                self._agenda.remove(entry)
                entry[1]()
                return True
        return super().step()

    def _pick(self, what, choices, odds=1):
        if not self.rate or not re.search(self.faults_at, what) or self.random.random() >= self.rate * odds:
            return None
        fault = self.random.choice(choices)
        self.faults[fault] += 1
        self.tell(f"    ({fault}: {what[:150]})")
        return fault

    def send_webhook(self, delivery):
        recoverable = delivery.event in RECOVERABLE
        choices = [
            "webhook repeated",
            *["webhook late"] * (delivery.event != "check_run"),
            *["webhook lost"] * recoverable,
        ]
        fault = self._pick(repr(delivery), choices, odds=8)
        if fault in ("webhook repeated", "webhook late"):
            self.later(self.random.uniform(1, 150), lambda: self.outbox.append(delivery))
        if fault in (None, "webhook repeated") and not self.offer(delivery) and not recoverable:
            self.outbox.append(delivery)

    def deliver(self, ready):
        letter = self._delivery_dice.choice(ready)
        # SQS loses nothing, but for all except commands, a message is only a hint.
        choices = ["message repeated", "message late", *["message lost"] * (letter.queue != "commands")]
        fault = self._pick(f"{letter.queue} {letter.body}", choices, odds=2)
        if fault == "message lost":
            self.mailroom.letters.remove(letter)
        elif fault == "message late":
            letter.visible_at = self.clock() + self.random.uniform(1, 60)
        else:
            if fault:
                self.mailroom.repeat(letter, self.random.uniform(0, 90))
            super().deliver([letter])

    def _around(self, call):
        if self.rate and call.name == "Query" and b'"unfinished"' in call.body:
            return self._lagging(call)
        write = call.name.startswith(("POST", "PATCH", "Put", "Transact", "Update", "Send"))
        choices = ["death before", "death after", "failure", "lost answer", "another handler meanwhile"]
        if write:
            choices += ["late landing"] * 2 if call.kind == "http" else ["retried by the SDK"]
        what = re.sub(r"http://[^/]*|\?.*", "", call.name)
        odds = 4 if write and call.kind == "http" else 1
        if self.rate and _BRANCH_TRIGGER.match(what):
            odds = max(odds, _BRANCH_TRIGGER_FAULTS / self.rate)
        fault = self._pick(what, choices, odds)
        if fault == "another handler meanwhile":
            self._interleave()
        if fault != "death before":
            self._show_to_witness(call, answered=fault in (None, "another handler meanwhile"))
        if fault == "late landing":
            self._land_later(call)
        if fault in ("death after", "lost answer", "retried by the SDK"):
            call.perform()
        if fault in ("death before", "death after"):
            raise Death
        if fault in ("failure", "lost answer", "late landing"):
            return self._fail(call, sent=fault != "failure")
        return call.perform()

    def _witness_of(self, call):
        is_the_neighbours = self.neighbour and f"{self.neighbour.jenkins_url}/" in call.name
        return self.neighbour.witness if is_the_neighbours else self.witness

    def _show_to_witness(self, call, answered):
        if deed := self._witness_of(call).see(call, answered):
            self.tell(f"    (the bot {deed})")

    def _fail(self, call, sent):
        if call.kind == "aws":
            raise ReadTimeoutError(endpoint_url="emulator")
        if self.random.random() < 0.5:
            return (
                self.random.choice([500, 502, 504] if sent else [502, 503]),
                [],
                b"<html>Bad gateway</html>",
            )
        if sent:
            raise requests.ReadTimeout
        raise requests.ConnectionError(MaxRetryError(None, call.name, NewConnectionError(None, "refused")))

    def _land_later(self, call):
        latest = LATEST_COMMENT if re.search("/comments|/check-runs", call.name) else LATEST_OTHER_WRITE
        self.later(self.random.uniform(1, latest), self._witness_of(call).delayed(call))

    def _lagging(self, call):
        if not (self._old_index and self._pick("Query", ["index lags"], odds=8)):
            self._old_index = call.perform()
        return self._old_index

    def _interleave(self):
        """A tick, and all else that SQS could hand out, runs in the middle of this invocation."""
        if self._nested:
            return
        self._nested = True
        try:
            self.mailroom.add_tick()
            for _ in range(4):
                if ready := self.mailroom.ready():
                    self.deliver(ready)
        finally:
            self._nested = False
