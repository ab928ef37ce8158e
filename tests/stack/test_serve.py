"""`bellpull serve` between the stand-ins: signed webhooks in, comments and statuses out."""

import hmac
import os
import re
import resource
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from bellpull_cli.demo.conversation import Conversation
from bellpull_cli.demo.pipeline import Ending
from bellpull_cli.demo.world import AUTHOR, MAINTAINER, World, standins
from bellpull_cli.standins.github import Delivery
from bellpull_cli.standins.github.accounts import key_pair
from tests.operations import terminal
from tests.stack.command_line import Running, bellpull, eventually, processes

# The tests that share one stack must share a process too.
shares_the_stack = pytest.mark.xdist_group("serve")


@dataclass
class Served:
    world: World
    command: Running
    url: str

    def request(self, method: str, path: str, headers=None, body=None) -> int:
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method, self.url + path, headers=headers, data=body, timeout=30
            ).status_code

    def post(self, headers, body) -> int:
        return self.request("POST", "/github", headers, body)

    def deliver(self, delivery: Delivery, form: bool = False) -> int:
        return self.post(*delivery.request(self.world.webhook_secret, form))


def variables(world: World) -> dict[str, str]:
    return {
        "BELLPULL_WEBHOOK_SECRET": world.webhook_secret,
        "BELLPULL_GITHUB_TOKEN": world.github.token,
        "BELLPULL_JENKINS_USER": world.jenkins.user,
        "BELLPULL_JENKINS_TOKEN": "overridden",
        "BELLPULL_JENKINS_MAIN_TOKEN": world.jenkins.token,
    }


@contextmanager
def started(world: World, config: Path, *options: object) -> Iterator[Served]:
    """Yields a `serve` that is ready, and that gets the world's webhooks."""
    with bellpull("serve", "--config", config, "--port", 0, *options, **variables(world)) as command:
        served = Served(world, command, command.prints(r"Ready.* (http\S+)/github")[1])
        world.github.on_delivery = served.deliver
        try:
            yield served
        finally:
            world.github.on_delivery = None


@contextmanager
def serving(folder: Path, dashboard: bool = False) -> Iterator[Served]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with standins() as world:
        config = folder / "bellpull.toml"
        config.write_text(world.config + ("[dashboard]\n" if dashboard else ""))
        url, given = f"http://127.0.0.1:{port}", variables(world)
        if dashboard:
            app = world.github.accounts.apps[
                world.github.add_app(key_pair()[1], callback_urls=[f"{url}/ui/callback"])
            ]
            given |= {
                "BELLPULL_GITHUB_CLIENT_ID": app.client_id,
                "BELLPULL_GITHUB_CLIENT_SECRET": app.client_secret,
            }
        with bellpull("serve", "--config", config, "--port", port, **given) as command:
            served = Served(world, command, url)
            command.prints("Starting embedded AWS")
            assert served.request("GET", "/healthz") == 503
            command.prints("Ready")
            assert served.request("GET", "/healthz") == 200
            yield served


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Served]:
    with serving(tmp_path_factory.mktemp("serve"), dashboard=True) as served:
        yield served


@shares_the_stack
def test_runs_supersede_each_other_and_a_kill_spares_the_skip_after_it(served: Served) -> None:
    world = served.world
    world.github.on_delivery = served.deliver
    talk = Conversation(world, print)

    talk.finish(talk.run(), Ending.FAIL)
    first = talk.run("--disable-fail-fast")
    second = talk.run("--disable-fail-fast")
    third = talk.run("--disable-fail-fast")
    talk.aborted(first)
    talk.aborted(second)
    talk.finish(third, Ending.FAIL)
    talk.status_is("failure")

    last = talk.run("--disable-fail-fast")
    kill = talk.say("/bot kill", by=MAINTAINER)
    skip = talk.say('/bot skip --comment "failures are unrelated and waived on main"', by=MAINTAINER)
    talk.acknowledged(kill)
    talk.acknowledged(skip)
    talk.aborted(last)
    talk.completed(kill, "SUCCESS", "Successfully killed previous jobs")
    talk.completed(skip, "SUCCESS", "Skipping testing", "waived on main")
    talk.status_is("success")
    talk.close()

    output = served.command.output
    assert "dispatcher: " in output
    assert not any(secret in output for secret in variables(world).values() if secret != world.jenkins.user)


@shares_the_stack
def test_only_a_rightly_signed_webhook_is_answered_and_it_may_be_a_form(served: Served) -> None:
    github, repo = served.world.github, served.world.pull.repo
    github.on_delivery = None
    pull = repo.open_pull(AUTHOR)
    pull.comment(AUTHOR, "/bot help\n\nGrüße + 100% & more")
    delivery = github.deliveries[-1]

    assert served.post(*delivery.request(None)) == 401
    assert served.post(*delivery.request("wrong")) == 401
    assert served.deliver(delivery, form=True) in range(200, 300)
    assert "reuse-pipeline" in eventually(lambda: pull.comments[1:])[0].body


@shares_the_stack
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"", 400),
        (b'{"not": "UTF-8 \xff"', 400),
        (b" " * 5_000_000, 413),
        (b" " * 11_000_000, 413),
    ],
    ids=["malformed", "empty", "binary", "too large for the parser", "too large for the gateway"],
)
def test_a_bad_body_is_refused(served: Served, body: bytes, status: int) -> None:
    signature = hmac.digest(served.world.webhook_secret.encode(), body, "sha256").hex()
    headers, _ = Delivery("issue_comment", "bad-body", {}).request(None)
    assert served.post(headers | {"X-Hub-Signature-256": f"sha256={signature}"}, body) == status


@shares_the_stack
def test_a_ping_is_welcome_and_the_emulator_is_out_of_reach(served: Served) -> None:
    headers, body = Delivery("ping", "ping", {"zen": "Keep it simple."}).request(served.world.webhook_secret)
    assert served.post(headers, iter([body[:5], body[5:]])) in range(200, 300)
    assert served.request("GET", "/_ministack/health") == 404
    assert served.request("GET", "/github") == 405


@shares_the_stack
def test_a_visitor_signs_in_to_the_dashboard_and_comes_back_to_the_page(served: Served) -> None:
    github, page = served.world.github, f"{served.url}/ui/acme/engine?pr=1"
    github.browser_user = AUTHOR
    with requests.Session() as browser:
        browser.trust_env = False
        shown = browser.get(page, timeout=30)
        assert (shown.status_code, shown.url) == (200, page)
        assert any(step.url.startswith(f"{github.url}/login/oauth/authorize") for step in shown.history)
        assert "default-src" in shown.headers["Content-Security-Policy"]
        assert browser.get(page, timeout=30).history == []

        styles = browser.get(served.url + re.search(r'"(/ui/[^"]+\.css[^"]*)', shown.text)[1], timeout=30)
        assert styles.headers["Content-Type"].startswith("text/css")
        assert browser.get(served.url, allow_redirects=False, timeout=30).headers["Location"].endswith("/ui/")
        for path in ("/ui/%2e%2e%2f_ministack/health", "/ui/no/such/page/here?Action=ListQueues"):
            assert browser.get(served.url + path, timeout=30).status_code in (400, 404)
    assert f"callback URL {served.url}/ui/callback" in served.command.output
    assert "client-secret" not in served.command.output


@pytest.fixture
def world(tmp_path: Path) -> Iterator[World]:
    with standins() as world:
        (tmp_path / "bellpull.toml").write_text(world.config)
        yield world


@contextmanager
def leaving_nothing_behind(command: Running) -> Iterator[None]:
    family = command.descendants()
    assert len(family) >= 5, "the emulator and the four functions"
    yield
    command.process.wait(60)
    if command.process.returncode == -signal.SIGKILL:
        eventually(lambda: not family & processes().keys())
    assert not family & processes().keys()
    assert command.temporary_files() == []
    assert "Traceback" not in command.output


def test_without_state_a_stop_ends_the_runs(tmp_path: Path, world: World) -> None:
    with started(world, tmp_path / "bellpull.toml") as served:
        command, talk = served.command, Conversation(world, print)
        assert "Warning: without --state-dir" in command.output
        assert served.request("GET", "/ui/") == 404
        run = talk.run()
        world.github.on_delivery = None

        with leaving_nothing_behind(command):
            # Like systemd by default, this signals every process.
            for process in (command.process.pid, *command.descendants()):
                os.kill(process, signal.SIGTERM)
            # A closed terminal brings two signals, and the second must not cut the stop short.
            command.prints("Stopping the running builds")
            command.process.send_signal(signal.SIGHUP)

        assert command.process.returncode == 0
        talk.aborted(run)
        talk.status_is("error")
        talk.close()


def test_with_state_a_restart_goes_on_after_a_kill_or_a_stop(
    tmp_path: Path, world: World, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "discovery"))
    state, talk = tmp_path / "new folder" / "état #1?", Conversation(world, print)
    arguments = (world, tmp_path / "bellpull.toml", "--state-dir", state)
    # With the search for lost webhooks failing, only the store can bring a command back.
    world.github.faults.refuse("GET .*/issues/comments")

    with started(*arguments) as served:
        assert "Warning" not in served.command.output
        first = talk.run()
        talk.status_is("pending")
        (tmp_path / "pushed.toml").write_text(f"retention_days = 100\n{world.config}")
        port = served.url.rpartition(":")[2]
        terminal.bellpull("config", "push", "--config", tmp_path / "pushed.toml", "--yes", "--serve", port)
        # The dispatcher hangs on one command, so that the next is still on the queue.
        hanging, killed = threading.Event(), threading.Event()
        world.github.faults.before("/permission", lambda: (hanging.set(), killed.wait(60)))
        second, third = talk.say("/bot kill", by=MAINTAINER), talk.say("/bot run")
        assert hanging.wait(60)
        with leaving_nothing_behind(served.command):
            served.command.process.kill()
        killed.set()

    stored = b"".join(file.read_bytes() for file in state.iterdir())
    assert not any(secret.encode() in stored for secret in (world.webhook_secret, world.github.token))
    assert world.jenkins.token.encode() not in stored
    assert {path.stat().st_mode & 0o77 for path in (state, *state.iterdir())} == {0}

    with started(*arguments) as served:
        assert "the pushed version 1 of the settings is in force" in served.command.output
        talk.aborted(first)
        talk.acknowledged(second)
        talk.completed(second, "SUCCESS", "Successfully killed")
        talk.acknowledged(third)
        eventually(lambda: world.jenkins.running)
        with leaving_nothing_behind(served.command):
            served.command.process.send_signal(signal.SIGINT)
        assert served.command.process.returncode == 0
        assert "Running builds go on" in served.command.output
    assert [build.result for build in world.jenkins.builds] == ["ABORTED", None]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process's files.")
def test_a_webhook_that_cannot_be_stored_is_not_acknowledged(tmp_path: Path, world: World) -> None:
    with started(world, tmp_path / "bellpull.toml", "--state-dir", tmp_path / "state") as served:
        command, world.github.on_delivery = served.command, None
        world.pull.comment(AUTHOR, "/bot run")
        (emulator,) = (pid for pid, parent in processes().items() if parent == command.process.pid)
        with leaving_nothing_behind(command):
            resource.prlimit(emulator, resource.RLIMIT_FSIZE, (0, 0))
            assert served.deliver(world.github.deliveries[-1]) == 502
        assert command.process.returncode == 1
        assert "Cannot write to" in command.output
        assert world.jenkins.builds == []


def test_mistakes_are_explained_before_anything_starts(tmp_path: Path) -> None:
    config = tmp_path / "bellpull.toml"

    def complaint(port: int = 0, **given: str) -> str:
        with bellpull("serve", "--config", config, "--port", port, **given) as command:
            assert command.process.wait(60) == 1
            assert "Traceback" not in command.output
            assert "Starting" not in command.output
            return command.output

    with standins() as world, socket.create_server(("127.0.0.1", 0)) as busy:
        config.write_text("pol_seconds = 1\n" + world.config)
        assert "pol_seconds" in complaint(**variables(world))

        config.write_text(world.config)
        missing = complaint()
        assert all(name in missing for name in variables(world))
        assert "Cannot listen on" in complaint(busy.getsockname()[1], **variables(world))
