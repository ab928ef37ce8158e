"""Finds the orphans of a run: the child builds that go on after the run's own build was stopped.

Stopping a build normally stops its children. A hard kill runs no clean-up, so it leaves them running or
waiting in the queue.
"""

from collections.abc import Callable
from dataclasses import replace

from bellpull.http import ServiceError
from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins, JenkinsRejected
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.children import builds_since, descendants
from bellpull.records.observations import Build, BuildRef, JenkinsSnapshot, QueueItem, same_job
from bellpull.records.run import Run
from bellpull.telemetry import logger


def with_orphans(
    servers: Callable[[str], Jenkins], run: Run, snapshot: JenkinsSnapshot, queue: CachedQueue
) -> JenkinsSnapshot:
    """Adds to the snapshot the children, running or queued, of the run's unwanted builds that have ended."""
    if not run.plan.child_jobs:
        return snapshot
    jenkins = servers(run.plan.server)
    parents = [build for build in snapshot.builds if build.result and _is_unwanted(run, build)]
    if not parents:
        # A parent that is gone may have lost its number to another build, so only known children count.
        return replace(
            snapshot, orphans=tuple(ref for ref in run.orphans if _may_be_running(jenkins, run, ref))
        )

    # The queue is read before the builds, so that no child can slip from the one to the other unseen.
    items = queue.items()
    oldest = min(parents, key=lambda build: build.number)
    candidates, unread_jobs = _candidates(jenkins, run, oldest.started_at)
    family = {(run.plan.job, build.number) for build in parents}
    children = [child for parent in sorted(family) for child in descendants(parent, candidates)]
    family |= {(child.job, child.number) for child in children}

    # Identical requests share one queue item, so a child may serve another parent too. It is then left alone.
    running = (child for child in children if not child.result and child.origin.serves_only(family))
    orphans = [(child.job, child.number) for child in running]
    orphans += [(job, number) for job, number in run.orphans if job in unread_jobs]
    queued = [item for item in items if _is_of_a_child_job(run, item) and item.origin.serves_only(family)]
    return replace(
        snapshot, items=(*snapshot.items, *queued), orphans=tuple(orphans), children_unread=bool(unread_jobs)
    )


def _is_unwanted(run: Run, build: Build) -> bool:
    """Returns whether the build was to be stopped, or is a second one from a repeated trigger."""
    if build.shared or any(build.number == retried.number for retried in run.retried):
        return False
    if run.cancel or run.interrupted:
        return True
    if run.build:
        return build.number != run.build.number
    return run.outcome is not None


def _is_of_a_child_job(run: Run, item: QueueItem) -> bool:
    return any(same_job(item.job, job) for job in run.plan.child_jobs)


def _candidates(jenkins: Jenkins, run: Run, since: float) -> tuple[list[tuple[str, models.Build]], set[str]]:
    """Returns the child jobs' builds since then, each with its job, and the jobs that could not be read."""
    candidates: list[tuple[str, models.Build]] = []
    unread_jobs = set()
    for job in run.plan.child_jobs:
        try:
            candidates += [(job, build) for build in builds_since(jenkins, job, since)]
        except ServiceError as error:
            if not _has_no_builds(run, job, error):
                logger.warning("A child job could not be read", extra={"job": job, "error": str(error)})
                unread_jobs.add(job)
    return candidates, unread_jobs


def _has_no_builds(run: Run, job: str, error: ServiceError) -> bool:
    """A child job that is not found has no builds, unless one of them was seen running."""
    is_not_found = isinstance(error, JenkinsRejected) and error.fault.cause == "no-job"
    return is_not_found and all(job != orphans_job for orphans_job, _ in run.orphans)


def _may_be_running(jenkins: Jenkins, run: Run, orphan: BuildRef) -> bool:
    try:
        build = jenkins.build(*orphan)
    except ServiceError:
        return True
    if not build or build.final_result:
        return False
    # A recreated job may have given the number to a build that is nobody's child, or another run's.
    return bool(build.upstream) and (build.run_id is None or build.run_id in run.ids)
