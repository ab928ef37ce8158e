"""Which repositories a visitor may see."""

from dataclasses import dataclass

from bellpull.config import Repo
from bellpull.engine.served import ServedRepo, find_served, served_repos
from bellpull.messages import RepoRef
from bellpull.services import Services

from .errors import NotFound
from .sign_in import Session


@dataclass(frozen=True)
class Visitor:
    services: Services
    #: None on a public dashboard.
    session: Session | None

    def repos(self) -> list[RepoRef]:
        visible = {
            one.repo.id: one.repo
            for one in served_repos(self.services.store, self.services.registry)
            if self._may_see(one)
        }
        return sorted(visible.values(), key=lambda repo: repo.name.lower())

    def open(self, name: str) -> tuple[RepoRef, Repo]:
        """Returns the repository and its settings. Raises `NotFound`."""
        served = find_served(self.services.store, self.services.registry, name)
        settings = self.services.settings(served.repo) if served and self._may_see(served) else None
        if not served or not settings:
            raise NotFound
        return served.repo, settings

    def _may_see(self, served: ServedRepo) -> bool:
        """Access goes by a repository's id, because its name can pass to another."""
        if self.session:
            return served.repo.id in self.session.repo_ids
        return self.services.clock() < served.public_until
