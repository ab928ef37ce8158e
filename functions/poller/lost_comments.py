"""Finds the commands that are not on record."""

import re

from bellpull.github import models
from bellpull.http import ServiceError
from bellpull.messages import Commented, RepoRef
from bellpull.records.base import HOUR
from bellpull.records.request import Request, request_key
from bellpull.rules.comments import command_in
from bellpull.telemetry import log_and_continue, logger

from .search import OVERLAP, Search


def read_page(search: Search) -> bool:
    """Says whether there is another page."""
    repo, progress = search.repo, search.watch.progress("comments")
    oldest = max(search.watch.since, search.now - search.services.config.recovery_hours * HOUR)
    if progress.bookmark:
        since, page = progress.bookmark.since, progress.bookmark.page
    else:
        # Rounded, so that the address, and with it the ETag, holds while nothing happens.
        since, page = max(progress.cursor - OVERLAP, search.watch.since - 1, oldest - oldest % (24 * HOUR)), 1
    listing = search.github.comments(since, etag=search.etag(progress), page=page)
    if listing.unchanged:
        return False

    lost, missing = [], []
    for comment in listing.page:
        event = _as_event(comment, repo)
        if not event or event.at < oldest or not command_in(event, search.settings):
            continue
        search.check_time()
        recorded = _is_recorded(search, event)
        if recorded is None:
            missing.append(comment.updated_at.timestamp())
        elif not recorded:
            lost.append((comment, event))
    missing += _enqueue_unedited(search, lost)

    next_page = _next_page(listing.page[-1], since, page) if listing.more and listing.page else None
    search.save_page("comments", listing, missing, next_page)
    return next_page is not None


def _next_page(last: models.Comment, since: float, page: int) -> tuple[float, int]:
    """A deletion moves later comments to earlier pages, so the search goes on by time wherever it can."""
    later = last.created_at.timestamp() - 1
    return (later, 1) if later > since else (since, page + 1)


def _is_recorded(search: Search, event: Commented) -> bool | None:
    """None if the record cannot be read, which must not keep the search from the other comments."""
    key = request_key(event.repo.id, event.subject, event.trigger_id)
    with log_and_continue("Reading a command's record"):
        return search.services.store.get(Request, key) is not None
    return None


def _enqueue_unedited(search: Search, lost: list[tuple[models.Comment, Commented]]) -> list[float]:
    """Returns the update times of those to look for again.

    An edited comment's text may not be what was posted, nor even its author's. `updated_at` also moves
    without an edit, and then only GraphQL can tell. Gitea has none, and gives its comments no node id.
    """
    doubtful = [comment.node_id for comment, _ in lost if comment.node_id and _may_be_edited(comment)]
    unedited = _never_edited(search, doubtful)
    missing = []
    for comment, event in lost:
        if unedited is None and comment.node_id in doubtful:
            missing.append(comment.updated_at.timestamp())
            continue
        if _may_be_edited(comment) and comment.node_id not in (unedited or ()):
            continue
        if search.enqueue(event):
            missing.append(comment.updated_at.timestamp())
    return missing


def _may_be_edited(comment: models.Comment) -> bool:
    return comment.updated_at != comment.created_at


def _never_edited(search: Search, node_ids: list[str]) -> set[str] | None:
    """None if GitHub did not say."""
    if not node_ids:
        return set()
    try:
        return search.github.never_edited(node_ids)
    except ServiceError as error:
        logger.warning("GitHub did not say which comments were edited", extra={"error": str(error)})
        return None


def _as_event(comment: models.Comment, repo: RepoRef) -> Commented | None:
    """None for a comment on a plain issue, or by a deleted account."""
    pull = re.search(r"/pulls?/(\d+)#", comment.html_url)
    if not pull or not comment.user:
        return None
    return Commented(
        repo=repo,
        at=comment.created_at.timestamp(),
        actor=comment.user.login,
        pull=int(pull[1]),
        comment_id=comment.id,
        by_bot=comment.user.type == "Bot",
        body=comment.body,
        url=comment.html_url,
    )
