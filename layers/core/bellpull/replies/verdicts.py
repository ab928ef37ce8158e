"""Says in plain words how one run ended, and what to do next."""

from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.messages import MergeGroupChanged
from bellpull.records.observations import Fault
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Evidence, FullRunResult, Run
from bellpull.replies.failures import retried_failures
from bellpull.replies.faults import explanation_for_run
from bellpull.replies.markup import block, clipped, code, counted, duration, link, paragraphs

#: The causes of a cancellation that are events, and not numbered commands.
_CANCELLING_EVENTS = {
    "push": "a new commit was pushed",
    "close": "the pull request was closed",
    "retarget": "the base branch was changed",
    "merge-queue": "it left the merge queue",
    "revoke": "the grant to the fork's author ended before the build could start",
}


def why_aborted(request: Request, run: Run) -> str:
    """Returns who or what stopped the run, as one line of Markdown."""
    cancel = run.cancel
    if not cancel:
        if run.build and run.build.aborted_by:
            return f"Aborted in Jenkins: {code(run.build.aborted_by)}"
        return "Aborted in Jenkins" if run.build else "Cancelled in Jenkins's queue"
    if cancel.cause in _CANCELLING_EVENTS:
        return f"Killed because {_CANCELLING_EVENTS[cancel.cause]}"
    by = f" from {code(cancel.by)}" if cancel.by else ""
    verb = "Killed" if cancel.cause == "kill" else "Superseded"
    return f"{verb} by {code(f'{request.label} #{cancel.number}')}, a `{cancel.cause}`{by}"


def headline(request: Request, run: Run, report: Report | None) -> str | None:
    """Returns the headline of a run that has ended, or None if the comment's other lines say it all."""
    outcome = run.outcome
    assert outcome
    name = _pipeline_prefix(request, run)
    took = ""
    if run.build:
        # Jenkins fills in the duration only just after the build shows as finished.
        took = f" in {duration(run.build.seconds or outcome.at - run.build.started_at)}"
    match outcome.kind:
        case "passed":
            headline = f"✅ {name}**Passed**{took}{_reused_stages(run)}."
            if request.partial:
                headline += " This was a partial run, so the required status is unchanged."
            return f"{headline} {_retries(run, report)}" if run.retried else headline
        case "failed":
            where = " in the merge queue" if isinstance(request.trigger, MergeGroupChanged) else ""
            headline = f"❌ {name}**Failed**{where}{took}{_failure_counts(report)}"
            return f"{headline}. {_retries(run, report)}" if run.retried else headline
        case "unbuilt":
            return f"⚠️ {name}**Not built**: the pipeline ended without testing anything."
        case "lost":
            return f"⚠️ {name}**No result**: nothing was proven about this commit."
        case "untouched":
            return f"➖ {name}**Not needed**: no changed file matches its paths."
    return None


def cause(request: Request, run: Run) -> str | None:
    """Returns why the run has no result, or None if it has one. It follows the lines that scripts parse."""
    name = _pipeline_prefix(request, run)
    if run.outcome and run.outcome.fault:
        reason = explanation_for_run(run, run.outcome.fault)
    elif run.outcome and run.outcome.kind == "aborted":
        reason = f"{why_aborted(request, run)}."
    else:
        return None
    if run.left_running:
        reason += f" {explanation_for_run(run, Fault(cause='shared'))}"
    return name + reason


def _pipeline_prefix(request: Request, run: Run) -> str:
    """A pipeline is named only if the request has several."""
    return f"{code(run.pipeline)}: " if len(request.runs) > 1 else ""


def _reused_stages(run: Run) -> str:
    count = run.reuse.stage_count if run.reuse else 0
    return f", told to reuse {counted(count, 'stage')}" if count else ""


def _retries(run: Run, report: Report | None) -> str:
    links = {build.number: link(f"#{build.number}", build.url) for build in run.retried}
    if not run.plan.flaky_retries:
        return f"Retried automatically after an infrastructure failure in {', '.join(links.values())}."
    reasons = {build.number: f": {retried_failures(build)}" for build in (report.retries if report else ())}
    lines = [f"- {build_link}{reasons.get(number, '')}" for number, build_link in links.items()]
    return "\n".join(["Retried automatically after these failures:", *lines])


def _failure_counts(report: Report | None) -> str:
    parts = []
    if report and report.failed_stage_count:
        parts.append(f"{report.failed_stage_count} of {counted(report.stage_count, 'stage')}")
    if report and report.failed_test_count:
        parts.append(counted(report.failed_test_count, "test"))
    return f": {', '.join(parts)}" if parts else ""


def next_step(request: Request, run: Run, report: Report | None) -> str | None:
    """Returns advice on what to do after the run, usually with a command to paste. None if there is none."""
    was_stopped_on_purpose = run.cancel is not None and run.cancel.cause not in ("deadline", "mismatch")
    if not run.outcome or was_stopped_on_purpose:
        return None
    if isinstance(request.trigger, MergeGroupChanged):
        return (
            "**Next:** unless it has been merged, add the pull request to the merge queue again, with a fix"
            " if the failure is its own."
        )
    if run.outcome.kind == "passed" and request.partial:
        return _offer("For the required status:", request, Command(verb="run"))
    if run.outcome.kind not in ("failed", "unbuilt", "lost"):
        return None
    rerun = _rerun_command(request, run)
    if not report or run.outcome.kind != "failed":
        return _offer("**Next:** once that is put right, or to try again:", request, rerun)
    advice = f"**Next:** {_advice(report)}"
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


def _advice(report: Report) -> str:
    """Returns the beginning of a sentence that goes on with what to run."""
    kinds = set(report.label_kinds)
    if not kinds or "new" in kinds:
        return "push a fix, or"
    if "elsewhere" in kinds:
        return "this also fails elsewhere, so it may not be your change. Wait for a fix there, or"
    if "flaky" in kinds:
        return "this is a known flake, so"
    return "the infrastructure failed, so"


def _rerun_command(request: Request, run: Run) -> Command:
    """Returns the request's command for this pipeline alone, less the flags that pick a commit or reuse."""
    command = request.command or Command(verb="run")
    command = command.with_options(commit=None, reuse_test=None, disable_reuse_test=None)
    return command.replace(pipelines=(run.pipeline,)) if len(request.runs) > 1 else command


def _offer(lead: str, request: Request, command: Command) -> str:
    return paragraphs(lead, block(format_command(command, request.prefix)))


def evidence_text(result: FullRunResult, evidence: Evidence) -> str:
    """Says how the head differs from the commit whose pass `reuse-pipeline` would reuse."""
    passed = f"`{result.sha[:7]}`"
    match evidence.kind:
        case "same-tree":
            return f"Nothing changed: this is the same tree as {passed}."
        case "same-patch":
            return f"This is the same patch as {passed}, on a newer base."
        case "differs":
            more = f" and {evidence.more_files} more" if evidence.more_files else ""
            files = ", ".join(code(clipped(name, 200)) for name in evidence.files)
            return f"⚠️ These files differ from {passed}, and are untested: {files}{more}."
    return f"⚠️ Bellpull cannot tell what changed since {passed}: GitHub's comparison is incomplete."
