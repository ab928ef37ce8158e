"""Keeps a wildcard from covering a repository in which Bellpull cannot write.

An App hears only of the repositories that it is installed on. An organisation's webhook tells of them all,
including those that a token has no access to, where a request could never be answered.
"""

from bellpull.github import Repository
from bellpull.http import Rejected, Unavailable
from bellpull.records.repo_directory import RepoDirectory
from bellpull.records.request import Request
from bellpull.registry import wildcard_over
from bellpull.services import Services

#: A new repository may take a while to be shared with the token, and to show in GitHub's listing.
_GRACE_SECONDS = 5 * 60


def is_out_of_reach(services: Services, request: Request) -> bool:
    """Raises `Unavailable`, so that the request waits, until a later listing bears out GitHub's first no."""
    if services.own_settings(request.repo) or services.github.is_app:
        return False
    directory = services.store.load(RepoDirectory(wildcard=wildcard_over(request.repo.name)))
    if any(listed.id == request.repo.id for listed in directory.repos) or _can_write(services, request):
        return False
    if directory.read_at > request.received_at + _GRACE_SECONDS:
        return True
    raise Unavailable(f"The token cannot write in {request.repo.name}")


def _can_write(services: Services, request: Request) -> bool:
    try:
        return bool(Repository(services.github, request.repo.name).description().permissions.get("push"))
    except Rejected as error:
        if error.status in (403, 404):
            return False
        raise
