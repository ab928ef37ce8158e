"""Finds the comments that hold a command and are not on record."""

import re
from typing import NamedTuple

from bellpull.github import models
from bellpull.http import ServiceError
from bellpull.messages import Commented, RepoRef
from bellpull.records.base import HOUR
from bellpull.records.recovery_cursor import ListingProgress
from bellpull.telemetry import logger

from .search import OVERLAP_SECONDS, PageAddress, Search

_DAY = 24 * HOUR


class _LostCommand(NamedTuple):
    comment: models.Comment
    event: Commented


def read_page(search: Search) -> bool:
    """Enqueues the lost commands on the next page of comments, and returns whether there is another page."""
    repo, progress = search.repo, search.record.progress("comments")
    oldest_wanted = search.oldest_command
    page = _page_to_read(search, progress, oldest_wanted)
    listing = search.github.comments(page.since, etag=search.etag(progress), page=page.number)
    if listing.unchanged:
        return False

    lost, unrecorded_times = [], []
    for comment in listing.page:
        event = _as_event(comment, repo)
        if not event or event.at < oldest_wanted or not search.is_for_bellpull(event):
            continue
        search.check_time()
        is_recorded = search.is_recorded(event)
        if is_recorded is None:
            unrecorded_times.append(comment.updated_at.timestamp())
        elif not is_recorded:
            lost.append(_LostCommand(comment, event))
    unrecorded_times += _enqueue_unedited(search, lost)

    next_page = _page_after(page, listing.page[-1]) if listing.more and listing.page else None
    search.save_page("comments", listing, unrecorded_times, next_page)
    return next_page is not None


def _page_to_read(search: Search, progress: ListingProgress, oldest_wanted: float) -> PageAddress:
    if progress.bookmark:
        return PageAddress(progress.bookmark.since, progress.bookmark.page)
    # The time is rounded, so that the URL, and with it the ETag, stays the same while nothing happens.
    start_of_day = oldest_wanted - oldest_wanted % _DAY
    since = max(progress.cursor - OVERLAP_SECONDS, search.record.since - 1, start_of_day)
    return PageAddress(since, number=1)


def _page_after(page: PageAddress, last_comment: models.Comment) -> PageAddress:
    """A deletion moves later comments to earlier pages, so the search goes on by time wherever it can."""
    since = last_comment.created_at.timestamp() - 1
    if since > page.since:
        return PageAddress(since, number=1)
    return PageAddress(page.since, page.number + 1)


def _enqueue_unedited(search: Search, lost: list[_LostCommand]) -> list[float]:
    """Enqueues the comments that were never edited. Returns the update times of those to check again.

    An edited comment's text may not be what was posted, nor even its author's. `updated_at` also moves
    without an edit, and then only GraphQL can tell. Gitea has none, and gives its comments no node id.
    """
    doubtful = [comment.node_id for comment, _ in lost if comment.node_id and _may_be_edited(comment)]
    never_edited = _never_edited(search, doubtful)
    unrecorded_times = []
    for comment, event in lost:
        if never_edited is None and comment.node_id in doubtful:
            check_again = True
        elif _may_be_edited(comment) and comment.node_id not in (never_edited or ()):
            check_again = False
        else:
            check_again = search.enqueue(event)
        if check_again:
            unrecorded_times.append(comment.updated_at.timestamp())
    return unrecorded_times


def _may_be_edited(comment: models.Comment) -> bool:
    return comment.updated_at != comment.created_at


def _never_edited(search: Search, node_ids: list[str]) -> set[str] | None:
    """Returns the node ids of the comments that were never edited, or None if GitHub did not say."""
    if not node_ids:
        return set()
    try:
        return search.github.never_edited(node_ids)
    except ServiceError as error:
        logger.warning("GitHub did not say which comments were edited", extra={"error": str(error)})
        return None


def _as_event(comment: models.Comment, repo: RepoRef) -> Commented | None:
    """Returns None for a comment on a plain issue, or for one by a deleted account."""
    pull_number = re.search(r"/pulls?/(\d+)#", comment.html_url)
    if not pull_number or not comment.user:
        return None
    return Commented(
        repo=repo,
        at=comment.created_at.timestamp(),
        actor=comment.user.login,
        pull=int(pull_number[1]),
        comment_id=comment.id,
        by_bot=comment.user.type == "Bot",
        body=comment.body,
        url=comment.html_url,
    )
