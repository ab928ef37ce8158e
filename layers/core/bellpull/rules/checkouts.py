"""Which commits a build tested, going by the Git data that Jenkins keeps for each of its checkouts.

A shared library leaves the same kind of data as the job's own checkout, and only its address differs. A
mirror's host and a fork's owner can be anything, so a repository is known by the last part of its address.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

#: The Git plugin's name for a commit that was asked for by its SHA.
_BY_SHA = "detached"


@dataclass(frozen=True)
class Checkout:
    """One checkout that a build made."""

    remote_urls: tuple[str, ...]
    #: The commit that the job chose. If the job then merged it with its base, this is not the merge.
    commit: str
    #: The refs by which the commit was known.
    refs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wanted:
    """What a run asked Jenkins to test."""

    sha: str
    #: The names or addresses of the repository, and of the pull request's fork.
    repositories: tuple[str, ...]
    #: This is None for a merge group.
    pull: int | None = None


def merges_to_look_up(checkouts: Sequence[Checkout], wanted: Wanted) -> set[str]:
    """Returns the commits that claim to be GitHub's merge of the pull request, if the result needs them."""
    if wanted.sha in tested_commits(checkouts, wanted, parents={}):
        return set()
    return {checkout.commit for checkout in checkouts if _has_pull_ref(checkout, wanted, "merge")}


def tested_commits(
    checkouts: Sequence[Checkout], wanted: Wanted, parents: Mapping[str, Sequence[str]]
) -> tuple[str, ...]:
    """Returns the repository's commits that the build tested. A merge stands for the head that it merged.

    `parents` holds what GitHub says of the commits that `merges_to_look_up` returned.
    """
    tested = [_head_of(checkout, wanted, parents) for checkout in _own(checkouts, wanted)]
    # Any other checkout may be a library, or a mirror by another name. It never counts against the build, and
    # it counts for the build only if the job asked it for this very commit or pull request.
    for checkout in checkouts:
        was_asked_for = _BY_SHA in checkout.refs or _has_pull_ref(checkout, wanted, "head|merge")
        if was_asked_for and _head_of(checkout, wanted, parents) == wanted.sha:
            tested.append(wanted.sha)
    return tuple(dict.fromkeys(tested))


def _own(checkouts: Sequence[Checkout], wanted: Wanted) -> list[Checkout]:
    """Returns the checkouts that are of the repository, or of a fork or mirror that is named like it."""
    own_names = set(map(_short_name, wanted.repositories))

    def is_own(url: str) -> bool:
        # Jenkins records an address before it expands the build's parameters in it.
        return _short_name(url) in own_names or "$" in _short_name(url)

    return [checkout for checkout in checkouts if any(map(is_own, checkout.remote_urls))]


def _short_name(url: str) -> str:
    """Returns `engine` for `git@example.com:acme/Engine.git`, and for any other form of that address."""
    path = url.strip().casefold().rstrip("/").removesuffix(".git").rstrip("/")
    return re.split("[/:]", path)[-1]


def _head_of(checkout: Checkout, wanted: Wanted, parents: Mapping[str, Sequence[str]]) -> str:
    """GitHub's merge of a pull request has the base as its first parent, and the head as its second."""
    merged = parents.get(checkout.commit, ())
    if _has_pull_ref(checkout, wanted, "merge") and len(merged) == 2:
        return merged[1]
    return checkout.commit


def _has_pull_ref(checkout: Checkout, wanted: Wanted, endings: str) -> bool:
    """GitHub's `refs/pull/12/merge` is commonly fetched as `origin/pr/12/merge`."""
    if wanted.pull is None:
        return False
    return any(re.fullmatch(rf"(.+/)?(pr|pull)/{wanted.pull}/({endings})", ref) for ref in checkout.refs)
