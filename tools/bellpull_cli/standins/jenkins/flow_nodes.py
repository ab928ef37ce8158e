"""A build's declared stages as numbered nodes, with all that follows from their order and nesting."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.outcomes import Stage, StageState, Step

_POST_ACTIONS = "Declarative: Post Actions"
_THROWN = ("failure", "aborted")


@dataclass(slots=True)
class Node:
    id: int
    name: str
    state: StageState
    error: str | None
    is_branch: bool
    steps: dict[int, Step] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)
    # The earlier stage whose failure or abort made Declarative skip this one.
    skipped_after: "Node | None" = None


def flatten(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from flatten(node.children)


def nodes_of(build: Build) -> list[Node]:
    return _number(build, build.stages, "", parallel=False)


def _id(build: Build, owner: str, name: str, occurrence: int) -> int:
    # The build remembers ids, so that a node keeps its own when others appear before it.
    return build.node_ids.setdefault((owner, name, occurrence), 6 + 5 * len(build.node_ids))


def _number(build: Build, stages: Iterable[Stage], parent: str, parallel: bool) -> list[Node]:
    seen, nodes = Counter[str](), []
    for stage in stages:
        seen[stage.name] += 1
        node_id = _id(build, parent, stage.name, seen[stage.name])
        node = Node(node_id, stage.name, stage.real_state, stage.real_error, parallel)
        for index, step in enumerate(stage.all_steps):
            node.steps[_id(build, f"steps of {node_id}", "", index)] = step
        children = stage.children
        if stage.state == "skipped":
            children = [replace(child, state="skipped") for child in children]
        node.children = _number(build, children, str(node_id), parallel=not stage.sequential)
        nodes.append(node)
    if not parallel:
        _explain_skips(nodes)
    return nodes


def _explain_skips(sequence: Sequence[Node]) -> None:
    """Only the last stage that ran can have thrown its error. An earlier one's error was caught."""
    skipped: list[Node] = []
    for node in reversed(sequence):
        if node.state == "skipped":
            skipped.append(node)
        elif node.name != _POST_ACTIONS:
            if node.state in _THROWN:
                for later in flatten(skipped):
                    later.skipped_after = node
            return
