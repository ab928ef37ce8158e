"""The record of a commit: which requests have a say in its statuses, and what GitHub has been sent."""

from typing import Literal, Self

from bellpull.messages import Key, RepoRef
from bellpull.records.base import Rank, Record, Retry
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.writes import WriteNeed, WritePriority
from bellpull.value import Value

StatusState = Literal["pending", "success", "failure", "error"]
#: Why GitHub will never take a write.
RejectionReason = Literal["too-many-statuses", "archived", "unknown-commit", "other"]

#: The ranks of runs that an automatic request recorded without a build. They are below every real rank,
#: so that such a run gives way to anything that was asked for.
_RANKS_WITHOUT_A_BUILD: dict[str, Rank] = {"held": (0, 0), "untouched": (0, 1)}


class Claim(Value):
    """Points to a subject's newest full run, skip or reuse for one status context."""

    subject: str
    context: str
    #: The request's id.
    request: str
    pipeline: str
    rank: Rank


class Status(Value):
    """A commit status, without its context."""

    state: StatusState
    description: str
    url: str
    #: What the status means, apart from its wording: the request's id, then how far the run has got.
    #: A status is not written over one with the same gist.
    gist: str = ""


class PublishedStatus(Value):
    """The last status that was sent for one context, and whether GitHub is known to show it."""

    status: Status
    #: `unknown` is set before each write. `refused` means that GitHub will never take the status.
    state: Literal["unknown", "shown", "refused"]
    #: A write that got no response may land until this time, even on top of later writes.
    doubt_until: float | None = None
    refusal: RejectionReason | None = None

    @property
    def may_be_green(self) -> bool:
        """Whether GitHub may show `success`. Unless this status is surely shown, an earlier green may be."""
        return self.status.state == "success" or self.state != "shown" or self.doubt_until is not None

    def is_equivalent_to(self, status: Status) -> bool:
        """Returns whether GitHub already shows, or has refused, a status with the same meaning."""
        return self.state != "unknown" and self.status.gist == status.gist


class Commit(Record):
    """The claims on one commit's statuses, and how far writing those statuses has got."""

    repo: RepoRef
    sha: str
    claims: tuple[Claim, ...] = ()
    #: The subject that last ran the commit. A re-run of the whole check suite names none, and uses this.
    last_subject: str | None = None
    #: The keys are status contexts in lower case.
    published: dict[str, PublishedStatus] = {}
    #: The compact check runs that show a failure: the `external_id` of each, by its lower-case context.
    failed_checks: dict[str, str] = {}
    #: Whether the statuses must be worked out again.
    stale: bool = False
    retry: Retry | None = None
    #: The priority of the most important status that has found no room in the budget since `retry.since`.
    held_back: WritePriority | None = None
    #: When GitHub first failed to find the commit.
    missing_since: float | None = None

    @property
    def key(self) -> Key:
        return f"{self.repo.id}/commit/{self.sha}", "commit"

    @property
    def unfinished(self) -> bool:
        return self.stale

    @property
    def may_be_green(self) -> bool:
        return any(published.may_be_green for published in self.published.values())

    @property
    def held_back_need(self) -> WriteNeed | None:
        """The write for which the commit awaits room in the budget, if any.

        Whoever changes what the statuses should say clears `retry`, and that ends the wait.
        """
        return WriteNeed("status", self.held_back) if self.held_back and self.retry else None

    def rejection_for(self, request: Request) -> RejectionReason | None:
        """Returns why GitHub will not take one of the request's statuses, or None if it refused none."""
        for run in request.status_runs:
            published = self.published.get(run.plan.context.lower())
            if published and published.state == "refused":
                return published.refusal or "other"
        return None

    def failed_checks_of(self, request: Request) -> tuple[str, ...]:
        """Returns those of the request's pipelines that have a compact check run which shows a failure."""
        return tuple(run.pipeline for run in request.runs if run.plan.context.lower() in self.failed_checks)

    def without_failed_check(self, context: str) -> Self:
        return self.replace(
            failed_checks={key: one for key, one in self.failed_checks.items() if key != context}
        )

    def abandoned(self) -> Self:
        """Returns the commit with its retries given up.

        Nothing more is tried until something changes, and any status that was in doubt is then written again.
        """
        published = {
            context: status.replace(state="unknown", doubt_until=None) if status.doubt_until else status
            for context, status in self.published.items()
        }
        return self.replace(published=published, stale=False, retry=None)

    def with_claims_of(self, request: Request) -> Self:
        """Returns the commit with a claim for each of the request's runs, unless a newer one holds it."""
        claims = {(claim.subject, claim.context.lower()): claim for claim in self.claims}
        for run in request.status_runs:
            rank = _claim_rank(request, run)
            key = (request.subject, run.plan.context.lower())
            if key not in claims or claims[key].rank <= rank:
                claims[key] = Claim(
                    subject=request.subject,
                    context=run.plan.context,
                    request=request.id,
                    pipeline=run.pipeline,
                    rank=rank,
                )
        return self.replace(repo=request.repo, claims=tuple(claims.values()), last_subject=request.subject)


def _claim_rank(request: Request, run: Run) -> Rank:
    if request.automatic:
        return _RANKS_WITHOUT_A_BUILD.get(run.progress, request.rank)
    return request.rank
