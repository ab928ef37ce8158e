"""What GitHub and Jenkins were seen to say."""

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


class QueueItem(Value):
    id: int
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
class Sighting:
    """Everything in Jenkins that carries one of a run's ids."""

    began: float
    items: tuple[QueueItem, ...] = ()
    builds: tuple[Build, ...] = ()
    #: The run's own queue item was cancelled.
    cancelled: bool = False
    #: Those of its orphans that still run.
    orphans: tuple[BuildRef, ...] = ()


Cause = Literal[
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
]


class Fault(Value):
    """Why Jenkins gave no answer, or none to trust."""

    cause: Cause
    detail: str = ""
