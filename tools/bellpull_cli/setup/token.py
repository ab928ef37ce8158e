"""Stores a plain token, for a team that cannot have an App."""

import re

import typer

from bellpull.http import ServiceError

from ..errors import CannotRun
from ..operating.clients import Clients, without_metrics
from ..operating.output import say
from ..operating.stack import Stack


def store_token(stack: Stack, clients: Clients) -> None:
    token = str(typer.prompt("GitHub token (hidden)", hide_input=True)).strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise CannotRun("That has characters that no token has. Nothing was stored.")
    try:
        with without_metrics():
            login = clients.github({"token": token}).login()
    except ServiceError as error:
        raise CannotRun(f"GitHub did not accept the token, so it was not stored. {error}") from None
    stack.store_secret("github", {"token": token})
    say(f"GitHub: the token of {login} is stored.")
    say("Each repository, or its organisation, needs a webhook:")
    say(f"  Payload URL   {stack.webhook_url}")
    say("  Content type  application/json")
    say(f"  Secret        {stack.secret('webhook')['current']}")
    say("  Events        Issue comments, Pull requests, Pull request reviews, Merge groups")
