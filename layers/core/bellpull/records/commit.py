"""Which requests speak for a commit, and what GitHub has been sent for it."""

from typing import Literal, Self

from bellpull.messages import Key, RepoRef
from bellpull.records.base import Rank, Record, Retry
from bellpull.records.request import Request
from bellpull.records.writes import WriteNeed, WritePriority
from bellpull.value import Value

State = Literal["pending", "success", "failure", "error"]
#: Why GitHub will never take a write.
RejectionReason = Literal["too-many-statuses", "archived", "unknown-commit", "other"]


class Claim(Value):
    """A subject's newest full run, skip or reuse for one context."""

    subject: str
    context: str
    request: str
    pipeline: str
    rank: Rank


class Status(Value):
    state: State
    description: str
    url: str
    #: Statuses with one `gist` say the same thing, so a change of wording alone is not written.
    gist: str = ""


class PublishedStatus(Value):
    status: Status
    #: `unknown` is set before each write. `refused`: GitHub will never take it.
    state: Literal["unknown", "shown", "refused"]
    #: A write without an answer may land until then, on top of its successors.
    doubt_until: float | None = None
    refusal: RejectionReason | None = None

    @property
    def may_be_green(self) -> bool:
        """A write that GitHub is not known to show may have left an earlier green standing."""
        return self.status.state == "success" or self.state != "shown" or self.doubt_until is not None

    def is_equivalent_to(self, status: Status) -> bool:
        """Whether there is no use in writing `status`."""
        return self.state != "unknown" and self.status.gist == status.gist


class Commit(Record):
    repo: RepoRef
    sha: str
    claims: tuple[Claim, ...] = ()
    #: The subject that last ran it, for a re-run of the whole check suite, which names none.
    last_subject: str | None = None
    #: By lower-case context.
    published: dict[str, PublishedStatus] = {}
    #: The statuses must be worked out again.
    stale: bool = False
    retry: Retry | None = None
    #: The most important status that found no room in the write budget, since `retry.since`.
    held_back: WritePriority | None = None
    #: Since when GitHub has not found the commit.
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
    def waits_for(self) -> WriteNeed | None:
        """Whoever changes what the statuses should say clears `retry`, and that ends the wait."""
        return WriteNeed("status", self.held_back) if self.held_back and self.retry else None

    def refusal_for(self, request: Request) -> RejectionReason | None:
        """Why GitHub does not take one of the request's statuses."""
        for run in () if request.partial else request.runs:
            published = self.published.get(run.plan.context.lower())
            if published and published.state == "refused":
                return published.refusal or "other"
        return None

    def abandoned(self) -> Self:
        """Nothing more is tried until something changes, and what was in doubt is then written again."""
        published = {
            context: one.replace(state="unknown", doubt_until=None) if one.doubt_until else one
            for context, one in self.published.items()
        }
        return self.replace(published=published, stale=False, retry=None)

    def with_claims_of(self, request: Request) -> Self:
        claims = {(claim.subject, claim.context.lower()): claim for claim in self.claims}
        for run in () if request.partial else request.runs:
            # What was noted unasked, and without a build, gives way to anything that was asked for.
            unasked = {"held": (0, 0), "untouched": (0, 1)} if request.automatic else {}
            rank = unasked.get(run.progress, request.rank)
            slot = (request.subject, run.plan.context.lower())
            if slot not in claims or claims[slot].rank <= rank:
                claims[slot] = Claim(
                    subject=request.subject,
                    context=run.plan.context,
                    request=request.id,
                    pipeline=run.pipeline,
                    rank=rank,
                )
        return self.replace(repo=request.repo, claims=tuple(claims.values()), last_subject=request.subject)
