"""1,000 commands on 200 pull requests at once, with the handlers on 16 threads."""

import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.support.world import HANDLERS

from .apart import loopback_world
from .figures import Figure

PULLS, THREADS = 200, 16
COMMANDS = ("run", "run --post-merge", "kill", "skip --comment hurry", "run")


def figures():
    with loopback_world() as world, ThreadPoolExecutor(THREADS) as pool:
        # At GitHub's real limits, the replies alone would take more than six hours.
        limits = world.github.limits
        limits.writes_per_minute = limits.writes_per_hour = limits.requests_per_hour = None
        world.limit_writes(10**6, 10**6)
        world.settle()
        own = threading.local()

        def work(letters):
            own.services = getattr(own, "services", None) or world.new_services()
            for letter in letters:
                HANDLERS[letter.queue].handle({"Records": [{"body": letter.body}]}, None, own.services)

        def drain(*queues):
            """As SQS would: a FIFO group's messages one after another, and all else side by side."""
            while world.mailroom.fetch() or (
                due := [one for one in world.mailroom.letters if one.queue in queues]
            ):
                world.mailroom.letters = [one for one in world.mailroom.letters if one.queue not in queues]
                groups = defaultdict(list)
                for letter in due:
                    groups[letter.queue, letter.group or id(letter)].append(letter)
                list(pool.map(work, groups.values()))

        pulls = [world.repo.open_pull("dana") for _ in range(PULLS)]
        world.outbox.clear()
        asked = [pull.comment("dana", f"/bot {text}") for text in COMMANDS for pull in pulls]
        world.webhooks = "lose"  # The bot's own comments.
        began = time.perf_counter()
        assert set(pool.map(lambda one: world.post_webhook(one)["statusCode"], world.outbox)) == {202}
        world.outbox.clear()
        drain("commands")
        decided = time.perf_counter() - began
        drain("commands", "details", "reports")
        answered = time.perf_counter() - began

        while world.unfinished():
            for build in world.jenkins.running:
                build.finish()
            world.tick()
        markers = Counter(
            re.findall(r"bellpull:1 (.*) -->", "".join(one.body for pull in pulls for one in pull.comments))
        )
        replies = [
            markers[f"comment-{comment.id} {post}"] for comment in asked for post in ("ack", "closing")
        ]
        builds = Counter(build.parameters["BOT_RUN_ID"] for build in world.jenkins.builds)
        passed = [build for build in world.jenkins.builds if build.result == "SUCCESS"]
        wrong = sum(world.repo.status(pull.head).state != "success" for pull in pulls) + abs(
            len(passed) - PULLS
        )
        yield Figure("Replies lost", replies.count(0), at_most=0)
        yield Figure(
            "Replies or builds doubled", sum(count > 1 for count in [*replies, *builds.values()]), at_most=0
        )
        yield Figure("Wrong final statuses or builds", wrong, at_most=0)
        yield Figure("Exceptions in handlers", len(world.crashes.errors), at_most=0)
        yield Figure("Commands decided and acted on", len(asked) / decided, "/s")
        yield Figure("The same, with all replies that are due by then", len(asked) / answered, "/s")
