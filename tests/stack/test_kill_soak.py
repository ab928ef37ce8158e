"""`kill -9` of a busy `serve --state-dir` at random moments. `make soak` runs this."""

import os
import random
import re
import socket
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import pytest
import requests

from bellpull_cli.demo.world import AUTHOR, standins
from bellpull_cli.stack.state_file import Entry, StateFile
from bellpull_cli.stack.state_folder import FILE_NAME, claimed
from bellpull_cli.standins.github.accounts import BOT
from tests.stack.command_line import bellpull, eventually, processes
from tests.stack.test_serve import Served, started, variables

pytestmark = pytest.mark.skipif(not os.environ.get("BELLPULL_SOAK"), reason="It takes several minutes.")

KILLS = 20


class Team(threading.Thread):
    """Opens pull requests with one run each, and ends their builds, whether Bellpull is up or not."""

    def __init__(self, world, url, seed):
        super().__init__(daemon=True)
        self.world, self.served, self.random = world, Served(world, None, url), random.Random(seed)
        self.pulls, self.results = [], {}
        self.asking, self.over = True, threading.Event()

    def run(self):
        while not self.over.wait(self.random.uniform(0, 0.4)):
            for build in self.world.jenkins.running:
                if self.random.random() < 0.1:
                    result = self.random.choice(["SUCCESS", "FAILURE"])
                    self.results[build.parameters["BOT_SHA"]] = result.lower()
                    build.finish(result)
            if self.asking and self.is_up():
                self.ask()

    def is_up(self):
        with suppress(requests.RequestException):
            return self.served.request("GET", "/healthz") == 200

    def ask(self):
        """A webhook is sent again until it is acknowledged, and never after that."""
        pull = self.world.pull.repo.open_pull(AUTHOR)
        pull.comment(AUTHOR, "/bot run")
        self.pulls.append(pull)
        delivery = self.world.github.deliveries[-1]
        while not self.over.is_set():
            with suppress(requests.RequestException):
                if self.served.deliver(delivery) == 202:
                    return
            time.sleep(0.1)


def replies(pull):
    return [comment.body for comment in list(pull.comments) if comment.author == BOT]


def test_no_kill_loses_a_command_or_repeats_one(tmp_path):
    seed = int(os.environ.get("BELLPULL_SEED") or random.randrange(10**6))
    print(f"BELLPULL_SEED={seed}")
    moments = random.Random(seed)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with standins() as world:
        world.github.limits.writes_per_minute = world.github.limits.writes_per_hour = None
        # With the search for lost webhooks failing, only the store can bring a command back.
        world.github.faults.refuse("GET .*/issues/comments")
        limits = "[github]\nwrites_per_minute = 1000\nwrites_per_hour = 60000"
        config = tmp_path / "bellpull.toml"
        config.write_text(world.config.replace("[github]", limits))
        arguments = ("serve", "--config", config, "--port", port, "--state-dir", tmp_path / "state")
        team = Team(world, f"http://127.0.0.1:{port}", seed)
        team.start()
        try:
            for kill in range(KILLS):
                with bellpull(*arguments, **variables(world)) as command:
                    command.show_output = False
                    moment, seconds = [("Starting embedded", 3), ("Restoring", 0.3), *[("Ready", 5)] * 3][
                        kill % 5
                    ]
                    command.prints(moment)
                    time.sleep(moments.uniform(0, seconds))
                    family = command.descendants()
                    command.process.kill()
                    eventually(lambda family=family: not family & processes().keys())

            team.asking = False
            with bellpull(*arguments, **variables(world)) as command:
                command.show_output = False
                command.prints("Ready")
                with bellpull(*arguments, "--port", 0, **variables(world)) as second:
                    assert second.process.wait(60) == 1
                    assert "Another `bellpull serve` is using" in second.output
                # A write that a kill left in doubt waits for its lease.
                eventually(lambda: all("completed" in "".join(replies(pull)) for pull in team.pulls), 300)
                eventually(lambda: all(pull.repo.status(pull.head).state != "pending" for pull in team.pulls))
        finally:
            team.over.set()

    builds = Counter(build.parameters["BOT_SHA"] for build in world.jenkins.builds)
    assert builds == Counter(pull.head for pull in team.pulls)
    numbers = []
    for pull in team.pulls:
        assert pull.repo.status(pull.head).state == team.results[pull.head]
        text = "".join(replies(pull))
        assert (text.count("triggered by Bot"), text.count("completed with state `")) == (1, 1)
        (number,) = set(re.findall(r"PR_Github #(\d+)", text))
        numbers.append(int(number))
    assert len(set(numbers)) == len(numbers) > KILLS
    print(f"{KILLS} kills, {len(numbers)} runs, {max(numbers) - len(numbers)} numbers left out")


def test_an_expired_item_leaves_the_store(tmp_path):
    """The emulator looks for such items once a minute."""

    def has_item():
        with closing(StateFile(tmp_path / "state" / FILE_NAME)) as store:
            return expired in store.entries("item")

    item = {"pk": {"S": "old"}, "sk": {"S": "item"}, "expires": {"N": "1"}}
    expired = Entry("item", "Table", '["old", "item"]', item)
    with claimed(tmp_path / "state") as state, closing(StateFile(state.file)) as store:
        store.write([expired])
    assert has_item()
    with standins() as world:
        (tmp_path / "bellpull.toml").write_text(world.config)
        with started(world, tmp_path / "bellpull.toml", "--state-dir", state.file.parent):
            eventually(lambda: not has_item(), 150)
