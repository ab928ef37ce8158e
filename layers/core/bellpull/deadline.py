"""When Lambda will end the invocation. Each piece of work states how much time it needs to have left."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

#: The functions' `Timeout` in `template.yaml`.
FUNCTION_SECONDS = 60


@runtime_checkable
class _LambdaContext(Protocol):
    def get_remaining_time_in_millis(self) -> int: ...


@dataclass(frozen=True)
class Deadline:
    clock: Callable[[], float]
    at: float

    @classmethod
    def of(cls, context: object, clock: Callable[[], float]) -> Self:
        """Outside Lambda there is no context, and the work gets as long as a function would."""
        if not isinstance(context, _LambdaContext):
            return cls(clock, clock() + FUNCTION_SECONDS)
        return cls(clock, clock() + context.get_remaining_time_in_millis() / 1000)

    def leaves(self, seconds: float) -> bool:
        """Whether at least this many seconds are left."""
        return self.clock() <= self.at - seconds
