"""Tells of a failure while the rest runs on. It has none of the lines that scripts take for a verdict."""

from collections.abc import Mapping

from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.config import Repo
from bellpull.messages import MergeGroupChanged
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.failures import details
from bellpull.replies.markup import MAX_BODY_BYTES, block, counted, join_within, link, paragraphs
from bellpull.replies.run_reports import overtaken_headline
from bellpull.replies.verdicts import cause, headline, pipeline_prefix

#: Ample for the blank lines between the parts of a text.
_BYTES_BETWEEN_PARTS = 10


def early_notice(
    request: Request, reports: Mapping[str, Report], repo: Repo, overtakers: Mapping[str, Request]
) -> str:
    """Returns the comment that reports the request's first failures. Both mappings are keyed by pipeline."""
    name = link(f"{request.label} #{request.number}", request.page_url or request.link)
    opening = f"**Early notice:** {name} has had a failure on `{request.sha[:7]}`. The rest is still running."
    how_to_stop = _how_to_stop(request)
    failed = [run for run in request.runs if run.is_failing or run.has_ended_badly]
    room = MAX_BODY_BYTES - len(paragraphs(opening, how_to_stop).encode())
    share = room // len(failed) - _BYTES_BETWEEN_PARTS

    def report_on(run: Run) -> str:
        report = reports.get(run.pipeline)
        if run.is_failing:
            return failures_so_far(request, run, report, repo, share)
        if overtaker := overtakers.get(run.pipeline):
            return overtaken_headline(request, run, overtaker)
        ending = paragraphs(headline(request, run, report), cause(request, run))
        has_failures = run.progress == "failed" or (report is not None and report.has_failures)
        return paragraphs(ending, _details(report, repo, share, ending) if has_failures else None)

    return paragraphs(opening, join_within([report_on(run) for run in failed], room), how_to_stop)


def failures_so_far(request: Request, run: Run, report: Report | None, repo: Repo, room: int) -> str:
    """Returns what has failed in the run's running build, in at most `room` bytes."""
    assert run.build
    name = pipeline_prefix(request, run)
    build = link(f"build #{run.build.number}", run.build.url)
    opening = f"❌ {name}**Failed so far** in {build}{_counts(report)}."
    if run.has_retries_left and not (report and report.rules_out_retry):
        opening += " An automatic retry may follow once the build has ended."
    return paragraphs(opening, _details(report, repo, room, opening))


def _counts(report: Report | None) -> str:
    if not report:
        return ""
    counts = {"stage": report.failed_stage_count, "test": report.failed_test_count}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return f": {', '.join(parts)}" if parts else ""


def _details(report: Report | None, repo: Repo, room: int, opening: str) -> str | None:
    if repo.details == "none":
        return None
    return details(report, room - len(opening.encode()) - _BYTES_BETWEEN_PARTS)


def _how_to_stop(request: Request) -> str:
    if isinstance(request.trigger, MergeGroupChanged):
        return "To stop it, remove the pull request from the merge queue."
    kill = Command(verb="kill", pipelines=request.command.pipelines if request.command else ())
    if request.command and request.command.only_failed and request.names_pipelines:
        kill = kill.for_pipelines(run.pipeline for run in request.runs if run.is_under_way)
    return paragraphs("To stop it:", block(format_command(kill, request.prefix)))
