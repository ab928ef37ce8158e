"""Reviews of pull requests. Only a review's body is played, and not its comments on lines."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from .reactions import Reaction

if TYPE_CHECKING:
    from .pulls import Pull

ReviewState = Literal["commented", "approved", "changes_requested", "dismissed"]


@dataclass(eq=False)
class Review:
    id: int
    pull: Pull = field(repr=False)
    author: str
    body: str
    #: GitHub may change this later, and makes it null once the commit is gone.
    commit: str | None
    state: ReviewState
    submitted_at: int
    #: GraphQL's `lastEditedAt`. REST does not tell whether a review was edited.
    edited_at: int | None = None
    editor: str | None = None
    reactions: list[Reaction] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        return f"PRR_{self.id}"

    @property
    def html_url(self) -> str:
        return f"{self.pull.html_url}#pullrequestreview-{self.id}"
