"""Writes what GitHub is behind on, the most important first. The next tick asks again for what is left."""

from bellpull.deadline import Deadline
from bellpull.messages import SyncGitHub
from bellpull.records.commit import Commit
from bellpull.records.posts import essential_writes_of
from bellpull.records.request import Request
from bellpull.services import Services
from bellpull.telemetry import correlated, log_and_continue

from .checks import post_checks
from .context import ReportContext
from .counting import count
from .posts import post_replies
from .statuses import publish

#: A message stops its routine work this long after it was sent. A repository's messages are handled one at
#: a time, so a backlog of any length delays the revoking of an outdated `success` by about this much.
TURN_SECONDS = 15
#: The turn of a message that arrives later than that, and that may not be dropped.
LATE_TURN_SECONDS = 2


def report(services: Services, message: SyncGitHub, deadline: Deadline) -> None:
    """Writes the statuses of the message's records, their replies and their check runs, and counts them."""
    now = services.clock()
    turn_ends = min(message.sent_at or now, now) + TURN_SECONDS
    if message.drop_if_late and now > turn_ends:
        return
    # A message that kept failing would hold up the whole repository, and the table has all that it says.
    with log_and_continue("Reporting"):
        reporting = ReportContext(services, message.repo, max(turn_ends, now + LATE_TURN_SECONDS), deadline)
        requests = _publish_statuses(reporting, _read_requests(reporting, message), message.commits)
        requests.sort(key=lambda request: request.rank)
        concluded = [request for request in requests if request.concluded]
        under_way = [request for request in requests if not request.concluded]
        _make_posts(reporting, concluded + under_way)
        for request in concluded:
            if request.awaits_counting and reporting.has_time():
                with correlated(request.id), log_and_continue("Counting"):
                    count(reporting, request)


def _read_requests(reporting: ReportContext, message: SyncGitHub) -> list[Request]:
    requests = []
    for key in message.requests:
        with log_and_continue("Reading a request"):
            if request := reporting.store.get(Request, key):
                requests.append(request)
    return requests


def _publish_statuses(
    reporting: ReportContext, requests: list[Request], shas: tuple[str, ...]
) -> list[Request]:
    """Publishes the named commits and those of requests that have moved on. Returns the saved requests."""
    unreported = [request for request in requests if request.has_unreported_progress]
    published_shas = set()
    for commit in _read_commits(reporting, [*shas, *(request.sha for request in unreported)]):
        correlation_id = next((request.id for request in unreported if request.sha == commit.sha), commit.sha)
        with correlated(correlation_id), log_and_continue("Publishing a status"):
            if reporting.has_time(to_take_back_a_green=commit.may_be_green):
                publish(reporting, commit)
                published_shas.add(commit.sha)

    saved = []
    for request in requests:
        is_left_over = request.has_unreported_progress and request.sha not in published_shas
        saved.append(request if is_left_over else _record_as_reported(reporting, request))
    return saved


def _read_commits(reporting: ReportContext, shas: list[str]) -> list[Commit]:
    """Returns each commit once. Those that may have a green to take back come first."""
    commits = []
    for sha in dict.fromkeys(shas):
        with log_and_continue("Reading a commit"):
            commits.append(reporting.store.load(Commit(repo=reporting.repo, sha=sha)))
    maybe_green = [commit for commit in commits if commit.may_be_green]
    not_green = [commit for commit in commits if not commit.may_be_green]
    return maybe_green + not_green


def _record_as_reported(reporting: ReportContext, request: Request) -> Request:
    """Records that the commit shows the request's progress, or is itself unfinished until it does.

    The first time, it also promises the budget the essential writes that the request will need.
    """
    is_new = request.state == "accepted" and not request.budgeted
    if not is_new and not request.has_unreported_progress:
        return request
    saved = reporting.store.update(
        request, lambda latest: latest.replace(told=request.progress, budgeted=True)
    )
    if is_new:
        reporting.budget.promise(essential_writes_of(request))
    return saved


def _make_posts(reporting: ReportContext, requests: list[Request]) -> None:
    """Every request's replies go before any request's check runs."""
    for make_posts in (post_replies, post_checks):
        for index, request in enumerate(requests):
            with correlated(request.id), log_and_continue("Posting"):
                if reporting.may_call_github:
                    requests[index] = make_posts(reporting, request)
