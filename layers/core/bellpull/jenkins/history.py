"""Walks back through a job's builds at the least cost to Jenkins.

`builds` holds the newest hundred. Any range of `allBuilds` makes Jenkins load the job's whole history from
disk, so older builds are asked for one by one, and `allBuilds` is kept for when that would take too long.
"""

from collections.abc import Collection, Iterator
from itertools import count

from bellpull.jenkins import models
from bellpull.jenkins.api import PAGE, Jenkins

#: The most builds that are asked for one by one, before pages of `allBuilds` become the lesser evil.
MAX_ONE_BY_ONE = 60


def newest_first(jenkins: Jenkins, job: str, floor: int = 1) -> Iterator[models.Build]:
    """Yields the newest page, and then older builds down to the number `floor`, fetching them as needed."""
    page = jenkins.page_of_builds(job, 0)
    yield from page
    if len(page) < PAGE:
        return
    older = range(page[-1].number - 1, max(floor, 1) - 1, -1)
    yield from filter(None, (jenkins.build(job, number) for number in older[:MAX_ONE_BY_ONE]))
    rest = older[MAX_ONE_BY_ONE:]
    if not rest:
        return
    for build in _older_pages(jenkins, job):
        if build.number < floor:
            return
        if build.number in rest:
            yield build


def numbered(jenkins: Jenkins, job: str, numbers: Collection[int]) -> Iterator[models.Build]:
    """Yields those of these builds that still exist. It is for builds that the newest page does not hold."""
    missing = set(numbers)
    if len(missing) > MAX_ONE_BY_ONE:
        oldest = min(numbers)
        for build in _older_pages(jenkins, job):
            if build.number in missing:
                missing.remove(build.number)
                yield build
            if build.number <= oldest:
                break
    yield from filter(None, (jenkins.build(job, number) for number in sorted(missing)))


def _older_pages(jenkins: Jenkins, job: str) -> Iterator[models.Build]:
    for number in count(1):
        page = jenkins.page_of_builds(job, number)
        yield from page
        if len(page) < PAGE:
            return
