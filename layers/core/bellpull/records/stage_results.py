"""TODO"""

import json
import re
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import ClassVar, Self

from bellpull.config.patterns import Patterns
from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run

#: Keeps items small, and the trigger within the 200 kB that Jenkins accepts in a form.
_MAX_STAGE_BYTES = 40_000


def names_within(names: Iterable[str], most_bytes: int) -> tuple[str, ...]:
    """The first of the names, as many as take up no more than this as JSON."""
    names = list(names)
    sizes = accumulate(len(json.dumps(name)) + 1 for name in names)
    return tuple(name for name, size in zip(names, sizes, strict=True) if size <= most_bytes)


def reusable_names(passed: Iterable[str], pattern: str) -> tuple[str, ...]:
    # The list is comma-joined, trimmed and may be read with wildcards: such a name would mean other stages.
    plain = (name for name in passed if name and name == name.strip() and not re.search(r"[,*\n]", name))
    return names_within(filter(Patterns([pattern]).match_whole, plain), _MAX_STAGE_BYTES)


class StageResults(Record):
    """The sum of one pipeline's runs on one commit and base of one pull request, within one reuse scope."""

    expendable: ClassVar[bool] = True
    repo_id: int
    subject: str
    name: str
    rank: Rank = (0, 0)
    #: The newest finished build, if it may be reused, and its `BOT_RUN_ID`.
    build: int | None = None
    run_id: str = ""
    passed: tuple[str, ...] = ()
    #: Those of the passed stages that may hold other stages.
    enclosing: tuple[str, ...] = ()
    #: When the oldest build that these passes and artifacts rest on was started.
    since: float = 0
    #: Tests and stages that have failed here, with the build's address, to notice when one then passes.
    failing: dict[str, str] = {}

    @classmethod
    def of(cls, request: Request, run: Run) -> Self:
        parts = [request.sha, request.base, run.pipeline, run.plan.server, run.plan.job, run.reuse_scope]
        return cls(repo_id=request.repo.id, subject=request.subject, name=" ".join(filter(None, parts)))

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.subject}", f"ledger/{self.name}"

    @property
    def offer(self) -> Reuse | None:
        if not self.build:
            return None
        return Reuse(build=self.build, run_id=self.run_id, stages=self.passed, since=self.since)

    def with_build(
        self,
        rank: Rank,
        build: int,
        stages: dict[str, bool],
        pattern: str,
        run_id: str = "",
        enclosing: Collection[str] = (),
        since: float = 0,
    ) -> Self:
        """Adds what a build showed. `since` is when the oldest build that its passes rest on was started."""
        if rank < self.rank:
            # A newer run has spoken, so this one's passes may be out of date.
            return self.without_failed(stages)
        kept = [name for name in self.passed if name not in stages]
        passed = reusable_names([*kept, *(name for name, ok in stages.items() if ok)], pattern)
        may_enclose = {*enclosing, *self.enclosing}
        return self.replace(
            rank=rank,
            build=build,
            run_id=run_id,
            passed=passed,
            enclosing=tuple(name for name in passed if name in may_enclose),
            since=min(since, self.since) if kept else since,
        )

    def without_failed(self, stages: dict[str, bool]) -> Self:
        """Takes in a build's failures, but none of its passes."""
        return self.replace(passed=tuple(name for name in self.passed if stages.get(name, True)))

    def cleared(self, rank: Rank) -> Self:
        """Forgets every pass, as after a build whose stages could not be read and may have failed."""
        return self.replace(rank=max(rank, self.rank), build=None, passed=(), enclosing=())
