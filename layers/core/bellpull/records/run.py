"""A run: one pipeline's part in a request, from its acceptance until nothing of it is left in Jenkins.

    waiting      It has yet to be triggered, and may be waiting for a slot, a delay or Jenkins.
    triggering   A trigger is being sent under a lease, or was sent and got no response.
    queued       Jenkins has a queue item for it.
    building     Jenkins has a build for it.
    collecting   It has an outcome, and its build's stages and tests are being read.
    ended        Nothing more is to be learnt, though stray builds may still be looked for.

A run goes back to `waiting` if its trigger is not found, or if its failure is retried. `rules/step.py`
makes every move.
"""

from typing import Literal

from bellpull.records.observations import Build, BuildRef, Fault, Job
from bellpull.records.plan import Plan
from bellpull.value import Value

Phase = Literal["waiting", "triggering", "queued", "building", "collecting", "ended"]
#: What cancelled a run: a command, an event on GitHub, the end of a grant, the run's own deadline, a
#: build that is not the one that was asked for, or the end of a `serve` that keeps no state.
CancelCause = Literal[
    "run",
    "kill",
    "skip",
    "reuse-pipeline",
    "push",
    "close",
    "retarget",
    "merge-queue",
    "revoke",
    "deadline",
    "mismatch",
    "shutdown",
]

#: After these faults a build may well be running, but Bellpull cannot follow it or cannot stop it.
_FAULTS_THAT_KEEP_THE_SLOT = (
    "credentials",
    "permission",
    "no-cancel",
    "redirected",
    "unstoppable",
    "shutdown",
)
#: After these a build may be running too, but its job may be gone for good, so the run gives up its slot.
_FAULTS_THAT_FREE_THE_SLOT = ("no-job", "no-server")


class Cancel(Value):
    """The decision that a run is to stop. Its build may run on for a while."""

    cause: CancelCause
    at: float
    #: The login and the number of the request that cancelled the run, if a request did.
    by: str | None = None
    number: int | None = None
    #: For `mismatch`, what is wrong with the build.
    fault: Fault | None = None


class Evidence(Value):
    """How the head differs from the commit whose pass `reuse-pipeline` lets stand for it."""

    kind: Literal["same-tree", "same-patch", "differs", "unknown"]
    #: The first of the files that differ, and how many more there are.
    files: tuple[str, ...] = ()
    more_files: int = 0


class FullRunResult(Value):
    """A full run that passed or failed, as its subject keeps it for `reuse-pipeline` to find."""

    #: The rank and the number of the run's request.
    rank: tuple[float, int]
    number: int
    sha: str
    passed: bool
    url: str
    at: float
    #: How long its build took. The first release did not store this.
    seconds: float = 0


class Outcome(Value):
    """How a run ended.

    passed, failed   The build reached that result.
    unbuilt          The build ended with another result, such as NOT_BUILT.
    aborted          The run was cancelled, or someone aborted it in Jenkins.
    lost             There is no result, or none to trust, and `fault` says why.
    skipped, reused  `skip` or `reuse-pipeline` took the place of a build.
    untouched        No changed file matched the pipeline's paths.
    held             An automatic run was not started, and the commit waits for a command.
    """

    kind: Literal["passed", "failed", "unbuilt", "aborted", "lost", "skipped", "reused", "untouched", "held"]
    at: float
    fault: Fault | None = None
    #: For `reused`, the pass that stands for this commit, and how its commit differs.
    reused: FullRunResult | None = None
    evidence: Evidence | None = None


class Reuse(Value):
    """The earlier build whose artifacts a run may take, and the stages that it may skip."""

    build: int
    stages: tuple[str, ...]
    #: How many more stages were sent to Jenkins than a run's record has room to name.
    more_stages: int = 0
    #: The id of the attempt to which that build was matched. A recreated job may have reused its number.
    run_id: str = ""
    #: When the oldest build that these passes and artifacts rest on was started.
    since: float = 0

    @property
    def stage_count(self) -> int:
        return len(self.stages) + self.more_stages


class Stopping(Value):
    """How far Bellpull has come in stopping some queue items and builds."""

    #: The queue items, by id, and the builds that were last signalled.
    targets: tuple[int | BuildRef, ...]
    #: How many signals they have been sent, which decides how firm the next one is.
    signals: int
    last_at: float


class EarlyReads(Value):
    """How far Bellpull has come in reading a running build for its first failure."""

    #: When the last read was asked for.
    asked_at: float = 0
    #: The signals that have been seen: Jenkins's count of failed tests, and a bad result that it shows early.
    failed_tests: int = 0
    result: str | None = None
    #: How many more reads those signals get, in case the earlier ones come to nothing.
    tries_left: int = 0
    #: A read has found a failure, and its report is stored. No more reads follow.
    found_failure: bool = False


class Run(Value):
    """The state of one pipeline for one request. It is stored inside that request.

    A run makes one *attempt* at a build, and one more for each automatic retry. An attempt may need several
    triggers, since a trigger can be lost.
    """

    # What is to be tested.
    pipeline: str
    plan: Plan
    sha: str
    #: A digest of the flags and parameter templates. Only runs of the same scope share passes and artifacts.
    reuse_scope: str = ""
    #: A flag of the command adds stages or leaves some out.
    picks_stages: bool = False
    #: The parameters that a multibranch job must declare for this run. It may do without the others.
    required_parameters: tuple[str, ...] = ()
    #: Jenkins picks the commit, and takes it from a fork.
    builds_a_forks_head: bool = False
    #: That fork is trusted only for as long as a grant from `allow` lasts.
    needs_grant: bool = False
    #: The branch that a multibranch job may merge the commit with. It is None for a merge group, and for a
    #: pull request in a stack, whose own base is not on record.
    target_branch: str | None = None

    # Where the run stands.
    #: The id of each attempt, the current one last. A queue item or build that has been matched to an attempt
    #: has that id as its `run_id`. A run that needs no build, such as a skip, has no ids.
    ids: tuple[str, ...] = ()
    phase: Phase = "waiting"
    #: When the phase began, from which its deadline counts. The three phases before the build count as one,
    #: and in `collecting` each try starts the time anew.
    since: float
    #: The run is not triggered before this time: an automatic run's delay, or the back-off after a trigger.
    not_before: float = 0
    #: Why there is no build yet, in words for people. For a held run, what would start one.
    wait_reason: str | None = None
    #: Since when a multibranch project has lacked the run's job, and when a scan for it was asked for.
    job_missing_since: float | None = None
    scan_requested_at: float | None = None

    # Its trigger and its build.
    #: How many triggers have been sent for the current attempt.
    attempts: int = 0
    #: Until this time the function that sends the trigger may be alive, so a missing build proves nothing.
    lease_until: float = 0
    #: The job's next build number just before the first trigger. No build of this run has a lower one.
    floor: int = 0
    #: The same for the current attempt alone. It is kept only for a multibranch job.
    attempt_floor: int = 0
    #: What the build was told that it may reuse.
    reuse: Reuse | None = None
    queue_id: int | None = None
    #: The current attempt's build, as it was when first found, and then as it was when it had finished.
    build: Build | None = None
    #: This is set from the first read of the running build until that build ends.
    early_reads: EarlyReads | None = None
    #: The builds of the earlier attempts, which failed because of the infrastructure or known flakes.
    retried: tuple[Build, ...] = ()
    #: Since when Jenkins has not shown the queue item or build, or has refused to let Bellpull see it.
    missing_since: float | None = None
    #: While this is set, the run is polled for builds to stop, even if it has ended: a trigger may yet land,
    #: or a build went missing, or children are left. The first poll after this time to find none clears it.
    watch_until: float | None = None

    # How it stops and ends.
    cancel: Cancel | None = None
    #: Bellpull set out to stop the run's own build, so whatever result that build ends with proves nothing.
    interrupted: bool = False
    stopping: Stopping | None = None
    #: The run was cancelled, but its queue item or build is shared, and so was left alone.
    left_running: bool = False
    #: The first few of the child builds that still run after the run's build was stopped.
    orphans: tuple[BuildRef, ...] = ()
    #: A child is in the queue, or the children could not be read, so there may be more orphans.
    children_in_doubt: bool = False
    #: How many times the reading of the finished build has been asked for.
    collections: int = 0
    #: How the current attempt ended. A retry can still take a failure back; see `verdict`.
    outcome: Outcome | None = None

    @property
    def id(self) -> str:
        """Returns the id of the current attempt."""
        return self.ids[-1]

    @property
    def job(self) -> Job:
        return Job(server=self.plan.server, path=self.plan.job)

    @property
    def configured_job(self) -> Job:
        """Returns the job, or the multibranch project that holds it. Its runs are polled together."""
        return Job(server=self.plan.server, path=self.plan.project or self.plan.job)

    @property
    def build_seconds(self) -> float:
        """Returns how long an ended run's build took. Jenkins fills that in only just after the end."""
        if not self.build or not self.outcome:
            return 0
        return self.build.seconds or max(self.outcome.at - self.build.started_at, 0)

    @property
    def is_under_way(self) -> bool:
        """Returns whether the run still wants a build: it is not cancelled, and has no outcome."""
        return not self.cancel and not self.outcome

    @property
    def is_failing(self) -> bool:
        """Returns whether the run is under way, and a read of its running build has found a failure."""
        return self.is_under_way and self.early_reads is not None and self.early_reads.found_failure

    @property
    def has_ended_badly(self) -> bool:
        """Returns whether the run has ended with a failure or with no result, and nobody called it off."""
        if self.phase != "ended" or self.progress not in ("failed", "unbuilt", "lost", "aborted"):
            return False
        return not self.cancel or self.cancel.cause in ("deadline", "mismatch")

    @property
    def may_retry(self) -> bool:
        """Returns whether the build failed, and the plan allows a retry for some kinds of failure."""
        return self.outcome is not None and self.outcome.kind == "failed" and self.has_retries_left

    @property
    def has_retries_left(self) -> bool:
        """Both kinds of retry count toward both limits."""
        return len(self.retried) < max(self.plan.infrastructure_retries, self.plan.flaky_retries)

    @property
    def verdict(self) -> Outcome | None:
        """Returns the outcome once nothing can change it, and None until then.

        A failure that may be retried is no verdict until its build has been read. A verdict frees the run's
        slot, so only a step may bring one about, for a step is saved together with the slot queue.
        """
        if self.phase == "collecting" and self.may_retry:
            return None
        return self.outcome

    @property
    def progress(self) -> str:
        """Returns what the status says of the run: "waiting", "running", or the kind of its verdict.

        Progress never goes back, even for a retry, so a run writes at most three statuses.
        """
        if self.verdict:
            return self.verdict.kind
        return "running" if self.build or self.retried else "waiting"

    @property
    def needs_polling(self) -> bool:
        """Returns whether the run's next step needs a snapshot from Jenkins."""
        return self.phase in ("triggering", "queued", "building") or self.watch_until is not None

    @property
    def settled(self) -> bool:
        """Returns whether the run has ended and is not watched, so that it needs no more steps."""
        return self.phase == "ended" and self.watch_until is None

    @property
    def needs_slot(self) -> bool:
        """Returns whether the run is likely to have a build, now or later. It keeps its slot meanwhile."""
        verdict = self.verdict
        if not verdict or self.orphans:
            return True
        is_out_of_reach = verdict.fault is not None and verdict.fault.cause in _FAULTS_THAT_KEEP_THE_SLOT
        return is_out_of_reach and self.watch_until is not None

    @property
    def is_missing_from_jenkins(self) -> bool:
        """Returns whether the run ended because its build, job or server is missing, and is still watched."""
        if not self.outcome or not self.outcome.fault or self.watch_until is None:
            return False
        cause = self.outcome.fault.cause
        return cause in _FAULTS_THAT_FREE_THE_SLOT or (cause == "vanished" and self.build is not None)

    @property
    def may_still_run(self) -> bool:
        """Returns whether a build of the run cannot be ruled out. A `kill` is not confirmed meanwhile.

        This is wider than `needs_slot`: mere doubt gives up a slot, but it does not confirm a kill.
        """
        if self.children_in_doubt and self.watch_until is not None:
            return True
        return self.needs_slot or self.is_missing_from_jenkins
