"""What Bellpull needs of GitHub, and why. `setup` asks for just this, and `doctor` checks it."""

from collections.abc import Iterable
from typing import NamedTuple

from bellpull.config import Repo


class NeededPermission(NamedTuple):
    """The level at which one permission is needed, and what for."""

    level: str
    purpose: str


_PERMISSIONS = {
    "metadata": NeededPermission("read", "read who has access"),
    "pull_requests": NeededPermission("write", "read pull requests and answer on them"),
    "issues": NeededPermission("read", "receive comments"),
    "statuses": NeededPermission("write", "set the required status"),
    "checks": NeededPermission("write", "post check runs"),
    "contents": NeededPermission("read", "compare commits"),
    "merge_queues": NeededPermission("read", "hear from the merge queue"),
}
#: Each event, and what is lost without it.
EVENTS = {
    "issue_comment": "commands",
    "pull_request": "pushes",
    "pull_request_review": "prompt answers to commands in reviews",
    "check_run": "a check's buttons",
    "check_suite": "re-running all checks",
    "merge_group": "the merge queue",
}


def teams(repos: Iterable[Repo]) -> list[str]:
    """Returns every team that an access rule names, be it a command's rule or a flag's."""
    names: set[str] = set()
    for repo in repos:
        flag_rules = [flag.access for flag in repo.flags.values()]
        for rule in (*repo.access.values(), *flag_rules):
            if rule:
                names.update(rule.teams)
    return sorted(names)


def permissions(repos: Iterable[Repo]) -> dict[str, NeededPermission]:
    """Returns the permissions that an App needs for these repositories, by GitHub's names."""
    members = {"members": NeededPermission("read", "read the teams that the access rules name")}
    return _PERMISSIONS | (members if teams(repos) else {})
