"""Endpoints for commit statuses."""

from ..errors import Json, Refusal, invalid, not_found
from ..payloads import checks, owners
from ..repos import Repo
from .calls import REPO, Call, Route, choice, found, link, text

STATES = ("error", "failure", "pending", "success")
PER_CONTEXT = 1000
_TOO_MANY = "This SHA and context has reached the maximum number of statuses."


def create_status(call: Call, repo: Repo, sha: str) -> Json:
    if not call.can_push(repo):
        raise not_found()
    call.need_commit(repo, sha)
    state = choice("Status", call.body, "state", STATES)
    if state is None:
        raise invalid("Status", "state", "is missing")
    context = text("Status", call.body, "context", 255) or "default"
    description = text("Status", call.body, "description", 140)
    if description and max(description) > "\uffff":
        raise invalid("Status", "description", "doesn't accept 4-byte Unicode")
    target_url = link("Status", call.body, "target_url")
    if sum(status.context.lower() == context.lower() for status in repo.statuses(sha)) >= PER_CONTEXT:
        error = {"resource": "Status", "code": "custom", "message": _TOO_MANY}
        raise Refusal(422, "Validation Failed", errors=[error])
    status = repo.set_status(sha, state, context, description, target_url, call.caller.login)
    return checks.status(repo, status)


def list_statuses(call: Call, repo: Repo, ref: str) -> list[Json]:
    newest_first = repo.statuses(found(repo.resolve(ref)).sha)[::-1]
    return [checks.status(repo, status) for status in call.page(newest_first)]


def get_combined_status(call: Call, repo: Repo, ref: str) -> Json:
    sha = found(repo.resolve(ref)).sha
    latest = list({status.context.lower(): status for status in repo.statuses(sha)}.values())
    states = {status.state for status in latest}
    return {
        "state": _combined_state(states),
        "sha": sha,
        "total_count": len(latest),
        "statuses": [checks.simple_status(repo, status) for status in call.page(latest)],
        "repository": owners.repository(repo),
        "commit_url": f"{repo.api_url}/commits/{sha}",
        "url": f"{repo.api_url}/commits/{sha}/status",
    }


def _combined_state(states: set[str]) -> str:
    if states & {"error", "failure"}:
        return "failure"
    return "success" if states == {"success"} else "pending"


ROUTES = (
    Route("POST", f"{REPO}/statuses/<sha>", create_status, "statuses"),
    Route("GET", f"{REPO}/statuses/<ref>", list_statuses, "statuses"),
    Route("GET", f"{REPO}/commits/<ref>/statuses", list_statuses, "statuses"),
    Route("GET", f"{REPO}/commits/<ref>/status", get_combined_status, "statuses"),
)
