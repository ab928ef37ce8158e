"""The messages that travel on the queues.

A message only prompts work. The records in the table say what is to be done, so a message may arrive twice.
"""

from typing import Annotated, Literal

from pydantic import Field

from bellpull.value import Value

#: A record's key is its partition key followed by its sort key.
Key = tuple[str, str]


class RepoRef(Value):
    """A repository. Records are keyed on its id, which survives a rename. GitHub is called by its name."""

    id: int
    name: str


class Message(Value):
    """The base of all messages. Their kinds and fields are a stored format, so they cannot be renamed."""

    format: Literal[1] = 1

    @property
    def group(self) -> str | None:
        """Returns the FIFO group within which messages keep their order, or None for a standard queue."""
        return None


class Event(Message):
    """Something that happened on GitHub."""

    repo: RepoRef
    #: This is when it happened, by GitHub's clock wherever GitHub gives a time.
    at: float
    actor: str | None = None

    @property
    def subject(self) -> str:
        """Returns the name of what the event is about, such as `pull/12`."""
        raise NotImplementedError

    @property
    def trigger_id(self) -> str:
        """Returns an id that is the same however often, and by whichever route, the event arrives."""
        raise NotImplementedError

    @property
    def group(self) -> str:
        return f"{self.repo.id}/{self.subject}"


class PullEvent(Event):
    """Something that happened on a pull request."""

    pull: int

    @property
    def subject(self) -> str:
        return f"pull/{self.pull}"


class Commented(PullEvent):
    """Someone commented on a pull request, or submitted a review of it."""

    kind: Literal["comment"] = "comment"
    #: For a review this is the review's id, which a comment may have too.
    comment_id: int
    by_bot: bool
    body: str
    url: str
    #: GitHub files a review under this commit. It is None for a comment, or if the commit is gone.
    reviewed_commit: str | None = None
    #: This is a review's id in GraphQL. It is None for a comment.
    node_id: str | None = None

    @property
    def is_review(self) -> bool:
        return self.node_id is not None

    @property
    def trigger_id(self) -> str:
        return f"{'review' if self.is_review else 'comment'}-{self.comment_id}"


class PullChanged(PullEvent):
    """A pull request was opened, pushed to, closed or otherwise changed.

    This only prompts a fresh read of the pull request. The action `noticed` is a change that the poller found
    without a webhook.
    """

    kind: Literal["push"] = "push"
    action: Literal[
        "opened",
        "synchronize",
        "reopened",
        "ready_for_review",
        "closed",
        "edited",
        "labeled",
        "unlabeled",
        "noticed",
    ]
    head: str
    #: This is the base branch or, for a stacked pull request, the base of its stack.
    base: str
    #: This id tells apart changes of the same kind within one second.
    delivery: str
    #: This is the label that was added or removed.
    label: str | None = None

    @property
    def trigger_id(self) -> str:
        return f"{self.action}-{self.delivery}"


class RerunRequested(Event):
    """Someone pressed a check run's button, or asked GitHub to re-run one check or all of them."""

    kind: Literal["button"] = "button"
    delivery: str
    sha: str
    #: This is the check run's `external_id`, which begins with the subject. None stands for the whole suite.
    check: str | None = None
    #: Every stage is to run again, with nothing reused.
    everything: bool

    @property
    def subject(self) -> str:
        return self.check.partition(" ")[0] if self.check else f"commit/{self.sha}"

    @property
    def trigger_id(self) -> str:
        return f"button-{self.delivery}"


class MergeGroupChanged(Event):
    """GitHub's merge queue asked for checks on a merge group, or destroyed the group."""

    kind: Literal["merge-queue"] = "merge-queue"
    sha: str
    base: str
    ref: str
    pull: int | None = None
    destroyed: bool
    #: The group was destroyed because its commit was merged.
    merged: bool = False
    repo_url: str

    @property
    def subject(self) -> str:
        return f"group/{self.sha}"

    @property
    def trigger_id(self) -> str:
        return f"{'destroyed' if self.destroyed else 'group'}-{self.sha}"


class ResumeRequest(Message):
    """Asks the dispatcher to decide a request that was recorded, but is still undecided."""

    kind: Literal["resume"] = "resume"
    key: Key

    @property
    def group(self) -> str:
        partition_key, _ = self.key
        return partition_key


class SyncGitHub(Message):
    """Asks the reporter to make GitHub show what the records of these requests and commits say."""

    kind: Literal["tell"] = "tell"
    repo: RepoRef
    requests: tuple[Key, ...] = ()
    commits: tuple[str, ...] = ()
    #: The reporter tells a backlog by a message's age, and sheds it, so that no green status waits behind it.
    sent_at: float | None = None
    #: If the message arrives late it may be dropped unread, since a sweep will send another.
    drop_if_late: bool = False

    @property
    def group(self) -> str:
        return str(self.repo.id)


class Tick(Message):
    """Asks the poller to poll once. `due` is the time for which the tick was scheduled."""

    kind: Literal["tick"] = "tick"
    due: float


class CollectBuild(Message):
    """Asks the poller to read the stages and tests of a run's build."""

    kind: Literal["collect"] = "collect"
    key: Key
    pipeline: str
    #: The build is still running, and is to be read for what has failed so far.
    early: bool = False


Trigger = Annotated[Commented | PullChanged | RerunRequested | MergeGroupChanged, Field(discriminator="kind")]
DispatcherMessage = Annotated[
    Commented | PullChanged | RerunRequested | MergeGroupChanged | ResumeRequest, Field(discriminator="kind")
]
PollerMessage = Annotated[Tick | CollectBuild, Field(discriminator="kind")]
