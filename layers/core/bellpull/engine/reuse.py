"""Loads the records from which a run may reuse, and asks Jenkins whether it still has their build."""

from bellpull.config import Repo
from bellpull.engine.queries import awaited_runs
from bellpull.jenkins.kinds.base import JobKind
from bellpull.records.base import HOUR
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run
from bellpull.records.stage_results import StageResults
from bellpull.rules.reuse import (
    after_losing_build,
    can_be_matched_with_records,
    is_recent,
    is_worth_waiting_for,
    offer_from,
    only_build_to_reuse,
    unread_predecessors,
    wants_reuse,
)
from bellpull.services import Services


def reuse_for(services: Services, request: Request, run: Run) -> tuple[bool, Reuse | None]:
    """Returns whether the run is ready to start, and what it is to reuse.

    It is not ready while it waits to learn which stages passed in a build that it killed.
    """
    if not wants_reuse(request, run):
        return True, None
    build = only_build_to_reuse(request, run)
    if build is not None:
        return True, offer_on_record(services, request, run, build)
    predecessors = unread_predecessors(run, awaited_runs(services, request))
    if predecessors:
        return not is_worth_waiting_for(predecessors, services.clock()), None
    return True, offer_on_record(services, request, run)


def oldest_reusable(services: Services, request: Request) -> float:
    """Returns the earliest time at which a build may have started for its passes to be reused."""
    settings = services.settings(request.repo) or Repo()
    return services.clock() - settings.reuse_hours * HOUR


def offer_on_record(services: Services, request: Request, run: Run, build: int | None = None) -> Reuse | None:
    """Returns what the run may reuse from the build with that number, or else from all runs of its commit."""
    if not can_be_matched_with_records(request, run):
        return None
    source: StageResults | Report
    if build is None:
        source = services.store.load(StageResults.of(request, run))
    else:
        source = services.store.load(Report.of(request, run, build))
    offer = offer_from(source, request, run)
    # The age is checked last, since finding a renamed repository's settings costs a read.
    return offer if offer and is_recent(offer, oldest_reusable(services, request)) else None


def still_offered(services: Services, job: JobKind, request: Request, run: Run, offer: Reuse) -> bool:
    """Returns whether Jenkins still has the offered build. If not, the passes that rest on it are dropped."""
    if job.has_build_of(run, offer.run_id, offer.build):
        return True
    results = services.store.load(StageResults.of(request, run))
    services.store.update(results, lambda latest: after_losing_build(latest, offer))
    return False
