"""Pull requests, what people do to them, and the merge queue."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .git import Commit, Files, commits_between, replay
from .issues import Issue
from .payloads import commits, conversations

if TYPE_CHECKING:
    from .diffs import Change
    from .repos import Repo

MERGE_QUEUE = "github-merge-queue[bot]"


class Pull(Issue):
    """Where a method takes `by`, that is who acts; it defaults to the author."""

    is_pull = True

    def __init__(
        self,
        repo: Repo,
        author: str,
        title: str,
        body: str,
        base: str,
        head: str,
        fork_owner: str | None,
        draft: bool,
    ) -> None:
        super().__init__(repo, author, title, body)
        self.base = base
        # GitHub refreshes this when the pull request changes, not when the base branch moves.
        self.base_sha = repo.tip(base).sha
        self.head = head
        self.head_ref = f"topic-{self.number}"
        self.head_log = [(self.created_at, head)]
        self.fork_owner = fork_owner
        self.fork_deleted = False
        self.draft = draft
        #: Its stack, from the bottom up, or empty. All the members share this list.
        self.stack: list[Pull] = []
        self._branch = repo.history[head]
        self._before: Pull | None = None
        self._stale_reads = 0

    @property
    def commits(self) -> list[Commit]:
        return commits_between(self.repo.history[self.base_sha], self.repo.history[self.head])

    @property
    def changes(self) -> list[Change]:
        return self.repo.history.changes(self.repo.history[self.base_sha], self.repo.history[self.head])

    def push(self, files: Files | None = None, by: str | None = None, date: int | None = None) -> str:
        """Adds a commit. Its `date` is the committer's to forge."""
        with self.world.locked():
            edits = self.repo.some_edit(self.head_ref) if files is None else files
            commit = self.repo.commit(self._branch, edits, "Address review", by or self.author, date)
            return self._move_branch(commit, by, forced=False)

    def force_push(self, sha: str, by: str | None = None) -> str:
        with self.world.locked():
            return self._move_branch(self.repo.history[sha], by, forced=True)

    def reword(self) -> str:
        with self.world.locked():
            old = self._branch
            edits = {**dict.fromkeys(old.parent.files if old.parent else ()), **old.files}
            commit = self.repo.commit(old.parent or old, edits, f"{old.message}, reworded", self.author)
            return self.force_push(commit.sha)

    def rebase(self) -> str:
        """Squashes the changes onto the base's newest commit. A conflict is a `ValueError`."""
        with self.world.locked():
            onto = self.repo.tip(self.base)
            commit = self.repo.commit(onto, replay(self._branch, onto), self.title, self.author)
            return self.force_push(commit.sha)

    def retarget(self, base: str, by: str | None = None) -> None:
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        with self._change("edited", by, changes=changes):
            self.base, self.base_sha = base, self.repo.tip(base).sha
            self._record("base_ref_changed", by or self.author)

    def open_above(self, author: str, files: Files | None = None) -> Pull:
        """Opens a pull request against this one's branch. That alone makes no stack."""
        with self.world.locked():
            self.repo.branches[self.head_ref] = self._branch
            return self.repo.open_pull(author, base=self.head_ref, files=files)

    def stack_on(self, below: Pull, by: str | None = None) -> None:
        """GitHub does not promise that this changes `updated_at`, so here it does not."""
        if self.base != below.head_ref:
            raise ValueError(f"{self} is not against the branch of {below}")
        with self.world.locked():
            stack = below.stack
            joining = [self] if stack else [below, self]
            stack += joining
            self.stack = stack
            for pull in joining:
                pull.announce("stacked", by, stack=conversations.stack(pull))

    def unstack(self) -> None:
        """Dissolves the whole stack. GitHub has no webhook for it."""
        with self.world.locked():
            for pull in self.stack:
                pull.stack = []

    def edit_title(self, title: str, by: str | None = None) -> None:
        with self._change("edited", by, changes={"title": {"from": self.title}}):
            self._record("renamed", by or self.author, rename={"from": self.title, "to": title})
            self.title = title

    def close(self, by: str | None = None) -> None:
        with self._change("closed", by):
            self.state, self.closed_at = "closed", self.world.now()
            self._record("closed", by or self.author)

    def reopen(self, by: str | None = None) -> None:
        with self._change("reopened", by):
            self.state, self.closed_at = "open", None
            self._record("reopened", by or self.author)
            if self.head != self._branch.sha:
                self._follow_branch()

    def ready(self, by: str | None = None) -> None:
        with self._change("ready_for_review", by):
            self.draft = False
            self._record("ready_for_review", by or self.author)

    def label(self, name: str, by: str | None = None) -> None:
        label = conversations.label(self.repo, name)
        with self._change("labeled", by, label=label):
            self.labels = tuple(dict.fromkeys((*self.labels, name)))
            self._record("labeled", by or self.author, label={"name": name, "color": label["color"]})

    def unlabel(self, name: str, by: str | None = None) -> None:
        label = conversations.label(self.repo, name)
        with self._change("unlabeled", by, label=label):
            self.labels = tuple(other for other in self.labels if other != name)
            self._record("unlabeled", by or self.author, label={"name": name, "color": label["color"]})

    def lock(self, by: str | None = None) -> None:
        with self._change("locked", by):
            self.locked = True
            self._record("locked", by or self.author, lock_reason=None)

    def delete_fork(self) -> None:
        """`head.repo` is null from now on. The base repository gets no webhook for it."""
        if self.fork_owner is None:
            raise ValueError(f"{self} does not come from a fork")
        with self._change(None, None):
            self.fork_deleted = True

    def enqueue(self, by: str | None = None) -> MergeGroup:
        with self.world.locked():
            base = self.repo.tip(self.base)
            edits = replay(self.repo.history[self.head], base)
            commit = self.repo.commit(base, edits, f"{self.title} (#{self.number})", MERGE_QUEUE)
            group = MergeGroup(self, commit.sha, self.base, base.sha)
            with self._change("enqueued", by):
                self._record("added_to_merge_queue", by or self.author)
            group.announce("checks_requested", by or self.author)
            return group

    def serve_stale(self, times: int = 1) -> None:
        """The next reads of this pull request alone show it before its last change, comments aside."""
        with self.world.locked():
            self._stale_reads = times

    def read(self) -> Pull:
        """What the API shows, which can lag."""
        if self._stale_reads <= 0:
            return self
        self._stale_reads -= 1
        return self._before or self

    def announce(self, action: str, by: str | None = None, **more: object) -> None:
        self.repo.announce(
            "pull_request",
            by or self.author,
            action=action,
            number=self.number,
            pull_request=conversations.pull(self),
            **more,
        )

    @contextmanager
    def _change(self, action: str | None, by: str | None, **more: object) -> Iterator[None]:
        with self.world.locked():
            self._before = None  # Or the copies would form a chain.
            self._before = copy.copy(self)
            yield
            self.updated_at = self.world.now()
            if action:
                self.announce(action, by, **more)

    def _move_branch(self, commit: Commit, by: str | None, forced: bool) -> str:
        self._branch = commit
        # A closed pull request stops following its branch until it is reopened.
        if self.state == "open" and commit.sha != self.head:
            with self._change("synchronize", by, before=self.head, after=commit.sha):
                self._follow_branch()
                if forced:
                    self._record("head_ref_force_pushed", by or self.author, commit.sha)
        return commit.sha

    def _follow_branch(self) -> None:
        self.head, self.base_sha = self._branch.sha, self.repo.tip(self.base).sha
        self.head_log.append((self.world.now(), self.head))


@dataclass(frozen=True)
class MergeGroup:
    pull: Pull
    head: str
    base: str
    base_sha: str

    @property
    def head_ref(self) -> str:
        return f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.pull.number}-{self.base_sha}"

    def destroy(self, reason: str = "dequeued") -> None:
        """`merged`, `invalidated` or `dequeued`. The pull request and the base stay as they are."""
        with self.pull.world.locked():
            self.announce("destroyed", MERGE_QUEUE, reason=reason)

    def announce(self, action: str, sender: str, **more: object) -> None:
        group = commits.merge_group(self)
        self.pull.repo.announce("merge_group", sender, action=action, merge_group=group, **more)
