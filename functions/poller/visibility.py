"""Keeps track of whether a repository is public, for a dashboard that anyone may open.

The dashboard has no credentials for GitHub, so it goes by what is recorded here. That record expires, so a
repository is hidden whenever its visibility is in doubt.
"""

from bellpull.http import Rejected
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import VISIBILITY_TRUSTED_SECONDS

from .search import Search

_READ_EVERY_SECONDS = 5 * 60


def read_visibility(search: Search) -> bool:
    """Asks GitHub if that is due. Like the readers of listings, it returns whether there is more to read."""
    dashboard = search.services.config.dashboard
    if not dashboard or dashboard.access != "public":
        return False
    if search.is_under_wildcard:
        return False  # Its owner's directory says.
    if search.now < search.record.visibility_read_at + _READ_EVERY_SECONDS:
        return False
    try:
        found = search.github.description()
    except Rejected:
        search.update_record(lambda latest: latest.replace(public_until=0))
        raise
    repo = RepoRef(id=found.id, name=found.full_name)
    public_until = 0 if found.private else search.now + VISIBILITY_TRUSTED_SECONDS
    search.update_record(
        lambda latest: latest.replace(repo=repo, public_until=public_until, visibility_read_at=search.now)
    )
    return False
