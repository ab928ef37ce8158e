"""The stages, steps, logs and test cases that a test can give a build."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.builds import Build
    from bellpull_cli.standins.jenkins.scheduler import QueueItem

StageState = Literal["success", "failure", "unstable", "aborted", "skipped", "running"]
CaseStatus = Literal["PASSED", "FAILED", "REGRESSION", "FIXED", "SKIPPED"]

_WORST_FIRST: tuple[StageState, ...] = ("running", "failure", "aborted", "unstable", "success")


@dataclass(frozen=True, slots=True)
class HugeLog:
    """`size` bytes of log that are never held in memory: filler lines, and then `tail`."""

    size: int
    tail: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    """One step of a stage, such as `sh`."""

    name: str = "Shell Script"
    state: StageState = "success"
    log: str | HugeLog = ""
    error: str | None = None
    #: A `build` step queued this item.
    child: QueueItem | None = None
    #: The step began at this time, or else together with its build.
    started_at: float | None = None

    @classmethod
    def building(
        cls, child: Build | QueueItem, state: StageState = "success", error: str | None = None
    ) -> Step:
        """Returns the `build` step that made `child`. Its log follows the child, but its state does not."""
        item = child.item if hasattr(child, "item") else child
        verb = "Building" if item.awaited else "Scheduling"
        return cls(f"{verb} {item.job.display_name}", state, error=error, child=item)


@dataclass(frozen=True, slots=True)
class Stage:
    """A Pipeline stage. Its children run in parallel, or in order if it is `sequential`.

    `state`, `log` and `error` describe only the stage's own work. What its steps and children make of it
    is in `real_state` and `real_error`.
    """

    name: str
    state: StageState = "success"
    log: str | HugeLog = ""
    error: str | None = None
    children: Sequence[Stage] = ()
    steps: Sequence[Step] = ()
    sequential: bool = False
    #: It begins this many seconds into its build and takes this long, by default as long as the build.
    start: float = 0
    seconds: float | None = None

    @property
    def real_state(self) -> StageState:
        """Returns the worst state among the stage, its children and its steps.

        A step that failed before the last one was retried or caught, so it does not fail the stage.
        """
        if self.state == "skipped":
            return "skipped"
        states = {self.state, *(child.real_state for child in self.children)}
        states.update(step.state for step in self.steps if step.state in ("running", "unstable"))
        states.update(step.state for step in self.steps[-1:])
        return next(state for state in _WORST_FIRST if state in states)

    @property
    def real_error(self) -> str | None:
        """Returns the stage's own error, or else that of the step or child which ended it."""
        state = self.real_state
        if self.error is not None or state not in ("failure", "aborted"):
            return self.error
        errors = [step.error for step in reversed(self.steps) if step.state == state]
        errors += [child.real_error for child in self.children if child.real_state == state]
        return next((error for error in errors if error is not None), None)

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """Returns the declared steps, and one more that holds the stage's own work if it has any."""
        if self.state == "skipped":
            return ()
        if self.steps and not self.log:
            return tuple(self.steps)
        if self.children and not self.log and self.error is None:
            return ()
        return (*self.steps, Step(state=self.state, log=self.log, error=self.error))

    def ended(self, state: StageState) -> Stage:
        """Returns this stage, with whatever still runs in it ended in `state`."""
        return replace(
            self,
            state=state if self.state == "running" else self.state,
            children=tuple(child.ended(state) for child in self.children),
            steps=tuple(
                replace(step, state=state) if step.state == "running" else step for step in self.steps
            ),
        )


@dataclass(frozen=True, slots=True)
class Case:
    """A JUnit test case, published from `stage` after `retries` failed attempts."""

    class_name: str
    name: str
    status: CaseStatus = "PASSED"
    message: str | None = None
    trace: str | None = None
    stage: str | None = None
    retries: int = 0
    stdout: str | None = None
    stderr: str | None = None
    seconds: float = 0.25


class Report:
    """A build's published tests. They may be too many to hold, so they are counted once, on demand."""

    def __init__(self, cases: Iterable[Case]) -> None:
        if iter(cases) is cases:
            raise TypeError("tests are read many times, so they cannot be a one-shot iterator")
        self.cases = cases
        self._counts: Counter[str] | None = None

    def count(self, *statuses: str) -> int:
        """Returns how many cases have one of these statuses, or how many there are if none is given."""
        if self._counts is None:
            self._counts = Counter(case.status for case in self.cases)
        return sum(self._counts[status] for status in statuses or self._counts)
