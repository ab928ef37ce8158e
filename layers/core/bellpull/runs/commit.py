"""Which requests speak for a commit, and what GitHub has been sent for it."""

from typing import Literal, Self

from bellpull.messages import Key, RepoRef
from bellpull.runs.record import Rank, Record, Retry
from bellpull.runs.request import Request
from bellpull.value import Value

State = Literal["pending", "success", "failure", "error"]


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


class Published(Value):
    status: Status
    #: `unknown` is set before each write. `refused`: GitHub will never take it.
    state: Literal["unknown", "shown", "refused"]
    #: A write without an answer may land until then, on top of its successors.
    doubt_until: float | None = None

    @property
    def may_be_green(self) -> bool:
        return self.status.state == "success" or self.doubt_until is not None


class Commit(Record):
    repo: RepoRef
    sha: str
    claims: tuple[Claim, ...] = ()
    #: The subject that last ran it, for a re-run of the whole check suite, which names none.
    last_subject: str | None = None
    #: By lower-case context.
    published: dict[str, Published] = {}
    #: The statuses must be worked out again.
    stale: bool = False
    retry: Retry | None = None

    @property
    def key(self) -> Key:
        return f"{self.repo.id}/commit/{self.sha}", "commit"

    @property
    def unfinished(self) -> bool:
        return self.stale

    @property
    def may_be_green(self) -> bool:
        return any(published.may_be_green for published in self.published.values())

    def claimed_by(self, request: Request) -> Self:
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
        return self.but(repo=request.repo, claims=tuple(claims.values()), last_subject=request.subject)
