"""Keeps the repository's history of failures, and labels a report from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bellpull.aws.store import Store
from bellpull.records.failure_history import FailureHistory, FailureOccurrence, Flake
from bellpull.records.report import FailedStage, FailedTest, Label, Report
from bellpull.records.stage_results import StageResults

from .reading import BuildReader

#: How many failures of one commit are watched for a later pass.
MAX_WATCHED = 120


def tests_among(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.removeprefix("test:") for name in names if name.startswith("test:"))


@dataclass
class FlakeTracker:
    """Names are `test:NAME` and `stage:NAME`. Every write can be repeated without counting twice."""

    store: Store
    reader: BuildReader
    #: What earlier builds of this commit showed.
    ledger: StageResults
    here: FailureOccurrence

    def note_flakes(self, report: Report, passed: set[str]) -> dict[str, str]:
        """Flaky is: failed and passed on one commit, in either order. Returns what is failing there now."""
        url, failed, earlier = self.here.url, _failures(report), self.ledger.failing
        passed = passed - set(failed)
        for name in sorted(passed & earlier.keys()):
            self._note_flake(name, earlier[name], url)
        for name in report.retried_tests:
            self._note_flake(f"test:{name}", report.rerun_url or url, url)
        if self.ledger.build:
            for name in sorted(self._passed_before(self.ledger.build, set(failed) - earlier.keys())):
                self._note_flake(name, url, self.reader.link(self.ledger.build))
        failing = dict.fromkeys(failed, url) | {name: earlier[name] for name in earlier if name not in passed}
        return dict(list(failing.items())[:MAX_WATCHED])

    def labelled(self, report: Report, explained: set[str]) -> Report:
        """A stage that a failed test accounts for gets no label: the test's says more."""
        on_base = self.reader.failing_on_base() if _failures(report) else {}

        def label(name: str, given: Label | None) -> Label:
            if given:
                return given
            history = self._update(name, lambda history: history.with_failure(self.here))
            return history.label(self.here, on_base.get(name))

        def stage(one: FailedStage) -> FailedStage:
            found = label(f"stage:{one.name}", one.label)
            return one if one.name in explained else one.replace(label=found)

        def test(one: FailedTest) -> FailedTest:
            return one.replace(label=label(f"test:{one.name}", one.label))

        return report.replace(
            failed_stages=tuple(map(stage, report.failed_stages)),
            groups=tuple(group.replace(tests=tuple(map(test, group.tests))) for group in report.groups),
        )

    def _passed_before(self, build: int, names: set[str]) -> set[str]:
        """Passed tests are too many to store, so the earlier build's report is read again."""
        tests = self.reader.passed_in(build, tests_among(names)) if tests_among(names) else ()
        return names & {
            *(f"test:{name}" for name in tests),
            *(f"stage:{name}" for name in self.ledger.passed),
        }

    def _note_flake(self, name: str, failed_url: str, passed_url: str) -> None:
        flake = Flake(at=self.here.at, failed_url=failed_url, passed_url=passed_url)
        self._update(name, lambda history: history.with_flake(flake))

    def _update(self, name: str, change: Callable[[FailureHistory], FailureHistory]) -> FailureHistory:
        return self.store.update(
            self.store.load(FailureHistory(repo_id=self.ledger.repo_id, name=name)), change
        )


def _failures(report: Report) -> list[str]:
    """Without those that are already put down to the infrastructure."""
    stages = [f"stage:{stage.name}" for stage in report.failed_stages if not stage.label]
    tests = (test for group in report.groups for test in group.tests)
    return stages + [f"test:{test.name}" for test in tests if not test.label]
