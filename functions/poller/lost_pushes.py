"""Finds the pull requests that were opened, pushed to, retargeted or closed with no webhook to tell."""

from bellpull.github import models
from bellpull.messages import PullChanged, RepoRef
from bellpull.records.observations import Pull
from bellpull.records.subject import Subject
from bellpull.telemetry import log_and_continue

from .search import OVERLAP, Search


def read_page(search: Search) -> bool:
    """Says whether there is another page. An update moves the others back, so a saved page skips none."""
    repo, progress = search.repo, search.watch.progress("pulls")
    since = max(progress.cursor - OVERLAP, search.watch.since)
    page = progress.bookmark.page if progress.bookmark else 1
    listing = search.github.pulls_newest_first(search.etag(progress), page)
    if listing.unchanged:
        return False

    missing = []
    stackable = _stackable(listing.page)
    for pull in (listed.to_observation(search.now) for listed in listing.page):
        updated = pull.updated_at >= since
        if not updated and pull.number not in stackable:
            continue
        search.check_time()
        known = _known(search, repo, pull)
        if not known:
            missing.append(pull.updated_at)
        elif (updated or known.version) and _has_news(search, pull, known):
            search.enqueue(_as_event(search, repo, pull, known))
            missing.append(pull.updated_at)

    more = listing.more and all(listed.updated_at.timestamp() >= since for listed in listing.page)
    search.save_page("pulls", listing, missing, (since, page + 1) if more else None)
    return more


def _stackable(pulls: tuple[models.PullRequest, ...]) -> set[int]:
    """Those in a stack, or against another's branch. Their base can change while `updated_at` does not."""
    branches = {pull.head.ref for pull in pulls if pull.head.repo == pull.base.repo}
    return {
        pull.number for pull in pulls if pull.state == "open" and (pull.stack or pull.base.ref in branches)
    }


def _known(search: Search, repo: RepoRef, pull: Pull) -> Subject | None:
    """None if the record cannot be read, which must not keep the search from the other pull requests."""
    with log_and_continue("Reading a pull request's record"):
        return search.services.store.load(Subject(repo_id=repo.id, name=f"pull/{pull.number}"))
    return None


def _has_news(search: Search, pull: Pull, known: Subject) -> bool:
    if search.settings.auto_run and known.awaits_auto_run:
        return True
    if not pull.open and not known.version:
        return False
    return pull.updated_at >= known.updated_at and not known.agrees_with(pull)


def _as_event(search: Search, repo: RepoRef, pull: Pull, known: Subject) -> PullChanged:
    new = not known.version and pull.created_at >= search.watch.since
    return PullChanged(
        repo=repo,
        at=pull.updated_at,
        pull=pull.number,
        action="opened" if new else "noticed",
        head=pull.head,
        base=pull.base,
        delivery=f"{pull.number}-{search.now:.0f}",
    )
