"""The required status: a pure function of the records for one commit and context."""

from dataclasses import dataclass

from bellpull.records.commit import State
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.subject import Subject

_STATES: dict[str, State] = {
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
_WORST_FIRST: list[State] = ["failure", "error", "pending", "success"]


@dataclass(frozen=True)
class StatusCandidate:
    """One subject's say on a commit: its newest full run, skip or reuse there."""

    subject: Subject
    request: Request
    run: Run

    @property
    def base_changed(self) -> bool:
        return self.request.base != self.subject.base

    @property
    def state(self) -> State:
        return "pending" if self.base_changed else _STATES[self.run.progress]


def deciding_candidate(standings: list[StatusCandidate]) -> StatusCandidate | None:
    """GitHub has one status per commit, so the open pull requests whose head it is show their worst."""
    # An error says only that there is no result, and would stay on the base branch's commit for good.
    standings = [one for one in standings if not (one.subject.merged and one.state == "error")]
    newest_first = sorted(standings, key=lambda standing: standing.request.rank, reverse=True)
    sharing = [one for one in newest_first if one.subject.open and one.subject.head.sha == one.request.sha]
    # Anyone can open a pull request on a commit, and that alone is no verdict on it.
    sharing = [one for one in sharing if one.run.progress != "held"] or sharing
    return min(sharing or newest_first[:1], key=lambda one: _WORST_FIRST.index(one.state), default=None)
