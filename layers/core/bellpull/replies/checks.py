"""A run's check run, as GitHub's API takes it."""

from typing import Any

from bellpull.config import Repo
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.comments import run_report
from bellpull.replies.lines import pipeline_line
from bellpull.replies.markup import MAX_BODY_BYTES, paragraphs
from bellpull.replies.verdicts import cause

_BUTTONS = [
    {"label": "Re-run", "description": "Run again, reusing what passed", "identifier": "rerun"},
    {
        "label": "Re-run everything",
        "description": "Run again, reusing nothing",
        "identifier": "rerun-everything",
    },
]
_ENDINGS = {
    "passed": ("success", "Passed"),
    "failed": ("failure", "Failed"),
    "aborted": ("cancelled", "Aborted"),
    "unbuilt": ("failure", "Not built"),
    "lost": ("failure", "No result"),
}


def check_for(request: Request, run: Run, report: Report | None, repo: Repo) -> dict[str, Any]:
    # Branch protection matches check runs by name as well, so this is never the context itself.
    check = {
        "name": f"{run.plan.context} ({'partial run' if request.partial else 'report'})",
        "head_sha": request.sha,
        "external_id": f"{request.subject} {request.id} {run.pipeline}",
        "details_url": run.build.url if run.build else request.link,
    }
    name = f"{request.label} #{request.number}"
    if run.phase != "ended":
        output = {"title": f"{name} is under way", "summary": "The report will appear here."}
        return check | {"status": "in_progress", "output": output}
    conclusion, title = _ENDINGS[run.progress]
    if request.partial and conclusion == "success":
        conclusion, title = "neutral", "Partly tested"
    head = paragraphs(pipeline_line(request, run, run.build) if run.build else None, cause(request, run))
    summary = paragraphs(head, run_report(request, run, report, repo, MAX_BODY_BYTES - len(head.encode())))
    return check | {
        "status": "completed",
        "conclusion": conclusion,
        "output": {"title": f"{name}: {title}", "summary": summary},
        "actions": _BUTTONS if request.subject.startswith("pull/") else [],
    }
