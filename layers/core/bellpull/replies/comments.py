"""The two comments of a numbered command."""

from bellpull.config import Repo
from bellpull.records.commit import RejectionReason
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies import lines
from bellpull.replies.failures import details, retried_tests
from bellpull.replies.faults import explanation
from bellpull.replies.markup import MAX_BODY_BYTES, code, fitting, paragraphs
from bellpull.replies.verdicts import cause, evidence_text, next_step, verdict

_STATUS_REFUSALS: dict[RejectionReason, str] = {
    "too-many-statuses": "GitHub takes no more statuses for this commit. Push a new one.",
    "unknown-commit": "GitHub does not find this commit, so it has no status. Push again.",
    "archived": "The repository is archived, so it takes no status.",
    "other": "GitHub refused this commit's status. An operator can find its reason in Bellpull's log.",
}


def acknowledgement(request: Request) -> str:
    return paragraphs(lines.triggered_line(request), *request.notes)


def closing(
    request: Request,
    reports: dict[str, Report],
    repo: Repo,
    status_refused: RejectionReason | bool | None = None,
) -> str:
    """`reports` is by pipeline. `status_refused` says why GitHub took no status; True means too many."""
    refusal = "too-many-statuses" if status_refused is True else status_refused
    if request.verb == "kill":
        body = _kill(request)
    elif request.verb == "skip":
        body = _skip(request)
    elif request.verb == "reuse-pipeline":
        body = _reuse(request)
    else:
        body = _run(request, reports, repo)
    return paragraphs(
        body,
        f"⚠️ {_STATUS_REFUSALS[refusal]}" if refusal else None,
        acknowledgement(request) if request.post("ack").state == "merged" else None,
    )


def _kill(request: Request) -> str:
    if request.killed == "unconfirmed":
        problem = "Jenkins has not shown every build as ended. Bellpull keeps trying; check Jenkins."
        causes = (explanation(fault, job.path, job.server) for job, fault in request.kill_faults)
        return paragraphs(f"{lines.closing_line(request, 'FAILURE')}\n{problem}", *dict.fromkeys(causes))
    outcome = lines.killed_line(request) if request.killed == "killed" else "Nothing was running."
    return f"{lines.closing_line(request, 'SUCCESS')}\n{outcome}"


def _skip(request: Request) -> str:
    assert request.command
    who, why = code(request.trigger.actor or ""), code(str(request.command.options["comment"]))
    return paragraphs(
        f"{lines.closing_line(request, 'SUCCESS')}\n{lines.skipping_line(request)}",
        f"Skipped by {who}: {why}",
    )


def _reuse(request: Request) -> str:
    exact, evidence = [lines.closing_line(request, "SUCCESS")], []
    for run in request.runs:
        if run.outcome and run.outcome.reused and run.outcome.evidence:
            exact.append(lines.reusing_line(request, run.outcome.reused))
            evidence.append(evidence_text(run.outcome.reused, run.outcome.evidence))
        else:
            evidence.append(verdict(request, run, None) or "")
    head = fitting(list(dict.fromkeys(exact)), MAX_BODY_BYTES // 2, separator="\n")
    return paragraphs(head, fitting(list(filter(None, dict.fromkeys(evidence))), MAX_BODY_BYTES // 2))


def _run(request: Request, reports: dict[str, Report], repo: Repo) -> str:
    kinds = {run.progress for run in request.runs}
    state: lines.CommandState = (
        "FAILURE" if "lost" in kinds else "ABORTED" if "aborted" in kinds else "SUCCESS"
    )
    exact = [lines.closing_line(request, state)]
    for run in request.runs:
        report = reports.get(run.pipeline)
        if run.build and run.progress != "aborted":
            exact.append(lines.pipeline_line(request, run, run.build))
        if run.progress == "passed" and report and report.rerun_url:
            exact.append(lines.retried_line(report.rerun_url))
    causes = filter(None, (cause(request, run) for run in request.runs))
    head = fitting([*exact, *causes], MAX_BODY_BYTES // 2, separator="\n")
    room = MAX_BODY_BYTES - len(head.encode())
    return paragraphs(head, fitting(_run_reports(request, reports, repo, room), room))


def _run_reports(request: Request, reports: dict[str, Report], repo: Repo, room: int) -> list[str]:
    """The failed runs share whatever room the others leave."""

    def report_on(run: Run, share: int) -> str:
        return run_report(request, run, reports.get(run.pipeline), repo, share)

    failed = [run for run in request.runs if run.progress == "failed"]
    others = (run for run in request.runs if run.progress != "failed")
    texts = {run.pipeline: report_on(run, room // len(request.runs)) for run in others}
    room -= sum(len(text.encode()) + 2 for text in texts.values())
    texts |= {run.pipeline: report_on(run, room // len(failed)) for run in failed}
    return [texts[run.pipeline] for run in request.runs if texts[run.pipeline]]


def run_report(request: Request, run: Run, report: Report | None, repo: Repo, room: int) -> str:
    """The verdict, what failed, and the next step, in at most `room` bytes."""
    top = verdict(request, run, report)
    retried = retried_tests(report) if report and run.progress in ("passed", "failed") else None
    step = next_step(request, run, report)
    if len(paragraphs(retried, step).encode()) > room // 2:
        retried, step = None, None
    room -= len(paragraphs(top, retried, step).encode()) + 10
    failures = details(report, room) if run.progress == "failed" and repo.details != "none" else None
    return paragraphs(top, failures, retried, step)
