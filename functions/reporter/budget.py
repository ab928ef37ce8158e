"""Charges one repository's writes to the budget, and learns from how GitHub answers them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from bellpull.github import ContentLimited, RateLimited
from bellpull.http import OutcomeUnknown, ServiceError
from bellpull.messages import RepoRef
from bellpull.records.write_budget import Budget
from bellpull.records.writes import WriteKind, WriteNeed
from bellpull.services import Services
from bellpull.telemetry import emit_metric, logger


class Spending:
    def __init__(self, services: Services, repo: RepoRef) -> None:
        self._services = services
        self._repo = repo
        self._budget = services.store.load(Budget(account=services.github.account(repo.name)))
        self._charged_at = 0.0
        self._has_held_back = False

    @property
    def is_blocked(self) -> bool:
        """GitHub has asked for no calls at all."""
        return self._services.clock() < self._budget.blocked_until

    def affords(self, need: WriteNeed) -> bool:
        low_until = self._services.github.quota_low_until(self._repo.name)
        if low_until > self._budget.quota_low_until:
            self._update(lambda budget: budget.replace(quota_low_until=low_until))
        return self._has_room(self._budget, need)

    def charge(self, need: WriteNeed) -> bool:
        """Whether there is room for the write. If so it is counted, and must be sent within `sending`."""
        granted = self.affords(need)
        now = self._charged_at = self._services.clock()

        def change(latest: Budget) -> Budget:
            nonlocal granted
            # Another repository's reporter may have taken the room meanwhile.
            granted = self._has_room(latest, need)
            if not granted:
                return latest
            return latest.noting_evidence(self._services.config.github, now).spending(
                need, self._repo.id, now
            )

        if granted:
            self._update(change)
        if not granted and not self._has_held_back:
            self._has_held_back = True
            emit_metric("GitHubQuotaLow")
        return granted

    @contextmanager
    def sending(self, need: WriteNeed) -> Iterator[None]:
        """Corrects the count if the write that was last charged fails."""
        try:
            yield
        except OutcomeUnknown:
            self._update(lambda budget: budget.without_an_answer(self._charged_at))
            raise
        except ServiceError as error:
            self._update(lambda budget: budget.spending(need, self._repo.id, self._charged_at, writes=-1))
            if isinstance(error, ContentLimited):
                logger.warning("GitHub counts this kind of write as content", extra={"kind": need.kind})
                until = error.until
                self._update(lambda budget: budget.refused_as_content(need.kind, until))
            raise

    def promise(self, writes: Mapping[WriteKind, int]) -> None:
        self._update(lambda budget: budget.promising(writes, self._services.clock()))

    def heed(self, limit: RateLimited) -> None:
        """Makes every reporter wait. A limit on content holds up only content, and `sending` notes that."""
        if not isinstance(limit, ContentLimited):
            self._update(lambda budget: budget.replace(blocked_until=limit.until))

    def _has_room(self, budget: Budget, need: WriteNeed) -> bool:
        return budget.room(need, self._repo.id, self._services.config.github, self._services.clock()) > 0

    def _update(self, change: Callable[[Budget], Budget]) -> None:
        self._budget = self._services.store.update(self._budget, change)
