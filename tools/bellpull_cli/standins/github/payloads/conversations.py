"""Payloads of issues, pull requests, comments, reviews and timeline events."""

from __future__ import annotations

import hashlib
from collections import Counter
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..errors import Json
from . import owners
from .basics import id_of, links, plain, stamp

if TYPE_CHECKING:
    from ..issues import Comment, Event, Issue
    from ..pulls import Pull
    from ..reactions import Reaction
    from ..repos import Repo
    from ..reviews import Review

_ISSUE_LINKS = plain("comments events timeline") | plain("labels", "{/name}")
_NO_REACTIONS = dict.fromkeys(
    ("total_count", "+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"), 0
)


def label(repo: Repo, name: str) -> Json:
    return {
        "id": id_of(name),
        "node_id": f"LA_{id_of(name)}",
        "url": f"{repo.api_url}/labels/{quote(name)}",
        "name": name,
        "color": "ededed",
        "default": False,
        "description": "",
        **dict.fromkeys(("archived_at", "archived_by")),
    }


def comment(comment: Comment) -> Json:
    repo = comment.issue.repo
    url = f"{repo.api_url}/issues/comments/{comment.id}"
    counts = Counter(one.content for one in comment.reactions)
    return {
        "id": comment.id,
        "node_id": comment.node_id,
        "url": url,
        "html_url": comment.html_url,
        "issue_url": f"{repo.api_url}/issues/{comment.issue.number}",
        "body": comment.body,
        "created_at": stamp(comment.created_at),
        "updated_at": stamp(comment.updated_at),
        "performed_via_github_app": owners.app(repo.world, comment.app) if comment.app else None,
        "reactions": {"url": f"{url}/reactions", **_NO_REACTIONS, **counts, "total_count": counts.total()},
        **_authorship(repo, comment.author),
    }


def reaction(repo: Repo, reaction: Reaction) -> Json:
    return {
        "id": reaction.id,
        "node_id": f"REA_{reaction.id}",
        "user": owners.user(repo.world, reaction.author),
        "content": reaction.content,
        "created_at": stamp(reaction.created_at),
    }


def review(review: Review) -> Json:
    """Returns the review as a webhook shows it, with its state in lower case."""
    repo = review.pull.repo
    pull_url = f"{repo.api_url}/pulls/{review.pull.number}"
    return {
        "id": review.id,
        "node_id": review.node_id,
        "body": review.body or None,
        "commit_id": review.commit,
        "state": review.state,
        "submitted_at": stamp(review.submitted_at),
        "html_url": review.html_url,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": review.html_url}, "pull_request": {"href": pull_url}},
        **_authorship(repo, review.author),
    }


def event(repo: Repo, event: Event) -> Json:
    return {
        "id": event.id,
        "node_id": f"E_{event.id}",
        "url": f"{repo.api_url}/issues/events/{event.id}",
        "event": event.name,
        "actor": owners.user(repo.world, event.actor),
        "commit_id": event.commit_id,
        "commit_url": event.commit_id and f"{repo.api_url}/commits/{event.commit_id}",
        "created_at": stamp(event.created_at),
        "performed_via_github_app": None,
        **event.details,
    }


def issue(issue: Issue) -> Json:
    url = f"{issue.repo.api_url}/issues/{issue.number}"
    payload = {
        "id": issue.id,
        "node_id": f"I_{issue.id}",
        "repository_url": issue.repo.api_url,
        "comments": len(issue.comments),
        "reactions": {"url": f"{url}/reactions", **_NO_REACTIONS},
        **links(url, _ISSUE_LINKS),
        **_conversation(issue),
    }
    if issue.is_pull:
        # As an issue, a pull request has only links, and no head or base.
        payload["pull_request"] = _pull_links(issue)
    return payload


def pull_id(pull: Issue) -> int:
    """A pull request and its issue have different ids."""
    return pull.id + 10**9


def stack(pull: Pull) -> Json:
    bottom = pull.stack[0]
    return {
        "id": bottom.id,
        "number": bottom.number,
        "size": len(pull.stack),
        "position": [one.number for one in pull.stack].index(pull.number) + 1,
        "base": {"ref": bottom.base, "sha": bottom.base_sha},
    }


def listed_pull(pull: Pull) -> Json:
    repo, api = pull.repo, pull.repo.api_url
    related = {
        "issue": f"{api}/issues/{pull.number}",
        "comments": f"{api}/issues/{pull.number}/comments",
        "commits": f"{api}/pulls/{pull.number}/commits",
        "review_comments": f"{api}/pulls/{pull.number}/comments",
        "review_comment": f"{api}/pulls/comments{{/number}}",
        "statuses": f"{api}/statuses/{pull.head}",
    }
    hrefs = {"self": f"{api}/pulls/{pull.number}", "html": pull.html_url, **related}
    home = owners.repository(repo)
    source = owners.fork(repo, pull.fork_owner) if pull.fork_owner else home
    head = _head_or_base(source, pull.head_ref, pull.head)
    return {
        "id": pull_id(pull),
        "node_id": pull.node_id,
        "draft": pull.draft,
        "head": head | {"repo": None} if pull.fork_deleted else head,
        "base": _head_or_base(home, pull.base, pull.base_sha),
        **({"stack": stack(pull)} if pull.stack else {}),
        # This is a test merge, which a client must not mistake for the head.
        "merge_commit_sha": hashlib.sha1(f"{pull.base_sha} {pull.head}".encode()).hexdigest(),
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
        "_links": {name: {"href": href} for name, href in hrefs.items()},
        **{f"{name}_url": href for name, href in related.items()},
        **_pull_links(pull),
        **_conversation(pull),
    }


def pull(pull: Pull) -> Json:
    changes = pull.changes
    return listed_pull(pull) | {
        "additions": sum(change.additions for change in changes),
        "deletions": sum(change.deletions for change in changes),
        "changed_files": len(changes),
        "commits": len(pull.commits),
        "comments": len(pull.comments),
        "review_comments": 0,
        "maintainer_can_modify": False,
        "mergeable": None,
        "mergeable_state": "unknown",
        "merged": False,
        "merged_by": None,
    }


def _head_or_base(repository: Json, ref: str, sha: str) -> Json:
    owner = repository["owner"]
    return {"label": f"{owner['login']}:{ref}", "ref": ref, "sha": sha, "user": owner, "repo": repository}


def _pull_links(pull: Issue) -> Json:
    page = pull.html_url
    return {
        "url": f"{pull.repo.api_url}/pulls/{pull.number}",
        "html_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "merged_at": None,
    }


def _conversation(issue: Issue) -> Json:
    return {
        "number": issue.number,
        "html_url": issue.html_url,
        "state": issue.state,
        "locked": issue.locked,
        "title": issue.title,
        "body": issue.body or None,
        "labels": [label(issue.repo, name) for name in issue.labels],
        "created_at": stamp(issue.created_at),
        "updated_at": stamp(issue.updated_at),
        "closed_at": stamp(issue.closed_at),
        "assignees": [],
        **dict.fromkeys(("active_lock_reason", "assignee", "milestone")),
        **_authorship(issue.repo, issue.author),
    }


def _authorship(repo: Repo, login: str) -> Json:
    # Private members of an organisation look like this, so the association proves nothing.
    association = "CONTRIBUTOR" if repo.can_push(login) else "NONE"
    return {"user": owners.user(repo.world, login), "author_association": association}
