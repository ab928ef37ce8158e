"""The closing comment of the compact style: the verdict in plain words, with no line for scripts."""

from collections import Counter
from collections.abc import Mapping

from bellpull.commands.grammar import FAILED, Command
from bellpull.config import Repo
from bellpull.config.model import SOLE_PIPELINE
from bellpull.messages import MergeGroupChanged
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.advice import next_step, next_step_for_several
from bellpull.replies.faults import explanation
from bellpull.replies.markup import (
    MAX_BODY_BYTES,
    code,
    counted,
    duration,
    join_within,
    link,
    paragraphs,
    table,
)
from bellpull.replies.run_reports import run_report, run_reports
from bellpull.replies.verdicts import cause, evidence_text

#: How a run ended, in the order of the table's rows.
_RESULTS = {
    "failed": "❌ Failed",
    "lost": "⚠️ No result",
    "unbuilt": "⚠️ Not built",
    "aborted": "⏹️ Stopped",
    "overtaken": "➖ Overtaken",
    "held": "⏸️ Not started",
    "passed": "✅ Passed",
    "untouched": "➖ Not needed",
}
_KILL_RESULTS = {
    "killed": "⏹️ **Stopped** the builds.",
    "nothing": "➖ **Nothing was running.**",
    "left-running": "➖ **No build was stopped.**",
    "unconfirmed": (
        "⚠️ **Not confirmed:** Jenkins has not shown every build as ended. Bellpull keeps trying; check"
        " Jenkins."
    ),
}


def compact_closing(
    request: Request, reports: Mapping[str, Report], repo: Repo, overtakers: Mapping[str, Request]
) -> str:
    """Returns how the request ended. It carries the notes, since no acknowledgement was posted."""
    ending = paragraphs(join_within(request.notes, MAX_BODY_BYTES // 10), _footer(request))
    room = MAX_BODY_BYTES - len(ending.encode())
    if request.verb == "kill":
        causes = dict.fromkeys(explanation(fault, job.path, job.server) for job, fault in request.kill_faults)
        body = paragraphs(_KILL_RESULTS[request.killed or "nothing"] + _only_for(request), *causes)
    elif request.verb == "skip":
        body = _skip(request)
    elif request.verb == "reuse-pipeline":
        body = _reuse(request, room)
    elif len(request.runs) == 1:
        body = _one_run(request, reports, repo, overtakers, room)
    else:
        body = _several_runs(request, reports, repo, overtakers, room)
    return paragraphs(body, ending)


def _footer(request: Request) -> str:
    parts = [
        link(f"{request.label} #{request.number}", request.page_url or request.link),
        f"commit `{request.sha[:7]}`",
    ]
    if request.verb == "run" and len(request.runs) == 1 and (build := request.runs[0].build):
        parts.append(link(f"{code(request.runs[0].plan.job)} build #{build.number}", build.url))
    return " · ".join(parts)


def _only_for(request: Request) -> str:
    names = request.command.pipelines if request.command else ()
    return f" This was only for {', '.join(map(code, names))}." if names else ""


def _names(runs: list[Run]) -> str:
    names = [run.pipeline for run in runs]
    return "this commit" if names == [SOLE_PIPELINE] else ", ".join(map(code, names))


def _skip(request: Request) -> str:
    assert request.command
    actor, reason = code(request.trigger.actor or ""), code(str(request.command.options["comment"]))
    return f"⏭️ **Skipped:** {actor} marked {_names(list(request.runs))} as passed, untested: {reason}"


def _reuse(request: Request, room: int) -> str:
    """The pipelines that rely on the same earlier run share a paragraph."""
    runs_by_text: dict[str, list[Run]] = {}
    for run in request.runs:
        if run.outcome and (result := run.outcome.reused) and run.outcome.evidence:
            text = f"{request.label} {result.number}. {evidence_text(result, run.outcome.evidence)}"
            runs_by_text.setdefault(text, []).append(run)
    parts = [f"♻️ **Reused** for {_names(runs)}: the pass of {text}" for text, runs in runs_by_text.items()]
    return join_within(parts, room)


def _one_run(
    request: Request, reports: Mapping[str, Report], repo: Repo, overtakers: Mapping[str, Request], room: int
) -> str:
    (run,) = request.runs
    why = cause(request, run)
    if run.progress == "aborted":
        name = f"{code(run.pipeline)}: " if request.names_pipelines else ""
        stopped = f"⏹️ {name}**Stopped.** {why}"
        return paragraphs(stopped, run_report(request, run, reports.get(run.pipeline), repo, room - 2000))
    report = run_report(
        request, run, reports.get(run.pipeline), repo, room - 2000, overtakers.get(run.pipeline)
    )
    headline, _, rest = report.partition("\n\n")
    return paragraphs(headline, why, rest)


def _several_runs(
    request: Request, reports: Mapping[str, Report], repo: Repo, overtakers: Mapping[str, Request], room: int
) -> str:
    def result_of(run: Run) -> str:
        return "overtaken" if run.pipeline in overtakers else run.progress

    runs = sorted(request.runs, key=lambda run: list(_RESULTS).index(result_of(run)))
    rows = [_row(run, result_of(run)) for run in runs]
    opening = paragraphs(
        _verdict(request, Counter(map(result_of, runs))),
        table(("Pipeline", "Result", "Time"), rows, room // 3),
        join_within([why for run in runs if (why := cause(request, run))], room // 6),
    )
    advice = _next_step(request, [run for run in runs if run.pipeline not in overtakers], reports, repo)
    room -= len(paragraphs(opening, advice).encode())
    # The table has said all that there is to say of the other runs.
    with_details = [run for run in runs if _has_details(run, reports.get(run.pipeline))]
    details = run_reports(request, with_details, reports, repo, overtakers, room, with_advice=False)
    return paragraphs(opening, join_within(details, room), advice)


def _verdict(request: Request, results: Counter[str]) -> str:
    """The worst result leads, so that nothing cheerful stands above a failure."""
    started = results.total() - results["untouched"] - results["held"]
    out_of = f"of {counted(started, 'pipeline')}"
    where = " in the merge queue" if isinstance(request.trigger, MergeGroupChanged) else ""
    if results["failed"]:
        return f"❌ **{results['failed']} {out_of} failed**{where}."
    if without_result := results["lost"] + results["unbuilt"]:
        return f"⚠️ **{without_result} {out_of} had no result**{where}."
    if stopped := results["aborted"]:
        return f"⏹️ **{stopped} {out_of} {'was' if stopped == 1 else 'were'} stopped.**"
    if results["overtaken"]:
        return f"➖ **{results['overtaken']} {out_of} did not pass, and a newer command has taken over.**"
    if not started:
        return "➖ **Nothing needed to run.**"
    partial = " This was a partial run, so the required statuses are unchanged." if request.partial else ""
    return f"✅ **{counted(started, 'pipeline')} passed.**{partial}"


def _row(run: Run, result: str) -> tuple[str, str, str]:
    if not run.build:
        return code(run.pipeline), _RESULTS[result], ""
    return link(code(run.pipeline), run.build.url), _RESULTS[result], duration(run.build_seconds)


def _has_details(run: Run, report: Report | None) -> bool:
    if run.progress == "failed" or (run.progress == "passed" and run.retried):
        return True
    return report is not None and (report.has_failures or bool(report.retried_tests))


def _next_step(request: Request, runs: list[Run], reports: Mapping[str, Report], repo: Repo) -> str | None:
    """Returns the one thing to do next, however many of the runs call for something."""
    to_rerun = [run for run in runs if run.has_ended_badly]
    if len(to_rerun) == 1:
        return next_step(request, to_rerun[0], reports.get(to_rerun[0].pipeline))
    command = request.command or Command(verb="run")
    # `--failed` goes by the statuses, which a partial run does not set.
    can_use_failed = FAILED in repo.grammar.verbs["run"].flags and not request.partial
    if can_use_failed and not command.pipelines:
        rerun = command.replace(only_failed=True)
    else:
        rerun = command.for_pipelines(run.pipeline for run in to_rerun)
    return next_step_for_several(request, [reports.get(run.pipeline) for run in to_rerun], rerun)
