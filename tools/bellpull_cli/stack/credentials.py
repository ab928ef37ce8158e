"""Turns the variables that `bellpull serve` reads into the stack's secrets."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bellpull.config import Config

from ..errors import CannotRun
from .deployment import Secrets

_TOKEN = "BELLPULL_GITHUB_TOKEN"
_APP_ID = "BELLPULL_GITHUB_APP_ID"
_APP_KEY = "BELLPULL_GITHUB_APP_KEY"
_CLIENT_ID = "BELLPULL_GITHUB_CLIENT_ID"
_CLIENT_SECRET = "BELLPULL_GITHUB_CLIENT_SECRET"


def signs_people_in(config: Config) -> bool:
    return config.dashboard is not None and config.dashboard.access == "github"


def secrets_from(environment: Mapping[str, str], servers: Iterable[str], sign_in: bool = False) -> Secrets:
    """Returns the secrets, or raises a `CannotRun` that names every missing variable at once."""
    secrets, missing = read_secrets(environment, servers, sign_in)
    if missing:
        raise CannotRun("\n  ".join(["Set these environment variables:", *missing]))
    return secrets


def has_credentials(environment: Mapping[str, str]) -> bool:
    """Returns whether any of the variables is set."""
    pattern = rf"BELLPULL_(WEBHOOK_SECRET|JENKINS_(\w+_)?(USER|TOKEN))|{_TOKEN}|{_APP_ID}|{_APP_KEY}"
    return any(value and re.fullmatch(pattern, name) for name, value in environment.items())


def read_secrets(
    environment: Mapping[str, str], servers: Iterable[str], sign_in: bool = False
) -> tuple[Secrets, list[str]]:
    """Returns the secrets, with empty values for what is not set, and the variables that are missing.

    With `sign_in`, the dashboard's client id and secret are read too.
    """
    missing: list[str] = []

    def require(*names: str, hint: str = "") -> str:
        """Returns the value of the first of these variables that is set, or notes them as missing."""
        value = next((environment[name] for name in names if environment.get(name)), "")
        if not value:
            missing.append(f"{' or '.join(reversed(names))}{hint}")
        return value

    webhook = {"current": require("BELLPULL_WEBHOOK_SECRET")}
    if environment.get(_APP_ID) or environment.get(_APP_KEY):
        github = {"app_id": require(_APP_ID), "private_key": require(_APP_KEY)}
    else:
        github = {"token": require(_TOKEN, hint=f", or {_APP_ID} and {_APP_KEY}")}
    jenkins = {
        server: {
            part.lower(): require(
                f"BELLPULL_JENKINS_{_in_variable_name(server)}_{part}", f"BELLPULL_JENKINS_{part}"
            )
            for part in ("USER", "TOKEN")
        }
        for server in servers
    }
    dashboard = {}
    if sign_in:
        hint = ', since [dashboard] has access = "github"'
        dashboard["client_id"] = require(_CLIENT_ID, hint=hint)
        dashboard["client_secret"] = require(_CLIENT_SECRET, hint=hint)
    if github.get("private_key"):
        github["private_key"] = read_key(github["private_key"], _APP_KEY)
    return Secrets(webhook, github, jenkins, dashboard), missing


def _in_variable_name(server: str) -> str:
    """Returns a server's name as variables spell it: `gpu-farm` is `GPU_FARM`."""
    return re.sub(r"[^A-Z0-9]", "_", server.upper())


def read_key(value: str, source: str) -> str:
    """Returns the PEM key that `value` holds or names. `source` is the variable or option that gave it."""
    try:
        # Environment files often hold a key on one line.
        pem = value.replace("\\n", "\n") if "-----BEGIN" in value else Path(value).expanduser().read_text()
        load_pem_private_key(pem.encode(), password=None)
    except (OSError, ValueError, TypeError):
        # Neither the value nor the cause is shown: it may be most of a key.
        raise CannotRun(f"{source} must be a PEM private key, or the path of a file with one.") from None
    return pem
