"""Checks what each wildcard stands for, and picks the repositories that the other checks go on with."""

from collections.abc import Mapping
from typing import Any

from bellpull.config import Repo
from bellpull.github import GitHub
from bellpull.github.directory import reachable_repos
from bellpull.http import Rejected, ServiceError
from bellpull.messages import RepoRef
from bellpull.records.repo_directory import MAX_LISTED
from bellpull.registry import Registry, is_wildcard
from bellpull.services import in_threads

from ..operating.clients import Clients
from .findings import FindingCollector

#: Checking a repository takes about ten requests, out of the quota that the bot needs.
MAX_CHECKED = 50


def with_wildcards_filled_in(
    notes: FindingCollector, clients: Clients, secret: Mapping[str, Any] | None, entries: Mapping[str, Repo]
) -> dict[str, Repo]:
    """Returns the entries with some of each wildcard's repositories in its place."""
    repos = {name: settings for name, settings in entries.items() if not is_wildcard(name)}
    for wildcard in filter(is_wildcard, entries):
        wildcard_notes = notes.about(f"Wildcard {wildcard}")
        if secret:
            covered = _check_listing(wildcard_notes, clients.github(secret), clients.config.repos, wildcard)
            repos = repos | {name: entries[wildcard] for name in covered[:MAX_CHECKED] if name not in repos}
        else:
            wildcard_notes.unchecked("repositories", "Listing them needs GitHub's credentials.")
    return repos


def _check_listing(
    notes: FindingCollector, github: GitHub, entries: Mapping[str, Repo], wildcard: str
) -> list[str]:
    """Returns the names of the repositories that only this wildcard covers."""
    grant = "install the App on them" if github.is_app else "give the token and its account write access"
    try:
        reachable = reachable_repos(github, wildcard, in_threads)
    except Rejected as error:
        notes.fail("repositories", str(error), f"Correct the owner's name, or {grant}.")
        return []
    except (ServiceError, UnicodeError) as error:
        cause = error if isinstance(error, ServiceError) else "The token is malformed."
        notes.unchecked("repositories", f"GitHub did not list them. {cause}")
        return []
    registry = Registry(entries)
    names = [
        repo.full_name.lower()
        for repo in reachable.repos
        if registry.find(RepoRef(id=repo.id, name=repo.full_name)) is entries[wildcard]
    ]
    if not names:
        notes.warn("repositories", "It covers none.", f"Check the owner's name and `exclude`, or {grant}.")
    elif not reachable.complete or len(names) > MAX_LISTED:
        notes.warn(
            "repositories",
            "There are too many to list. The rest are served, but have no dashboard and no search for lost"
            " webhooks.",
            "Leave out the idle ones with `exclude`, or limit what the App or token reaches.",
        )
    else:
        notes.ok("repositories", f"It covers {len(names)}.")
    if len(names) > MAX_CHECKED:
        notes.unchecked(
            "settings", f"Only the oldest {MAX_CHECKED} are checked below.", "Check any other with --repo."
        )
    return names
