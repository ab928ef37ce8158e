"""The plain verdict on one run, and the next step."""

from bellpull.commands.grammar import Command
from bellpull.commands.printing import printed
from bellpull.messages import MergeGroupChanged
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Evidence, Result, Run
from bellpull.replies.faults import explained_for
from bellpull.replies.markup import block, clipped, code, counted, duration, link, paragraphs

_CAUSES = {
    "push": "a new commit was pushed",
    "close": "the pull request was closed",
    "retarget": "the base branch was changed",
    "merge-queue": "it left the merge queue",
}


def why_aborted(request: Request, run: Run) -> str:
    """One line of Markdown."""
    cancel = run.cancel
    if not cancel:
        if run.build and run.build.aborted_by:
            return f"Aborted in Jenkins: {code(run.build.aborted_by)}"
        return "Aborted in Jenkins" if run.build else "Cancelled in Jenkins's queue"
    if cancel.cause in _CAUSES:
        return f"Killed because {_CAUSES[cancel.cause]}"
    by = f" from {code(cancel.by)}" if cancel.by else ""
    verb = "Killed" if cancel.cause == "kill" else "Superseded"
    return f"{verb} by {code(f'{request.label} #{cancel.number}')}, a `{cancel.cause}`{by}"


def verdict(request: Request, run: Run, report: Report | None) -> str | None:
    outcome = run.outcome
    assert outcome
    name = f"{code(run.pipeline)}: " if len(request.runs) > 1 else ""
    took = ""
    if run.build:
        # Jenkins fills in the duration only just after the build shows as finished.
        took = f" in {duration(run.build.seconds or outcome.at - run.build.started_at)}"
    match outcome.kind:
        case "passed":
            partly = " This was a partial run, so the required status is unchanged." * request.partial
            return f"✅ {name}**Passed**{took}{_reused(run)}.{partly}{_retries(run)}"
        case "failed":
            where = " in the merge queue" if isinstance(request.trigger, MergeGroupChanged) else ""
            return f"❌ {name}**Failed**{where}{took}{_tally(report)}{'.' * bool(run.retried)}{_retries(run)}"
        case "unbuilt":
            return f"⚠️ {name}**Not built**: the pipeline ended without testing anything."
        case "lost":
            return f"⚠️ {name}**No result**: nothing was proven about this commit."
        case "untouched":
            return f"➖ {name}**Not needed**: no changed file matches its paths."
    return None


def cause(request: Request, run: Run) -> str | None:
    """The line that follows the exact ones for a run with no result."""
    name = f"{code(run.pipeline)}: " if len(request.runs) > 1 else ""
    if run.outcome and run.outcome.fault:
        return name + explained_for(run, run.outcome.fault)
    if run.outcome and run.outcome.kind == "aborted":
        return f"{name}{why_aborted(request, run)}."
    return None


def _reused(run: Run) -> str:
    count = run.reuse.stage_count if run.reuse else 0
    return f", told to reuse {counted(count, 'stage')}" if count else ""


def _retries(run: Run) -> str:
    if not run.retried:
        return ""
    builds = ", ".join(link(f"#{build.number}", build.url) for build in run.retried)
    return f" Retried automatically after an infrastructure failure in {builds}."


def _tally(report: Report | None) -> str:
    parts = []
    if report and report.failed_stage_count:
        parts.append(f"{report.failed_stage_count} of {counted(report.stage_count, 'stage')}")
    if report and report.failed_test_count:
        parts.append(counted(report.failed_test_count, "test"))
    return f": {', '.join(parts)}" if parts else ""


def next_step(request: Request, run: Run, report: Report | None) -> str | None:
    if not run.outcome or (run.cancel and run.cancel.cause != "deadline"):
        return None
    if isinstance(request.trigger, MergeGroupChanged):
        return (
            "**Next:** unless it has been merged, add the pull request to the merge queue again, with a fix"
            " if the failure is its own."
        )
    asked = request.command or Command(verb="run")
    again = asked.with_options(commit=None, reuse_test=None, disable_reuse_test=None)
    if len(request.runs) > 1:
        again = again.replace(pipelines=(run.pipeline,))
    if run.outcome.kind == "passed":
        return _paste("For the required status:", request, Command(verb="run")) if request.partial else None
    if run.outcome.kind not in ("failed", "unbuilt", "lost"):
        return None
    if not report or not report.rerun_stages:
        return _paste("**Next:** once that is put right, or to try again:", request, again)
    only = again.with_options(stage_list=report.rerun_stages, extra_stage=None)
    return paragraphs(
        _paste("**Next:** push a fix, or rerun only what failed:", request, only),
        f"Then `{request.prefix} run` reuses what has passed, and sets the required status.",
    )


def _paste(lead: str, request: Request, command: Command) -> str:
    return paragraphs(lead, block(printed(command, request.prefix)))


def evidence_text(result: Result, evidence: Evidence) -> str:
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
