"""`setup`, with the test playing the operator's browser."""

import html
import json
import re
import webbrowser
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
import typer
from botocore.exceptions import ClientError

from bellpull.github.web_flow import web_url
from bellpull_cli.operating import private_files
from bellpull_cli.standins.github.accounts import key_pair
from tests.operations.terminal import WEBHOOK_URL
from tests.support.world import WEBHOOK_SECRET


class Browser:
    def __init__(self, github):
        self.github = github

    def accept(self, page):
        """Renames the App and presses GitHub's button. Returns the address that GitHub redirects to."""
        self.action = html.unescape(re.search('action="(.*?)"', page)[1])
        self.manifest = json.loads(html.unescape(re.search('value="(.*?)"', page)[1]))
        self.code = self.github.offer_manifest(self.manifest | {"name": "bellpull"})
        (state,) = parse_qs(urlsplit(self.action).query)["state"]
        return f"{self.manifest['redirect_url']}?code={self.code}&state={state}"

    def open(self, url):
        assert urlsplit(url).hostname == "127.0.0.1"
        back = self.accept(requests.get(url, timeout=10).text)
        assert requests.get(url[:-1], timeout=10).status_code == 404
        assert requests.get(back.replace(self.code, "f" * 40) + "é", timeout=10).status_code == 400
        return requests.get(back, timeout=10).ok


@pytest.fixture
def browser(operator, world, monkeypatch):
    browser = Browser(world.github)
    monkeypatch.setattr(webbrowser, "open", browser.open)
    world.store_secret("github", {})
    return browser


def the_app(world):
    (app,) = world.github.accounts.apps.values()
    return app


def test_from_nothing_to_a_run_with_just_the_manifests_permissions(operator, world, browser):
    world.store_secret("jenkins", {})
    typed = f"bellpull\nwrong\nbellpull\n{world.jenkins.password}\nbellpull\n{world.jenkins.token}\n"
    said = operator.run("setup", operator.config(), typed=typed)

    assert browser.action.startswith(f"{world.github.url}/organizations/acme/settings/apps/new?state=")
    assert not browser.manifest["public"]
    writes = {name for name, level in the_app(world).permissions.items() if level == "write"}
    assert writes == {"checks", "pull_requests", "statuses"}
    assert "members" not in the_app(world).permissions
    assert the_app(world).hook_config["secret"] == operator.stack.secret("webhook")["current"]
    assert all(text in said for text in ("(401)", "Use an API token", "/installations/new"))
    assert not any(text in said for text in ("PRIVATE", WEBHOOK_SECRET, world.jenkins.token, browser.code))
    assert list(private_files.folder().iterdir()) == []

    world.github.install("acme")
    world.cold_start()
    pr = world.open_pull()
    pr.run()
    pr.push()
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline")
    assert (pr.state, len(world.repo.check_runs)) == ("success", 1)
    operator.run("doctor", operator.config())


def test_a_rerun_asks_only_for_what_is_missing(operator, world):
    before = {name: operator.stack.secret(name) for name in ("webhook", "github", "jenkins")}
    config = operator.config('server = "main"', more=f'[jenkins.gpu]\nurl = "{world.jenkins_url}"')
    assert "is kept" in operator.run("setup", config, typed=f"bellpull\n{world.jenkins.token}\n")
    before["jenkins"]["gpu"] = before["jenkins"]["main"]
    assert {name: operator.stack.secret(name) for name in before} == before

    operator.run("setup", config, "--replace-jenkins", "gpu", typed="x\ny\n" * 3, status=1)
    assert operator.stack.secret("jenkins") == before["jenkins"]


def test_a_jenkins_out_of_reach_is_stored_only_on_request(operator, world):
    world.jenkins.go_down()
    arguments = ("setup", operator.config(), "--replace-jenkins", "main")
    operator.run(*arguments, typed="bot\nnew\nn\n", status=1)
    assert operator.stack.secret("jenkins")["main"]["token"] == world.jenkins.token
    operator.run(*arguments, typed="bot\nnew\ny\n")
    assert operator.stack.secret("jenkins")["main"] == {"user": "bot", "token": "new"}


def test_the_key_survives_a_failure_to_store_it(operator, world, browser, monkeypatch):
    def refuse(**_):
        raise ClientError({"Error": {"Code": "AccessDenied", "Message": "no"}}, "PutSecretValue")

    with monkeypatch.context() as patch:
        patch.setattr(operator.client("secretsmanager"), "put_secret_value", refuse)
        said = operator.run("setup", operator.config(), status=1)
    (kept,) = private_files.folder().iterdir()
    assert str(kept) in said
    assert "PRIVATE" not in said
    assert kept.stat().st_mode & 0o777 == 0o600

    world.github.faults.refuse("PATCH /app/hook/config", times=1)
    operator.run("setup", operator.config(), status=1)
    operator.run("setup", operator.config())
    assert operator.stack.secret("github") == {"app_id": str(the_app(world).id), "private_key": key_pair()[0]}
    assert the_app(world).hook_config["secret"] == WEBHOOK_SECRET
    assert not kept.exists()


def test_a_working_token_stays_until_the_app_that_replaces_it_is_installed(operator, world, browser):
    world.store_secret("github", {"token": world.github.token})
    assert "stay in use" in operator.run("setup", operator.config(), "--replace-github", status=1)
    assert "token" in operator.stack.secret("github")
    world.github.install("acme")
    operator.run("setup", operator.config())
    assert "app_id" in operator.stack.secret("github")


def test_pasting_on_enterprise_server_for_a_personal_account(operator, world, browser, monkeypatch):
    def answers():
        address = browser.accept((private_files.folder() / "create-app.html").read_text())
        yield address + "x"
        yield address

    pasted = answers()
    monkeypatch.setattr(typer, "prompt", lambda *_, hide_input: next(pasted))
    config = operator.config('access.skip.teams = ["leads"]', api_path="/api/v3")
    assert "from another setup" in operator.run("setup", config, "--no-browser", "--personal")
    assert browser.action.startswith(f"{world.github.url}/settings/apps/new?")
    assert the_app(world).permissions["members"] == "read"


def test_with_no_browser_it_asks_for_the_code_and_a_wrong_one_is_explained(operator, world):
    world.store_secret("github", {})
    assert "the code is wrong" in operator.run("setup", operator.config(), typed="a" * 40 + "\n", status=1)


def test_a_plain_token(operator, world):
    world.store_secret("github", {})
    assert "not stored" in operator.run("setup", operator.config(), "--token", typed="ghp_wrong\n", status=1)
    said = operator.run("setup", operator.config(), "--token", typed=f"{world.github.token}\n")
    assert operator.stack.secret("github") == {"token": world.github.token}
    assert WEBHOOK_SECRET in said
    assert WEBHOOK_URL in said
    assert world.github.token not in said


def test_an_existing_app_that_serves_another_stack_keeps_its_webhook(operator, world, tmp_path):
    (tmp_path / "key.pem").write_text(key_pair()[0])
    app_id = world.github.add_app(key_pair()[1])
    world.github.install("acme")
    the_app(world).hook_config |= {"url": "https://other.invalid/github", "secret": "theirs"}
    given = ("--app-id", app_id, "--app-key", tmp_path / "key.pem", "--replace-github")
    assert "left alone" in operator.run("setup", operator.config(), *given)
    assert the_app(world).hook_config["secret"] == "theirs"


def test_an_existing_app_is_adopted_once_its_webhook_is_active(operator, world, tmp_path):
    (tmp_path / "key.pem").write_text(key_pair()[0])
    app_id = world.github.add_app(key_pair()[1])
    world.github.install("acme")
    given = ("--app-id", app_id, "--app-key", tmp_path / "key.pem", "--replace-github")
    said = operator.run("setup", operator.config(), *given, status=1)
    assert all(text in said for text in ("webhook is not active", "tick Active", WEBHOOK_URL))
    assert operator.stack.secret("github") == {"token": world.github.token}

    the_app(world).hook_config["url"] = WEBHOOK_URL
    operator.run("setup", operator.config(), *given)
    assert the_app(world).hook_config["secret"] == WEBHOOK_SECRET


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
    ],
)
def test_the_web_address(api, web):
    assert web_url(api) == web
