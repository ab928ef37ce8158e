"""Says in plain words how one run ended."""

from bellpull.messages import MergeGroupChanged
from bellpull.records.observations import Fault
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Evidence, FullRunResult, Run
from bellpull.replies.failures import retried_failures
from bellpull.replies.faults import explanation_for_run
from bellpull.replies.markup import clipped, code, counted, duration, link

#: The causes of a cancellation that are events, and not numbered commands.
_CANCELLING_EVENTS = {
    "push": "a new commit was pushed",
    "close": "the pull request was closed",
    "retarget": "the base branch was changed",
    "merge-queue": "it left the merge queue",
    "revoke": "the grant to the fork's author ended before the build could start",
    "shutdown": "Bellpull was stopped",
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
    name = pipeline_prefix(request, run)
    took = f" in {duration(run.build_seconds)}" if run.build else ""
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
    name = pipeline_prefix(request, run) if len(request.runs) > 1 else ""
    if run.outcome and run.outcome.fault:
        reason = explanation_for_run(run, run.outcome.fault)
    elif run.outcome and run.outcome.kind == "aborted":
        reason = f"{why_aborted(request, run)}."
    else:
        return None
    if run.left_running:
        reason += f" {explanation_for_run(run, Fault(cause='shared'))}"
    return name + reason


def pipeline_prefix(request: Request, run: Run) -> str:
    return f"{code(run.pipeline)}: " if request.names_pipelines else ""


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


def page_link(request: Request) -> str | None:
    return link("See this run on the dashboard", request.page_url) if request.page_url else None
