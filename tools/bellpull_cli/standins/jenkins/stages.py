"""A Pipeline's stages, as the Stage View and Graph View plugins each show them."""

from itertools import islice, takewhile

from werkzeug.exceptions import NotFound

from bellpull_cli.standins.jenkins.build_exports import millis
from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.children import is_readable
from bellpull_cli.standins.jenkins.flow_nodes import Node, flatten, nodes_of
from bellpull_cli.standins.jenkins.logs import Text, lines, step_lines, to_html
from bellpull_cli.standins.jenkins.outcomes import HugeLog, StageState, Step

Json = dict[str, object]

_LOG_BYTES = 10_240
#: Stage View's `StageNodeExt.MAX_CHILD_NODES`.
_MAX_STEPS = 100
_STAGE_STATUS = {"failure": "FAILED", "skipped": "NOT_EXECUTED", "running": "IN_PROGRESS"}
_RUN_STATUS = {"FAILURE": "FAILED", "NOT_BUILT": "NOT_EXECUTED"}
_INTERRUPTION = "org.jenkinsci.plugins.workflow.steps.FlowInterruptedException"


def _status(state: StageState) -> str:
    return _STAGE_STATUS.get(state, state.upper())


def _stage_view_steps(node: Node) -> dict[int, Step]:
    """Returns the steps that Stage View lists for a stage, which are at most the first hundred.

    A parent's entry ends where its first inner stage begins. A step of its own that failed came after that,
    so it is left out.
    """
    steps = takewhile(lambda entry: not node.children or entry[1].state == "success", node.steps.items())
    return dict(islice(steps, _MAX_STEPS))


def _stage_view_outcome(node: Node) -> tuple[StageState, str | None]:
    """Returns the state and the error that Stage View gives a stage, which are not always the real ones."""
    if node.state == "skipped" and node.skipped_after is None:
        return "skipped", None
    if node.children:
        return "success", None
    source = node.skipped_after or node
    return source.state, source.error


class Flow:
    """Renders one build's stages and steps for the endpoints of both plugins."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._start = millis(build.started_at)
        self._end = millis(build.job.jenkins.scheduler.now if build.end is None else build.end)
        self._roots = nodes_of(build)
        self._nodes = list(flatten(self._roots))

    def _find(self, node_id: str) -> tuple[Node, Step | None]:
        """Returns the stage that owns this id, and also the step if the id is a step's."""
        wanted = int(node_id) if node_id.isdecimal() else None
        for node in self._nodes:
            if wanted == node.id:
                return node, None
            if wanted in node.steps:
                return node, node.steps[wanted]
        raise NotFound

    def _href(self, node_id: int, page: str) -> str:
        return f"/{self._build.path}execution/node/{node_id}/{page}"

    def _duration(self, node: Node) -> int:
        if node.state == "skipped":
            return 0
        return self._end - self._start if node.seconds is None else millis(node.seconds)

    def _start_of(self, step: Step) -> int:
        return self._start if step.started_at is None else millis(step.started_at)

    def describe(self, full: bool) -> Json:
        """Returns Stage View's description of the build. Its list is flat, so nothing marks a parent."""
        build = self._build
        result = "IN_PROGRESS" if build.end is None else str(build.outcome)
        return {
            "_links": {"self": {"href": f"/{build.path}wfapi/describe"}},
            "id": str(build.number),
            "name": build.label,
            "status": _RUN_STATUS.get(result, result),
            "startTimeMillis": self._start,
            "endTimeMillis": self._end,
            "durationMillis": self._end - self._start,
            "queueDurationMillis": 0,
            "pauseDurationMillis": 0,
            "stages": [self._view_stage(node, full) for node in self._nodes],
        }

    def describe_node(self, node_id: str) -> Json:
        node, step = self._find(node_id)
        return self._view_step(node, int(node_id)) if step else self._view_stage(node, full=True)

    def _view(self, node_id: int, name: str, state: StageState, error: str | None) -> Json:
        view: Json = {
            "_links": {"self": {"href": self._href(node_id, "wfapi/describe")}},
            "id": str(node_id),
            "name": name,
            "execNode": "",
            "status": _status(state),
            "startTimeMillis": self._start,
            "durationMillis": self._end - self._start,
            "pauseDurationMillis": 0,
        }
        if error is not None:
            kind = _INTERRUPTION if state == "aborted" else "hudson.AbortException"
            view["error"] = {"message": error, "type": kind}
        return view

    def _view_stage(self, node: Node, full: bool) -> Json:
        view = self._view(node.id, node.name, *_stage_view_outcome(node))
        view["startTimeMillis"] = self._start + millis(node.start)
        view["durationMillis"] = 0 if node.children else self._duration(node)
        if full:
            view["stageFlowNodes"] = [self._view_step(node, step_id) for step_id in _stage_view_steps(node)]
        return view

    def _view_step(self, node: Node, step_id: int) -> Json:
        step = node.steps[step_id]
        previous = max((other for other in node.steps if other < step_id), default=node.id)
        pages = {"self": "wfapi/describe", "log": "wfapi/log", "console": "log"}
        return self._view(step_id, step.name, step.state, step.error) | {
            "_links": {name: {"href": self._href(step_id, page)} for name, page in pages.items()},
            "parentNodes": [str(previous)],
            "startTimeMillis": self._start_of(step),
        }

    def node_log(self, node_id: str) -> Json:
        node, step = self._find(node_id)
        text = Text([])
        if step:
            text = Text(step_lines(step) if step.child else [step.log])
        start = max(0, text.size - _LOG_BYTES)
        view: Json = {
            "nodeId": node_id,
            "nodeStatus": _status(step.state if step else _stage_view_outcome(node)[0]),
            "length": text.size - start,
            "hasMore": start > 0,
            "consoleUrl": self._href(int(node_id), "log"),
        }
        if text.size:
            view["text"] = to_html(b"".join(text.raw(start)))
        return view

    def step_log(self, node_id: str) -> tuple[Text, bool]:
        """Returns a step's own log, and whether it is still open. A node that printed nothing has none."""
        _, step = self._find(node_id)
        text = Text(step_lines(step) if step else [])
        if not step or not text.size:
            raise NotFound
        return text, step.state == "running"

    def graph(self) -> Json:
        """Returns Graph View's tree of stages."""
        stages = [self._graph_stage(node) for node in self._roots]
        return {"status": "ok", "data": {"complete": self._build.end is not None, "stages": stages}}

    def _graph_stage(self, node: Node) -> Json:
        build = self._build
        view: Json = {
            "id": str(node.id),
            "name": node.name,
            "title": node.name,
            "state": node.state,
            "type": "PARALLEL" if node.is_branch else "STAGE",
            "children": [self._graph_stage(child) for child in node.children],
            "isSequential": False,
            "synthetic": False,
            "placeholder": False,
            "url": f"/{build.path}{build.job.jenkins.graph_view_path}/?selected-node={node.id}",
            "startTimeMillis": self._start + millis(node.start),
            "pauseDurationMillis": 0,
        }
        if node.state != "running":
            view["totalDurationMillis"] = self._duration(node)
        return view

    def graph_steps(self, stage_id: str | None) -> Json:
        steps = [
            {
                "id": str(step_id),
                "name": step.name,
                "state": step.state,
                "type": "STEP",
                "stageId": str(node.id),
                "startTimeMillis": self._start_of(step),
                **self._build_step(step),
            }
            for node in self._nodes
            if stage_id in (None, str(node.id))
            for step_id, step in node.steps.items()
        ]
        return {"status": "ok", "data": {"steps": steps}}

    def _build_step(self, step: Step) -> Json:
        jenkins = self._build.job.jenkins
        if not jenkins.graph_view_links_builds or jenkins.graph_view_path != "stages":
            return {}
        child = step.child.build if step.child else None
        if child is None or not is_readable(child):
            return {}
        urls = {"classicUrl": child.path, "pipelineViewUrl": f"{child.path}stages"}
        return {"buildStep": urls | {"displayName": child.display_name}}

    def graph_log(self, node_id: str) -> Text:
        node, step = self._find(node_id)
        pieces: list[str | HugeLog] = []
        shown_steps = [step] if step else list(node.steps.values())
        for shown_step in shown_steps:
            pieces += [*step_lines(shown_step), *lines(shown_step.error or "")]
        text = Text(pieces)
        return text if text.size else Text(["No logs found\n"])
