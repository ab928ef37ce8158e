"""What is known of one pull request or merge group. Its size does not grow with its history."""

from collections.abc import Sequence
from typing import Literal, Self

from bellpull.messages import Key, PullChanged
from bellpull.records.base import HOUR, Rank, Record
from bellpull.records.observations import Pull
from bellpull.records.request import Request
from bellpull.records.run import Cancel, Result
from bellpull.value import Value

ALL_PIPELINES = "*"
#: The default times for which a run may wait and then build.
_UNREADABLE_FOR = 72 * HOUR


class CancelMarker(Value):
    """Cancels every run that ranks before it, however late that run turns up."""

    rank: Rank
    sha: str
    cancel: Cancel


class Grant(Value):
    """The newest `allow` or `revoke`. A revoked grant has no runs."""

    rank: Rank
    login: str
    runs_left: int = 0
    until: float = 0


class Head(Value):
    sha: str = ""
    #: From this time on, by GitHub's clock, it is known to have been the head.
    since: float = 0
    #: It replaced another head no later than this. 0 if no change is known.
    changed_at: float = 0
    #: Push events before this time are about earlier heads.
    floor: float = 0
    pusher: str | None = None

    def after(self, pull: Pull, event: PullChanged | None) -> "Head":
        head = self
        if pull.head != self.sha:
            changed_at = pull.updated_at if self.sha else 0
            floor = max(self.floor, self.changed_at)
            head = Head(sha=pull.head, since=pull.read_at, changed_at=changed_at, floor=floor)
        if not event or event.action not in ("opened", "synchronize") or not event.actor:
            return head
        if event.at < head.floor:
            return head
        if event.head == pull.head:
            # Whoever opens a pull request from another's fork does not control what is in it.
            pusher = pull.head_owner if event.action == "opened" and pull.in_fork else event.actor
            changed_at = event.at if event.action == "synchronize" else head.changed_at
            return Head(sha=pull.head, since=event.at, changed_at=changed_at, floor=event.at, pusher=pusher)
        if event.at > head.since:
            # It was pushed away and back again since we knew it.
            return Head(sha=pull.head, since=pull.read_at, changed_at=pull.updated_at, floor=event.at)
        return head.replace(floor=event.at)


class Subject(Record):
    repo_id: int
    name: str
    open: bool = True
    #: It is a merge group whose commit has been merged.
    merged: bool = False
    draft: bool = False
    head: Head = Head()
    base: str = ""
    base_changed_at: float = 0
    updated_at: float = 0
    #: Whether this head still wants an automatic run. `held`: it was not trusted, on what was known.
    auto: Literal["unknown", "due", "held", "done"] = "unknown"
    #: The pipelines that a command has named since, which an automatic run must leave alone.
    commanded: tuple[str, ...] = ()

    #: Requests that have a run which may not have ended.
    live: tuple[str, ...] = ()
    #: Those of them whose records cannot be read, each with the time at which that was noticed.
    unreadable: dict[str, float] = {}
    marks: dict[str, CancelMarker] = {}
    #: By pipeline: the newest request that ran it.
    newest: dict[str, tuple[Rank, str]] = {}
    #: By `pipeline base`.
    results: dict[str, Result] = {}
    grant: Grant | None = None

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.name}", "subject"

    @property
    def awaits_auto_run(self) -> bool:
        return self.auto == "due" and self.open and not self.draft

    def agrees_with(self, pull: Pull) -> bool:
        known = (self.head.sha, self.base, self.open, self.draft)
        return known == (pull.head, pull.base, pull.open, pull.draft)

    def refreshed(self, pull: Pull, event: PullChanged | None) -> Self:
        auto = self.auto
        moved = pull.head != self.head.sha or pull.open > self.open or pull.draft < self.draft
        # GitHub opens a pull request first and stacks it afterwards, which outdates its first run.
        moved = moved or (pull.stacked and pull.base != self.base)
        announced = event and event.head == pull.head and event.action not in ("closed", "edited", "noticed")
        if (moved and self.head.sha) or (announced and auto in ("unknown", "held")):
            auto = "due"

        base_changed_at = pull.updated_at if self.base not in ("", pull.base) else self.base_changed_at
        if event and event.action == "edited":
            base_changed_at = event.at if pull.base != self.base else max(base_changed_at, event.at)
        return self.replace(
            open=pull.open,
            draft=pull.draft,
            head=self.head.after(pull, event),
            base=pull.base,
            base_changed_at=base_changed_at,
            updated_at=pull.updated_at,
            auto=auto,
            commanded=() if moved else self.commanded,
        )

    def with_results_of(self, live: list[Request]) -> Self:
        """Notes the results that the live requests have reached, and forgets those that have ended."""
        results = dict(self.results)
        for request in live:
            for run in request.runs:
                outcome, slot = run.outcome, f"{run.pipeline} {request.base}"
                if request.partial or not outcome or outcome.kind not in ("passed", "failed"):
                    continue
                if slot not in results or results[slot].rank <= request.rank:
                    results[slot] = Result(
                        rank=request.rank,
                        number=request.number or 0,
                        sha=request.sha,
                        passed=outcome.kind == "passed",
                        url=run.build.url if run.build else request.link,
                        at=outcome.at,
                    )
        busy = (one for one in live if any(run.phase != "ended" or run.may_still_run for run in one.runs))
        return self.replace(results=results, live=tuple(request.id for request in busy))

    def with_unreadable(self, ids: Sequence[str], now: float) -> Self:
        """An unreadable request stays live until its builds must have ended.

        It may also be a newer failure, so the results from before it was noticed are forgotten.
        """
        results = self.results if self.unreadable.keys() >= set(ids) else {}
        noticed = {id: self.unreadable.get(id, now) for id in ids}
        recent = {id: at for id, at in noticed.items() if now < at + _UNREADABLE_FOR}
        return self.replace(results=results, unreadable=recent, live=(*recent, *self.live))

    def with_live_request(self, request: Request) -> Self:
        started = [run.pipeline for run in request.runs if run.ids]
        newer = [name for name in started if name not in self.newest or self.newest[name][0] <= request.rank]
        newest = self.newest | dict.fromkeys(newer, (request.rank, request.id))
        return self.replace(newest=newest, live=(*self.live, request.id)) if started else self

    def with_cancel_marker(self, pipelines: list[str], mark: CancelMarker) -> Self:
        newer = {
            name: mark for name in pipelines if name not in self.marks or self.marks[name].rank <= mark.rank
        }
        return self.replace(marks=self.marks | newer)

    def cancel_for(self, pipeline: str, rank: Rank) -> Cancel | None:
        marks = (self.marks.get(pipeline), self.marks.get(ALL_PIPELINES))
        return next((mark.cancel for mark in marks if mark and rank < mark.rank), None)
