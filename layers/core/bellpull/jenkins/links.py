"""Reads what a build says of its children. A link is only a hint, until the child's own cause confirms it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import unquote

from pydantic import AliasPath, Field

from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.models import JenkinsModel
from bellpull.records.observations import CELL_SEPARATOR

_FIELDS = (
    "number,url,building,inProgress,result,timestamp,actions[failCount,parameters[name,value],"
    "causes[userId,upstreamProject,upstreamBuild],triggeredBuilds[url,result],triggeredProjects[url]]"
)
_TREE = f"{_FIELDS},runs[{_FIELDS}],subBuilds[url,result,retry]"
#: Matches the end of the address of a job, a build or a cell's build. Whatever comes before is ignored.
_ADDRESS = re.compile(
    r"(?:^|/)(?P<jobs>(?:job/[^/]+/)+)(?:(?P<cell>[^/]+=[^/]*)/)?(?:(?P<number>[0-9]{1,9})/)?$"
)
_MAX_ADDRESS_CHARACTERS = 2000


@dataclass(frozen=True)
class Link:
    """A build that another build says it has started, or just the job of such a build."""

    #: It is empty if the parent gave a display name that no job could have as its name.
    job: str
    number: int | None = None
    #: The id of the stage that started the build, if Graph View tells.
    stage_id: str | None = None
    #: If the step that started the build did not wait for it, this is when that step began.
    detached_at: float | None = None
    #: Whether the parent's step or phase did not pass. If time is short, such links are followed first.
    has_failed: bool = False
    #: The build's result, if the parent saw it end.
    result: str | None = None
    #: The id of the stage that waited for the build, unless other work in that stage failed too.
    waiting_stage_id: str | None = None
    #: Whether the job was named in plain text, where a display name takes the place of its name.
    may_be_a_display_name: bool = False
    #: Whether the build is in a phase of a multijob.
    is_phase: bool = False

    @property
    def cell(self) -> str:
        """The axes of a matrix cell, such as `os=linux`. It is empty for any other job."""
        return self.job.partition(CELL_SEPARATOR)[2]


def link_to(url: str) -> Link | None:
    """Returns what an address from Jenkins names. Its host is never used, because it may be any."""
    if len(url) > _MAX_ADDRESS_CHARACTERS:
        return None
    address = _ADDRESS.search(re.sub("^https?://[^/]*", "", url).rstrip("/") + "/")
    if not address:
        return None
    link = link_to_job([unquote(name) for name in address["jobs"].split("/")[1::2]], address["number"])
    if link and address["cell"]:
        return replace(link, job=f"{link.job}{CELL_SEPARATOR}{unquote(address['cell'])}")
    return link


def link_to_job(names: list[str], number: str | None) -> Link | None:
    """Returns None unless Jenkins allows these names, so that no link leads to another page or server."""
    if any(name in ("", ".", "..") or re.search("[/:*?]", name) for name in names):
        return None
    return Link("/".join(names), int(number) if number else None)


class _Reference(JenkinsModel):
    url: str = ""
    result: str | None = None
    #: A multijob has started the job again, so that another build takes this one's place.
    retry: bool = False


class _Triggers(JenkinsModel):
    #: A build that is deleted or hidden is null.
    triggered_builds: tuple[_Reference | None, ...] = ()
    triggered_projects: tuple[_Reference | None, ...] = ()


class LinkedBuild(models.Build):
    """A build, with the children that its own record lists. A Pipeline's record lists none."""

    number: int = 0
    url: str = ""
    runs: tuple["LinkedBuild | None", ...] = ()
    sub_builds: tuple[_Reference | None, ...] = ()
    triggers: tuple[_Triggers | None, ...] = Field((), validation_alias=AliasPath("actions"))

    def cells(self, number: int) -> dict[str, "LinkedBuild"]:
        """Returns a matrix's own cells by their axes. Jenkins lists an older one for any that did not run."""
        own = ((link_to(run.url), run) for run in self.runs if run and run.number == number)
        return {link.cell: run for link, run in own if link and link.cell}

    def links(self) -> list[Link]:
        """Returns the builds of a multijob's phases, and what a freestyle build has triggered."""
        phases = [phase for phase in self.sub_builds if phase and not (phase.retry and phase.result)]
        links = [replace(link, is_phase=True) for link in _links_to(phases)]
        for action in filter(None, self.triggers):
            links += _links_to(filter(None, (*action.triggered_builds, *action.triggered_projects)))
        return links


def _links_to(references: Iterable[_Reference]) -> list[Link]:
    return [
        replace(link, result=reference.result, has_failed=reference.result not in (None, "SUCCESS"))
        for reference in references
        if (link := link_to(reference.url))
    ]


def read_linked_build(jenkins: Jenkins, job: str, number: int) -> LinkedBuild | None:
    return jenkins.find(f"{job_path(job)}/{number}/api/json", LinkedBuild, tree=_TREE)
