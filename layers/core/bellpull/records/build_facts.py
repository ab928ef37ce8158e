"""What Jenkins says of a run's build and its children, before anything is concluded from it.

These values are never stored. Their text is not redacted, so it must not be shown as it is.
"""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bellpull.records.observations import Stage, StageState
from bellpull.records.report import Gap

_STATES: dict[str | None, StageState] = {
    None: "running",
    "SUCCESS": "passed",
    "UNSTABLE": "unstable",
    "FAILURE": "failed",
    "NOT_BUILT": "skipped",
}


#: The stage in which Declarative Pipeline runs its `post` section. Graph View shows it without the prefix.
POST_ACTIONS = ("Declarative: Post Actions", "Post Actions")

FailureKind = Literal["test", "stage", "job"]


def history_name(kind: FailureKind, name: str) -> str:
    return f"{kind}:{name}"


@dataclass(frozen=True)
class Failure:
    """One thing that went wrong. It is a job's if only the build's console shows it."""

    kind: FailureKind
    name: str
    #: The signature of its cause, or None if that could not be read.
    signature: str | None = None
    is_infrastructure: bool = False
    #: For a test, the innermost stage or the first cell in which it failed.
    place: str | None = field(default=None, compare=False)

    @property
    def history_name(self) -> str:
        return history_name(self.kind, self.name)


@dataclass(frozen=True)
class JUnitFailure:
    """A failed test in a build's test report."""

    name: str
    message: str | None = None
    #: The names of the stages around the test, innermost first.
    stages: tuple[str, ...] = ()
    #: The matrix cells in which the test failed with this message.
    cells: tuple[str, ...] = ()

    @property
    def short_name(self) -> str:
        """The name without its class, which runners print in many ways."""
        return self.name.rpartition(".")[2]

    def is_named_in(self, text: str) -> bool:
        name = self.short_name
        return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


@dataclass(frozen=True)
class BuildFacts:
    """The stages and test results of one build: the run's own, or one of its children."""

    job: str
    number: int
    url: str
    #: None while the build runs.
    result: str | None
    #: The results of the builds that this one started, directly or not. None is for one that has not ended.
    child_results: tuple[str | None, ...] = ()
    stages: tuple[Stage, ...] = ()
    failed_tests: tuple[JUnitFailure, ...] = ()
    #: Exceeds the length of `failed_tests` if that list was cut short.
    failed_test_count: int = 0
    #: The tests that failed at first, and passed when the build retried them.
    retried_tests: tuple[str, ...] = ()
    #: The tests that passed here, among those that failed in an earlier build of the commit.
    recovered_tests: frozenset[str] = frozenset()
    #: What a report calls a child: its job's path, or a cell's axes.
    name: str = ""
    #: By stage name, the addresses of the builds that the stage started, directly or not. An address is None
    #: if the build never began. The whole is None unless Jenkins tells the stage of every child.
    builds_by_stage: Mapping[str, tuple[str | None, ...]] | None = None
    #: By stage id, the addresses of the builds that the stage waited for, and of their descendants. A stage
    #: in which other work failed is left out.
    awaited_by_stage: Mapping[str, Set[str]] = field(default_factory=dict)
    #: Whether the build asked for a child that was not found, as when it was cancelled in the queue.
    lacks_a_child: bool = False
    #: Whether the build is a matrix or a multijob, whose work is done by its children.
    only_runs_children: bool = False
    #: Whether the build is the run's own, or its job is in `child_jobs`.
    is_declared: bool = True
    #: The ids of the stages that ran no program: they had no steps, or only published what others had made.
    idle_stage_ids: frozenset[str] = frozenset()
    #: When the build began, if Jenkins says, and how long it took.
    started_at: float | None = None
    seconds: float = 0
    #: The seconds and the names of the slowest few tests that passed.
    slowest_tests: tuple[tuple[float, str], ...] = ()

    @property
    def is_a_single_step(self) -> bool:
        """Whether the build has neither stages nor children, as with most cells and freestyle builds."""
        return not self.stages and not self.child_results


def state_of_result(result: str | None) -> StageState:
    return _STATES.get(result, "aborted")


class StageKey(NamedTuple):
    """Identifies a stage among several builds. A stage's id is unique only within its own build."""

    build_url: str
    stage_id: str


@dataclass(frozen=True)
class StageInBuild:
    """A stage, together with the build that it belongs to."""

    build: BuildFacts
    stage: Stage

    @classmethod
    def whole(cls, build: BuildFacts) -> "StageInBuild":
        """Returns a child as one stage, whose log is its console. No command can name such a stage."""
        state = state_of_result(build.result)
        return cls(build, Stage("", build.name, state, started_at=build.started_at, seconds=build.seconds))

    @property
    def is_whole_build(self) -> bool:
        return not self.stage.id

    @property
    def key(self) -> StageKey:
        return StageKey(self.build.url, self.stage.id)


@dataclass(frozen=True)
class RunFacts:
    """All that was read from Jenkins for one run."""

    #: The run's own build, and then its descendants.
    builds: tuple[BuildFacts, ...]
    #: The stage that the pipeline makes unstable on purpose, to show that it retried tests.
    rerun_stage: str = ""
    #: The count in the summary of the run's own build, which is known even if its test report is unreadable.
    summary_failed_test_count: int = 0
    #: The ends of the logs that were asked for. A log that Jenkins did not give is None.
    stage_logs: Mapping[StageKey, str | None] = field(default_factory=dict)
    #: The end of one build's console, if no test and no stage's log explains the failure.
    console: str | None = None
    #: The address of the page about retried tests, if any test was retried.
    rerun_url: str | None = None
    #: Whether Jenkins has lost the earlier build on which the commit's recorded passes rest.
    earlier_build_is_gone: bool = False
    #: Whether Jenkins has lost the run's own build. Its number may belong to another build.
    is_gone: bool = False
    #: Whether the build was aborted in Jenkins or ran out of time. Its aborted stages then matter.
    was_cut_short: bool = False
    #: What could not be read.
    gaps: frozenset[Gap] = frozenset()
    #: How many children are known to exist, but were not read or only in part.
    children_left_out: int = 0

    @property
    def own_build(self) -> BuildFacts:
        return self.builds[0]

    @property
    def children(self) -> tuple[BuildFacts, ...]:
        return self.builds[1:]

    @property
    def stages(self) -> list[StageInBuild]:
        return [StageInBuild(build, stage) for build in self.builds for stage in build.stages]

    @property
    def failed_tests(self) -> list[JUnitFailure]:
        return [test for build in self.builds for test in build.failed_tests]

    @property
    def retried_tests(self) -> list[str]:
        return [name for build in self.builds for name in build.retried_tests]
