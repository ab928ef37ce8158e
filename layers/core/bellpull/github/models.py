"""The parts of GitHub's responses that Bellpull reads."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, Field, RootModel

from bellpull.records.observations import Pull
from bellpull.value import Value

T = TypeVar("T")


class Page(RootModel[list[T]], Generic[T]):
    """One page of a listing whose body is a JSON array."""

    model_config = ConfigDict(defer_build=True)


class User(Value):
    login: str
    type: str = "User"


class App(Value):
    slug: str


class Installation(Value):
    id: int
    permissions: dict[str, str] = {}
    events: tuple[str, ...] = ()


class AccessToken(Value):
    token: str
    expires_at: datetime


class Repo(Value):
    id: int
    full_name: str
    clone_url: str = ""
    #: An internal repository is private too.
    private: bool = True
    archived: bool = False
    created_at: datetime | None = None
    #: What the user whose token it is may do there.
    permissions: dict[str, bool] = {}


class InstallationRepos(Value):
    repositories: list[Repo]


class _Branch(Value):
    sha: str
    ref: str
    repo: Repo | None = None


class _Label(Value):
    name: str


class _StackBase(Value):
    ref: str


class _Stack(Value):
    """A chain of pull requests, each of which is based on the one before."""

    base: _StackBase


class PullRequest(Value):
    number: int
    node_id: str | None = None
    state: str
    draft: bool = False
    title: str = ""
    user: User | None = None
    labels: tuple[_Label, ...] | None = None
    head: _Branch
    base: _Branch
    stack: _Stack | None = None
    html_url: str
    created_at: datetime
    updated_at: datetime

    def to_observation(self, read_at: float) -> Pull:
        """Returns the pull request as the rules know it. `read_at` is when GitHub was read."""
        base_repo, head_repo = self.base.repo, self.head.repo
        clone_url = base_repo.clone_url if base_repo else ""
        return Pull(
            number=self.number,
            open=self.state == "open",
            draft=self.draft,
            head=self.head.sha,
            head_ref=self.head.ref,
            # Branch protection treats every pull request of a stack as one against the stack's base.
            base=self.stack.base.ref if self.stack else self.base.ref,
            stacked=self.stack is not None,
            author=self.user.login if self.user else "ghost",
            title=self.title,
            labels=tuple(label.name for label in self.labels or ()),
            in_fork=not (base_repo and head_repo and base_repo.id == head_repo.id),
            head_owner=head_repo.full_name.partition("/")[0] if head_repo else None,
            url=self.html_url,
            clone_url=clone_url,
            head_clone_url=head_repo.clone_url if head_repo else clone_url,
            created_at=self.created_at.timestamp(),
            updated_at=self.updated_at.timestamp(),
            read_at=max(read_at, self.updated_at.timestamp()),
        )


class Permission(Value):
    permission: str
    role_name: str | None = None


class Membership(Value):
    state: str


class TimelineEvent(Value):
    event: str | None = None
    created_at: datetime | None = None
    commit_id: str | None = None


class Comment(Value):
    id: int
    node_id: str | None = None
    body: str = ""
    user: User | None = None
    html_url: str = ""
    created_at: datetime
    updated_at: datetime


class Reaction(Value):
    #: Gitea gives its reactions no id.
    id: int = 0


class GraphQLError(Value):
    type: str = ""
    message: str = ""


class GraphQLResult(Value):
    data: dict[str, Any] | None = None
    errors: tuple[GraphQLError, ...] = ()


class _CommentNode(Value):
    id: str
    last_edited_at: datetime | None = Field(alias="lastEditedAt")


class CommentNodes(Value):
    """The comments that a GraphQL query asked for by id. A deleted comment is None."""

    nodes: tuple[_CommentNode | None, ...]


class _Actor(Value):
    login: str
    type: str = Field(alias="__typename")

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"

    @property
    def rest_login(self) -> str:
        """Returns the login as REST and webhooks give it. GraphQL leaves out a bot's suffix."""
        return f"{self.login.removesuffix('[bot]')}[bot]" if self.is_bot else self.login


class _CommitNode(Value):
    oid: str


class Review(Value):
    """A submitted review, as GraphQL gives it."""

    id: int = Field(alias="fullDatabaseId")
    node_id: str = Field(alias="id")
    body: str
    url: str
    author: _Actor | None
    commit: _CommitNode | None
    submitted_at: datetime = Field(alias="submittedAt")
    editor: _Actor | None
    last_edited_at: datetime | None = Field(alias="lastEditedAt")

    @property
    def at(self) -> float:
        return self.submitted_at.timestamp()

    @property
    def was_edited(self) -> bool:
        """Returns whether it was edited once submitted. Its author's work on a draft does not count."""
        if not self.last_edited_at:
            return False
        return self.last_edited_at > self.submitted_at or self.editor != self.author


class _PageInfo(Value):
    has_previous_page: bool = Field(alias="hasPreviousPage")
    start_cursor: str | None = Field(alias="startCursor")


class Reviews(Value):
    """One page of a pull request's reviews."""

    nodes: tuple[Review, ...] = ()
    page_info: _PageInfo | None = Field(default=None, alias="pageInfo")

    @property
    def earlier(self) -> str | None:
        """Returns the cursor that leads to the page before this one, if there is such a page."""
        return self.page_info.start_cursor if self.page_info and self.page_info.has_previous_page else None


class _PullNode(Value):
    id: str
    reviews: Reviews


class PullNodes(Value):
    """The pull requests that a GraphQL query asked for by id. A deleted one is None."""

    nodes: tuple[_PullNode | None, ...]


class Status(Value):
    context: str
    #: GitHub sends the state as `state`, and Gitea sends it as `status`.
    state: str | None = None
    status: str | None = None
    description: str | None = None
    target_url: str | None = None


class CombinedStatus(Value):
    statuses: tuple[Status, ...] | None = None


class CheckRun(Value):
    id: int
    external_id: str | None = None


class CheckRuns(Value):
    check_runs: tuple[CheckRun, ...]


class ChangedFile(Value):
    filename: str
    previous_filename: str | None = None
    status: str = ""
    sha: str | None = None
    changes: int | None = None
    patch: str | None = None


class _GitObject(Value):
    sha: str


class Comparison(Value):
    merge_base_commit: _GitObject | None = None
    files: tuple[ChangedFile, ...] | None = None

    @property
    def complete(self) -> bool:
        """Returns whether every changed file is listed. GitHub stops at 300, without saying that it has."""
        return self.files is not None and len(self.files) < 300

    @property
    def paths(self) -> list[str]:
        """Returns the paths of the changed files. A renamed file counts under both names."""
        return [name for file in self.files or () for name in (file.filename, file.previous_filename) if name]


class GitCommit(Value):
    tree: _GitObject | None = None
    parents: tuple[_GitObject, ...] = ()
