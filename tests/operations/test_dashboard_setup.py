"""`setup` and `doctor` on a stack with the dashboard."""

import uuid
import webbrowser

import pytest

from bellpull_cli.operating.stack import Resource
from tests.operations.test_doctor import found
from tests.operations.test_setup import Browser, the_app

ENDPOINT = "https://pages.invalid"
DASHBOARD = "[dashboard]"
KEY = {"cookie_key": "generated"}


@pytest.fixture
def endpoint(operator):
    """Deploys with `DashboardEndpoint=true`."""
    name = f"dashboard-{uuid.uuid4().hex}"
    operator.client("secretsmanager").create_secret(Name=name)
    operator.resources["DashboardSecret"] = Resource("", name)
    operator.description["Outputs"].append({"OutputKey": "DashboardUrl", "OutputValue": ENDPOINT})
    operator.stack.store_secret("dashboard", KEY)


@pytest.fixture
def app(world):
    world.become_app()
    the_app(world).hook_config |= {"url": "https://hooks.invalid/Prod/github", "secret": "set"}
    return the_app(world)


def client_of(app):
    return {"client_id": app.client_id, "client_secret": app.client_secret}


@pytest.mark.parametrize("origin", [None, "https://ci.invalid"])
def test_a_new_app_is_ready_for_sign_in_even_if_setup_is_interrupted(
    operator, world, endpoint, monkeypatch, origin
):
    monkeypatch.setattr(webbrowser, "open", Browser(world.github).open)
    world.store_secret("github", {})
    config = operator.config(more=f'{DASHBOARD}\nurl = "{origin}"' if origin else DASHBOARD)
    world.github.faults.refuse("GET /app/hook/config", times=1)
    said = operator.run("setup", config, status=1) + operator.run("setup", config)

    app = the_app(world)
    assert app.callback_urls == [f"{origin or ENDPOINT}/ui/callback"]
    assert operator.stack.secret("dashboard") == KEY | client_of(app)
    assert operator.stack.secret("github").keys() == {"app_id", "private_key"}
    assert app.client_secret not in said


def test_an_older_apps_owner_is_told_what_to_add(operator, world, endpoint, app):
    config = operator.config(more=DASHBOARD)
    assert "client id and secret are missing" in found(operator, "failed", more=DASHBOARD)
    assert "not stored" in operator.run("setup", config, typed="wrong\n", status=1)
    assert operator.stack.secret("dashboard") == KEY

    world.github.accounts.organisations.add("octocat")
    said = operator.run("setup", config, typed=f"{app.client_secret}\n")
    assert f"{world.github.url}/organizations/octocat/settings/apps/{app.slug}\n" in said
    assert f"{ENDPOINT}/ui/callback" in said
    assert app.client_secret not in said
    assert operator.stack.secret("dashboard") == KEY | client_of(app)
    assert "sign-in is set up" in operator.run("setup", config)
    assert "Dashboard: sign-in" in found(operator, "ok", more=DASHBOARD)
    assert f"must list {ENDPOINT}/ui/callback" in found(operator, "unchecked", more=DASHBOARD)


@pytest.mark.parametrize(
    ("stale", "options"),
    [({"client_secret": "revoked"}, ["--replace-sign-in"]), ({"client_id": "other"}, [])],
)
def test_a_revoked_secret_or_another_apps_is_replaced(operator, endpoint, app, stale, options):
    operator.stack.store_secret("dashboard", KEY | client_of(app) | stale)
    assert "GitHub refuses the client id" in found(operator, "failed", more=DASHBOARD)
    operator.run("setup", operator.config(more=DASHBOARD), *options, typed=f"{app.client_secret}\n")
    assert operator.stack.secret("dashboard") == KEY | client_of(app)


def test_a_dashboard_without_the_endpoint(operator):
    assert "DashboardEndpoint=true" in found(operator, "failed", more=DASHBOARD)
    assert "DashboardEndpoint=true" in operator.run("setup", operator.config(more=DASHBOARD))
    assert "Dashboard" not in operator.run("doctor", operator.config())


def test_an_endpoint_without_the_dashboard(operator, endpoint):
    assert "DashboardEndpoint=false" in found(operator, "warning")
    assert "needs a [dashboard]" in operator.run("setup", operator.config(), "--replace-sign-in", status=1)


def test_a_token_serves_only_a_public_dashboard(operator, endpoint):
    assert "Bellpull has a token" in found(operator, "failed", more=DASHBOARD)
    assert "this stack has a token" in operator.run("setup", operator.config(more=DASHBOARD))
    assert f"It is at {ENDPOINT}" in found(operator, "ok", more=f'{DASHBOARD}\naccess = "public"')


def test_without_aws_the_variables_are_tried(operator, world, app, monkeypatch):
    for name, value in {
        "WEBHOOK_SECRET": "hook",
        "GITHUB_APP_ID": str(app.id),
        "GITHUB_APP_KEY": operator.stack.secret("github")["private_key"],
        "JENKINS_USER": world.jenkins.user,
        "JENKINS_TOKEN": world.jenkins.token,
        "GITHUB_CLIENT_ID": app.client_id,
    }.items():
        monkeypatch.setenv(f"BELLPULL_{name}", value)
    assert "BELLPULL_GITHUB_CLIENT_SECRET" in found(operator, "failed", more=DASHBOARD)
    monkeypatch.setenv("BELLPULL_GITHUB_CLIENT_SECRET", app.client_secret)
    assert "Dashboard: sign-in" in found(operator, "ok", more=DASHBOARD)
