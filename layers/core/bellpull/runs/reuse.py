"""Which stages have passed on a commit. When in doubt, a stage has not."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, Self

from bellpull.messages import Key
from bellpull.runs.record import Rank, Record
from bellpull.runs.request import Request
from bellpull.runs.run import Reuse, Run

#: Keeps items small, and the trigger within the 200 kB that Jenkins accepts in a form.
_MAX_STAGE_BYTES = 40_000

StageState = Literal["passed", "failed", "unstable", "skipped", "running", "aborted"]


@dataclass(frozen=True)
class Stage:
    """A stage that is not the parent of others, or whose own steps failed."""

    id: str
    name: str
    state: StageState
    error: str | None = None


def outcomes(stages: Iterable[Stage]) -> dict[str, bool]:
    """Whether each name passed. A name that occurs twice counts only if both did."""
    states: dict[str, set[StageState]] = {}
    for stage in stages:
        states.setdefault(stage.name, set()).add(stage.state)
    return {name: seen == {"passed"} for name, seen in states.items() if seen != {"skipped"}}


def reusable(passed: Iterable[str], pattern: str) -> tuple[str, ...]:
    # The list is comma-joined, trimmed and may be read with wildcards: such a name would mean other stages.
    names = [
        name
        for name in passed
        if name and name == name.strip() and not re.search(r"[,*\n]", name) and re.fullmatch(pattern, name)
    ]
    sizes = accumulate(len(ascii(name)) for name in names)
    return tuple(name for name, size in zip(names, sizes, strict=True) if size <= _MAX_STAGE_BYTES)


class Ledger(Record):
    """The sum of one pipeline's runs on one commit and base of one pull request."""

    repo_id: int
    subject: str
    name: str
    rank: Rank = (0, 0)
    #: The newest finished build, if it may be reused.
    build: int | None = None
    passed: tuple[str, ...] = ()
    #: Tests and stages that have failed here, with the build's address, to notice when one then passes.
    failing: dict[str, str] = {}

    @classmethod
    def of(cls, request: Request, run: Run) -> Self:
        name = " ".join([request.sha, request.base, run.pipeline, run.plan.server, run.plan.job])
        return cls(repo_id=request.repo.id, subject=request.subject, name=name)

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.subject}", f"ledger/{self.name}"

    @property
    def offer(self) -> Reuse | None:
        return Reuse(build=self.build, stages=self.passed) if self.build else None

    def adding(self, rank: Rank, build: int, stages: dict[str, bool], pattern: str) -> Self:
        kept = [name for name in self.passed if stages.get(name, True)]
        if rank < self.rank:
            # A newer run has spoken, so this one's passes may be out of date.
            return self.but(passed=tuple(kept))
        passed = dict.fromkeys([*kept, *(name for name, ok in stages.items() if ok)])
        return self.but(rank=rank, build=build, passed=reusable(passed, pattern))

    def doubting(self, rank: Rank) -> Self:
        """After a build whose stages could not be read: any of them may have failed."""
        return self.but(rank=max(rank, self.rank), build=None, passed=())
