"""Lists the repositories of one owner that the App or the token reaches."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from bellpull.github import models
from bellpull.github.api import GitHub
from bellpull.http import Response
from bellpull.registry import wildcard_over

#: A token's listing has the repositories of other owners too.
_MAX_PAGES = 30

SideBySide = Callable[[Iterable[Callable[[], None]]], None]


class Reachable(NamedTuple):
    #: In the order of their ids.
    repos: list[models.Repo]
    #: This is false if GitHub has more pages than were read.
    complete: bool


def reachable_repos(github: GitHub, wildcard: str, side_by_side: SideBySide) -> Reachable:
    """Leaves out those in which Bellpull could not write: the archived, and those that a token only reads."""
    pages: dict[int, Response] = {}
    path = "/installation/repositories" if github.is_app else "/user/repos"

    def read(number: int) -> None:
        pages[number] = github.call(wildcard, "GET", path, params={"per_page": 100, "page": number})

    read(1)
    # A page of a hundred repositories is slow to come, so they are not read one after another.
    while len(pages) < (last := min(_last_known_page(pages), _MAX_PAGES)):
        side_by_side([partial(read, number) for number in range(len(pages) + 1, last + 1)])
    by_id = {
        repo.id: repo
        for response in pages.values()
        for repo in _writable(response, github.is_app)
        if wildcard_over(repo.full_name) == wildcard and not repo.archived
    }
    return Reachable([by_id[id] for id in sorted(by_id)], complete=_last_known_page(pages) == len(pages))


def _last_known_page(pages: dict[int, Response]) -> int:
    links = pages[len(pages)].links
    if "next" not in links:
        return len(pages)
    numbers = parse_qs(urlsplit(links.get("last", links["next"])["url"]).query).get("page", [])
    return max([len(pages) + 1, *(int(number) for number in numbers if number.isdigit())])


def _writable(response: Response, is_app: bool) -> list[models.Repo]:
    if is_app:
        return response.parsed(models.InstallationRepos).repositories
    return [repo for repo in response.parsed(models.Page[models.Repo]).root if repo.permissions.get("push")]
