"""Writes what GitHub is behind on, most important first. What is left over, the next tick asks for again."""

from bellpull.messages import Tell
from bellpull.runs.commit import Commit
from bellpull.runs.request import Request
from bellpull.services import Services
from bellpull.telemetry import about, contained

from .desk import Desk
from .posts import post_checks, post_comments
from .statuses import publish


def report(services: Services, message: Tell) -> None:
    # A message that kept failing would hold up the whole repository, and the table has all that it says.
    with contained("Reporting"):
        desk = Desk(services, message.repo)
        if desk.is_open:
            found = (services.store.get(Request, key) for key in message.requests)
            requests = _statuses(desk, [request for request in found if request], message.commits)
            requests.sort(key=lambda request: (not request.concluded, request.rank))
            for post in (post_comments, post_checks):
                for index, request in enumerate(requests):
                    with about(request.id), contained("Posting"):
                        requests[index] = post(desk, request) if desk.is_open else request


def _statuses(desk: Desk, requests: list[Request], shas: tuple[str, ...]) -> list[Request]:
    behind = [request for request in requests if request.told != request.progress]
    all_shas = dict.fromkeys([*shas, *(request.sha for request in behind)])
    commits = [desk.store.load(Commit(repo=desk.repo, sha=sha)) for sha in all_shas]
    handed_over = set()
    for commit in sorted(commits, key=lambda commit: not commit.may_be_green):
        cause = next((request.id for request in behind if request.sha == commit.sha), commit.sha)
        with about(cause), contained("Publishing a status"):
            if desk.is_open:
                publish(desk, commit)
                handed_over.add(commit.sha)

    def mark_told(request: Request) -> Request:
        """The commit now shows this progress, or is itself unfinished until it does."""
        if request.sha not in handed_over or request not in behind:
            return request
        return desk.store.update(request, lambda latest: latest.but(told=request.progress))

    return list(map(mark_told, requests))
