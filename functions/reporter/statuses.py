"""Writes the difference between a commit's computed statuses and what has been published.

In this module, `context` is always a status context, such as `ci/jenkins`.
"""

from contextlib import suppress

from bellpull.aws.store import MAX_TRIES, Conflict
from bellpull.engine.queries import status_candidates_by_context
from bellpull.github import PermanentlyRejected, UnknownCommit
from bellpull.http import OutcomeUnknown, ServiceError, Unavailable
from bellpull.records.base import LATE_ARRIVAL_SECONDS, Retry
from bellpull.records.commit import Commit, PublishedStatus, RejectionReason, Status
from bellpull.records.observations import Pull
from bellpull.records.writes import OPTIONAL_WAIT_SECONDS, WriteNeed, WritePriority, priority_order
from bellpull.replies.statuses import status_for
from bellpull.rules.status import StatusCandidate, deciding_candidate
from bellpull.telemetry import logger

from .context import COMMIT_WAIT_SECONDS, ReportContext

#: A status that is in doubt is read back from GitHub this often.
READ_BACK_SECONDS = 15
#: Once this many contexts have failed, the fault is not theirs, and the rest wait for the retry.
_MAX_FAILURES = 3


def publish(reporting: ReportContext, commit: Commit) -> None:
    """Leaves the commit either with the right statuses on GitHub, or in the index of unfinished work."""
    for _ in range(MAX_TRIES):
        with suppress(Conflict):
            return _Publication(reporting, commit).run()
        commit = reporting.store.load(commit)
    raise Conflict(commit.key)


def _priority(candidate: StatusCandidate, known: PublishedStatus | None) -> WritePriority:
    """Returns how much it matters that the candidate's status takes the place of the known one."""
    if known and known.may_be_green and candidate.state != "success":
        return "revoke-green"
    if candidate.state != "pending" or candidate.base_changed:
        return "final-status"
    if candidate.run.progress == "held":
        return "untested"
    if not known:
        return "progress"
    if known.status.state != "pending":
        return "correction"
    is_of_same_request = known.status.gist.startswith(f"{candidate.request.id} ")
    return "cosmetic" if is_of_same_request else "progress"


class _Publication:
    """One attempt to publish a commit's statuses. It raises `Conflict` if the record changes meanwhile."""

    def __init__(self, reporting: ReportContext, commit: Commit) -> None:
        self._reporting = reporting
        self._commit = commit
        self._commit_as_read = commit
        self._pulls: dict[int, Pull] = {}
        self._errors: list[ServiceError] = []
        #: The most important write that found no room in the budget.
        self._held_back: WriteNeed | None = None
        self._out_of_time = False

    def run(self) -> None:
        for candidate in self._deciding_candidates():
            try:
                self._reconcile(candidate)
            except ServiceError as error:
                self._reporting.note_failure(error)
                self._errors.append(error)
            if len(self._errors) == _MAX_FAILURES:
                break
        commit = self._with_next_attempt()
        if commit != self._commit_as_read:
            self._reporting.store.save(commit)

    def _deciding_candidates(self) -> list[StatusCandidate]:
        """Returns the candidate that decides each context, the most important write first.

        What was published for a context that has no candidate is forgotten.
        """
        by_context = status_candidates_by_context(self._reporting.services, self._commit)
        candidates = []
        for context in dict.fromkeys(claim.context.lower() for claim in self._commit.claims):
            if candidate := deciding_candidate(by_context.get(context, [])):
                candidates.append(candidate)
            else:
                self._set_published(context, None)
        return sorted(candidates, key=lambda candidate: priority_order(self._need(candidate).priority))

    def _known_status(self, candidate: StatusCandidate) -> PublishedStatus | None:
        return self._commit.published.get(candidate.run.plan.context.lower())

    def _need(self, candidate: StatusCandidate) -> WriteNeed:
        return WriteNeed("status", _priority(candidate, self._known_status(candidate)))

    def _reconcile(self, candidate: StatusCandidate) -> None:
        """Writes the candidate's status, unless GitHub already shows it or the write must wait."""
        budget = self._reporting.budget
        context = candidate.run.plan.context
        status = status_for(candidate)
        known = self._known_status(candidate)
        if known and known.is_equivalent_to(status) and not known.doubt_until:
            return
        need = self._need(candidate)
        if not self._reporting.has_time(to_take_back_a_green=need.priority == "revoke-green"):
            self._out_of_time = True
            return
        if budget.is_blocked:
            self._held_back = self._held_back or need
            return
        if known and known.doubt_until:
            known = self._read_back(context, known, known.doubt_until)
            if known.is_equivalent_to(status):
                return
        if self._held_back and not budget.affords(need):
            return
        # A green that has to wait for room spends no read on the pull request.
        if status.state == "success" and budget.affords(need):
            self._confirm_base(candidate)
        if budget.charge(need):
            self._write(context, status, known, need)
        else:
            self._held_back = self._held_back or need

    def _with_next_attempt(self) -> Commit:
        """Returns the commit, saying whether, when and why the sweep must come back to it."""
        commit = self._commit.replace(stale=True, held_back=None)
        if self._errors:
            return self._backing_off(commit, self._errors[-1])
        if self._out_of_time:
            return commit.replace(retry=None)
        in_doubt = any(published.doubt_until for published in commit.published.values())
        # While GitHub takes no calls at all, nothing can be read back either.
        if in_doubt and not self._reporting.budget.is_blocked:
            now = self._reporting.clock()
            return commit.replace(retry=Retry(since=now, at=now + READ_BACK_SECONDS))
        if self._held_back:
            return self._waiting_for_room(commit, self._held_back, in_doubt)
        return commit.replace(stale=in_doubt, retry=None)

    def _backing_off(self, commit: Commit, error: ServiceError) -> Commit:
        # Time spent waiting for room in the budget does not count as time spent failing.
        earlier = None if self._commit_as_read.held_back_need else self._commit_as_read.retry
        retry = self._reporting.back_off(earlier, error)
        return commit.replace(retry=retry) if retry else commit.abandoned()

    def _waiting_for_room(self, commit: Commit, need: WriteNeed, in_doubt: bool) -> Commit:
        """Returns the commit waiting for the write budget, unless an optional write has waited too long."""
        now, as_read = self._reporting.clock(), self._commit_as_read
        waiting_since = now
        if as_read.retry and as_read.held_back_need == need:
            waiting_since = as_read.retry.since
        has_waited_too_long = need.optional and now > waiting_since + OPTIONAL_WAIT_SECONDS
        if has_waited_too_long and not in_doubt:
            return commit.replace(stale=False, retry=None)
        return commit.replace(held_back=need.priority, retry=Retry(since=waiting_since))

    def _read_back(self, context: str, known: PublishedStatus, doubt_until: float) -> PublishedStatus:
        """Asks GitHub whether it shows a status that is in doubt, and returns what is then known."""
        # The clock is read first, because only a read that began after the doubt can end it.
        if self._reporting.clock() > doubt_until:
            known = known.replace(doubt_until=None)
        if self._reporting.github.shows(self._commit.sha, context, known.status):
            known = known.replace(state="shown")
        elif known.state != "refused":
            known = known.replace(state="unknown")
        self._set_published(context, known)
        return known

    def _confirm_base(self, candidate: StatusCandidate) -> None:
        """Raises `Unavailable` if the pull request has been retargeted and the record does not say so.

        A retarget's webhook may be lost or late. The search for lost webhooks will update the record.
        """
        request = candidate.request
        if not request.pull or not request.subject.startswith("pull/"):
            return
        if request.pull not in self._pulls:
            self._pulls[request.pull] = self._reporting.github.pull(request.pull)
        pull = self._pulls[request.pull]
        if pull.base != request.base and pull.updated_at >= candidate.subject.updated_at:
            raise Unavailable("The base branch has changed, and that is not on record yet")

    def _write(self, context: str, status: Status, known: PublishedStatus | None, need: WriteNeed) -> None:
        """Saves the status as `unknown`, sends it, and notes GitHub's response."""
        doubt_until = self._reporting.clock() + LATE_ARRIVAL_SECONDS
        self._set_published(context, PublishedStatus(status=status, state="unknown", doubt_until=doubt_until))
        # Should this invocation die, the sweep must come back whatever the budget says.
        self._commit = self._reporting.store.save(self._commit.replace(stale=True, held_back=None))
        # A response clears the doubt about this write, but not about an earlier one.
        earlier_doubt_until = known.doubt_until if known else None
        shown = PublishedStatus(status=status, state="shown", doubt_until=earlier_doubt_until)
        try:
            with self._reporting.budget.sending(need):
                self._reporting.github.set_status(self._commit.sha, context, status)
        except OutcomeUnknown:
            raise
        except ServiceError as error:
            reason = self._permanent_rejection(error)
            if not reason:
                self._set_published(context, known)
                raise
            logger.error("GitHub will not take the status", extra={"error": str(error)})
            self._set_published(context, shown.replace(state="refused", refusal=reason))
        else:
            logger.info("Status written", extra={"sha": self._commit.sha, "state": status.state})
            self._commit = self._commit.replace(missing_since=None)
            self._set_published(context, shown)

    def _permanent_rejection(self, error: ServiceError) -> RejectionReason | None:
        """Returns why GitHub will never take the write, or None if it is worth trying again."""
        if isinstance(error, PermanentlyRejected):
            return error.reason
        if not isinstance(error, UnknownCommit):
            return None
        missing_since = self._commit.missing_since or self._reporting.clock()
        self._commit = self._commit.replace(missing_since=missing_since)
        return "unknown-commit" if self._reporting.clock() > missing_since + COMMIT_WAIT_SECONDS else None

    def _set_published(self, context: str, published: PublishedStatus | None) -> None:
        """Changes the commit in memory only. None forgets the context."""
        by_context = dict(self._commit.published)
        by_context.pop(context.lower(), None)
        if published:
            by_context[context.lower()] = published
        self._commit = self._commit.replace(published=by_context)
