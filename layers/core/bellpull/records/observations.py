"""What Bellpull has read from GitHub and Jenkins, in the form that the rules take."""

from dataclasses import dataclass, field
from typing import Literal

from bellpull.value import Value

#: A job's path and a build's number. The path is `server:path` if the job is not on the run's own server.
BuildRef = tuple[str, int]
#: In a path, this parts a matrix job from one of its cells, as in `folder/job//os=linux`.
CELL_SEPARATOR = "//"


class Pull(Value):
    """A pull request, as one read from GitHub showed it."""

    number: int
    open: bool
    draft: bool
    #: The head commit's SHA, and the name of its branch.
    head: str
    head_ref: str
    base: str
    #: The pull request is part of a stack, and `base` is the base branch of the whole stack.
    stacked: bool = False
    author: str
    title: str
    labels: tuple[str, ...]
    in_fork: bool
    #: The owner of the head's repository, or None once that fork is deleted.
    head_owner: str | None = None
    url: str
    clone_url: str
    head_clone_url: str
    created_at: float
    updated_at: float
    #: When this was read, by GitHub's clock.
    read_at: float


class Job(Value):
    """A Jenkins job: the name of its server in the configuration, and its path there."""

    server: str
    path: str


def same_job(path: str | None, other_path: str) -> bool:
    """Returns whether two paths name one job. Jenkins ignores the letter case of a path."""
    return path is not None and job_key(path) == job_key(other_path)


def job_key(path: str) -> str:
    """Returns a path in the form in which it is compared. A cause names a cell like a job in a folder."""
    return path.replace(CELL_SEPARATOR, "/").casefold()


class Origin(Value):
    """Why Jenkins says that a build or a queue item exists."""

    #: The ids of the users who asked for it. Identical requests share one item, so there may be several.
    users: tuple[str, ...] = ()
    #: The builds that started it.
    upstream: tuple[BuildRef, ...] = ()
    #: It is a rebuild, a replay or a restart, which has the parameters of the build that it repeats.
    repeats_a_build: bool = False
    #: Something other than a user's request is among its causes, such as a timer, a scan or a webhook.
    has_other_causes: bool = False
    #: Something other than another build is among its causes, such as a user or a remote host.
    has_non_upstream_causes: bool = False


class QueueItem(Value):
    """An entry in Jenkins's build queue, or one that has recently left it."""

    id: int
    #: The job's path, or None if the item is not a job, as with a matrix cell or a step that awaits an agent.
    job: str | None = None
    origin: Origin = Origin()
    #: The id of the attempt to which the item was matched (see `Run.ids`), or None if there is none.
    run_id: str | None = None
    #: Jenkins's reason for the wait.
    why: str | None = None
    cancelled: bool = False
    #: The number of the build that the item became.
    build: int | None = None
    #: Someone else asked for the item too, so it is never cancelled.
    shared: bool = False


class Build(Value):
    """A Jenkins build, running or finished."""

    number: int
    url: str
    #: The id of the attempt to which the build was matched (see `Run.ids`), or None if there is none.
    run_id: str | None = None
    started_at: float
    #: This is None until the build has finished, whatever result Jenkins shows for it meanwhile.
    result: str | None = None
    #: The result that Jenkins shows meanwhile, if any. It can still worsen, and it decides nothing.
    early_result: str | None = None
    #: How long the build took, and Jenkins's estimate of how long the job's builds take.
    seconds: float = 0
    usual_seconds: float = 0
    #: The SHAs of the commits that the build checked out.
    revisions: tuple[str, ...] = ()
    failed_tests: int = 0
    aborted_by: str | None = None
    #: Someone else asked for the build too, so it is never stopped.
    shared: bool = False
    #: The build did not receive one of the run's `required_parameters`.
    lacks_parameters: bool = False
    #: The commit that a multibranch job merged the head with, and whether the run's base branch lacks it.
    merge_target: str | None = None
    merged_other_base: bool = False


@dataclass(frozen=True)
class JenkinsSnapshot:
    """The queue items and builds that one poll of Jenkins matched to one run, in any of its attempts.

    The matching is the Jenkins package's work. The rules take it on trust, and may stop whatever is here,
    unless it is shared.
    """

    #: When the poll began. Something that is absent from the snapshot may have arrived since.
    began: float
    #: These include the queued children of a build that was stopped.
    items: tuple[QueueItem, ...] = ()
    builds: tuple[Build, ...] = ()
    #: The run's own queue item was cancelled.
    cancelled: bool = False
    #: The child builds that run on although the run's build was stopped.
    orphans: tuple[BuildRef, ...] = ()
    #: The run's build was stopped, and some of its children could not be read.
    children_unread: bool = False
    #: The queued children on other servers, each as its server's name and its id there.
    remote_items: tuple[tuple[str, int], ...] = ()


#: `replies/faults.py` has the explanation that people get for each cause.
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
    "not-multibranch",
    "no-branch-job",
    "checkout-strategy",
    "branch-parameters",
    "dropped-parameters",
    "other-head",
    "other-base",
    "shared",
    "parameters",
    "choice",
    "vetoed",
    "not-started",
    "vanished",
    "wrong-commit",
    "out-of-time",
    "unstoppable",
    "shutdown",
    "paused",
    "unreadable",
]


class Fault(Value):
    """Why Jenkins could not be asked, or why a run has no result that can be trusted."""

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
    #: The stage is from Stage View's flat list, where a parent looks like any other and reads as passed.
    flat: bool = False
    #: The names of the stages around it, outermost first, where those are known.
    parents: tuple[str, ...] = ()
    #: When it began, if Jenkins says, and how long it took.
    started_at: float | None = field(default=None, compare=False)
    seconds: float = field(default=0, compare=False)
