"""The runs that hold, or wait for, the slots of a pipeline with a cap on its builds."""

from typing import ClassVar, Self

from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.value import Value

#: A slot queue is stored as one item, and this keeps it under half of DynamoDB's limit.
MAX_TICKETS = 1000


class Ticket(Value):
    """One run's entry in a slot queue."""

    #: The id of the run's first attempt, so that a retry keeps the ticket.
    run: str
    priority: bool
    #: When the run was asked for, and its request's number.
    rank: Rank
    #: The run has a slot. Otherwise it waits for one.
    holding: bool = False


class SlotQueue(Record):
    """The tickets for one pipeline of one repository, in the order in which they are served.

    The queue changes only in one transaction with the run concerned, so a crash leaks no slot.
    """

    permanent: ClassVar[bool] = True
    #: If the queue is lost, waiting runs join again. The cap is exceeded until the earlier builds have ended.
    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    pipeline: str
    tickets: tuple[Ticket, ...] = ()

    @classmethod
    def of(cls, request: Request, run: Run) -> Self:
        """Returns an empty queue with the key of the run's pipeline, by which to load the stored one."""
        return cls(repo_id=request.repo.id, pipeline=run.pipeline)

    @property
    def key(self) -> Key:
        return str(self.repo_id), f"line/{self.pipeline}"

    def has(self, run: Run) -> bool:
        """Returns whether the run holds a slot or waits for one."""
        return any(_is_for(ticket, run) for ticket in self.tickets)

    def with_waiting(self, request: Request, run: Run) -> Self:
        """Returns the queue with a ticket for the run. Runs with priority go first, and then the oldest."""
        if self.has(run):
            return self
        rank = (request.trigger.at, request.number or 0)
        tickets = [*self.tickets, Ticket(run=run.ids[0], priority=request.priority, rank=rank)]
        tickets.sort(key=lambda ticket: ticket.rank)
        urgent = [ticket for ticket in tickets if ticket.priority]
        ordinary = [ticket for ticket in tickets if not ticket.priority]
        return self.replace(tickets=(*urgent, *ordinary))

    def place(self, run: Run) -> int | None:
        """Returns the run's place among those that wait, counted from 1, or None if it is not waiting."""
        waiting = [ticket.run for ticket in self.tickets if not ticket.holding]
        return waiting.index(run.ids[0]) + 1 if run.ids[0] in waiting else None

    def has_free_slot_for(self, run: Run, cap: int) -> bool:
        """Returns whether the run's turn has come. A run that is not waiting is never held back."""
        place = self.place(run)
        if place is None:
            return True
        holders = [ticket for ticket in self.tickets if ticket.holding]
        return place <= cap - len(holders)

    def with_holder(self, run: Run) -> Self:
        """Returns the queue with a slot given to the run, which must have a ticket."""
        tickets = [
            ticket.replace(holding=True) if _is_for(ticket, run) else ticket for ticket in self.tickets
        ]
        return self.replace(tickets=tuple(tickets))

    def without(self, run: Run) -> Self:
        return self.replace(tickets=tuple(ticket for ticket in self.tickets if not _is_for(ticket, run)))


def _is_for(ticket: Ticket, run: Run) -> bool:
    return ticket.run == run.ids[0]
