"""What `setup` and `doctor` share about signing in to the dashboard."""

from collections.abc import Mapping
from typing import Any

from bellpull.config import Config
from bellpull.github.web_flow import web_url
from bellpull.value import Value

from .clients import Clients

CLIENT_FIELDS = ("client_id", "client_secret")


class _Exchange(Value):
    error: str | None = None


def callback_url(config: Config, endpoint: str | None) -> str | None:
    """Returns where GitHub sends people back to, or None if the dashboard's address is not known."""
    origin = (config.dashboard.url if config.dashboard else None) or endpoint
    return f"{origin.rstrip('/')}/ui/callback" if origin else None


def has_client(secret: Mapping[str, Any]) -> bool:
    return all(secret.get(name) for name in CLIENT_FIELDS)


def is_refused(clients: Clients, secret: Mapping[str, Any]) -> bool:
    """Returns whether GitHub refuses the client id and secret. It is offered a made-up code with them."""
    response = clients.http.call(
        "POST",
        f"{web_url(clients.config.github.api_url)}/login/oauth/access_token",
        30,
        data={"code": "none", **{name: secret[name] for name in CLIENT_FIELDS}},
        headers={"Accept": "application/json"},
    )
    return response.status == 404 or response.parsed(_Exchange).error == "incorrect_client_credentials"
