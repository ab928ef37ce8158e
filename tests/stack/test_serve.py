"""`bellpull serve` between the stand-ins: signed webhooks in, comments and statuses out."""

import hmac
import re
import signal
import socket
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_a_signal_leaves_nothing_behind(tmp_path: Path, number: signal.Signals) -> None:
    with serving(tmp_path) as served:
        command = served.command
        family = command.descendants()
        assert len(family) >= 5, "the emulator and the four functions"
        assert served.request("GET", "/ui/") == 404

        command.process.send_signal(number)

        if number == signal.SIGKILL:
            eventually(lambda: not family & processes().keys())
        else:
            assert command.process.wait(60) == 0
        assert not family & processes().keys()
        assert command.temporary_files() == []
        assert "Traceback" not in command.output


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
