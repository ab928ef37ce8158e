"""Renders a run's check run, in the fields that GitHub's API takes."""

from typing import Any, NamedTuple

from bellpull.config import Repo
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.early_notice import failures_so_far
from bellpull.replies.lines import pipeline_line
from bellpull.replies.markup import MAX_BODY_BYTES, paragraphs
from bellpull.replies.run_reports import run_report
from bellpull.replies.verdicts import cause


class _Ending(NamedTuple):
    conclusion: str
    title: str


_BUTTONS = [
    {"label": "Re-run", "description": "Run again, reusing what passed", "identifier": "rerun"},
    {
        "label": "Re-run everything",
        "description": "Run again, reusing nothing",
        "identifier": "rerun-everything",
    },
]
_ENDINGS = {
    "passed": _Ending("success", "Passed"),
    "failed": _Ending("failure", "Failed"),
    "aborted": _Ending("cancelled", "Aborted"),
    "unbuilt": _Ending("failure", "Not built"),
    "lost": _Ending("failure", "No result"),
}
_PARTIAL_PASS = _Ending("neutral", "Partly tested")


def check_for(request: Request, run: Run, report: Report | None, repo: Repo) -> dict[str, Any]:
    """Returns the check run's fields: completed if the run has ended, and otherwise in progress.

    For a run that has not ended, `report` is the one on what has failed so far.
    """
    check = {
        # Branch protection matches check runs by name as well, so this is never the status context itself.
        "name": f"{run.plan.context} ({'partial run' if request.partial else 'report'})",
        "head_sha": request.sha,
        "external_id": f"{request.subject} {request.id} {run.pipeline}",
        "details_url": request.page_url or (run.build.url if run.build else request.link),
    }
    name = f"{request.label} #{request.number}"
    if run.phase != "ended":
        output = {"title": f"{name} is under way", "summary": "The report will appear here."}
        if report:
            summary = failures_so_far(request, run, report, repo, MAX_BODY_BYTES)
            output = {"title": f"{name} is under way, and has had a failure", "summary": summary}
        return check | {"status": "in_progress", "output": output}
    ending = _PARTIAL_PASS if request.partial and run.progress == "passed" else _ENDINGS[run.progress]
    return check | {
        "status": "completed",
        "conclusion": ending.conclusion,
        "output": {"title": f"{name}: {ending.title}", "summary": _summary(request, run, report, repo)},
        "actions": _BUTTONS if request.subject.startswith("pull/") else [],
    }


def _summary(request: Request, run: Run, report: Report | None, repo: Repo) -> str:
    line = pipeline_line(request, run, run.build) if run.build and not request.compact else None
    opening = paragraphs(line, cause(request, run))
    room = MAX_BODY_BYTES - len(opening.encode())
    return paragraphs(opening, run_report(request, run, report, repo, room))
