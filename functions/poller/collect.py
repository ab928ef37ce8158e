"""Saves the report of a finished build, and ends or retries its run.

This work has a queue of its own, so that a huge test report holds up no tick.
"""

from contextlib import suppress
from functools import partial

from bellpull.aws.store import until_no_conflict
from bellpull.deadline import Deadline
from bellpull.engine.advance import advance
from bellpull.engine.notify import notify_reporter
from bellpull.engine.queries import requests_unblocked_by
from bellpull.engine.transitions import StaleDecision
from bellpull.messages import CollectBuild
from bellpull.records.request import Request
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue

from .examine import examine
from .findings import save_findings


def collect(services: Services, message: CollectBuild, deadline: Deadline) -> None:
    """Reads the finished build of a run that is still waiting for that, and saves what it showed."""
    request = services.store.get(Request, message.key)
    if not request:
        return
    run = request.run(message.pipeline)
    if run.phase != "collecting" or not run.build:
        return
    # If this fails, the tick asks once more and then ends the run without details.
    with correlated(request.id), log_and_continue("Collecting"), suppress(StaleDecision):
        findings = examine(services, request, run, deadline)
        request = until_no_conflict(partial(save_findings, services, request, run, findings))
        notify_reporter(services, [request])
        if run.cancel or not request.concluded:
            advance(services, requests_unblocked_by(services, request), deadline)
