"""The App's manifest, and the page that takes it to GitHub."""

import json
from dataclasses import dataclass
from html import escape
from urllib.parse import quote

from bellpull.config import Config
from bellpull.github.web_flow import web_url

from ..operating import github_needs

#: GitHub's limit for an App's name.
_MAX_NAME_LENGTH = 34


def owners(config: Config) -> list[str]:
    """Returns each account that owns a configured repository."""
    return list(dict.fromkeys(name.partition("/")[0] for name in config.repos))


@dataclass(frozen=True)
class Registration:
    """The App that `setup` asks GitHub to create."""

    config: Config
    stack_name: str
    webhook_url: str
    #: None for the operator's own account.
    org: str | None
    #: Where people return to after signing in to the dashboard.
    callback_url: str | None = None

    def manifest(self, redirect_url: str) -> dict[str, object]:
        repos = self.config.repos
        accounts = owners(self.config)
        app_owner = self.org or accounts[0]
        permissions = github_needs.permissions(repos.values())
        return {
            # Names are unique across GitHub. The operator can change this one there.
            "name": f"{app_owner}-{self.stack_name}"[:_MAX_NAME_LENGTH],
            "description": "Starts Jenkins from a comment on a pull request, and reports the result.",
            "url": f"{web_url(self.config.github.api_url)}/{next(iter(repos)).removesuffix('/*')}",
            "hook_attributes": {"url": self.webhook_url, "active": True},
            "redirect_url": redirect_url,
            **({"callback_urls": [self.callback_url]} if self.callback_url else {}),
            # A private App can be installed only by its owner.
            "public": len({*accounts, app_owner.lower()}) > 1,
            "default_permissions": {name: need.level for name, need in permissions.items()},
            "default_events": list(github_needs.EVENTS),
        }

    def page(self, redirect_url: str, state: str) -> str:
        """Returns a page with the manifest in a form, since GitHub takes it only as a browser's POST."""
        owner = f"/organizations/{quote(self.org, safe='')}" if self.org else ""
        action = f"{web_url(self.config.github.api_url)}{owner}/settings/apps/new?state={state}"
        permissions = "".join(
            f"<li><code>{name}: {need.level}</code>, to {need.purpose}</li>"
            for name, need in github_needs.permissions(self.config.repos.values()).items()
        )
        return html_page(
            f"<p>This creates a GitHub App for {escape(self.org or 'your account')}. It asks for:</p>"
            f"<ul>{permissions}</ul>"
            f'<form method="post" action="{escape(action)}">'
            f'<input type="hidden" name="manifest" value="{escape(json.dumps(self.manifest(redirect_url)))}">'
            "<button>Continue on GitHub</button></form>"
        )


def html_page(body: str) -> str:
    """Returns a whole HTML page around `body`, which must be escaped already."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Set up Bellpull</title>'
        '<body style="font: 1rem/1.5 system-ui; max-width: 40rem; margin: 3rem auto">'
        f"<h1>Set up Bellpull</h1>{body}</body></html>"
    )
