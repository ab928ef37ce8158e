"""Decides the status of one commit and status context, from the records alone."""

from dataclasses import dataclass

from bellpull.records.commit import StatusState
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.subject import Subject

#: GitHub's state for each value of `Run.progress`.
_STATES: dict[str, StatusState] = {
    "waiting": "pending",
    "running": "pending",
    "held": "pending",
    "passed": "success",
    "skipped": "success",
    "reused": "success",
    "untouched": "success",
    "failed": "failure",
    "unbuilt": "error",
    "aborted": "error",
    "lost": "error",
}
_WORST_FIRST: list[StatusState] = ["failure", "error", "pending", "success"]


@dataclass(frozen=True)
class StatusCandidate:
    """The run behind one subject's claim on a commit: its newest full run, skip or reuse there."""

    subject: Subject
    request: Request
    run: Run

    @property
    def base_changed(self) -> bool:
        """Returns whether the subject has another base branch than the run had, which voids the result."""
        return self.request.base != self.subject.base

    @property
    def state(self) -> StatusState:
        """Returns the state that the commit gets if this candidate decides."""
        return "pending" if self.base_changed else _STATES[self.run.progress]


def deciding_candidate(standings: list[StatusCandidate]) -> StatusCandidate | None:
    """Returns the one among the candidates (`standings`) that the status shows, or None if none counts.

    GitHub keeps a status for a commit, and not for a pull request. So where the commit is the head of several
    open pull requests, the worst state wins, and then the newest request. Where it is the head of none, the
    newest request wins.
    """
    counted = [candidate for candidate in standings if not _is_error_of_merged_group(candidate)]
    if not counted:
        return None
    newest_first = sorted(counted, key=lambda candidate: candidate.request.rank, reverse=True)
    current = [candidate for candidate in newest_first if _is_for_open_head(candidate)]
    if not current:
        return newest_first[0]
    # Anyone can open a pull request on a commit, so a held run must not hide another's result.
    not_held = [candidate for candidate in current if candidate.run.progress != "held"]
    return min(not_held or current, key=lambda candidate: _WORST_FIRST.index(candidate.state))


def _is_error_of_merged_group(candidate: StatusCandidate) -> bool:
    """An error says only that there is no result, and it would stay on the base branch's commit for good."""
    return candidate.subject.merged and candidate.state == "error"


def _is_for_open_head(candidate: StatusCandidate) -> bool:
    return candidate.subject.open and candidate.subject.head.sha == candidate.request.sha
