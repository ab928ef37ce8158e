"""Rate limits: the primary one on requests, and the secondary ones on creating content."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .accounts import Caller
from .errors import Refusal

HOUR = 3600


class Exhausted(Refusal):
    """The primary limit, which GraphQL reports in its own way."""


@dataclass
class _Window:
    reset: int = 0
    used: int = 0


@dataclass
class _Budget:
    windows: defaultdict[str, _Window] = field(default_factory=lambda: defaultdict(_Window))
    writes: deque[float] = field(default_factory=deque)


class Limits:
    """Each user and each installation has a budget of its own. `None` switches a limit off."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.requests_per_hour: int | None = 5000
        self.writes_per_minute: int | None = 80
        self.writes_per_hour: int | None = 500
        self.primary_until = 0.0
        self.secondary_until = 0.0
        self._clock = clock
        self._budgets: defaultdict[int | str, _Budget] = defaultdict(_Budget)

    def admit(self, caller: Caller, resource: str, write: bool) -> None:
        standing = self.standing(caller, resource)
        if standing and not standing["remaining"]:
            raise Exhausted(403, f"API rate limit exceeded for {caller.login}.")
        free_at = max(self.secondary_until, self._next_write(caller) if write else 0)
        if free_at > (now := self._clock()):
            message = "You have exceeded a secondary rate limit. Please wait before you try again."
            raise Refusal(403, message, {"Retry-After": str(math.ceil(free_at - now))})

    def count_request(self, caller: Caller, resource: str) -> None:
        self._window(caller, resource).used += 1

    def count_write(self, caller: Caller) -> None:
        writes, now = self._budget(caller).writes, self._clock()
        writes.append(now)
        while writes[0] <= now - HOUR:
            writes.popleft()

    def standing(self, caller: Caller, resource: str) -> dict[str, int] | None:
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
        standing = self.standing(caller, resource)
        if standing is None:
            return {}
        fields = {**standing, "resource": resource}
        return {f"X-RateLimit-{name.title()}": str(value) for name, value in fields.items()}

    def _budget(self, caller: Caller) -> _Budget:
        return self._budgets[caller.installation.id if caller.installation else caller.login.lower()]

    def _window(self, caller: Caller, resource: str) -> _Window:
        window, now = self._budget(caller).windows[resource], int(self._clock())
        if now >= window.reset:
            window.reset, window.used = now + HOUR, 0
        return window

    def _next_write(self, caller: Caller) -> float:
        writes, free_at = self._budget(caller).writes, 0.0
        for limit, span in ((self.writes_per_minute, 60), (self.writes_per_hour, HOUR)):
            if limit is not None and len(writes) >= limit:
                free_at = max(free_at, (writes[-limit] if limit else self._clock()) + span)
        return free_at
