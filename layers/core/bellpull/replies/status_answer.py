"""The answer to `status`."""

from dataclasses import dataclass

from bellpull.records.observations import Stage
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.markup import (
    MAX_BODY_BYTES,
    clipped,
    code,
    counted,
    duration,
    fitting,
    link,
    paragraphs,
)
from bellpull.replies.statuses import status_for
from bellpull.rules.status import StatusCandidate

_ENDED = {"lost": "ended with no result", "unbuilt": "was not built", "aborted": "was aborted"}


@dataclass(frozen=True)
class RunSnapshot:
    request: Request
    run: Run
    #: What Jenkins or the line says now, where that could be read.
    queue_reason: str | None = None
    place: int | None = None
    stages: list[Stage] | None = None


def status_answer(
    snapshots: list[RunSnapshot], standings: dict[str, StatusCandidate | None], asked: Request, now: float
) -> str:
    """`standings` is by context, for the head commit."""
    runs = [_run(snapshot, now) for snapshot in snapshots] or ["Nothing has run on this pull request."]
    statuses = [_status(context, one, asked) for context, one in standings.items()]
    return paragraphs(fitting(runs, MAX_BODY_BYTES // 2), fitting(statuses, MAX_BODY_BYTES // 2))


def _run(snapshot: RunSnapshot, now: float) -> str:
    request, run = snapshot.request, snapshot.run
    name = link(f"{request.label} #{request.number}", run.build.url if run.build else request.link)
    kind = "partial" if request.partial else "full"
    lead = f"{name}, a {kind} run of {code(run.plan.job)} on `{run.sha[:7]}`,"
    if outcome := run.verdict:
        return f"{lead} {_ENDED.get(outcome.kind, outcome.kind)} {duration(now - outcome.at)} ago."
    if run.cancel:
        return f"{lead} is being stopped."
    if not run.build:
        reason = snapshot.queue_reason or run.wait_reason
        why = (
            f": number {snapshot.place} in line" if snapshot.place else f": {code(reason)}" if reason else ""
        )
        return f"{lead} has been waiting for {duration(now - run.since)}{why}."
    usual = f"; it usually takes {duration(run.build.usual_seconds)}" if run.build.usual_seconds else ""
    elapsed = duration(now - run.build.started_at)
    return f"{lead} has been running for {elapsed}{usual}.{_stages(snapshot.stages)}"


def _stages(stages: list[Stage] | None) -> str:
    if not stages:
        return ""
    running = [stage.name for stage in stages if stage.state == "running"]
    failed = sum(stage.state == "failed" for stage in stages)
    done = f" {counted(len(stages) - len(running), 'stage')} done" + f" ({failed} failed)" * bool(failed)
    names = [code(clipped(name, 200)) for name in running[:10] if name]
    if unnamed := len(running) - len(names):
        names.append(f"{unnamed} more" if names else str(unnamed))
    return f"{done}; running: {', '.join(names)}." if names else f"{done}."


def _status(context: str, standing: StatusCandidate | None, asked: Request) -> str:
    lead = f"The status {code(context)} on `{asked.sha[:7]}`"
    if not standing:
        return f"{lead} is not set: this commit has had no full run, skip or reuse."
    shared = ""
    if standing.request.subject != asked.subject and standing.request.pull:
        shared = f" That comes from #{standing.request.pull}, which shares this commit."
    status = status_for(standing)
    why = f"after its newest full run, skip or reuse: {code(status.description)}"
    return f"{lead} is **{status.state}**, {why}.{shared}"
