"""Judges a history from the stand-ins' side. It imports nothing of the product, and reads no record."""

from .access import check_access
from .answers import check_answers
from .builds import check_builds, check_caps, check_running
from .evidence import Evidence, Violation, require
from .greens import check_greens, check_reuse
from .statuses import check_final_statuses
from .stops import check_kills, check_stops

__all__ = ["Evidence", "Violation", "check_all", "check_calm", "require"]


def check_calm(seen):
    """For a history that has calmed down, but whose builds have not been ended yet."""
    check_greens(seen)
    check_running(seen)


def check_all(seen):
    """For a history in which everything is over."""
    check_greens(seen)
    check_reuse(seen)
    check_answers(seen)
    check_access(seen)
    check_stops(seen)
    check_kills(seen)
    check_builds(seen)
    check_caps(seen)
    check_final_statuses(seen)
