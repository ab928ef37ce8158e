"""Some builds and their descendants, as one search has found them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bellpull.jenkins import models
from bellpull.jenkins.links import Link
from bellpull.jenkins.servers import on_server, server_of
from bellpull.records.observations import CELL_SEPARATOR, BuildRef, Origin, job_key, same_job


def key_of(job: str, number: int) -> BuildRef:
    """Returns a build's reference in the form in which it is compared."""
    return job_key(job), number


def parents_in(origin: Origin, server: str) -> list[BuildRef]:
    """Returns the keys of the builds that started a build or a queue item on this server."""
    return [key_of(on_server(server, job), number) for job, number in origin.upstream]


@dataclass(eq=False)
class Member:
    """One build of a family. `job` is in the form that `Servers` takes."""

    job: str
    number: int
    url: str
    #: None while the build runs.
    result: str | None
    #: Jenkins's record of the build. Only that of a root can be missing.
    record: models.Build | None = None
    parent: "Member | None" = None
    children: list["Member"] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    #: Whether the build's record could be read, and the log of each `build` step that is known.
    is_listed: bool = True
    #: Whether the list of the build's steps could not be read, or was cut short.
    lacks_steps: bool = False
    #: Whether Graph View failed to list the steps, so that only those which Stage View shows are known.
    graph_view_failed: bool = False
    #: The ids of the stages that ran no program.
    idle_stage_ids: frozenset[str] = frozenset()

    @property
    def key(self) -> BuildRef:
        return key_of(self.job, self.number)

    @property
    def is_cell(self) -> bool:
        return CELL_SEPARATOR in self.job

    @property
    def name(self) -> str:
        if self.is_cell and self.parent:
            return self.parent.name_of_cell(self.job.partition(CELL_SEPARATOR)[2])
        return self.job

    def name_of_cell(self, axes: str) -> str:
        return f"{self.job} » {axes}" if self.parent else axes

    @property
    def may_have_stages(self) -> bool:
        return self.record is None or self.record.is_pipeline

    @property
    def may_have_own_tests(self) -> bool:
        """A child's record shows whether it has a test report. A cell's tests are in its parent's."""
        if not self.parent or not self.record:
            return True
        return not self.is_cell and any(action.fail_count is not None for action in self.record.actions)

    @property
    def repeats_tests(self) -> bool:
        """Whether the build's test report gathers those of children that are read by themselves."""
        return bool(self.children) and self.is_multijob

    @property
    def is_multijob(self) -> bool:
        return self._is_a("MultiJobBuild")

    @property
    def is_matrix(self) -> bool:
        return self._is_a("MatrixBuild")

    @property
    def lacks_a_child(self) -> bool:
        """Whether the build asked for one that was not found, as when it was cancelled in the queue."""
        return any(map(self._lacks_a_build_for, self.links))

    @property
    def unlinked_children(self) -> list["Member"]:
        linked = {child for link in self.links for child in self.children_at(link)}
        return [child for child in self.children if child not in linked]

    def children_at(self, link: Link) -> list["Member"]:
        """Returns the children that one of this build's links may mean."""
        of_job = (child for child in self.children if job_key(child.job) == job_key(link.job))
        return [child for child in of_job if link.number in (None, child.number)]

    def started(self) -> Iterator["Member | None"]:
        """Yields the build's descendants, and None for each build that was asked for but not found."""
        for child in self.children:
            yield child
            yield from child.started()
        yield from (None for link in self.links if self._lacks_a_build_for(link))

    def builds_by_stage(self, names_by_id: Mapping[str, str]) -> dict[str, tuple[str | None, ...]] | None:
        """Returns the value of `BuildFacts.builds_by_stage`, given the names of the build's stages."""
        if not self.links or self.unlinked_children:
            return None
        urls_by_stage: dict[str, list[str | None]] = {}
        for link in self.links:
            if link.stage_id is None or link.stage_id not in names_by_id:
                return None
            builds: list[Member | None] = [None] if self._lacks_a_build_for(link) else []
            builds += [build for child in self.children_at(link) for build in (child, *child.started())]
            urls = urls_by_stage.setdefault(names_by_id[link.stage_id], [])
            urls += [build.url if build else None for build in builds]
        return {name: tuple(urls) for name, urls in urls_by_stage.items()}

    def awaited_by_stage(self) -> dict[str, set[str]]:
        """Returns the value of `BuildFacts.awaited_by_stage`."""
        urls_by_stage: dict[str, set[str]] = {}
        for link in self.links:
            if link.waiting_stage_id:
                builds = (build for child in self.children_at(link) for build in (child, *child.started()))
                urls = urls_by_stage.setdefault(link.waiting_stage_id, set())
                urls.update(build.url for build in builds if build)
        return urls_by_stage

    def _lacks_a_build_for(self, link: Link) -> bool:
        """A link to a mere job lacks one if the job has fewer children than links, whichever is whose."""
        if link.number is not None:
            return not self.children_at(link)
        numbers = [other.number for other in self.links if job_key(other.job) == job_key(link.job)]
        return len(self.children_at(link)) < numbers.count(None) + len(set(numbers) - {None})

    def _is_a(self, java_class: str) -> bool:
        return self.record is not None and self.record.kind.endswith(java_class)


@dataclass
class Family:
    #: Every build comes after its parent.
    members: dict[BuildRef, Member] = field(default_factory=dict)
    #: The jobs and the linked builds that could not be read, or not in time.
    unread_jobs: set[str] = field(default_factory=set)
    unread_builds: set[BuildRef] = field(default_factory=set)
    #: Those that Jenkins says do not exist, as it also does of what Bellpull's user may not read.
    #: A build that its parent saw succeed is left out, since nothing in it can be running or to blame.
    missing_jobs: set[str] = field(default_factory=set)
    missing_builds: set[BuildRef] = field(default_factory=set)

    @property
    def roots(self) -> list[Member]:
        return [member for member in self.members.values() if not member.parent]

    @property
    def children(self) -> list[Member]:
        return [member for member in self.members.values() if member.parent]

    @property
    def is_listed(self) -> bool:
        return all(member.is_listed for member in self.members.values())

    @property
    def is_complete(self) -> bool:
        lacking = self.unread_jobs or self.unread_builds or self.missing_jobs or self.missing_builds
        lacks_steps = any(member.lacks_steps for member in self.members.values())
        return self.is_listed and not lacks_steps and not lacking

    def is_missing(self, link: Link) -> bool:
        """Returns whether Jenkins shows no such job or build as the link names."""
        if not link.job:
            return True
        if link.number is None:
            return any(same_job(job, link.job) for job in self.missing_jobs)
        return (link.job, link.number) in self.missing_builds

    def parent_of(self, job: str, origin: Origin) -> Member | None:
        """Returns the first member that is among the causes of a build of this job."""
        keys = parents_in(origin, server_of(job))
        return next((self.members[key] for key in keys if key in self.members), None)
