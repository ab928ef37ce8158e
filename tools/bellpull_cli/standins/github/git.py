"""Commits with real file contents. A repository shares them with its forks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .diffs import Change, Content, blob_sha, diff, merge

Files = Mapping[str, Content | None]


@dataclass(frozen=True, eq=False)
class Commit:
    sha: str
    tree: str
    parent: "Commit | None" = field(repr=False)
    depth: int
    files: Mapping[str, Content] = field(repr=False)
    message: str
    author: str
    date: int
    #: A merge has this second parent. Comparisons follow only the first.
    merged: "Commit | None" = field(default=None, repr=False)

    @property
    def parents(self) -> "list[Commit]":
        return [parent for parent in (self.parent, self.merged) if parent]


def merge_base(one: Commit, other: Commit) -> Commit:
    while one is not other:
        if one.depth < other.depth:
            one, other = other, one
        assert one.parent, "all of a repository's commits have the same root"
        one = one.parent
    return one


def commits_between(base: Commit, head: Commit) -> list[Commit]:
    """Returns the commits that `head` has and `base` lacks, oldest first."""
    fork_point, commits = merge_base(base, head), []
    while head is not fork_point and head.parent:
        commits.append(head)
        head = head.parent
    return commits[::-1]


def replay(head: Commit, onto: Commit) -> Files:
    """Returns the edits that put `head`'s own changes on top of `onto`. A conflict raises `ValueError`."""
    old = merge_base(onto, head).files
    return {
        path: merge(path, old.get(path), onto.files.get(path), head.files.get(path))
        for path in sorted({*old, *head.files})
        if old.get(path) != head.files.get(path)
    }


class History:
    def __init__(self, salt: int) -> None:
        self.commits: dict[str, Commit] = {}
        #: The heads whose comparisons take GitHub too long to generate.
        self.too_slow_to_compare: set[str] = set()
        self._salt = salt
        self._diffs: dict[tuple[Commit, Commit], list[Change]] = {}

    def __getitem__(self, sha: str) -> Commit:
        return self.commits[sha]

    def commit(self, parent: Commit | None, edits: Files, message: str, author: str, date: int) -> Commit:
        edited = {**(parent.files if parent else {}), **edits}
        files = {path: content for path, content in edited.items() if content is not None}
        tree = _sha1([(path, blob_sha(files[path])) for path in sorted(files)])
        sha = _sha1((self._salt, len(self.commits), tree))
        depth = parent.depth + 1 if parent else 0
        self.commits[sha] = Commit(sha, tree, parent, depth, files, message, author, date)
        return self.commits[sha]

    def merge(self, base: Commit, head: Commit, author: str, date: int) -> Commit:
        """Returns a new commit that merges `head` into `base`. A conflict raises `ValueError`."""
        commit = self.commit(base, replay(head, base), f"Merge {head.sha} into {base.sha}", author, date)
        self.commits[commit.sha] = replace(commit, merged=head)
        return self.commits[commit.sha]

    def find(self, sha: str) -> Commit | None:
        """Returns the commit with this full or abbreviated SHA, or None."""
        sha = sha.lower()
        if sha in self.commits or not 7 <= len(sha) < 40:
            return self.commits.get(sha)
        return next((commit for full, commit in self.commits.items() if full.startswith(sha)), None)

    def changes(self, base: Commit, head: Commit) -> list[Change]:
        """Returns the three-dot diff, which goes from the merge base to `head`."""
        fork_point = merge_base(base, head)
        if (fork_point, head) not in self._diffs:
            self._diffs[fork_point, head] = diff(fork_point.files, head.files)
        return self._diffs[fork_point, head]


def _sha1(value: object) -> str:
    return hashlib.sha1(repr(value).encode()).hexdigest()
