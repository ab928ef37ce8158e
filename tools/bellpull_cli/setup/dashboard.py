"""Prepares the dashboard's sign-in: the App's callback URL, and its client id and secret."""

import secrets
from collections.abc import Mapping

import typer

from bellpull.github import models
from bellpull.github.web_flow import web_url
from bellpull.http import ServiceError
from bellpull.value import Value

from ..errors import CannotRun
from ..operating.clients import Clients, without_metrics
from ..operating.output import say
from ..operating.sign_in import CLIENT_FIELDS, callback_url, has_client, is_refused
from ..operating.stack import Stack
from ..stack.credentials import signs_people_in


class _Owner(Value):
    login: str = ""
    type: str = ""


class _App(models.App):
    client_id: str | None = None
    owner: _Owner = _Owner()


def store_client(stack: Stack, client: Mapping[str, str]) -> None:
    """Stores the client id and secret. The cookies' key is kept, so nobody is signed out."""
    stored = stack.secret("dashboard")
    cookie_key = stored.get("cookie_key") or secrets.token_urlsafe(36)
    fields = {name: client[name] for name in CLIENT_FIELDS}
    stack.store_secret("dashboard", stored | fields | {"cookie_key": cookie_key})


def connect_dashboard(stack: Stack, clients: Clients, replace: bool) -> None:
    """Asks for the client id and secret, if the dashboard needs them and has none of the stored App's."""
    if not signs_people_in(clients.config):
        if replace:
            raise CannotRun('--replace-sign-in needs a [dashboard] with access = "github".')
        return
    if not stack.dashboard_url:
        say("Dashboard: the stack has no endpoint. Deploy with DashboardEndpoint=true, and run this again.")
        return
    github, stored = stack.secret("github"), stack.secret("dashboard")
    if "app_id" not in github:
        say(
            "Dashboard: people sign in through a GitHub App, and this stack has a token. Create an App with"
            ' --replace-github, or set access = "public".'
        )
        return
    app = _read_app(clients, github)
    callback = callback_url(clients.config, stack.dashboard_url)
    if has_client(stored) and app.client_id in (None, stored["client_id"]) and not replace:
        if not stored.get("cookie_key"):
            store_client(stack, stored)
        say(f"Dashboard: sign-in is set up, with the callback URL {callback}.")
        say("To replace its client secret, add --replace-sign-in.")
        return
    say(f"Dashboard: open {_settings_page(clients, app)}")
    say(f"  1. Add the callback URL {callback} unless it is listed, and save the changes.")
    say('  2. Press "Generate a new client secret".')
    store_client(stack, _ask_for_client(clients, app))
    say("Dashboard: the client id and secret are stored.")


def _read_app(clients: Clients, secret: Mapping[str, str]) -> _App:
    try:
        with without_metrics():
            return clients.github(secret).call_as_app("GET", "/app").parsed(_App)
    except ServiceError as error:
        raise CannotRun(
            f"The dashboard's sign-in was not set up, as the App cannot be read. {error}"
        ) from None


def _settings_page(clients: Clients, app: _App) -> str:
    owner = f"/organizations/{app.owner.login}" if app.owner.type == "Organization" else ""
    return f"{web_url(clients.config.github.api_url)}{owner}/settings/apps/{app.slug}"


def _ask_for_client(clients: Clients, app: _App) -> dict[str, str]:
    client = {
        # An older Enterprise Server does not tell the id.
        "client_id": app.client_id or str(typer.prompt("Client ID")).strip(),
        "client_secret": str(typer.prompt("Client secret (hidden)", hide_input=True)).strip(),
    }
    try:
        if not has_client(client) or is_refused(clients, client):
            raise CannotRun("GitHub refuses that client secret, so it was not stored. Run this again.")
    except ServiceError as error:
        raise CannotRun(f"The client secret could not be tried, so it was not stored. {error}") from None
    return client
