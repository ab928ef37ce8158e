"""Prints the table of `bellpull audit`."""

from collections.abc import Sequence

from bellpull.config.model import SOLE_PIPELINE
from bellpull.views.audit import AuditEntry

from .output import print_listing, say, short_sha, to_the_minute

_HEADINGS = ("When (UTC)", "#", "Command", "By", "PR", "Commit", "For", "Why")


def print_audit(entries: Sequence[AuditEntry]) -> None:
    if not entries:
        say("No skip, reuse-pipeline, allow or revoke is on record.")
        return
    print_listing(_HEADINGS, [(entry.repo, _cells(entry)) for entry in entries])


def _cells(entry: AuditEntry) -> list[object]:
    return [
        to_the_minute(entry.at),
        entry.number,
        entry.command,
        entry.by,
        entry.pull,
        short_sha(entry.commit),
        entry.grantee or _named_pipelines(entry),
        entry.reason or _reused_passes(entry) or None,
    ]


def _named_pipelines(entry: AuditEntry) -> str | None:
    return ", ".join(entry.pipelines) if entry.pipelines not in ((), (SOLE_PIPELINE,)) else None


def _reused_passes(entry: AuditEntry) -> str:
    """Names each earlier pass once, although several pipelines may rely on it."""
    passes = (f"run {run.number} passed on {short_sha(run.commit)} ({run.evidence})" for run in entry.reused)
    return "; ".join(dict.fromkeys(passes))
