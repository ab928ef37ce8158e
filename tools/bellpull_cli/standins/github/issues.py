"""Issues and their comments. A pull request is an issue too."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .errors import Json
from .payloads import conversations

if TYPE_CHECKING:
    from .accounts import App
    from .reactions import Reaction
    from .repos import Repo


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    author: str
    body: str
    created_at: int
    updated_at: int
    app: App | None = field(default=None, repr=False)
    minimized: bool = False
    #: GraphQL's `lastEditedAt`. `updated_at` also moves without an edit.
    edited_at: int | None = None
    reactions: list[Reaction] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        return f"IC_{self.id}"

    @property
    def html_url(self) -> str:
        return f"{self.issue.html_url}#issuecomment-{self.id}"


@dataclass(frozen=True)
class Event:
    """An entry of the timeline that is neither a comment nor a commit."""

    id: int
    name: str
    actor: str
    created_at: int
    commit_id: str | None
    details: Json


class Issue:
    is_pull = False

    def __init__(self, repo: Repo, author: str, title: str, body: str) -> None:
        self.repo = repo
        self.world = repo.world
        self.id = self.world.next_id()
        self.number = len(repo.issues) + 1
        self.author = author
        self.title = title
        self.body = body
        self.state = "open"
        self.locked = False
        self.labels: tuple[str, ...] = ()
        self.created_at = self.updated_at = self.world.now()
        self.closed_at: int | None = None
        self.comments: list[Comment] = []
        self.timeline: list[Comment | Event] = []

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.repo.full_name}#{self.number}>"

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    def comment(self, login: str, body: str, app: App | None = None) -> Comment:
        with self.world.locked():
            now = self.updated_at = self.world.now()
            comment = Comment(self.world.next_comment_id(), self, login, body, now, now, app)
            self.comments.append(comment)
            self.timeline.append(comment)
            self.repo.comments[comment.id] = comment
            self._announce_comment("created", comment)
            return comment

    def edit_comment(self, comment: Comment, body: str) -> None:
        with self.world.locked():
            before, comment.body = comment.body, body
            self.updated_at = comment.updated_at = comment.edited_at = self.world.now()
            self._announce_comment("edited", comment, changes={"body": {"from": before}})

    def touch_comment(self, comment: Comment) -> None:
        """Moves `updated_at` with no edit and no webhook, as GitHub may do just after a comment is posted."""
        with self.world.locked():
            comment.updated_at = self.world.now()

    def delete_comment(self, comment: Comment) -> None:
        with self.world.locked():
            self.comments.remove(comment)
            self.timeline.remove(comment)
            del self.repo.comments[comment.id]
            self.updated_at = self.world.now()
            self._announce_comment("deleted", comment)

    def _announce_comment(self, action: str, comment: Comment, **more: object) -> None:
        payloads = {"issue": conversations.issue(self), "comment": conversations.comment(comment)}
        self.repo.announce("issue_comment", comment.author, action=action, **payloads, **more)

    def _add_to_timeline(
        self, name: str, actor: str, commit_id: str | None = None, **details: object
    ) -> None:
        self.timeline.append(Event(self.world.next_id(), name, actor, self.world.now(), commit_id, details))
