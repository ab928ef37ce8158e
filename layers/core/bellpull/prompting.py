"""Prompts the reporter. Cheap to repeat, since it reads the table and not the message."""

from collections import defaultdict
from collections.abc import Iterable

from bellpull.messages import RepoRef, Tell
from bellpull.runs.commit import Commit
from bellpull.runs.record import is_due
from bellpull.runs.request import Request
from bellpull.services import Services

_RECORDS_PER_MESSAGE = 100


def tell(services: Services, records: Iterable[Request | Commit]) -> None:
    """Prompts the reporter for those of the records that GitHub is behind on."""
    now = services.clock()
    requests: dict[RepoRef, list[Request]] = defaultdict(list)
    commits: dict[RepoRef, list[str]] = defaultdict(list)
    for one in records:
        if isinstance(one, Request) and one.needs_telling(now):
            requests[one.repo].append(one)
        elif isinstance(one, Commit) and one.stale and is_due(one.retry, now):
            commits[one.repo].append(one.sha)
    for repo in dict.fromkeys([*requests, *commits]):
        keys = [request.key for request in sorted(requests[repo], key=_urgency)]
        for start in range(0, max(len(keys), len(commits[repo])), _RECORDS_PER_MESSAGE):
            some = slice(start, start + _RECORDS_PER_MESSAGE)
            message = Tell(repo=repo, requests=tuple(keys[some]), commits=tuple(commits[repo][some]))
            services.queues.send("reports", message)


def _urgency(request: Request) -> tuple[bool, bool, float]:
    return request.told == request.progress, not request.concluded, request.received_at
