"""What `api/json` shows of a build, and of the builds that it is made of."""

from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter

from bellpull_cli.standins.jenkins import children, junit
from bellpull_cli.standins.jenkins.actions import build_actions
from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.jobs import JOB_CLASSES
from bellpull_cli.standins.jenkins.scheduler import QueueItem
from bellpull_cli.standins.jenkins.tree import Bean, Shape, record


def millis(seconds: float) -> int:
    return round(seconds * 1000)


def build_bean(build: Build) -> Bean:
    return Bean(_BUILDS[build.job.kind], build)


def _artifacts(build: Build) -> Iterator[Bean]:
    for path in build.artifacts:
        name = path.rpartition("/")[2]
        yield record(None, displayPath=name, fileName=name, relativePath=path)


def _triggered(build: Build) -> Bean:
    ended = [child for child in build.children if child.end is not None]
    jobs = [item.job for item in build.triggered if not item.awaited]
    values = {
        "triggeredBuilds": [build_bean(child) if children.is_readable(child) else None for child in ended],
        "triggeredProjects": [record(JOB_CLASSES[job.kind], name=job.name, url=job.url) for job in jobs],
    }
    return _TRIGGERED(values) if ended or jobs else record(None)


_TRIGGERED: Shape[Mapping[str, object]] = Shape(
    "hudson.plugins.parameterizedtrigger.BuildInfoExporterAction",
    {name: itemgetter(name) for name in ("triggeredBuilds", "triggeredProjects")},
)


def _count(*statuses: str) -> Callable[[list[Build]], int]:
    return lambda runs: sum(run.report.count(*statuses) for run in runs if run.report)


_CHILD_REPORT: Shape[Build] = Shape(
    None,
    {"child": build_bean, "result": lambda run: run.report and junit.REPORT(run.report)},
    default_visibility=2,
    streamed=True,
)
_MATRIX_REPORT: Shape[list[Build]] = Shape(
    "hudson.tasks.test.MatrixTestResult",
    {
        "failCount": _count("FAILED", "REGRESSION"),
        "skipCount": _count("SKIPPED"),
        "totalCount": _count(),
        "urlName": lambda _: "testReport",
        "childReports": lambda runs: map(_CHILD_REPORT, runs),
    },
    {"childReports": 1},
    default_visibility=2,
    inline=frozenset({"childReports"}),
    streamed=True,
)


def matrix_report(build: Build) -> Bean | None:
    """Returns the report that gathers the tests of a matrix build's ended cells, if any cell has tests."""
    if build.job.kind != "matrix" or "junit" not in build.job.jenkins.plugins:
        return None
    runs = children.cells_with_tests(build)
    return _MATRIX_REPORT([run for run in runs if run.end is not None]) if runs else None


def _actions(build: Build) -> Iterator[Bean]:
    yield from build_actions(build)
    if build.job.kind == "freestyle" and build.triggered:
        yield _triggered(build)
    if report := matrix_report(build):
        yield report


def _sub_build(parent: Build, child: Build) -> Bean:
    """Returns a multijob's record of a child. Its job names are short ones, without their folders."""
    seconds = (child.job.jenkins.scheduler.now if child.end is None else child.end) - child.started_at
    later = [other for other in parent.children if other.job is child.job and other.number > child.number]
    return record(
        None,
        abort=child.outcome == "ABORTED",
        build=build_bean(child) if children.is_readable(child) else None,
        buildNumber=child.number,
        duration=f"{seconds:.0f} sec" + (" and counting" if child.end is None else ""),
        jobAlias="",
        jobName=child.job.name,
        multiJobBuild=child.job.kind == "multijob",
        parentBuildNumber=parent.number,
        parentJobName=parent.job.name,
        phaseName=child.item.phase,
        result=None if child.end is None else child.outcome,
        retry=child in parent.children and any(other.item.phase == child.item.phase for other in later),
        url=child.path,
    )


def _not_built(parent: Build, item: QueueItem) -> Bean:
    return record(
        None,
        abort=False,
        build=None,
        buildNumber=0,
        duration="not built",
        jobAlias="",
        jobName=item.job.name,
        multiJobBuild=False,
        parentBuildNumber=parent.number,
        parentJobName=parent.job.name,
        phaseName=item.phase,
        result=None,
        retry=False,
        url="",
    )


def _sub_builds(build: Build) -> list[Bean]:
    started = [_sub_build(build, child) for child in children.sub_builds(build)]
    return started + [_not_built(build, item) for item in build.triggered if item.cancelled]


_BUILD_FIELDS: dict[str, Callable[[Build], object]] = {
    "actions": _actions,
    "artifacts": _artifacts,
    "building": lambda build: build.end is None,
    "description": lambda _: None,
    "displayName": lambda build: build.label,
    "duration": lambda build: build.duration,
    "estimatedDuration": lambda build: build.job.estimated_duration,
    "fullDisplayName": lambda build: build.display_name,
    "id": lambda build: str(build.number),
    "keepLog": lambda _: False,
    "number": lambda build: build.number,
    "queueId": lambda build: build.queue_id,
    "result": lambda build: build.outcome,
    "timestamp": lambda build: millis(build.started_at),
    "url": lambda build: build.url,
    "inProgress": lambda build: build.end is None,
}


def _previous_build(build: Build) -> Bean | None:
    earlier = (other for other in build.job.newest_first() if other.number < build.number)
    return next(map(build_bean, earlier), None)


def _next_build(build: Build) -> Bean | None:
    later = (other for other in build.job.history.values() if other.number > build.number)
    return next(map(build_bean, later), None)


_PIPELINE_FIELDS = {**_BUILD_FIELDS, "nextBuild": _next_build, "previousBuild": _previous_build}
_VISIBILITY = {"number": 2, "url": 2, "subBuilds": 999}
# Stapler leaves out `_class` where a list is declared with the very class of its members.
_RUN = Shape(None, _BUILD_FIELDS, _VISIBILITY)
_MATRIX_FIELDS = {**_BUILD_FIELDS, "runs": lambda build: map(_RUN, children.runs(build))}
_MULTIJOB_FIELDS = {**_BUILD_FIELDS, "subBuilds": _sub_builds}
_BUILDS: dict[str, Shape[Build]] = {
    "pipeline": Shape("org.jenkinsci.plugins.workflow.job.WorkflowRun", _PIPELINE_FIELDS, _VISIBILITY),
    "freestyle": Shape("hudson.model.FreeStyleBuild", _BUILD_FIELDS, _VISIBILITY),
    "matrix": Shape("hudson.matrix.MatrixBuild", _MATRIX_FIELDS, _VISIBILITY),
    "cell": Shape("hudson.matrix.MatrixRun", _BUILD_FIELDS, _VISIBILITY),
    "multijob": Shape("com.tikal.jenkins.plugins.multijob.MultiJobBuild", _MULTIJOB_FIELDS, _VISIBILITY),
}
