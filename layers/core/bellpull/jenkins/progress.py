"""Reads how far a running build and its children have come."""

from contextlib import suppress

from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins.children import SearchTime, find_family
from bellpull.jenkins.family import Member
from bellpull.jenkins.servers import Servers
from bellpull.jenkins.stages import Stages
from bellpull.records.build_facts import state_of_result
from bellpull.records.observations import Build, Stage
from bellpull.records.run import Run

#: Children are searched for, and then read, only while this much time is left.
_SECONDS_TO_SEARCH = 48
_SECONDS_TO_READ = 44


def read_progress(servers: Servers, run: Run, build: Build, deadline: Deadline) -> tuple[list[Stage], bool]:
    """Returns the stages of the build and its descendants, and whether no child was left out.

    It raises `ServiceError` if the build's own stages cannot be read.
    """

    def stages_of(child: Member) -> list[Stage] | None:
        stages = []
        if child.may_have_stages:
            if not deadline.leaves(_SECONDS_TO_READ):
                return None
            stages = Stages(*servers.locate(child.job), child.number).read()
        if stages or child.children:
            return stages
        return [Stage("", child.name, state_of_result(child.result))]

    def try_stages_of(child: Member) -> list[Stage] | None:
        with suppress(ServiceError):
            return stages_of(child)
        return None

    own = Stages(servers.own, run.plan.job, build.number).read()
    time = SearchTime(deadline, _SECONDS_TO_READ, _SECONDS_TO_SEARCH)
    family = find_family(servers, run.plan, [build], {run.id}, time)
    by_child = servers.map(try_stages_of, family.children)
    all_stages = [*own, *(stage for stages in by_child for stage in stages or ())]
    return all_stages, family.is_complete and None not in by_child
