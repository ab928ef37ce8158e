"""Finds out what a finished build tested: its commits under `verify_commit`, and the base of its merge."""

from dataclasses import replace

from bellpull.github.repository import Repository
from bellpull.http import ServiceError
from bellpull.jenkins.git_data import read_checkouts
from bellpull.records.observations import Build, JenkinsSnapshot
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.rules.checkouts import Wanted, merges_to_look_up, tested_commits
from bellpull.services import Services
from bellpull.telemetry import logger


def with_tested_commits(
    services: Services, request: Request, run: Run, snapshot: JenkinsSnapshot
) -> JenkinsSnapshot:
    """Returns the snapshot with only those `revisions` that the run's build is proven to have tested.

    Jenkins itself records the head that a multibranch build picked, so there only the base is in question.
    """
    if not run.plan.verify_commit or run.outcome:
        return snapshot
    builds = (_verified(services, request, run, build) for build in snapshot.builds)
    return replace(snapshot, builds=tuple(builds))


def _verified(services: Services, request: Request, run: Run, build: Build) -> Build:
    unproven = build if run.plan.project else build.replace(revisions=())
    if build.run_id != run.id or not build.result:
        return unproven
    try:
        if run.plan.project:
            return build.replace(merged_other_base=_merged_other_base(services, request, run, build))
        return build.replace(revisions=_read_tested_commits(services, request, run, build.number))
    except ServiceError as error:
        logger.warning("A build's commit could not be verified", extra={"error": str(error)})
    # The result is held back until a later tick can judge it. Meanwhile the run can still be cancelled.
    return unproven if run.interrupted else unproven.replace(result=None)


def _merged_other_base(services: Services, request: Request, run: Run, build: Build) -> bool:
    """The base may have been changed and changed back unnoticed, or Jenkins may not know of a change."""
    if not build.merge_target or not run.target_branch:
        return False
    repository = Repository(services.github, request.repo.name)
    return not repository.branch_contains(run.target_branch, build.merge_target)


def _read_tested_commits(services: Services, request: Request, run: Run, number: int) -> tuple[str, ...]:
    checkouts = read_checkouts(services.jenkins(run.plan.server), run.plan.job, number)
    # The fork's address is on record only if a parameter tells it to the job.
    fork = request.variables.get("head_clone_url") or request.repo.name
    wanted = Wanted(run.sha, (request.repo.name, fork), request.pull)
    repository = Repository(services.github, request.repo.name)
    parents = {sha: repository.parents(sha) for sha in merges_to_look_up(checkouts, wanted)}
    return tested_commits(checkouts, wanted, parents)
