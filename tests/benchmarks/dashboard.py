"""The dashboard's pages with 100,000 stored runs, beside 1,000.

The emulator goes through a whole index for each query, which DynamoDB does not. So a page is timed while the
emulator's answers to it are played back from memory. The two sizes take turns.
"""

import json
import math
import statistics
import time
from collections import Counter

from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RecoveryCursor
from bellpull_cli.demo.history import save_history
from dashboard import handler
from tests.support.browser import event_for
from tests.support.in_process import InProcess
from tests.support.world import JOB, World

from .calls import dollars
from .figures import Figure

FEW, MANY = 1_000, 100_000
SAMPLES = 40
DOLLARS_PER_API_REQUEST = 1e-6
NEXT_DAY = "Insights, before the day's first run"
PAGES = {
    "Runs": "",
    "Runs of one person that failed": "?by=sam&result=failed",
    "Runs, where nothing matches": "?by=nobody",
    "Runs of one pull request": "?pr=150",
    "Runs, an old page": "?before=500",
    "One run": "/runs/500",
    "Insights, 7 days": "/insights?days=7",
    "Insights, 90 days": "/insights?days=90",
    "Audit": "/audit",
    NEXT_DAY: "/insights?days=90",
}


def figures():
    with InProcess() as network:
        few, many = _world_with(network, FEW), _world_with(network, MANY)
        for page, path in PAGES.items():
            if page == NEXT_DAY:
                few.clock.now = many.clock.now = few.clock.now + 86400
            pages = [_Page(world, f"/ui/acme/engine{path}") for world in (few, many)]
            samples = [[one.seconds_to_answer() for one in pages] for _ in range(SAMPLES)]
            times = [1000 * statistics.median(side) for side in zip(*samples, strict=True)]
            sizes = [one.bytes_read / 1000 for one in pages]
            for what, unit, (at_few, at_many) in (("time", "ms", times), ("read", "kB", sizes)):
                yield Figure(f"{page}: {what} at {MANY:,} runs", at_many, unit)
                yield Figure(f"{page}: {what}, to that at {FEW:,}", at_many / at_few, "times", 1.5)
            if not path:
                yield Figure("A thousand views of the runs", 1000 * pages[1].dollars, "$")


def _world_with(network, runs):
    world = World(network)
    world.clock.now += 8 * 3600  # It is the afternoon, so that today has runs too.
    world.turn_on_dashboard()
    # The poller does not run while the pages are timed, so nothing would renew this.
    cursor = world.store.load(RecoveryCursor(configured_name="acme/engine"))
    world.store.save(cursor.replace(public_until=world.clock() + 7 * 86400))
    repo = RepoRef(id=world.repo.id, name="acme/engine")
    save_history(world.store, repo, JOB, runs, days=90, now=world.clock())
    return world


class _Page:
    def __init__(self, world, address):
        self._network, self._services, self._event = world.network, world.new_services(), event_for(address)
        self._answers = {}

    @property
    def bytes_read(self):
        return sum(len(text) for _, text in self._answers.values())

    @property
    def dollars(self):
        """The cost of one view, at the prices of `calls`. Every read is taken to be consistent."""
        read_units = sum(math.ceil(len(text) / 4096) for _, text in self._answers.values())
        used = Counter({"invocations": 1, "AWS calls": len(self._answers), "read units": read_units})
        return DOLLARS_PER_API_REQUEST + dollars(used)

    def seconds_to_answer(self):
        self._network.around = self._play_back
        self._services.clock.now += 5  # The work in hand is cached for this long.
        began = time.perf_counter()
        assert handler.handle(self._event, None, self._services)["statusCode"] == 200
        return time.perf_counter() - began

    def _play_back(self, call):
        if call.body not in self._answers:
            status, answer = call.perform()
            self._answers[call.body] = status, json.dumps(answer)
        status, text = self._answers[call.body]
        return status, json.loads(text)
