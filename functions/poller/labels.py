"""Keeps the repository's history of failures, and labels a report from it."""

from collections.abc import Callable
from dataclasses import dataclass

from bellpull.runs.history import Failure, Flake, History
from bellpull.runs.report import FailedStage, FailedTest, Label, Report
from bellpull.store import Store

#: How many failures of one commit are watched for a later pass.
MAX_WATCHED = 120


@dataclass
class Historian:
    """Names are `test:NAME` and `stage:NAME`. Every write can be repeated without counting twice."""

    store: Store
    repo_id: int
    here: Failure

    def note_flake(self, name: str, failed_url: str, passed_url: str) -> None:
        flake = Flake(at=self.here.at, failed_url=failed_url, passed_url=passed_url)
        self._update(name, lambda history: history.with_flake(flake))

    def labelled(self, report: Report, explained: set[str], on_base: dict[str, str]) -> Report:
        """A stage that a failed test accounts for gets no label: the test's says more."""

        def label(name: str, given: Label | None) -> Label:
            if given:
                return given
            history = self._update(name, lambda history: history.with_failure(self.here))
            return history.label(self.here, on_base.get(name))

        def stage(one: FailedStage) -> FailedStage:
            found = label(f"stage:{one.name}", one.label)
            return one if one.name in explained else one.but(label=found)

        def test(one: FailedTest) -> FailedTest:
            return one.but(label=label(f"test:{one.name}", one.label))

        return report.but(
            failed_stages=tuple(map(stage, report.failed_stages)),
            groups=tuple(group.but(tests=tuple(map(test, group.tests))) for group in report.groups),
        )

    def _update(self, name: str, change: Callable[[History], History]) -> History:
        return self.store.update(self.store.load(History(repo_id=self.repo_id, name=name)), change)


def failure_names(report: Report) -> list[str]:
    """Without those that are already put down to the infrastructure."""
    stages = [f"stage:{stage.name}" for stage in report.failed_stages if not stage.label]
    return stages + [f"test:{test.name}" for group in report.groups for test in group.tests if not test.label]
