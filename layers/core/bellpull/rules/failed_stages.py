"""Which of a run's stages failed by themselves, what to call them, and whose logs are worth reading."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from bellpull.records.build_facts import BuildFacts, JUnitFailure, RunFacts, StageInBuild, StageKey

MAX_LOGS = 6
#: A log may show that its stage did not fail by itself. At most this many are read in search of one that did.
_MAX_LOGS_TRIED = 60
#: How Jenkins ends a step that it interrupts, as `failFast` does to the other branches after one has failed.
_INTERRUPTION = re.compile("Sending interrupt signal to process|script returned exit code 143")
_TIMEOUT = re.compile("Timeout has been exceeded|due to timeout")
_INTERRUPTION_CHARACTERS = 2000
_INTERRUPTED_LOG_CHARACTERS = 20_000
#: The stages that Declarative Pipeline adds by itself. Graph View shows them without the prefix.
_POST_ACTIONS = ("Declarative: Post Actions", "Post Actions")
_ADDED_STAGE = re.compile("(Declarative: )?(Post Actions|Checkout SCM|Agent Setup|Tool Install)")


class FailedStages:
    """The failed stages among some facts. It can tell more of them apart as their logs are added."""

    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts

    @cached_property
    def all(self) -> list[StageInBuild]:
        """The stages that failed, but for those that only show another's failure."""
        interrupted = {failed.key for failed in self.interrupted}
        return [failed for failed in self._that_ran if failed.key not in interrupted]

    @cached_property
    def interrupted(self) -> list[StageInBuild]:
        """The stages that read as failed because they were stopped, after another stage or a test failed."""
        interrupted = [failed for failed in self._that_ran if self._shows_an_interruption(failed)]
        has_other_failure = len(interrupted) < len(self._that_ran) or bool(self._facts.failed_tests)
        return interrupted if has_other_failure else []

    @cached_property
    def culprits(self) -> list[StageInBuild]:
        """The stages in which the failure most likely began."""
        return self._origins(self.all)

    @property
    def names_to_rerun(self) -> tuple[str, ...]:
        """The culprits' names, for `--stage-list`. It cannot name a cell, a phase or an added stage."""
        culprits = self._origins([failed for failed in self.all if not failed.is_whole_build])
        names = (culprit.stage.name for culprit in culprits)
        return tuple(dict.fromkeys(name for name in names if not _ADDED_STAGE.fullmatch(name)))

    @property
    def stage_count(self) -> int:
        """How many stages there are in all. The rerun stage counts only if it failed."""
        facts = self._facts
        stages = (found.stage for found in facts.stages)
        count = sum(1 for stage in stages if stage.name != facts.rerun_stage or stage.state == "failed")
        whole_builds = {child.url for child in facts.children if child.is_a_single_step}
        return count + len(whole_builds | {failed.build.url for failed in self._failed_whole_builds()})

    def next_logs_to_read(self) -> list[StageInBuild]:
        """Returns the stages whose logs are worth reading next, the likely culprits first."""
        logs = self._facts.stage_logs
        by_key = {failed.key: failed for failed in (*self.culprits, *self.all)}
        wanted = [failed for failed in by_key.values() if not self.holds_a_failed_test(failed)]
        of_use = [
            failed for failed in wanted if failed.key in logs and not self._shows_an_interruption(failed)
        ]
        room = min(MAX_LOGS - len(of_use), _MAX_LOGS_TRIED - len(logs))
        return [failed for failed in wanted if failed.key not in logs][: max(room, 0)]

    def with_interrupted_logs_cut(self) -> RunFacts:
        """Returns the facts with each log that shows an interruption cut to its end, to save memory."""
        logs = dict(self._facts.stage_logs)
        for failed in self._that_ran:
            log = logs.get(failed.key)
            if log and len(log) > _INTERRUPTED_LOG_CHARACTERS and self._shows_an_interruption(failed):
                # The first line is cut short, and could hold half a secret.
                logs[failed.key] = log[-_INTERRUPTED_LOG_CHARACTERS:].partition("\n")[2]
        return replace(self._facts, stage_logs=logs)

    def console_to_read(self) -> BuildFacts | None:
        """Returns the build whose console must explain the failure, or None if something else does."""
        facts = self._facts
        if facts.own_build.result is None or facts.is_gone:
            return None
        if self._may_have_failed_beside_its_children():
            return facts.own_build
        # `post` also runs after an error outside any stage, and then often fails for lack of an agent.
        telling = (failed for failed in self.all if failed.stage.name not in _POST_ACTIONS)
        if facts.failed_tests or any(facts.stage_logs.get(failed.key) for failed in telling):
            return None
        return self.culprits[0].build if self.culprits else facts.own_build

    def only_waited(self, failed: StageInBuild) -> bool:
        """Returns whether the stage failed only because a child did."""
        return _only_waited(failed, self._failed_children(self.all))

    def holds_a_failed_test(self, failed: StageInBuild) -> bool:
        return any(self._holds(failed, url, places) for url, places in self._places_of_failed_tests)

    def around(self, build: BuildFacts, test: JUnitFailure) -> StageInBuild | None:
        """Returns the innermost failed stage around one of the build's tests."""
        holders = [failed for failed in self.all if self._holds(failed, build.url, test.stages)]
        return min(holders, key=lambda failed: test.stages.index(failed.stage.name), default=None)

    def name_of(self, failed: StageInBuild) -> str:
        """Returns the stage's name. If others have it too, that follows the cell or child that it is in."""
        return self._qualified_names.get(failed.key, failed.stage.name)

    @cached_property
    def _that_ran(self) -> list[StageInBuild]:
        """The stages that read as failed or unstable, and then those in which the build was aborted."""
        facts = self._facts
        failed = [
            found
            for found in facts.stages
            if found.stage.state == "failed"
            # The rerun stage is unstable on purpose.
            or (found.stage.state == "unstable" and found.stage.name != facts.rerun_stage)
        ]
        stopped = [found for found in facts.stages if found.stage.state == "aborted" and facts.was_cut_short]
        return self._without_skipped([*failed, *self._failed_whole_builds(), *stopped])

    def _without_skipped(self, stages: list[StageInBuild]) -> list[StageInBuild]:
        """Stage View gives a stage that was skipped after a failure that failure's state and error."""
        logs, ran, endings = self._facts.stage_logs, [], set()
        for found in stages:
            stage = found.stage
            ending = (found.build.url, stage.state, stage.error)
            is_repeat = stage.flat and ending in endings and (bool(stage.error) or stage.state == "aborted")
            printed_nothing = found.key in logs and logs[found.key] == stage.error
            if not (is_repeat and printed_nothing):
                ran.append(found)
            endings.add(ending)
        return ran

    def _shows_an_interruption(self, failed: StageInBuild) -> bool:
        ending = (self._facts.stage_logs.get(failed.key) or "")[-_INTERRUPTION_CHARACTERS:]
        return (
            failed.stage.state == "failed"
            and bool(_INTERRUPTION.search(ending))
            and not _TIMEOUT.search(ending)
        )

    def _failed_whole_builds(self) -> list[StageInBuild]:
        """Returns the children that failed, with no stage, cell or phase of their own to show where.

        An aborted child counts only if none failed, since a parent often aborts the others after one failure.
        """
        facts = self._facts
        failures = {"FAILURE", "UNSTABLE"}
        has_failed_child = any(
            child.result in failures for child in facts.children if not child.child_results
        )
        if facts.was_cut_short or not has_failed_child:
            failures.add("ABORTED")

        def is_explained(child: BuildFacts) -> bool:
            has_failed_stage = any(stage.state in ("failed", "unstable", "aborted") for stage in child.stages)
            may_have_failed_itself = not child.only_runs_children and child.result != "ABORTED"
            if has_failed_stage or may_have_failed_itself:
                return has_failed_stage
            return not failures.isdisjoint(child.child_results)

        failed = (child for child in facts.children if child.result in failures)
        return [StageInBuild.whole(child) for child in failed if not is_explained(child)]

    def _may_have_failed_beside_its_children(self) -> bool:
        """Returns whether the run's own build is a parent whose own failure would show nowhere else."""
        own = self._facts.own_build
        if not own.child_results or own.only_runs_children or own.failed_tests:
            return False
        return not any(failed.build is own for failed in self.all)

    def _origins(self, stages: list[StageInBuild]) -> list[StageInBuild]:
        """Returns those of these stages in which the failure most likely began.

        Where Jenkins does not tell which stage started which child, every failed stage of the run's own build
        most likely only waited. That guess is good enough for a suggestion, but not for a retry.
        """
        own, failed_children = self._facts.own_build, self._failed_children(stages)
        origins = [failed for failed in stages if not _only_waited(failed, failed_children)]
        if failed_children and own.builds_by_stage is None and not own.awaited_by_stage:
            return [failed for failed in origins if failed.build is not own]
        return origins

    def _failed_children(self, stages: list[StageInBuild]) -> set[str]:
        """Returns the addresses of the children with these stages. An abort is seldom the cause."""
        builds = (failed.build for failed in stages if failed.build is not self._facts.own_build)
        return {build.url for build in builds if build.result != "ABORTED"}

    @cached_property
    def _places_of_failed_tests(self) -> set[tuple[str, tuple[str, ...]]]:
        """Each is a build's address, with the names of the stages or cells around a test in its report."""
        builds = self._facts.builds
        return {(build.url, test.stages or test.cells) for build in builds for test in build.failed_tests}

    def _holds(self, failed: StageInBuild, build_url: str, places: tuple[str, ...]) -> bool:
        """A test names the stages around it. If several failed stages fit those names, it is in none."""
        if failed.stage.name not in places:
            return False
        if failed.is_whole_build:
            return True
        namesakes = [
            other
            for other in self.all
            if (other.build.url, other.stage.name) == (build_url, failed.stage.name)
        ]
        if len(namesakes) > 1:
            namesakes = [other for other in namesakes if set(other.stage.parents) <= set(places)]
        return [other.key for other in namesakes] == [failed.key]

    @cached_property
    def _qualified_names(self) -> dict[StageKey, str]:
        paths_by_name: dict[str, dict[StageKey, tuple[str, ...]]] = defaultdict(dict)
        for found in self._facts.stages:
            child = () if found.build is self._facts.own_build else (found.build.name,)
            paths_by_name[found.stage.name][found.key] = (*child, *found.stage.parents)
        names: dict[StageKey, str] = {}
        for name, paths in paths_by_name.items():
            names |= dict(zip(paths, _told_apart(name, list(paths.values())), strict=True))
        return names


def _only_waited(failed: StageInBuild, failed_children: set[str]) -> bool:
    return not failed_children.isdisjoint(failed.build.awaited_by_stage.get(failed.stage.id, ()))


def _told_apart(name: str, paths: list[tuple[str, ...]]) -> list[str]:
    """Returns a name for each stage of this name, given what encloses each. Equal ones are numbered."""
    common = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))
    names = [" / ".join([*path[common:], name]) for path in paths]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]
