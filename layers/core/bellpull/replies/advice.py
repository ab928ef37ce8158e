"""Says what to do after a run, with a command to paste. The command never does more than was asked."""

from collections.abc import Iterable

from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.messages import MergeGroupChanged
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.markup import block, paragraphs

_REQUEUE = (
    "**Next:** unless it has been merged, add the pull request to the merge queue again, with a fix if the"
    " failure is its own."
)
_TRY_AGAIN = "**Next:** once that is put right, or to try again:"


def next_step(request: Request, run: Run, report: Report | None) -> str | None:
    """Returns advice on what to do after the run, usually with a command to paste. None if there is none."""
    was_stopped_on_purpose = run.cancel is not None and run.cancel.cause not in ("deadline", "mismatch")
    if not run.outcome or was_stopped_on_purpose:
        return None
    if isinstance(request.trigger, MergeGroupChanged):
        return _REQUEUE
    if run.outcome.kind == "passed" and request.partial:
        return _offer("For the required status:", request, _full_run(request))
    if run.outcome.kind not in ("failed", "unbuilt", "lost"):
        return None
    rerun = _rerun_command(request, run)
    if not report or run.outcome.kind != "failed":
        return _offer(_TRY_AGAIN, request, rerun)
    advice = f"**Next:** {_advice([report])}"
    if report.rerun_reuses:
        return _offer(
            f"{advice} run again, which reuses what has passed:", request, rerun.with_options(stage_list=None)
        )
    is_passing_trouble = bool(report.label_kinds) and set(report.label_kinds) <= {"flaky", "infrastructure"}
    if not report.rerun_stages or is_passing_trouble:
        return _offer(f"{advice} run again:", request, rerun)
    rerun_failed = rerun.with_options(stage_list=report.rerun_stages, extra_stage=None)
    return paragraphs(
        _offer(f"{advice} rerun only what failed:", request, rerun_failed),
        "The required status then needs a full run.",
    )


def next_step_for_several(request: Request, reports: list[Report | None], rerun: Command) -> str | None:
    """Returns one piece of advice for all the runs that ended badly. `reports` has an entry for each."""
    if not reports:
        is_partial_pass = request.partial and all(
            run.progress in ("passed", "untouched") for run in request.runs
        )
        return _offer("For the required statuses:", request, _full_run(request)) if is_partial_pass else None
    if isinstance(request.trigger, MergeGroupChanged):
        return _REQUEUE
    failures = [report for report in reports if report and report.has_failures]
    lead = f"**Next:** {_advice(failures)} rerun what failed:" if failures else _TRY_AGAIN
    return _offer(lead, request, _without_pinning(rerun))


def _advice(reports: Iterable[Report]) -> str:
    """Returns the beginning of a sentence that goes on with what to run."""
    kinds = {kind for report in reports for kind in report.label_kinds or ("new",)}
    if "new" in kinds:
        return "push a fix, or"
    if "elsewhere" in kinds:
        return "this also fails elsewhere, so it may not be your change. Wait for a fix there, or"
    if "flaky" in kinds:
        return "this is a known flake, so"
    return "the infrastructure failed, so"


def _rerun_command(request: Request, run: Run) -> Command:
    """Returns the request's command for this pipeline alone."""
    command = _without_pinning(request.command or Command(verb="run"))
    return command.for_pipelines([run.pipeline]) if len(request.runs) > 1 or command.pipelines else command


def _without_pinning(command: Command) -> Command:
    """Returns the command less the flags that pick a commit, or what to reuse."""
    return command.with_options(commit=None, reuse_test=None, disable_reuse_test=None)


def _full_run(request: Request) -> Command:
    """Returns a run with no flags, of the pipelines that the request asked for."""
    return (request.command or Command(verb="run")).replace(options={}, partial=False)


def _offer(lead: str, request: Request, command: Command) -> str:
    return paragraphs(lead, block(format_command(command, request.prefix)))
