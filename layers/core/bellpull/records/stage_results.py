"""Which stages have passed on a commit, added up over its runs, so that a later run can skip them."""

import json
import re
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import ClassVar, Self

from bellpull.config.patterns import Patterns
from bellpull.messages import Key
from bellpull.records.base import Rank, Record
from bellpull.records.failure_history import name_digest
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run
from bellpull.value import Value

#: This keeps items small, and the trigger within the 200 kB that Jenkins accepts in a form.
_MAX_STAGE_BYTES = 40_000


def names_within(names: Iterable[str], most_bytes: int) -> tuple[str, ...]:
    """Returns as many of the names, from the first on, as fit into that many bytes of JSON."""
    names = list(names)
    sizes = accumulate(len(json.dumps(name)) + 1 for name in names)
    return tuple(name for name, size in zip(names, sizes, strict=True) if size <= most_bytes)


def reusable_names(passed: Iterable[str], pattern: str) -> tuple[str, ...]:
    """Returns the passed stages that a pipeline can be told to skip. `pattern` is its `reusable_stages`."""
    plain = filter(_is_safe_in_a_list, passed)
    return names_within(filter(Patterns([pattern]).match_whole, plain), _MAX_STAGE_BYTES)


def _is_safe_in_a_list(name: str) -> bool:
    """A pipeline splits the list at commas, trims each name, and may take `*` for a wildcard.

    A name that does not come through that unchanged would stand for other stages.
    """
    return bool(name) and name == name.strip() and not re.search(r"[,*\n]", name)


class UnresolvedFailure(Value):
    """A test or stage that has failed on a commit, and has not passed there since."""

    #: The digest and the name of its `FailureHistory`.
    digest: str
    name: str
    signature: str | None = None
    #: For a test, the digest of the stage or cell in which it failed.
    place: str | None = None
    #: The address of the first build in which it failed with this signature.
    url: str


class StageResults(Record):
    """The sum of one pipeline's runs on one commit and base of one pull request, within one reuse scope."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    subject: str
    #: The commit, base, pipeline, server, job and reuse scope, joined by spaces.
    name: str
    #: The rank of the newest request whose build has been taken in.
    rank: Rank = (0, 0)
    #: The newest finished build, if it may be reused, and the id of the attempt to which it was matched.
    build: int | None = None
    run_id: str = ""
    passed: tuple[str, ...] = ()
    #: Those of the passed stages that may hold other stages.
    enclosing: tuple[str, ...] = ()
    #: When the oldest build that these passes and artifacts rest on was started.
    since: float = 0
    #: The first release's form of `failures`: each name with its build's URL.
    failing: dict[str, str] = {}
    failures: tuple[UnresolvedFailure, ...] = ()

    @classmethod
    def of(cls, request: Request, run: Run) -> Self:
        """Returns empty results with the key for this run, by which to load the stored ones."""
        parts = [request.sha, request.base, run.pipeline, run.plan.server, run.plan.job, run.reuse_scope]
        return cls(repo_id=request.repo.id, subject=request.subject, name=" ".join(filter(None, parts)))

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.subject}", f"ledger/{self.name}"

    @property
    def offer(self) -> Reuse | None:
        """Returns the newest build and all the passes, or None if there is no build to reuse."""
        if not self.build:
            return None
        return Reuse(build=self.build, run_id=self.run_id, stages=self.passed, since=self.since)

    @property
    def unresolved(self) -> tuple[UnresolvedFailure, ...]:
        """Returns the tests and stages that have failed here. One that then passes is flaky."""
        older = (
            UnresolvedFailure(digest=name_digest(name), name=name, url=url)
            for name, url in self.failing.items()
        )
        return (*self.failures, *older)

    def with_unresolved(self, failures: tuple[UnresolvedFailure, ...]) -> Self:
        return self.replace(failing={}, failures=failures)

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
        """Returns the results with a finished build taken in. A stage's newest outcome counts.

        `stages` says whether each stage passed, `pattern` is the pipeline's `reusable_stages`, and `since` is
        when the oldest build that these passes rest on was started.
        """
        if rank < self.rank:
            # A newer run has been taken in already, so this build's passes may be out of date.
            return self.without_failed(stages)
        kept = [name for name in self.passed if name not in stages]
        added = [name for name, has_passed in stages.items() if has_passed]
        passed = reusable_names([*kept, *added], pattern)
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
        """Returns the results with a build's failures taken in, but none of its passes."""
        return self.replace(passed=tuple(name for name in self.passed if stages.get(name, True)))

    def cleared(self, rank: Rank) -> Self:
        """Returns the results with no passes, as after a build whose unread stages may have failed."""
        return self.replace(rank=max(rank, self.rank), build=None, passed=(), enclosing=())
