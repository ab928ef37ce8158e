"""Tells what has changed on the stand-ins and in the table."""

import re
from collections.abc import Iterator

from .samples import Setting
from .stack import IdleStack


class Changes:
    """Remembers what there was, so that each change is told once."""

    def __init__(self, world: Setting, stack: IdleStack) -> None:
        self._world = world
        self._stack = stack
        self._known_facts = set(self._facts())
        self._known_items = self._items()

    def new(self) -> list[str]:
        """Returns a line for each change since the last call."""
        facts = [fact for fact in self._facts() if fact not in self._known_facts]
        self._known_facts.update(facts)
        items = self._items()
        written = sum(item not in self._known_items for item in items)
        self._known_items = items
        return [*facts, f"Table: {written} of its items changed"] if written else facts

    def _facts(self) -> Iterator[str]:
        for build in self._world.jenkins.builds:
            state = build.result or "running"
            yield f"Jenkins: build #{build.number} of commit {build.parameters['BOT_SHA'][:7]} is {state}"
        repo = self._world.pull.repo
        for status in repo.status_log:
            yield f"GitHub: {status.context} on {status.sha[:7]} is {status.state}: {status.description}"
        for comment in self._world.pull.comments:
            yield f"GitHub: {comment.author} commented:\n{_as_read(comment.body)}"

    def _items(self) -> list[object]:
        return list(self._stack.aws.client("dynamodb").scan(TableName=self._stack.ids["Table"])["Items"])


def _as_read(body: str) -> str:
    """Returns a comment as a quotation, without its hidden marker and its links' addresses."""
    text = re.sub(r"<!--.*?-->|(?<=\])\(http\S*?\)", "", body, flags=re.DOTALL)
    return "\n".join(f"  > {line}" for line in text.splitlines() if line.strip())
