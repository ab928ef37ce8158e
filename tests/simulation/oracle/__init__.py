"""Judges a history from the stand-ins' side. It imports nothing of the product, and reads no record."""

from . import branch_builds
from .access import check_access
from .answers import check_answers
from .branch_evidence import BranchEvidence
from .builds import check_builds, check_caps, check_running
from .evidence import Evidence, Violation, require
from .greens import check_greens, check_reuse
from .notices import check_check_runs, check_notices
from .pools import check_no_slot_is_idle, check_pool
from .retries import check_retries
from .selection import check_selection
from .statuses import check_final_statuses
from .stops import check_kills, check_stops

__all__ = ["Violation", "check_all", "check_calm", "check_no_slot_is_idle", "check_pool", "gather", "require"]

_PARAMETERIZED_CHECKS = (check_stops, check_kills, check_builds)
_MULTIBRANCH_CHECKS = (
    branch_builds.check_triggers,
    branch_builds.check_passes,
    branch_builds.check_stops,
    branch_builds.check_kills,
)


def gather(diary, world):
    kind = BranchEvidence if diary.setup.multibranch else Evidence
    return kind(diary, world.repo, world.jenkins, world.witness, world.clock())


def check_calm(seen):
    """For a history that has calmed down, but whose builds have not been ended yet."""
    check_greens(seen)
    if seen.diary.setup.multibranch:
        branch_builds.check_running(seen)
    else:
        check_running(seen)


def check_all(seen):
    """For a history in which everything is over."""
    check_greens(seen)
    check_reuse(seen)
    check_retries(seen)
    check_answers(seen)
    check_notices(seen)
    check_check_runs(seen)
    check_access(seen)
    check_selection(seen)
    for check in _MULTIBRANCH_CHECKS if seen.diary.setup.multibranch else _PARAMETERIZED_CHECKS:
        check(seen)
    check_caps(seen)
    check_final_statuses(seen)
