"""The `actions` of builds and queue items, where Jenkins keeps most of what matters."""

from collections.abc import Iterator
from typing import NamedTuple

from bellpull_cli.standins.jenkins.builds import Build, Report
from bellpull_cli.standins.jenkins.scheduler import QueueItem
from bellpull_cli.standins.jenkins.tree import Bean, Shape, record

_BUILD_STEP_CAUSE = "org.jenkinsci.plugins.workflow.support.steps.build.BuildUpstreamCause"
_REPLAY_CAUSE = "org.jenkinsci.plugins.workflow.cps.replay.ReplayCause"
_REBUILD_CAUSE = "com.sonyericsson.rebuild.RebuildCause"

# Actions that export nothing still take a place in the list.
_EMPTY_ACTION = record(None)


class _Parameter(NamedTuple):
    name: str
    value: str


_STRING: Shape[_Parameter] = Shape(
    "hudson.model.StringParameterValue",
    {"name": lambda parameter: parameter.name, "value": lambda parameter: parameter.value},
    default_visibility=3,
)
_BOOLEAN: Shape[_Parameter] = Shape(
    "hudson.model.BooleanParameterValue",
    {"name": lambda parameter: parameter.name, "value": lambda parameter: parameter.value == "true"},
    default_visibility=3,
)


def _parameter_values(owner: Build | QueueItem) -> Iterator[Bean]:
    defaults = owner.job.defaults
    for name, value in owner.parameters.items():
        shape = _BOOLEAN if isinstance(defaults.get(name), bool) else _STRING
        yield Bean(shape, _Parameter(name, value))


def _upstream_cause(java_class: str, description: str, build: Build) -> Bean:
    return record(
        java_class,
        shortDescription=description,
        upstreamBuild=build.number,
        upstreamProject=build.job.full_name,
        upstreamUrl=build.job.path,
    )


def _causes(owner: Build | QueueItem) -> Iterator[Bean]:
    if parent := owner.upstream:
        java_class = (
            _BUILD_STEP_CAUSE if parent.job.kind == "pipeline" else "hudson.model.Cause$UpstreamCause"
        )
        description = f'Started by upstream project "{parent.job.full_name}" build number {parent.number:,}'
        yield _upstream_cause(java_class, description, parent)
    for user in owner.users:
        yield record(
            "hudson.model.Cause$UserIdCause",
            shortDescription=f"Started by user {user}",
            userId=user,
            userName=user,
        )
    if original := owner.replay_of:
        yield record(_REPLAY_CAUSE, shortDescription=f"Replayed #{original.number}")
    if original := owner.rebuild_of:
        yield _upstream_cause(_REBUILD_CAUSE, f"Rebuilds build #{original.number}", original)


_PARAMETERS = Shape("hudson.model.ParametersAction", {"parameters": _parameter_values}, default_visibility=2)
_CAUSES = Shape("hudson.model.CauseAction", {"causes": _causes}, default_visibility=2)
_TESTS: Shape[Report] = Shape(
    "hudson.tasks.junit.TestResultAction",
    {
        "failCount": lambda report: report.count("FAILED", "REGRESSION"),
        "skipCount": lambda report: report.count("SKIPPED"),
        "totalCount": lambda report: report.count(),
        "urlName": lambda _: "testReport",
    },
    default_visibility=2,
)


def trigger_actions(owner: Build | QueueItem) -> Iterator[Bean]:
    if owner.parameters:
        yield _PARAMETERS(owner)
    yield _EMPTY_ACTION
    yield _CAUSES(owner)


def build_actions(build: Build) -> Iterator[Bean]:
    yield from trigger_actions(build)
    if build.revision:
        branch = record(None, SHA1=build.revision, name="detached")
        yield record(
            "hudson.plugins.git.util.BuildData",
            lastBuiltRevision=record(None, SHA1=build.revision, branch=[branch]),
            remoteUrls=[f"https://github.com/{build.parameters.get('BOT_REPO') or 'acme/engine'}.git"],
            scmName="",
        )
    if build.aborted_by is not None:
        cause = record(
            "jenkins.model.CauseOfInterruption$UserInterruption",
            shortDescription=f"Aborted by {build.aborted_by}",
        )
        yield record("jenkins.model.InterruptedBuildAction", causes=[cause])
    if newer := build.superseded_by:
        cause = record(
            "org.jenkinsci.plugins.workflow.job.properties.DisableConcurrentBuildsJobProperty$CancelledCause",
            shortDescription=f"Superseded by #{newer.number}",
            newerBuild=record(None, number=newer.number, url=newer.url),
        )
        yield record("jenkins.model.InterruptedBuildAction", causes=[cause])
    if build.report and "junit" in build.job.jenkins.plugins:
        yield _TESTS(build.report)
    yield _EMPTY_ACTION
