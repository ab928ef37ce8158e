"""A Pipeline's stages, as the Stage View and Graph View plugins each show them."""

import html
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from werkzeug.exceptions import NotFound

from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.exports import millis
from bellpull_cli.standins.jenkins.logs import Text, lines
from bellpull_cli.standins.jenkins.outcomes import Stage

Json = dict[str, object]

_LOG_BYTES = 10_240
_STAGE_STATUS = {"failure": "FAILED", "skipped": "NOT_EXECUTED", "running": "IN_PROGRESS"}
_RUN_STATUS = {"FAILURE": "FAILED", "NOT_BUILT": "NOT_EXECUTED"}


@dataclass(slots=True)
class _Node:
    """A stage. Its output belongs to its one step, which has the next id."""

    id: int
    stage: Stage
    children: list["_Node"]

    @property
    def has_step(self) -> bool:
        return bool(self.stage.log) or not (self.children or self.stage.state == "skipped")

    @property
    def status(self) -> str:
        return _STAGE_STATUS.get(self.stage.state, self.stage.state.upper())


def _flatten(nodes: Iterable[_Node]) -> Iterator[_Node]:
    for node in nodes:
        yield node
        yield from _flatten(node.children)


class Flow:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._start = millis(build.started_at)
        self._end = millis(build.job.jenkins.scheduler.now if build.end is None else build.end)
        self._roots = self._number(build.stages, "")
        self._nodes = list(_flatten(self._roots))

    def _number(self, stages: Iterable[Stage], parent: str) -> list[_Node]:
        # The build remembers ids, so that a stage keeps its own when others appear before it.
        ids, seen, nodes = self._build.node_ids, Counter[str](), []
        for stage in stages:
            seen[stage.name] += 1
            node_id = ids.setdefault((parent, stage.name, seen[stage.name]), 6 + 5 * len(ids))
            nodes.append(_Node(node_id, stage, self._number(stage.children, str(node_id))))
        return nodes

    def _find(self, node_id: str) -> tuple[_Node, bool]:
        """The stage that owns this id, and whether the id is its step's."""
        for node in self._nodes:
            if node_id == str(node.id):
                return node, False
            if node.has_step and node_id == str(node.id + 1):
                return node, True
        raise NotFound

    def _href(self, node_id: int, page: str) -> str:
        return f"/{self._build.path}execution/node/{node_id}/{page}"

    def _duration(self, node: _Node) -> int:
        return 0 if node.stage.state == "skipped" else self._end - self._start

    def describe(self, full: bool) -> Json:
        """Stage View's list is flat: nothing tells a parent from its children."""
        build = self._build
        result = "IN_PROGRESS" if build.end is None else str(build.outcome)
        return {
            "_links": {"self": {"href": f"/{build.path}wfapi/describe"}},
            "id": str(build.number),
            "name": f"#{build.number}",
            "status": _RUN_STATUS.get(result, result),
            "startTimeMillis": self._start,
            "endTimeMillis": self._end,
            "durationMillis": self._end - self._start,
            "queueDurationMillis": 0,
            "pauseDurationMillis": 0,
            "stages": [self._view_stage(node, full) for node in self._nodes],
        }

    def describe_node(self, node_id: str) -> Json:
        node, is_step = self._find(node_id)
        return self._view_step(node) if is_step else self._view_stage(node, full=True)

    def _view_stage(self, node: _Node, full: bool) -> Json:
        view: Json = {
            "_links": {"self": {"href": self._href(node.id, "wfapi/describe")}},
            "id": str(node.id),
            "name": node.stage.name,
            "execNode": "",
            "status": node.status,
            "startTimeMillis": self._start,
            "durationMillis": self._duration(node),
            "pauseDurationMillis": 0,
        }
        if node.stage.error is not None:
            view["error"] = {"message": node.stage.error, "type": "hudson.AbortException"}
        if full:
            view["stageFlowNodes"] = [self._view_step(node)] if node.has_step else []
        return view

    def _view_step(self, node: _Node) -> Json:
        pages = {"self": "wfapi/describe", "log": "wfapi/log", "console": "log"}
        return self._view_stage(node, full=False) | {
            "_links": {name: {"href": self._href(node.id + 1, page)} for name, page in pages.items()},
            "id": str(node.id + 1),
            "name": "Shell Script",
            "parentNodes": [str(node.id)],
        }

    def node_log(self, node_id: str) -> Json:
        node, is_step = self._find(node_id)
        text = Text([node.stage.log] if is_step else [])
        start = max(0, text.size - _LOG_BYTES)
        view: Json = {
            "nodeId": node_id,
            "nodeStatus": node.status,
            "length": text.size - start,
            "hasMore": start > 0,
            "consoleUrl": self._href(int(node_id), "log"),
        }
        if text.size:
            view["text"] = html.escape(b"".join(text.plain(start)).decode(errors="replace"), quote=False)
        return view

    def graph(self) -> Json:
        stages = [self._graph_stage(node, "STAGE") for node in self._roots]
        return {"status": "ok", "data": {"complete": self._build.end is not None, "stages": stages}}

    def _graph_stage(self, node: _Node, kind: str) -> Json:
        build = self._build
        view: Json = {
            "id": str(node.id),
            "name": node.stage.name,
            "title": node.stage.name,
            "state": node.stage.state,
            "type": kind,
            "children": [self._graph_stage(child, "PARALLEL") for child in node.children],
            "isSequential": False,
            "synthetic": False,
            "placeholder": False,
            "url": f"/{build.path}{build.job.jenkins.graph_view_path}/?selected-node={node.id}",
            "startTimeMillis": self._start,
            "pauseDurationMillis": 0,
        }
        if node.stage.state != "running":
            view["totalDurationMillis"] = self._duration(node)
        return view

    def graph_steps(self, stage_id: str | None) -> Json:
        steps = [
            {
                "id": str(node.id + 1),
                "name": "Shell Script",
                "state": node.stage.state,
                "type": "STEP",
                "stageId": str(node.id),
                "startTimeMillis": self._start,
            }
            for node in self._nodes
            if node.has_step and stage_id in (None, str(node.id))
        ]
        return {"status": "ok", "data": {"steps": steps}}

    def graph_log(self, node_id: str) -> Text:
        stage = self._find(node_id)[0].stage
        return Text([*lines(stage.log), *lines(stage.error or "")])
