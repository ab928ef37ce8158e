"""Finds what a run may reuse: what the records offer, if Jenkins still has the build that they name."""

from bellpull.config import Repo
from bellpull.config.templates import variables_used_by
from bellpull.jenkins import Jenkins
from bellpull.records.base import HOUR
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run
from bellpull.records.stage_results import StageResults
from bellpull.services import Services


def oldest_reusable(services: Services, request: Request) -> float:
    """Nothing is reused that rests on a build started before this time."""
    settings = services.settings(request.repo) or Repo()
    return services.clock() - settings.reuse_hours * HOUR


def can_be_told_to_reuse(request: Request, run: Run) -> bool:
    """Only `{options}` carries the plan of reuse, and a run such as `--debug` must really run its stages."""
    return "options" in variables_used_by(run.plan.parameters) and request.keeps_stages


def offer_on_record(services: Services, request: Request, run: Run, build: int | None = None) -> Reuse | None:
    """What has passed in that one build, or without one, in all the runs of this commit."""
    # A run that was stored without a scope may have had any flags.
    if not can_be_told_to_reuse(request, run) or not run.reuse_scope:
        return None
    source: StageResults | Report
    if build is None:
        source = services.store.load(StageResults.of(request, run))
    else:
        source = services.store.load(Report.of(request, run, build))
        if not source.tested_the_same(request, run) or source.reuse_scope != run.reuse_scope:
            return None
    offer = source.offer
    if not offer or offer.since < oldest_reusable(services, request):
        return None
    if run.picks_stages:
        # Such a stage may hold one that this run asks for and the earlier run left out.
        enclosing = set(source.enclosing)
        return offer.replace(stages=tuple(name for name in offer.stages if name not in enclosing))
    return offer


def still_offered(services: Services, jenkins: Jenkins, request: Request, run: Run, offer: Reuse) -> bool:
    """If Jenkins no longer has the offered build, the passes that rest on it are forgotten."""
    if jenkins.has_build_of(offer.run_id, run.plan.job, offer.build):
        return True

    def forget(ledger: StageResults) -> StageResults:
        return ledger.cleared(ledger.rank) if ledger.run_id == offer.run_id else ledger

    services.store.update(services.store.load(StageResults.of(request, run)), forget)
    return False
