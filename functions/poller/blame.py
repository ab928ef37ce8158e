"""Works out what failed in a build, and cuts it down to what the repository lets be shown."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bellpull.commands.reader import MAX_LIST_CHARACTERS
from bellpull.config import Repo
from bellpull.config.patterns import Patterns
from bellpull.jenkins.junit import Failure
from bellpull.records.observations import Stage
from bellpull.records.report import FailedStage, FailedTest, FailureGroup, Label, Report
from bellpull.replies.markup import clipped
from bellpull.replies.redaction import without_noise

from .reading import BuildReader, Part

MAX_STAGES, MAX_LOGS, MAX_GROUPS, MAX_TESTS = 40, 6, 20, 80
NAME_BYTES = 250
_MESSAGE_BYTES, _MESSAGE_LINES = 700, 8
_LOG_BYTES, _LOG_LINES = 2500, 25
_TELLING = re.compile(r"error|fail|fatal|exception|traceback|killed|timed? ?out", re.IGNORECASE)
_CHATTER = re.compile(r"(\[[\dT:.Z-]+\] )?(\[Pipeline\]|Finished: |Stage .* skipped due to)")
_INFRASTRUCTURE = Label(kind="infrastructure")


@dataclass
class FailureAnalysis:
    reader: BuildReader
    repo: Repo
    redact: Callable[[str], str]
    parts: list[Part]
    #: Goes unstable on purpose, and is no failure.
    rerun_stage: str

    def __post_init__(self) -> None:
        self.tests = [failure for part in self.parts for failure in part.tests.failures]
        self.stages = [
            (part, stage)
            for part in self.parts
            for stage in part.stages
            if stage.state == "failed" or (stage.state == "unstable" and stage.name != self.rerun_stage)
        ]
        #: The stages that a failed test accounts for.
        self.explained = {name for test in self.tests for name in test.stages}
        # Where a child failed, a failed stage of its parent most likely only waited for it.
        self._culprits = [pair for pair in self.stages if pair[0] is not self.parts[0]] or self.stages
        self._infrastructure = Patterns(self.repo.infrastructure, multiline=True)
        self._failed_names = {stage.name for _, stage in self.stages}

    def name(self, text: str) -> str:
        return clipped(self.redact(text), NAME_BYTES)

    def describe(self, report: Report) -> tuple[Report, bool]:
        """Also whether the infrastructure alone is to blame."""
        logs = self._logs()
        stages = [self._stage(part, stage, logs.get((part.url, stage.id))) for part, stage in self.stages]
        culprits = [
            self._stage(part, stage, logs.get((part.url, stage.id))) for part, stage in self._culprits
        ]
        console = None
        if not self.tests and not any(logs.values()):
            part = self._culprits[0][0] if self._culprits else self.parts[0]
            console = self._stage(part, Stage("", "Console", "failed"), self.reader.console(part))
            culprits = [console]
        tests = sum(part.tests.failure_count for part in self.parts)
        sure = not tests and not self.reader.gaps and report.failed_test_count == 0
        report = report.replace(
            stage_count=sum(self._counts(stage) for part in self.parts for stage in part.stages),
            failed_stage_count=len(stages),
            failed_test_count=tests or report.failed_test_count,
        )
        if self.repo.details != "none":
            report = report.replace(
                failed_stages=tuple(stages[:MAX_STAGES]),
                rerun_stages=self._rerun_stages(),
                groups=self._groups(),
                console=console,
            )
        return report, sure and all(stage.label == _INFRASTRUCTURE for stage in culprits)

    def _counts(self, stage: Stage) -> bool:
        return stage.state == "failed" or stage.name != self.rerun_stage

    def _logs(self) -> dict[tuple[str, str], str | None]:
        if self.repo.details != "excerpts" and not self.repo.infrastructure:
            return {}
        ordered = [*self._culprits, *(pair for pair in self.stages if pair not in self._culprits[:MAX_LOGS])]
        unexplained = [(part, stage) for part, stage in ordered if stage.name not in self.explained]
        return {(part.url, stage.id): self.reader.log(part, stage) for part, stage in unexplained[:MAX_LOGS]}

    def _stage(self, part: Part, stage: Stage, log: str | None) -> FailedStage:
        excerpt = _telling_end(self.redact(log)) if log and self.repo.details == "excerpts" else None
        return FailedStage(name=self.name(stage.name), url=part.url, log=excerpt, label=self._label(log))

    def _label(self, text: str | None) -> Label | None:
        return _INFRASTRUCTURE if text and self._infrastructure.found_in(without_noise(text)) else None

    def _groups(self) -> tuple[FailureGroup, ...]:
        by_message: dict[str | None, list[Failure]] = {}
        for test in self.tests:
            by_message.setdefault(test.message if self.repo.details == "excerpts" else None, []).append(test)
        largest = sorted(by_message.items(), key=lambda group: -len(group[1]))[:MAX_GROUPS]
        groups, room = [], MAX_TESTS
        for index, (message, tests) in enumerate(largest):
            listed = tests[: room // (len(largest) - index)]
            room -= len(listed)
            shown = _beginning(self.redact(message)) if message else None
            groups.append(FailureGroup(message=shown, tests=tuple(map(self._test, listed)), count=len(tests)))
        return tuple(groups)

    def _test(self, test: Failure) -> FailedTest:
        stage = next((name for name in test.stages if name in self._failed_names), None)
        return FailedTest(
            name=self.name(test.name),
            stage=self.name(stage) if stage else None,
            label=self._label(test.message),
        )

    def _rerun_stages(self) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(stage.name for _, stage in self._culprits))
        grammar = self.repo.offered_grammar
        typeable = all(
            name == self.name(name).strip() and not set(name) & set(',*"“”„`<\n') for name in names
        )
        known = not grammar.stages or set(names) <= set(grammar.stages)
        short = len(", ".join(names).encode()) < MAX_LIST_CHARACTERS // 2
        return names if grammar.verbs["run"].flag("stage-list") and typeable and known and short else ()


def _beginning(message: str) -> str:
    lines = message.strip().split("\n")
    return clipped("\n".join(lines[:_MESSAGE_LINES]) + "\n…" * (len(lines) > _MESSAGE_LINES), _MESSAGE_BYTES)


def _telling_end(log: str) -> str:
    """Ends soon after the last sign of trouble, for clean-up often follows it."""
    lines = [clipped(line, 300) for line in log.split("\n") if line.strip() and not _CHATTER.match(line)]
    last = max((index for index, line in enumerate(lines) if _TELLING.search(line)), default=len(lines))
    lines = lines[: last + 4][-_LOG_LINES:]
    while len("\n".join(lines).encode()) > _LOG_BYTES:
        del lines[0]
    return "\n".join(lines)
