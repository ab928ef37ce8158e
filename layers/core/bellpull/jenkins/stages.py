"""Reads a build's stages and their logs, from whichever plugin the server has.

Pipeline Graph View gives the stages as a tree. Stage View (`wfapi`) gives them as a flat list.
"""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bellpull.jenkins.api import Jenkins, JenkinsRejected, job_path
from bellpull.jenkins.log_tails import MAX_STREAMED_BYTES, progressive_tail, tail_of, without_first_line
from bellpull.jenkins.models import JenkinsModel
from bellpull.records.observations import Stage, StageState
from bellpull.rules.proven_stages import unreached_names

#: How much of a log's end is read, unless the caller asks for more.
TAIL_BYTES = 20_000
#: Where Graph View gives its tree, and where its steps and logs, in each of its versions from the newest.
_TREE_PATHS = ("stages", "pipeline-overview", "pipeline-graph")
STEP_PATHS = ("stages", "pipeline-overview", "pipeline-console")
#: What Graph View gives as the log of a stage that printed nothing.
_NO_LOG = "No logs found"
_STATES: dict[str, StageState] = {
    "success": "passed",
    "failure": "failed",
    "failed": "failed",
    "unstable": "unstable",
    "skipped": "skipped",
    "not_built": "skipped",
    "not_executed": "skipped",
    "aborted": "aborted",
}


class _Error(JenkinsModel):
    message: str | None = None


class _FlatNode(JenkinsModel):
    """A stage or a step in Stage View."""

    id: str
    name: str = ""
    status: str | None = None
    error: _Error | None = None
    start_time_millis: float | None = None
    duration_millis: float | None = None

    @property
    def message(self) -> str | None:
        return self.error.message if self.error else None

    def to_stage(self) -> Stage:
        stage = Stage(self.id, self.name, _state(self.status), self.message, flat=True)
        return _with_times(stage, self.start_time_millis, self.duration_millis)


class _Description(JenkinsModel):
    """Stage View's description of a build, which lists stages, or of a stage, which lists steps."""

    stages: tuple[_FlatNode, ...] = ()
    stage_flow_nodes: tuple[_FlatNode, ...] = ()
    error: _Error | None = None

    def index_of_failed_step(self) -> int | None:
        """Returns the last failed step that has the stage's error, or else the last failed step.

        An earlier one was retried or caught, and a later one with another error is most likely a clean-up.
        """
        steps = self.stage_flow_nodes
        failed = [index for index, step in enumerate(steps) if _state(step.status) in ("failed", "aborted")]
        with_same_error = [index for index in failed if self.error and steps[index].error == self.error]
        return max(with_same_error or failed, default=None)


class _StepLog(JenkinsModel):
    """The end of a step's log in Stage View, as HTML."""

    text: str | None = None
    #: Whether the beginning of the log was cut off.
    has_more: bool = False


class _TreeNode(JenkinsModel):
    """A stage or a parallel branch in Graph View."""

    id: str
    name: str
    state: str = "unknown"
    type: str = "STAGE"
    #: Whether Jenkins added the stage itself, as it does for a declarative pipeline's post actions.
    synthetic: bool = False
    children: tuple["_TreeNode", ...] = ()
    #: Older versions word these two for people, as in "Took 3 sec", and such a stage gets no times.
    start_time_millis: float | str | None = None
    total_duration_millis: float | str | None = None


class _Tree(JenkinsModel):
    stages: tuple[_TreeNode, ...]


class _Graph(JenkinsModel):
    data: _Tree


def _state(text: str | None) -> StageState:
    return _STATES.get((text or "").lower(), "running")


def _with_times(stage: Stage, start_millis: object, duration_millis: object) -> Stage:
    if not isinstance(start_millis, float) or not isinstance(duration_millis, float) or start_millis <= 0:
        return stage
    return replace(stage, started_at=start_millis / 1000, seconds=max(duration_millis, 0) / 1000)


class Stages:
    """Reads the stages and logs of one build."""

    def __init__(self, jenkins: Jenkins, job: str, number: int) -> None:
        self._jenkins = jenkins
        self._build_path = f"{job_path(job)}/{number}"
        #: After `read`, this names every stage in Graph View's tree, parents included.
        self.names_by_id: dict[str, str] = {}

    def read(self) -> list[Stage]:
        """Returns the build's stages, or none if the server has neither plugin.

        Graph View is tried first, because only it tells a parent from the stages inside it.
        """
        shapes: dict[str, type[_Graph | _Description]] = {
            f"{self._build_path}/{path}/tree": _Graph for path in _TREE_PATHS
        }
        shapes[f"{self._build_path}/wfapi/describe"] = _Description
        # That there are no stages is believed only if it is said again after Jenkins was seen to answer.
        found = self._jenkins.find_first(shapes) or self._jenkins.find_first(shapes)
        if not found:
            return []
        _, answer = found
        if isinstance(answer, _Graph):
            self.names_by_id = dict(_ids_and_names(answer.data.stages))
            return list(_leaves(answer.data.stages))
        return [node.to_stage() for node in answer.stages]

    def log(self, stage: Stage, most_bytes: int = TAIL_BYTES) -> str | None:
        """Returns the end of the log of the step that failed, or else of the stage, or else its error."""
        log = self._failed_step_log(stage, most_bytes)
        if not log and not stage.flat:
            log = self._graph_log(stage, most_bytes)
        return log or stage.error

    def console_tail(self, most_bytes: int = TAIL_BYTES) -> str:
        """Returns the end of the build's console."""
        return progressive_tail(self._jenkins, self._build_path, most_bytes)

    def _failed_step_log(self, stage: Stage, most_bytes: int) -> str | None:
        """Returns the log and the error of the step that ended the stage, if Stage View shows one."""
        path = f"{self._build_path}/execution/node/{stage.id}/wfapi/describe"
        description = self._jenkins.find(path, _Description)
        index = description.index_of_failed_step() if description else None
        if not description or index is None:
            return None
        steps = description.stage_flow_nodes
        log = self._step_log(steps[index], most_bytes)
        if log is None and index > 0:
            # `error "…"` prints nothing itself, and the cause is then in the step before it.
            log = self._step_log(steps[index - 1], most_bytes)
        return "\n".join(filter(None, [log, steps[index].message]))

    def _step_log(self, step: _FlatNode, most_bytes: int) -> str | None:
        """Returns the end of the step's log as plain text, or None if the step printed nothing."""
        step_path = f"{self._build_path}/execution/node/{step.id}"
        log = self._jenkins.find(f"{step_path}/wfapi/log", _StepLog)
        if not log or not log.text:
            return None
        text = html.unescape(re.sub("<[^<>]*>", "", log.text))
        if not log.has_more:
            return text.rstrip()
        with suppress(JenkinsRejected):
            # Stage View gives only the last 10 kB, but the step's own page has the rest.
            return progressive_tail(self._jenkins, f"{step_path}/log", most_bytes).rstrip()
        return without_first_line(text).rstrip()

    def _graph_log(self, stage: Stage, most_bytes: int) -> str | None:
        """Returns the end of the stage's whole log, or None if Graph View does not give it."""
        for path in STEP_PATHS:
            query = {"nodeId": stage.id}
            with (
                suppress(JenkinsRejected),
                self._jenkins.open("GET", f"{self._build_path}/{path}/log", params=query) as log,
            ):
                text = tail_of(log.chunks(MAX_STREAMED_BYTES), most_bytes)
                return None if text.strip() == _NO_LOG else text
        return None


def _leaves(nodes: tuple[_TreeNode, ...], parents: tuple[str, ...] = ()) -> Iterator[Stage]:
    """Yields the innermost stages, and any parent that failed in its own steps.

    The stages that a parallel branch did not reach are yielded as skipped.
    """
    for node in nodes:
        state = _state(node.state)
        inner = list(_leaves(node.children, (*parents, node.name)))
        yield from inner
        failed_by_itself = state == "failed" and all(stage.state in ("passed", "skipped") for stage in inner)
        is_leaf = not node.children and not node.synthetic
        if is_leaf or failed_by_itself:
            stage = Stage(node.id, node.name, state, parents=parents)
            yield _with_times(stage, node.start_time_millis, node.total_duration_millis)
        if state in ("failed", "aborted") and node.type == "PARALLEL":
            yield from (Stage(node.id, name, "skipped") for name in _unreached(node, nodes))


def _unreached(branch: _TreeNode, siblings: tuple[_TreeNode, ...]) -> list[str]:
    """Returns the stages that a branch which ended early lacks, and that a branch like it has."""
    # A script often wraps each branch's work in one stage that is named after the branch.
    others = (_names_in(sibling) - {sibling.name} for sibling in siblings)
    return sorted(unreached_names(_names_in(branch) - {branch.name}, others))


def _ids_and_names(nodes: tuple[_TreeNode, ...]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        yield node.id, node.name
        yield from _ids_and_names(node.children)


def _names_in(node: _TreeNode) -> set[str]:
    return {name for child in node.children for name in (child.name, *_names_in(child))}
