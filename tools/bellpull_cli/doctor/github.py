"""Checks that GitHub takes the credentials and shows each repository, and then runs the other checks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bellpull.config import Repo
from bellpull.github import GitHub, RateLimited, Repository
from bellpull.http import Rejected, ServiceError

from ..operating.clients import Clients
from . import models
from .findings import Notes
from .permissions import check_installation, check_token
from .protection import check_protection
from .webhooks import check_app_webhook, check_repository_webhook

NETWORK = "Behind a proxy or a private certificate authority, set BELLPULL_PROXY or BELLPULL_CA_FILE."


class _Account(NamedTuple):
    """Whom GitHub takes the bot to be."""

    login: str
    #: None for a user's token.
    app_id: int | None


def check_github(
    notes: Notes,
    clients: Clients,
    secret: Mapping[str, Any] | None,
    repos: Mapping[str, Repo],
    webhook_url: str | None,
) -> dict[str, models.Repository]:
    """Returns the repositories that it could read, by their configured names."""
    own = notes.about("GitHub")
    github = clients.github(secret) if secret else None
    account = _sign_in(own, github) if github else None
    if not github or not account:
        own.unchecked("repositories", "Permissions, events and branch protection need working credentials.")
        return {}
    if github.is_app:
        check_app_webhook(own, github, webhook_url)
    seen = {}
    for name, settings in repos.items():
        about, repository = notes.about(f"Repository {name}"), Repository(github, name)
        found = _read(about, github, repository, settings)
        if not found:
            about.unchecked("permissions, events and branch protection", "The repository could not be read.")
            continue
        seen[name] = found
        merge_queue = check_protection(about, repository, found, settings, account.app_id)
        if github.is_app:
            check_installation(about, github, name, settings, merge_queue)
        else:
            check_token(about, github, found, settings)
            check_repository_webhook(about, github, found, webhook_url, merge_queue)
    return seen


def _sign_in(notes: Notes, github: GitHub) -> _Account | None:
    replace = "Replace them: `bellpull setup --replace-github`, or the variables that `serve` reads."
    try:
        account = _read_account(github)
    except UnicodeError:
        notes.fail("credentials", "The token has characters that no token has.", replace)
    except RateLimited as error:
        notes.fail("credentials", str(error), "Wait for the limit to lift. Give Bellpull its own account.")
    except Rejected as error:
        fix = replace if error.status in (401, 403) else f"Check `api_url` ({github.api_url}). {replace}"
        notes.fail("credentials", f"GitHub refused them. {error}", fix)
    except ServiceError as error:
        notes.fail("connection", str(error), f"Check `api_url` and the network. {NETWORK}")
    else:
        notes.ok("credentials", f"Signed in as {account.login}.")
        return account
    return None


def _read_account(github: GitHub) -> _Account:
    if not github.is_app:
        return _Account(github.login(), app_id=None)
    # The id is asked for, since the stored `app_id` may be the client id, which protection rules do not use.
    app = github.call_as_app("GET", "/app").parsed(models.App)
    return _Account(f"{app.slug}[bot]", app.id)


def _read(notes: Notes, github: GitHub, repository: Repository, settings: Repo) -> models.Repository | None:
    try:
        found = repository.call("GET", "").parsed(models.Repository)
    except Rejected as error:
        grant = "install the App on it" if github.is_app else "give the token and its account access to it"
        notes.fail("access", str(error), f"Correct the repository's name, or {grant}.")
        return None
    except ServiceError as error:
        notes.fail("access", str(error), "GitHub did not answer. Try again.")
        return None
    if settings.id not in (None, found.id):
        notes.fail(
            "access", f"Its id is {found.id}, not {settings.id}.", "Correct `id` in the configuration."
        )
    elif found.archived:
        notes.fail("access", "It is archived, so nothing can be posted.", "Unarchive it, or remove it.")
    elif found.full_name.lower() != repository.name:
        # The parser admits a webhook by the configured name or id alone.
        report = notes.warn if settings.id else notes.fail
        report("access", f"It is now {found.full_name}.", f"Use that name, and set `id = {found.id}`.")
    else:
        notes.ok("access", f"Readable. Its default branch is {found.default_branch}.")
    return found
