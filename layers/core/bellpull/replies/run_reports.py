"""The report on each run that has ended: its verdict, what failed, and the next step."""

from collections.abc import Mapping, Sequence

from bellpull.config import Repo
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.advice import next_step
from bellpull.replies.failures import details, retried_tests
from bellpull.replies.markup import link, paragraphs
from bellpull.replies.verdicts import headline, pipeline_prefix

#: Ample for the blank lines between the parts of a run's report.
_BYTES_BETWEEN_PARTS = 10


def run_reports(
    request: Request,
    runs: Sequence[Run],
    reports: Mapping[str, Report],
    repo: Repo,
    overtakers: Mapping[str, Request],
    room: int,
    with_advice: bool = True,
) -> list[str]:
    """Returns a text for each run that has one. The failed runs share whatever room the others leave."""

    def report_on(run: Run, share: int) -> str:
        report, overtaker = reports.get(run.pipeline), overtakers.get(run.pipeline)
        return run_report(request, run, report, repo, share, overtaker, with_advice)

    failed = [run for run in runs if run.progress == "failed"]
    others = [run for run in runs if run.progress != "failed"]
    texts = {run.pipeline: report_on(run, room // len(runs)) for run in others}
    room -= sum(len(text.encode()) + len("\n\n") for text in texts.values())
    texts |= {run.pipeline: report_on(run, room // len(failed)) for run in failed}
    return [texts[run.pipeline] for run in runs if texts[run.pipeline]]


def run_report(
    request: Request,
    run: Run,
    report: Report | None,
    repo: Repo,
    room: int,
    overtaker: Request | None = None,
    with_advice: bool = True,
) -> str:
    """Returns the verdict, what failed, and the next step, in at most `room` bytes.

    A run that a newer request has overtaken leaves people nothing to do, so it gets no next step.
    """
    opening = overtaken_headline(request, run, overtaker) if overtaker else headline(request, run, report)
    retried = retried_tests(report) if report and run.progress in ("passed", "failed") else None
    advice = next_step(request, run, report) if with_advice and not overtaker else None
    if len(paragraphs(retried, advice).encode()) > room // 2:
        retried, advice = None, None  # They would crowd out what failed.
    room -= len(paragraphs(opening, retried, advice).encode()) + _BYTES_BETWEEN_PARTS
    # A build that was cut short has a report with failures only if nobody asked Bellpull to stop it.
    has_failures = run.progress == "failed" or (report is not None and report.has_failures)
    failures = details(report, room) if has_failures and repo.details != "none" else None
    return paragraphs(opening, failures, retried, advice)


def overtaken_headline(request: Request, run: Run, newer: Request) -> str:
    name = pipeline_prefix(request, run)
    ending = "failed" if run.progress == "failed" else "had no result"
    newer_link = link(f"{newer.label} #{newer.number}", newer.page_url or newer.link)
    by = f"{newer_link}, a newer `{newer.verb}` on this commit"
    return f"➖ {name}**Overtaken** by {by}, which decides the status. It {ending} here."
