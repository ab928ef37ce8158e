"""Endpoints for check runs."""

from ..accounts import App
from ..checks import CheckRun
from ..errors import Json, Refusal, invalid, not_for_integration
from ..payloads import checks
from ..repos import Repo
from .calls import REPO, Call, Route, choice, commit_at, found, link, parse_time, required_text, text

STATUSES = ("queued", "in_progress", "completed")
CONCLUSIONS = ("success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required")
ACTION_LIMITS = {"label": 20, "identifier": 20, "description": 40}
OUTPUT_SIZE = 65_535
PER_NAME = 1000
_RESOURCE = "CheckRun"


def create_run(call: Call, repo: Repo) -> Json:
    app, name = _app(call), required_text(_RESOURCE, call.body, "name")
    sha = required_text(_RESOURCE, call.body, "head_sha")
    call.need_commit(repo, sha)
    run = CheckRun(call.github.next_id(), repo.suite_id(app, sha), app, sha, name, call.github.now())
    _apply(call, run)
    repo.check_runs.append(run)
    same_name = [other for other in repo.check_runs if other.suite_id == run.suite_id and other.name == name]
    if len(same_name) > PER_NAME:
        repo.check_runs.remove(same_name[0])
    return checks.run(repo, run)


def update_run(call: Call, repo: Repo, run_id: int) -> Json:
    app, run = _app(call), _run(repo, run_id)
    if run.app is not app:
        raise not_for_integration()
    _apply(call, run)
    return checks.run(repo, run)


def get_run(call: Call, repo: Repo, run_id: int) -> Json:
    return checks.run(repo, _run(repo, run_id))


def list_runs(call: Call, repo: Repo, ref: str) -> Json:
    sha = commit_at(repo, ref).sha
    call.need_commit(repo, sha)
    runs = [run for run in repo.check_runs if run.head_sha == sha]
    if call.arg("filter", "latest") == "latest":
        runs = list({(run.suite_id, run.name): run for run in runs}.values())
    name, status, app_id = call.arg("check_name"), call.arg("status"), call.arg("app_id")
    runs = [
        run
        for run in sorted(runs, key=lambda run: -run.id)
        if name in ("", run.name) and status in ("", run.status) and app_id in ("", str(run.app.id))
    ]
    return {"total_count": len(runs), "check_runs": [checks.run(repo, run) for run in call.page(runs)]}


def _app(call: Call) -> App:
    if call.caller.app is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    return call.caller.app


def _run(repo: Repo, run_id: int) -> CheckRun:
    return found(next((run for run in reversed(repo.check_runs) if run.id == run_id), None))


def _apply(call: Call, run: CheckRun) -> None:
    """Applies the request to the check run. It checks all of it first, so a refused one changes nothing."""
    body = call.body
    changes = {
        "name": text(_RESOURCE, body, "name"),
        "external_id": text(_RESOURCE, body, "external_id"),
        "details_url": link(_RESOURCE, body, "details_url"),
        "actions": _actions(body) if "actions" in body else None,
        **_progress(body, run, call.github.now()),
        **(_output(body["output"], run) if "output" in body else {}),
    }
    for name, value in changes.items():
        if value is not None:
            setattr(run, name, value)


def _progress(body: Json, run: CheckRun, now: int) -> Json:
    status, conclusion = (
        choice(_RESOURCE, body, "status", STATUSES),
        choice(_RESOURCE, body, "conclusion", CONCLUSIONS),
    )
    times: Json = {
        name: parse_time(body[name], name) for name in ("started_at", "completed_at") if name in body
    }
    if conclusion:
        return {"status": "completed", "conclusion": conclusion, "completed_at": now, **times}
    if status == "completed" or "completed_at" in times:
        raise invalid(_RESOURCE, "conclusion", "is required when the run is completed")
    # A completed run stays completed, and GitHub does not tell the caller that it ignored the status.
    return times if run.conclusion else {"status": status, **times}


def _output(output: object, run: CheckRun) -> Json:
    if not isinstance(output, dict):
        raise invalid(_RESOURCE, "output", "is not an object")
    summary = text(_RESOURCE, output, "summary")
    if summary is None:
        raise invalid(_RESOURCE, "summary", "is missing")
    # GitHub documents this limit in characters, but enforces it in bytes.
    if len(summary.encode()) > OUTPUT_SIZE:
        raise invalid(_RESOURCE, "summary", f"exceeds a maximum bytesize of {OUTPUT_SIZE}")
    return {
        "title": required_text(_RESOURCE, {"title": run.title, **output}, "title"),
        "summary": summary,
        "text": text(_RESOURCE, output, "text", OUTPUT_SIZE),
        "annotations": run.annotations + _annotations(output),
    }


def _annotations(output: Json) -> list[Json]:
    annotations = _objects(output, "annotations", 50)
    for annotation in annotations:
        for name in ("path", "message", "annotation_level"):
            required_text(_RESOURCE, annotation, name)
        choice(_RESOURCE, annotation, "annotation_level", ("notice", "warning", "failure"))
        text(_RESOURCE, annotation, "title", 255)
        for name in ("start_line", "end_line"):
            if not isinstance(annotation.get(name), int):
                raise invalid(_RESOURCE, name, "is not an integer")
        for name in ("message", "raw_details"):
            if len((text(_RESOURCE, annotation, name) or "").encode()) > 64 * 1024:
                raise invalid(_RESOURCE, name, "exceeds a maximum size of 64 KB")
    return annotations


def _actions(body: Json) -> list[Json]:
    return [
        {name: required_text(_RESOURCE, action, name, limit) for name, limit in ACTION_LIMITS.items()}
        for action in _objects(body, "actions", 3)
    ]


def _objects(fields: Json, name: str, limit: int) -> list[Json]:
    items = fields.get(name, [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise invalid(_RESOURCE, name, "is not an array of objects")
    if len(items) > limit:
        raise invalid(_RESOURCE, name, f"allows no more than {limit} items")
    return items


ROUTES = (
    Route("POST", f"{REPO}/check-runs", create_run, "checks"),
    Route("GET", f"{REPO}/check-runs/<int:run_id>", get_run, "checks"),
    Route("PATCH", f"{REPO}/check-runs/<int:run_id>", update_run, "checks"),
    Route("GET", f"{REPO}/commits/<ref>/check-runs", list_runs, "checks"),
)
