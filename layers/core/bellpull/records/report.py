"""What a finished build showed: its stages, and what failed."""

from typing import ClassVar, Literal, Self

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.records.build_profile import BuildProfile
from bellpull.records.observations import Job
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run
from bellpull.value import Value

LabelKind = Literal["infrastructure", "flaky", "elsewhere", "new"]


class Label(Value):
    """Whose fault a failure seems to be. That can earn it a retry, but never a pass."""

    kind: LabelKind
    #: Links to the builds that support the label, each as a caption and an address.
    evidence: tuple[tuple[str, str], ...] = ()


class FailedStage(Value):
    """A failed stage, with the address of its build and an excerpt of its log."""

    name: str
    url: str
    log: str | None = None
    label: Label | None = None
    #: The most telling line of the log.
    cause: str | None = None
    #: The stage had not failed, but was aborted while it ran.
    was_aborted: bool = False


class FailedTest(Value):
    """A failed test, with the innermost failed stage around it."""

    name: str
    stage: str | None = None
    label: Label | None = None
    #: The first of the matrix cells in which the test failed, and how many more there are.
    cells: tuple[str, ...] = ()
    more_cells: int = 0


class FailureGroup(Value):
    """Tests that failed with the same message. `count` includes those that are not listed."""

    message: str | None = None
    tests: tuple[FailedTest, ...]
    count: int


class RetriedFailure(Value):
    """A failure that was retried, and the label that earned it that."""

    #: None if the repository shows no names.
    name: str | None = None
    label: Label


class RetriedBuild(Value):
    """The first few failures of a build that deserved a retry, and how many more it had."""

    number: int
    failures: tuple[RetriedFailure, ...]
    more_failures: int = 0


#: A part of a build that could not be read. `tests-cut` is a test report that was read only in part.
Gap = Literal["stages", "tests", "tests-cut", "logs", "children"]


class Report(Record):
    """What failed in one build, redacted and clipped for showing, and what may be reused from it."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    subject: str
    job: Job
    number: int

    run_id: str = ""
    pipeline: str = ""
    sha: str = ""
    base: str = ""
    #: The stages that `--reuse-test N` may skip. None if not even the build's artifacts may be reused.
    reusable: tuple[str, ...] | None = None
    #: Those of the reusable stages that may hold other stages.
    enclosing: tuple[str, ...] = ()
    #: When the oldest build that these passes and artifacts rest on was started.
    since: float = 0
    #: Only a run with the same digest of flags and parameters may reuse this build.
    reuse_scope: str = ""
    stage_count: int = 0
    failed_stage_count: int = 0
    failed_stages: tuple[FailedStage, ...] = ()
    #: The failed stages as `--stage-list` would take them, or none if it would not take them all.
    rerun_stages: tuple[str, ...] = ()
    failed_test_count: int = 0
    groups: tuple[FailureGroup, ...] = ()
    #: An excerpt of the console, if no test and no stage's log explains the failure.
    console: FailedStage | None = None
    #: The tests that failed at first, and passed when the build retried them.
    retried_tests: tuple[str, ...] = ()
    #: The address of the page about retried tests, if any test was retried.
    rerun_url: str | None = None
    #: Some stages read as passed, but only in Stage View's flat list, so they are not reused.
    lacks_graph_view: bool = False
    #: What could not be read.
    gaps: tuple[Gap, ...] = ()
    #: How many child builds are known to exist, but were not read or only in part.
    children_left_out: int = 0
    #: The most telling line of the log that most likely shows where the failure began.
    cause: str | None = None
    #: How many stages Jenkins stopped after the failures, and the first few. They are not among the failed.
    stopped_stage_count: int = 0
    stopped_stages: tuple[str, ...] = ()
    #: The kinds of label that the failures have. Whatever could not be read counts as `new`.
    label_kinds: tuple[LabelKind, ...] = ()
    #: Running the command again would skip some stages that have passed.
    rerun_reuses: bool = False
    #: Why this build, and each earlier attempt of its run, deserved a retry.
    retries: tuple[RetriedBuild, ...] = ()
    #: In a report on a running build, this says that a failure so far would not be retried.
    rules_out_retry: bool = False
    #: The first release stored none.
    profile: BuildProfile | None = None

    @classmethod
    def of(cls, request: Request, run: Run, number: int) -> Self:
        """Returns an empty report with the key of the run's build of this number."""
        return cls(repo_id=request.repo.id, subject=request.subject, job=run.job, number=number)

    @property
    def has_failures(self) -> bool:
        return bool(self.failed_stage_count or self.failed_test_count or self.failed_stages or self.console)

    @property
    def offer(self) -> Reuse | None:
        """What a later run may reuse from this build, or None if it may reuse nothing."""
        if self.reusable is None:
            return None
        return Reuse(build=self.number, run_id=self.run_id, stages=self.reusable, since=self.since)

    def tested_the_same(self, request: Request, run: Run) -> bool:
        """Returns whether this build tested the run's commit and base, for the run's pipeline.

        The job alone does not tell, because pipelines can share a job and differ in its parameters.
        """
        return (self.sha, self.base, self.pipeline) == (request.sha, request.base, run.pipeline)

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.subject}", f"build/{self.job.server}/{self.job.path}/{self.number}"
