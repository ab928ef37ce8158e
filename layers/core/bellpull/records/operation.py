"""What operators have done to the stack, for the audit."""

from typing import Literal

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.records.pause import PauseScope

#: The partition key that all the operations share.
OPERATIONS = "operations"


def operation_sort_key(at: float) -> str:
    return f"{at:019.6f}"


class Operation(Record):
    """One action of an operator. It is saved in the same transaction as the change that it describes."""

    at: float
    command: Literal["pause", "resume"]
    #: The operator, as AWS or their own machine knows them. The dashboard never shows this.
    by: str | None = None
    message: str | None = None
    scope: PauseScope = PauseScope()

    @property
    def key(self) -> Key:
        return OPERATIONS, operation_sort_key(self.at)
