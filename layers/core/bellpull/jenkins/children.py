"""Finds the builds that a build started, directly or not.

Candidates come from each build's own links, and from the jobs in `child_jobs`. A candidate is a child only if
its upstream cause names a member of the family or, on another server, if it has the run's id.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import TypeVar

from bellpull.config.jobs import is_glob
from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins import models
from bellpull.jenkins.api import JenkinsRejected
from bellpull.jenkins.build_steps import BuildSteps, Step
from bellpull.jenkins.child_jobs import child_jobs_named_by
from bellpull.jenkins.family import Family, Member, key_of
from bellpull.jenkins.history import newest_first
from bellpull.jenkins.links import Link, LinkedBuild, read_linked_build
from bellpull.jenkins.servers import Servers, on_server, server_of
from bellpull.records.observations import CELL_SEPARATOR, Build, BuildRef, Origin, job_key
from bellpull.records.plan import Plan
from bellpull.telemetry import logger

__all__ = ["SearchTime", "child_jobs_named_by", "find_family", "is_forwarded"]

#: How far another server's clock may be behind that of the run's own.
_CLOCK_SKEW_SECONDS = 10 * 60

T = TypeVar("T")


@dataclass(frozen=True)
class SearchTime:
    """How many seconds must be left before the deadline, if there is one, for a read to begin."""

    deadline: Deadline | None
    seconds_for_roots: float
    seconds_for_children: float

    def allows(self, of_a_root: bool) -> bool:
        seconds = self.seconds_for_roots if of_a_root else self.seconds_for_children
        return not self.deadline or self.deadline.leaves(seconds)


def is_forwarded(run_id: str | None, origin: Origin, run_ids: Collection[str | None]) -> bool:
    """Returns whether a build or a queue item on another server was given one of these ids by the run.

    One with an upstream cause has inherited the id, perhaps from a rebuild, so that cause must decide.
    """
    return run_id is not None and run_id in run_ids and not origin.repeats_a_build and not origin.upstream


def find_family(
    servers: Servers, plan: Plan, roots: Sequence[Build], run_ids: Collection[str | None], time: SearchTime
) -> Family:
    """Returns these builds of the plan's job with their descendants. It notes errors, and raises none.

    A build on another server counts if it has one of `run_ids`.
    """
    return _Search(servers, run_ids, min(root.started_at for root in roots), time).run(plan, roots)


class _Search:
    """Goes through a family one generation at a time, and makes each generation's requests side by side."""

    def __init__(
        self, servers: Servers, run_ids: Collection[str | None], since: float, time: SearchTime
    ) -> None:
        self._servers = servers
        self._run_ids = run_ids
        self._since = since
        self._time = time
        self._family = Family()
        #: The builds that have been read but are not known to be members, each with its job.
        self._candidates: dict[BuildRef, tuple[str, models.Build]] = {}
        self._scanned_jobs: set[str] = set()

    def run(self, plan: Plan, roots: Sequence[Build]) -> Family:
        generation = [Member(plan.job, root.number, root.url, root.result) for root in roots]
        self._family.members = {member.key: member for member in generation}
        self._scan([job for jobs in self._servers.map(self._jobs_of, plan.child_jobs) for job in jobs])
        while generation:
            self._read_links(generation)
            cells = [cell for member in generation for cell in self._adopt_cells(member)]
            self._follow([link for member in generation for link in member.links if link.job])
            generation = cells + self._adopt_candidates()
        return self._family

    def _jobs_of(self, entry: str) -> list[str]:
        if not is_glob(entry):
            return [entry]
        with suppress(ServiceError):
            jobs = self._read(
                partial(child_jobs_named_by, self._servers.named, self._servers.own_name, entry)
            )
            return [on_server(server_of(entry), job.path) for job in jobs]
        self._family.unread_jobs.add(entry)
        return []

    def _scan(self, jobs: list[str]) -> None:
        """Makes candidates of these jobs' builds, back to when the family began."""
        unscanned = {job_key(job): job for job in jobs if job_key(job) not in self._scanned_jobs}
        self._scanned_jobs.update(unscanned)
        jobs = list(unscanned.values())
        for job, builds in zip(jobs, self._servers.map(self._recent_builds, jobs), strict=True):
            for build in builds:
                self._candidates.setdefault(key_of(job, build.number), (job, build))

    def _recent_builds(self, job: str) -> list[models.Build]:
        since = self._since - _CLOCK_SKEW_SECONDS if server_of(job) else self._since
        history = newest_first(*self._servers.locate(job))
        recent = takewhile(lambda build: build.timestamp / 1000 >= since, history)
        builds = []
        try:
            while build := self._read(partial(next, recent, None)):
                builds.append(build)
        except ServiceError as error:
            is_missing = isinstance(error, JenkinsRejected) and error.fault.cause == "no-job"
            (self._family.missing_jobs if is_missing else self._family.unread_jobs).add(job)
        return builds

    def _read_links(self, members: list[Member]) -> None:
        """What did not pass goes first, here and in `_follow`, in case time runs out."""
        members = sorted(members, key=lambda member: member.result == "SUCCESS")
        steps = [step for steps in self._servers.map(self._read_own_links, members) for step in steps]
        steps.sort(key=lambda found: not found[2].has_failed)
        links = self._servers.map(lambda step: self._link_of_step(*step), steps)
        for (member, _, _), link in zip(steps, links, strict=True):
            if link:
                member.links.append(link)
        for member in members:
            server = server_of(member.job)
            member.links = [
                replace(link, job=on_server(server, link.job)) if link.job else link for link in member.links
            ]

    def _read_own_links(self, member: Member) -> list[tuple[Member, BuildSteps, Step]]:
        """Takes the links in the build's record, and returns the steps that may hold more.

        A failure here costs the reuse of every stage, or hides an orphan, so it is worth a second try.
        """
        for _ in range(2):
            with suppress(ServiceError):
                record = self._linked_record(member)
                if not record:
                    return []
                member.record, member.links = record, record.links()
                return self._read_steps(member) if record.is_pipeline else []
        member.is_listed = False
        return []

    def _read_steps(self, member: Member) -> list[tuple[Member, BuildSteps, Step]]:
        steps = BuildSteps(*self._servers.locate(member.job), member.number)
        for read in (steps.read, steps.read, steps.read_stage_view):
            with suppress(ServiceError):
                found = self._read(read, of_a_root=not member.parent)
                member.lacks_steps = steps.is_cut
                member.idle_stage_ids = steps.idle_stage_ids
                member.graph_view_failed = read == steps.read_stage_view
                return [(member, steps, step) for step in found]
        member.lacks_steps = True
        return []

    def _linked_record(self, member: Member) -> LinkedBuild | None:
        if isinstance(member.record, LinkedBuild):
            return member.record
        read = partial(read_linked_build, *self._servers.locate(member.job), member.number)
        return self._read(read, of_a_root=not member.parent)

    def _link_of_step(self, member: Member, steps: BuildSteps, step: Step) -> Link | None:
        with suppress(ServiceError):
            return steps.link_of(step) if step.build_step else self._read(partial(steps.link_of, step))
        member.is_listed = False
        return None

    def _follow(self, links: list[Link]) -> None:
        self._scan([link.job for link in links if link.number is None])
        links = sorted(links, key=lambda link: not link.has_failed)
        builds = {key_of(link.job, link.number): (link.job, link.number) for link in links if link.number}
        known = self._candidates.keys() | self._family.members.keys()
        unknown = [build for key, build in builds.items() if key not in known]
        for (job, number), record in zip(unknown, self._servers.map(self._linked, unknown), strict=True):
            if record:
                self._candidates[key_of(job, number)] = job, record.replace(number=number)
        self._family.missing_builds -= {(link.job, link.number) for link in links if link.result == "SUCCESS"}

    def _linked(self, build: BuildRef) -> LinkedBuild | None:
        job, number = build
        try:
            record = self._read(partial(read_linked_build, *self._servers.locate(job), number))
        except ServiceError:
            self._family.unread_builds.add(build)
            return None
        if not record:
            self._family.missing_builds.add(build)
        return record

    def _adopt_cells(self, matrix: Member) -> list[Member]:
        if not isinstance(matrix.record, LinkedBuild):
            return []
        cells = matrix.record.cells(matrix.number).items()
        return [self._adopt(f"{matrix.job}{CELL_SEPARATOR}{axes}", cell, matrix) for axes, cell in cells]

    def _adopt_candidates(self) -> list[Member]:
        adopted = []
        for key, (job, record) in sorted(self._candidates.items()):
            if key in self._family.members:
                continue
            origin = record.origin
            parent = self._family.parent_of(job, origin)
            if server_of(job) and is_forwarded(record.run_id, origin, self._run_ids):
                parent = self._family.roots[0]
            if parent:
                adopted.append(self._adopt(job, record, parent))
        return adopted

    def _adopt(self, job: str, record: models.Build, parent: Member) -> Member:
        jenkins, path = self._servers.locate(job)
        url = jenkins.link(path, record.number)
        child = Member(job, record.number, url, record.final_result, record, parent)
        parent.children.append(child)
        self._family.members[child.key] = child
        return child

    def _read(self, read: Callable[[], T], of_a_root: bool = False) -> T:
        if not self._time.allows(of_a_root):
            raise ServiceError("Out of time")
        try:
            return read()
        except ServiceError as error:
            logger.warning("A build's children could not be read", extra={"error": str(error)})
            raise
