"""Payloads of statuses, check runs and check suites."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import Json
from . import commits, conversations, owners
from .basics import stamp

if TYPE_CHECKING:
    from ..accounts import App
    from ..checks import CheckRun, Status
    from ..pulls import Pull
    from ..repos import Repo


def simple_status(repo: Repo, status: Status) -> Json:
    """Returns a status as the combined status lists it, without who set it."""
    return {
        "id": status.id,
        "node_id": f"SC_{status.id}",
        "url": f"{repo.api_url}/statuses/{status.sha}",
        "avatar_url": owners.user(repo.world, status.creator)["avatar_url"],
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        **dict.fromkeys(("created_at", "updated_at"), stamp(status.created_at)),
    }


def status(repo: Repo, status: Status) -> Json:
    return simple_status(repo, status) | {"creator": owners.user(repo.world, status.creator)}


def run(repo: Repo, run: CheckRun) -> Json:
    url = f"{repo.api_url}/check-runs/{run.id}"
    app = owners.app(repo.world, run.app)
    return {
        "id": run.id,
        "node_id": f"CR_{run.id}",
        "url": url,
        "html_url": f"{repo.html_url}/runs/{run.id}",
        "details_url": run.details_url or app["external_url"],
        "name": run.name,
        "head_sha": run.head_sha,
        "external_id": run.external_id,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": stamp(run.started_at),
        "completed_at": stamp(run.completed_at),
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": run.text,
            "annotations_count": len(run.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": run.suite_id},
        "app": app,
        "pull_requests": [_minimal_pull(pull) for pull in _own_pulls(repo, run.head_sha)],
    }


def suite(repo: Repo, app: App, sha: str) -> Json:
    suite_id, commit, pulls = repo.suite_id(app, sha), repo.history[sha], _own_pulls(repo, sha)
    url = f"{repo.api_url}/check-suites/{suite_id}"
    runs = [run for run in repo.check_runs if run.suite_id == suite_id]
    return {
        "id": suite_id,
        "node_id": f"CS_{suite_id}",
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "head_branch": pulls[0].head_ref if pulls else None,
        "head_sha": sha,
        "head_commit": commits.simple_commit(commit),
        "before": commit.parent.sha if commit.parent else None,
        "after": sha,
        # A suite is only ever sent on a request to run again, which resets it.
        "status": "queued",
        "conclusion": None,
        "latest_check_runs_count": len({run.name for run in runs}),
        "pull_requests": [_minimal_pull(pull) for pull in pulls],
        # GitHub's OpenAPI description of this webhook does not allow `merge_group` among the events.
        "app": owners.app(repo.world, app) | {"events": [e for e in app.events if e != "merge_group"]},
        "created_at": stamp(runs[0].started_at if runs else repo.world.now()),
        "updated_at": stamp(repo.world.now()),
    }


def _own_pulls(repo: Repo, sha: str) -> list[Pull]:
    """Returns the open pull requests whose branch had this commit. GitHub leaves out those from forks."""
    return [
        pull
        for pull in repo.pulls.values()
        if pull.state == "open" and not pull.fork_owner and any(sha == head for _, head in pull.head_log)
    ]


def _minimal_pull(pull: Pull) -> Json:
    repo = {"id": pull.repo.id, "url": pull.repo.api_url, "name": pull.repo.name}
    return {
        "id": conversations.pull_id(pull),
        "number": pull.number,
        "url": f"{pull.repo.api_url}/pulls/{pull.number}",
        "head": {"ref": pull.head_ref, "sha": pull.head, "repo": repo},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
    }
