"""Reads how far a running build and its children have come."""

from contextlib import suppress
from dataclasses import dataclass

from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins.children import SearchTime, find_family
from bellpull.jenkins.family import Member
from bellpull.jenkins.junit import read_tests
from bellpull.jenkins.servers import Servers
from bellpull.jenkins.stages import Stages
from bellpull.records.build_facts import state_of_result
from bellpull.records.observations import Build, Stage
from bellpull.records.run import Run

#: Children are searched for, and then read, only while this much time is left.
_SECONDS_TO_SEARCH = 48
_SECONDS_TO_READ = 44
#: The names of this many failed tests are kept from each build.
_MAX_FAILED_TESTS = 10


@dataclass(frozen=True)
class Progress:
    """What a build and its descendants have done so far. The names are not yet redacted."""

    stages: list[Stage]
    #: No child was left out.
    is_complete: bool
    #: The names of the first of the failed tests, and how many have failed.
    failed_tests: list[str]
    failed_test_count: int


def read_progress(
    servers: Servers, run: Run, build: Build, deadline: Deadline, with_test_names: bool = True
) -> Progress:
    """Raises `ServiceError` if the build's own stages cannot be read."""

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

    def failed_tests_of(member: Member) -> list[str]:
        if not with_test_names or not deadline.leaves(_SECONDS_TO_READ):
            return []
        jenkins, job = servers.locate(member.job)
        with suppress(ServiceError):
            tests = read_tests(
                jenkins, job, member.number, max_failures=_MAX_FAILED_TESTS, complete_messages=False
            )
            return [failure.name for failure in tests.failures]
        return []

    own = Stages(servers.own, run.plan.job, build.number).read()
    time = SearchTime(deadline, _SECONDS_TO_READ, _SECONDS_TO_SEARCH)
    family = find_family(servers, run.plan, [build], {run.id}, time)
    by_child = servers.map(try_stages_of, family.children)
    failing = [member for member in family.members.values() if _failed_test_count(member)]
    return Progress(
        stages=[*own, *(stage for stages in by_child for stage in stages or ())],
        is_complete=family.is_complete and None not in by_child,
        failed_tests=[name for names in servers.map(failed_tests_of, failing) for name in names],
        failed_test_count=sum(map(_failed_test_count, failing)),
    )


def _failed_test_count(member: Member) -> int:
    """A cell's tests are counted by its matrix, and those of a multijob's phases by the phases themselves."""
    if not member.record or not member.may_have_own_tests or member.repeats_tests:
        return 0
    return member.record.failed_tests
