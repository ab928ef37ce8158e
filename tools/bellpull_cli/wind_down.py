"""The clean stop of a `serve` that keeps no state. Nobody will follow its runs afterwards, so it ends them.

It only changes the runs' records, as a `/bot kill` does. The poller and the reporter do the rest.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from bellpull.aws.queues import Queues
from bellpull.aws.store import Conflict, Store
from bellpull.messages import Tick
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.rules import shutdown

from .operating.pausing import pause
from .stack.deployment import Deployment

#: Jenkins has this long to show that the builds have ended.
JENKINS_SECONDS = 20
#: GitHub has until then. That leaves time to end the emulator within the 90 seconds that systemd allows.
TOTAL_SECONDS = 70
_ROUND_SECONDS = 0.5


class WindDown:
    """Ends all the runs, and knows at any moment what is left to do, in case it is cut short."""

    def __init__(self, store: Store, queues: Queues, count_commands: Callable[[], int]) -> None:
        self._store = store
        self._queues = queues
        self._count_commands = count_commands
        #: A sentence on each thing that somebody must see to if this ends now.
        self.left_undone = ["Any run that was under way may still have its build and its pending status."]

    @classmethod
    def of(cls, deployment: Deployment) -> "WindDown":
        sqs, ids = deployment.aws.client("sqs"), deployment.physical_ids

        def count_commands() -> int:
            names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
            counts = sqs.get_queue_attributes(QueueUrl=ids["CommandsQueue"], AttributeNames=names)
            return sum(int(counts["Attributes"][name]) for name in names)

        store = Store(deployment.aws.client("dynamodb"), ids["Table"], time.time)
        return cls(store, Queues(sqs, {"BELLPULL_TICKS_QUEUE": ids["TicksQueue"]}), count_commands)

    def run(
        self, clock: Callable[[], float] = time.time, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        """Returns once nothing more can be done, or the time is up."""
        began = clock()
        while (now := clock()) < began + TOTAL_SECONDS:
            # The commands that were accepted are decided as usual. After them the pause keeps out any that
            # the search for lost webhooks may yet find.
            is_drained = not self._count_commands()
            if is_drained:
                pause(self._store, "Bellpull is stopping. Ask again once it is back.")
            commands, records = self._count_commands(), list(self._store.unfinished())
            self.left_undone = _left_undone(commands, records)

            is_late = now >= began + JENKINS_SECONDS
            if (
                is_drained
                and not commands
                and not any(_is_worth_waiting_for(one, is_late) for one in records)
            ):
                return
            for record in records:
                if isinstance(record, Request):
                    with suppress(Conflict):  # The next round tries again.
                        self._store.update(record, partial(_with_runs_ending, now=now, give_up=is_late))
            self._queues.send("ticks", Tick(due=now))
            sleep(_ROUND_SECONDS)


def _with_runs_ending(request: Request, now: float, give_up: bool) -> Request:
    for run in request.runs:
        request = request.with_run(
            shutdown.given_up(run, now) if give_up else shutdown.cancelled(run, now), now
        )
    return request


def _is_worth_waiting_for(record: Request | Commit, is_late: bool) -> bool:
    if isinstance(record, Commit):
        return not (is_late and _is_only_in_doubt(record))
    has_children_to_stop = not is_late and any(run.orphans or run.stopping for run in record.runs)
    return has_children_to_stop or record.has_unreported_progress or not _is_answered(record)


def _is_only_in_doubt(commit: Commit) -> bool:
    """Whether GitHub shows the final statuses, but a write that got no response could still land on top."""
    published = commit.published.values()
    is_final = all(one.state == "shown" and one.status.state != "pending" for one in published)
    return is_final and any(one.doubt_until for one in published)


def _is_answered(request: Request) -> bool:
    return request.state != "received" and request.concluded and not request.pending_posts


def _left_undone(commands: int, records: list[Request | Commit]) -> list[str]:
    lines = [line for record in records for line in _left_of(record)]
    if commands:
        lines.append(f"Webhooks that were accepted and not handled: {commands}.")
    return list(dict.fromkeys(lines))


def _left_of(record: Request | Commit) -> Iterator[str]:
    if isinstance(record, Commit):
        yield _status_is_behind(record)
        return
    where = f"{record.repo.name} {record.subject}"
    for run in record.runs:
        if run.may_still_run and run.attempts:
            build = run.build.url if run.build else f"A build of {run.plan.job}"
            yield f"{build} ({where}), or a child of it, may still be running. Stop it in Jenkins."
    if record.has_unreported_progress or any(not run.verdict for run in record.status_runs):
        yield _status_is_behind(record)
    elif not _is_answered(record):
        yield f"A request on {where} has not had its last reply."


def _status_is_behind(record: Request | Commit) -> str:
    return f"A status of {record.repo.name} at {record.sha[:7]} may still be pending, or out of date."
