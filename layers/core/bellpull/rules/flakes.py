"""Classifies a failure as flaky, failing elsewhere or new, and decides what enters its history.

The history knows a failure as `test:NAME` or `stage:NAME`. A failure is flaky if it both failed and passed
on one commit, in either order.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bellpull.records.base import HOUR
from bellpull.records.build_facts import RunFacts
from bellpull.records.failure_history import FailureHistory, FailureOccurrence
from bellpull.records.report import FailedStage, FailedTest, Label, Report

#: How long a flake makes later failures count as flaky.
FLAKY_FOR = 30 * 24 * HOUR
#: How long a failure in one pull request counts as evidence for another.
ELSEWHERE_FOR = 3 * 24 * HOUR
_MAX_EVIDENCE = 2
#: How many failures of one commit are remembered, in order to notice when one of them passes.
MAX_STILL_FAILING = 120
_TEST_PREFIX = "test:"


def name_of_test(test: str) -> str:
    """Returns the name under which the history knows a test."""
    return f"{_TEST_PREFIX}{test}"


def name_of_stage(stage: str) -> str:
    """Returns the name under which the history knows a stage."""
    return f"stage:{stage}"


def tests_among(names: Iterable[str]) -> frozenset[str]:
    """Returns the tests among these names from the history, as a test report would name them."""
    return frozenset(name.removeprefix(_TEST_PREFIX) for name in names if name.startswith(_TEST_PREFIX))


@dataclass(frozen=True)
class HistoryEntries:
    """What one run adds to the history, under the history's names."""

    failed: tuple[str, ...]
    passed: frozenset[str]
    #: The tests that passed on a retry within the build, and the page that shows their failures.
    retried: tuple[str, ...]
    rerun_url: str | None


def history_entries(report: Report, facts: RunFacts, passed_stages: Iterable[str]) -> HistoryEntries:
    """Returns what the run adds to the history, which leaves out the infrastructure's failures.

    Failures are taken from the rendered report, because the history is stored and shown too. So it gains
    only those that the report lists, under their redacted and clipped names. Passes keep Jenkins's names,
    so a failure whose name was redacted or clipped is never matched with a pass in another build.
    """
    tests = (test for group in report.groups for test in group.tests)
    failed = [name_of_stage(stage.name) for stage in report.failed_stages if not stage.label]
    failed += [name_of_test(test.name) for test in tests if not test.label]
    passed = {name_of_test(test) for build in facts.builds for test in build.recovered_tests}
    passed |= {name_of_stage(stage) for stage in passed_stages}
    return HistoryEntries(
        failed=tuple(failed),
        passed=frozenset(passed).difference(failed),
        retried=tuple(map(name_of_test, report.retried_tests)),
        rerun_url=report.rerun_url,
    )


def passed_whole_builds(facts: RunFacts) -> set[str]:
    """Returns the names of the cells and other children without stages that passed every time."""
    names = {child.name for child in facts.children if child.is_a_single_step}
    return names - {child.name for child in facts.children if child.result != "SUCCESS"}


def still_failing(earlier: Mapping[str, str], entries: HistoryEntries, build_url: str) -> dict[str, str]:
    """Returns what fails on the commit after this build, each with the first build in which it failed."""
    unresolved = {name: url for name, url in earlier.items() if name not in entries.passed}
    failing = dict.fromkeys(entries.failed, build_url) | unresolved
    return dict(list(failing.items())[:MAX_STILL_FAILING])


def with_labels(report: Report, labels: Mapping[str, Label], explained_stages: Collection[str]) -> Report:
    """Returns the report with the history's labels on the failures that have none.

    A stage that a failed test explains gets no label, because the test's label says more.
    """

    def labelled_stage(stage: FailedStage) -> FailedStage:
        if stage.label or stage.name in explained_stages:
            return stage
        return stage.replace(label=labels[name_of_stage(stage.name)])

    def labelled_test(test: FailedTest) -> FailedTest:
        return test if test.label else test.replace(label=labels[name_of_test(test.name)])

    return report.replace(
        failed_stages=tuple(map(labelled_stage, report.failed_stages)),
        groups=tuple(group.replace(tests=tuple(map(labelled_test, group.tests))) for group in report.groups),
    )


def label_from_history(history: FailureHistory, failure: FailureOccurrence, base_build: str | None) -> Label:
    """Returns whether the failure is flaky, also occurs elsewhere, or is new, with the evidence.

    `base_build` is the address of a build of the base branch that has the same failure.
    """
    if history.flakes and history.flakes[-1].at > failure.at - FLAKY_FOR:
        flake = history.flakes[-1]
        return Label(kind="flaky", evidence=(("failed", flake.failed_url), ("passed", flake.passed_url)))
    evidence = [("base branch", base_build)] if base_build else []
    elsewhere = (other for other in reversed(history.failures) if _is_elsewhere(other, failure))
    evidence += [(f"PR {other.pull}", other.url) for other in elsewhere]
    if not evidence:
        return Label(kind="new")
    return Label(kind="elsewhere", evidence=tuple(evidence[:_MAX_EVIDENCE]))


def _is_elsewhere(other: FailureOccurrence, failure: FailureOccurrence) -> bool:
    """Returns whether `other` is a recent failure of another commit, in another pull request."""
    in_another_pull = other.pull is not None and other.pull != failure.pull
    is_recent = other.at > failure.at - ELSEWHERE_FOR
    return in_another_pull and other.sha != failure.sha and is_recent
