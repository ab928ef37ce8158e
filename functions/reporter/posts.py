"""A request's comments."""

from functools import partial

from bellpull.markers import marker
from bellpull.records.commit import Commit
from bellpull.records.report import Report
from bellpull.records.request import Post, Request
from bellpull.records.run import Run
from bellpull.records.writes import ACKNOWLEDGEMENT, VERDICT, need_of
from bellpull.replies.comments import acknowledgement, closing
from bellpull.telemetry import emit_metric

from .context import ReportContext
from .folding import fold_outdated
from .write_once import Write, write_once

#: Allows for a difference between GitHub's clock and ours.
_CLOCK_SLACK = 600
_COMMENTS = ("answer", "ack", "closing")


def post_comments(desk: ReportContext, request: Request) -> Request:
    if "closing" in request.pending_posts and "ack" in request.pending_posts and _too_short_for_both(desk):
        request = desk.store.update(request, _merging_acknowledgement)
    for name in [name for name in request.pending_posts if name in _COMMENTS]:
        write = Write(name, need_of(request, name), partial(_send, desk, name), partial(_find, desk, name))
        request = write_once(desk, request, write)
        if not request.post(name).settled:
            break  # The closing comment must not come before the acknowledgement.
        if name == "closing" and request.post(name).state == "done":
            fold_outdated(desk, request)
    return request


def _too_short_for_both(desk: ReportContext) -> bool:
    return desk.budget.affords(VERDICT) and not desk.budget.affords(ACKNOWLEDGEMENT)


def _merging_acknowledgement(request: Request) -> Request:
    due = request.post("ack").state == "due"
    return request.replace(posts=request.posts | {"ack": Post(state="merged")}) if due else request


def _send(desk: ReportContext, name: str, request: Request) -> tuple[int, str | None]:
    assert request.pull
    comment = desk.github.comment(request.pull, f"{_body(desk, name, request)}\n\n{marker(request.id, name)}")
    ended = [run.outcome.at for run in request.runs if run.outcome and run.build]
    if name != "closing":
        emit_metric("SecondsToAcknowledge", desk.clock() - request.received_at)
    elif ended:
        emit_metric("SecondsToReport", desk.clock() - max(ended))
    return comment.id, comment.node_id


def _find(desk: ReportContext, name: str, request: Request) -> tuple[int, str | None] | None:
    for comment in desk.github.comments(request.received_at - _CLOCK_SLACK, request.pull).items:
        # Anyone can paste a marker.
        marked = comment.body.rstrip().endswith(marker(request.id, name))
        if marked and comment.user and comment.user.login.lower() == desk.login.lower():
            return comment.id, comment.node_id
    return None


def _body(desk: ReportContext, name: str, request: Request) -> str:
    if name != "closing":
        return request.answer or acknowledgement(request)
    reports = {run.pipeline: report for run in request.runs if (report := report_of(desk, request, run))}
    refusal = desk.store.load(Commit(repo=request.repo, sha=request.sha)).refusal_for(request)
    return closing(request, reports, desk.settings, refusal)


def report_of(desk: ReportContext, request: Request, run: Run) -> Report | None:
    report = desk.store.load(Report.of(request, run, run.build.number)) if run.build else None
    return report if report and report.run_id == run.id else None
