"""Charges one repository's writes to the write budget, and learns from how GitHub responds to them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from bellpull.github import ContentLimited, RateLimited
from bellpull.http import OutcomeUnknown, ServiceError
from bellpull.messages import RepoRef
from bellpull.records.write_budget import Budget
from bellpull.records.writes import WriteKind, WriteNeed
from bellpull.services import Services
from bellpull.telemetry import emit_metric, logger


class RepoBudget:
    """One repository's use of the `Budget` that it shares with the others of its token or installation."""

    def __init__(self, services: Services, repo: RepoRef) -> None:
        self._services = services
        self._repo = repo
        self._budget = services.store.load(Budget(account=services.github.account(repo.name)))
        self._charged_at = 0.0
        self._has_reported_shortage = False

    @property
    def is_blocked(self) -> bool:
        """Whether GitHub has asked for no calls at all."""
        return self._services.clock() < self._budget.blocked_until

    def affords(self, need: WriteNeed) -> bool:
        """Returns whether there is room for the write, without counting it."""
        low_until = self._services.github.quota_low_until(self._repo.name)
        if low_until > self._budget.quota_low_until:
            self._update(lambda budget: budget.replace(quota_low_until=low_until))
        return self._has_room(self._budget, need)

    def charge(self, need: WriteNeed) -> bool:
        """Returns whether there is room for the write. If so, it is counted: send it within `sending`."""
        granted = self.affords(need)
        now = self._charged_at = self._services.clock()

        def count_if_room(latest: Budget) -> Budget:
            nonlocal granted
            # Another repository's reporter may have taken the room meanwhile.
            granted = self._has_room(latest, need)
            if not granted:
                return latest
            latest = latest.with_passed_limit_noted(self._services.config.github, now)
            return latest.with_writes(need, self._repo.id, now)

        if granted:
            self._update(count_if_room)
        if not granted and not self._has_reported_shortage:
            self._has_reported_shortage = True
            emit_metric("GitHubQuotaLow")
        return granted

    @contextmanager
    def sending(self, need: WriteNeed) -> Iterator[None]:
        """Corrects the count if the write that was last charged fails."""
        try:
            yield
        except OutcomeUnknown:
            self._update(lambda budget: budget.with_unanswered_write(self._charged_at))
            raise
        except ServiceError as error:
            self._update(lambda budget: budget.with_writes(need, self._repo.id, self._charged_at, writes=-1))
            if isinstance(error, ContentLimited):
                logger.warning("GitHub counts this kind of write as content", extra={"kind": need.kind})
                until = error.until
                self._update(lambda budget: budget.after_content_refusal(need.kind, until))
            raise

    def promise(self, writes: Mapping[WriteKind, int]) -> None:
        """Notes essential writes that will be needed later, so that optional ones leave room for them."""
        self._update(lambda budget: budget.with_promised(writes, self._services.clock()))

    def note_rate_limit(self, limit: RateLimited) -> None:
        """Makes every reporter wait. A limit on content holds up only content, and `sending` notes that."""
        if not isinstance(limit, ContentLimited):
            self._update(lambda budget: budget.replace(blocked_until=limit.until))

    def _has_room(self, budget: Budget, need: WriteNeed) -> bool:
        return budget.room_for(need, self._repo.id, self._services.config.github, self._services.clock()) > 0

    def _update(self, change: Callable[[Budget], Budget]) -> None:
        self._budget = self._services.store.update(self._budget, change)
