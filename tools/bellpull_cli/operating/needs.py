"""What Bellpull needs of GitHub, and why. `setup` asks for just this, and `doctor` checks it."""

from collections.abc import Iterable
from typing import NamedTuple

from bellpull.config import Repo


class Need(NamedTuple):
    level: str
    purpose: str


_PERMISSIONS = {
    "metadata": Need("read", "read who has access"),
    "pull_requests": Need("write", "read pull requests and answer on them"),
    "issues": Need("read", "receive comments"),
    "statuses": Need("write", "set the required status"),
    "checks": Need("write", "post check runs"),
    "contents": Need("read", "compare commits"),
    "merge_queues": Need("read", "hear from the merge queue"),
}
#: Each event, and what is lost without it.
EVENTS = {
    "issue_comment": "commands",
    "pull_request": "pushes",
    "check_run": "a check's buttons",
    "check_suite": "re-running all checks",
    "merge_group": "the merge queue",
}


def teams(repos: Iterable[Repo]) -> list[str]:
    rules = (
        rule
        for repo in repos
        for rule in (*repo.access.values(), *(one.access for one in repo.flags.values()))
    )
    return sorted({team for rule in rules if rule for team in rule.teams})


def permissions(repos: Iterable[Repo]) -> dict[str, Need]:
    members = {"members": Need("read", "read the teams that the access rules name")}
    return _PERMISSIONS | (members if teams(repos) else {})
