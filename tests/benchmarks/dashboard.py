"""The dashboard's pages with 100,000 stored runs, beside 1,000.

The emulator goes through a whole index for each query, which DynamoDB does not. So a page is timed while the
emulator's answers to it are played back from memory, and the answers' bytes are counted.
"""

import json
import statistics
import time

from bellpull.messages import RepoRef
from bellpull_cli.demo.history import save_history
from dashboard import handler
from tests.support.browser import event_for
from tests.support.in_process import InProcess
from tests.support.world import JOB, World

from .figures import Figure

FEW, MANY = 1_000, 100_000
SAMPLES = 40
PAGES = {
    "Runs": "",
    "Runs of one person that failed": "?by=sam&result=failed",
    "Runs, with a filter that nothing matches": "?by=nobody",
    "Runs of one pull request": "?pr=150",
    "Runs, an old page": "?before=500",
    "One run": "/runs/500",
    "Insights, 7 days": "/insights?days=7",
    "Insights, 90 days": "/insights?days=90",
    "Audit": "/audit",
}


def figures():
    few, many = _measure(FEW), _measure(MANY)
    for page in PAGES:
        for index, (what, unit, scale) in enumerate((("time", "ms", 1000), ("bytes read", "kB", 0.001))):
            yield Figure(f"{page}: {what} at {MANY:,} runs", many[page][index] * scale, unit)
            yield Figure(
                f"{page}: {what}, to that at {FEW:,}", many[page][index] / few[page][index], "times", 1.5
            )


def _measure(runs):
    with InProcess() as network:
        world = World(network)
        world.clock.now += 8 * 3600  # It is the afternoon, so that today has runs too.
        world.turn_on_dashboard()
        repo = RepoRef(id=world.repo.id, name="acme/engine")
        save_history(world.store, repo, JOB, runs, days=90, now=world.clock())
        return {page: _time_and_bytes(world, f"/ui/acme/engine{path}") for page, path in PAGES.items()}


def _time_and_bytes(world, address):
    answers, services = {}, world.new_services()

    def play_back(call):
        if call.body not in answers:
            status, answer = call.perform()
            answers[call.body] = status, json.dumps(answer)
        status, text = answers[call.body]
        return status, json.loads(text)

    def seconds_to_answer():
        began = time.perf_counter()
        assert handler.handle(event_for(address), None, services)["statusCode"] == 200
        return time.perf_counter() - began

    world.network.around = play_back
    seconds_to_answer()
    seconds = statistics.median(seconds_to_answer() for _ in range(SAMPLES))
    return seconds, sum(len(text) for _, text in answers.values())
