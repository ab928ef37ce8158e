"""The endpoints that add a build to the queue, list the queue, and cancel an item."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from werkzeug.exceptions import BadRequest, Conflict, NotFound
from werkzeug.wrappers import Request, Response

from bellpull_cli.standins.jenkins import answers, exports
from bellpull_cli.standins.jenkins.jobs import Job
from bellpull_cli.standins.jenkins.multibranch import MultibranchProject
from bellpull_cli.standins.jenkins.scheduler import QueueItem

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.server import Jenkins


def trigger(job: Job, request: Request, with_parameters: bool) -> Response:
    """Queues a build. It checks in Jenkins's order: permission, method, buildable, parameterised, values."""
    jenkins = job.jenkins
    if "build" not in jenkins.permissions:
        answers.deny(jenkins.user, "hudson.model.Item.Build")
    answers.require_post(request)
    if not job.buildable:
        raise Conflict(f"{job.full_name} is not buildable")
    if with_parameters != bool(job.parameters):
        raise BadRequest(f"{job.full_name} is not parameterized" if with_parameters else "Nothing submitted")
    given = request.values
    if any(len(given.getlist(name)) > 1 for name in job.parameters):
        raise ValueError("Illegal number of parameter values")
    parameters = job.bind(given)
    delay = _parse_delay(given["delay"]) if "delay" in given else job.quiet_period
    if job.vetoed:
        return answers.with_location(request, 302, job.path)
    item, created = jenkins.scheduler.submit(job, parameters, jenkins.user, delay)
    return answers.with_location(
        request, 201 if created or not with_parameters else 303, f"queue/item/{item.id}/"
    )


def scan(project: MultibranchProject, request: Request) -> Response:
    """Queues a scan. The answer names no queue item."""
    jenkins = project.jenkins
    answers.require_post(request)
    if "build" not in jenkins.permissions:
        answers.deny(jenkins.user, "hudson.model.Item.Build")
    if project.disabled:
        return answers.page(f"{project.full_name} cannot be recomputed", 500)
    project.queue_scan(_parse_delay(request.values.get("delay", "0")))
    return answers.with_location(request, 302, project.path)


def _parse_delay(text: str) -> int:
    match = re.fullmatch(r"(\d+)(secs?)?", text)
    if match is None:
        raise ValueError(f"Invalid time duration value: {text}")
    # A bare number is milliseconds.
    return int(match[1]) if match[2] else int(match[1]) // 1000


def serve(jenkins: Jenkins, path: list[str], request: Request) -> Response:
    match path:
        case ["api", "json"]:
            return answers.api(exports.QUEUE(jenkins), request)
        case ["item", item_id, "api", "json"]:
            return answers.api(exports.queue_item_bean(_find(jenkins, item_id)), request)
        case ["cancelItem"]:
            answers.require_post(request)
            return _cancel(jenkins, _find(jenkins, request.values.get("id", "")))
    raise NotFound


def _find(jenkins: Jenkins, item_id: str) -> QueueItem:
    if item_id.isdecimal() and "read" in jenkins.permissions:
        scheduler = jenkins.scheduler
        item = scheduler.live.get(int(item_id)) or scheduler.left.get(int(item_id))
        if item and item.job.visible:
            return item
    raise NotFound


def _cancel(jenkins: Jenkins, item: QueueItem) -> Response:
    if "cancel" not in jenkins.permissions:
        return answers.page(f"Item for id ({item.id}) is not cancellable", 422)
    if item.left_at is not None:
        return answers.page(f"Could not cancel run for id {item.id}", 500)
    jenkins.cancel(item, jenkins.user)
    return Response(status=204)
