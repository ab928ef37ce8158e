"""A build's stages and their logs, from whichever plugin the server has."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress

from bellpull.jenkins.api import Jenkins, JenkinsRejected, job_path
from bellpull.jenkins.models import JenkinsModel
from bellpull.records.observations import Stage, StageState
from bellpull.rules.reuse import unreached_names

TAIL_BYTES = 20_000
#: Graph View cannot give the end of a log without the rest.
_MAX_STAGE_LOG = 16_000_000
_GRAPH_PATHS = ("stages", "pipeline-overview")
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
    id: str
    name: str = ""
    status: str | None = None
    error: _Error | None = None

    @property
    def message(self) -> str | None:
        return self.error.message if self.error else None


class _Described(JenkinsModel):
    stages: tuple[_FlatNode, ...] = ()
    stage_flow_nodes: tuple[_FlatNode, ...] = ()


class _StepLog(JenkinsModel):
    text: str | None = None
    has_more: bool = False


class _TreeNode(JenkinsModel):
    id: str
    name: str
    state: str = "unknown"
    type: str = "STAGE"
    synthetic: bool = False
    children: tuple["_TreeNode", ...] = ()


class _Tree(JenkinsModel):
    stages: tuple[_TreeNode, ...]


class _Graph(JenkinsModel):
    data: _Tree


def _state(text: str | None) -> StageState:
    return _STATES.get((text or "").lower(), "running")


class Stages:
    def __init__(self, jenkins: Jenkins, job: str, number: int) -> None:
        self._jenkins = jenkins
        self._build = f"{job_path(job)}/{number}"

    def read(self) -> list[Stage]:
        """Empty without either plugin. Graph View comes first, because only it tells parents apart."""
        for path in _GRAPH_PATHS:
            if graph := self._jenkins.find(f"{self._build}/{path}/tree", _Graph):
                return list(_leaves(graph.data.stages))
        flat = self._jenkins.find(f"{self._build}/wfapi/describe", _Described)
        return [
            Stage(node.id, node.name, _state(node.status), node.message, flat=True)
            for node in (flat.stages if flat else ())
        ]

    def log(self, stage: Stage) -> str | None:
        """The end of the log of the step that failed, or else of the stage."""
        return self._step_log(stage) or self._graph_log(stage) or stage.error

    def console_tail(self) -> str:
        """Asks for the size first: a `start` beyond the end would bring the whole log."""
        path = f"{self._build}/logText/progressiveText"
        with self._jenkins.open("GET", path, params={"start": 0}) as answer:
            size = answer.headers.get("X-Text-Size", "")
            if not size.isdigit() or int(size) <= TAIL_BYTES:
                return _tail(answer.chunks(_MAX_STAGE_LOG))
        with self._jenkins.open("GET", path, params={"start": int(size) - TAIL_BYTES}) as answer:
            return _whole_lines(_tail(answer.chunks(_MAX_STAGE_LOG)))

    def _step_log(self, stage: Stage) -> str | None:
        nodes = f"{self._build}/execution/node"
        described = self._jenkins.find(f"{nodes}/{stage.id}/wfapi/describe", _Described)
        steps = described.stage_flow_nodes if described else ()
        failed = next((index for index, step in enumerate(steps) if _state(step.status) == "failed"), None)
        if failed is None:
            return None
        parts = []
        # `error "…"` prints nothing itself; the cause is then in the step before it.
        for step in reversed(steps[max(failed - 1, 0) : failed + 1]):
            log = self._jenkins.find(f"{nodes}/{step.id}/wfapi/log", _StepLog)
            if log and log.text:
                text = html.unescape(re.sub("<[^<>]*>", "", log.text))
                parts.append((_whole_lines(text) if log.has_more else text).rstrip())
                break
        return "\n".join(filter(None, [*parts, steps[failed].message]))

    def _graph_log(self, stage: Stage) -> str | None:
        for path in _GRAPH_PATHS:
            query = {"nodeId": stage.id}
            with (
                suppress(JenkinsRejected),
                self._jenkins.open("GET", f"{self._build}/{path}/log", params=query) as log,
            ):
                return _tail(log.chunks(_MAX_STAGE_LOG))
        return None


def _leaves(nodes: tuple[_TreeNode, ...], parents: tuple[str, ...] = ()) -> Iterator[Stage]:
    for node in nodes:
        below, state = list(_leaves(node.children, (*parents, node.name))), _state(node.state)
        yield from below
        to_blame = state == "failed" and all(stage.state in ("passed", "skipped") for stage in below)
        if to_blame or not (node.children or node.synthetic):
            yield Stage(node.id, node.name, state, parents=parents)
        if state in ("failed", "aborted") and node.type == "PARALLEL":
            yield from (Stage(node.id, name, "skipped") for name in _unreached(node, nodes))


def _unreached(branch: _TreeNode, siblings: tuple[_TreeNode, ...]) -> list[str]:
    # A script often wraps each branch's work in one stage that is named after the branch.
    others = (_names_in(sibling) - {sibling.name} for sibling in siblings)
    return sorted(unreached_names(_names_in(branch) - {branch.name}, others))


def _names_in(node: _TreeNode) -> set[str]:
    return {name for child in node.children for name in (child.name, *_names_in(child))}


def _tail(chunks: Iterator[bytes]) -> str:
    tail, cut = b"", False
    for chunk in chunks:
        cut = cut or len(tail) + len(chunk) > 2 * TAIL_BYTES
        tail = (tail + chunk)[-2 * TAIL_BYTES :]
    text = tail.decode(errors="replace")
    return _whole_lines(text) if cut else text


def _whole_lines(text: str) -> str:
    """A line that was cut could hold half a secret, which no pattern would know."""
    return text.partition("\n")[2]
