"""One repository's recent runs, filtered and a page at a time."""

from bellpull.aws.listing import ListedRequest
from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request, Result, request_key
from bellpull.value import Value
from bellpull.views.base import RunRow, run_row
from bellpull.views.paging import PAGE_ROWS, Page, take_page


class RunFilter(Value):
    """With no filter at all, the runs that are under way are left out, for they have a list of their own."""

    pull: int | None = None
    by: str | None = None
    result: Result | None = None

    def may_match(self, entry: ListedRequest) -> bool:
        return entry.result is None or self._accepts(entry.actor or "", entry.result)

    def matches(self, request: Request) -> bool:
        return self._accepts(request.trigger.actor or "", request.result)

    def _accepts(self, actor: str, result: str) -> bool:
        if self == RunFilter():
            return result != "running"
        return self.result in (None, result) and (self.by is None or self.by.lower() == actor.lower())


def recent_runs(store: Store, repo: RepoRef, wanted: RunFilter, before: int | None = None) -> Page[RunRow]:
    """Returns the numbered commands below the number `before`, the highest first."""
    if wanted.pull is None:
        entries = store.listed_by_number(repo.id, before)
        page = take_page(store, entries, lambda entry: entry.number, wanted.may_match, wanted.matches)
    else:
        page = _page_of_pull(store, repo, wanted, before)
    return Page([run_row(request) for request in page.rows], page.before)


def _page_of_pull(store: Store, repo: RepoRef, wanted: RunFilter, before: int | None) -> Page[Request]:
    """A pull request's commands are stored together, so even an old one's are found at once."""
    partition, prefix = request_key(repo.id, f"pull/{wanted.pull}", "")
    requests = {
        request.number: request
        for request in store.partition(Request, partition, between=(prefix, f"{prefix}~"))
        if request.number and (before is None or request.number < before) and wanted.matches(request)
    }
    numbers = sorted(requests, reverse=True)
    shown = numbers[:PAGE_ROWS]
    return Page([requests[number] for number in shown], before=shown[-1] if shown != numbers else None)
