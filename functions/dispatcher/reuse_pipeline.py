"""The `reuse-pipeline` command: finds the earlier pass, and the evidence that it still applies."""

import re

from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.engine.advance import advance
from bellpull.engine.queries import live_requests
from bellpull.github.models import ChangedFile
from bellpull.records.base import HOUR
from bellpull.records.run import Evidence, FullRunResult
from bellpull.records.subject import ALL_PIPELINES, Subject
from bellpull.replies import answers

from .context import DecisionContext
from .decision import Decision
from .planning import is_touched, run_without_build
from .refusals import CommandRefused
from .selection import pipelines_to_pass
from .view import SubjectView

_MAX_LISTED_FILES = 20


def poll_live_runs(ctx: DecisionContext, stored: Subject) -> None:
    """Asks Jenkins about the started runs. One may have failed since the last tick, as the newest result."""
    live = live_requests(ctx.services, stored)
    started = [request for request in live if any(run.needs_polling for run in request.runs)]
    advance(ctx.services, started, ctx.deadline)


def decide_reuse_pipeline(ctx: DecisionContext, view: SubjectView, command: Command) -> Decision:
    """Reuses each pipeline's newest result on this base.

    It refuses if that of a pipeline which is required, or which the command names, is no pass.
    """
    request, runs = view.request, []
    pipelines = pipelines_to_pass(ctx, view, command)
    is_only_pipeline = len(pipelines) == 1 and not command.pipelines
    for name, pipeline in pipelines.items():
        result = view.subject.results.get(f"{name} {request.base}")
        needs_name = (
            command.pipelines or pipeline.when == "named" or (pipeline.labels and ctx.repo.grammar.pipelines)
        )
        run_it = format_command(Command(verb="run", pipelines=(name,) if needs_name else ()), request.prefix)
        if not command.pipelines and not is_touched(ctx, request, pipeline):
            if pipeline.required:
                runs.append(run_without_build(view, name, pipeline, "untouched"))
        elif result and result.passed:
            evidence = _acceptable_evidence(ctx, view, result, run_it)
            runs.append(run_without_build(view, name, pipeline, "reused", reused=result, evidence=evidence))
        elif pipeline.required or is_only_pipeline or name in command.pipelines:
            name_in_reply = None if is_only_pipeline else name
            if result:
                raise CommandRefused(answers.last_run_failed(name_in_reply, result, request, run_it))
            raise CommandRefused(
                answers.nothing_to_reuse(name_in_reply, request.base, request.prefix, run_it)
            )
    if not any(run.progress == "reused" for run in runs):
        run_them = format_command(Command(verb="run", pipelines=command.pipelines), request.prefix)
        raise CommandRefused(answers.nothing_to_reuse(None, request.base, request.prefix, run_them))
    superseded = [run.pipeline for run in runs] if command.pipelines else [ALL_PIPELINES]
    return Decision.superseding(request, "reuse-pipeline", runs, superseded)


def _acceptable_evidence(
    ctx: DecisionContext, view: SubjectView, result: FullRunResult, run_it: str
) -> Evidence:
    """Returns how the head differs from the pass. Outside the repository's limits, it offers `run_it`."""
    limits, request = ctx.repo.reuse_pipeline, view.request
    age = view.now - result.at
    if limits.max_age_hours and age > limits.max_age_hours * HOUR:
        raise CommandRefused(answers.pass_too_old(age, limits.max_age_hours * HOUR, request.prefix, run_it))
    evidence = _evidence(ctx, result.sha, request.sha, request.base)
    if limits.same_change_only and evidence.kind not in ("same-tree", "same-patch"):
        raise CommandRefused(answers.change_differs(result, evidence, request.prefix, run_it))
    return evidence


def _evidence(ctx: DecisionContext, passed_sha: str, head_sha: str, base: str) -> Evidence:
    if _have_same_tree(ctx, passed_sha, head_sha):
        return Evidence(kind="same-tree")
    passed, head = ctx.compare(base, passed_sha), ctx.compare(base, head_sha)
    if not passed.complete or not head.complete:
        return Evidence(kind="unknown")

    passed_files = {file.filename: file for file in passed.files or ()}
    head_files = {file.filename: file for file in head.files or ()}
    differing = []
    for path in sorted(passed_files.keys() | head_files.keys()):
        is_same = _is_same_change(passed_files.get(path), head_files.get(path))
        if is_same is None:
            return Evidence(kind="unknown")
        if not is_same:
            differing.append(path)
    if differing:
        listed, unlisted = differing[:_MAX_LISTED_FILES], differing[_MAX_LISTED_FILES:]
        return Evidence(kind="differs", files=tuple(listed), more_files=len(unlisted))
    if passed.merge_base_commit and passed.merge_base_commit == head.merge_base_commit:
        # The same patch on the same base gave another tree, so something changed that patches do not show,
        # such as a file's mode.
        return Evidence(kind="unknown")
    return Evidence(kind="same-patch")


def _have_same_tree(ctx: DecisionContext, passed_sha: str, head_sha: str) -> bool:
    if passed_sha == head_sha:
        return True
    head_tree = ctx.github.tree(head_sha)
    return bool(head_tree) and head_tree == ctx.github.tree(passed_sha)


def _is_same_change(before: ChangedFile | None, after: ChangedFile | None) -> bool | None:
    """Returns whether two commits change a file in the same way, or None if GitHub does not show enough."""
    if not before or not after:
        return False
    if before.status != after.status or before.previous_filename != after.previous_filename:
        return False
    if before.patch is not None and after.patch is not None:
        return _without_line_numbers(before.patch) == _without_line_numbers(after.patch)
    only_renamed = before.status == "renamed" and before.changes == 0 and after.changes == 0
    if only_renamed and before.sha == after.sha:
        return True
    return None


def _without_line_numbers(patch: str) -> str:
    """A rebase moves hunks, and that alone is no change."""
    return re.sub(r"^@@ .*$", "@@", patch, flags=re.MULTILINE)
