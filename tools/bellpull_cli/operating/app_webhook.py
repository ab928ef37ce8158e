"""Reads and changes the settings of a GitHub App's webhook."""

from typing import Any

from bellpull.github import GitHub
from bellpull.http import Rejected, Response

from ..errors import CannotRun


class InactiveWebhook(CannotRun):
    """The App's webhook is switched off. Only the App's settings page can activate it."""

    cause = "The App's webhook is not active."

    def __init__(self, url: str | None) -> None:
        address = url or "Bellpull's /github"
        self.fix = f"In the App's settings, under Webhook, tick Active and set the URL to {address}."
        super().__init__(f"{self.cause} {self.fix} Then run this again.")


def call_hook_config(github: GitHub, method: str, stack_url: str | None, **arguments: Any) -> Response:
    """Calls the endpoint for the App's webhook settings. Raises `InactiveWebhook`.

    `stack_url` is where the webhook should lead. It is used only in the error's advice.
    """
    try:
        return github.call_as_app(method, "/app/hook/config", **arguments)
    except Rejected as error:
        if error.status == 404:
            raise InactiveWebhook(stack_url) from None
        raise
