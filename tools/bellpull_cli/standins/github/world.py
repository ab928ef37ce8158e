"""What all parts of one stand-in share: the clock, the lock, ids, links and outgoing webhooks."""

import itertools
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .accounts import Accounts
from .deliveries import Delivery
from .errors import Json

ENTERPRISE_PREFIX = "/api/v3"


class World:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.url = "https://github.invalid"
        self.accounts = Accounts(self.now)
        self.deliveries: list[Delivery] = []
        self.on_delivery: Callable[[Delivery], object] | None = None
        self._ids = itertools.count(1001)
        # Real comment ids no longer fit in 32 bits.
        self._comment_ids = itertools.count(2**31 + 1)
        # Reviews are numbered apart from comments, so one of each can have the same id.
        self._review_ids = itertools.count(2**31 + 1)
        self._lock = threading.RLock()
        self._lock_depth = 0
        self._prefix = ""
        self._outbox: list[Delivery] = []

    def now(self) -> int:
        return int(self.clock())

    def next_id(self) -> int:
        return next(self._ids)

    def next_comment_id(self) -> int:
        return next(self._comment_ids)

    def next_review_id(self) -> int:
        return next(self._review_ids)

    @property
    def web_url(self) -> str:
        return self.url.rstrip("/").removesuffix(ENTERPRISE_PREFIX)

    @property
    def api_url(self) -> str:
        """Returns the API's root with the prefix that the current request used, as clients follow links."""
        return self.web_url + self._prefix if self._prefix else self.url.rstrip("/")

    @contextmanager
    def locked(self, prefix: str = "") -> Iterator[None]:
        """Holds the lock. Webhooks go out after it is released, since their receiver may call back."""
        due: list[Delivery] = []
        with self._lock:
            outer_prefix = self._prefix
            self._prefix = prefix or outer_prefix
            self._lock_depth += 1
            try:
                yield
            finally:
                self._prefix = outer_prefix
                self._lock_depth -= 1
                if not self._lock_depth:
                    due, self._outbox = self._outbox, []
        for delivery in due:
            if self.on_delivery:
                self.on_delivery(delivery)

    def emit(self, event: str, payload: Json) -> Delivery:
        """Queues a webhook, which goes out when the lock is released. Call this with the lock held."""
        delivery = Delivery(event, str(uuid.UUID(int=self.next_id(), version=4)), payload)
        self.deliveries.append(delivery)
        self._outbox.append(delivery)
        return delivery
