"""What happens without a command: pushes, closes and retargets, automatic runs, and the merge queue."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bellpull.commands.grammar import Command
from bellpull.messages import MergeGroupChanged, PullChanged
from bellpull.records.base import Rank
from bellpull.records.observations import Fault, Pull
from bellpull.records.pause import Pause
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.subject import ALL_PIPELINES, Head, Subject

from .access import has_label, meets, rule_for
from .context import CommandRefused, DecisionContext, Misconfigured
from .planning import applicable, plan_runs, pull_variables, settled_run, with_variables
from .transaction import Saved, Transaction


def decide_push(case: DecisionContext, event: PullChanged) -> Saved:
    subject = case.subject()
    pull = case.pull(subject)
    change = Transaction(case, subject)
    change.refresh(pull)
    if case.repo.auto_run and change.subject.awaits_auto_run:
        change.subject = change.subject.replace(auto="done")
        with _unless_no_pipeline_can_run(change):
            _auto_run(change, pull)
    return change.save()


@contextmanager
def _unless_no_pipeline_can_run(change: Transaction) -> Iterator[None]:
    """That no pipeline is for this base needs no comment, but a fault in the configuration does."""
    try:
        yield
    except CommandRefused as refusal:
        if isinstance(refusal, Misconfigured) and change.request.pull:
            change.request = change.request.with_answer(str(refusal), refused=True)


def _auto_run(change: Transaction, pull: Pull) -> None:
    case, subject = change.case, change.subject
    change.request = change.request.replace(command=Command(verb="run"), rank=_rank(change.request, subject))
    plans = {name: plan for name, plan in applicable(change).items() if name not in subject.commanded}
    pause = _pause(case)
    if not pause and _is_trusted(case, pull, subject.head):
        runs = plan_runs(change, plans, pull.base)
        with suppress(CommandRefused):  # A branch name that Jenkins would expand is left to a maintainer.
            change.request = with_variables(change, runs, pull_variables(pull))
            delay = change.now + case.repo.auto_run_delay_seconds
            building = [run.pipeline for run in runs if not run.outcome]
            change.start("run", [run.replace(not_before=delay) for run in runs], building)
            return
    change.subject = subject.replace(auto="held")
    change.accept(
        [
            settled_run(change, name, plan, "held", fault=pause)
            for name, plan in plans.items()
            if plan.required
        ]
    )


def _rank(request: Request, subject: Subject) -> Rank:
    """Commands about earlier heads are older than this push, even within the same second."""
    if request.trigger.actor:
        return max([request.rank, *(mark.rank for mark in subject.marks.values() if mark.sha != request.sha)])
    # With no webhook, the time of the push is not known. It must not outrank a command that is yet to arrive.
    marks = (mark for name, mark in subject.marks.items() if name not in subject.commanded)
    return max((mark.rank for mark in marks), default=(1, 0))


def _is_trusted(case: DecisionContext, pull: Pull, head: Head) -> bool:
    rule = rule_for(case, "run")
    if not has_label(pull, rule) or not meets(case, pull.author, rule):
        return False
    if head.pusher:
        return meets(case, head.pusher, rule)
    # The webhook that names the pusher is lost or late. Only writers can push to the repository itself.
    return not pull.in_fork and (not rule.names_people or rule.role in ("read", "triage", "write"))


def _pause(case: DecisionContext) -> Fault | None:
    message = case.store.load(Pause()).message
    return Fault(cause="paused", detail=message) if message else None


def decide_group(case: DecisionContext, event: MergeGroupChanged) -> Saved:
    """The queue admits only what branch protection let in, so nobody's access is in question."""
    change = Transaction(case, case.subject())
    url = f"{event.repo_url}/pull/{event.pull}" if event.pull else event.repo_url
    change.request = change.request.replace(sha=event.sha, base=event.base, url=url)
    change.subject = change.subject.replace(head=Head(sha=event.sha), base=event.base)
    if event.destroyed:
        change.dissolve(event.merged)
    elif change.subject.open:
        change.request = change.request.replace(command=Command(verb="run"))
        with _unless_no_pipeline_can_run(change):
            change.start("run", _group_runs(change, event), [ALL_PIPELINES])
    return change.save()


def _group_runs(change: Transaction, event: MergeGroupChanged) -> list[Run]:
    plans = {name: plan for name, plan in applicable(change).items() if plan.required}
    if pause := _pause(change.case):
        return [settled_run(change, name, plan, "lost", fault=pause) for name, plan in plans.items()]
    # Against the branch, not the group before: this commit holds the changes of all those ahead of it.
    runs = plan_runs(change, plans, event.base)
    clone_url = f"{event.repo_url}.git"
    source = {"author": event.actor or "", "title": "Merge queue", "head_ref": event.ref}
    change.request = with_variables(
        change, runs, source | {"clone_url": clone_url, "head_clone_url": clone_url}
    )
    return runs
