"""The App's manifest, and the page that takes it to GitHub."""

import json
from dataclasses import dataclass
from html import escape
from urllib.parse import quote, urlsplit

from bellpull.config import Config

from ..operating import needs

#: GitHub's limit.
_MAX_NAME = 34


def web_url(api_url: str) -> str:
    """Enterprise Server has its API under a path; github.com and ghe.com have it on a host of its own."""
    parts = urlsplit(api_url)
    if parts.path:
        return api_url.removesuffix("/api/v3")
    return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}"


def owners(config: Config) -> list[str]:
    return list(dict.fromkeys(name.partition("/")[0] for name in config.repos))


@dataclass(frozen=True)
class Registration:
    config: Config
    stack_name: str
    webhook_url: str
    #: None for the operator's own account.
    org: str | None

    def manifest(self, redirect_url: str) -> dict[str, object]:
        repos, accounts = self.config.repos, owners(self.config)
        permissions = needs.permissions(repos.values())
        return {
            # Names are unique across GitHub. The operator can change this one there.
            "name": f"{self.org or accounts[0]}-{self.stack_name}"[:_MAX_NAME],
            "description": "Starts Jenkins from a comment on a pull request, and reports the result.",
            "url": f"{web_url(self.config.github.api_url)}/{next(iter(repos))}",
            "hook_attributes": {"url": self.webhook_url, "active": True},
            "redirect_url": redirect_url,
            # A private App can be installed only by its owner.
            "public": len({*accounts, (self.org or accounts[0]).lower()}) > 1,
            "default_permissions": {name: need.level for name, need in permissions.items()},
            "default_events": list(needs.EVENTS),
        }

    def page(self, redirect_url: str, state: str) -> str:
        """GitHub takes a manifest only as a form that the operator's browser posts."""
        owner = f"/organizations/{quote(self.org, safe='')}" if self.org else ""
        action = f"{web_url(self.config.github.api_url)}{owner}/settings/apps/new?state={state}"
        permissions = "".join(
            f"<li><code>{name}: {need.level}</code>, to {need.purpose}</li>"
            for name, need in needs.permissions(self.config.repos.values()).items()
        )
        return document(
            f"<p>This creates a GitHub App for {escape(self.org or 'your account')}. It asks for:</p>"
            f"<ul>{permissions}</ul>"
            f'<form method="post" action="{escape(action)}">'
            f'<input type="hidden" name="manifest" value="{escape(json.dumps(self.manifest(redirect_url)))}">'
            "<button>Continue on GitHub</button></form>"
        )


def document(body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Set up Bellpull</title>'
        '<body style="font: 1rem/1.5 system-ui; max-width: 40rem; margin: 3rem auto">'
        f"<h1>Set up Bellpull</h1>{body}</body></html>"
    )
