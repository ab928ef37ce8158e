"""Opens, updates and completes a request's check runs."""

from functools import cached_property
from typing import Any

from bellpull.records.commit import Commit
from bellpull.records.posts import CheckKind, PostId, has_lapsed, must_wait, need_of, pending_posts
from bellpull.records.request import Post, Request
from bellpull.records.run import Run
from bellpull.replies.checks import check_for

from .context import ReportContext
from .write_once import GitHubIds, Write, write_once


def post_checks(reporting: ReportContext, request: Request) -> Request:
    """Makes the pending writes to the request's check runs, and returns the request as last saved."""
    pipelines = {post.pipeline for post in pending_posts(request) if isinstance(post.kind, CheckKind)}
    for run in request.runs:
        if reporting.may_call_github and run.pipeline in pipelines:
            request = _CheckRun(reporting, request, run).post()
    return request


class _CheckRun:
    """One run's check run. It is opened and later completed, or created complete if the run has ended."""

    def __init__(self, reporting: ReportContext, request: Request, run: Run) -> None:
        self._reporting = reporting
        self._request = request
        self._run = run
        self._has_ended = run.phase == "ended"
        self._opening = PostId(CheckKind.OPENING, run.pipeline)
        self._update = PostId(CheckKind.UPDATE, run.pipeline)
        self._completion = PostId(CheckKind.COMPLETION, run.pipeline)
        self._opening_need = need_of(request, self._opening)
        #: GitHub's id for the check run, if this object created it.
        self._created_id: int | None = None

    def post(self) -> Request:
        request, dropped = self._request, Post(state="dropped")
        if request.post(self._opening.name).state == "due" and self._should_be_left_out():
            return self._save(request, {self._opening.name: dropped, self._completion.name: dropped})

        opening = Write(self._opening, self._opening_need, send=self._create, find=self._find)
        request = write_once(self._reporting, request, opening)
        opened = request.post(self._opening.name)
        request = self._name_failures_so_far(request)
        if not self._has_ended or must_wait(self._completion, pending_posts(request)):
            return request
        if not opened.id:  # There is no check run to complete.
            return self._save(request, {self._completion.name: dropped})
        if opened.id == self._created_id:  # It was created complete just now.
            return self._save(request, {self._completion.name: opened})

        need = need_of(request, self._completion)
        completion = Write(self._completion, need, send=self._rewrite, find=None)
        return write_once(self._reporting, request, completion)

    def _name_failures_so_far(self, request: Request) -> Request:
        # The request may have been saved in a newer state than the one that the fields show.
        if self._update not in pending_posts(request) or request.run(self._run.pipeline) != self._run:
            return request
        if self._created_id:  # It was opened with the failures just now.
            return self._save(request, {self._update.name: request.post(self._opening.name)})
        # An update with no response is never taken as found, so its lease is waited out. Otherwise it
        # might land on top of the completion.
        update = Write(self._update, need_of(request, self._update), send=self._rewrite, find=lambda _: None)
        return write_once(self._reporting, request, update)

    def _should_be_left_out(self) -> bool:
        lapsed = has_lapsed(self._request, self._opening, self._reporting.clock())
        if lapsed and not self._reporting.budget.affords(self._opening_need):
            return True
        return self._would_hide_a_newer_run()

    def _would_hide_a_newer_run(self) -> bool:
        """GitHub shows the check run that was created last, so a late one would hide a newer run's."""
        request = self._request
        if not self._has_ended or request.partial:
            return False
        commit = self._reporting.store.load(Commit(repo=request.repo, sha=request.sha))
        if request.compact and self._run.has_ended_badly:
            # This write conflicts with a newer run's claim, so that run either is seen here or sees the note.
            commit = self._reporting.store.update(commit, self._with_failure_noted)
        return self._has_newer_claim(commit)

    def _has_newer_claim(self, commit: Commit) -> bool:
        request = self._request
        return any(
            claim.rank > request.rank
            for claim in commit.claims
            if claim.subject == request.subject and claim.pipeline == self._run.pipeline
        )

    def _with_failure_noted(self, commit: Commit) -> Commit:
        if self._has_newer_claim(commit):
            return commit
        noted = {self._run.plan.context.lower(): self._fields["external_id"]}
        return commit.replace(failed_checks=commit.failed_checks | noted)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        load = self._reporting.load_report if self._has_ended else self._reporting.load_early_report
        return check_for(self._request, self._run, load(self._request, self._run), self._reporting.settings)

    def _create(self, request: Request) -> GitHubIds:
        self._created_id = self._overwrite_failure() or self._reporting.github.create_check(self._fields)
        return GitHubIds(self._created_id)

    def _overwrite_failure(self) -> int | None:
        """Puts a compact pass in the check run of the failure that it mends, and returns that one's id."""
        if not self._request.compact or self._run.progress != "passed":
            return None
        github = self._reporting.github
        store, context = self._reporting.store, self._run.plan.context.lower()
        commit = store.load(Commit(repo=self._request.repo, sha=self._request.sha))
        failure = commit.failed_checks.get(context)
        check_id = github.find_check(self._fields | {"external_id": failure}) if failure else None
        if check_id:
            github.update_check(check_id, self._fields)
            store.update(commit, lambda latest: latest.without_failed_check(context))
        return check_id

    def _find(self, request: Request) -> GitHubIds | None:
        check_id = self._reporting.github.find_check(self._fields)
        return GitHubIds(check_id) if check_id else None

    def _rewrite(self, request: Request) -> GitHubIds:
        check_id = request.post(self._opening.name).id
        assert check_id
        # A late update must not be able to reopen a check run, so only a completion sends the status.
        fields = {key: value for key, value in self._fields.items() if self._has_ended or key != "status"}
        self._reporting.github.update_check(check_id, fields)
        return GitHubIds(check_id)

    def _save(self, request: Request, posts: dict[str, Post]) -> Request:
        return self._reporting.store.update(request, lambda latest: latest.with_posts(posts))
