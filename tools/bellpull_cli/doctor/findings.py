"""What a check found, and how findings are printed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Literal

from bellpull.http import ServiceError

from ..errors import CannotRun
from ..operating.connection import aws_errors
from ..operating.output import print_json, say

Level = Literal["ok", "warning", "failed", "unchecked"]
_LEVEL_LABELS: dict[Level, str] = {
    "ok": "ok",
    "warning": "warning",
    "failed": "FAILED",
    "unchecked": "not checked",
}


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


def print_findings(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        print_json({"ok": not has_failure(findings), "findings": [asdict(finding) for finding in findings]})
        return
    for subject in dict.fromkeys(finding.subject for finding in findings):
        say(subject)
        for finding in findings:
            if finding.subject == subject:
                _print_finding(finding)
        say()
    count = Counter(finding.level for finding in findings)
    say(
        f"{count['failed']} failed, {count['warning']} with a warning,"
        f" {count['unchecked']} not checked, {count['ok']} ok."
    )


def _print_finding(finding: Finding) -> None:
    first_line, *more_lines = finding.detail.split("\n")
    say(f"  {_LEVEL_LABELS[finding.level]:<11}  {finding.check}: {first_line}")
    if finding.fix:
        more_lines.append(finding.fix if finding.level == "unchecked" else f"Fix: {finding.fix}")
    for line in more_lines:
        say(f"{'':15}{line}")
