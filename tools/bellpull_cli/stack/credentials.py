"""Turns the variables that `bellpull serve` reads into the stack's secrets."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ..errors import CannotRun
from .deployment import Secrets

_TOKEN, _APP_ID, _APP_KEY = "BELLPULL_GITHUB_TOKEN", "BELLPULL_GITHUB_APP_ID", "BELLPULL_GITHUB_APP_KEY"


def secrets_from(environment: Mapping[str, str], servers: Iterable[str]) -> Secrets:
    """Names every missing variable at once."""
    missing: list[str] = []

    def need(*names: str, hint: str = "") -> str:
        value = next((environment[name] for name in names if environment.get(name)), "")
        if not value:
            missing.append(f"  {' or '.join(reversed(names))}{hint}")
        return value

    webhook = {"current": need("BELLPULL_WEBHOOK_SECRET")}
    if environment.get(_APP_ID) or environment.get(_APP_KEY):
        github = {"app_id": need(_APP_ID), "private_key": need(_APP_KEY)}
    else:
        github = {"token": need(_TOKEN, hint=f", or {_APP_ID} and {_APP_KEY}")}
    jenkins = {
        server: {
            part.lower(): need(f"BELLPULL_JENKINS_{_spelt(server)}_{part}", f"BELLPULL_JENKINS_{part}")
            for part in ("USER", "TOKEN")
        }
        for server in servers
    }
    if missing:
        raise CannotRun("\n".join(["Set these environment variables:", *missing]))
    if "private_key" in github:
        github["private_key"] = _pem(github["private_key"])
    return Secrets(webhook, github, jenkins)


def _spelt(server: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", server.upper())


def _pem(value: str) -> str:
    try:
        # Environment files often hold a key on one line.
        pem = value.replace("\\n", "\n") if "-----BEGIN" in value else Path(value).expanduser().read_text()
        load_pem_private_key(pem.encode(), password=None)
    except (OSError, ValueError, TypeError):
        # Neither the value nor the cause is shown: it may be most of a key.
        raise CannotRun(f"{_APP_KEY} must be a PEM private key, or the path of a file with one.") from None
    return pem
