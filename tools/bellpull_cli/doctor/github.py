"""Checks that GitHub takes the credentials and shows each repository, and then runs the other checks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bellpull.config import Repo
from bellpull.github import GitHub, RateLimited, Repository
from bellpull.http import Rejected, ServiceError

from ..operating.clients import Clients
from . import models
from .findings import FindingCollector
from .permissions import check_installation, check_token
from .protection import check_protection
from .webhooks import check_app_webhook, check_repository_webhook

NETWORK_ADVICE = "Behind a proxy or a private certificate authority, set BELLPULL_PROXY or BELLPULL_CA_FILE."


class _Account(NamedTuple):
    """Whom GitHub takes the bot to be."""

    login: str
    #: None for a user's token.
    app_id: int | None


def check_github(
    notes: FindingCollector,
    clients: Clients,
    secret: Mapping[str, Any] | None,
    repos: Mapping[str, Repo],
    webhook_url: str | None,
) -> dict[str, models.Repository]:
    """Runs the checks of GitHub, and returns the repositories that it could read, by configured name."""
    github_notes = notes.about("GitHub")
    github = clients.github(secret) if secret else None
    account = _sign_in(github_notes, github) if github else None
    if not github or not account:
        why = "Permissions, events and branch protection need working credentials."
        github_notes.unchecked("repositories", why)
        return {}
    if github.is_app:
        check_app_webhook(github_notes, github, webhook_url)
    readable_repos = {}
    for name, settings in repos.items():
        repo_notes = notes.about(f"Repository {name}")
        repository = Repository(github, name)
        repo = _check_access(repo_notes, github, repository, settings)
        if not repo:
            repo_notes.unchecked(
                "permissions, events and branch protection", "The repository could not be read."
            )
            continue
        readable_repos[name] = repo
        has_merge_queue = check_protection(repo_notes, repository, repo, settings, account.app_id)
        if github.is_app:
            check_installation(repo_notes, github, name, settings, has_merge_queue)
        else:
            check_token(repo_notes, github, repo, settings)
            check_repository_webhook(repo_notes, github, repo, webhook_url, has_merge_queue)
    return readable_repos


def _sign_in(notes: FindingCollector, github: GitHub) -> _Account | None:
    """Tries the credentials. Returns None if they do not work."""
    replace_advice = "Replace them: `bellpull setup --replace-github`, or the variables that `serve` reads."
    try:
        account = _read_account(github)
    except UnicodeError:
        notes.fail("credentials", "The token has characters that no token has.", replace_advice)
    except RateLimited as error:
        notes.fail("credentials", str(error), "Wait for the limit to lift. Give Bellpull its own account.")
    except Rejected as error:
        fix = replace_advice
        if error.status not in (401, 403):
            fix = f"Check `api_url` ({github.api_url}). {fix}"
        notes.fail("credentials", f"GitHub refused them. {error}", fix)
    except ServiceError as error:
        notes.fail("connection", str(error), f"Check `api_url` and the network. {NETWORK_ADVICE}")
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


def _check_access(
    notes: FindingCollector, github: GitHub, repository: Repository, settings: Repo
) -> models.Repository | None:
    """Checks that the repository is the one that was configured. Returns None if it cannot be read."""
    try:
        repo = repository.call("GET", "").parsed(models.Repository)
    except Rejected as error:
        grant = "install the App on it" if github.is_app else "give the token and its account access to it"
        notes.fail("access", str(error), f"Correct the repository's name, or {grant}.")
        return None
    except ServiceError as error:
        notes.fail("access", str(error), "GitHub did not answer. Try again.")
        return None
    if settings.id not in (None, repo.id):
        notes.fail("access", f"Its id is {repo.id}, not {settings.id}.", "Correct `id` in the configuration.")
    elif repo.archived:
        notes.fail("access", "It is archived, so nothing can be posted.", "Unarchive it, or remove it.")
    elif repo.full_name.lower() != repository.name:
        # The parser admits a webhook by the configured name or id alone.
        report = notes.warn if settings.id else notes.fail
        report("access", f"It is now {repo.full_name}.", f"Use that name, and set `id = {repo.id}`.")
    else:
        notes.ok("access", f"Readable. Its default branch is {repo.default_branch}.")
    return repo
