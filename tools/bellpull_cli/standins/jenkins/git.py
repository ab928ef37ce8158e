"""The Git plugin's `BuildData`, of which a build has one for each repository that it checked out.

`lastBuiltRevision` is what the workspace held, so it is the merge commit if the job merged. The commit that
was chosen before the merge shows only as `marked`, in the entries of `buildsByBranchName`.

That map starts as a copy from the nearest earlier build that has the same remote, and a checkout overwrites
only its own branch names. **An entry describes this build only if its `buildNumber` is this build's.**

- A plain checkout writes one entry, in which `marked` equals `revision`. Its name is `detached` if the job
  asked for a SHA.
- `PreBuildMerge` ("merge before build") writes the same entry twice: under the head's name, and under the
  target's, such as `origin/main`. So the entry named after the base has the head as its `marked`.
- `MergeWithGitSCMExtension` (a multibranch merge job) writes one entry, under the name of the job.

A merge that fast-forwards leaves `revision` equal to `marked`. Shared libraries are loaded first, so their
data comes before the job's own.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bellpull_cli.standins.jenkins.tree import Bean, record

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.builds import Build

Remotes = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Checkout:
    number: int
    marked: str
    revision: str
    branch: str
    #: `PreBuildMerge` merged the marked commit into this branch.
    target: str | None = None


@dataclass(slots=True)
class GitData:
    """A build's `git`. A test may set `branch` and `merge_target` before it gives the build a revision."""

    remote_urls: Remotes
    #: The checked-out commit goes by this name.
    branch: str = "detached"
    #: `PreBuildMerge` merges into this branch. It is None for a multibranch job, which merges the other way.
    merge_target: str | None = "origin/main"
    merged_head: str | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    inherited: dict[Remotes, dict[str, Checkout]] = field(default_factory=dict)


def made_up_sha(*seed: object) -> str:
    return hashlib.sha1(repr(seed).encode()).hexdigest()


def _checkouts(build: Build) -> dict[Remotes, Checkout]:
    git = build.git
    checkouts: dict[Remotes, Checkout] = {
        (url,): Checkout(build.number, sha, sha, "main") for url, sha in git.libraries.items()
    }
    if build.revision:
        target = git.merge_target if git.merged_head else None
        marked = git.merged_head or build.revision
        checkouts[git.remote_urls] = Checkout(build.number, marked, build.revision, git.branch, target)
    return checkouts


def _by_branch_name(build: Build, remotes: Remotes) -> dict[str, Checkout]:
    checkout = _checkouts(build)[remotes]
    own = {name: checkout for name in (checkout.branch, checkout.target) if name}
    return build.git.inherited.get(remotes, {}) | own


def inherit_entries(build: Build) -> None:
    """Copies `buildsByBranchName` from earlier builds, for each repository that is new to this build."""
    for remotes in _checkouts(build).keys() - build.git.inherited.keys():
        earlier = (other for other in build.job.newest_first() if other.number < build.number)
        source = next((other for other in earlier if remotes in _checkouts(other)), None)
        build.git.inherited[remotes] = _by_branch_name(source, remotes) if source else {}


def _revision(sha: str, branch: str, branch_sha: str) -> Bean:
    return record(None, SHA1=sha, branch=[record(None, SHA1=branch_sha, name=branch)])


def _built_revision(checkout: Checkout) -> Bean:
    if checkout.target:
        return _revision(checkout.revision, checkout.target, made_up_sha(checkout.target))
    return _revision(checkout.revision, checkout.branch, checkout.marked)


def _entry(checkout: Checkout) -> Bean:
    return record(
        "hudson.plugins.git.util.Build",
        buildNumber=checkout.number,
        buildResult=None,
        marked=_revision(checkout.marked, checkout.branch, checkout.marked),
        revision=_built_revision(checkout),
    )


def build_data(build: Build) -> Iterator[Bean]:
    for remotes, checkout in _checkouts(build).items():
        entries = _by_branch_name(build, remotes)
        yield record(
            "hudson.plugins.git.util.BuildData",
            buildsByBranchName={name: _entry(entry) for name, entry in entries.items()},
            lastBuiltRevision=_built_revision(checkout),
            remoteUrls=remotes,
            scmName="",
        )
