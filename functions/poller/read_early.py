"""Reads a running build for its first failure, and saves the report for the notice and the check run.

A read that fails or finds nothing saves nothing. `rules/early_reads.py` decides whether there is another.
"""

from contextlib import suppress
from functools import partial

from bellpull.aws.store import until_no_conflict
from bellpull.deadline import Deadline
from bellpull.engine.notify import notify_reporter
from bellpull.engine.transitions import StaleDecision, save_run
from bellpull.http import ServiceError
from bellpull.messages import CollectBuild
from bellpull.records.early_report import early_report_of
from bellpull.records.observations import Build
from bellpull.records.posts import awaits_early_failure
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.rules.early_reads import after_read
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue, logger

from .examine import report_so_far


def read_early(services: Services, message: CollectBuild, deadline: Deadline) -> None:
    request = services.store.get(Request, message.key)
    if not request:
        return
    run = request.run(message.pipeline)
    if not run.early_reads or not _is_worth_reading(request, run):
        return
    with correlated(request.id), log_and_continue("Reading a running build"), suppress(StaleDecision):
        build = _still_running(services, run)
        if not build:
            return
        report = report_so_far(services, request, run.replace(build=build), deadline)
        if report.has_failures:
            notify_reporter(services, [until_no_conflict(partial(_save, services, request, run, report))])


def _is_worth_reading(request: Request, run: Run) -> bool:
    return run.is_under_way and not run.is_failing and awaits_early_failure(request, run)


def _still_running(services: Services, run: Run) -> Build | None:
    """Returns the run's build with its present count of failed tests, unless it has ended or is gone."""
    assert run.build
    try:
        found = services.jenkins(run.job.server).build(run.plan.job, run.build.number)
    except ServiceError as error:
        logger.warning("A running build could not be read", extra={"error": str(error)})
        return None
    if not found or found.final_result or found.timestamp / 1000 != run.build.started_at:
        return None
    return run.build.replace(failed_tests=found.failed_tests, early_result=found.result)


def _save(services: Services, request: Request, run: Run, report: Report) -> Request:
    """Saves the report together with the run. Raises `StaleDecision` if the run has no use for it."""
    request = services.store.load(request)
    current = request.run(run.pipeline)
    after = after_read(current, report)
    if current.id != run.id or after == current:
        raise StaleDecision
    stored = services.store.load(early_report_of(request, run, report.number))
    report = report.replace(subject=stored.subject, version=stored.version)
    return save_run(services, request, current, after, report)
