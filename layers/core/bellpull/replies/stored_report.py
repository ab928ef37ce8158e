"""Renders the `Report` that is stored for a build, cut down to what the repository lets be shown.

This is the one place where a report's text is redacted and clipped. Redaction always comes first, because
no pattern would recognise half of a secret. `replies/failures.py` words a stored report as Markdown.
"""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from bellpull.commands.reader import MAX_LIST_CHARACTERS
from bellpull.config import Repo
from bellpull.records.build_facts import RunFacts
from bellpull.records.report import FailedStage, FailedTest, FailureGroup, Label, Report
from bellpull.replies.markup import clipped
from bellpull.rules.excerpts import first_lines, lines_around_last_error, output_lines
from bellpull.rules.failures import Classification, ClassifiedGroup, ClassifiedStage, ClassifiedTest

MAX_STAGES = 40
_MAX_RETRIED_TESTS = 50
_MAX_CELLS = 5
_CELL_BYTES = 100
_NAME_BYTES = 250
_MESSAGE_BYTES = 700
_LOG_BYTES = 2500
_LOG_LINE_BYTES = 300
#: A name with one of these characters would not come through `--stage-list` as itself.
_UNTYPEABLE = frozenset(',*"“”„`<\n')
_INFRASTRUCTURE = Label(kind="infrastructure")


@dataclass(frozen=True)
class ReportRenderer:
    """Fills in reports according to one repository's settings."""

    repo: Repo
    redact: Callable[[str], str]

    def render(self, blank: Report, facts: RunFacts, failures: Classification | None) -> Report:
        """Returns `blank` with the build's results. `failures` is None for a build that passed."""
        report = blank.replace(
            rerun_url=self._link(facts.rerun_url, facts) if facts.rerun_url else None,
            gaps=tuple(sorted(facts.gaps)),
            children_left_out=facts.children_left_out,
        )
        if failures:
            report = report.replace(
                stage_count=failures.stage_count,
                failed_stage_count=len(failures.failed_stages),
                failed_test_count=failures.failed_test_count,
            )
        if self.repo.details == "none":
            return report
        retried = map(self._name, facts.retried_tests[:_MAX_RETRIED_TESTS])
        report = report.replace(retried_tests=tuple(dict.fromkeys(retried)))
        if not failures:
            return report
        return report.replace(
            failed_stages=tuple(self._stage(stage, facts) for stage in failures.failed_stages[:MAX_STAGES]),
            console=self._stage(failures.console, facts) if failures.console else None,
            rerun_stages=failures.culprit_names if self._can_be_typed(failures.culprit_names) else (),
            groups=tuple(map(self._group, failures.test_groups)),
        )

    def log_excerpt(self, log: str) -> str:
        """Returns the redacted lines of the log that most likely show why it failed."""
        lines = [clipped(line, _LOG_LINE_BYTES) for line in output_lines(self.redact(log))]
        lines = lines_around_last_error(lines)
        while len("\n".join(lines).encode()) > _LOG_BYTES:
            del lines[0]
        return "\n".join(lines)

    def _message_excerpt(self, message: str) -> str:
        return clipped("\n".join(first_lines(self.redact(message))), _MESSAGE_BYTES)

    def _name(self, name: str) -> str:
        return clipped(self.redact(name), _NAME_BYTES)

    def _link(self, url: str, facts: RunFacts) -> str:
        """An address can hold a secret, as in a cell's axes. The run's own build is then linked instead."""
        text = unquote(url)
        return url if self.redact(text) == text else facts.own_build.url

    def _stage(self, stage: ClassifiedStage, facts: RunFacts) -> FailedStage:
        return FailedStage(
            log=self.log_excerpt(stage.log) if stage.log and self.repo.details == "excerpts" else None,
            name=self._name(stage.name),
            url=self._link(stage.build_url, facts),
            label=_INFRASTRUCTURE if stage.is_infrastructure else None,
        )

    def _group(self, group: ClassifiedGroup) -> FailureGroup:
        return FailureGroup(
            message=self._message_excerpt(group.message) if group.message else None,
            tests=tuple(map(self._test, group.tests)),
            count=group.count,
        )

    def _test(self, test: ClassifiedTest) -> FailedTest:
        return FailedTest(
            name=self._name(test.name),
            stage=self._name(test.stage) if test.stage else None,
            label=_INFRASTRUCTURE if test.is_infrastructure else None,
            cells=tuple(clipped(self.redact(cell), _CELL_BYTES) for cell in test.cells[:_MAX_CELLS]),
            more_cells=len(test.cells[_MAX_CELLS:]),
        )

    def _can_be_typed(self, stages: tuple[str, ...]) -> bool:
        """Returns whether `--stage-list` would take all these names, and they may be shown as they are."""
        if any(name != self._name(name).strip() or _UNTYPEABLE.intersection(name) for name in stages):
            return False
        grammar = self.repo.offered_grammar
        if not grammar.verbs["run"].flag("stage-list"):
            return False
        if grammar.stages and not set(stages) <= set(grammar.stages):
            return False
        return len(", ".join(stages).encode()) < MAX_LIST_CHARACTERS // 2
