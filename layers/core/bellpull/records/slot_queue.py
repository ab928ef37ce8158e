"""The runs that hold, or wait for, the slots of a pipeline with a cap on its builds."""

from typing import ClassVar, Self

from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.value import Value

#: The line is one item, and this keeps it under half of DynamoDB's limit.
MAX_TICKETS = 1000


class Ticket(Value):
    run: str
    priority: bool
    rank: Rank
    holding: bool = False


class SlotQueue(Record):
    """Changes only in one transaction with the run concerned, so a crash leaks no slot."""

    permanent: ClassVar[bool] = True
    #: Waiting runs join again. The cap is then exceeded until the builds that held slots have ended.
    expendable: ClassVar[bool] = True
    repo_id: int
    pipeline: str
    tickets: tuple[Ticket, ...] = ()

    @classmethod
    def of(cls, request: Request, run: Run) -> Self:
        return cls(repo_id=request.repo.id, pipeline=run.pipeline)

    @property
    def key(self) -> Key:
        return str(self.repo_id), f"line/{self.pipeline}"

    def has(self, run: Run) -> bool:
        return any(ticket.run == run.ids[0] for ticket in self.tickets)

    def with_waiting(self, request: Request, run: Run) -> Self:
        if self.has(run):
            return self
        rank = (request.trigger.at, request.number or 0)
        tickets = [*self.tickets, Ticket(run=run.ids[0], priority=request.priority, rank=rank)]
        return self.replace(tickets=tuple(sorted(tickets, key=lambda one: (not one.priority, one.rank))))

    def place(self, run: Run) -> int | None:
        """From 1, or None if it is not waiting."""
        waiting = [ticket.run for ticket in self.tickets if not ticket.holding]
        return waiting.index(run.ids[0]) + 1 if run.ids[0] in waiting else None

    def has_free_slot_for(self, run: Run, cap: int) -> bool:
        place = self.place(run)
        return place is None or place <= cap - sum(ticket.holding for ticket in self.tickets)

    def with_holder(self, run: Run) -> Self:
        tickets = (one.replace(holding=True) if one.run == run.ids[0] else one for one in self.tickets)
        return self.replace(tickets=tuple(tickets))

    def without(self, run: Run) -> Self:
        return self.replace(tickets=tuple(ticket for ticket in self.tickets if ticket.run != run.ids[0]))
