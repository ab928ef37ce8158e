"""What GitHub and Jenkins were seen to say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bellpull.value import Value

#: A job's path and a build's number.
BuildRef = tuple[str, int]


class Pull(Value):
    number: int
    open: bool
    draft: bool
    head: str
    head_ref: str
    base: str
    #: It is part of a stack of pull requests, and `base` is the stack's.
    stacked: bool = False
    author: str
    title: str
    labels: tuple[str, ...]
    in_fork: bool
    #: None once the fork is deleted.
    head_owner: str | None = None
    url: str
    clone_url: str
    head_clone_url: str
    created_at: float
    updated_at: float
    #: When this was read, by GitHub's clock.
    read_at: float


class Job(Value):
    server: str
    path: str


def same_job(one: str | None, other: str) -> bool:
    """Jenkins finds a job whatever the letter case of its path."""
    return one is not None and one.casefold() == other.casefold()


class Origin(Value):
    """Why Jenkins says that a build or a queue item exists."""

    #: The ids of those who asked for it. Identical requests share one item, so there may be several.
    users: tuple[str, ...] = ()
    #: The builds that started it.
    upstream: tuple[BuildRef, ...] = ()
    #: It is a rebuild, a replay or a restart, which has the parameters of the build that it repeats.
    repeats_a_build: bool = False

    def is_child_of(self, parent: BuildRef) -> bool:
        return any(same_job(job, parent[0]) and number == parent[1] for job, number in self.upstream)

    def serves_only(self, builds: Iterable[BuildRef]) -> bool:
        """Whether it has a parent, and all its parents are among these builds."""
        known = {(job.casefold(), number) for job, number in builds}
        return bool(self.upstream) and all((job.casefold(), number) in known for job, number in self.upstream)


class QueueItem(Value):
    id: int
    #: The job's path. None for what is no job's, such as a matrix cell or a step that waits for an agent.
    job: str | None = None
    origin: Origin = Origin()
    run_id: str | None = None
    why: str | None = None
    cancelled: bool = False
    build: int | None = None


class Build(Value):
    number: int
    url: str
    run_id: str | None = None
    started_at: float
    #: None until Jenkins has finished with it, whatever result it shows meanwhile.
    result: str | None = None
    seconds: float = 0
    usual_seconds: float = 0
    revisions: tuple[str, ...] = ()
    failed_tests: int = 0
    aborted_by: str | None = None


@dataclass(frozen=True)
class JenkinsSnapshot:
    """The queue items and builds that Bellpull's triggers for one run have led to."""

    began: float
    items: tuple[QueueItem, ...] = ()
    builds: tuple[Build, ...] = ()
    #: The run's own queue item was cancelled.
    cancelled: bool = False
    #: The children that run on although its build was stopped.
    orphans: tuple[BuildRef, ...] = ()
    #: Its build was stopped, and the jobs of its children could not be read.
    children_unread: bool = False


FaultCause = Literal[
    "unreachable",
    "credentials",
    "permission",
    "no-cancel",
    "no-server",
    "redirected",
    "no-job",
    "disabled",
    "multibranch",
    "parameters",
    "choice",
    "vetoed",
    "not-started",
    "vanished",
    "wrong-commit",
    "out-of-time",
    "unstoppable",
    "paused",
    "unreadable",
]


class Fault(Value):
    """Why Jenkins gave no answer, or none to trust."""

    cause: FaultCause
    detail: str = ""


#: What a kill reports of a run whose record cannot be read, and whose job is therefore unknown.
UNREADABLE_RUN = (
    Job.model_construct(server="", path=""),
    Fault.model_construct(cause="unreadable", detail=""),
)

StageState = Literal["passed", "failed", "unstable", "skipped", "running", "aborted"]


@dataclass(frozen=True)
class Stage:
    """A stage that is not the parent of others, or whose own steps failed."""

    id: str
    name: str
    state: StageState
    error: str | None = None
    #: It comes from Stage View's flat list, where a parent looks like any other stage, and reads as passed.
    flat: bool = False
    #: The names of the stages around it, outermost first, where those are known.
    parents: tuple[str, ...] = ()
