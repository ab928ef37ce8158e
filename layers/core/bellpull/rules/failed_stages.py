"""Which of a run's stages failed by themselves, and whose logs are worth reading."""

import re
from collections import defaultdict
from functools import cached_property

from bellpull.records.build_facts import (
    POST_ACTIONS,
    BuildFacts,
    JUnitFailure,
    RunFacts,
    StageInBuild,
    StageKey,
)

#: How Jenkins ends a step that it interrupts, as `failFast` does to the other branches after one has failed.
_INTERRUPTION = "Sending interrupt signal to process"
_TERMINATION = "script returned exit code 143"
_TIMEOUT = re.compile("Timeout has been exceeded|due to timeout")
_ENDING_CHARACTERS = 2000
#: The stages that Declarative Pipeline adds by itself. Graph View shows them without the prefix.
_ADDED_STAGE = re.compile("(Declarative: )?(Post Actions|Checkout SCM|Agent Setup|Tool Install)")


class FailedStages:
    """The failed stages among some facts. It can tell more of them apart once their logs are there."""

    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts

    @cached_property
    def all(self) -> list[StageInBuild]:
        """The stages that failed or hung, but for those that only show another's failure."""
        stopped = {found.key for found in self.stopped}
        return [found for found in self._that_ended_badly if found.key not in stopped]

    @cached_property
    def stopped(self) -> list[StageInBuild]:
        """The stages that Jenkins stopped after another had failed."""
        stopped = list(filter(self._was_stopped, self._that_ended_badly))
        return stopped if len(stopped) < len(self._that_ended_badly) else []

    @cached_property
    def culprits(self) -> list[StageInBuild]:
        """The stages in which the failure most likely began. One whose process was terminated comes last."""
        return sorted(self._origins(self.all), key=lambda failed: _TERMINATION in self._ending(failed))

    @cached_property
    def by_interest(self) -> list[StageInBuild]:
        """Every stage whose log may matter, beginning with the culprits that no failed test accounts for."""
        stages = {found.key: found for found in (*self.culprits, *self.all)}.values()
        return [*sorted(stages, key=self.holds_a_failed_test), *self.stopped]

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

    def console_to_read(self) -> BuildFacts | None:
        """Returns the build whose console may explain the failure, or None if something else does."""
        facts, own = self._facts, self._facts.own_build
        if own.result is None or facts.is_gone:
            return None
        if self._may_have_failed_outside_its_stages():
            return own
        if facts.failed_tests or any(map(self._has_a_telling_log, self.all)):
            return None
        return self.culprits[0].build if self.culprits else own

    def only_waited(self, failed: StageInBuild) -> bool:
        """Returns whether the stage failed only because a child did."""
        return _only_waited(failed, self._failed_children_of_all)

    def holds_a_failed_test(self, failed: StageInBuild) -> bool:
        return failed.key in self._holder_keys

    def around(self, build: BuildFacts, test: JUnitFailure) -> StageInBuild | None:
        """Returns the innermost failed stage around one of the build's tests."""
        return next(iter(self._holders(build.url, test.stages)), None)

    @cached_property
    def _that_ended_badly(self) -> list[StageInBuild]:
        """The stages that read as failed or unstable, and then those that were aborted."""
        facts = self._facts
        failed = [
            found
            for found in facts.stages
            if found.stage.state == "failed"
            # The rerun stage is unstable on purpose.
            or (found.stage.state == "unstable" and found.stage.name != facts.rerun_stage)
        ]
        aborted = [found for found in facts.stages if found.stage.state == "aborted"]
        return self._without_skipped([*failed, *self._failed_whole_builds(), *aborted])

    def _without_skipped(self, stages: list[StageInBuild]) -> list[StageInBuild]:
        """Stage View gives a stage that was skipped after a failure that failure's state and error."""
        logs, ran, endings = self._facts.stage_logs, [], set()
        for found in stages:
            stage = found.stage
            ending = (found.build.url, stage.state, stage.error)
            is_repeat = stage.flat and ending in endings and (bool(stage.error) or stage.state == "aborted")
            printed_nothing = found.key in logs and logs[found.key] == stage.error
            if not (is_repeat and (printed_nothing or stage.id in found.build.idle_stage_ids)):
                ran.append(found)
            endings.add(ending)
        return ran

    def _was_stopped(self, found: StageInBuild) -> bool:
        """Returns whether the stage was interrupted, other than by a time limit."""
        ending = self._ending(found)
        if found.is_whole_build or _TIMEOUT.search(ending):
            return False
        if found.stage.state == "aborted":
            return not self._facts.was_cut_short
        return _INTERRUPTION in ending

    def _ending(self, found: StageInBuild) -> str:
        return (self._facts.stage_logs.get(found.key) or "")[-_ENDING_CHARACTERS:]

    def _has_a_telling_log(self, failed: StageInBuild) -> bool:
        # `post` also runs after an error outside any stage, and then often fails for lack of an agent.
        if failed.stage.name in POST_ACTIONS or self._was_stopped(failed):
            return False
        return bool(self._ending(failed))

    def _failed_whole_builds(self) -> list[StageInBuild]:
        """Returns the children that failed, with no stage, cell or phase of their own to show where.

        An aborted child counts only if none failed, since a parent often aborts the others after one failure.
        """
        facts = self._facts
        failures = {"FAILURE", "UNSTABLE"}
        leaves = (child for child in facts.children if not child.child_results)
        if facts.was_cut_short or not any(child.result in failures for child in leaves):
            failures.add("ABORTED")

        def is_explained(child: BuildFacts) -> bool:
            has_failed_stage = any(stage.state in ("failed", "unstable", "aborted") for stage in child.stages)
            may_have_failed_itself = not child.only_runs_children and child.result != "ABORTED"
            if has_failed_stage or may_have_failed_itself:
                return has_failed_stage
            return not failures.isdisjoint(child.child_results)

        failed = (child for child in facts.children if child.result in failures)
        return [StageInBuild.whole(child) for child in failed if not is_explained(child)]

    def _may_have_failed_outside_its_stages(self) -> bool:
        """Returns whether the run's own build may have a failure that no stage, test or child shows."""
        own = self._facts.own_build
        states = {failed.stage.state for failed in self.all if failed.build is own}
        if own.only_runs_children:
            return False
        if own.failed_tests or states == {"unstable"}:
            # Tests and unstable stages only make a build unstable.
            return own.result == "FAILURE" and "failed" not in states
        return bool(own.child_results) and not states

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
    def _failed_children_of_all(self) -> set[str]:
        return self._failed_children(self.all)

    @cached_property
    def _holder_keys(self) -> set[StageKey]:
        builds = self._facts.builds
        places = {(build.url, test.stages or test.cells) for build in builds for test in build.failed_tests}
        return {holder.key for url, names in places for holder in self._holders(url, names)}

    def _holders(self, build_url: str, names: tuple[str, ...]) -> list[StageInBuild]:
        """Returns the failed stages or cells that a test in this build's report names as being around it.

        If several failed stages fit one of the names, the test is in none of them.
        """
        holders = []
        for name in names:
            namesakes = self._by_name.get(name, [])
            holders += [failed for failed in namesakes if failed.is_whole_build]
            stages = [
                failed for failed in namesakes if failed.build.url == build_url and not failed.is_whole_build
            ]
            if len(stages) > 1:
                stages = [
                    failed for failed in stages if all(parent in names for parent in failed.stage.parents)
                ]
            holders += stages if len(stages) == 1 else []
        return holders

    @cached_property
    def _by_name(self) -> dict[str, list[StageInBuild]]:
        by_name = defaultdict(list)
        for failed in self.all:
            by_name[failed.stage.name].append(failed)
        return by_name


def _only_waited(failed: StageInBuild, failed_children: set[str]) -> bool:
    return not failed_children.isdisjoint(failed.build.awaited_by_stage.get(failed.stage.id, ()))
