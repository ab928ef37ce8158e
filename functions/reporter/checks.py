"""A request's check runs."""

from functools import cached_property
from typing import Any

from bellpull.records.commit import Commit
from bellpull.records.request import Post, Request
from bellpull.records.run import Run
from bellpull.records.writes import has_lapsed, need_of
from bellpull.replies.checks import check_for

from .context import ReportContext
from .posts import report_of
from .write_once import Write, write_once


def post_checks(desk: ReportContext, request: Request) -> Request:
    owed = set(request.pending_posts)
    for run in request.runs:
        check = _Check(desk, request, run)
        if desk.is_open and owed & {check.opening, check.ending}:
            request = check.post(request)
    return request


class _Check:
    """One run's check run. It is opened and later completed, or made whole if the run has ended by then."""

    def __init__(self, desk: ReportContext, request: Request, run: Run) -> None:
        self.desk = desk
        self.opening, self.ending = f"check:{run.pipeline}", f"check-end:{run.pipeline}"
        self._request = request
        self._run = run
        self._ended = run.phase == "ended"
        self._need = need_of(request, self.opening)
        self._created_id: int | None = None

    def post(self, request: Request) -> Request:
        if request.post(self.opening).state == "due" and self._is_left_out():
            return self._settle(
                request, {self.opening: Post(state="dropped"), self.ending: Post(state="dropped")}
            )
        request = write_once(self.desk, request, Write(self.opening, self._need, self._create, self._find))
        opened = request.post(self.opening)
        if not self._ended or not opened.settled:
            return request
        if not opened.id:
            return self._settle(request, {self.ending: Post(state="dropped")})
        if opened.id == self._created_id:
            return self._settle(request, {self.ending: opened})
        write = Write(self.ending, need_of(request, self.ending), self._complete, None)
        return write_once(self.desk, request, write)

    def _is_left_out(self) -> bool:
        lapsed = has_lapsed(self._request, self.opening, self.desk.clock())
        return (lapsed and not self.desk.budget.affords(self._need)) or self._is_overtaken()

    def _is_overtaken(self) -> bool:
        """GitHub shows the check run that was created last, so a late one would hide a newer run's."""
        request = self._request
        if not self._ended or request.partial:
            return False
        commit = self.desk.store.load(Commit(repo=request.repo, sha=request.sha))
        return any(
            (claim.subject, claim.pipeline) == (request.subject, self._run.pipeline)
            and claim.rank > request.rank
            for claim in commit.claims
        )

    @cached_property
    def _fields(self) -> dict[str, Any]:
        report = report_of(self.desk, self._request, self._run) if self._ended else None
        return check_for(self._request, self._run, report, self.desk.settings)

    def _create(self, request: Request) -> tuple[int, None]:
        self._created_id = self.desk.github.create_check(self._fields)
        return self._created_id, None

    def _find(self, request: Request) -> tuple[int, None] | None:
        found = self.desk.github.find_check(self._fields)
        return (found, None) if found else None

    def _complete(self, request: Request) -> tuple[int, None]:
        id = request.post(self.opening).id
        assert id
        self.desk.github.update_check(id, self._fields)
        return id, None

    def _settle(self, request: Request, posts: dict[str, Post]) -> Request:
        return self.desk.store.update(request, lambda latest: latest.replace(posts=latest.posts | posts))
