"""Checks that the dashboard's configuration, endpoint and sign-in fit together."""

from collections.abc import Mapping
from typing import Any

from ..operating.clients import Clients
from ..operating.sign_in import callback_url, has_client, is_refused
from ..operating.stack import Stack
from .findings import FindingCollector

_SET_VARIABLES = "Set BELLPULL_GITHUB_CLIENT_ID and BELLPULL_GITHUB_CLIENT_SECRET to those of the App."


def check_dashboard(
    notes: FindingCollector, clients: Clients, stack: Stack, github: Mapping[str, Any] | None
) -> None:
    """`github` is the stack's GitHub secret, or None if that is incomplete."""
    dashboard, has_endpoint = clients.config.dashboard, "DashboardSecret" in stack.resources
    if dashboard is None:
        if has_endpoint:
            notes.warn(
                "endpoint",
                "The stack has one, but without [dashboard] it answers 404 to everything.",
                "Add [dashboard] to bellpull.toml, or deploy with DashboardEndpoint=false.",
            )
        return
    if not has_endpoint:
        fix = "Restart `serve` with this file." if stack.embedded else "Deploy with DashboardEndpoint=true."
        notes.fail("endpoint", "[dashboard] is configured, but the stack has no endpoint for it.", fix)
        return
    notes.ok("endpoint", f"It is at {dashboard.url or stack.dashboard_url or 'the address of `serve`'}.")
    if dashboard.access != "github":
        return
    with notes.attempt("sign-in"):
        secret = stack.secret("dashboard")
        if not secret.get("cookie_key"):
            notes.fail("sign-in", "The dashboard's secret lacks a `cookie_key`.", "Run `bellpull setup`.")
        fix = _SET_VARIABLES if stack.embedded else "Run `bellpull setup --replace-sign-in`."
        check_sign_in(notes, clients, secret, github, stack.dashboard_url, fix)


def check_sign_in(
    notes: FindingCollector,
    clients: Clients,
    secret: Mapping[str, Any],
    github: Mapping[str, Any] | None,
    endpoint: str | None = None,
    fix: str = _SET_VARIABLES,
) -> None:
    """Tries the client id and secret in `secret`. `fix` says how to supply others."""
    uses_token = github is not None and "app_id" not in github
    if not has_client(secret):
        if uses_token:
            notes.fail(
                "sign-in",
                'With access = "github" people sign in through an App, and Bellpull has a token.',
                'Use an App (`bellpull setup --replace-github`), or set access = "public".',
            )
        else:
            notes.fail("sign-in", "The App's client id and secret are missing, so nobody can sign in.", fix)
        return
    if uses_token:
        notes.warn(
            "sign-in",
            "Bellpull has a token, and people sign in through an App that it does not otherwise use.",
            "Install that App on each private repository, or nobody will see it.",
        )
    with notes.attempt("sign-in"):
        if is_refused(clients, secret):
            notes.fail("sign-in", "GitHub refuses the client id and secret.", fix)
        else:
            notes.ok("sign-in", "GitHub does not refuse the client id and secret.")
    callback = callback_url(clients.config, endpoint) or "/ui/callback at the address of `serve`"
    notes.unchecked("callback URL", "GitHub does not tell it.", f"The App's settings must list {callback}.")
