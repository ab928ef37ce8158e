"""What travels on the queues. A message is a hint; the table is the truth."""

from typing import Annotated, Literal

from pydantic import Field

from bellpull.value import Value

#: A record's partition and sort key.
Key = tuple[str, str]


class RepoRef(Value):
    """Records are keyed on the id, which survives a rename. GitHub is called by the name."""

    id: int
    name: str


class Message(Value):
    format: Literal[1] = 1

    @property
    def group(self) -> str | None:
        """Its FIFO group, if its queue has groups."""
        return None


class Event(Message):
    """Something that happened on GitHub."""

    repo: RepoRef
    #: GitHub's time for it, where GitHub gives one.
    at: float
    actor: str | None = None

    @property
    def subject(self) -> str:
        raise NotImplementedError

    @property
    def trigger_id(self) -> str:
        """The same however often, and by whichever way, the event arrives."""
        raise NotImplementedError

    @property
    def group(self) -> str:
        return f"{self.repo.id}/{self.subject}"


class PullEvent(Event):
    pull: int

    @property
    def subject(self) -> str:
        return f"pull/{self.pull}"


class Commented(PullEvent):
    kind: Literal["comment"] = "comment"
    comment_id: int
    by_bot: bool
    body: str
    url: str

    @property
    def trigger_id(self) -> str:
        return f"comment-{self.comment_id}"


class PullChanged(PullEvent):
    """Only prompts a fresh read. `noticed` is a change that the poller found, with no webhook."""

    kind: Literal["push"] = "push"
    action: Literal["opened", "synchronize", "reopened", "ready_for_review", "closed", "edited", "noticed"]
    head: str
    #: For a stacked pull request, the base of its stack.
    base: str
    #: Tells apart like changes within one second.
    delivery: str

    @property
    def trigger_id(self) -> str:
        return f"{self.action}-{self.delivery}"


class RerunRequested(Event):
    """A check run's button, or GitHub's own re-run of one check or of them all."""

    kind: Literal["button"] = "button"
    delivery: str
    sha: str
    #: The check run's `external_id`. None stands for the whole suite.
    check: str | None = None
    everything: bool

    @property
    def subject(self) -> str:
        return self.check.partition(" ")[0] if self.check else f"commit/{self.sha}"

    @property
    def trigger_id(self) -> str:
        return f"button-{self.delivery}"


class MergeGroupChanged(Event):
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
    """A recorded request is still undecided."""

    kind: Literal["resume"] = "resume"
    key: Key

    @property
    def group(self) -> str:
        return self.key[0]


class SyncGitHub(Message):
    """GitHub may not show what these records say."""

    kind: Literal["tell"] = "tell"
    repo: RepoRef
    requests: tuple[Key, ...] = ()
    commits: tuple[str, ...] = ()
    #: The reporter sheds a backlog by this, so that no green waits behind one.
    sent_at: float | None = None
    #: If it arrives late it may be dropped unread, since a sweep will ask again.
    expendable: bool = False

    @property
    def group(self) -> str:
        return str(self.repo.id)


class Tick(Message):
    kind: Literal["tick"] = "tick"
    due: float


class CollectBuild(Message):
    """A build has finished; read its stages and tests."""

    kind: Literal["collect"] = "collect"
    key: Key
    pipeline: str


Trigger = Annotated[Commented | PullChanged | RerunRequested | MergeGroupChanged, Field(discriminator="kind")]
DispatcherMessage = Annotated[
    Commented | PullChanged | RerunRequested | MergeGroupChanged | ResumeRequest, Field(discriminator="kind")
]
PollerMessage = Annotated[Tick | CollectBuild, Field(discriminator="kind")]
