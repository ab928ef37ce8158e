"""Writes the difference between a commit's computed statuses and what has been published."""

from contextlib import suppress

from bellpull.github import Hopeless
from bellpull.http import ServiceError, Unavailable, Unknown
from bellpull.lookups import standings
from bellpull.replies.statuses import status_for
from bellpull.runs.commit import Commit, Published, Status
from bellpull.runs.record import DOUBT, Retry
from bellpull.runs.status import Standing, deciding
from bellpull.store import MAX_TRIES, Conflict
from bellpull.telemetry import logger

from .budget import Priority
from .desk import Desk

#: How often a status in doubt is read back.
READ_BACK = 15


def publish(desk: Desk, commit: Commit) -> None:
    """Afterwards, the commit's statuses are right, or it is in the index of unfinished work."""
    for _ in range(MAX_TRIES):
        with suppress(Conflict):
            return _Publication(desk, commit).run()
        commit = desk.store.load(commit)
    raise Conflict(commit.key)


class _Publication:
    def __init__(self, desk: Desk, commit: Commit) -> None:
        self.desk = desk
        self.commit = commit

    def run(self) -> None:
        read, done, retry = self.commit, True, None
        for context in {claim.context.lower(): claim.context for claim in read.claims}.values():
            try:
                done &= self._reconcile(context)
            except ServiceError as error:
                retry = self.desk.back_off(read.retry, error)
                if not retry:
                    self.commit = self.commit.but(published={})
                done &= retry is None
        now = self.desk.clock()
        if done and any(published.doubt_until for published in self.commit.published.values()):
            done, retry = False, Retry(since=now, at=now + READ_BACK)
        settled = self.commit.but(stale=not done, retry=retry)
        if settled != read:
            self.desk.store.save(settled)

    def _reconcile(self, context: str) -> bool:
        """Whether GitHub now shows what it should."""
        standing = deciding(standings(self.desk.services, self.commit, context))
        known = self._read_back(context)
        if not standing:
            self._note(context, None)
            return True
        status = status_for(standing)
        if known and known.state != "unknown" and known.status.gist == status.gist:
            return True
        priority = Priority.COSMETIC if standing.run.progress == "held" else Priority.STATUS
        if known and known.may_be_green and status.state != "success":
            priority = Priority.TAKING_BACK_A_GREEN
        if status.state == "success" and self.desk.affords(priority):
            self._confirm_base(standing)
        if not self.desk.spend(priority):
            return False
        self._write(context, status, known)
        return True

    def _read_back(self, context: str) -> Published | None:
        known = self.commit.published.get(context.lower())
        if known and known.doubt_until:
            over = self.desk.clock() > known.doubt_until
            shown = self.desk.github.shows(self.commit.sha, context, known.status)
            state = "shown" if shown else "refused" if known.state == "refused" else "unknown"
            known = known.but(state=state, doubt_until=None if over else known.doubt_until)
            self._note(context, known)
        return known

    def _confirm_base(self, standing: Standing) -> None:
        """A retarget's webhook may be lost or late. The search for those will bring the record up to date."""
        request = standing.request
        if request.pull and request.subject.startswith("pull/"):
            pull = self.desk.github.pull(request.pull)
            if pull.base != request.base and pull.updated_at >= standing.subject.updated_at:
                raise Unavailable("The base branch has changed, and that is not on record yet")

    def _write(self, context: str, status: Status, known: Published | None) -> None:
        self._note(context, Published(status=status, state="unknown", doubt_until=self.desk.clock() + DOUBT))
        self.commit = self.desk.store.save(self.commit.but(stale=True))
        # An answer clears the doubt about this write, but not about an earlier one.
        answered = Published(status=status, state="shown", doubt_until=known.doubt_until if known else None)
        try:
            self.desk.github.set_status(self.commit.sha, context, status)
        except Unknown:
            raise
        except ServiceError as error:
            if not isinstance(error, Hopeless):
                self._note(context, known)
                raise
            logger.error("GitHub will not take the status", extra={"error": str(error)})
            answered = answered.but(state="refused")
        logger.info("Status written", extra={"sha": self.commit.sha, "state": status.state})
        self._note(context, answered)

    def _note(self, context: str, published: Published | None) -> None:
        others = {key: one for key, one in self.commit.published.items() if key != context.lower()}
        self.commit = self.commit.but(published=others | ({context.lower(): published} if published else {}))
