"""The two comments of a numbered command: its acknowledgement and its closing comment."""

from collections.abc import Mapping

from bellpull.config import Repo
from bellpull.records.commit import RejectionReason
from bellpull.records.posts import PostId, ReplyKind
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.replies import lines
from bellpull.replies.compact import compact_closing
from bellpull.replies.faults import explanation
from bellpull.replies.markup import MAX_BODY_BYTES, code, join_within, paragraphs
from bellpull.replies.run_reports import run_reports
from bellpull.replies.verdicts import cause, evidence_text, headline, page_link

_STATUS_REJECTIONS: dict[RejectionReason, str] = {
    "too-many-statuses": "GitHub takes no more statuses for this commit. Push a new one.",
    "unknown-commit": "GitHub does not find this commit, so it has no status. Push again.",
    "archived": "The repository is archived, so it takes no status.",
    "other": "GitHub refused this commit's status. An operator can find its reason in Bellpull's log.",
}


def acknowledgement(request: Request) -> str:
    return paragraphs(lines.triggered_line(request), *request.notes, page_link(request))


def closing(
    request: Request,
    reports: dict[str, Report],
    repo: Repo,
    status_refused: RejectionReason | bool | None = None,
    overtakers: Mapping[str, Request] | None = None,
) -> str:
    """Returns the comment that says how the request ended.

    `reports` is keyed by pipeline. `status_refused` says why GitHub took no status. Callers written for the
    first release pass True, which stands for `too-many-statuses`. `overtakers` has the newer request that
    decides the status of a pipeline which ended badly here.
    """
    rejection = "too-many-statuses" if status_refused is True else status_refused
    if request.compact:
        body = compact_closing(request, reports, repo, overtakers or {})
    elif request.verb == "kill":
        body = _kill_closing(request)
    elif request.verb == "skip":
        body = _skip_closing(request)
    elif request.verb == "reuse-pipeline":
        body = _reuse_closing(request)
    else:
        body = _run_closing(request, reports, repo, overtakers or {})
    carries_acknowledgement = request.post(PostId(ReplyKind.ACKNOWLEDGEMENT).name).state == "merged"
    return paragraphs(
        body,
        f"⚠️ {_STATUS_REJECTIONS[rejection]}" if rejection else None,
        acknowledgement(request) if carries_acknowledgement else None,
        page_link(request) if not carries_acknowledgement and not request.compact else None,
    )


def _kill_closing(request: Request) -> str:
    causes = dict.fromkeys(explanation(fault, job.path, job.server) for job, fault in request.kill_faults)
    if request.killed == "unconfirmed":
        problem = "Jenkins has not shown every build as ended. Bellpull keeps trying; check Jenkins."
        return paragraphs(f"{lines.closing_line(request, 'FAILURE')}\n{problem}", *causes)
    outcomes = {"killed": lines.killed_line(request), "left-running": "No build was stopped."}
    outcome = outcomes.get(request.killed or "", "Nothing was running.")
    return paragraphs(f"{lines.closing_line(request, 'SUCCESS')}\n{outcome}", *causes)


def _skip_closing(request: Request) -> str:
    assert request.command
    actor = code(request.trigger.actor or "")
    reason = code(str(request.command.options["comment"]))
    return paragraphs(
        f"{lines.closing_line(request, 'SUCCESS')}\n{lines.skipping_line(request)}",
        f"Skipped by {actor}: {reason}",
        _only_these(request),
    )


def _only_these(request: Request) -> str | None:
    """The lines above speak of the whole commit, so a command that names pipelines says which it covers."""
    if not request.command or not request.command.pipelines:
        return None
    return f"This covers only {', '.join(code(run.pipeline) for run in request.runs)}."


def _reuse_closing(request: Request) -> str:
    exact_lines = [lines.closing_line(request, "SUCCESS")]
    explanations = []
    for run in request.runs:
        if run.outcome and run.outcome.reused and run.outcome.evidence:
            exact_lines.append(lines.reusing_line(request, run.outcome.reused))
            explanations.append(evidence_text(run.outcome.reused, run.outcome.evidence))
        elif text := headline(request, run, None):
            explanations.append(text)
    return paragraphs(
        join_within(list(dict.fromkeys(exact_lines)), MAX_BODY_BYTES // 2, separator="\n"),
        join_within(list(dict.fromkeys(explanations)), MAX_BODY_BYTES // 3),
        _only_these(request),
    )


def _run_closing(
    request: Request, reports: dict[str, Report], repo: Repo, overtakers: Mapping[str, Request]
) -> str:
    exact_lines = [lines.closing_line(request, _command_state(request))]
    for run in request.runs:
        report = reports.get(run.pipeline)
        if run.build and run.progress != "aborted":
            exact_lines.append(lines.pipeline_line(request, run, run.build))
        if run.progress == "passed" and report and report.rerun_url:
            exact_lines.append(lines.retried_line(report.rerun_url))
    causes = [text for run in request.runs if (text := cause(request, run))]
    opening = join_within([*exact_lines, *causes], MAX_BODY_BYTES // 2, separator="\n")
    room = MAX_BODY_BYTES - len(opening.encode())
    texts = run_reports(request, request.runs, reports, repo, overtakers, room)
    return paragraphs(opening, join_within(texts, room))


def _command_state(request: Request) -> lines.CommandState:
    """The state says whether the command was carried out, so it is `SUCCESS` even if a build failed."""
    endings = {run.progress for run in request.runs}
    if "lost" in endings:
        return "FAILURE"
    if "aborted" in endings:
        return "ABORTED"
    return "SUCCESS"
