"""Finds the reviews whose body holds a command and that are not on record.

GitHub cannot list a repository's reviews, but a review updates its pull request. So this follows the listing
of pull requests, and asks GraphQL for the reviews of those that were updated. It keeps its own progress in
that listing, so that the search for pushes goes on while GraphQL fails.
"""

from bellpull.github import models
from bellpull.messages import Commented, RepoRef
from bellpull.telemetry import logger

from .search import OVERLAP_SECONDS, PageAddress, Search

#: A pull request that was updated this lately is looked at again. GraphQL may not show its review yet, and
#: another review within the same second would leave the listing's ETag as it is.
_SETTLING_SECONDS = 10
#: Anyone may review, and a flood on one pull request must not keep the search from the others.
_MAX_PAGES_OF_REVIEWS = 10


def read_page(search: Search) -> bool:
    """Enqueues the lost reviews of the next page of pull requests, and returns whether there is another."""
    progress = search.record.progress("reviews")
    oldest_wanted = max(search.oldest_command, search.record.reviews_since)
    since = max(progress.cursor - OVERLAP_SECONDS, oldest_wanted)
    page = progress.bookmark.page if progress.bookmark else 1
    listing = search.pulls_newest_first(search.etag(progress), page)
    if listing.unchanged:
        return False

    updated = [pull for pull in listing.page if pull.updated_at.timestamp() >= since]
    # Gitea has no GraphQL, and gives its pull requests no node id.
    by_node_id = {pull.node_id: pull for pull in updated if pull.node_id}
    unrecorded_times = []
    search.check_time()
    for node_id, newest in search.github.reviews(list(by_node_id)).items():
        pull = by_node_id[node_id]
        updated_at = pull.updated_at.timestamp()
        reviews = _reviews_since(search, node_id, newest, oldest_wanted)
        check_again = _enqueue_lost(search, pull.number, reviews)
        if check_again or updated_at > listing.read_at - _SETTLING_SECONDS:
            unrecorded_times.append(updated_at)

    has_more = listing.more and len(updated) == len(listing.page)
    search.save_page("reviews", listing, unrecorded_times, PageAddress(since, page + 1) if has_more else None)
    return has_more


def _reviews_since(search: Search, node_id: str, newest: models.Reviews, since: float) -> list[models.Review]:
    """Returns a pull request's reviews since a time, oldest first, given the newest page of them."""
    pages = [newest]
    while (before := pages[-1].earlier) and any(review.at >= since for review in pages[-1].nodes):
        if len(pages) == _MAX_PAGES_OF_REVIEWS:
            logger.warning("Too many reviews to search", extra={"pull": node_id})
            break
        search.check_time()
        pages.append(search.github.reviews([node_id], before).get(node_id, models.Reviews()))
    reviews = (review for page in reversed(pages) for review in page.nodes if review.at >= since)
    return sorted(reviews, key=lambda review: review.at)


def _enqueue_lost(search: Search, pull: int, reviews: list[models.Review]) -> bool:
    """Enqueues the commands that are not on record, and returns whether any is to be checked again."""
    check_again = False
    for review in reviews:
        event = _as_event(review, search.repo, pull)
        # An edited review's text may not be what was submitted, nor even its author's.
        if not event or review.was_edited or not search.is_for_bellpull(event):
            continue
        search.check_time()
        is_recorded = search.is_recorded(event)
        if is_recorded is None or (not is_recorded and search.enqueue(event)):
            check_again = True
    return check_again


def _as_event(review: models.Review, repo: RepoRef, pull: int) -> Commented | None:
    """Returns None for a review by a deleted account."""
    if not review.author:
        return None
    return Commented(
        repo=repo,
        at=review.at,
        actor=review.author.rest_login,
        pull=pull,
        comment_id=review.id,
        by_bot=review.author.is_bot,
        body=review.body,
        url=review.url,
        reviewed_commit=review.commit.oid if review.commit else None,
        node_id=review.node_id,
    )
