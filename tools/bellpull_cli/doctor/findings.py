"""What a check found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from bellpull.http import ServiceError

from ..errors import CannotRun
from ..operating.connection import aws_errors

Level = Literal["ok", "warning", "failed", "unchecked"]


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    #: What was checked, such as a repository or a job. Findings are printed under it.
    subject: str
    check: str
    level: Level
    detail: str
    fix: str | None = None


@dataclass(frozen=True)
class FindingCollector:
    """Records the findings about one subject. A failure cannot be recorded without its fix."""

    findings: list[Finding]
    subject: str = ""

    def about(self, subject: str) -> "FindingCollector":
        """Returns notes on another subject, which add to the same list of findings."""
        return FindingCollector(self.findings, subject)

    def ok(self, check: str, detail: str) -> None:
        self._add(check, "ok", detail, None)

    def warn(self, check: str, detail: str, fix: str) -> None:
        self._add(check, "warning", detail, fix)

    def fail(self, check: str, detail: str, fix: str) -> None:
        self._add(check, "failed", detail, fix)

    def unchecked(self, check: str, why: str, advice: str | None = None) -> None:
        self._add(check, "unchecked", why, advice)

    @contextmanager
    def attempt(self, check: str, advice: str | None = None) -> Iterator[None]:
        """Records an error in the block as "not checked", and carries on.

        It is for a call that may be refused to whoever runs `doctor`, although the bot itself works.
        """
        try:
            with aws_errors():
                yield
        except (ServiceError, CannotRun) as error:
            self.unchecked(check, str(error), advice)

    def _add(self, check: str, level: Level, detail: str, fix: str | None) -> None:
        # Pipelines may share a job or a status context, and would then repeat a finding.
        if (finding := Finding(self.subject, check, level, detail, fix)) not in self.findings:
            self.findings.append(finding)


def has_failure(findings: list[Finding]) -> bool:
    return any(finding.level == "failed" for finding in findings)
