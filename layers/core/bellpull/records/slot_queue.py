"""The runs that hold, or wait for, the slots of a pool, or of a pipeline with a cap of its own."""

import sys
from collections import Counter
from typing import ClassVar, Self

from bellpull.config import Config
from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.plan import Plan
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.value import Value

#: A slot queue is stored as one item, and this keeps it well under DynamoDB's limit.
MAX_TICKETS = 1000
#: The partition key that the queues of all pools share.
POOLS = "pools"


def cap_for(plan: Plan, config: Config) -> int:
    """Returns the number of slots in the plan's queue.

    A pool has one size for all its runs, so that is read from today's settings, and not from the plan.
    """
    if not plan.pool:
        return plan.max_concurrent or sys.maxsize
    return config.pools[plan.pool].max_concurrent if plan.pool in config.pools else sys.maxsize


class Ticket(Value):
    """One run's entry in a slot queue."""

    #: The id of the run's first attempt, so that a retry keeps the ticket.
    run: str
    priority: bool
    #: When the run was asked for, and its request's number.
    rank: Rank
    #: The run has a slot. Otherwise it waits for one.
    holding: bool = False
    #: In a pool, the repository's id with the pipeline's name, and that pipeline's own cap if it has one.
    pipeline: str | None = None
    cap: int | None = None
    #: In a pool, this is set while the run could not use a slot, as when its server is down.
    stalled: bool | None = None


class SlotQueue(Record):
    """The tickets for one pool, or for one pipeline of one repository, in the order in which they are served.

    A pipeline in a pool has no queue of its own, so a run takes its place under both caps in one write.
    The queue changes only in one transaction with the run concerned, so a crash leaks no slot.
    """

    permanent: ClassVar[bool] = True
    #: If the queue is lost, waiting runs join again. The cap is exceeded until the earlier builds have ended.
    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    pipeline: str
    #: A pool's queue has its name here, and no repository or pipeline.
    pool: str | None = None
    tickets: tuple[Ticket, ...] = ()

    @classmethod
    def of(cls, request: Request, run: Run) -> Self:
        """Returns an empty queue with the key of the run's queue, by which to load the stored one."""
        if run.plan.pool:
            return cls(repo_id=0, pipeline="", pool=run.plan.pool)
        return cls(repo_id=request.repo.id, pipeline=run.pipeline)

    @property
    def key(self) -> Key:
        return (POOLS, self.pool) if self.pool else (str(self.repo_id), f"line/{self.pipeline}")

    @property
    def is_full(self) -> bool:
        return len(self.tickets) >= MAX_TICKETS

    def has(self, run: Run) -> bool:
        """Returns whether the run holds a slot or waits for one."""
        return any(_is_for(ticket, run) for ticket in self.tickets)

    def with_waiting(self, request: Request, run: Run) -> Self:
        """Returns the queue with a ticket for the run. Runs with priority go first, and then the oldest.

        A full queue is returned as it is, and the run then waits for room in it.
        """
        if self.has(run) or self.is_full:
            return self
        rank = (request.trigger.at, request.number or 0)
        new = Ticket(run=run.ids[0], priority=request.priority, rank=rank)
        if self.pool and run.plan.max_concurrent:
            new = new.replace(pipeline=f"{request.repo.id}/{run.pipeline}", cap=run.plan.max_concurrent)
        tickets = [*self.tickets, new]
        tickets.sort(key=lambda ticket: ticket.rank)
        urgent = [ticket for ticket in tickets if ticket.priority]
        ordinary = [ticket for ticket in tickets if not ticket.priority]
        return self.replace(tickets=(*urgent, *ordinary))

    def place(self, run: Run) -> int | None:
        """Returns the run's place among those that wait, counted from 1, or None if it is not waiting."""
        waiting = [ticket.run for ticket in self.tickets if not ticket.holding]
        return waiting.index(run.ids[0]) + 1 if run.ids[0] in waiting else None

    def has_free_slot_for(self, run: Run, cap: int) -> bool:
        """Returns whether the run's turn has come. A run that is not waiting is never held back.

        The free slots go down the line, passing over the tickets that could not use one.
        """
        if self.place(run) is None:
            return True
        taken = Counter(ticket.pipeline for ticket in self.tickets if ticket.holding)
        free = cap - taken.total()
        for ticket in self.tickets:
            if free <= 0:
                break
            is_at_own_cap = ticket.cap is not None and taken[ticket.pipeline] >= ticket.cap
            if _is_for(ticket, run):
                return not is_at_own_cap
            if not (ticket.holding or ticket.stalled or is_at_own_cap):
                taken[ticket.pipeline] += 1
                free -= 1
        return False

    def may_start(self, run: Run, cap: int) -> bool:
        """Returns whether the run has a ticket, and with it a slot or its turn for one."""
        return self.has(run) and self.has_free_slot_for(run, cap)

    def with_stalled(self, run: Run, stalled: bool) -> Self:
        """Returns the queue with a note of whether the run is held up by something other than the cap.

        Only a pool keeps that note. The runs of one pipeline are held up by the same things.
        """
        if not self.pool:
            return self
        tickets = [
            ticket.replace(stalled=stalled or None) if _is_for(ticket, run) else ticket
            for ticket in self.tickets
        ]
        return self.replace(tickets=tuple(tickets))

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
