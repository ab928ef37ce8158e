"""One numbered command as its repository's readers may see it: the verdict, the failures and the stages."""

from bellpull.aws.store import Store
from bellpull.engine.queries import stored_report
from bellpull.messages import RepoRef
from bellpull.records.build_profile import BuildProfile
from bellpull.records.report import FailedStage, FailureGroup, Report, RetriedBuild
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.failures import what_is_left_out
from bellpull.replies.faults import explanation_for_run
from bellpull.replies.verdicts import evidence_text, why_aborted
from bellpull.views.base import RunRow, View, run_row
from bellpull.views.disclosure import Disclosure
from bellpull.views.run_detail import TimelineEvent, timeline_of


class Failures(View):
    """What failed in a build, or what has so far. The lists are empty if the repository shows no names."""

    stage_count: int
    failed_stage_count: int
    failed_test_count: int
    cause: str | None = None
    stages: tuple[FailedStage, ...] = ()
    stopped_stages: tuple[str, ...] = ()
    groups: tuple[FailureGroup, ...] = ()
    console: FailedStage | None = None
    left_out: tuple[str, ...] = ()


class BuildLink(View):
    number: int
    url: str


class PipelinePage(View):
    name: str
    job: str
    #: `waiting`, `running`, or the kind of its verdict.
    state: str
    #: Sentences on what it waits for, or on why it ended as it did. Names in them are Markdown code spans.
    notes: tuple[str, ...]
    build: BuildLink | None
    seconds: int | None
    #: The run whose pass `reuse-pipeline` relied on.
    reused_run: int | None
    #: The build that it was told to reuse, and how many of that build's stages.
    reused_build: int | None
    reused_stage_count: int
    #: The builds that failed and were retried automatically, and why each deserved that.
    retried_builds: tuple[BuildLink, ...]
    retries: tuple[RetriedBuild, ...]
    failures: Failures | None
    retried_tests: tuple[str, ...]
    #: None until the build has been read, and for a run of the first release.
    profile: BuildProfile | None


class RunPage(RunRow):
    pipelines: tuple[PipelinePage, ...]
    #: How a `kill` turned out, as in `Request.killed`.
    killed: str | None
    #: The bot's reply as Markdown, if the command was answered without a run.
    answer: str | None
    events: tuple[TimelineEvent, ...]


def find_run_page(store: Store, repo: RepoRef, number: int, disclosure: Disclosure) -> RunPage | None:
    request = store.request_by_number(repo.id, number)
    if not request:
        return None
    return RunPage(
        **dict(run_row(request)),
        pipelines=tuple(
            _pipeline(request, run, _report_on(store, request, run), disclosure) for run in request.runs
        ),
        killed=request.killed,
        answer=request.answer and disclosure.text(request.answer),
        events=timeline_of(request),
    )


def _report_on(store: Store, request: Request, run: Run) -> Report | None:
    return stored_report(store, request, run, run.is_failing) if run.outcome or run.is_failing else None


def _pipeline(request: Request, run: Run, report: Report | None, disclosure: Disclosure) -> PipelinePage:
    reused = run.outcome.reused if run.outcome else None
    return PipelinePage(
        name=run.pipeline,
        job=run.plan.job,
        state=run.progress,
        notes=tuple(map(disclosure.text, _notes(request, run))),
        build=BuildLink(number=run.build.number, url=run.build.url) if run.build else None,
        seconds=round(run.build_seconds) if run.build and run.outcome else None,
        reused_run=reused.number if reused else None,
        reused_build=run.reuse.build if run.reuse else None,
        reused_stage_count=run.reuse.stage_count if run.reuse else 0,
        retried_builds=tuple(BuildLink(number=build.number, url=build.url) for build in run.retried),
        retries=tuple(map(disclosure.retried_build, report.retries)) if report else (),
        failures=_failures(report, disclosure) if report and (report.has_failures or report.gaps) else None,
        retried_tests=disclosure.names(report.retried_tests) if report else (),
        profile=disclosure.profile(report.profile) if report and report.profile else None,
    )


def _notes(request: Request, run: Run) -> list[str]:
    outcome, notes = run.outcome, []
    if run.wait_reason and run.progress in ("waiting", "held"):
        notes.append(run.wait_reason)
    if outcome and outcome.fault:
        notes.append(explanation_for_run(run, outcome.fault))
    elif run.progress == "aborted":
        notes.append(f"{why_aborted(request, run)}.")
    elif run.cancel and not outcome:
        notes.append("It is being stopped.")
    if outcome and outcome.reused and outcome.evidence:
        notes.append(evidence_text(outcome.reused, outcome.evidence))
    return notes


def _failures(report: Report, disclosure: Disclosure) -> Failures:
    counts = Failures(
        stage_count=report.stage_count,
        failed_stage_count=report.failed_stage_count,
        failed_test_count=report.failed_test_count,
    )
    if not disclosure.shows_names:
        return counts
    listed_stages = sum(not stage.was_aborted for stage in report.failed_stages)
    listed_tests = sum(len(group.tests) for group in report.groups)
    return counts.replace(
        cause=disclosure.excerpt(report.cause),
        stages=tuple(map(disclosure.stage, report.failed_stages)),
        stopped_stages=disclosure.names(report.stopped_stages),
        groups=tuple(map(disclosure.group, report.groups)),
        console=disclosure.stage(report.console) if report.console else None,
        left_out=tuple(what_is_left_out(report, listed_stages, listed_tests)),
    )
