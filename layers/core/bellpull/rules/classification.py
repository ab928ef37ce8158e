"""What failed in a run, as `rules/failures.py` concludes it from the facts."""

from dataclasses import dataclass

from bellpull.records.build_facts import Failure
from bellpull.rules.excerpts import Excerpt


@dataclass(frozen=True)
class ClassifiedStage:
    """A failed stage, or a whole build in place of one."""

    name: str
    build_url: str
    excerpt: Excerpt | None
    #: Whether the whole excerpt is worth its room in a report, and not only its most telling line.
    is_shown_in_full: bool
    #: None if other failures account for this one, such as a test in the stage or a child that it awaited.
    failure: Failure | None
    #: The stage had not failed, but was aborted while it ran.
    was_aborted: bool = False


@dataclass(frozen=True)
class ClassifiedTest:
    """A failed test."""

    failure: Failure
    #: The innermost failed stage around the test.
    stage: str | None
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClassifiedGroup:
    """Tests that failed with the same message. `count` includes those that are not listed."""

    excerpt: Excerpt | None
    tests: tuple[ClassifiedTest, ...]
    count: int


@dataclass(frozen=True)
class Classification:
    """What failed in a run. Its excerpts are redacted, but its names are not."""

    stage_count: int
    failed_stages: tuple[ClassifiedStage, ...]
    #: The stages that Jenkins stopped after those failures.
    stopped_stage_names: tuple[str, ...]
    #: The names of the failed stages in which the failure most likely began. Cells and phases are not stages.
    culprit_names: tuple[str, ...]
    #: The plain names of the stages whose failed tests account for them.
    stages_of_failed_tests: tuple[str, ...]
    #: Set if the console shows something that no test and no stage's log does.
    console: ClassifiedStage | None
    #: The most telling line of the log that most likely shows where the failure began.
    cause: str | None
    failed_test_count: int
    test_groups: tuple[ClassifiedGroup, ...]
    #: Whether nothing was left unread or unlisted that may hold another failure.
    is_complete: bool

    @property
    def failures(self) -> tuple[Failure, ...]:
        """Returns each distinct thing that failed by itself."""
        stages = (stage.failure for stage in (self.console, *self.failed_stages) if stage and stage.failure)
        tests = (test.failure for group in self.test_groups for test in group.tests)
        return tuple(dict.fromkeys([*stages, *tests]))

    @property
    def infrastructure_only(self) -> bool:
        """Returns whether no test failed, and the infrastructure is to blame for all that did."""
        if not self.is_complete or not self.failures or self.failed_test_count:
            return False
        return all(failure.is_infrastructure for failure in self.failures)
