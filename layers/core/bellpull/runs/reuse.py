"""Which stages have passed on a commit. When in doubt, a stage has not."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from itertools import accumulate
from typing import ClassVar, Literal, Self

from bellpull.commands.flags import Flag, OptionValue
from bellpull.messages import Key
from bellpull.patterns import Patterns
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
    #: It comes from Stage View's flat list, where a parent looks like any other stage, and reads as passed.
    flat: bool = False
    #: The names of the stages around it, outermost first, where those are known.
    parents: tuple[str, ...] = ()


def outcomes(stages: Iterable[Stage]) -> dict[str, bool]:
    """Whether each name passed. A name that occurs twice counts only if both did."""
    states: dict[str, set[StageState]] = {}
    for stage in stages:
        states.setdefault(stage.name, set()).add(stage.state)
    return {name: seen == {"passed"} for name, seen in states.items() if seen != {"skipped"}}


def unreached_names(reached: set[str], others: Iterable[set[str]]) -> set[str]:
    """The stages that a parallel branch, or a child build, may have missed because it ended early.

    Those that are alike, as matrix cells are, share stage names. One that reached no stage at all, as when
    it got no agent, may be like any other.
    """
    alike = (names for names in others if not reached or names & reached)
    return set().union(*alike) - reached


def reusable(passed: Iterable[str], pattern: str) -> tuple[str, ...]:
    # The list is comma-joined, trimmed and may be read with wildcards: such a name would mean other stages.
    plain = (name for name in passed if name and name == name.strip() and not re.search(r"[,*\n]", name))
    return names_within(filter(Patterns([pattern]).match_whole, plain), _MAX_STAGE_BYTES)


def names_within(names: Iterable[str], most_bytes: int) -> tuple[str, ...]:
    """The first of the names, as many as take up no more than this as JSON."""
    names = list(names)
    sizes = accumulate(len(json.dumps(name)) + 1 for name in names)
    return tuple(name for name, size in zip(names, sizes, strict=True) if size <= most_bytes)


def abridged(reuse: Reuse, most_bytes: int) -> Reuse:
    """With as many of its stages named as fit, and the others counted."""
    named = names_within(reuse.stages, most_bytes)
    return reuse.but(stages=named, more_stages=reuse.stage_count - len(named))


def reuse_scope(flags: Iterable[tuple[Flag, OptionValue]], parameters: Mapping[str, str]) -> str:
    """Runs share passes and artifacts only if this digest of their flags and parameter templates is equal.

    A flag that makes a run partial is left out, unless it only picks stages. Such a run shares no passes
    at all, but a stage that fails in it is no longer taken as passed.
    """
    options = {
        flag.key: sorted(value) if isinstance(value, tuple) else value
        for flag, value in flags
        if flag.changes_stages and not flag.makes_partial(value)
    }
    return sha256(json.dumps([options, dict(parameters)], sort_keys=True).encode()).hexdigest()[:16]


class Ledger(Record):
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

    def adding(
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
            return self.withdrawing(stages)
        kept = [name for name in self.passed if name not in stages]
        passed = reusable([*kept, *(name for name, ok in stages.items() if ok)], pattern)
        may_enclose = {*enclosing, *self.enclosing}
        return self.but(
            rank=rank,
            build=build,
            run_id=run_id,
            passed=passed,
            enclosing=tuple(name for name in passed if name in may_enclose),
            since=min(since, self.since) if kept else since,
        )

    def withdrawing(self, stages: dict[str, bool]) -> Self:
        """Takes in a build's failures, but none of its passes."""
        return self.but(passed=tuple(name for name in self.passed if stages.get(name, True)))

    def doubting(self, rank: Rank) -> Self:
        """Forgets every pass, as after a build whose stages could not be read and may have failed."""
        return self.but(rank=max(rank, self.rank), build=None, passed=(), enclosing=())
