"""The state that a decision starts from: a subject's records, brought up to date with GitHub."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from bellpull.aws.store import skipping_unreadable
from bellpull.engine.queries import live_and_unreadable
from bellpull.messages import MergeGroupChanged, PullChanged
from bellpull.records.commit import Commit
from bellpull.records.observations import Pull
from bellpull.records.request import Request
from bellpull.records.run import Cancel, Run
from bellpull.records.subject import Head, Subject

from .context import DecisionContext


@dataclass(frozen=True)
class SubjectView:
    """A pull request or merge group at the moment of a decision.

    Making a view writes nothing. Where it differs from the table, as when a push has cancelled a run, the
    difference is saved with the decision, or not at all.
    """

    now: float
    #: The request under decision.
    request: Request
    subject: Subject
    #: The subject's other requests whose runs may not have ended, by id.
    live: Mapping[str, Request]
    #: The ids of the live requests in which a run has been cancelled since they were read.
    cancelled_ids: frozenset[str] = frozenset()
    #: The commit records that have changed since they were read, by SHA.
    changed_commits: Mapping[str, Commit] = field(default_factory=dict)

    def with_request(self, request: Request) -> Self:
        return replace(self, request=request)

    def with_subject(self, subject: Subject) -> Self:
        return replace(self, subject=subject)

    def with_changed_commit(self, commit: Commit) -> Self:
        return replace(self, changed_commits={**self.changed_commits, commit.sha: commit})

    def with_runs_cancelled(self, cancel: Cancel, applies_to: Callable[[Request, Run], bool]) -> Self:
        """Cancels the chosen live runs, but for those that have a verdict or are already cancelled."""
        live, cancelled_ids = dict(self.live), set(self.cancelled_ids)
        for request_id, request in self.live.items():
            for run in request.runs:
                if not run.verdict and not run.cancel and applies_to(request, run):
                    live[request_id] = live[request_id].with_run(run.replace(cancel=cancel), self.now)
                    cancelled_ids.add(request_id)
        return replace(self, live=live, cancelled_ids=frozenset(cancelled_ids))


def view_of_pull(ctx: DecisionContext, stored: Subject) -> SubjectView:
    """Returns the view after a fresh read of the pull request.

    The runs that the read outdates are cancelled, and the statuses that it bears on are marked as stale.
    """
    view = _view_of_records(ctx, stored)
    pull, trigger = ctx.pull(stored), view.request.trigger
    event = trigger if isinstance(trigger, PullChanged) else None
    view = view.with_subject(view.subject.refreshed(pull, event))
    view = view.with_request(view.request.replace(sha=pull.head, base=pull.base, url=pull.url))
    view = _with_outdated_runs_cancelled(ctx, view, pull)
    if stored.head.sha != pull.head or stored.base != pull.base or stored.open != pull.open:
        view = _with_stale_statuses(ctx, view, [stored.head.sha, pull.head])
    return view


def view_of_merge_group(ctx: DecisionContext, stored: Subject, event: MergeGroupChanged) -> SubjectView:
    """Returns the view after the event. GitHub is not asked, for the event says all that is needed."""
    view = _view_of_records(ctx, stored)
    url = f"{event.repo_url}/pull/{event.pull}" if event.pull else event.repo_url
    view = view.with_request(view.request.replace(sha=event.sha, base=event.base, url=url))
    view = view.with_subject(view.subject.replace(head=Head(sha=event.sha), base=event.base))
    if not event.destroyed:
        return view
    # The group is recorded as gone even if the event that announces it has yet to arrive.
    view = view.with_subject(view.subject.replace(open=False, merged=event.merged))
    # A merged group's commit is on the base branch, so the builds that it has started may finish.
    return view.with_runs_cancelled(
        Cancel(cause="merge-queue", at=view.now), lambda _, run: not event.merged or run.phase == "waiting"
    )


def _view_of_records(ctx: DecisionContext, stored: Subject) -> SubjectView:
    now = ctx.services.clock()
    live, unreadable_ids = live_and_unreadable(ctx.services, stored)
    return SubjectView(
        now=now,
        request=ctx.request,
        subject=stored.with_results_of(live).with_unreadable(unreadable_ids, now),
        live={request.id: request for request in live},
    )


def _with_outdated_runs_cancelled(ctx: DecisionContext, view: SubjectView, pull: Pull) -> SubjectView:
    def is_killed_by_change(run: Run) -> bool:
        # A multibranch build that has yet to start would test the new head, or merge it with the new base.
        return ctx.repo.kill_on_push or (run.plan.project is not None and not run.build)

    view = view.with_runs_cancelled(
        Cancel(cause="push", at=view.now),
        lambda request, run: request.sha != pull.head and is_killed_by_change(run),
    )
    view = view.with_runs_cancelled(
        Cancel(cause="retarget", at=view.now),
        lambda request, run: request.base != pull.base and is_killed_by_change(run),
    )
    if ctx.repo.kill_on_close and not pull.open:
        view = view.with_runs_cancelled(Cancel(cause="close", at=view.now), lambda request, run: True)
    return view


def _with_stale_statuses(ctx: DecisionContext, view: SubjectView, shas: list[str]) -> SubjectView:
    """Marks as stale each of these commits on whose statuses the subject has a claim."""
    for sha in dict.fromkeys(shas):
        if not sha:
            continue  # A subject that is new has no earlier head.
        with skipping_unreadable():
            commit = ctx.store.load(Commit(repo=view.request.repo, sha=sha))
            if any(claim.subject == view.subject.name for claim in commit.claims):
                view = view.with_changed_commit(commit.replace(stale=True, retry=None))
    return view
