"""Whose a queue item or build of a multibranch job is, and whether Bellpull may stop it.

Such a build often carries no run's id. Jenkins also merges equal requests into one queue item, so a build
can serve Bellpull and someone else at once. That build is *shared*: its result counts, and it is never
stopped.
"""

from collections.abc import Callable
from typing import NamedTuple

from bellpull.records.run import Run
from bellpull.rules.branch_jobs import is_merge_group_job
from bellpull.value import Value


class Candidate(Value):
    """A queue item or a build of the run's job."""

    queue_id: int | None
    #: The build's number and its start. A queue item has neither.
    number: int | None = None
    started_at: float | None = None
    #: The commit that Jenkins picked for the build, once that shows.
    revision: str | None = None
    #: The value of its `BOT_RUN_ID` parameter, if it has one.
    run_id: str | None = None
    #: Whether Bellpull's Jenkins user is among its causes, and whether anything else is.
    asked_by_us: bool
    asked_by_others: bool = False
    #: It is a rebuild, a replay or a restart.
    repeats_a_build: bool = False


class Ownership(NamedTuple):
    #: The attempt that may take the build's result. It is None for a stray, which is only to be stopped.
    run_id: str | None
    shared: bool = False


def ownership(run: Run, candidate: Candidate, other_runs: Callable[[], list[Run]]) -> Ownership | None:
    """Returns what the candidate is to the run, or None if it is none of the run's business.

    `other_runs` reads the other runs of the same job. It is called only before something would be stopped.
    """
    if candidate.run_id:
        return _ownership_by_id(run, candidate)
    if not candidate.asked_by_us:
        return None

    def another_run_needs_it() -> bool:
        return any(_needs(other, candidate) for other in other_runs())

    if _follows(run, candidate):
        is_shared = candidate.asked_by_others or (not run.is_under_way and another_run_needs_it())
        return Ownership(run.id, is_shared)
    # What remains can only be the run's if one of its triggers got no response.
    if candidate.repeats_a_build or not (run.phase == "triggering" or run.watch_until):
        return None
    may_adopt = _may_adopt(run, candidate)
    if may_adopt and run.is_under_way:
        return Ownership(run.id, candidate.asked_by_others)
    if _may_be_a_later_groups(run, candidate) or another_run_needs_it():
        return None
    return Ownership(run.id if may_adopt else None, candidate.asked_by_others)


def _ownership_by_id(run: Run, candidate: Candidate) -> Ownership | None:
    """A rebuild or a replay inherits the id, so the id counts only together with the trigger."""
    if candidate.run_id not in run.ids:
        return None
    is_from_our_trigger = candidate.asked_by_us and not candidate.repeats_a_build
    if not is_from_our_trigger and not _follows(run, candidate):
        return None
    return Ownership(candidate.run_id, candidate.asked_by_others)


def _follows(run: Run, candidate: Candidate) -> bool:
    """Returns whether the candidate is the run's known build, or comes from its known queue item."""
    if run.build:
        # A job that is removed and made again gives the same numbers to other builds.
        return (candidate.number, candidate.started_at) == (run.build.number, run.build.started_at)
    if candidate.number is not None and candidate.number < run.floor:
        return False  # A crash makes Jenkins hand out queue ids a second time.
    return run.queue_id is not None and candidate.queue_id == run.queue_id


def _may_adopt(run: Run, candidate: Candidate) -> bool:
    """Returns whether the run is looking for a lost trigger's build, and this one would serve as well."""
    is_looking = run.phase in ("triggering", "waiting") and run.attempt_floor > 0
    if not is_looking or run.required_parameters:
        return False
    return candidate.number is None or candidate.number >= run.attempt_floor


def _may_be_a_later_groups(run: Run, candidate: Candidate) -> bool:
    """A pull request that rejoins the merge queue can get the same branch, and so the same job.

    The new group is another subject, whose run `other_runs` does not show. Only the commit tells them apart.
    """
    return is_merge_group_job(run.plan.job) and not run.is_under_way and candidate.revision != run.sha


def _needs(run: Run, candidate: Candidate) -> bool:
    return run.is_under_way and (_follows(run, candidate) or _may_adopt(run, candidate))
