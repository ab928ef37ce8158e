"""Writes the difference between a commit's computed statuses and what has been published."""

from contextlib import suppress
from typing import get_args

from bellpull.aws.store import MAX_TRIES, Conflict
from bellpull.engine.queries import status_candidates_by_context
from bellpull.github import PermanentlyRejected, UnknownCommit
from bellpull.http import OutcomeUnknown, ServiceError, Unavailable
from bellpull.records.base import LATE_ARRIVAL_SECONDS, Retry
from bellpull.records.commit import Commit, PublishedStatus, RejectionReason, Status
from bellpull.records.observations import Pull
from bellpull.records.writes import OPTIONAL_WAIT, WriteNeed, WritePriority
from bellpull.replies.statuses import status_for
from bellpull.rules.status import StatusCandidate, deciding_candidate
from bellpull.telemetry import logger

from .context import COMMIT_WAIT, ReportContext

#: How often a status in doubt is read back.
READ_BACK = 15
#: After this many contexts have failed, the fault is not theirs, and the rest wait for the retry.
_MOST_FAILURES = 3


def publish(desk: ReportContext, commit: Commit) -> None:
    """Afterwards, the commit's statuses are right, or it is in the index of unfinished work."""
    for _ in range(MAX_TRIES):
        with suppress(Conflict):
            return _Publication(desk, commit).run()
        commit = desk.store.load(commit)
    raise Conflict(commit.key)


def _priority(standing: StatusCandidate, known: PublishedStatus | None) -> WritePriority:
    """How much it matters that the standing's status takes the place of the known one."""
    if known and known.may_be_green and standing.state != "success":
        return "green"
    if standing.state != "pending" or standing.base_changed:
        return "status"
    if standing.run.progress == "held":
        return "untested"
    if not known:
        return "progress"
    if known.status.state != "pending":
        return "correction"
    return "cosmetic" if known.status.gist.startswith(f"{standing.request.id} ") else "progress"


class _Publication:
    def __init__(self, desk: ReportContext, commit: Commit) -> None:
        self.desk = desk
        self.commit = commit
        self._read = commit
        self._pulls: dict[int, Pull] = {}
        self._errors: list[ServiceError] = []
        #: The most important write that found no room in the budget.
        self._held: WriteNeed | None = None
        self._out_of_time = False

    def run(self) -> None:
        for standing in self._most_important_first():
            try:
                self._reconcile(standing)
            except ServiceError as error:
                self.desk.heed(error)
                self._errors.append(error)
            if len(self._errors) == _MOST_FAILURES:
                break
        settled = self._settled()
        if settled != self._read:
            self.desk.store.save(settled)

    def _most_important_first(self) -> list[StatusCandidate]:
        """The standing that decides each context. A context with none is forgotten."""
        by_context = status_candidates_by_context(self.desk.services, self.commit)
        standings = []
        for context in dict.fromkeys(claim.context.lower() for claim in self.commit.claims):
            if standing := deciding_candidate(by_context.get(context, [])):
                standings.append(standing)
            else:
                self._note(context, None)
        order = get_args(WritePriority)
        return sorted(standings, key=lambda one: order.index(_priority(one, self._known(one))))

    def _known(self, standing: StatusCandidate) -> PublishedStatus | None:
        return self.commit.published.get(standing.run.plan.context.lower())

    def _reconcile(self, standing: StatusCandidate) -> None:
        context, status, known = standing.run.plan.context, status_for(standing), self._known(standing)
        if known and known.is_equivalent_to(status) and not known.doubt_until:
            return
        need = WriteNeed("status", _priority(standing, known))
        if not self.desk.has_time(for_a_green=need.priority == "green"):
            self._out_of_time = True
            return
        if self.desk.budget.is_blocked:
            self._held = self._held or need
            return
        if known and known.doubt_until:
            known = self._read_back(context, known, known.doubt_until)
            if known.is_equivalent_to(status):
                return
        if self._held and not self.desk.budget.affords(need):
            return
        if status.state == "success" and self.desk.budget.affords(need):
            self._confirm_base(standing)
        if self.desk.budget.charge(need):
            self._write(context, status, known, need)
        else:
            self._held = self._held or need

    def _settled(self) -> Commit:
        """The commit, with when and why it is to be looked at again."""
        now, commit, held = self.desk.clock(), self.commit.replace(stale=True, held_back=None), self._held
        if self._errors:
            earlier = None if self._read.waits_for else self._read.retry
            retry = self.desk.back_off(earlier, self._errors[-1])
            return commit.replace(retry=retry) if retry else commit.abandoned()
        if self._out_of_time:
            return commit.replace(retry=None)
        in_doubt = any(published.doubt_until for published in commit.published.values())
        # While GitHub takes no calls at all, nothing can be read back either.
        if in_doubt and not self.desk.budget.is_blocked:
            return commit.replace(retry=Retry(since=now, at=now + READ_BACK))
        if not held:
            return commit.replace(stale=in_doubt, retry=None)
        since = self._read.retry.since if self._read.retry and self._read.waits_for == held else now
        if held.optional and not in_doubt and now > since + OPTIONAL_WAIT:
            return commit.replace(stale=False, retry=None)
        return commit.replace(held_back=held.priority, retry=Retry(since=since))

    def _read_back(self, context: str, known: PublishedStatus, doubt_until: float) -> PublishedStatus:
        over = self.desk.clock() > doubt_until
        shown = self.desk.github.shows(self.commit.sha, context, known.status)
        state = "shown" if shown else "refused" if known.state == "refused" else "unknown"
        known = known.replace(state=state, doubt_until=None if over else doubt_until)
        self._note(context, known)
        return known

    def _confirm_base(self, standing: StatusCandidate) -> None:
        """A retarget's webhook may be lost or late. The search for those will bring the record up to date."""
        request = standing.request
        if not request.pull or not request.subject.startswith("pull/"):
            return
        if request.pull not in self._pulls:
            self._pulls[request.pull] = self.desk.github.pull(request.pull)
        pull = self._pulls[request.pull]
        if pull.base != request.base and pull.updated_at >= standing.subject.updated_at:
            raise Unavailable("The base branch has changed, and that is not on record yet")

    def _write(self, context: str, status: Status, known: PublishedStatus | None, need: WriteNeed) -> None:
        self._note(
            context,
            PublishedStatus(
                status=status, state="unknown", doubt_until=self.desk.clock() + LATE_ARRIVAL_SECONDS
            ),
        )
        # Should this invocation die, the sweep must come back whatever the budget says.
        self.commit = self.desk.store.save(self.commit.replace(stale=True, held_back=None))
        # An answer clears the doubt about this write, but not about an earlier one.
        answered = PublishedStatus(
            status=status, state="shown", doubt_until=known.doubt_until if known else None
        )
        try:
            with self.desk.budget.sending(need):
                self.desk.github.set_status(self.commit.sha, context, status)
        except OutcomeUnknown:
            raise
        except ServiceError as error:
            refusal = self._final_refusal(error)
            if not refusal:
                self._note(context, known)
                raise
            logger.error("GitHub will not take the status", extra={"error": str(error)})
            self._note(context, answered.replace(state="refused", refusal=refusal))
        else:
            logger.info("Status written", extra={"sha": self.commit.sha, "state": status.state})
            self.commit = self.commit.replace(missing_since=None)
            self._note(context, answered)

    def _final_refusal(self, error: ServiceError) -> RejectionReason | None:
        """None if the write is worth trying again."""
        if isinstance(error, PermanentlyRejected):
            return error.reason
        if not isinstance(error, UnknownCommit):
            return None
        missing_since = self.commit.missing_since or self.desk.clock()
        self.commit = self.commit.replace(missing_since=missing_since)
        return "unknown-commit" if self.desk.clock() > missing_since + COMMIT_WAIT else None

    def _note(self, context: str, published: PublishedStatus | None) -> None:
        others = {key: one for key, one in self.commit.published.items() if key != context.lower()}
        self.commit = self.commit.replace(
            published=others | ({context.lower(): published} if published else {})
        )
