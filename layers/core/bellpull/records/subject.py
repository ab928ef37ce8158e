"""What is known of one pull request or merge group. Its size does not grow with its history."""

from collections.abc import Collection, Sequence
from typing import Literal, Self

from bellpull.messages import Key, PullChanged
from bellpull.records.base import HOUR, Rank, Record
from bellpull.records.observations import Pull
from bellpull.records.request import Request
from bellpull.records.run import Cancel, FullRunResult, Run
from bellpull.value import Value

#: This stands in place of a pipeline's name where a command covers them all.
ALL_PIPELINES = "*"
#: How long an unreadable request stays live: the sum of the default `wait_hours` and `timeout_hours`.
_UNREADABLE_LIVE_SECONDS = 72 * HOUR


class CancelMarker(Value):
    """What a kill or a superseding request leaves behind, to cancel an older run that turns up late."""

    #: The rank of that request, and the head at the time.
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
    """A subject's head commit, with what is known of when it became the head and who made it so.

    A comment names no commit, so these times decide whether its author can have seen this one. The pusher
    decides whether it may run automatically. All the times are by GitHub's clock.
    """

    sha: str = ""
    #: The commit is known to have been the head from this time on.
    since: float = 0
    #: The commit replaced another head no later than this. It is 0 if no change is known.
    changed_at: float = 0
    #: Push events from before this time are out of date, and are ignored.
    floor: float = 0
    #: Who answers for the commit being the head, or None if no webhook has told.
    pusher: str | None = None

    def after(self, pull: Pull, event: PullChanged | None) -> "Head":
        """Returns the head after a fresh read of the pull request, which `event` may have prompted.

        Only the read says which commit is the head, since webhooks come late, twice and out of order. Only
        a webhook says exactly when it was pushed and by whom. Without one, the times are the most cautious
        that the read allows.
        """
        head = self._after_read(pull)
        if event and event.action in ("opened", "synchronize") and event.actor:
            return head._after_push(pull, event)
        return head

    def _after_read(self, pull: Pull) -> "Head":
        if pull.head == self.sha:
            return self
        return Head(
            sha=pull.head,
            since=pull.read_at,
            changed_at=pull.updated_at if self.sha else 0,
            # The new head was pushed after the one that it replaces.
            floor=max(self.floor, self.changed_at),
        )

    def _after_push(self, pull: Pull, push: PullChanged) -> "Head":
        """Takes in the webhook of a push, or of the opening of the pull request."""
        if push.at < self.floor:
            return self
        if push.head == pull.head:
            # Whoever opens a pull request from another's fork does not control what is in it.
            pusher = pull.head_owner if push.action == "opened" and pull.in_fork else push.actor
            changed_at = push.at if push.action == "synchronize" else self.changed_at
            return Head(sha=pull.head, since=push.at, changed_at=changed_at, floor=push.at, pusher=pusher)
        if push.at > self.since:
            # Another commit was the head in between, so this one was pushed back by someone as yet unknown.
            return Head(sha=pull.head, since=pull.read_at, changed_at=pull.updated_at, floor=push.at)
        # The push was of an earlier head, and any push before it is older still.
        return self.replace(floor=push.at)


class Subject(Record):
    """A pull request or a merge group: its state on GitHub, and pointers to the requests that matter."""

    repo_id: int
    #: `pull/NUMBER`, or `group/SHA` for a merge group.
    name: str
    open: bool = True
    #: The subject is a merge group whose commit has been merged.
    merged: bool = False
    draft: bool = False
    head: Head = Head()
    base: str = ""
    #: The base branch changed no later than this. It is 0 if no change is known.
    base_changed_at: float = 0
    #: GitHub's `updated_at` in the last read, by which a stale read is recognised.
    updated_at: float = 0
    #: Where this head's automatic run stands. `unknown`: nothing has called for one. `due`: one is wanted.
    #: `held`: it was not started, on what was known then. `done`: it started, or a command took its place.
    auto: Literal["unknown", "due", "held", "done"] = "unknown"
    #: The pipelines that a command has named for this head, which its automatic run must leave alone.
    commanded: tuple[str, ...] = ()
    #: The labels in lower case, or None if they have not been read.
    labels: tuple[str, ...] | None = None
    #: Those of them that are new, and whose automatic run has yet to be decided.
    added_labels: tuple[str, ...] = ()

    #: The ids of the live requests, which are those with a run that may not have ended.
    live: tuple[str, ...] = ()
    #: The live requests whose records cannot be read, each with the time at which that was noticed.
    unreadable: dict[str, float] = {}
    #: The newest cancel marker for each pipeline, and for `ALL_PIPELINES`.
    marks: dict[str, CancelMarker] = {}
    #: For each pipeline, the rank and the id of the newest request that ran it.
    newest: dict[str, tuple[Rank, str]] = {}
    #: The newest result of a full run, keyed by the pipeline and the base branch with a space between them.
    results: dict[str, FullRunResult] = {}
    grant: Grant | None = None

    @property
    def key(self) -> Key:
        return f"{self.repo_id}/{self.name}", "subject"

    @property
    def awaits_auto_run(self) -> bool:
        return self.auto == "due" and self.open and not self.draft

    def awaits_label_run(self, starting_labels: Collection[str]) -> bool:
        """Returns whether one of these labels, which can start a run, has just been added."""
        return self.open and not self.draft and any(label in starting_labels for label in self.added_labels)

    def agrees_with(self, pull: Pull) -> bool:
        """Returns whether a read shows the head, the base and the state that are on record."""
        known = (self.head.sha, self.base, self.open, self.draft)
        return known == (pull.head, pull.base, pull.open, pull.draft)

    def changed_labels(self, pull: Pull) -> set[str]:
        """Returns the labels that a read shows to have been added or removed, if any read came before it."""
        if self.labels is None:
            return set()
        return {label.lower() for label in pull.labels}.symmetric_difference(self.labels)

    def refreshed(self, pull: Pull, event: PullChanged | None) -> Self:
        """Returns the subject after a fresh read of its pull request, which `event` may have prompted.

        What has changed is found by comparing the read with the record, so a lost webhook loses no change.
        The event adds only what a read cannot tell: when a change was made, by whom, and whether a pull
        request that has no record yet was just opened or pushed to.
        """
        needs_new_run = self._needs_new_run(pull)
        # On the first read everything looks new, although a mere comment may have prompted it.
        is_first_read = not self.head.sha
        # A held head is judged again, since its webhook may name the pusher who was unknown before.
        is_undecided = self.auto in ("unknown", "held")
        is_due = (needs_new_run and not is_first_read) or (is_undecided and _calls_for_run(event, pull))
        return self._with_labels(pull, event).replace(
            open=pull.open,
            draft=pull.draft,
            head=self.head.after(pull, event),
            base=pull.base,
            base_changed_at=self._base_changed_at(pull, event),
            updated_at=pull.updated_at,
            auto="due" if is_due else self.auto,
            commanded=() if needs_new_run else self.commanded,
        )

    def _with_labels(self, pull: Pull, event: PullChanged | None) -> Self:
        if pull.updated_at < self.updated_at:
            return self  # A label that a stale read lacks would seem to be added again by the next one.
        labels = {label.lower() for label in pull.labels}
        if self.labels is not None:
            added = labels.difference(self.labels).union(self.added_labels)
        elif event and event.action == "labeled" and event.label:
            added = {event.label.lower()}
        else:
            added = set()
        return self.replace(labels=tuple(sorted(labels)), added_labels=tuple(sorted(added & labels)))

    def _needs_new_run(self, pull: Pull) -> bool:
        was_pushed = pull.head != self.head.sha
        was_reopened = pull.open and not self.open
        left_draft = self.draft and not pull.draft
        # GitHub opens a pull request first and stacks it afterwards, which outdates its first run.
        was_stacked = pull.stacked and pull.base != self.base
        return was_pushed or was_reopened or left_draft or was_stacked

    def _base_changed_at(self, pull: Pull, event: PullChanged | None) -> float:
        has_new_base = pull.base != self.base
        # The parser passes on an `edited` event only if the base changed, though it may have changed back.
        if event and event.action == "edited":
            return event.at if has_new_base else max(self.base_changed_at, event.at)
        if has_new_base and self.base:
            return pull.updated_at
        return self.base_changed_at

    def with_results_of(self, live: list[Request]) -> Self:
        """Returns the subject with its live requests' results noted, and those that have ended let go."""
        results = dict(self.results)
        for request in live:
            for run in request.runs:
                key = f"{run.pipeline} {request.base}"
                result = _result_of(request, run)
                if result and (key not in results or results[key].rank <= result.rank):
                    results[key] = result
        return self.replace(results=results, live=tuple(request.id for request in live if _is_live(request)))

    def with_unreadable(self, ids: Sequence[str], now: float) -> Self:
        """Returns the subject with these unreadable requests kept live until their builds must have ended.

        Such a request may also be a newer failure, so the results from before it was noticed are forgotten.
        """
        has_new = any(request_id not in self.unreadable for request_id in ids)
        noticed_at = {request_id: self.unreadable.get(request_id, now) for request_id in ids}
        recent = {
            request_id: at for request_id, at in noticed_at.items() if now < at + _UNREADABLE_LIVE_SECONDS
        }
        results = {} if has_new else self.results
        return self.replace(results=results, unreadable=recent, live=(*recent, *self.live))

    def with_live_request(self, request: Request) -> Self:
        """Returns the subject with a newly accepted request noted, unless none of its runs needs a build."""
        pipelines = [run.pipeline for run in request.runs if run.ids]
        if not pipelines:
            return self
        newest = dict(self.newest)
        for pipeline in pipelines:
            newest_rank, _ = newest.get(pipeline, (request.rank, request.id))
            if newest_rank <= request.rank:
                newest[pipeline] = (request.rank, request.id)
        return self.replace(newest=newest, live=(*self.live, request.id))

    def with_cancel_marker(self, pipelines: list[str], mark: CancelMarker) -> Self:
        """Returns the subject with the marker set for each of these pipelines that has no newer one."""
        markers = dict(self.marks)
        for pipeline in pipelines:
            if pipeline not in markers or markers[pipeline].rank <= mark.rank:
                markers[pipeline] = mark
        return self.replace(marks=markers)

    def cancel_for(self, pipeline: str, rank: Rank) -> Cancel | None:
        """Returns why a run of this rank is cancelled on arrival, or None if no newer request cancels it."""
        for marker in (self.marks.get(pipeline), self.marks.get(ALL_PIPELINES)):
            if marker and rank < marker.rank:
                return marker.cancel
        return None


def _calls_for_run(event: PullChanged | None, pull: Pull) -> bool:
    """Returns whether a webhook says that the present head was opened, pushed, reopened or made ready."""
    if not event or event.head != pull.head:
        return False
    return event.action in ("opened", "synchronize", "reopened", "ready_for_review")


def _result_of(request: Request, run: Run) -> FullRunResult | None:
    """Returns None unless the run is a full one that has passed or failed."""
    outcome = run.outcome
    if request.partial or not outcome or outcome.kind not in ("passed", "failed"):
        return None
    return FullRunResult(
        rank=request.rank,
        number=request.number or 0,
        sha=request.sha,
        passed=outcome.kind == "passed",
        url=run.build.url if run.build else request.link,
        at=outcome.at,
        seconds=run.build_seconds,
    )


def _is_live(request: Request) -> bool:
    return any(run.phase != "ended" or run.may_still_run for run in request.runs)
