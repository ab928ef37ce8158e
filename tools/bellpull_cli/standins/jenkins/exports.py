"""What `api/json` shows of jobs, folders, the queue and the server."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from bellpull_cli.standins.jenkins.actions import trigger_actions
from bellpull_cli.standins.jenkins.build_exports import build_bean, millis
from bellpull_cli.standins.jenkins.jobs import JOB_CLASSES, PERMALINKS, Item, Job
from bellpull_cli.standins.jenkins.multibranch import MultibranchProject
from bellpull_cli.standins.jenkins.scheduler import QueueItem
from bellpull_cli.standins.jenkins.tree import Bean, Shape, record

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.server import Jenkins

_WORKFLOW = "org.jenkinsci.plugins.workflow"
_COLOURS = {"SUCCESS": "blue", "UNSTABLE": "yellow", "FAILURE": "red", "ABORTED": "aborted"}


def _definition(job: Job, name: str) -> Bean:
    default = job.default(name)
    value_type = "Boolean" if isinstance(default, bool) else "String"
    kind = "Choice" if name in job.choices else value_type
    return record(
        f"hudson.model.{kind}ParameterDefinition",
        defaultParameterValue=record(f"hudson.model.{value_type}ParameterValue", name=name, value=default),
        description=None,
        name=name,
        type=f"{kind}ParameterDefinition",
        **({"choices": job.choices[name]} if name in job.choices else {}),
    )


def _properties(job: Job) -> Iterator[Bean]:
    if job.kind == "pipeline" and (job.abort_previous or not job.concurrent):
        # `abortPrevious` is not exported. It shows only as this property beside `concurrentBuild: true`.
        yield record(f"{_WORKFLOW}.job.properties.DisableConcurrentBuildsJobProperty")
    if isinstance(job.parent, Job) and job.parent.kind == "multibranch":
        yield record(f"{_WORKFLOW}.multibranch.BranchJobProperty", branch=record(None))
    if job.parameters:
        definitions = (_definition(job, name) for name in job.parameters)
        yield record("hudson.model.ParametersDefinitionProperty", parameterDefinitions=definitions)


def _colour(job: Job) -> str:
    if not job.buildable:
        return "disabled"
    last = job.find("lastCompletedBuild")
    result = last.outcome if last else None
    colour = _COLOURS.get(result or "", "notbuilt")
    return f"{colour}_anime" if job.active else colour


def _permalink(name: str, job: Job) -> Bean | None:
    build = job.find(name)
    return build_bean(build) if build else None


def _children(folder: Item) -> Iterator[Bean]:
    if "read" in folder.jenkins.permissions:
        yield from (item_bean(item) for item in folder.items.values() if item.visible)


def _all_builds(job: Job) -> Iterator[Bean]:
    """Lists every build, and counts the load. Even for a range, Jenkins loads all to measure the list."""
    job.history_loads += 1
    return map(build_bean, job.newest_first())


_SOURCE: Shape[MultibranchProject] = Shape(
    "org.jenkinsci.plugins.github_branch_source.GitHubSCMSource",
    {
        "repoOwner": lambda project: project.repo.full_name.partition("/")[0],
        "repository": lambda project: project.repo.full_name.partition("/")[2],
    },
)
_BRANCH_SOURCE: Shape[MultibranchProject] = Shape(None, {"source": _SOURCE})


def _sources(job: Job) -> list[Bean]:
    return [_BRANCH_SOURCE(job)] if isinstance(job, MultibranchProject) else []


_ITEM_FIELDS: dict[str, Callable[[Item], object]] = {
    "description": lambda _: None,
    "displayName": lambda item: item.label,
    "fullDisplayName": lambda item: item.display_name,
    "fullName": lambda item: item.full_name,
    "name": lambda item: item.name,
    "url": lambda item: item.url,
}
_JOB_FIELDS: dict[str, Callable[[Job], object]] = {
    **_ITEM_FIELDS,
    "allBuilds": _all_builds,
    "buildable": lambda job: job.buildable,
    "builds": lambda job: map(build_bean, islice(job.newest_first(), 100)),
    "color": _colour,
    **{name: partial(_permalink, name) for name in PERMALINKS},
    "inQueue": lambda job: bool(job.queued),
    "nextBuildNumber": lambda job: job.next_build,
    "property": _properties,
    "concurrentBuild": lambda job: job.concurrent,
    "disabled": lambda job: job.disabled,
}
_FOLDER_FIELDS = {**_ITEM_FIELDS, "jobs": _children}
_ITEM_VISIBILITY = {"name": 999, "url": 999, "color": 2, "allBuilds": -2}
_FOLDER = Shape("com.cloudbees.hudson.plugins.folder.Folder", _FOLDER_FIELDS, _ITEM_VISIBILITY)
_PROJECT_FIELDS: dict[str, Callable[[Job], object]] = {**_FOLDER_FIELDS, "sources": _sources}
_JOBS = {
    kind: Shape(java_class, _PROJECT_FIELDS if kind == "multibranch" else _JOB_FIELDS, _ITEM_VISIBILITY)
    for kind, java_class in JOB_CLASSES.items()
}
_ROOT: Shape[Item] = Shape(
    "hudson.model.Hudson",
    {
        "mode": lambda _: "NORMAL",
        "nodeDescription": lambda _: "the Jenkins controller's built-in node",
        "numExecutors": lambda root: 2 if root.jenkins.executors is None else root.jenkins.executors,
        "jobs": _children,
        "quietingDown": lambda root: root.jenkins.scheduler.quieting_down,
        "url": lambda root: root.url,
        "useCrumbs": lambda _: True,
        "useSecurity": lambda _: True,
    },
)


def item_bean(item: Item) -> Bean:
    if isinstance(item, Job):
        return _JOBS[item.kind](item)
    return _FOLDER(item) if item.parent else _ROOT(item)


def _state(item: QueueItem) -> str:
    scheduler = item.job.jenkins.scheduler
    if item.left_at is not None:
        return "Left"
    if item.due > scheduler.now:
        return "Waiting"
    return "Blocked" if scheduler.blockage(item) else "Buildable"


def _why(item: QueueItem) -> str | None:
    scheduler = item.job.jenkins.scheduler
    if item.left_at is not None:
        return None
    if item.due > scheduler.now:
        return f"In the quiet period. Expires in {item.due - scheduler.now:.1f} sec"
    return scheduler.blockage(item) or "Waiting for next available executor"


def _stuck(item: QueueItem) -> bool:
    estimate = item.job.estimated_duration / 1000
    stuck_after = max(10 * estimate, 600) if estimate >= 0 else 24 * 3600
    return _state(item) == "Buildable" and item.job.jenkins.scheduler.now - item.due > stuck_after


def _task(item: QueueItem) -> Bean:
    if item.is_node_step:
        return record(f"{_WORKFLOW}.support.steps.ExecutorStepExecution$PlaceholderTask")
    return item_bean(item.job)


def _queue_shape(state: str, **extra: Callable[[QueueItem], object]) -> Shape[QueueItem]:
    fields: dict[str, Callable[[QueueItem], object]] = {
        "actions": lambda item: () if item.is_node_step else trigger_actions(item),
        "blocked": lambda _: state == "Blocked",
        "buildable": lambda _: state == "Buildable",
        "id": lambda item: item.id,
        "inQueueSince": lambda item: millis(item.since),
        "params": lambda item: "".join(f"\n{name}={value}" for name, value in item.parameters.items()),
        "stuck": _stuck,
        "task": _task,
        "url": lambda item: f"queue/item/{item.id}/",
        "why": _why,
    }
    return Shape(f"hudson.model.Queue${state}Item", fields | extra, default_visibility=999)


def _due(item: QueueItem) -> int:
    return millis(item.due)


_QUEUE_ITEMS = {
    "Waiting": _queue_shape("Waiting", timestamp=_due),
    "Blocked": _queue_shape("Blocked", buildableStartMilliseconds=_due),
    "Buildable": _queue_shape("Buildable", buildableStartMilliseconds=_due, pending=lambda _: False),
    "Left": _queue_shape(
        "Left",
        cancelled=lambda item: item.cancelled,
        executable=lambda item: build_bean(item.build) if item.build else None,
    ),
}


def queue_item_bean(item: QueueItem) -> Bean:
    return _QUEUE_ITEMS[_state(item)](item)


def _live_items(jenkins: Jenkins) -> Iterator[Bean]:
    if "read" in jenkins.permissions:
        items = reversed(jenkins.scheduler.live.values())
        yield from (queue_item_bean(item) for item in items if item.job.visible)


QUEUE = Shape(
    "hudson.model.Queue",
    {"discoverableItems": lambda _: (), "items": _live_items},
    inline=frozenset({"items"}),
)

_PLUGIN: Shape[str] = Shape(
    None,
    {
        "active": lambda _: True,
        "enabled": lambda _: True,
        "longName": lambda name: name.replace("-", " ").title(),
        "shortName": lambda name: name,
        "version": lambda _: "1.0",
    },
)
PLUGINS: Shape[Jenkins] = Shape(
    "hudson.LocalPluginManager", {"plugins": lambda jenkins: map(_PLUGIN, sorted(jenkins.plugins))}
)
