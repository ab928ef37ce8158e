"""What the stages of a finished build prove. When in doubt, a stage has not passed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bellpull.config.patterns import Patterns
from bellpull.records.observations import Stage
from bellpull.rules.reuse import outcomes, unreached_names

#: The default of `reusable_stages`. It matches every name, so it vouches for none.
_ANY_STAGE = ".*"


@dataclass(frozen=True)
class BuildStages:
    """The stages of a run's own build, or of one of its children."""

    result: str | None
    stages: Sequence[Stage]
    #: It started other builds, or could have.
    starts_builds: bool = False
    children_passed: bool = True

    @property
    def names(self) -> set[str]:
        return {stage.name for stage in self.stages}

    @property
    def may_enclose(self) -> bool:
        """Whether a stage may hold others unseen: nested ones in a flat list, or those of a child build."""
        return self.starts_builds or any(stage.flat for stage in self.stages)

    @property
    def may_hide_a_failure(self) -> bool:
        """Whether a stage that reads as passed may hold one that did not pass."""
        if any(stage.flat for stage in self.stages) and self.result != "SUCCESS":
            return True
        # A stage need not wait for the build that it starts, nor fail with it.
        return not self.children_passed


@dataclass(frozen=True)
class ProvenStages:
    #: Whether each name passed. A name of which the build says nothing is left out.
    passed: dict[str, bool] = field(default_factory=dict)
    #: The names that may hold other stages.
    enclosing: frozenset[str] = frozenset()


def proven_stages(builds: Iterable[BuildStages], partial: bool, reusable_stages: str) -> ProvenStages:
    """`builds` begins with the run's own.

    A stage that may hold others counts only if they all ran and passed, or `reusable_stages` names it.
    """
    vouched = Patterns([] if reusable_stages == _ANY_STAGE else [reusable_stages])
    builds = list(builds)
    stages = [stage for build in builds for stage in build.stages]
    enclosing: set[str] = set()
    suspect = _unreached(builds[1:])
    suspect |= {name for name in _maybe_not_started(builds) if not vouched.match_whole(name)}
    suspect |= {parent for stage in stages if stage.state != "passed" for parent in stage.parents}
    for build in builds:
        if build.may_enclose:
            names = {name for name in build.names if not vouched.match_whole(name)}
            enclosing |= names
            suspect |= names if build.may_hide_a_failure else set()

    passed = dict.fromkeys(sorted(suspect), False)
    for name, outcome in outcomes(stages).items():
        if not outcome or name in suspect:
            passed[name] = False
        elif not (partial and name in enclosing):  # A partial run may have left out what the stage holds.
            passed[name] = True
    return ProvenStages(passed, frozenset(enclosing))


def _unreached(children: list[BuildStages]) -> set[str]:
    """The stages that one child lacks because it ended early, and that a child like it has."""
    names = [child.names for child in children]
    failed = (child for child in children if child.result != "SUCCESS")
    return {name for child in failed for name in unreached_names(child.names, names)}


def _maybe_not_started(builds: list[BuildStages]) -> set[str]:
    """The stages that one more child may have had, whose queue item was cancelled and left no trace."""
    own, *children = builds
    counts = Counter(name for child in children for name in child.names)
    if own.result in ("SUCCESS", "UNSTABLE"):
        return set()
    if own.result == "FAILURE":
        return {name for name, count in counts.items() if count > 1}
    return set(counts)
