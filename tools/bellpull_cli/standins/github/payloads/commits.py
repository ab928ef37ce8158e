"""Payloads of commits, diffs, pushes and merge groups."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from ..errors import Json
from . import owners
from .basics import id_of, stamp

if TYPE_CHECKING:
    from ..diffs import Change
    from ..git import Commit
    from ..pulls import MergeGroup
    from ..repos import Repo

_UNSIGNED = {"verified": False, "reason": "unsigned", "signature": None, "payload": None, "verified_at": None}


def git_commit(repo: Repo, commit: Commit) -> Json:
    person = _person(commit) | {"date": stamp(commit.date)}
    return {
        **_reference(repo, "git/commits", commit),
        "node_id": f"C_{commit.sha}",
        "author": person,
        "committer": person,
        "message": commit.message,
        "tree": {"sha": commit.tree, "url": f"{repo.api_url}/git/trees/{commit.tree}"},
        "parents": [_reference(repo, "git/commits", parent) for parent in commit.parents],
        "verification": _UNSIGNED,
    }


def commit(repo: Repo, commit: Commit) -> Json:
    raw = git_commit(repo, commit)
    kept = ("url", "author", "committer", "message", "tree", "verification")
    return {
        **_reference(repo, "commits", commit),
        "node_id": raw["node_id"],
        "comments_url": f"{repo.api_url}/commits/{commit.sha}/comments",
        "commit": {key: raw[key] for key in kept} | {"comment_count": 0},
        "parents": [_reference(repo, "commits", parent) for parent in commit.parents],
        **dict.fromkeys(("author", "committer"), owners.user(repo.world, commit.author)),
    }


def simple_commit(commit: Commit) -> Json:
    return {
        "id": commit.sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": stamp(commit.date),
        **dict.fromkeys(("author", "committer"), _person(commit)),
    }


def file(repo: Repo, sha: str, change: Change) -> Json:
    path = quote(change.path)
    optional = {"patch": change.patch, "previous_filename": change.previous_path}
    return {
        "sha": change.sha,
        "filename": change.path,
        "status": change.status,
        "additions": change.additions,
        "deletions": change.deletions,
        "changes": change.additions + change.deletions,
        "blob_url": f"{repo.html_url}/blob/{sha}/{path}",
        "raw_url": f"{repo.html_url}/raw/{sha}/{path}",
        "contents_url": f"{repo.api_url}/contents/{path}?ref={sha}",
        **{key: value for key, value in optional.items() if value},
    }


def push(repo: Repo, branch: str, commit: Commit) -> Json:
    before = commit.parent.sha if commit.parent else "0" * 40
    pushed = simple_commit(commit) | {"distinct": True, "url": f"{repo.html_url}/commit/{commit.sha}"}
    return {
        "ref": f"refs/heads/{branch}",
        "base_ref": None,
        "before": before,
        "after": commit.sha,
        "compare": f"{repo.html_url}/compare/{before}...{commit.sha}",
        "commits": [pushed],
        "head_commit": pushed,
        "pusher": _person(commit),
        **dict.fromkeys(("created", "deleted", "forced"), False),
    }


def merge_group(group: MergeGroup) -> Json:
    return {
        "head_sha": group.head,
        "head_ref": group.head_ref,
        "base_sha": group.base_sha,
        "base_ref": f"refs/heads/{group.base}",
        "head_commit": simple_commit(group.pull.repo.history[group.head]),
    }


def _person(commit: Commit) -> Json:
    return {"name": commit.author, "email": f"{id_of(commit.author)}@users.example.com"}


def _reference(repo: Repo, collection: str, commit: Commit) -> Json:
    url = f"{repo.api_url}/{collection}/{commit.sha}"
    return {"sha": commit.sha, "url": url, "html_url": f"{repo.html_url}/commit/{commit.sha}"}
