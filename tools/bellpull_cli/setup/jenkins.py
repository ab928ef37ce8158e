"""Asks for each Jenkins server's user and API token, and tries them before they are stored."""

from collections.abc import Collection

import typer

from bellpull.http import ServiceError

from ..errors import CannotRun
from ..operating.clients import Clients, without_metrics
from ..operating.jenkins_login import BadLogin, has_user_and_token, sign_in
from ..operating.output import say
from ..operating.stack import Stack

_TRIES = 3


def connect_jenkins(stack: Stack, clients: Clients, replace: Collection[str]) -> None:
    """Stores credentials for each server that has none, and for each that `replace` names."""
    for name, server in clients.config.jenkins.items():
        if has_user_and_token(stack.secret("jenkins").get(name)) and name not in replace:
            say(f"Jenkins {name}: its credentials are kept. To replace them, add --replace-jenkins {name}.")
            continue
        say(f"Jenkins {name}: sign in to {server.url} as Bellpull's user, and add an API token to it.")
        credentials = _ask_for_credentials(clients, name)
        # The secret is read again, since the prompt may have been open for a long time.
        stack.store_secret("jenkins", stack.secret("jenkins") | {name: credentials})
        say(f"Jenkins {name}: stored.")


def _ask_for_credentials(clients: Clients, name: str) -> dict[str, str]:
    for _ in range(_TRIES):
        credentials = {
            "user": str(typer.prompt("User")).strip(),
            "token": str(typer.prompt("API token (hidden)", hide_input=True)).strip(),
        }
        try:
            with without_metrics():
                sign_in(clients.jenkins(name, credentials))
        except BadLogin as error:
            say(str(error))
            continue
        except ServiceError as error:
            # A Jenkins in a private network may be within the functions' reach alone.
            say(f"They could not be tried from this machine. {error}")
            if not typer.confirm("Store them untried?"):
                break
        return credentials
    raise CannotRun(f"Nothing was stored for {name}. Run `bellpull setup` again to go on from here.")
