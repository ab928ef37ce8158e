"""Classifies a failure as flaky, failing elsewhere or new, and decides what enters its history.

A failure is flaky if the same test or stage has failed with the same signature on some commit, and has also
passed on that commit, in either order.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass

from bellpull.records.base import HOUR
from bellpull.records.build_facts import Failure, RunFacts, history_name
from bellpull.records.failure_history import FailureHistory, FailureOccurrence, name_digest
from bellpull.records.report import Label, LabelKind
from bellpull.records.stage_results import UnresolvedFailure
from bellpull.rules.classification import Classification

#: How long a flake makes later failures count as flaky.
FLAKY_FOR = 30 * 24 * HOUR
#: How long a failure in one pull request counts as evidence for another.
ELSEWHERE_FOR = 3 * 24 * HOUR
_MAX_EVIDENCE = 2
#: How many failures of one commit are remembered, in order to notice when one of them passes.
MAX_STILL_FAILING = 120

Labels = Mapping[Failure, Label]


@dataclass(frozen=True)
class KnownTests:
    """Some tests that are known only by their digests. It can say whether a test's name is among them."""

    digests: frozenset[str]

    def __contains__(self, test: object) -> bool:
        return bool(self.digests) and name_digest(history_name("test", str(test))) in self.digests


def passed_digests(facts: RunFacts, passed_stages: Iterable[str] | None, partial: bool) -> set[str]:
    """Returns the digests of what passed in a run. `passed_stages` is None if its stages prove nothing."""
    names = {history_name("test", test) for build in facts.builds for test in build.recovered_tests}
    names -= {history_name("test", test.name) for test in facts.failed_tests}
    if passed_stages is not None:
        names |= {history_name("stage", stage) for stage in (*passed_stages, *_passed_whole_builds(facts))}
        if facts.own_build.result == "SUCCESS" and not partial:
            names |= {history_name("job", build.name) for build in facts.builds if build.result == "SUCCESS"}
    return set(map(name_digest, names))


def _passed_whole_builds(facts: RunFacts) -> set[str]:
    """Returns the names of the cells and other children without stages that passed every time."""
    names = {child.name for child in facts.children if child.is_a_single_step}
    return names - {child.name for child in facts.children if child.result != "SUCCESS"}


def resolved_by(
    passed: Set[str], earlier: Iterable[UnresolvedFailure], has_all_passed: bool
) -> list[UnresolvedFailure]:
    """Returns the earlier failures that have passed. `has_all_passed` says that a full run succeeded.

    A test that passes on one platform may still fail on another, so the place of its failure must pass too.
    """
    return [
        failure
        for failure in earlier
        if failure.digest in passed and (has_all_passed or failure.place is None or failure.place in passed)
    ]


def still_failing(
    earlier: Iterable[UnresolvedFailure], failed: Iterable[UnresolvedFailure]
) -> tuple[UnresolvedFailure, ...]:
    """Returns what fails on the commit after a build, each with the first build in which it failed so."""
    failures = {(failure.digest, failure.signature): failure for failure in (*failed, *earlier)}
    return tuple(failures.values())[:MAX_STILL_FAILING]


def label_from_history(history: FailureHistory, failure: FailureOccurrence, base_build: str | None) -> Label:
    """Returns whether the failure is flaky, also occurs elsewhere, or is new, with the evidence.

    `base_build` is the address of a build of the base branch that has the same failure.
    """
    flakes = [flake for flake in history.flakes if flake.signature == failure.signature]
    if flakes and flakes[-1].at > failure.at - FLAKY_FOR:
        return Label(
            kind="flaky", evidence=(("failed", flakes[-1].failed_url), ("passed", flakes[-1].passed_url))
        )
    evidence = [("base branch", base_build)] if base_build else []
    elsewhere = (other for other in reversed(history.failures) if _is_elsewhere(other, failure))
    evidence += [(f"PR {other.pull}", other.url) for other in elsewhere]
    if not evidence:
        return Label(kind="new")
    return Label(kind="elsewhere", evidence=tuple(evidence[:_MAX_EVIDENCE]))


def _is_elsewhere(other: FailureOccurrence, failure: FailureOccurrence) -> bool:
    """Returns whether `other` is a recent failure with the same cause, of another commit and pull request."""
    in_another_pull = other.pull is not None and other.pull != failure.pull
    is_recent = other.at > failure.at - ELSEWHERE_FOR
    return other.signature == failure.signature and in_another_pull and other.sha != failure.sha and is_recent


def label_of(failure: Failure | None, labels: Labels) -> Label | None:
    """Returns None for a failure whose cause or history could not be read."""
    if not failure:
        return None
    return Label(kind="infrastructure") if failure.is_infrastructure else labels.get(failure)


def kinds_of_failure(classification: Classification, labels: Labels) -> frozenset[LabelKind]:
    """Returns the kinds of label that a build's failures have. Whatever could not be read counts as new."""
    found = [label_of(failure, labels) for failure in classification.failures]
    if not found or not classification.is_complete:
        found.append(None)
    return frozenset(label.kind if label else "new" for label in found)


def is_flakes_only(classification: Classification, labels: Labels) -> bool:
    """Returns whether each of a build's failures is a known flake or the infrastructure's."""
    return kinds_of_failure(classification, labels) <= {"flaky", "infrastructure"}
