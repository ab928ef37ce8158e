"""What one invocation of the reporter works with, for one repository."""

from functools import cached_property

from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.github import RateLimited, Repository
from bellpull.http import ServiceError, Unavailable
from bellpull.messages import RepoRef
from bellpull.records.base import HOUR, Retry
from bellpull.records.writes import WriteNeed
from bellpull.services import Services
from bellpull.telemetry import logger

from .budget import Spending

#: A write is begun only while this much time is left, so that it is sent well within its lease.
SECONDS_TO_WRITE = 30
TELLING_DEADLINE = 3 * 24 * HOUR
#: GitHub may not find a commit for a moment after it was pushed, above all to a fork. This is ample.
COMMIT_WAIT = 10 * 60


class ReportContext:
    def __init__(self, services: Services, repo: RepoRef, turn_ends: float, deadline: Deadline) -> None:
        """After `turn_ends`, the only work that goes on is taking back greens."""
        self.services = services
        self.store = services.store
        self.clock = services.clock
        self.repo = repo
        self.github = Repository(services.github, repo.name)
        self._deadline = deadline
        self._turn_ends = turn_ends
        self.budget = Spending(services, repo)

    @cached_property
    def settings(self) -> Repo:
        return self.services.settings(self.repo) or Repo(details="none")

    @cached_property
    def login(self) -> str:
        return self.services.github.login()

    def has_time(self, for_a_green: bool = False) -> bool:
        if not self._deadline.leaves(SECONDS_TO_WRITE):
            return False
        return for_a_green or self.clock() < self._turn_ends

    @property
    def is_open(self) -> bool:
        """Whether GitHub may be called for ordinary work."""
        return self.has_time() and not self.budget.is_blocked

    def spend(self, need: WriteNeed) -> bool:
        """Whether an ordinary write may be sent now. If so, it has been charged."""
        return self.is_open and self.budget.charge(need)

    def heed(self, error: ServiceError) -> None:
        logger.warning("GitHub failed", extra={"error": str(error)})
        if isinstance(error, RateLimited):
            self.budget.heed(error)

    def back_off(self, earlier: Retry | None, error: ServiceError) -> Retry | None:
        """When to try again; None once it is time to give up."""
        retry = Retry.after(earlier, self.clock(), error.until if isinstance(error, Unavailable) else 0)
        if self.clock() > retry.since + TELLING_DEADLINE:
            logger.error("Giving up on a write to GitHub")
            return None
        return retry
