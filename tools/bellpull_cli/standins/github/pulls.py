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
from .reviews import Review, ReviewState

if TYPE_CHECKING:
    from .diffs import Change
    from .repos import Repo

MERGE_QUEUE = "github-merge-queue[bot]"


class Pull(Issue):
    """A pull request. A method's `by` names who acts, and defaults to the author."""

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
        #: This lists the pull request's stack from the bottom up, if it has one. All members share the list.
        self.stack: list[Pull] = []
        self.reviews: list[Review] = []
        self._branch = repo.history[head]
        self._before_last_change: Pull | None = None
        self._stale_reads = 0

    @property
    def node_id(self) -> str:
        return f"PR_{self.id}"

    @property
    def commits(self) -> list[Commit]:
        return commits_between(self.repo.history[self.base_sha], self.repo.history[self.head])

    @property
    def changes(self) -> list[Change]:
        return self.repo.history.changes(self.repo.history[self.base_sha], self.repo.history[self.head])

    def push(self, files: Files | None = None, by: str | None = None, date: int | None = None) -> str:
        """Adds a commit, and returns its SHA. A committer can claim any `date`."""
        with self.world.locked():
            edits = self.repo.some_edit(self.head_ref) if files is None else files
            commit = self.repo.commit(self._branch, edits, "Address review", by or self.author, date)
            return self._move_branch(commit, by, forced=False)

    def force_push(self, sha: str, by: str | None = None) -> str:
        with self.world.locked():
            return self._move_branch(self.repo.history[sha], by, forced=True)

    def reword(self) -> str:
        """Force-pushes the head commit with a new message and the same tree."""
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

    def merge_ref(self) -> str:
        """Makes the commit that `refs/pull/N/merge` points to, and returns its SHA. It outlives a push."""
        with self.world.locked():
            history = self.repo.history
            return history.merge(self.repo.tip(self.base), self._branch, self.author, self.world.now()).sha

    def retarget(self, base: str, by: str | None = None) -> None:
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        with self._change("edited", by, changes=changes):
            self.base, self.base_sha = base, self.repo.tip(base).sha
            self._add_to_timeline("base_ref_changed", by or self.author)

    def open_above(self, author: str, files: Files | None = None) -> Pull:
        """Opens a pull request against this one's branch. That alone makes no stack."""
        with self.world.locked():
            self.repo.branches[self.head_ref] = self._branch
            return self.repo.open_pull(author, base=self.head_ref, files=files)

    def stack_on(self, below: Pull, by: str | None = None) -> None:
        """Joins the stack of `below`. It leaves `updated_at` alone, as GitHub does not promise to move it."""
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
            self._add_to_timeline("renamed", by or self.author, rename={"from": self.title, "to": title})
            self.title = title

    def close(self, by: str | None = None) -> None:
        with self._change("closed", by):
            self.state, self.closed_at = "closed", self.world.now()
            self._add_to_timeline("closed", by or self.author)

    def reopen(self, by: str | None = None) -> None:
        with self._change("reopened", by):
            self.state, self.closed_at = "open", None
            self._add_to_timeline("reopened", by or self.author)
            if self.head != self._branch.sha:
                self._follow_branch()

    def ready(self, by: str | None = None) -> None:
        with self._change("ready_for_review", by):
            self.draft = False
            self._add_to_timeline("ready_for_review", by or self.author)

    def label(self, name: str, by: str | None = None) -> None:
        label = conversations.label(self.repo, name)
        with self._change("labeled", by, label=label):
            self.labels = tuple(dict.fromkeys((*self.labels, name)))
            self._add_to_timeline("labeled", by or self.author, label={"name": name, "color": label["color"]})

    def unlabel(self, name: str, by: str | None = None) -> None:
        label = conversations.label(self.repo, name)
        with self._change("unlabeled", by, label=label):
            self.labels = tuple(other for other in self.labels if other != name)
            self._add_to_timeline(
                "unlabeled", by or self.author, label={"name": name, "color": label["color"]}
            )

    def review(
        self, login: str, body: str = "", commit: str | None = None, state: ReviewState = "commented"
    ) -> Review:
        """Submits a review of `commit`. One that names none is filed under the head of the moment."""
        with self.world.locked():
            world = self.world
            review = Review(
                world.next_review_id(), self, login, body, commit or self.head, state, world.now()
            )
            self.reviews.append(review)
            self.updated_at = review.submitted_at
            self._announce_review("submitted", review)
            return review

    def edit_review(self, review: Review, body: str, by: str | None = None) -> None:
        """Changes the body. `by` defaults to the reviewer, but anyone with write access may do it."""
        with self.world.locked():
            review.editor = by or review.author
            before, review.body = review.body, body
            self.updated_at = review.edited_at = self.world.now()
            self._announce_review("edited", review, changes={"body": {"from": before}})

    def dismiss_review(self, review: Review) -> None:
        with self.world.locked():
            review.state, self.updated_at = "dismissed", self.world.now()
            self._announce_review("dismissed", review)

    def lock(self, by: str | None = None) -> None:
        with self._change("locked", by):
            self.locked = True
            self._add_to_timeline("locked", by or self.author, lock_reason=None)

    def delete_fork(self) -> None:
        """Deletes the fork, which makes `head.repo` null. The base repository gets no webhook for it."""
        if self.fork_owner is None:
            raise ValueError(f"{self} does not come from a fork")
        with self._change(None, None):
            self.fork_deleted = True

    def enqueue(self, by: str | None = None) -> MergeGroup:
        """Adds the pull request to the merge queue."""
        with self.world.locked():
            base = self.repo.tip(self.base)
            edits = replay(self.repo.history[self.head], base)
            commit = self.repo.commit(base, edits, f"{self.title} (#{self.number})", MERGE_QUEUE)
            group = MergeGroup(self, commit.sha, self.base, base.sha)
            self.repo.branches[group.branch] = commit
            with self._change("enqueued", by):
                self._add_to_timeline("added_to_merge_queue", by or self.author)
            group.announce("checks_requested", by or self.author)
            return group

    def serve_stale(self, times: int = 1) -> None:
        """Makes the next reads show the pull request as it was before its last change.

        Listings and comments are not affected.
        """
        with self.world.locked():
            self._stale_reads = times

    def read(self) -> Pull:
        """Returns the pull request as the API shows it, which is out of date after `serve_stale`."""
        if self._stale_reads <= 0:
            return self
        self._stale_reads -= 1
        return self._before_last_change or self

    def announce(self, action: str, by: str | None = None, **more: object) -> None:
        """Sends a `pull_request` webhook."""
        self.repo.announce(
            "pull_request",
            by or self.author,
            action=action,
            number=self.number,
            pull_request=conversations.pull(self),
            **more,
        )

    def _announce_review(self, action: str, review: Review, **more: object) -> None:
        payloads = {"review": conversations.review(review), "pull_request": conversations.listed_pull(self)}
        self.repo.announce("pull_request_review", review.author, action=action, **payloads, **more)

    @contextmanager
    def _change(self, action: str | None, by: str | None, **more: object) -> Iterator[None]:
        """Wraps a change. It keeps the old state for stale reads, moves `updated_at` and sends a webhook."""
        with self.world.locked():
            self._before_last_change = None  # Otherwise each copy would keep all the earlier ones alive.
            self._before_last_change = copy.copy(self)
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
                    self._add_to_timeline("head_ref_force_pushed", by or self.author, commit.sha)
        return commit.sha

    def _follow_branch(self) -> None:
        self.head, self.base_sha = self._branch.sha, self.repo.tip(self.base).sha
        self.head_log.append((self.world.now(), self.head))


@dataclass(frozen=True)
class MergeGroup:
    """The temporary commit that the merge queue makes to test a pull request."""

    pull: Pull
    head: str
    base: str
    base_sha: str

    @property
    def branch(self) -> str:
        """Returns the name of the branch that holds the commit until the group is destroyed."""
        return f"gh-readonly-queue/{self.base}/pr-{self.pull.number}-{self.base_sha}"

    @property
    def head_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def destroy(self, reason: str = "dequeued") -> None:
        """Ends the group as `merged`, `invalidated` or `dequeued`. The pull request and base stay put."""
        with self.pull.world.locked():
            repo = self.pull.repo
            if repo.branches.get(self.branch) is repo.history[self.head]:
                del repo.branches[self.branch]
            self.announce("destroyed", MERGE_QUEUE, reason=reason)

    def announce(self, action: str, sender: str, **more: object) -> None:
        group = commits.merge_group(self)
        self.pull.repo.announce("merge_group", sender, action=action, merge_group=group, **more)
