"""Changes the webhook secret, so that at every moment the stack accepts what GitHub signs with.

The stack learns the new secret first, and keeps the old one as `previous`. While there is a `previous`,
no further secret is made: a repeat only gives GitHub the `current` one again.
"""

import secrets
import time
from datetime import UTC, datetime, timedelta

import typer

from bellpull.http import ServiceError

from ..errors import CannotRun
from ..operating.app_webhook import call_hook_config
from ..operating.clients import Clients, without_metrics
from ..operating.output import iso_timestamp, say
from ..operating.stack import Stack

#: After a mismatch the parser reads the secret again, but at most once a second.
SETTLE_SECONDS = 3.0
#: A delivery that was signed before the change can be minutes late.
_IN_FLIGHT = timedelta(minutes=10)
#: The key under which the secret notes when the App took `current`. The parser ignores it.
_SWITCHED_AT = "switched_at"
_RETIRE_COMMAND = "`bellpull rotate-webhook-secret --retire`"


def ensure_secret(stack: Stack) -> None:
    """Makes a webhook secret if there is none. CloudFormation made one, but someone may have emptied it."""
    if not (stored := stack.secret("webhook")).get("current"):
        stack.store_secret("webhook", stored | {"current": secrets.token_hex(24)})


def rotate(stack: Stack, clients: Clients) -> None:
    """Gives the stack a new secret, and then gives it to the App or prints it for the operator."""
    credentials = stack.secret("github")
    ensure_secret(stack)
    stored = stack.secret("webhook")
    if stored.get("previous"):
        say("Going on with the rotation that was begun. Another can begin once its old secret is retired.")
    else:
        stack.store_secret("webhook", {"current": secrets.token_hex(24), "previous": stored["current"]})
    time.sleep(SETTLE_SECONDS)
    # The secret is read back, so that GitHub is given only what the stack is seen to have.
    stored = stack.secret("webhook")
    if not stored.get("previous"):
        raise CannotRun("Secrets Manager does not show the new secret yet. Run this again.")
    say("The stack accepts both the new secret and the previous one.")
    if "app_id" not in credentials:
        say(f"Enter this secret in each webhook that leads to the stack: {stored['current']}")
        say(f"Ten minutes after the last, run {_RETIRE_COMMAND}.")
        return
    try:
        with without_metrics():
            github = clients.github(credentials)
            call_hook_config(github, "PATCH", stack.webhook_url, json={"secret": stored["current"]})
    except ServiceError as error:
        raise CannotRun(
            f"GitHub did not confirm the new secret. {error}\nDeliveries are still accepted. Run this again."
        ) from None
    if _SWITCHED_AT not in stored:
        stack.store_secret("webhook", stored | {_SWITCHED_AT: iso_timestamp(time.time())})
    say(f"The App signs with the new secret. In ten minutes, run {_RETIRE_COMMAND}.")


def retire(stack: Stack, force: bool) -> None:
    """Makes the stack stop accepting the previous secret."""
    stored = stack.secret("webhook")
    if not stored.get("previous"):
        say("There is no previous secret.")
        return
    if not stored.get("current"):
        raise CannotRun("There is no current secret to take over. Run `bellpull rotate-webhook-secret`.")
    if not force:
        if "app_id" in stack.secret("github"):
            _check_switched(stored.get(_SWITCHED_AT))
        elif not typer.confirm("Has every webhook had the new secret for ten minutes?"):
            raise CannotRun("The previous secret is kept.")
    stack.store_secret("webhook", {"current": stored["current"]})
    say("The previous secret is retired. A running parser forgets it within five minutes.")


def _check_switched(when: object) -> None:
    """Raises `CannotRun` unless the App took the new secret so long ago that no old delivery is under way."""
    try:
        safe_at = datetime.fromisoformat(str(when)).astimezone(UTC) + _IN_FLIGHT
    except ValueError:
        raise CannotRun(
            "The App may still sign with the previous secret. Run `bellpull rotate-webhook-secret` first."
        ) from None
    if datetime.now(UTC) < safe_at:
        raise CannotRun(
            f"Deliveries with the previous secret may be on their way. Wait until {safe_at:%H:%M:%S} UTC,"
            " or add --force if it has leaked."
        )
