"""One pipeline's part in a request."""

from typing import Literal

from bellpull.records.observations import Build, BuildRef, Fault, Job
from bellpull.records.plan import Plan
from bellpull.value import Value

Phase = Literal["waiting", "triggering", "queued", "building", "collecting", "ended"]
CancelCause = Literal[
    "run", "kill", "skip", "reuse-pipeline", "push", "close", "retarget", "merge-queue", "deadline"
]

#: Faults after which a build may well run on.
_OUT_OF_REACH = ("credentials", "permission", "no-cancel", "redirected", "unstoppable")
#: The same, but the job may be gone for good, so the run gives up its slot.
_OUT_OF_SIGHT = ("no-job", "no-server")


class Cancel(Value):
    cause: CancelCause
    at: float
    by: str | None = None
    number: int | None = None


class Evidence(Value):
    """How the head differs from the commit that passed."""

    kind: Literal["same-tree", "same-patch", "differs", "unknown"]
    files: tuple[str, ...] = ()
    more_files: int = 0


class Result(Value):
    """A full run that reached a result, for `reuse-pipeline` to find."""

    rank: tuple[float, int]
    number: int
    sha: str
    passed: bool
    url: str
    at: float


class Outcome(Value):
    #: `lost`: no result, or none to trust. `untouched`: no path matched. `held`: not started unasked.
    kind: Literal["passed", "failed", "unbuilt", "aborted", "lost", "skipped", "reused", "untouched", "held"]
    at: float
    fault: Fault | None = None
    reused: Result | None = None
    evidence: Evidence | None = None


class Reuse(Value):
    """The earlier build whose artifacts a run may take, and the stages that it may skip."""

    build: int
    stages: tuple[str, ...]
    #: How many more stages were sent to Jenkins than a run's record has room to name.
    more_stages: int = 0
    #: That build's `BOT_RUN_ID`.
    run_id: str = ""
    #: When the oldest build that this rests on was started.
    since: float = 0

    @property
    def stage_count(self) -> int:
        return len(self.stages) + self.more_stages


class Stopping(Value):
    #: Queue ids and builds.
    targets: tuple[int | BuildRef, ...]
    signals: int
    last_at: float


class Run(Value):
    pipeline: str
    plan: Plan
    sha: str
    #: Only runs of the same scope share passes and artifacts.
    reuse_scope: str = ""
    #: A flag of its command adds stages or leaves some out.
    picks_stages: bool = False
    #: Each build's `BOT_RUN_ID`, the current one last. An automatic retry adds one.
    ids: tuple[str, ...] = ()
    phase: Phase = "waiting"
    #: When the phase began. All before the build counts as one wait.
    since: float
    not_before: float = 0
    wait_reason: str | None = None

    attempts: int = 0
    lease_until: float = 0
    #: No build of this run can have a lower number.
    floor: int = 0
    reuse: Reuse | None = None
    queue_id: int | None = None
    build: Build | None = None
    #: Builds that failed for the infrastructure and were retried.
    retried: tuple[Build, ...] = ()
    #: Since when Jenkins has not shown the build, or not let us see it.
    missing_since: float | None = None
    #: A trigger may yet land, or a build was lost sight of: look for strays until then.
    watch_until: float | None = None

    cancel: Cancel | None = None
    #: We set out to stop its own build, so whatever that ends with proves nothing.
    interrupted: bool = False
    stopping: Stopping | None = None
    #: Child builds that outlived a hard kill of this one.
    orphans: tuple[BuildRef, ...] = ()
    #: It has a child in the queue, or its children could not be read, so there may be more orphans.
    children_in_doubt: bool = False
    collections: int = 0
    outcome: Outcome | None = None

    @property
    def id(self) -> str:
        return self.ids[-1]

    @property
    def job(self) -> Job:
        return Job(server=self.plan.server, path=self.plan.job)

    @property
    def may_retry(self) -> bool:
        failed = self.outcome is not None and self.outcome.kind == "failed"
        return failed and len(self.retried) < self.plan.infrastructure_retries

    @property
    def verdict(self) -> Outcome | None:
        """The outcome, once nothing can change it. Only a step may bring it about, for it frees a slot."""
        return None if self.phase == "collecting" and self.may_retry else self.outcome

    @property
    def progress(self) -> str:
        """What the status says of it: waiting, running or how it ended. Hence at most three statuses."""
        if self.verdict:
            return self.verdict.kind
        return "running" if self.build or self.retried else "waiting"

    @property
    def needs_polling(self) -> bool:
        return self.phase in ("triggering", "queued", "building") or self.watch_until is not None

    @property
    def settled(self) -> bool:
        return self.phase == "ended" and self.watch_until is None

    @property
    def may_occupy_jenkins(self) -> bool:
        """Until this is false, it holds its slot."""
        verdict = self.verdict
        if not verdict or self.orphans:
            return True
        is_out_of_reach = verdict.fault is not None and verdict.fault.cause in _OUT_OF_REACH
        return is_out_of_reach and self.watch_until is not None

    @property
    def is_missing_from_jenkins(self) -> bool:
        """It ended because its build, job or server could not be found, and it is still looked for."""
        if not self.outcome or not self.outcome.fault or self.watch_until is None:
            return False
        cause = self.outcome.fault.cause
        return cause in _OUT_OF_SIGHT or (cause == "vanished" and self.build is not None)

    @property
    def may_still_run(self) -> bool:
        """Until this is false, a `kill` is not confirmed."""
        if self.children_in_doubt and self.watch_until is not None:
            return True
        return self.may_occupy_jenkins or self.is_missing_from_jenkins
