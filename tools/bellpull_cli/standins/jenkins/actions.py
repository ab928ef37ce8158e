"""The `actions` of builds and queue items, where Jenkins keeps most of what matters."""

from collections.abc import Iterator
from typing import NamedTuple

from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.causes import cause_bean
from bellpull_cli.standins.jenkins.git import build_data
from bellpull_cli.standins.jenkins.multibranch import Revision
from bellpull_cli.standins.jenkins.outcomes import Report
from bellpull_cli.standins.jenkins.scheduler import QueueItem
from bellpull_cli.standins.jenkins.tree import Bean, Shape, record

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


def _parameters_action(java_class: str) -> Shape[Build | QueueItem]:
    return Shape(java_class, {"parameters": _parameter_values}, default_visibility=2)


_PARAMETERS = _parameters_action("hudson.model.ParametersAction")
# These kinds of parent pass their parameters on in a subclass of their own.
_PASSED_PARAMETERS = {
    "matrix": _parameters_action("hudson.matrix.MatrixChildParametersAction"),
    "multijob": _parameters_action("com.tikal.jenkins.plugins.multijob.MultiJobParametersAction"),
}
_CAUSES: Shape[Build | QueueItem] = Shape(
    "hudson.model.CauseAction", {"causes": lambda owner: map(cause_bean, owner.causes)}, default_visibility=2
)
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


def _branch_revision(name: str, sha: str | None) -> Bean:
    head = record("org.jenkinsci.plugins.github_branch_source.BranchSCMHead", name=name)
    return record(
        "jenkins.plugins.git.AbstractGitSCMSource$SCMRevisionImpl", deterministic=True, head=head, hash=sha
    )


def _scm_revision(revision: Revision) -> Bean:
    if revision.base is None:
        return _branch_revision(revision.name, revision.sha)
    return record(
        "org.jenkinsci.plugins.github_branch_source.PullRequestSCMRevision",
        deterministic=True,
        head=record("org.jenkinsci.plugins.github_branch_source.PullRequestSCMHead", name=revision.name),
        merge=revision.merge,
        target=_branch_revision(revision.base, revision.base_sha),
        pullHash=revision.sha,
    )


_SCM_REVISION = Shape("jenkins.scm.api.SCMRevisionAction", {"revision": _scm_revision})


def trigger_actions(owner: Build | QueueItem) -> Iterator[Bean]:
    if owner.parameters:
        parent_kind = owner.upstream.job.kind if owner.upstream else ""
        yield _PASSED_PARAMETERS.get(parent_kind, _PARAMETERS)(owner)
    yield _EMPTY_ACTION
    yield _CAUSES(owner)


def build_actions(build: Build) -> Iterator[Bean]:
    yield from trigger_actions(build)
    if build.scm_revision:
        yield _SCM_REVISION(build.scm_revision)
    yield from build_data(build)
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
