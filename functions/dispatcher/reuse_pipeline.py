"""`reuse-pipeline`: finds the earlier pass, and the evidence that it still applies."""

import re

from bellpull.engine.advance import advance
from bellpull.engine.queries import live_requests
from bellpull.github.models import ChangedFile
from bellpull.records.base import HOUR
from bellpull.records.run import Evidence, Result, Run
from bellpull.records.subject import Subject
from bellpull.replies import answers

from .context import CommandRefused, DecisionContext
from .planning import applicable, is_touched, settled_run
from .transaction import Transaction

_LISTED_FILES = 20


def catch_up(case: DecisionContext, subject: Subject) -> None:
    """A build may have failed since the last tick, and that would be the newest result."""
    started = (
        one for one in live_requests(case.services, subject) if any(run.needs_polling for run in one.runs)
    )
    advance(case.services, started, case.deadline)


def reused_runs(change: Transaction) -> list[Run]:
    request, runs = change.request, []
    plans = applicable(change)
    for name, plan in plans.items():
        named = name if len(plans) > 1 else None
        result = change.subject.results.get(f"{name} {request.base}")
        if not is_touched(change, plan, request.base):
            runs += [settled_run(change, name, plan, "untouched")] if plan.required else []
        elif result and result.passed:
            evidence = _accepted_evidence(change, result)
            runs.append(settled_run(change, name, plan, "reused", reused=result, evidence=evidence))
        elif plan.required or len(plans) == 1:
            failed = result and answers.last_run_failed(named, result, request)
            raise CommandRefused(failed or answers.nothing_to_reuse(named, request.base, request.prefix))
    if not any(run.progress == "reused" for run in runs):
        raise CommandRefused(answers.nothing_to_reuse(None, request.base, request.prefix))
    return runs


def _accepted_evidence(change: Transaction, result: Result) -> Evidence:
    limits, request = change.case.repo.reuse_pipeline, change.request
    if limits.max_age_hours and change.now - result.at > limits.max_age_hours * HOUR:
        raise CommandRefused(
            answers.pass_too_old(change.now - result.at, limits.max_age_hours * HOUR, request.prefix)
        )
    evidence = _evidence(change.case, result.sha, request.sha, request.base)
    if limits.same_change_only and evidence.kind not in ("same-tree", "same-patch"):
        raise CommandRefused(answers.change_differs(result, evidence, request.prefix))
    return evidence


def _evidence(case: DecisionContext, passed: str, head: str, base: str) -> Evidence:
    if passed == head or ((tree := case.github.tree(head)) and tree == case.github.tree(passed)):
        return Evidence(kind="same-tree")
    then, now = case.compare(base, passed), case.compare(base, head)
    if not (then.complete and now.complete):
        return Evidence(kind="unknown")
    before, after = ({file.filename: file for file in one.files or ()} for one in (then, now))
    same = {name: _same_change(before.get(name), after.get(name)) for name in sorted(before | after)}
    if None in same.values():
        return Evidence(kind="unknown")
    if differing := [name for name, alike in same.items() if not alike]:
        more = max(len(differing) - _LISTED_FILES, 0)
        return Evidence(kind="differs", files=tuple(differing[:_LISTED_FILES]), more_files=more)
    # Other trees from the same patch on the same base: a change that patches do not show, such as a mode.
    same_base = then.merge_base_commit and then.merge_base_commit == now.merge_base_commit
    return Evidence(kind="unknown" if same_base else "same-patch")


def _same_change(before: ChangedFile | None, after: ChangedFile | None) -> bool | None:
    if (
        not before
        or not after
        or (before.status, before.previous_filename) != (after.status, after.previous_filename)
    ):
        return False
    if before.patch is None or after.patch is None:
        pure_rename = (
            before.status == "renamed" and before.changes == after.changes == 0 and before.sha == after.sha
        )
        return True if pure_rename else None
    return _unplaced(before.patch) == _unplaced(after.patch)


def _unplaced(patch: str) -> str:
    """A rebase moves hunks, and that alone is no change."""
    return re.sub(r"^@@ .*$", "@@", patch, flags=re.MULTILINE)
