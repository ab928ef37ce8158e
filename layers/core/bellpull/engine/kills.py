"""Concludes a `kill` command. It is answered only once Jenkins shows what became of the builds."""

from typing import Literal

from bellpull.engine.notify import notify_reporter
from bellpull.engine.queries import awaited_runs
from bellpull.records.observations import UNREADABLE_RUN, Fault, Job
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.rules.step import STOP_DEADLINE
from bellpull.services import Services

_MAX_NAMED_FAULTS = 5


def settle_kill(services: Services, request: Request) -> bool:
    """Saves the kill's result if it is known by now, and returns whether it is."""
    runs = awaited_runs(services, request)
    is_overdue = services.clock() >= request.received_at + STOP_DEADLINE
    if any(_is_worth_waiting_for(run, is_overdue) for run in runs):
        return False
    faults = _faults(request, runs)
    result = _result(runs, faults)
    left_running = [(run.job, Fault(cause="shared")) for run in runs if run.left_running]
    faults = tuple(dict.fromkeys([*faults, *left_running]))[:_MAX_NAMED_FAULTS]

    def concluded(latest: Request) -> Request:
        return latest if latest.killed else latest.replace(killed=result, kill_faults=faults)

    notify_reporter(services, [services.store.update(request, concluded)])
    return True


def _is_worth_waiting_for(run: Run, is_overdue: bool) -> bool:
    if not run.may_still_run:
        return False
    if not run.verdict:
        return True
    # The run has ended, but its children are still being stopped. For a lost run, waiting would not help.
    return not is_overdue and run.progress != "lost"


def _faults(request: Request, runs: list[Run]) -> tuple[tuple[Job, Fault], ...]:
    """Returns the reasons why a build of Bellpull's may still be running."""
    faults = list(request.kill_faults)
    for run in runs:
        if run.may_still_run and run.outcome and run.outcome.fault:
            faults.append((run.job, run.outcome.fault))
    if len(runs) < len(request.awaits):
        faults.append(UNREADABLE_RUN)
    return tuple(faults)


def _result(
    runs: list[Run], faults: tuple[tuple[Job, Fault], ...]
) -> Literal["killed", "nothing", "unconfirmed", "left-running"]:
    if faults or any(run.may_still_run for run in runs):
        return "unconfirmed"
    if any(run.interrupted or run.progress == "aborted" for run in runs if not run.left_running):
        return "killed"
    return "left-running" if any(run.left_running for run in runs) else "nothing"
