"""Writes a run's failures and flakes to the repository's history, and gets their labels from it."""

from collections.abc import Callable
from dataclasses import dataclass

from bellpull.aws.store import Store
from bellpull.jenkins.build_reader import BuildReader
from bellpull.records.failure_history import FailureHistory, FailureOccurrence, Flake
from bellpull.records.report import Label
from bellpull.records.stage_results import StageResults
from bellpull.rules.flakes import HistoryEntries, label_from_history, name_of_stage, name_of_test, tests_among


@dataclass(frozen=True)
class FlakeTracker:
    """Updates the history for one build. Every write can be repeated without counting twice."""

    store: Store
    reader: BuildReader
    #: What earlier builds of this commit showed.
    earlier: StageResults
    #: The time, pull request, commit and address of this build.
    occurrence: FailureOccurrence

    def record_flakes(self, entries: HistoryEntries) -> None:
        """Records each test and stage that has both failed and passed on this commit, in either order."""
        this_build, failed_earlier = self.occurrence.url, self.earlier.failing
        for name in sorted(entries.passed.intersection(failed_earlier)):
            self._record_flake(name, failed_url=failed_earlier[name], passed_url=this_build)
        for name in entries.retried:
            self._record_flake(name, failed_url=entries.rerun_url or this_build, passed_url=this_build)
        if self.earlier.build:
            newly_failed = set(entries.failed).difference(failed_earlier)
            for name in sorted(self._passed_earlier(self.earlier.build, newly_failed)):
                earlier_build = self.reader.link(self.earlier.build)
                self._record_flake(name, failed_url=this_build, passed_url=earlier_build)

    def record_failures(self, entries: HistoryEntries) -> dict[str, Label]:
        """Records each failure, and returns the label that its history gives it."""
        if not entries.failed:
            return {}
        on_base_branch = self.reader.failures_on_base_branch()
        labels = {}
        for name in entries.failed:
            history = self._update(name, lambda history: history.with_failure(self.occurrence))
            labels[name] = label_from_history(history, self.occurrence, on_base_branch.get(name))
        return labels

    def _passed_earlier(self, earlier_build: int, names: set[str]) -> set[str]:
        """Returns those of these names that passed earlier on this commit.

        Passed tests are too many to store, so the earlier build's test report is read again.
        """
        passed = set(map(name_of_stage, self.earlier.passed))
        if tests := tests_among(names):
            passed.update(map(name_of_test, self.reader.tests_passed_in(earlier_build, tests)))
        return names & passed

    def _record_flake(self, name: str, failed_url: str, passed_url: str) -> None:
        flake = Flake(at=self.occurrence.at, failed_url=failed_url, passed_url=passed_url)
        self._update(name, lambda history: history.with_flake(flake))

    def _update(self, name: str, update: Callable[[FailureHistory], FailureHistory]) -> FailureHistory:
        history = self.store.load(FailureHistory(repo_id=self.earlier.repo_id, name=name))
        return self.store.update(history, update)
