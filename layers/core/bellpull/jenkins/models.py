"""The parts of Jenkins's responses that are read, and the `tree` queries that ask for just those."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from bellpull.config.templates import RUN_ID_PARAMETER
from bellpull.records import observations
from bellpull.value import Value

JOB_TREE = "_class,buildable,concurrentBuild,nextBuildNumber,property[parameterDefinitions[name,choices]]"
_CAUSES_TREE = "causes[shortDescription,userId,upstreamProject,upstreamBuild]"
ITEM_TREE = f"id,why,cancelled,task[url],executable[number],actions[parameters[name,value],{_CAUSES_TREE}]"
BUILD_TREE = (
    "number,queueId,building,inProgress,result,timestamp,duration,estimatedDuration,"
    "actions[parameters[name,value],lastBuiltRevision[SHA1],revision[pullHash,hash,merge,target[hash]],"
    f"failCount,{_CAUSES_TREE}]"
)
_LISTED_BUILD = "number,timestamp,building,result,actions[failCount]"
#: A range on `builds` would make Jenkins load up to a hundred builds of every job, so two are named instead.
PROJECT_TREE = f"_class,jobs[name,buildable,lastBuild[{_LISTED_BUILD},previousBuild[{_LISTED_BUILD}]]]"
#: The ends of the class names of the causes that plugins give to a build which repeats another.
_REPEATING_CAUSES = (
    "RebuildCause",
    "ReplayCause",
    "RestartDeclarativePipelineCause",
    "NaginatorCause",
    "ResumeCause",
)
_MAX_CHOICE_CHARACTERS = 200
_ONE_BUILD_AT_A_TIME = ".DisableConcurrentBuildsJobProperty"


class JenkinsModel(Value):
    """A part of a JSON response. Jenkins names its fields in camel case, and a Java class in `_class`."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class _Definition(JenkinsModel):
    name: str
    choices: tuple[Any, ...] | None = None


class _Property(JenkinsModel):
    kind: str = Field("", alias="_class")
    parameter_definitions: tuple[_Definition, ...] = ()


class Job(JenkinsModel):
    kind: str = Field("", alias="_class")
    #: A folder has no such field.
    buildable: bool | None = None
    concurrent_build: bool = True
    next_build_number: int = 0
    properties: tuple[_Property | None, ...] = Field((), alias="property")

    @cached_property
    def parameters(self) -> dict[str, _Definition]:
        return {
            definition.name: definition
            for group in self.properties
            if group
            for definition in group.parameter_definitions
        }

    def choices_of(self, parameter: str) -> tuple[Any, ...]:
        """Returns the values that a choice parameter takes, and nothing for any other parameter."""
        definition = self.parameters.get(parameter)
        return (definition.choices or ()) if definition else ()

    def refused_choices(self, parameters: Mapping[str, str | None]) -> list[str]:
        """Returns `name=value` for each value that a choice parameter lacks. None is not yet known."""
        return [
            f"{name}={value}"[:_MAX_CHOICE_CHARACTERS]
            for name, value in parameters.items()
            if value is not None and self.choices_of(name) and value not in self.choices_of(name)
        ]

    @property
    def is_folder(self) -> bool:
        return self.buildable is None

    @property
    def multibranch(self) -> bool:
        """Whether this is a multibranch project, one of its branch jobs, or a folder of such projects."""
        kinds = [self.kind, *(group.kind for group in self.properties if group)]
        return any("multibranch" in kind.lower() or "OrganizationFolder" in kind for kind in kinds)

    @property
    def aborts_previous_build(self) -> bool:
        """Jenkins does not export `abortPrevious`. It shows as this property on a job that is concurrent."""
        kinds = (group.kind for group in self.properties if group)
        return self.concurrent_build and any(kind.endswith(_ONE_BUILD_AT_A_TIME) for kind in kinds)


class _TestSummary(JenkinsModel):
    fail_count: int | None = None


class ListedBuild(JenkinsModel):
    number: int
    timestamp: float = 0
    building: bool = False
    result: str | None = None
    actions: tuple[_TestSummary | None, ...] = ()
    previous_build: "ListedBuild | None" = None

    @property
    def failed_tests(self) -> int:
        return sum(action.fail_count or 0 for action in self.actions if action)


class ListedJob(JenkinsModel):
    """A branch job in its project's listing, with its two newest builds."""

    name: str
    buildable: bool = False
    last_build: ListedBuild | None = None

    def running_build(self, number: int, started_at: float) -> ListedBuild | None:
        """Returns that very build, if it is listed and is still running."""
        build = self.last_build
        while build and build.number != number:
            build = build.previous_build
        return build if build and build.building and build.timestamp / 1000 == started_at else None


class Project(JenkinsModel):
    """What should be a multibranch project."""

    kind: str = Field("", alias="_class")
    jobs: tuple[ListedJob, ...] = ()

    @property
    def is_multibranch(self) -> bool:
        return self.kind.endswith("MultiBranchProject")

    def job(self, name: str) -> ListedJob | None:
        return self._jobs_by_name.get(name)

    @cached_property
    def _jobs_by_name(self) -> dict[str, ListedJob]:
        return {job.name: job for job in self.jobs}


class _Parameter(JenkinsModel):
    name: str = ""
    value: Any = None


class _Cause(JenkinsModel):
    kind: str = Field("", alias="_class")
    user_id: str | None = None
    short_description: str | None = None
    upstream_project: str | None = None
    upstream_build: int | None = None


class _Action(JenkinsModel):
    kind: str = Field("", alias="_class")
    parameters: tuple[_Parameter, ...] = ()
    causes: tuple[_Cause, ...] = ()
    last_built_revision: dict[str, Any] | None = None
    #: Plugins give this name to values of several types. Only a multibranch build's is read.
    revision: Any = None
    fail_count: int | None = None


class _Actionable(JenkinsModel):
    """A build or a queue item. Its parameters and causes are among its `actions`, some of which are null."""

    listed_actions: tuple[_Action | None, ...] = Field((), alias="actions")

    @property
    def actions(self) -> list[_Action]:
        return [action for action in self.listed_actions if action]

    @property
    def run_id(self) -> str | None:
        """The value of its `BOT_RUN_ID` parameter, which it may have inherited from another build."""
        parameters = (parameter for action in self.actions for parameter in action.parameters)
        return next((str(given.value) for given in parameters if given.name == RUN_ID_PARAMETER), None)

    @property
    def parameter_names(self) -> set[str]:
        return {parameter.name for action in self.actions for parameter in action.parameters}

    @property
    def origin(self) -> observations.Origin:
        # The causes of an interruption go by the same name as those of the start.
        starting = (action for action in self.actions if "Interrupted" not in action.kind)
        causes = [cause for action in starting for cause in action.causes]
        has_other_causes = any(not cause.user_id for cause in causes)
        users = tuple(cause.user_id for cause in causes if cause.user_id)
        # A rebuild names the build that it repeats as upstream, and copies that build's own causes.
        if any(cause.kind.endswith(_REPEATING_CAUSES) for cause in causes):
            return observations.Origin(
                users=users, repeats_a_build=True, has_other_causes=True, has_non_upstream_causes=True
            )
        upstream = tuple(
            (cause.upstream_project, cause.upstream_build)
            for cause in causes
            if cause.upstream_project and cause.upstream_build
        )
        return observations.Origin(
            users=users,
            upstream=upstream,
            has_other_causes=has_other_causes,
            has_non_upstream_causes=len(upstream) < len(causes),
        )


class _Executable(JenkinsModel):
    number: int | None = None


class _Task(JenkinsModel):
    url: str = ""

    @property
    def job(self) -> str | None:
        """The job's path, or None if the task is no job. The address's host cannot be trusted."""
        _, found, rest = urlsplit(self.url).path.partition("/job/")
        segments = f"job/{rest}".rstrip("/").split("/")
        alternates_job_and_name = len(segments) % 2 == 0 and set(segments[::2]) == {"job"}
        if not found or not alternates_job_and_name:
            return None
        return "/".join(map(unquote, segments[1::2]))


class Item(_Actionable):
    id: int
    task: _Task | None = None
    why: str | None = None
    cancelled: bool = False
    executable: _Executable | None = None

    def to_observation(self) -> observations.QueueItem:
        return observations.QueueItem(
            id=self.id,
            job=self.task.job if self.task else None,
            origin=self.origin,
            run_id=self.run_id,
            why=self.why or None,
            cancelled=self.cancelled,
            build=self.executable.number if self.executable else None,
        )


class Queue(JenkinsModel):
    items: list[Item]


class Build(_Actionable):
    kind: str = Field("", alias="_class")
    number: int
    queue_id: int | None = None
    building: bool | None = None
    in_progress: bool | None = None
    result: str | None = None
    timestamp: float = 0
    duration: float = 0
    estimated_duration: float = 0

    @property
    def final_result(self) -> str | None:
        """None until the build has ended. `result` can be set long before that, and can still worsen."""
        if self.building is None and self.result in ("SUCCESS", "UNSTABLE"):
            return None  # A pass is believed only from an answer that says that the build has ended.
        return None if self.building or self.in_progress else self.result

    @property
    def failed_tests(self) -> int:
        return sum(action.fail_count or 0 for action in self.actions)

    @property
    def branch_revision(self) -> str | None:
        """The head that Jenkins picked for a multibranch build. It is None until Jenkins has looked it up."""
        head = self._scm_revision.get("pullHash") or self._scm_revision.get("hash")
        return str(head) if head else None

    @property
    def merge_target(self) -> str | None:
        """The commit that a multibranch build merged the head with, or None if it built the head as it is."""
        target = self._scm_revision.get("target") or {}
        return str(target.get("hash", "unknown")) if self._scm_revision.get("merge") else None

    @property
    def _scm_revision(self) -> dict[str, Any]:
        for action in self.actions:
            if action.kind.endswith("SCMRevisionAction") and isinstance(action.revision, dict):
                return action.revision
        return {}

    @property
    def is_pipeline(self) -> bool:
        return self.kind.endswith("WorkflowRun")

    @property
    def upstream(self) -> set[observations.BuildRef]:
        return set(self.origin.upstream)

    def to_observation(self, url: str) -> observations.Build:
        revisions = (action.last_built_revision or {} for action in self.actions)
        interruptions = (
            cause.short_description
            for action in self.actions
            if "Interrupted" in action.kind
            for cause in action.causes
        )
        return observations.Build(
            number=self.number,
            url=url,
            run_id=self.run_id,
            started_at=self.timestamp / 1000,
            result=self.final_result,
            early_result=None if self.final_result else self.result,
            seconds=self.duration / 1000,
            usual_seconds=max(self.estimated_duration, 0) / 1000,
            revisions=tuple(str(revision["SHA1"]) for revision in revisions if "SHA1" in revision)[:50],
            failed_tests=self.failed_tests,
            aborted_by=next(filter(None, interruptions), None),
        )


class Builds(JenkinsModel):
    builds: list[Build] = Field(default_factory=list)
    all_builds: list[Build] = Field(default_factory=list)


class _Artifact(JenkinsModel):
    relative_path: str


class Artifacts(JenkinsModel):
    artifacts: tuple[_Artifact, ...] = ()


class User(JenkinsModel):
    id: str
