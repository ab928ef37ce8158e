"""Which repositories a visitor may see."""

from dataclasses import dataclass

from bellpull.config import Repo
from bellpull.engine.queries import find_cursor, served_cursors
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RecoveryCursor
from bellpull.services import Services

from .errors import NotFound
from .sign_in import Session


@dataclass(frozen=True)
class Visitor:
    services: Services
    #: None on a public dashboard.
    session: Session | None

    def repos(self) -> list[RepoRef]:
        visible = {repo.id: repo for repo in map(self._visible, served_cursors(self.services)) if repo}
        return sorted(visible.values(), key=lambda repo: repo.name.lower())

    def open(self, name: str) -> tuple[RepoRef, Repo]:
        """Returns the repository and its settings. Raises `NotFound`."""
        cursor = find_cursor(self.services, name)
        repo = self._visible(cursor) if cursor else None
        settings = self.services.settings(repo) if repo else None
        if not repo or not settings:
            raise NotFound
        return repo, settings

    def _visible(self, cursor: RecoveryCursor) -> RepoRef | None:
        """Access goes by a repository's id, because its name can pass to another."""
        if not cursor.repo:
            return None
        if self.session:
            return cursor.repo if cursor.repo.id in self.session.repo_ids else None
        return cursor.repo if cursor.is_public(self.services.clock()) else None
