"""The answer to `status`."""

from collections.abc import Sequence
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
    join_within,
    link,
    paragraphs,
    table,
)
from bellpull.replies.statuses import status_for
from bellpull.rules.status import StatusCandidate

_ENDINGS = {"lost": "ended with no result", "unbuilt": "was not built", "aborted": "was aborted"}
#: The table's rows go in this order.
_STATE_SIGNS = {"failure": "❌", "error": "⚠️", "pending": "⏳", None: "➖", "success": "✅"}
_MAX_NAMES = 10
_MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class RunSnapshot:
    """A run, with what could be read just now of where it stands. What could not be read is None."""

    request: Request
    run: Run
    #: Why Jenkins keeps the build in its queue.
    queue_reason: str | None = None
    #: The run's place among those that wait for a slot.
    place: int | None = None
    #: These include the children's stages. A child that has none counts as one.
    stages: list[Stage] | None = None
    #: Some of the build's children could not be read.
    lacks_children: bool = False
    #: The names of the first of the tests that have failed so far, and how many have.
    failed_tests: tuple[str, ...] = ()
    failed_test_count: int = 0


def status_answer(
    snapshots: list[RunSnapshot], standings: dict[str, StatusCandidate | None], asked: Request, now: float
) -> str:
    """Describes each run, and then each status of the head commit.

    `standings` has the deciding candidate of each status context. `asked` is the `status` request itself.
    """
    runs = [_describe_run(snapshot, now) for snapshot in snapshots] or [
        "Nothing has run on this pull request."
    ]
    statuses = [_describe_status(context, candidate, asked) for context, candidate in standings.items()]
    return paragraphs(join_within(runs, MAX_BODY_BYTES // 2), join_within(statuses, MAX_BODY_BYTES // 2))


@dataclass(frozen=True)
class PipelineStanding:
    """One pipeline's row in the answer for several."""

    name: str
    #: What decides its status on the head commit, if anything does.
    candidate: StatusCandidate | None
    #: Its newest run, and any other that is under way.
    snapshots: list[RunSnapshot]


def status_table(standings: list[PipelineStanding], asked: Request, now: float) -> str:
    """Describes several pipelines, the worst status first. `asked` is the `status` request itself."""

    def row(standing: PipelineStanding) -> tuple[str, str, str]:
        runs = "<br>".join(_run_cell(snapshot, asked, now) for snapshot in standing.snapshots)
        return code(standing.name), _status_cell(standing.candidate, asked), runs or "None yet."

    def state_order(standing: PipelineStanding) -> int:
        return list(_STATE_SIGNS).index(standing.candidate.state if standing.candidate else None)

    rows = [row(standing) for standing in sorted(standings, key=state_order)]
    return table(("Pipeline", f"Status on `{asked.sha[:7]}`", "Newest run"), rows, MAX_BODY_BYTES)


def _run_cell(snapshot: RunSnapshot, asked: Request, now: float) -> str:
    remarks = ["partial"] if snapshot.request.partial else []
    if snapshot.run.sha != asked.sha:
        remarks.append(f"on `{snapshot.run.sha[:7]}`")
    remark = f" ({', '.join(remarks)})" if remarks else ""
    return f"{_run_link(snapshot)}{remark} {_where_it_stands(snapshot, now)}"


def _status_cell(candidate: StatusCandidate | None, asked: Request) -> str:
    if not candidate:
        return f"{_STATE_SIGNS[None]} not set"
    status = status_for(candidate)
    # Where the status only repeats how the run stands, the next cell says more.
    is_plain = (
        candidate.run.progress in ("waiting", "running", "passed", "failed") and not candidate.base_changed
    )
    reason = "" if is_plain else f": {code(status.description)}"
    return f"{_STATE_SIGNS[status.state]} **{status.state}**{reason}{_shared_with(candidate, asked)}"


def _run_link(snapshot: RunSnapshot) -> str:
    request, run = snapshot.request, snapshot.run
    url = request.page_url or (run.build.url if run.build else request.link)
    return link(f"{request.label} #{request.number}", url)


def _describe_run(snapshot: RunSnapshot, now: float) -> str:
    request, run = snapshot.request, snapshot.run
    kind = "partial" if request.partial else "full"
    lead = f"{_run_link(snapshot)}, a {kind} run of {code(run.plan.job)} on `{run.sha[:7]}`,"
    return f"{lead} {_where_it_stands(snapshot, now)}"


def _where_it_stands(snapshot: RunSnapshot, now: float) -> str:
    """Returns the rest of a sentence whose subject is the run."""
    run = snapshot.run
    if outcome := run.verdict:
        return f"{_ENDINGS.get(outcome.kind, outcome.kind)} {duration(now - outcome.at)} ago."
    if run.cancel:
        return "is being stopped."
    if not run.build:
        return f"has been waiting for {duration(now - run.since)}{_why_waiting(snapshot)}."
    usual = f"; it usually takes {duration(run.build.usual_seconds)}" if run.build.usual_seconds else ""
    elapsed = duration(now - run.build.started_at)
    left_out = " Some child builds could not be read." if snapshot.lacks_children else ""
    progress = _describe_stages(snapshot.stages) + _describe_failures(snapshot)
    return f"has been running for {elapsed}{usual}.{progress}{left_out}"


def _why_waiting(snapshot: RunSnapshot) -> str:
    if snapshot.place:
        return f": number {snapshot.place} in line"
    reason = snapshot.queue_reason or snapshot.run.wait_reason
    return f": {code(reason)}" if reason else ""


def _describe_stages(stages: list[Stage] | None) -> str:
    if not stages:
        return ""
    running = [stage.name for stage in stages if stage.state == "running"]
    done = f" {counted(len(stages) - len(running), 'stage')} done"
    if failed := sum(stage.state == "failed" for stage in stages):
        done += f" ({failed} failed)"
    return f"{done}; running: {_listed(running, len(running))}." if running else f"{done}."


def _describe_failures(snapshot: RunSnapshot) -> str:
    stages = [stage.name for stage in snapshot.stages or () if stage.state == "failed"]
    text = f" Failed stages: {_listed(stages, len(stages))}." if any(stages) else ""
    if snapshot.failed_test_count:
        text += f" Failed tests: {_listed(snapshot.failed_tests, snapshot.failed_test_count)}."
    return text


def _listed(names: Sequence[str], count: int) -> str:
    """Returns the first of the names, and the number of the rest. A name that may not be shown is empty."""
    shown = [code(clipped(name, _MAX_NAME_BYTES)) for name in names[:_MAX_NAMES] if name]
    if unnamed := count - len(shown):
        shown.append(f"{unnamed:,} more" if shown else f"{unnamed:,}")
    return ", ".join(shown)


def _describe_status(context: str, candidate: StatusCandidate | None, asked: Request) -> str:
    lead = f"The status {code(context)} on `{asked.sha[:7]}`"
    if not candidate:
        return f"{lead} is not set: this commit has had no full run, skip or reuse."
    status = status_for(candidate)
    reason = f"after its newest full run, skip or reuse: {code(status.description)}"
    return f"{lead} is **{status.state}**, {reason}.{_shared_with(candidate, asked)}"


def _shared_with(candidate: StatusCandidate, asked: Request) -> str:
    if candidate.request.subject == asked.subject or not candidate.request.pull:
        return ""
    return f" That comes from #{candidate.request.pull}, which shares this commit."
