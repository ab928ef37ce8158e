"""Rate limits: the primary one on requests, and the secondary ones on writes and on creating content."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from .accounts import Caller
from .errors import Refusal

HOUR = 3600
#: An endpoint allows 900 points a minute, and a write costs five.
ENDPOINT_WRITES_PER_MINUTE = 180
_SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
_CONTENT_CREATION = (
    "You have exceeded a secondary rate limit and have been temporarily blocked from content creation. "
    "Please retry your request again later."
)


class Exhausted(Refusal):
    """The primary limit is used up. GraphQL reports that in its own way, so it has a class of its own."""


@dataclass(frozen=True)
class Write:
    endpoint: str
    is_new_comment: bool


@dataclass
class _Window:
    reset: int = 0
    used: int = 0


@dataclass
class _Budget:
    windows: defaultdict[str, _Window] = field(default_factory=lambda: defaultdict(_Window))
    #: These are the times of the writes that count as content.
    content: deque[float] = field(default_factory=deque)
    #: These are the times of all writes, by endpoint.
    writes: defaultdict[str, deque[float]] = field(default_factory=lambda: defaultdict(deque))


class Limits:
    """Enforces the limits for each user and each installation. Setting a limit to None switches it off."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.requests_per_hour: int | None = 5000
        #: GitHub does not say which writes create content, so the stand-in can play either reading.
        self.counts: Literal["comments", "every write"] = "every write"
        #: These limit the creation of content. If the first is off, each endpoint's own limit is off too.
        self.writes_per_minute: int | None = 80
        self.writes_per_hour: int | None = 500
        self.primary_until = 0.0
        self.secondary_until = 0.0
        self._clock = clock
        self._budgets: defaultdict[int | str, _Budget] = defaultdict(_Budget)

    def admit(self, caller: Caller, resource: str, write: Write | bool) -> None:
        """Raises a `Refusal` if the request is over a limit.

        `write` is False for a read. True stands for a write that counts as content, at no particular
        endpoint.
        """
        quota = self.primary_quota(caller, resource)
        if quota and not quota["remaining"]:
            raise Exhausted(403, f"API rate limit exceeded for {caller.login}.")
        self._refuse_until(self.secondary_until, _SECONDARY)
        if not write:
            return
        budget = self._budget(caller)
        if write is True or self._creates_content(write):
            for_the_minute = self._free_at(budget.content, self.writes_per_minute, 60)
            for_the_hour = self._free_at(budget.content, self.writes_per_hour, HOUR)
            self._refuse_until(max(for_the_minute, for_the_hour), _CONTENT_CREATION)
        if write is not True and self.writes_per_minute is not None:
            limit = max(ENDPOINT_WRITES_PER_MINUTE, self.writes_per_minute)
            self._refuse_until(self._free_at(budget.writes[write.endpoint], limit, 60), _SECONDARY)

    def count_request(self, caller: Caller, resource: str) -> None:
        self._window(caller, resource).used += 1

    def count_write(self, caller: Caller, write: Write | None = None) -> None:
        """Counts a write that succeeded. If `write` is None, it counts as content."""
        budget = self._budget(caller)
        if write:
            self._record_now(budget.writes[write.endpoint])
        if not write or self._creates_content(write):
            self._record_now(budget.content)

    def primary_quota(self, caller: Caller, resource: str) -> dict[str, int] | None:
        """Returns the caller's primary limit as `/rate_limit` shows it, or None if it is switched off."""
        limit = self.requests_per_hour
        if self.primary_until > self._clock():
            limit = limit or 5000
            return {"limit": limit, "remaining": 0, "used": limit, "reset": math.ceil(self.primary_until)}
        if limit is None:
            return None
        window = self._window(caller, resource)
        remaining = max(0, limit - window.used)
        return {"limit": limit, "remaining": remaining, "used": window.used, "reset": window.reset}

    def headers(self, caller: Caller, resource: str) -> dict[str, str]:
        quota = self.primary_quota(caller, resource)
        if quota is None:
            return {}
        fields = {**quota, "resource": resource}
        return {f"X-RateLimit-{name.title()}": str(value) for name, value in fields.items()}

    def _budget(self, caller: Caller) -> _Budget:
        return self._budgets[caller.installation.id if caller.installation else caller.login.lower()]

    def _window(self, caller: Caller, resource: str) -> _Window:
        window, now = self._budget(caller).windows[resource], int(self._clock())
        if now >= window.reset:
            window.reset, window.used = now + HOUR, 0
        return window

    def _creates_content(self, write: Write) -> bool:
        return write.is_new_comment or self.counts == "every write"

    def _record_now(self, times: deque[float]) -> None:
        now = self._clock()
        times.append(now)
        while times[0] <= now - HOUR:
            times.popleft()

    def _free_at(self, times: deque[float], limit: int | None, span: int) -> float:
        """Returns when the next write fits, if at most `limit` are allowed in `span` seconds."""
        if limit is None or len(times) < limit:
            return 0
        return (times[-limit] if limit else self._clock()) + span

    def _refuse_until(self, free_at: float, message: str) -> None:
        if free_at > (now := self._clock()):
            raise Refusal(403, message, {"Retry-After": str(math.ceil(free_at - now))})
