"""What the stages of a finished build prove. When in doubt, a stage has not passed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile

from bellpull.config.patterns import Patterns
from bellpull.records.build_facts import BuildFacts, RunFacts
from bellpull.records.observations import Stage, StageState
from bellpull.records.run import Run
from bellpull.rules.hidden_tests import stages_that_may_have_run_failed_tests

#: The default of `reusable_stages`. It matches every name, so it vouches for none.
_ANY_STAGE = ".*"


@dataclass(frozen=True)
class BuildStages:
    """The stages of a run's own build, or of one of its children."""

    result: str | None
    stages: Sequence[Stage]
    #: Whether any stage of the build may start other builds, besides those in `starting_stages`.
    starts_builds: bool = False
    #: Whether every build that it started has succeeded.
    children_passed: bool = True
    #: The stages that started builds, each with whether all of those succeeded. It is None unless Jenkins
    #: tells the stage of every child.
    starting_stages: Mapping[str, bool] | None = None
    #: Whether it asked for a child that was not found.
    lacks_a_child: bool = False
    #: Whether it is the run's own build or its job is in `child_jobs`. Any other job may give the name of
    #: one of the pipeline's stages to quite different work.
    is_declared: bool = True
    #: The stages that may have run a test which failed, whatever their state.
    names_with_failed_tests: frozenset[str] = frozenset()

    @property
    def names(self) -> set[str]:
        return {stage.name for stage in self.stages}

    @property
    def enclosing_names(self) -> set[str]:
        """Returns the stages that may hide others: nested ones in a flat list, or those of a child build."""
        if self.starts_builds or any(stage.flat for stage in self.stages):
            return self.names
        return set(self.starting_stages or ())

    @property
    def may_hide_a_failure(self) -> bool:
        """Whether any stage that reads as passed may hold one that did not pass."""
        if any(stage.flat for stage in self.stages) and self.result != "SUCCESS":
            return True
        # A stage need not wait for the build that it starts, nor fail with it.
        return not self.children_passed and self.starting_stages is None

    @property
    def skipped_after_a_failure(self) -> bool:
        """Whether a failure may have kept a later stage from running. A flat list shows it as failed."""
        if self.result == "SUCCESS":
            return False
        from_the_failure = list(dropwhile(lambda stage: stage.state in ("passed", "skipped"), self.stages))
        later = from_the_failure[1:]
        return any(stage.state == "skipped" or (stage.flat and stage.state == "failed") for stage in later)

    @property
    def doubtful_names(self) -> set[str]:
        if self.may_hide_a_failure:
            return self.names
        return {name for name, has_passed in (self.starting_stages or {}).items() if not has_passed}


@dataclass(frozen=True)
class ProvenStages:
    """Which stages a run has shown to pass, and which it has shown not to."""

    #: Whether each name passed. A name of which the build says nothing is left out.
    passed: dict[str, bool] = field(default_factory=dict)
    #: The names that may hold other stages.
    enclosing: frozenset[str] = frozenset()

    @property
    def passed_names(self) -> list[str]:
        return [name for name, has_passed in self.passed.items() if has_passed]


def stages_proven_by(facts: RunFacts, run: Run, partial: bool) -> ProvenStages | None:
    """Returns what the run's builds prove, or None if some stages are unknown or none can be trusted."""
    if facts.gaps & {"stages", "children"}:
        return None
    if not run.build or run.build.result is None:
        return None
    if run.plan.verify_commit and run.sha not in run.build.revisions:
        return None
    passed_urls = {build.url for build in facts.builds if build.result == "SUCCESS"}
    builds = [_build_stages(build, facts, passed_urls, bool(run.plan.child_jobs)) for build in facts.builds]
    return proven_stages(builds, partial, run.plan.reusable_stages)


def _build_stages(
    build: BuildFacts, facts: RunFacts, passed_urls: set[str], has_child_jobs: bool
) -> BuildStages:
    """With `child_jobs`, a stage that started no build this time may start one in another run."""
    is_own = build is facts.own_build
    starting_stages = None
    if build.builds_by_stage is not None:
        starting_stages = {name: passed_urls.issuperset(urls) for name, urls in build.builds_by_stage.items()}
    return BuildStages(
        result=build.result,
        stages=build.stages,
        starts_builds=(is_own and has_child_jobs) or (bool(build.child_results) and starting_stages is None),
        children_passed=all(result == "SUCCESS" for result in build.child_results),
        starting_stages=starting_stages,
        lacks_a_child=build.lacks_a_child,
        is_declared=build.is_declared,
        names_with_failed_tests=stages_that_may_have_run_failed_tests(build, facts),
    )


def proven_stages(builds: Iterable[BuildStages], partial: bool, reusable_stages: str) -> ProvenStages:
    """Returns what these builds prove. The first of them is the run's own, and the rest are its children.

    A stage that may hold others counts only if they all ran and passed, or if the repository vouches for it
    by naming it in `reusable_stages`. Without that, too, a child that is not declared can only add doubt.
    """
    vouched_for = Patterns([] if reusable_stages == _ANY_STAGE else [reusable_stages])
    own, *children = builds
    stages = [stage for build in (own, *children) for stage in build.stages]

    doubtful = _unreached(children)
    doubtful |= {name for name in _maybe_not_started(own, children) if not vouched_for.match_whole(name)}
    doubtful |= {parent for stage in stages if stage.state != "passed" for parent in stage.parents}
    enclosing: set[str] = set()
    for build in (own, *children):
        names = {name for name in build.enclosing_names if not vouched_for.match_whole(name)}
        enclosing |= names
        doubtful |= (names & build.doubtful_names) | build.names_with_failed_tests

    declared = {name for build in (own, *children) if build.is_declared for name in build.names}
    passed = dict.fromkeys(sorted(doubtful), False)
    for name, reads_as_passed in passed_by_name(stages).items():
        if not reads_as_passed or name in doubtful:
            passed[name] = False
        elif partial and name in enclosing:
            continue  # A partial run may have left out what the stage holds.
        elif name in declared or vouched_for.match_whole(name):
            passed[name] = True
    return ProvenStages(passed, frozenset(enclosing))


def graph_view_would_help(facts: RunFacts, proven: ProvenStages | None) -> bool:
    """Returns whether Pipeline Graph View would have let a stage be reused, where Stage View lets none."""
    if proven is None or proven.passed_names:
        return False
    return any(found.stage.flat and found.stage.state == "passed" for found in facts.stages)


def _unreached(children: list[BuildStages]) -> set[str]:
    """Returns the stages that one child lacks because it ended early, and that a child like it has."""
    names_by_child = [child.names for child in children]
    failed = (child for child in children if child.result != "SUCCESS")
    return {name for child in failed for name in unreached_names(child.names, names_by_child)}


def _maybe_not_started(own: BuildStages, children: list[BuildStages]) -> set[str]:
    """Returns the stages that one more child may have had, if it never started.

    Every child's names are in doubt if there is a sign of such a child, or after an early end such as an
    abort. It may also leave no trace, so after a failure the names that several children share are in doubt.
    """
    counts = Counter(name for child in children for name in child.names)
    parents = [own, *(child for child in children if child.starts_builds or child.starting_stages)]
    if any(build.lacks_a_child for build in (own, *children)):
        return set(counts)
    if any(parent.skipped_after_a_failure for parent in parents):
        return set(counts)
    if own.result in ("SUCCESS", "UNSTABLE"):
        return set()
    if own.result == "FAILURE":
        return {name for name, count in counts.items() if count > 1}
    return set(counts)


def passed_by_name(stages: Iterable[Stage]) -> dict[str, bool]:
    """Returns whether each stage passed, by name. A name that was only ever skipped is left out.

    A name that occurs several times has passed only if it passed every time.
    """
    states_by_name: dict[str, set[StageState]] = {}
    for stage in stages:
        states_by_name.setdefault(stage.name, set()).add(stage.state)
    return {name: states == {"passed"} for name, states in states_by_name.items() if states != {"skipped"}}


def unreached_names(reached: set[str], others: Iterable[set[str]]) -> set[str]:
    """Returns the stages that a parallel branch, or a child build, may have missed because it ended early.

    `reached` has the names of its own stages, and `others` those of each sibling. Siblings that are alike, as
    matrix cells are, share stage names. One that reached no stage at all, as when it got no agent, may be
    like any other.
    """
    alike = (names for names in others if not reached or names & reached)
    return set().union(*alike) - reached
