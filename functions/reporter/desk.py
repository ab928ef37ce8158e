"""What one invocation of the reporter works with, for one repository."""

from functools import cached_property

from bellpull.config import Repo
from bellpull.github import RateLimited, Repository
from bellpull.http import ServiceError, Unavailable
from bellpull.messages import RepoRef
from bellpull.runs.record import HOUR, Retry
from bellpull.services import Services
from bellpull.telemetry import logger, measure

from .budget import Budget, Priority

#: No new write is begun after this, so that each is sent well within its lease.
WORK_SECONDS = 30
TELLING_DEADLINE = 3 * 24 * HOUR


class Desk:
    def __init__(self, services: Services, repo: RepoRef) -> None:
        self.services = services
        self.store = services.store
        self.clock = services.clock
        self.repo = repo
        self.github = Repository(services.github, repo.name)
        self._deadline = self.clock() + WORK_SECONDS
        self._budget = self.store.load(Budget(account=services.github.account(repo.name)))

    @cached_property
    def settings(self) -> Repo:
        return self.services.settings(self.repo) or Repo(details="none")

    @cached_property
    def login(self) -> str:
        return self.services.github.login()

    @property
    def is_open(self) -> bool:
        return self._budget.blocked_until <= self.clock() < self._deadline

    def affords(self, priority: Priority) -> bool:
        return self._budget.allows(priority, self.services.config.github, self.clock())

    def spend(self, priority: Priority) -> bool:
        if not self.is_open:
            return False
        if not self.affords(priority):
            measure("GitHubQuotaLow")
            return False
        self._budget = self.store.update(self._budget, lambda budget: budget.spending(self.clock()))
        return True

    def back_off(self, earlier: Retry | None, error: ServiceError) -> Retry | None:
        """When to try again; None once it is time to give up."""
        logger.warning("GitHub failed", extra={"error": str(error)})
        if isinstance(error, RateLimited):
            self._budget = self.store.update(self._budget, lambda one: one.but(blocked_until=error.until))
        retry = Retry.after(earlier, self.clock(), error.until if isinstance(error, Unavailable) else 0)
        if self.clock() > retry.since + TELLING_DEADLINE:
            logger.error("Giving up on a write to GitHub")
            return None
        return retry
