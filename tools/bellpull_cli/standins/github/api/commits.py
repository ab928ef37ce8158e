"""Endpoints that read and compare commits."""

from ..errors import Json, Refusal
from ..git import commits_between, merge_base
from ..payloads import commits
from ..repos import Repo
from .calls import REPO, Call, Route, commit_at, found

FILES = 300
COMMITS = 250


def get_commit(call: Call, repo: Repo, ref: str) -> Json:
    commit = commit_at(repo, ref)
    changes = repo.history.changes(commit.parent or commit, commit)
    files = [commits.file(repo, commit.sha, change) for change in call.page(changes, FILES)]
    return commits.commit(repo, commit) | {"files": files}


def get_git_commit(call: Call, repo: Repo, sha: str) -> Json:
    return commits.git_commit(repo, found(repo.history.commits.get(sha)))


def compare(call: Call, repo: Repo, basehead: str) -> Json:
    left, _, right = basehead.partition("...")
    base, head = (found(repo.resolve(ref.rpartition(":")[2])) for ref in (left, right))
    if head.sha in repo.history.too_slow_to_compare:
        raise Refusal(500, "Server Error: Sorry, this diff is taking too long to generate.")
    ahead, behind = commits_between(base, head), commits_between(head, base)
    listed = call.page(ahead) if call.arg("page") or call.arg("per_page") else ahead[-COMMITS:]
    page = f"{repo.html_url}/compare/{basehead}"
    payload = {
        "url": f"{repo.api_url}/compare/{basehead}",
        "html_url": page,
        "permalink_url": f"{repo.html_url}/compare/{base.sha}...{head.sha}",
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "base_commit": commits.commit(repo, base),
        "merge_base_commit": commits.commit(repo, merge_base(base, head)),
        "status": _comparison_status(is_ahead=bool(ahead), is_behind=bool(behind)),
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [commits.commit(repo, commit) for commit in listed],
    }
    if call.arg("page", "1") == "1":
        # GitHub cuts the list of files short without saying so.
        changes = repo.history.changes(base, head)[:FILES]
        payload["files"] = [commits.file(repo, head.sha, change) for change in changes]
    return payload


def _comparison_status(is_ahead: bool, is_behind: bool) -> str:
    if is_ahead and is_behind:
        return "diverged"
    if is_ahead:
        return "ahead"
    return "behind" if is_behind else "identical"


ROUTES = (
    Route("GET", f"{REPO}/commits/<ref>", get_commit, "contents"),
    Route("GET", f"{REPO}/git/commits/<sha>", get_git_commit, "contents"),
    Route("GET", f"{REPO}/compare/<path:basehead>", compare, "contents"),
)
