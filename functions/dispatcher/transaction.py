"""Applies a decision to the records, and saves them in one transaction."""

from dataclasses import dataclass, field

from bellpull.aws.store import Store
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.records.run import Cancel, Run
from bellpull.records.slot_queue import SlotQueue
from bellpull.records.subject import ALL_PIPELINES, CancelMarker, Grant
from bellpull.replies import answers

from .context import DecisionContext
from .decision import Decision, Supersession
from .refusals import CommandRefused
from .view import SubjectView

#: A transaction holds 4 MB, or ten items of the largest size. The request, its subject and two commits are
#: four of them.
_MAX_CANCELLED_IN_TRANSACTION = 6


@dataclass(frozen=True)
class Saved:
    """A decided request, and the records saved with it that Jenkins or GitHub must be brought up to."""

    request: Request
    cancelled: list[Request] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)


def save_decision(ctx: DecisionContext, view: SubjectView, decision: Decision) -> Saved:
    """Saves the decision, together with what the view has learnt.

    Raises `CommandRefused`, and saves nothing, if a command's run finds the queue for a slot full. The
    number that the command took is then left unused.
    """
    view = view.with_request(decision.request)
    if decision.grant:
        view = _with_grant(view, decision.grant)
    if decision.auto_run:
        view = view.with_subject(view.subject.replace(auto=decision.auto_run))
    if decision.takes_number:
        number = ctx.take_number()
        view = view.with_request(view.request.replace(number=number, page_url=ctx.page_url(number)))
    if decision.supersession:
        view = _with_earlier_runs_superseded(view, decision.supersession)
        view = _with_auto_run_superseded(view, decision.supersession)
    if decision.accepted:
        runs = tuple(_cancelled_if_outranked(view, decision.supersession, run) for run in decision.runs)
        view = _with_request_accepted(ctx, view, runs)
        _check_room_to_wait(ctx.store, view.request)
    return _save(ctx.store, view)


def _with_grant(view: SubjectView, grant: Grant) -> SubjectView:
    """A revoked grant cancels the runs for which Jenkins has yet to pick a commit from the fork."""
    view = view.with_subject(view.subject.replace(grant=grant))
    if view.now < grant.until:
        return view
    cancel = Cancel(cause="revoke", at=view.now)
    return view.with_runs_cancelled(cancel, lambda _, run: run.needs_grant and not run.build)


def _with_earlier_runs_superseded(view: SubjectView, supersession: Supersession) -> SubjectView:
    """Cancels the runs that rank before the request, and leaves a marker for any that turn up later."""
    request = view.request
    cancel = Cancel(cause=supersession.cause, at=view.now, by=request.trigger.actor, number=request.number)

    def is_superseded(earlier: Request, run: Run) -> bool:
        return supersession.covers(request, earlier, run.pipeline)

    def must_be_awaited(run: Run) -> bool:
        """A run is awaited even if it is already being stopped for another reason."""
        if supersession.cause == "run":
            return run.phase != "ended"  # The new run also waits to learn which stages passed.
        return run.may_still_run

    awaits = tuple(
        (earlier.id, run.pipeline)
        for earlier in view.live.values()
        for run in earlier.runs
        if is_superseded(earlier, run) and must_be_awaited(run)
    )
    view = view.with_request(request.replace(awaits=awaits))
    if not supersession.side_by_side:
        marker = CancelMarker(rank=request.rank, sha=request.sha, cancel=cancel)
        view = view.with_subject(view.subject.with_cancel_marker(list(supersession.pipelines), marker))
    return view.with_runs_cancelled(cancel, is_superseded)


def _with_auto_run_superseded(view: SubjectView, supersession: Supersession) -> SubjectView:
    """A command about this head takes the place of the head's automatic run, if that is yet to come."""
    request, subject = view.request, view.subject
    kills_earlier_head = supersession.cause == "kill" and request.trigger.at < subject.head.changed_at
    if request.automatic or kills_earlier_head or supersession.side_by_side:
        return view
    if ALL_PIPELINES in supersession.pipelines:
        # A label that may be newer than the command keeps its run, and the two are then ranked.
        labels_came_first = subject.updated_at <= request.trigger.at
        added_labels = () if labels_came_first else subject.added_labels
        return view.with_subject(subject.replace(auto="done", added_labels=added_labels))
    commanded = sorted({*subject.commanded, *supersession.pipelines})
    return view.with_subject(subject.replace(commanded=tuple(commanded)))


def _with_request_accepted(ctx: DecisionContext, view: SubjectView, runs: tuple[Run, ...]) -> SubjectView:
    """Gives the request its runs, and enters them in the subject and as claims on the commit's statuses."""
    request = view.request.replace(
        state="accepted",
        runs=runs,
        uncounted=any(run.ids or run.progress == "reused" for run in runs),
        with_checks=ctx.services.github.is_app,
        with_notice=ctx.repo.notify_first_failure and view.request.pull is not None,
    )
    if runs:
        commit = view.changed_commits.get(request.sha)
        commit = commit or ctx.store.load(Commit(repo=request.repo, sha=request.sha))
        view = view.with_changed_commit(commit.with_claims_of(request))
        request = request.replace(replaces_checks=commit.failed_checks_of(request))
    return view.with_request(request).with_subject(view.subject.with_live_request(request))


def _cancelled_if_outranked(view: SubjectView, supersession: Supersession | None, run: Run) -> Run:
    """A newer request may have been decided first, and its marker then cancels this run from the start."""
    if run.outcome:
        return run
    cancel = view.subject.cancel_for(run.pipeline, view.request.rank)
    if not cancel and supersession and supersession.side_by_side:
        cancel = _cancel_by_newer_twin(view, supersession, run)
    return run.replace(cancel=cancel) if cancel else run


def _cancel_by_newer_twin(view: SubjectView, supersession: Supersession, run: Run) -> Cancel | None:
    """A run beside others leaves no marker, so a newer one with the same flags is found among the live."""
    for newer in view.live.values():
        has_pipeline = any(other.pipeline == run.pipeline for other in newer.runs)
        if has_pipeline and newer.sha == run.sha and supersession.covers(newer, view.request, run.pipeline):
            return Cancel(cause="run", at=view.now, by=newer.trigger.actor, number=newer.number)
    return None


def _check_room_to_wait(store: Store, request: Request) -> None:
    """Refuses a command if one of its runs needs a slot for which too many are waiting."""
    if request.automatic:
        return
    runs = [run for run in request.runs if run.plan.is_capped and not run.outcome]
    one_for_each_queue = {SlotQueue.of(request, run).key: run for run in runs}
    for run in one_for_each_queue.values():
        if store.load(SlotQueue.of(request, run)).is_full:
            raise CommandRefused(answers.slot_queue_full(run.pipeline))


def _save(store: Store, view: SubjectView) -> Saved:
    request = view.request
    if request.state == "received":
        request = request.replace(state="ignored")
    request = request.replace(retry=None).with_event(view.now, request.state)
    cancelled = [view.live[request_id] for request_id in sorted(view.cancelled_ids)]
    commits = list(view.changed_commits.values())

    # What does not fit is saved first. If the transaction then fails, the request is still undecided.
    for earlier in cancelled[_MAX_CANCELLED_IN_TRANSACTION:]:
        store.save(earlier)
    saved = store.save(request, view.subject, *cancelled[:_MAX_CANCELLED_IN_TRANSACTION], *commits)
    # The engine writes to the cancelled requests next, so it needs them at their new versions.
    return Saved(saved, [earlier.replace(version=earlier.version + 1) for earlier in cancelled], commits)
