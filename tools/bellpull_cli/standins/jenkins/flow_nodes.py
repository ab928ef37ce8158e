"""Turns a build's declared stages into numbered nodes, and works out why each skipped one was skipped."""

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
    start: float
    seconds: float | None
    steps: dict[int, Step] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)
    # The earlier stage whose failure or abort made Declarative skip this one.
    skipped_after: "Node | None" = None


def flatten(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from flatten(node.children)


def nodes_of(build: Build) -> list[Node]:
    return _to_nodes(build, build.stages, "", parallel=False)


def _node_id(build: Build, owner: str, name: str, occurrence: int) -> int:
    # The build remembers ids, so that a node keeps its own when others appear before it.
    return build.node_ids.setdefault((owner, name, occurrence), 6 + 5 * len(build.node_ids))


def _to_nodes(build: Build, stages: Iterable[Stage], parent: str, parallel: bool) -> list[Node]:
    occurrences, nodes = Counter[str](), []
    for stage in stages:
        occurrences[stage.name] += 1
        node_id = _node_id(build, parent, stage.name, occurrences[stage.name])
        node = Node(
            node_id, stage.name, stage.real_state, stage.real_error, parallel, stage.start, stage.seconds
        )
        for index, step in enumerate(stage.all_steps):
            node.steps[_node_id(build, f"steps of {node_id}", "", index)] = step
        children = stage.children
        if stage.state == "skipped":
            children = [replace(child, state="skipped") for child in children]
        node.children = _to_nodes(build, children, str(node_id), parallel=not stage.sequential)
        nodes.append(node)
    if not parallel:
        _set_skipped_after(nodes)
    return nodes


def _set_skipped_after(sequence: Sequence[Node]) -> None:
    """Links the skipped stages at the end of a sequence to the failure that made Jenkins skip them.

    Only the last stage that ran can have thrown its error. An earlier stage's error was caught.
    """
    skipped: list[Node] = []
    for node in reversed(sequence):
        if node.state == "skipped":
            skipped.append(node)
        elif node.name != _POST_ACTIONS:
            if node.state in _THROWN:
                for later in flatten(skipped):
                    later.skipped_after = node
            return
