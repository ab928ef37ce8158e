"""What one invocation of the reporter works with, for one repository."""

from functools import cached_property

from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.engine.queries import stored_report
from bellpull.github import RateLimited, Repository
from bellpull.http import ServiceError, Unavailable
from bellpull.messages import RepoRef
from bellpull.records.base import HOUR, Retry
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.writes import WriteNeed
from bellpull.services import Services
from bellpull.telemetry import logger

from .budget import RepoBudget

#: A write is begun only while this much time is left, so that it is sent well within its lease.
SECONDS_TO_WRITE = 30
#: A write that GitHub has kept failing for this long is given up.
GIVE_UP_AFTER_SECONDS = 3 * 24 * HOUR
#: GitHub may not find a commit for a moment after it was pushed, above all to a fork. This wait is ample.
COMMIT_WAIT_SECONDS = 10 * 60


class ReportContext:
    """The clients, the write budget and the time limits for handling one message.

    A message has a short turn, which ends at `turn_ends`. After that, the only work that goes on is taking
    back greens. All other work is called ordinary.
    """

    def __init__(self, services: Services, repo: RepoRef, turn_ends: float, deadline: Deadline) -> None:
        self.services = services
        self.store = services.store
        self.clock = services.clock
        self.repo = repo
        self.github = Repository(services.github, repo.name)
        self._deadline = deadline
        self._turn_ends = turn_ends
        self.budget = RepoBudget(services, repo)

    @cached_property
    def settings(self) -> Repo:
        """The repository's settings. One that has left the configuration is shown no details of failures."""
        return self.services.settings(self.repo) or Repo(details="none")

    @cached_property
    def bot_login(self) -> str:
        return self.services.github.login()

    def load_report(self, request: Request, run: Run) -> Report | None:
        """Returns the stored report on the run's current build, if there is one."""
        return stored_report(self.store, request, run)

    def load_early_report(self, request: Request, run: Run) -> Report | None:
        """Returns the stored report on what has failed so far in the run's running build, if there is one."""
        return stored_report(self.store, request, run, early=True) if run.is_failing else None

    def has_time(self, to_take_back_a_green: bool = False) -> bool:
        if not self._deadline.leaves(SECONDS_TO_WRITE):
            return False
        return to_take_back_a_green or self.clock() < self._turn_ends

    @property
    def may_call_github(self) -> bool:
        """Whether GitHub may be called for ordinary work."""
        return self.has_time() and not self.budget.is_blocked

    def reserve_write(self, need: WriteNeed) -> bool:
        """Returns whether an ordinary write may be sent now. If so, it has been charged to the budget."""
        return self.may_call_github and self.budget.charge(need)

    def note_failure(self, error: ServiceError) -> None:
        """Logs a failed call to GitHub, and passes a rate limit on to the budget."""
        logger.warning("GitHub failed", extra={"error": str(error)})
        if isinstance(error, RateLimited):
            self.budget.note_rate_limit(error)

    def back_off(self, earlier: Retry | None, error: ServiceError) -> Retry | None:
        """Returns when to try again, or None once it is time to give up."""
        not_before = error.until if isinstance(error, Unavailable) else 0
        retry = Retry.after(earlier, self.clock(), not_before)
        if self.clock() > retry.since + GIVE_UP_AFTER_SECONDS:
            logger.error("Giving up on a write to GitHub")
            return None
        return retry
