"""The parts of Jenkins's answers that are read, and the `tree` queries that ask for just those."""

from functools import cached_property
from typing import Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from bellpull.runs import seen
from bellpull.templates import RUN_ID_PARAMETER
from bellpull.value import Value

JOB_TREE = "_class,buildable,concurrentBuild,nextBuildNumber,property[parameterDefinitions[name,choices]]"
ITEM_TREE = "id,why,cancelled,executable[number],actions[parameters[name,value]]"
BUILD_TREE = (
    "number,building,inProgress,result,timestamp,duration,estimatedDuration,"
    "actions[parameters[name,value],lastBuiltRevision[SHA1],failCount,"
    "causes[shortDescription,upstreamProject,upstreamBuild]]"
)


class Shape(Value):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class _Definition(Shape):
    name: str
    choices: tuple[Any, ...] | None = None


class _Property(Shape):
    kind: str = Field("", alias="_class")
    parameter_definitions: tuple[_Definition, ...] = ()


class Job(Shape):
    kind: str = Field("", alias="_class")
    #: A folder has none.
    buildable: bool | None = None
    concurrent_build: bool = True
    next_build_number: int = 0
    properties: tuple[_Property | None, ...] = Field((), alias="property")

    @cached_property
    def parameters(self) -> dict[str, _Definition]:
        return {one.name: one for group in self.properties if group for one in group.parameter_definitions}

    @property
    def multibranch(self) -> bool:
        """It, or the branch job that it is, picks its own commit."""
        kinds = [self.kind, *(group.kind for group in self.properties if group)]
        return any("multibranch" in kind.lower() or "OrganizationFolder" in kind for kind in kinds)


class _Parameter(Shape):
    name: str = ""
    value: Any = None


class _Cause(Shape):
    short_description: str | None = None
    upstream_project: str | None = None
    upstream_build: int | None = None


class _Action(Shape):
    kind: str = Field("", alias="_class")
    parameters: tuple[_Parameter, ...] = ()
    causes: tuple[_Cause, ...] = ()
    last_built_revision: dict[str, Any] | None = None
    fail_count: int | None = None


class _Actionable(Shape):
    listed_actions: tuple[_Action | None, ...] = Field((), alias="actions")

    @property
    def actions(self) -> list[_Action]:
        return [action for action in self.listed_actions if action]

    @property
    def run_id(self) -> str | None:
        parameters = (parameter for action in self.actions for parameter in action.parameters)
        return next((str(one.value) for one in parameters if one.name == RUN_ID_PARAMETER), None)


class _Executable(Shape):
    number: int | None = None


class Item(_Actionable):
    id: int
    why: str | None = None
    cancelled: bool = False
    executable: _Executable | None = None

    def as_seen(self) -> seen.QueueItem:
        build = self.executable.number if self.executable else None
        why = self.why[:200] if self.why else None
        return seen.QueueItem(id=self.id, run_id=self.run_id, why=why, cancelled=self.cancelled, build=build)


class Queue(Shape):
    items: list[Item]


class Build(_Actionable):
    number: int
    building: bool
    in_progress: bool | None = None
    result: str | None = None
    timestamp: float = 0
    duration: float = 0
    estimated_duration: float = 0

    @property
    def final_result(self) -> str | None:
        """`result` can be set long before the end, and can still worsen."""
        return None if self.building or self.in_progress else self.result

    @property
    def upstream(self) -> set[tuple[str | None, int | None]]:
        return {
            (one.upstream_project, one.upstream_build) for action in self.actions for one in action.causes
        }

    def as_seen(self, url: str) -> seen.Build:
        revisions = (action.last_built_revision or {} for action in self.actions)
        interruptions = (
            one for action in self.actions if "Interrupted" in action.kind for one in action.causes
        )
        return seen.Build(
            number=self.number,
            url=url,
            run_id=self.run_id,
            started_at=self.timestamp / 1000,
            result=self.final_result,
            seconds=self.duration / 1000,
            usual_seconds=max(self.estimated_duration, 0) / 1000,
            revisions=tuple(str(revision["SHA1"]) for revision in revisions if "SHA1" in revision)[:50],
            failed_tests=sum(action.fail_count or 0 for action in self.actions),
            aborted_by=next(
                (one.short_description[:200] for one in interruptions if one.short_description), None
            ),
        )


class Builds(Shape):
    builds: list[Build] = Field(default_factory=list)
    all_builds: list[Build] = Field(default_factory=list)


class _Artifact(Shape):
    relative_path: str


class Artifacts(Shape):
    artifacts: tuple[_Artifact, ...] = ()
