"""Checks what an App's installation or a token may do in one repository."""

from urllib.parse import quote

from bellpull.config import Repo
from bellpull.github import GitHub
from bellpull.http import Rejected

from ..operating import github_needs
from . import models
from .findings import FindingCollector
from .webhooks import check_events

_LEVELS = ("read", "write", "admin")
_FINE_GRAINED = "Pull requests and Commit statuses: write; Contents and Issues: read"


def check_installation(
    notes: FindingCollector, github: GitHub, name: str, settings: Repo, merge_queue: bool
) -> None:
    """Checks the App's permissions and events. `merge_queue` is whether the repository uses one."""
    with notes.attempt("permissions and events"):
        installation = github.call_as_app("GET", f"/repos/{name}/installation").parsed(models.Installation)
        if installation.suspended_at:
            notes.fail("installation", "It is suspended.", "Unsuspend it in the owner's settings.")
        lacking = {
            permission: need
            for permission, need in github_needs.permissions([settings]).items()
            if not _is_at_least(installation.permissions.get(permission), need.level)
        }
        for permission, need in lacking.items():
            is_unused = permission == "merge_queues" and not merge_queue
            report = notes.warn if is_unused else notes.fail
            report(
                "permissions",
                f"The App needs `{permission}: {need.level}` to {need.purpose}.",
                "Grant it under the App's Permissions & events. The owner must then accept the change.",
            )
        if not lacking:
            notes.ok("permissions", "The App has all that it needs.")
        check_events(
            notes, installation.events, github_needs.EVENTS, merge_queue, "the App's Permissions & events"
        )


def _is_at_least(granted: str | None, needed: str) -> bool:
    return granted in _LEVELS and _LEVELS.index(granted) >= _LEVELS.index(needed)


def check_token(notes: FindingCollector, github: GitHub, repo: models.Repository, settings: Repo) -> None:
    """Checks the role of the token's account, the token's permissions, and that it can see each team."""
    if repo.permissions is None:
        notes.unchecked("role", "GitHub did not tell the account's role.")
    elif repo.permissions.get("push"):
        notes.ok("role", "The token's account has write access.")
    else:
        notes.fail(
            "role",
            "The token's account lacks write access, so it can neither set statuses nor read who may run.",
            f"Give it the Write role on {repo.full_name}.",
        )
    with notes.attempt("permissions"):
        scopes = github.call("", "GET", "/user").headers.get("X-OAuth-Scopes")
        if scopes is None:
            _check_fine_grained_token(notes, github, repo)
        else:
            _check_classic_token(notes, {scope.strip() for scope in scopes.split(",")}, repo)
    for team in github_needs.teams([settings]):
        _check_team(notes, github, repo, team)


def _check_classic_token(notes: FindingCollector, scopes: set[str], repo: models.Repository) -> None:
    if "repo" in scopes or ("public_repo" in scopes and not repo.private):
        notes.ok("permissions", "The token's scopes suffice.")
    else:
        scope = "repo" if repo.private else "public_repo"
        notes.fail("permissions", f"The token lacks the scope `{scope}`.", "Add it in the token's settings.")


def _check_fine_grained_token(notes: FindingCollector, github: GitHub, repo: models.Repository) -> None:
    """Tries each read that Bellpull needs, since such a token does not list its permissions."""
    branch = quote(repo.default_branch)
    reads = {
        "Pull requests": "/pulls",
        "Commit statuses": f"/commits/{quote(repo.default_branch, safe='')}/status",
        "Contents": f"/compare/{branch}...{branch}",
    }
    for permission, path in reads.items():
        try:
            github.call(repo.full_name, "GET", f"/repos/{repo.full_name}{path}", params={"per_page": 1})
        except Rejected as error:
            if error.status != 403:
                raise
            notes.fail("permissions", f"The token may not read {permission}.", f"Grant it {_FINE_GRAINED}.")
    notes.unchecked(
        "write permissions", "GitHub does not tell what this token may write.", f"It needs {_FINE_GRAINED}."
    )


def _check_team(notes: FindingCollector, github: GitHub, repo: models.Repository, team: str) -> None:
    org, _, slug = team.lstrip("@").rpartition("/")
    owner = repo.full_name.partition("/")[0]
    with notes.attempt("teams"):
        try:
            github.call(repo.full_name, "GET", f"/orgs/{org or owner}/teams/{slug}")
        except Rejected:
            notes.warn(
                "teams",
                f"The token cannot see the team {team}, so its members may be refused.",
                "Correct the name, or give the token `read:org` (Members: read).",
            )
        else:
            notes.ok("teams", f"The token can see {team}.")
