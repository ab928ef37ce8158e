"""The run list: each numbered command, and how far it has come."""

from collections.abc import Iterable, Iterator

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.views.base import RequestView, View, command_text, request_view
from bellpull.views.paging import newest_first


class PipelineSummary(View):
    """One pipeline's part in a command."""

    name: str
    #: The verdict, or the phase while there is no verdict.
    state: str
    server: str
    job: str
    #: The context of its commit status.
    context: str
    run_id: str | None
    #: The number, result and address of its Jenkins build.
    build: int | None
    result: str | None
    url: str | None


class RunSummary(RequestView):
    """A row of the run list. Its `url` leads to the first build, or else to where it was asked for."""

    #: The command with its flags, as it would be typed.
    text: str
    #: The kind of event that asked for it, such as `comment`.
    trigger: str
    partial: bool
    state: str
    pipelines: tuple[PipelineSummary, ...]


def list_runs(store: Store, repos: Iterable[RepoRef], pull: int | None = None) -> Iterator[RunSummary]:
    """Yields the numbered commands, newest first."""
    numbered = newest_first(store, repos, lambda number, _verb: number is not None)
    return (run_summary(request) for request in numbered if pull in (None, request.pull))


def run_summary(request: Request) -> RunSummary:
    return RunSummary(
        **dict(request_view(request)),
        text=command_text(request),
        trigger=request.trigger.kind,
        partial=request.partial,
        state=_request_state(request),
        pipelines=tuple(pipeline_summary(run) for run in request.runs),
    )


def pipeline_summary(run: Run) -> PipelineSummary:
    return PipelineSummary(
        name=run.pipeline,
        state=_run_state(run),
        server=run.plan.server,
        job=run.plan.job,
        context=run.plan.context,
        run_id=run.id if run.ids else None,
        build=run.build.number if run.build else None,
        result=run.build.result if run.build else None,
        url=run.build.url if run.build else None,
    )


def _request_state(request: Request) -> str:
    if request.refused:
        return "refused"
    if request.verb == "kill":
        return _kill_state(request)
    if not request.runs:
        return request.state
    if len(request.runs) == 1:
        return _run_state(request.runs[0])
    return ", ".join(f"{run.pipeline}: {_run_state(run)}" for run in request.runs)


def _kill_state(request: Request) -> str:
    if request.killed is None:
        return "killing"
    return {"nothing": "nothing to kill", "left-running": "left running"}.get(request.killed, request.killed)


def _run_state(run: Run) -> str:
    return run.verdict.kind if run.verdict else run.phase
