"""GitHub writes and AWS calls, counted; and the monthly cost, by arithmetic."""

import json
import math
from collections import Counter

from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.in_process import InProcess
from tests.support.timed import SECONDS_PER_AWS_CALL, SECONDS_PER_HTTP_CALL
from tests.support.world import World

from .figures import Figure

#: List prices in us-east-1, in dollars for one, without any free tier.
PRICES = {
    "invocations": 0.20e-6,
    "GB-seconds": 13.3334e-6,
    "SQS requests": 0.50e-6,
    "read units": 0.125e-6,
    "write units": 0.625e-6,
    "webhooks": 3.50e-6,
    "secret reads": 5e-6,
    "log GB": 0.50,
    "stored GB-months": 0.25 + 0.20,
}
#: Assumed, since the emulator cannot tell.
LOG_BYTES_PER_INVOCATION, BUILD_HOURS = 1000, 2
#: Lambda polls each of the four queues over five connections, 20 seconds at a time.
EMPTY_POLLS_PER_HOUR = 4 * 5 * 180
HOURS, GB = 730, 0.5


class Metered(World):
    def __init__(self, network):
        self.used = Counter()
        super().__init__(network)
        network.around = self._meter

    def invoke(self, handler, event):
        self.used["invocations"] += 1
        return super().invoke(handler, event)

    def send_webhook(self, delivery):
        self.used.update(["invocations", "webhooks"])
        super().send_webhook(delivery)

    def _meter(self, call):
        answer = call.perform()
        self.used["AWS calls" if call.kind == "aws" else "HTTP calls"] += 1
        if call.name == "SendMessage":
            self.used["SQS requests"] += 3  # Sent, received and deleted.
        elif call.name == "GetSecretValue":
            self.used["secret reads"] += 1
        elif call.name in ("GetItem", "Query"):
            share = 1 if b"ConsistentRead" in call.body else 0.5
            self.used["read units"] += share * math.ceil(len(json.dumps(answer[1])) / 4096)
        elif call.kind == "aws":
            body = json.loads(call.body)
            puts = [(one["Put"], 2) for one in body.get("TransactItems", [])] or [(body, 1)]
            for put, factor in puts:
                item = put.get("Item", {})
                size = math.ceil(
                    (sum(len(key) + len(*value.values()) for key, value in item.items()) + 1) / 1024
                )
                self.used["write units"] += size * (factor + ("unfinished" in item))
        return answer

    def during(self, action):
        before, writes = self.used.copy(), len(self.github.writes)
        action()
        return self.used - before + Counter({"GitHub writes": len(self.github.writes) - writes})

    def stored_bytes(self):
        items = self.network.backstage["dynamodb"].scan(TableName=self.environment["BELLPULL_TABLE"])["Items"]
        return sum(len(key) + len(*value.values()) for item in items for key, value in item.items())


def dollars(used):
    seconds = used["AWS calls"] * SECONDS_PER_AWS_CALL + used["HTTP calls"] * SECONDS_PER_HTTP_CALL
    derived = {"GB-seconds": seconds * GB, "log GB": used["invocations"] * LOG_BYTES_PER_INVOCATION / 1e9}
    return sum(price * (dict(used) | derived).get(name, 0) for name, price in PRICES.items())


def dearest_run(world, pr):
    """After a push, it waits in the queue, runs, fails, and folds the comments of the run before."""
    pr.push()
    world.jenkins.executors = 0
    pr.say("/bot run")
    world.wait(28)
    world.jenkins.executors = None
    world.wait(20)
    tests = [Case("suite", f"test_{n}", "FAILED", "boom", stage="Test") for n in range(3)]
    world.finish(
        "FAILURE", stages=[Stage("Test", "failure"), *(Stage(f"S{n}") for n in range(13))], tests=tests
    )


def measured(as_app):
    with InProcess() as network:
        world = Metered(network)
        if as_app:
            world.become_app()
        pr = world.open_pull()
        dearest_run(world, pr)
        world.wait(600)
        idle = world.during(lambda: world.wait(3600))
        stored = world.stored_bytes()
        minute = Counter({name: amount / 60 for name, amount in idle.items()})
        run = world.during(lambda: dearest_run(world, pr)) - minute
        stored = world.stored_bytes() - stored
        pr.say("/bot run")
        world.wait(600)
        return idle, run, world.during(lambda: world.wait(3600)), stored


def figures():
    yield Figure(
        "GitHub writes for a run, with a token", measured(as_app=False)[1]["GitHub writes"], at_most=6
    )
    idle, run, busy, stored = measured(as_app=True)
    yield Figure("GitHub writes for a run, as an App", run["GitHub writes"], at_most=9)
    yield Figure("GitHub writes in an hour while a build runs", busy["GitHub writes"], at_most=0)
    for name in ("AWS calls", "invocations", "SQS requests", "read units", "write units", "HTTP calls"):
        for what, used in (("an idle hour", idle), ("an hour with a build running", busy), ("a run", run)):
            yield Figure(f"{name} in {what}", round(used[name]))
    yield Figure("Stored for a run", stored / 1000, "kB")

    at_rest = HOURS * dollars(idle + Counter({"SQS requests": EMPTY_POLLS_PER_HOUR}))
    yield Figure("A month, idle", at_rest, "$", 3)
    for per_day in (200, 2000):
        running = per_day * BUILD_HOURS / 24
        # A tick makes one more Jenkins request for each hundred builds, and reads each record from the index.
        following = busy - idle
        following["HTTP calls"] *= math.ceil(running / 100)
        following["read units"] += 360 * running * 0.5
        kept = Counter({"stored GB-months": per_day * 400 * stored / 1e9})
        month = at_rest + HOURS * dollars(following) + per_day * HOURS / 24 * dollars(run) + dollars(kept)
        yield Figure(f"A month at {per_day:,} commands a day", month, "$")
