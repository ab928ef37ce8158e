"""Finds the builds that a build started. Jenkins exports a child's parent, but not a parent's children."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.history import newest_first
from bellpull.records.observations import BuildRef, Origin


@dataclass(frozen=True)
class Child:
    job: str
    number: int
    #: None while it runs.
    result: str | None
    parent: BuildRef
    origin: Origin


def builds_since(jenkins: Jenkins, job: str, started_at: float) -> Iterator[models.Build]:
    """Yields the job's builds that started at this time or later, newest first."""
    for build in newest_first(jenkins, job):
        if build.timestamp / 1000 < started_at:
            return
        yield build


def descendants(ancestor: BuildRef, candidates: Iterable[tuple[str, models.Build]]) -> list[Child]:
    """Returns the candidates that the ancestor started, directly or not. Each is given with its job."""
    unmatched = {(job, build.number): (build.origin, build.final_result) for job, build in candidates}
    family, children = [ancestor], []
    for parent in family:  # The list grows as children are found.
        for (job, number), (origin, result) in list(unmatched.items()):
            if origin.is_child_of(parent):
                del unmatched[job, number]
                family.append((job, number))
                children.append(Child(job, number, result, parent, origin))
    return children
