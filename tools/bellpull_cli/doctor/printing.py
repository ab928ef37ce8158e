"""Prints the findings. What many repositories or many jobs have in common is said once."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace

from ..operating.output import first_few, print_json, say
from .findings import Finding, Level, has_failure

_LEVEL_LABELS: dict[Level, str] = {
    "ok": "ok",
    "warning": "warning",
    "failed": "FAILED",
    "unchecked": "not checked",
}
#: The subjects that begin with one of these words are grouped, under its plural.
_PLURALS = {"Repository": "repositories", "Job": "jobs"}
_FEWEST_TO_GROUP = 3
#: In a finding that several share, this stands for the name of each.
_OWN_NAME = "NAME"
_NAMES_ON_A_LINE = 5


def print_findings(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        print_json({"ok": not has_failure(findings), "findings": [asdict(finding) for finding in findings]})
        return
    for heading, section in _sections(findings).items():
        say(heading)
        if heading == section[0].subject:
            _print_alike(section)
        else:
            _print_group(section)
        say()
    count = Counter(finding.level for finding in findings)
    say(
        f"{count['failed']} failed, {count['warning']} with a warning,"
        f" {count['unchecked']} not checked, {count['ok']} ok."
    )


def _sections(findings: list[Finding]) -> dict[str, list[Finding]]:
    """Returns the findings by their heading, which is a subject or the count of a group of subjects."""
    kinds = Counter(subject.partition(" ")[0] for subject in {finding.subject for finding in findings})
    sections: dict[str, list[Finding]] = {}
    for finding in findings:
        kind = finding.subject.partition(" ")[0]
        is_grouped = kind in _PLURALS and kinds[kind] >= _FEWEST_TO_GROUP
        heading = f"{kinds[kind]} {_PLURALS[kind]}" if is_grouped else finding.subject
        sections.setdefault(heading, []).append(finding)
    return sections


def _print_alike(findings: list[Finding]) -> None:
    """Prints one subject's findings. Those that differ only in what they are a check of become one."""
    for alike in _grouped(
        findings, key=lambda finding: replace(finding, check=finding.check.split(" of ")[0])
    ):
        check, _, _ = alike[0].check.partition(" of ")
        if len(alike) < _FEWEST_TO_GROUP:
            for finding in alike:
                _print_finding(finding)
        else:
            names = [finding.check.partition(" of ")[2] for finding in alike]
            _print_finding(replace(alike[0], check=f"{check} of {first_few(names, 3)}"))


def _print_group(findings: list[Finding]) -> None:
    """Prints each finding once. Anything but a pass names every subject that has it, unless all do."""
    everyone = {finding.subject for finding in findings}
    for alike in _grouped(findings, key=_what_is_shared):
        names = list(dict.fromkeys(finding.subject.partition(" ")[2] for finding in alike))
        shared = alike[0] if len(names) == 1 else _without_own_name(alike[0])
        if len(names) == 1:
            whose = names[0]
        else:
            whose = f"all {len(names)}" if len(names) == len(everyone) else f"{len(names)} of them"
        if len({_without_own_name(finding) for finding in alike}) > 1:
            shared = replace(shared, detail="Passed.")
        _print_finding(replace(shared, check=f"{shared.check} ({whose})"))
        if shared.level != "ok" and 1 < len(names) < len(everyone):
            for first in range(0, len(names), _NAMES_ON_A_LINE):
                say(f"{'':17}{', '.join(names[first : first + _NAMES_ON_A_LINE])}")


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], Finding]) -> Iterable[list[Finding]]:
    groups: dict[Finding, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups.values()


def _what_is_shared(finding: Finding) -> Finding:
    """The passes of one check are grouped even if their details differ, since nobody has to act on them."""
    shared = _without_own_name(finding)
    return replace(shared, detail="") if finding.level == "ok" else shared


def _without_own_name(finding: Finding) -> Finding:
    name = finding.subject.partition(" ")[2].rsplit(" on ", 1)[0]
    # A job's path may also stand in an address, with `job/` before each part.
    spellings = "|".join(map(re.escape, (name, name.replace("/", "/job/"))))
    own_name = re.compile(rf"(?<![\w-])({spellings})(?![\w-])", re.IGNORECASE)
    detail, fix = (
        own_name.sub(_OWN_NAME, finding.detail),
        finding.fix and own_name.sub(_OWN_NAME, finding.fix),
    )
    return replace(finding, subject="", detail=detail, fix=fix)


def _print_finding(finding: Finding) -> None:
    first_line, *more_lines = finding.detail.split("\n")
    say(f"  {_LEVEL_LABELS[finding.level]:<11}  {finding.check}: {first_line}")
    if finding.fix:
        more_lines.append(finding.fix if finding.level == "unchecked" else f"Fix: {finding.fix}")
    for line in more_lines:
        say(f"{'':15}{line}")
