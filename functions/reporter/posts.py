"""A request's comments and check runs."""

from functools import partial
from typing import Any

from bellpull.markers import marker
from bellpull.replies.checks import check_for
from bellpull.replies.comments import acknowledgement, closing
from bellpull.runs.commit import Commit
from bellpull.runs.report import Report
from bellpull.runs.request import Post, Request
from bellpull.runs.run import Run
from bellpull.telemetry import measure

from .budget import Priority
from .desk import Desk
from .folding import fold_outdated
from .once import Write, write_once

#: Allows for a difference between GitHub's clock and ours.
_CLOCK_SLACK = 600
_PRIORITIES = {"answer": Priority.VERDICT, "ack": Priority.ACKNOWLEDGEMENT, "closing": Priority.VERDICT}


def post_comments(desk: Desk, request: Request) -> Request:
    if "closing" in request.owed and "ack" in request.owed and _too_short_for_both(desk):
        request = desk.store.update(request, _merging_acknowledgement)
    for name in [name for name in request.owed if name in _PRIORITIES]:
        write = Write(name, _PRIORITIES[name], partial(_send, desk, name), partial(_find, desk, name))
        request = write_once(desk, request, write)
        if not request.post(name).settled:
            break  # The closing comment must not come before the acknowledgement.
        if name == "closing" and request.post(name).state == "done":
            fold_outdated(desk, request)
    return request


def _too_short_for_both(desk: Desk) -> bool:
    return desk.affords(Priority.VERDICT) and not desk.affords(Priority.ACKNOWLEDGEMENT)


def _merging_acknowledgement(request: Request) -> Request:
    due = request.post("ack").state == "due"
    return request.but(posts=request.posts | {"ack": Post(state="merged")}) if due else request


def _send(desk: Desk, name: str, request: Request) -> tuple[int, str | None]:
    assert request.pull
    comment = desk.github.comment(request.pull, f"{_body(desk, name, request)}\n\n{marker(request.id, name)}")
    ended = [run.outcome.at for run in request.runs if run.outcome and run.build]
    if name != "closing":
        measure("SecondsToAcknowledge", desk.clock() - request.received_at)
    elif ended:
        measure("SecondsToReport", desk.clock() - max(ended))
    return comment.id, comment.node_id


def _find(desk: Desk, name: str, request: Request) -> tuple[int, str | None] | None:
    for comment in desk.github.comments(request.received_at - _CLOCK_SLACK, request.pull).items:
        # Anyone can paste a marker.
        marked = comment.body.rstrip().endswith(marker(request.id, name))
        if marked and comment.user and comment.user.login.lower() == desk.login.lower():
            return comment.id, comment.node_id
    return None


def _body(desk: Desk, name: str, request: Request) -> str:
    if name != "closing":
        return request.answer or acknowledgement(request)
    reports = {run.pipeline: report for run in request.runs if (report := _report(desk, request, run))}
    published = desk.store.load(Commit(repo=request.repo, sha=request.sha)).published
    refused = bool(request.progress) and any(one.state == "refused" for one in published.values())
    return closing(request, reports, desk.settings, refused)


def _report(desk: Desk, request: Request, run: Run) -> Report | None:
    report = desk.store.load(Report.of(request, run, run.build.number)) if run.build else None
    return report if report and report.run_id == run.id else None


def post_checks(desk: Desk, request: Request) -> Request:
    for run in request.runs:
        create, complete = f"check:{run.pipeline}", f"check-end:{run.pipeline}"
        if create not in request.owed and complete not in request.owed:
            continue
        check = check_for(
            request, run, _report(desk, request, run) if run.phase == "ended" else None, desk.settings
        )
        priority = Priority.ACKNOWLEDGEMENT if run.phase == "ended" else Priority.COSMETIC
        write = Write(
            create, priority, partial(_create_check, desk, check), partial(_find_check, desk, check)
        )
        request = write_once(desk, request, write)
        if run.phase == "ended" and request.post(create).settled:
            request = _complete_check(desk, request, run, check)
    return request


def _create_check(desk: Desk, check: dict[str, Any], request: Request) -> tuple[int, None]:
    return desk.github.create_check(check), None


def _find_check(desk: Desk, check: dict[str, Any], request: Request) -> tuple[int, None] | None:
    found = desk.github.find_check(check)
    return (found, None) if found else None


def _complete_check(desk: Desk, request: Request, run: Run, check: dict[str, Any]) -> Request:
    name, id = f"check-end:{run.pipeline}", request.post(f"check:{run.pipeline}").id
    if not id:
        return desk.store.update(
            request, lambda one: one.but(posts=one.posts | {name: Post(state="dropped")})
        )

    def update(request: Request) -> tuple[int, None]:
        desk.github.update_check(id, check)
        return id, None

    return write_once(desk, request, Write(name, Priority.VERDICT, update, None))
