"""What the stages of a finished build prove. When in doubt, a stage has not passed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bellpull.patterns import Patterns
from bellpull.runs.reuse import Stage, outcomes

#: The default of `reusable_stages`. It matches every name, so it vouches for none.
_ANY_STAGE = ".*"


@dataclass(frozen=True)
class BuildStages:
    """The stages of a run's own build, or of one of its children."""

    result: str | None
    stages: Sequence[Stage]
    #: The results of the builds that it started.
    child_results: Sequence[str | None] = ()

    @property
    def may_enclose(self) -> bool:
        """Whether a stage may hold others unseen: nested ones in a flat list, or those of a child build."""
        return bool(self.child_results) or any(stage.flat for stage in self.stages)

    @property
    def may_hide_a_failure(self) -> bool:
        """Whether a stage that reads as passed may hold one that did not pass."""
        if any(stage.flat for stage in self.stages) and self.result != "SUCCESS":
            return True
        # A stage need not wait for the build that it starts, nor fail with it.
        bad_children = sum(result != "SUCCESS" for result in self.child_results)
        return bad_children > sum(stage.state not in ("passed", "skipped") for stage in self.stages)


@dataclass(frozen=True)
class StageResults:
    #: Whether each name passed. A name of which the build says nothing is left out.
    passed: dict[str, bool] = field(default_factory=dict)
    #: The names that may hold other stages.
    enclosing: frozenset[str] = frozenset()


def stage_results(builds: Iterable[BuildStages], partial: bool, reusable_stages: str) -> StageResults:
    """A stage that may hold others counts only if they all ran and passed, or `reusable_stages` names it."""
    vouched = Patterns([] if reusable_stages == _ANY_STAGE else [reusable_stages])
    stages: list[Stage] = []
    enclosing: set[str] = set()
    suspect: set[str] = set()
    for build in builds:
        stages += build.stages
        if build.may_enclose:
            names = {stage.name for stage in build.stages if not vouched.match_whole(stage.name)}
            enclosing |= names
            suspect |= names if build.may_hide_a_failure else set()

    passed = {}
    for name, outcome in outcomes(stages).items():
        if not outcome or name in suspect:
            passed[name] = False
        elif not (partial and name in enclosing):  # A partial run may have left out what the stage holds.
            passed[name] = True
    return StageResults(passed, frozenset(enclosing))
