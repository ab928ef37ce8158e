"""Writes a run's failures and flakes to the repository's history, and gets their labels from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bellpull.aws.store import Store
from bellpull.jenkins.build_reader import BuildReader
from bellpull.records.build_facts import Failure, history_name
from bellpull.records.failure_history import FailureHistory, FailureOccurrence, Flake, name_digest
from bellpull.records.stage_results import StageResults, UnresolvedFailure
from bellpull.rules.flakes import Labels, label_from_history


@dataclass
class FlakeTracker:
    """Updates the history for one build. Every write can be repeated without counting twice."""

    store: Store
    reader: BuildReader
    #: What earlier builds of this commit showed.
    earlier: StageResults
    #: The time, pull request, commit and address of this build.
    occurrence: FailureOccurrence
    #: Redacts and clips a name, so that it may be stored.
    storable: Callable[[str], str]
    #: False while the build still runs. Its failures are then labelled, but nothing is written.
    is_final: bool
    #: The names of the flakes that this build has revealed.
    flakes: list[str] = field(default_factory=list)
    _histories: dict[str, FailureHistory] = field(default_factory=dict)

    def unresolved(self, failure: Failure) -> UnresolvedFailure:
        """Returns one of this build's failures as the commit remembers it."""
        return UnresolvedFailure(
            digest=name_digest(failure.history_name),
            name=history_name(failure.kind, self.storable(failure.name)),
            signature=failure.signature,
            place=name_digest(history_name("stage", failure.place)) if failure.place else None,
            url=self.occurrence.url,
        )

    def record_passes(self, resolved: Iterable[UnresolvedFailure]) -> None:
        """Records as flaky these earlier failures on the commit, which have passed in this build."""
        for failure in resolved:
            self._record_flake(failure, passed_url=self.occurrence.url)

    def record_retried_tests(self, tests: Sequence[str], rerun_url: str | None) -> None:
        """Jenkins does not tell why such a test failed, so its flake is counted, but labels no failure."""
        for test in tests:
            failure = self.unresolved(Failure("test", test)).replace(url=rerun_url or self.occurrence.url)
            self._record_flake(failure, passed_url=self.occurrence.url)

    def record_failures(self, failures: Sequence[Failure], on_base_branch: Mapping[Failure, str]) -> Labels:
        """Records each failure, and returns the labels of those whose cause is known."""
        if self.earlier.build:
            for failure in self._that_passed_earlier(self.earlier.build, failures):
                self._record_flake(self.unresolved(failure), passed_url=self.reader.link(self.earlier.build))
        labels = {}
        for failure in failures:
            occurrence = self.occurrence.replace(signature=failure.signature)
            history = self._record_failure(self.unresolved(failure), occurrence)
            if failure.signature:
                labels[failure] = label_from_history(history, occurrence, on_base_branch.get(failure))
        return labels

    def _that_passed_earlier(self, earlier_build: int, failures: Sequence[Failure]) -> list[Failure]:
        """Passed tests are too many to store, so the earlier build's test report is read again."""
        failed_earlier = {failure.digest for failure in self.earlier.unresolved}
        new = [failure for failure in failures if name_digest(failure.history_name) not in failed_earlier]
        # A test may have passed on one platform, and never have run on the one where it fails.
        new = [failure for failure in new if failure.place is None or failure.place in self.earlier.passed]
        passed = {history_name("stage", stage) for stage in self.earlier.passed}
        if tests := frozenset(failure.name for failure in new if failure.kind == "test"):
            passed |= {
                history_name("test", test) for test in self.reader.tests_passed_in(earlier_build, tests)
            }
        return [failure for failure in new if failure.history_name in passed]

    def _record_failure(self, failure: UnresolvedFailure, occurrence: FailureOccurrence) -> FailureHistory:
        return self._update(failure, lambda history: history.with_failure(occurrence))

    def _record_flake(self, failure: UnresolvedFailure, passed_url: str) -> None:
        flake = Flake(
            at=self.occurrence.at, failed_url=failure.url, passed_url=passed_url, signature=failure.signature
        )
        self._update(failure, lambda history: history.with_flake(flake))
        self.flakes.append(failure.name)

    def _update(
        self, failure: UnresolvedFailure, update: Callable[[FailureHistory], FailureHistory]
    ) -> FailureHistory:
        blank = FailureHistory(repo_id=self.earlier.repo_id, name=failure.name, digest=failure.digest)
        history = self._histories.get(failure.digest) or self.store.load(blank)
        if self.is_final:
            # The name is written anew, in case `redact` has changed.
            history = self.store.update(history, lambda latest: update(latest).replace(name=failure.name))
        else:
            history = update(history)
        self._histories[failure.digest] = history
        return history
