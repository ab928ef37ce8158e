"""Works out what a concluded request adds to its repository's totals."""

from collections import Counter
from collections.abc import Callable

from bellpull.records.build_profile import BuildProfile
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.totals import Histogram, Timing, Totals

#: With these causes, something newer took a run's place. A `kill` or a close is no such thing.
_SUPERSEDING = ("run", "push", "retarget", "skip", "reuse-pipeline", "merge-queue")

#: Returns the report on one of a run's builds, by its number. It is empty if none is stored.
ReportLoader = Callable[[Run, int], Report]


def totals_of(request: Request, load_report: ReportLoader) -> Totals:
    """Returns all that the request's own runs show, which is everything but a time to green."""
    return sum((_totals_of_run(request, run, load_report) for run in request.runs), Totals())


def _totals_of_run(request: Request, run: Run, load_report: ReportLoader) -> Totals:
    if run.outcome and run.outcome.reused:
        reused = run.outcome.reused
        return Totals(saved_seconds=round(reused.seconds) if reused.sha != request.sha else 0)
    if not run.ids:
        return Totals()
    totals = Totals(partial_runs=1) if request.partial else Totals(outcomes={run.progress: 1})
    if first_build := next(iter(run.retried), run.build):
        totals += Totals(waits=Histogram.of([first_build.started_at - request.trigger.at]))
    for build in run.retried:
        report = load_report(run, build.number)
        totals += _totals_of_build(_use_of_failed_build(report), build.seconds, report.profile)
    if run.build:
        report = load_report(run, run.build.number)
        totals += _totals_of_build(_use_of_last_build(run, report), run.build_seconds, report.profile)
    return totals


def _use_of_last_build(run: Run, report: Report) -> str:
    if run.progress == "aborted" and run.cancel and run.cancel.cause in _SUPERSEDING:
        return "superseded"
    if run.progress == "failed":
        return _use_of_failed_build(report)
    return "results" if run.progress == "passed" else "stopped"


def _use_of_failed_build(report: Report) -> str:
    """A build with even one real failure told its author something, so its time was not lost."""
    kinds = set(report.label_kinds)
    if not kinds or not kinds <= {"flaky", "infrastructure"}:
        return "results"
    return "flakes" if "flaky" in kinds else "infrastructure"


def _totals_of_build(use: str, seconds: float, profile: BuildProfile | None) -> Totals:
    profile = profile or BuildProfile()
    # A stage that failed or was reused says little about how long it takes.
    timed = [
        stage for stage in profile.stages if stage.state == "passed" and stage.name not in profile.reused
    ]
    longest_last = sorted(timed, key=lambda stage: stage.seconds)
    return Totals(
        build_seconds={use: round(seconds)},
        saved_seconds=0 if use in ("superseded", "stopped") else profile.saved_seconds,
        stage_times={stage.name: Timing(count=1, seconds=stage.seconds) for stage in longest_last},
        test_times={name: Timing(count=1, seconds=took) for name, took in profile.slowest_tests.items()},
        flakes=Counter(profile.flakes),
    )
