"""What a build can be told to have produced."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

StageState = Literal["success", "failure", "unstable", "aborted", "skipped", "running"]
CaseStatus = Literal["PASSED", "FAILED", "REGRESSION", "FIXED", "SKIPPED"]


@dataclass(frozen=True, slots=True)
class HugeLog:
    """`size` bytes of log that are never held in memory: filler lines, and then `tail`."""

    size: int
    tail: str = ""


@dataclass(frozen=True, slots=True)
class Stage:
    """A Pipeline stage. Its children run in parallel."""

    name: str
    state: StageState = "success"
    log: str | HugeLog = ""
    error: str | None = None
    children: Sequence["Stage"] = ()

    def ended(self, state: StageState) -> "Stage":
        """This stage, with whatever still runs in it ended in `state`."""
        return replace(
            self,
            state=state if self.state == "running" else self.state,
            children=tuple(child.ended(state) for child in self.children),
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
