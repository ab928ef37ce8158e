"""Everything that one decision writes, in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bellpull.aws.store import skipping_unreadable
from bellpull.engine.queries import live_and_unreadable
from bellpull.messages import PullChanged
from bellpull.records.base import Record
from bellpull.records.commit import Commit
from bellpull.records.observations import Pull
from bellpull.records.request import Request
from bellpull.records.run import Cancel, CancelCause, Run
from bellpull.records.slot_queue import MAX_TICKETS, SlotQueue
from bellpull.records.subject import ALL_PIPELINES, CancelMarker, Subject
from bellpull.replies import answers

from .context import CommandRefused, DecisionContext

#: A transaction holds 4 MB, or ten items of the largest size. Four are the request, its subject and commits.
_CANCELLED_IN_ONE_TRANSACTION = 6


@dataclass(frozen=True)
class Saved:
    request: Request
    cancelled: list[Request] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)


class Transaction:
    def __init__(self, case: DecisionContext, subject: Subject) -> None:
        self.case = case
        self.request = case.request
        self.now = case.services.clock()
        live, unreadable = live_and_unreadable(case.services, subject)
        self.live = {request.id: request for request in live}
        self.subject = subject.with_results_of(live).with_unreadable(unreadable, self.now)
        self._cancelled: set[str] = set()
        self._commits: dict[str, Commit] = {}

    def refresh(self, pull: Pull) -> None:
        """Takes in a fresh read: kills what it outdates, and marks the statuses that it bears on as stale."""
        before, event, repo = self.subject, self.request.trigger, self.case.repo
        self.subject = before.refreshed(pull, event if isinstance(event, PullChanged) else None)
        self.request = self.request.replace(sha=pull.head, base=pull.base, url=pull.url)
        if repo.kill_on_push:
            self._cancel(Cancel(cause="push", at=self.now), lambda one, _: one.sha != pull.head)
            self._cancel(Cancel(cause="retarget", at=self.now), lambda one, _: one.base != pull.base)
        if repo.kill_on_close and not pull.open:
            self._cancel(Cancel(cause="close", at=self.now), lambda one, _: True)
        if (before.head.sha, before.base, before.open) != (pull.head, pull.base, pull.open):
            for sha in dict.fromkeys(filter(None, (before.head.sha, pull.head))):
                with skipping_unreadable():
                    commit = self.case.store.load(Commit(repo=self.request.repo, sha=sha))
                    if any(claim.subject == self.subject.name for claim in commit.claims):
                        self._commits[sha] = commit.replace(stale=True, retry=None)

    def dissolve(self, merged: bool) -> None:
        """The merge group is gone, even if the news that it exists has yet to come.

        A merged group's commit is on the base branch, so the builds that it has started may finish.
        """
        self.subject = self.subject.replace(open=False, merged=merged)
        cancel = Cancel(cause="merge-queue", at=self.now)
        self._cancel(cancel, lambda _, run: not merged or run.phase == "waiting")

    def note(self, line: str) -> None:
        self.request = self.request.replace(notes=(*self.request.notes, line))

    def start(self, cause: CancelCause, runs: list[Run], superseding: list[str]) -> None:
        """Numbers the request and accepts it, in place of the earlier runs of those pipelines."""
        if not self.request.automatic or any(run.progress != "untouched" for run in runs):
            self.request = self.request.replace(number=self.case.number())
        self._supersede(cause, superseding)
        self.accept(runs)
        if self.request.automatic or (
            cause == "kill" and self.request.trigger.at < self.subject.head.changed_at
        ):
            return
        # A command about this head takes the place of its automatic run, should that be yet to come.
        if ALL_PIPELINES in superseding:
            self.subject = self.subject.replace(auto="done")
        else:
            self.subject = self.subject.replace(
                commanded=tuple(sorted({*self.subject.commanded, *superseding}))
            )

    def _supersede(self, cause: CancelCause, pipelines: list[str]) -> None:
        """Cancels what ranks before the request: now, or through the mark when it turns up."""
        request = self.request
        cancel = Cancel(cause=cause, at=self.now, by=request.trigger.actor, number=request.number)

        def outranked(earlier: Request, run: Run) -> bool:
            return earlier.rank <= request.rank and (ALL_PIPELINES in pipelines or run.pipeline in pipelines)

        def unsettled(run: Run) -> bool:
            """Even if it is being stopped for another reason. A new run also waits to learn its stages."""
            return run.phase != "ended" if cause == "run" else run.may_still_run

        pairs = ((earlier, run) for earlier in self.live.values() for run in earlier.runs)
        awaits = [(one.id, run.pipeline) for one, run in pairs if outranked(one, run) and unsettled(run)]
        self.request = request.replace(awaits=tuple(awaits))
        self._cancel(cancel, outranked)
        self.subject = self.subject.with_cancel_marker(
            pipelines, CancelMarker(rank=request.rank, sha=request.sha, cancel=cancel)
        )

    def accept(self, runs: list[Run]) -> None:
        for index, run in enumerate(runs):
            if not run.outcome and (cancel := self.subject.cancel_for(run.pipeline, self.request.rank)):
                runs[index] = run.replace(cancel=cancel)
        checks = self.case.services.github.is_app
        self.request = request = self.request.replace(state="accepted", runs=tuple(runs), with_checks=checks)
        if runs:
            commit = self._commits.get(request.sha) or self.case.store.load(
                Commit(repo=request.repo, sha=request.sha)
            )
            self._commits[request.sha] = commit.with_claims_of(request)
        self.subject = self.subject.with_live_request(request)
        capped = (run for run in runs if run.plan.max_concurrent and not run.outcome)
        for run in () if request.automatic else capped:
            if len(self.case.store.load(SlotQueue.of(request, run)).tickets) >= MAX_TICKETS:
                raise CommandRefused(answers.line_full(run.pipeline))

    def save(self) -> Saved:
        request = self.request if self.request.state != "received" else self.request.replace(state="ignored")
        cancelled = [self.live[id] for id in sorted(self._cancelled)]
        # What does not fit goes first. If the rest is then lost, the request is still undecided.
        for earlier in cancelled[_CANCELLED_IN_ONE_TRANSACTION:]:
            self.case.store.save(earlier)
        others: list[Record] = [
            self.subject,
            *cancelled[:_CANCELLED_IN_ONE_TRANSACTION],
            *self._commits.values(),
        ]
        saved = self.case.store.save(request.replace(retry=None).with_event(self.now, request.state), *others)
        return Saved(
            saved, [one.replace(version=one.version + 1) for one in cancelled], list(self._commits.values())
        )

    def _cancel(self, cancel: Cancel, applies: Callable[[Request, Run], bool]) -> None:
        for id, earlier in self.live.items():
            for run in earlier.runs:
                if not run.verdict and not run.cancel and applies(earlier, run):
                    self.live[id] = self.live[id].with_run(run.replace(cancel=cancel), self.now)
                    self._cancelled.add(id)
