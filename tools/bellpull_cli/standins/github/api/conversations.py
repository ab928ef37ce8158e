"""Endpoints about pull requests, issues, comments, reactions and timelines."""

from collections.abc import Iterable
from typing import TypeVar

from ..errors import Json, Refusal, invalid
from ..git import Commit
from ..issues import Comment, Event, Issue
from ..payloads import commits, conversations
from ..pulls import Pull
from ..reactions import CONTENTS, add_reaction
from ..repos import Repo
from .calls import REPO, Call, Route, found, required_text

COMMENT_CHARACTERS = 65_536
PULL_FILES = 3000
PULL_COMMITS = 250

Dated = TypeVar("Dated", Pull, Comment)


def list_pulls(call: Call, repo: Repo) -> list[Json]:
    state, base, sort = call.arg("state", "open"), call.arg("base"), call.arg("sort", "created")
    pulls = (pull for pull in repo.pulls.values() if state in ("all", pull.state) and base in ("", pull.base))
    direction = call.arg("direction", "desc" if sort == "created" else "asc")
    return [conversations.listed_pull(pull) for pull in call.page(_ordered(pulls, sort, direction))]


def get_pull(call: Call, repo: Repo, number: int) -> Json:
    return conversations.pull(found(repo.pulls.get(number)).read())


def list_pull_files(call: Call, repo: Repo, number: int) -> list[Json]:
    pull = found(repo.pulls.get(number))
    return [commits.file(repo, pull.head, change) for change in call.page(pull.changes[:PULL_FILES])]


def list_pull_commits(call: Call, repo: Repo, number: int) -> list[Json]:
    pull = found(repo.pulls.get(number))
    return [commits.commit(repo, commit) for commit in call.page(pull.commits[:PULL_COMMITS])]


def get_issue(call: Call, repo: Repo, number: int) -> Json:
    return conversations.issue(_issue(call, repo, number))


def list_comments(call: Call, repo: Repo, number: int) -> list[Json]:
    comments = _updated_since(call, _issue(call, repo, number).comments)
    return [conversations.comment(comment) for comment in call.page(comments)]


def list_repo_comments(call: Call, repo: Repo) -> list[Json]:
    call.need("read", "issues", "pull_requests")
    comments = _updated_since(call, repo.comments.values())
    if sort := call.arg("sort"):  # Without it, `direction` is ignored.
        comments = _ordered(comments, sort, call.arg("direction", "asc"))
    return [conversations.comment(comment) for comment in call.page(comments)]


def get_comment(call: Call, repo: Repo, comment_id: int) -> Json:
    call.need("read", "issues", "pull_requests")
    return conversations.comment(found(repo.comments.get(comment_id)))


def create_comment(call: Call, repo: Repo, number: int) -> Json:
    issue = found(repo.issues.get(number))
    call.need("write", "pull_requests" if issue.is_pull else "issues")
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    return conversations.comment(issue.comment(call.caller.login, _body(call), call.caller.app))


def update_comment(call: Call, repo: Repo, comment_id: int) -> Json:
    comment = found(repo.comments.get(comment_id))
    if not may_change(call, comment):
        raise Refusal(403, "Must have write access to edit this comment.")
    comment.issue.edit_comment(comment, _body(call))
    return conversations.comment(comment)


def may_change(call: Call, comment: Comment) -> bool:
    issue = comment.issue
    permitted = call.may("write", "pull_requests" if issue.is_pull else "issues")
    return permitted and (comment.author == call.caller.login or call.can_push(issue.repo))


def create_reaction(call: Call, repo: Repo, comment_id: int) -> Json:
    comment = found(repo.comments.get(comment_id))
    need_right_to_react(call, comment.issue)
    content = required_text("Reaction", call.body, "content")
    if content not in CONTENTS.values():
        raise invalid("Reaction", "content", "is not included in the list")
    count_before = len(comment.reactions)
    reaction = add_reaction(repo.world, comment.reactions, call.caller.login, content)
    call.found_existing = len(comment.reactions) == count_before
    return conversations.reaction(repo, reaction)


def need_right_to_react(call: Call, issue: Issue) -> None:
    # GitHub's manual names only Issues, but on a pull request it is Pull requests that counts.
    call.need("write", "pull_requests" if issue.is_pull else "issues")
    if issue.locked:
        raise Refusal(403, "Unable to create reaction because issue is locked.")


def list_events(call: Call, repo: Repo, number: int) -> list[Json]:
    events = [entry for entry in _issue(call, repo, number).timeline if isinstance(entry, Event)]
    return [conversations.event(repo, event) for event in call.page(events)]


def list_timeline(call: Call, repo: Repo, number: int) -> list[Json]:
    issue = _issue(call, repo, number)
    entries: list[Commit | Comment | Event] = [
        *(issue.commits if isinstance(issue, Pull) else ()),
        *issue.timeline,
    ]
    # A commit takes its place by its own date, so a forged one appears before older comments.
    entries.sort(key=lambda entry: entry.date if isinstance(entry, Commit) else entry.created_at)
    return [_timeline_entry(repo, entry) for entry in call.page(entries)]


def _timeline_entry(repo: Repo, entry: Commit | Comment | Event) -> Json:
    if isinstance(entry, Commit):
        return commits.git_commit(repo, entry) | {"event": "committed"}
    if isinstance(entry, Comment):
        payload = conversations.comment(entry)
        return payload | {"event": "commented", "actor": payload["user"]}
    return conversations.event(repo, entry)


def _issue(call: Call, repo: Repo, number: int) -> Issue:
    call.need("read", "issues", "pull_requests")
    return found(repo.issues.get(number))


def _body(call: Call) -> str:
    return required_text("IssueComment", call.body, "body", COMMENT_CHARACTERS)


def _updated_since(call: Call, comments: Iterable[Comment]) -> list[Comment]:
    since = call.since()
    return [comment for comment in comments if comment.updated_at >= since]


def _ordered(items: Iterable[Dated], sort: str, direction: str) -> list[Dated]:
    return sorted(
        items,
        key=lambda item: (item.updated_at if sort == "updated" else item.created_at, item.id),
        reverse=direction == "desc",
    )


ROUTES = (
    Route("GET", f"{REPO}/pulls", list_pulls, "pull_requests"),
    Route("GET", f"{REPO}/pulls/<int:number>", get_pull, "pull_requests"),
    Route("GET", f"{REPO}/pulls/<int:number>/files", list_pull_files, "pull_requests"),
    Route("GET", f"{REPO}/pulls/<int:number>/commits", list_pull_commits, "pull_requests"),
    Route("GET", f"{REPO}/issues/<int:number>", get_issue),
    Route("GET", f"{REPO}/issues/<int:number>/comments", list_comments),
    Route("POST", f"{REPO}/issues/<int:number>/comments", create_comment),
    Route("GET", f"{REPO}/issues/<int:number>/events", list_events),
    Route("GET", f"{REPO}/issues/<int:number>/timeline", list_timeline),
    Route("GET", f"{REPO}/issues/comments", list_repo_comments),
    Route("GET", f"{REPO}/issues/comments/<int:comment_id>", get_comment),
    Route("PATCH", f"{REPO}/issues/comments/<int:comment_id>", update_comment),
    Route("POST", f"{REPO}/issues/comments/<int:comment_id>/reactions", create_reaction),
)
