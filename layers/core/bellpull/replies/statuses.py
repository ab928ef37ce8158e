"""The words of the required status."""

from collections.abc import Sequence

from bellpull.config import Pipeline
from bellpull.config.model import SOLE_PIPELINE
from bellpull.records.commit import Status
from bellpull.records.request import Request
from bellpull.records.run import Outcome, Run
from bellpull.replies.faults import brief
from bellpull.replies.markup import clipped, description
from bellpull.replies.verdicts import why_aborted
from bellpull.rules.status import StatusCandidate

#: A reason is cut to this length, so that any advice after it fits in the description.
_MAX_REASON_LENGTH = 100
_MAX_LABELS_LENGTH = 60


def status_for(standing: StatusCandidate) -> Status:
    """Returns the status that a context's deciding candidate calls for."""
    return Status(
        state=standing.state,
        description=description(_words(standing)),
        url=_target_url(standing.request, standing.run),
        gist=_gist(standing),
    )


def how_to_start(name: str, pipeline: Pipeline, labels: Sequence[str], prefix: str) -> str | None:
    """Returns what would start a held pipeline, or None if only a lack of trust or a pause holds it."""
    awaited = []
    if not pipeline.is_for_labels(labels):
        awaited.append(clipped(f"the label {' or '.join(pipeline.labels)}", _MAX_LABELS_LENGTH))
    if pipeline.when != "auto":
        awaited.append(f"the comment {prefix} run" + (f" {name}" if name != SOLE_PIPELINE else ""))
    return f"Waiting for {', and then '.join(awaited)}" if awaited else None


def _target_url(request: Request, run: Run) -> str:
    if request.page_url:
        return request.page_url
    if run.build:
        return run.build.url
    if run.outcome and run.outcome.reused:
        return run.outcome.reused.url
    if run.plan.job_url and not run.verdict:
        return run.plan.job_url
    return request.link


def _gist(candidate: StatusCandidate) -> str:
    """Returns `Status.gist`. It is compared with stored ones, so its form must not change."""
    if candidate.base_changed:
        return f"{candidate.request.id} void {candidate.subject.base}"
    if candidate.request.compact and not candidate.run.verdict:
        return f"{candidate.request.id} pending"
    return f"{candidate.request.id} {candidate.run.progress}"


def _words(candidate: StatusCandidate) -> str:
    request, run = candidate.request, candidate.run
    if candidate.base_changed:
        advice = _advice(request, run).lower()
        return f"The base branch changed: {advice} for a new run against {candidate.subject.base}"
    if run.verdict:
        return _words_for_verdict(request, run, run.verdict)
    if request.compact:
        return f"{_name(request)} is under way"  # It is written once, so it must hold until the verdict.
    if run.progress == "running":
        return f"{_name(request)} is running"
    if run.wait_reason:
        return f"{_name(request)} is waiting: {run.wait_reason}"
    return f"{_name(request)} is waiting to start"


def _words_for_verdict(request: Request, run: Run, outcome: Outcome) -> str:
    if outcome.kind == "held" and run.wait_reason:
        return run.wait_reason
    if outcome.kind == "held":
        reason = brief(outcome.fault) if outcome.fault else "Waiting for a maintainer"
        return f"{reason}: comment {request.prefix} run to test this commit"
    if outcome.fault and outcome.fault.cause == "unreadable":
        return f"No result: {brief(outcome.fault)}. Ask for a new run"
    if outcome.fault:
        return f"{_name(request)} has no result: {brief(outcome.fault)}. {_advice(request, run)}"
    if outcome.reused:
        return f"Reusing {request.label} #{outcome.reused.number}, asked by {request.trigger.actor}"
    if outcome.kind == "skipped" and request.command:
        return f"Skipped by {request.trigger.actor}: {request.command.options['comment']}"
    if outcome.kind == "untouched":
        return "Not needed: no changed file matches this pipeline's paths"
    if outcome.kind == "aborted":
        reason = why_aborted(request, run).replace("`", "")[:_MAX_REASON_LENGTH]
        return f"{reason}. {_advice(request, run)}"
    if outcome.kind == "unbuilt":
        return f"{_name(request)} was not built. {_advice(request, run)}"
    return f"{_name(request)} {outcome.kind}"


def _name(request: Request) -> str:
    return f"{request.label} #{request.number}"


def _advice(request: Request, run: Run) -> str:
    """A plain `run` would restart the other pipelines too, or might not start this one at all."""
    command = request.command
    was_picked = command is not None and bool(command.pipelines or command.only_failed)
    needs_name = (was_picked or request.compact or run.plan.when != "auto") and run.pipeline != SOLE_PIPELINE
    return f"Comment {request.prefix} run {run.pipeline}" if needs_name else f"Comment {request.prefix} run"
