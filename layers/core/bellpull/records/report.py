"""What a finished build showed: its stages, and what failed."""

from typing import ClassVar, Literal, Self

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.records.observations import Job
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run
from bellpull.value import Value


class Label(Value):
    """Advice on whose fault a failure is. It never changes the status."""

    kind: Literal["infrastructure", "flaky", "elsewhere", "new"]
    #: Captions and addresses.
    evidence: tuple[tuple[str, str], ...] = ()


class FailedStage(Value):
    name: str
    url: str
    log: str | None = None
    label: Label | None = None


class FailedTest(Value):
    name: str
    stage: str | None = None
    label: Label | None = None


class FailureGroup(Value):
    """Tests that failed with the same message. `count` includes those that are not listed."""

    message: str | None = None
    tests: tuple[FailedTest, ...]
    count: int


Gap = Literal["stages", "tests", "tests-cut", "logs", "children"]


class Report(Record):
    expendable: ClassVar[bool] = True
    repo_id: int
    subject: str
    job: Job
    number: int

    run_id: str = ""
    pipeline: str = ""
    sha: str = ""
    base: str = ""
    #: What `--reuse-test N` gets. None if not even its artifacts may be reused.
    reusable: tuple[str, ...] | None = None
    #: As in a ledger: the reusable stages that may hold others, and the age of what they rest on.
    enclosing: tuple[str, ...] = ()
    since: float = 0
    reuse_scope: str = ""
    stage_count: int = 0
    failed_stage_count: int = 0
    failed_stages: tuple[FailedStage, ...] = ()
    #: The failed stages as `--stage-list` would take them, or none if it would not take them all.
    rerun_stages: tuple[str, ...] = ()
    failed_test_count: int = 0
    groups: tuple[FailureGroup, ...] = ()
    #: The end of the console, where no stage or test takes the blame.
    console: FailedStage | None = None
    retried_tests: tuple[str, ...] = ()
    #: Set if tests were retried.
    rerun_url: str | None = None
    #: Some stages read as passed, but only in Stage View's flat list, so they are not reused.
    lacks_graph_view: bool = False
    #: What could not be read.
    gaps: tuple[Gap, ...] = ()

    @classmethod
    def of(cls, request: Request, run: Run, number: int) -> Self:
        return cls(repo_id=request.repo.id, subject=request.subject, job=run.job, number=number)

    @property
    def offer(self) -> Reuse | None:
        if self.reusable is None:
            return None
        return Reuse(build=self.number, run_id=self.run_id, stages=self.reusable, since=self.since)

    def tested_the_same(self, request: Request, run: Run) -> bool:
        """Pipelines can share a job, and differ in its parameters."""
        return (self.sha, self.base, self.pipeline) == (request.sha, request.base, run.pipeline)

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.subject}", f"build/{self.job.server}/{self.job.path}/{self.number}"
