"""Renders the `Report` that is stored for a build, cut down to what the repository lets be shown.

Names are redacted and clipped here, and excerpts already are. Redaction always comes first, because no
pattern would recognise half of a secret. `replies/failures.py` words a stored report as Markdown.
"""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from bellpull.commands.reader import MAX_LIST_CHARACTERS
from bellpull.config import Repo
from bellpull.records.build_facts import RunFacts
from bellpull.records.report import (
    FailedStage,
    FailedTest,
    FailureGroup,
    Report,
    RetriedBuild,
    RetriedFailure,
)
from bellpull.replies.markup import clipped
from bellpull.rules.classification import Classification, ClassifiedGroup, ClassifiedStage, ClassifiedTest
from bellpull.rules.flakes import Labels, kinds_of_failure, label_of

MAX_STAGES = 40
MAX_RETRIED_TESTS = 50
_MAX_STOPPED_STAGES = 5
_MAX_CELLS = 5
_CELL_BYTES = 100
_NAME_BYTES = 250
_MAX_RETRIED_FAILURES = 3
#: A name with one of these characters would not come through `--stage-list` as itself.
_UNTYPEABLE = frozenset(',*"“”„`<\n')


@dataclass(frozen=True)
class ReportRenderer:
    """Fills in reports according to one repository's settings."""

    repo: Repo
    redact: Callable[[str], str]

    def render(
        self,
        blank: Report,
        facts: RunFacts,
        failures: Classification | None = None,
        labels: Labels | None = None,
    ) -> Report:
        """Returns `blank` with the build's results. `failures` is None for a build that passed."""
        labels = labels or {}
        report = blank.replace(
            rerun_url=self.rerun_link(facts),
            gaps=tuple(sorted(facts.gaps)),
            children_left_out=facts.children_left_out,
        )
        if failures:
            report = report.replace(
                stage_count=failures.stage_count,
                failed_stage_count=sum(not stage.was_aborted for stage in failures.failed_stages),
                stopped_stage_count=len(failures.stopped_stage_names),
                failed_test_count=failures.failed_test_count,
                label_kinds=tuple(sorted(kinds_of_failure(failures, labels))),
            )
        if self.repo.details == "none":
            return report
        retried = map(self.name, facts.retried_tests[:MAX_RETRIED_TESTS])
        report = report.replace(retried_tests=tuple(dict.fromkeys(retried)))
        if not failures:
            return report
        return report.replace(
            cause=failures.cause if self._shows_excerpts else None,
            failed_stages=tuple(
                self._stage(stage, facts, labels) for stage in failures.failed_stages[:MAX_STAGES]
            ),
            stopped_stages=tuple(map(self.name, failures.stopped_stage_names[:_MAX_STOPPED_STAGES])),
            console=self._stage(failures.console, facts, labels) if failures.console else None,
            rerun_stages=failures.culprit_names if self._can_be_typed(failures.culprit_names) else (),
            groups=tuple(self._group(group, labels) for group in failures.test_groups),
        )

    def retried_build(self, number: int, failures: Classification, labels: Labels) -> RetriedBuild:
        """Returns why a build deserves a retry."""
        shows_names = self.repo.details != "none"
        retried = tuple(
            RetriedFailure(name=self.name(failure.name) if shows_names else None, label=label)
            for failure in failures.failures[:_MAX_RETRIED_FAILURES]
            if (label := label_of(failure, labels))
        )
        return RetriedBuild(
            number=number, failures=retried, more_failures=len(failures.failures) - len(retried)
        )

    def name(self, name: str) -> str:
        """Returns the name of a test or a stage as it may be stored."""
        return clipped(self.redact(name), _NAME_BYTES)

    def rerun_link(self, facts: RunFacts) -> str | None:
        return self._link(facts.rerun_url, facts) if facts.rerun_url else None

    @property
    def _shows_excerpts(self) -> bool:
        return self.repo.details == "excerpts"

    def _link(self, url: str, facts: RunFacts) -> str:
        """An address can hold a secret, as in a cell's axes. The run's own build is then linked instead."""
        text = unquote(url)
        return url if self.redact(text) == text else facts.own_build.url

    def _stage(self, stage: ClassifiedStage, facts: RunFacts, labels: Labels) -> FailedStage:
        excerpt = stage.excerpt if self._shows_excerpts else None
        return FailedStage(
            name=self.name(stage.name),
            url=self._link(stage.build_url, facts),
            log=excerpt.text if excerpt and stage.is_shown_in_full else None,
            cause=excerpt.cause if excerpt else None,
            label=label_of(stage.failure, labels),
            was_aborted=stage.was_aborted,
        )

    def _group(self, group: ClassifiedGroup, labels: Labels) -> FailureGroup:
        return FailureGroup(
            message=group.excerpt.text if group.excerpt else None,
            tests=tuple(self._test(test, labels) for test in group.tests),
            count=group.count,
        )

    def _test(self, test: ClassifiedTest, labels: Labels) -> FailedTest:
        return FailedTest(
            name=self.name(test.failure.name),
            stage=self.name(test.stage) if test.stage else None,
            label=label_of(test.failure, labels),
            cells=tuple(clipped(self.redact(cell), _CELL_BYTES) for cell in test.cells[:_MAX_CELLS]),
            more_cells=len(test.cells[_MAX_CELLS:]),
        )

    def _can_be_typed(self, stages: tuple[str, ...]) -> bool:
        """Returns whether `--stage-list` would take all these names, and they may be shown as they are."""
        if any(name != self.name(name).strip() or _UNTYPEABLE.intersection(name) for name in stages):
            return False
        grammar = self.repo.offered_grammar
        if not grammar.verbs["run"].flag("stage-list"):
            return False
        if grammar.stages and not set(stages) <= set(grammar.stages):
            return False
        return len(", ".join(stages).encode()) < MAX_LIST_CHARACTERS // 2
