"""Finds the pull requests that were opened, pushed to, labelled, retargeted or closed without a webhook."""

from bellpull.github import models
from bellpull.messages import PullChanged, RepoRef
from bellpull.records.observations import Pull
from bellpull.records.subject import Subject
from bellpull.telemetry import log_and_continue

from .search import OVERLAP_SECONDS, PageAddress, Search


def read_page(search: Search) -> bool:
    """Enqueues the changes on the next page of pull requests, and returns whether there is another page.

    The newest come first, and an update only moves the others to later pages. Going on from a saved page
    number therefore skips none.
    """
    repo, progress = search.repo, search.record.progress("pulls")
    since = max(progress.cursor - OVERLAP_SECONDS, search.record.since)
    page = progress.bookmark.page if progress.bookmark else 1
    listing = search.pulls_newest_first(search.etag(progress), page)
    if listing.unchanged:
        return False

    if any(pull.base.repo and pull.base.repo.private for pull in listing.page):
        # This shows sooner than `visibility` would that a repository is no longer public.
        search.update_record(lambda latest: latest.replace(public_until=0))
    unrecorded_times = []
    stackable = _stackable(listing.page)
    for pull in (listed.to_observation(search.now) for listed in listing.page):
        is_updated = pull.updated_at >= since
        if not is_updated and pull.number not in stackable:
            continue
        search.check_time()
        subject = _load_subject(search, repo, pull)
        if not subject:
            unrecorded_times.append(pull.updated_at)
            continue
        is_on_record = subject.version > 0
        if (is_updated or is_on_record) and _needs_dispatching(search, pull, subject):
            search.enqueue(_as_event(search, repo, pull, subject))
            unrecorded_times.append(pull.updated_at)

    has_more = listing.more and all(listed.updated_at.timestamp() >= since for listed in listing.page)
    next_page = PageAddress(since, page + 1) if has_more else None
    search.save_page("pulls", listing, unrecorded_times, next_page)
    return has_more


def _stackable(pulls: tuple[models.PullRequest, ...]) -> set[int]:
    """Returns the numbers of the open pull requests that are in a stack, or against another's branch.

    Their base can change while `updated_at` does not.
    """
    branches = {pull.head.ref for pull in pulls if pull.head.repo == pull.base.repo}
    return {
        pull.number for pull in pulls if pull.state == "open" and (pull.stack or pull.base.ref in branches)
    }


def _load_subject(search: Search, repo: RepoRef, pull: Pull) -> Subject | None:
    """Returns None if the record cannot be read, which must not keep the search from the others."""
    with log_and_continue("Reading a pull request's record"):
        return search.services.store.load(Subject(repo_id=repo.id, name=f"pull/{pull.number}"))
    return None


def _needs_dispatching(search: Search, pull: Pull, subject: Subject) -> bool:
    """Returns whether an automatic run is due, or the pull request has changed since it was recorded."""
    if search.settings.auto_run and subject.awaits_auto_run:
        return True
    labels = search.settings.starting_labels
    if subject.awaits_label_run(labels):
        return True
    if not pull.open and not subject.version:
        return False  # It was closed before Bellpull had anything to do with it.
    has_changed = not subject.agrees_with(pull) or not labels.isdisjoint(subject.changed_labels(pull))
    return pull.updated_at >= subject.updated_at and has_changed


def _as_event(search: Search, repo: RepoRef, pull: Pull, subject: Subject) -> PullChanged:
    is_new = not subject.version and pull.created_at >= search.record.since
    return PullChanged(
        repo=repo,
        at=pull.updated_at,
        pull=pull.number,
        action="opened" if is_new else "noticed",
        head=pull.head,
        base=pull.base,
        delivery=f"{pull.number}-{search.now:.0f}",
    )
