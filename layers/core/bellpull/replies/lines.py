"""The lines that people's scripts parse. Their wording must not change, and they come first in a comment."""

from typing import Literal

from bellpull.records.observations import Build
from bellpull.records.request import Request
from bellpull.records.run import FullRunResult, Run
from bellpull.replies.markup import escaped, link

CommandState = Literal["SUCCESS", "FAILURE", "ABORTED", "DISABLED"]


def _heading(request: Request) -> str:
    return f"{link(f'{request.label} #{request.number}', request.link)} [ {request.verb} ]"


def triggered_line(request: Request) -> str:
    return f"{_heading(request)} triggered by Bot. Commit: `{request.sha[:7]}`"


def closing_line(request: Request, state: CommandState) -> str:
    return f"{_heading(request)} completed with state `{state}`. Commit: `{request.sha[:7]}`"


def pipeline_line(request: Request, run: Run, build: Build) -> str:
    name = f"/{escaped(run.plan.job)} pipeline #{build.number}"
    if request.partial:
        name += " `(Partly Tested)`"
    return f"{link(name, build.url)} completed with status: '{escaped(build.result or 'UNKNOWN')}'"


def retried_line(url: str) -> str:
    exact = "Pipeline passed with automatic retried tests. Check the rerun report for details."
    return f"{exact} ({link('rerun report', url)})"


def killed_line(request: Request) -> str:
    return f"Successfully killed previous jobs for commit `{request.sha[:7]}`"


def skipping_line(request: Request) -> str:
    return f"Skipping testing for commit `{request.sha[:7]}`"


def reusing_line(request: Request, result: FullRunResult) -> str:
    return f"Reusing {link(f'{request.label} #{result.number}', result.url)} for commit `{request.sha[:7]}`"
