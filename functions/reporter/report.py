"""Writes what GitHub is behind on, most important first. What is left over, the next tick asks for again."""

from bellpull.deadline import Deadline
from bellpull.messages import SyncGitHub
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.records.writes import promised_by
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue

from .checks import post_checks
from .context import ReportContext
from .posts import post_comments
from .statuses import publish

#: A repository's messages are handled one after another. Each gives up its ordinary work this long after it
#: was sent, so this is about the longest that taking back a green can wait behind any number of them.
TURN_SECONDS = 15
#: What is left to a message that comes later than that, and may not be dropped.
LATE_TURN_SECONDS = 2


def report(services: Services, message: SyncGitHub, deadline: Deadline) -> None:
    now = services.clock()
    turn_ends = min(message.sent_at or now, now) + TURN_SECONDS
    if message.expendable and now > turn_ends:
        return
    # A message that kept failing would hold up the whole repository, and the table has all that it says.
    with log_and_continue("Reporting"):
        desk = ReportContext(services, message.repo, max(turn_ends, now + LATE_TURN_SECONDS), deadline)
        requests = _statuses(desk, _read(desk, message), message.commits)
        requests.sort(key=lambda request: (not request.concluded, request.rank))
        for post in (post_comments, post_checks):
            for index, request in enumerate(requests):
                with correlated(request.id), log_and_continue("Posting"):
                    requests[index] = post(desk, request) if desk.is_open else request


def _read(desk: ReportContext, message: SyncGitHub) -> list[Request]:
    requests = []
    for key in message.requests:
        with log_and_continue("Reading a request"):
            if request := desk.store.get(Request, key):
                requests.append(request)
    return requests


def _statuses(desk: ReportContext, requests: list[Request], shas: tuple[str, ...]) -> list[Request]:
    behind = [request for request in requests if request.told != request.progress]
    commits = []
    for sha in dict.fromkeys([*shas, *(request.sha for request in behind)]):
        with log_and_continue("Reading a commit"):
            commits.append(desk.store.load(Commit(repo=desk.repo, sha=sha)))
    handed_over = set()
    for commit in sorted(commits, key=lambda commit: not commit.may_be_green):
        cause = next((request.id for request in behind if request.sha == commit.sha), commit.sha)
        with correlated(cause), log_and_continue("Publishing a status"):
            if desk.has_time(for_a_green=commit.may_be_green):
                publish(desk, commit)
                handed_over.add(commit.sha)
    return [
        _mark_told(desk, request) if request.sha in handed_over or request not in behind else request
        for request in requests
    ]


def _mark_told(desk: ReportContext, request: Request) -> Request:
    """The commit shows this progress, or is itself unfinished until it does."""
    is_new = request.state == "accepted" and not request.budgeted
    if not is_new and request.told == request.progress:
        return request
    marked = desk.store.update(request, lambda latest: latest.replace(told=request.progress, budgeted=True))
    if is_new:
        desk.budget.promise(promised_by(request))
    return marked
