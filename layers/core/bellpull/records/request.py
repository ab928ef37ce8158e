"""One thing asked for: its trigger, its runs, and what GitHub has been told of it."""

from typing import Literal, Self

from bellpull.commands.grammar import Command
from bellpull.messages import Commented, Key, MergeGroupChanged, PullChanged, RepoRef, Trigger
from bellpull.records.base import Rank, Record, Retry, is_due
from bellpull.records.observations import Fault, Job
from bellpull.records.run import Run
from bellpull.value import Value

_TIMELINE_ENTRIES = 100


def request_key(repo_id: int, subject: str, request_id: str) -> Key:
    return f"{repo_id}/{subject}", f"request/{request_id}"


class Post(Value):
    """One write to GitHub that must happen once."""

    #: `unknown`: sent, with no answer. `merged`: an acknowledgement that went into the closing comment.
    state: Literal["due", "unknown", "done", "merged", "dropped"] = "due"
    sent_at: float = 0
    retry: Retry | None = None
    #: Since when GitHub has not found the commit that a check run is for.
    missing_since: float | None = None
    id: int | None = None
    node_id: str | None = None

    @property
    def settled(self) -> bool:
        return self.state not in ("due", "unknown")


class Request(Record):
    trigger: Trigger
    subject: str
    rank: Rank
    received_at: float
    #: `answered`: one reply and no runs, as for help or a refusal.
    state: Literal["received", "ignored", "answered", "accepted"] = "received"
    retry: Retry | None = None
    #: How often deciding it has failed for a reason other than GitHub.
    own_failures: int = 0
    command: Command | None = None
    #: The whole reply of an answered request. For a comment that could not be read, it is set on receipt.
    answer: str | None = None
    refused: bool = False

    number: int | None = None
    label: str = ""
    prefix: str = ""
    pull: int | None = None
    url: str = ""
    sha: str = ""
    base: str = ""
    #: What the parameter templates are filled from.
    variables: dict[str, str] = {}
    #: Its passed stages may be reused.
    keeps_stages: bool = True
    priority: bool = False
    #: Lines for the acknowledgement.
    notes: tuple[str, ...] = ()
    runs: tuple[Run, ...] = ()
    #: The runs that it killed, by request id and pipeline.
    awaits: tuple[tuple[str, str], ...] = ()
    killed: Literal["killed", "nothing", "unconfirmed"] | None = None
    #: Why a kill is unconfirmed: the first few jobs concerned, each with its fault.
    kill_faults: tuple[tuple[Job, Fault], ...] = ()

    with_checks: bool = False
    #: The `progress` that the statuses have been brought up to.
    told: str = ""
    #: The write budget knows of the writes that it will need.
    budgeted: bool = False
    posts: dict[str, Post] = {}
    timeline: tuple[tuple[float, str], ...] = ()

    @property
    def id(self) -> str:
        return self.trigger.trigger_id

    @property
    def repo(self) -> RepoRef:
        return self.trigger.repo

    @property
    def key(self) -> Key:
        return self.sibling_key(self.id)

    def sibling_key(self, request_id: str) -> Key:
        return request_key(self.repo.id, self.subject, request_id)

    @property
    def verb(self) -> str:
        return self.command.verb if self.command else ""

    @property
    def partial(self) -> bool:
        return self.command is not None and self.command.partial

    @property
    def automatic(self) -> bool:
        return isinstance(self.trigger, PullChanged | MergeGroupChanged)

    @property
    def is_listed(self) -> bool:
        """It belongs in the operator's lists: it took a number, or changed who may run."""
        return self.number is not None or (self.verb in ("allow", "revoke") and self.took_effect)

    @property
    def took_effect(self) -> bool:
        return self.state in ("answered", "accepted") and not self.refused

    @property
    def link(self) -> str:
        """Its first build, or while there is none, where it was asked for."""
        fallback = self.trigger.url if isinstance(self.trigger, Commented) else self.url
        return next((run.build.url for run in self.runs if run.build), fallback)

    def run(self, pipeline: str) -> Run:
        return next(run for run in self.runs if run.pipeline == pipeline)

    def with_run(self, new: Run, now: float) -> Self:
        old = self.run(new.pipeline)
        request = self.replace(runs=tuple(new if run is old else run for run in self.runs))
        if new.cancel and not old.cancel:
            request = request.with_event(now, f"{new.pipeline}: cancelled by {new.cancel.cause}")
        if new.phase != old.phase:
            build = f" #{new.build.number}" if new.build and new.phase == "building" else ""
            outcome = f" ({new.outcome.kind})" if new.outcome else ""
            request = request.with_event(now, f"{new.pipeline}: {new.phase}{build}{outcome}")
        return request

    def with_answer(self, answer: str, refused: bool = False) -> Self:
        return self.replace(state="answered", answer=answer, refused=refused)

    def with_event(self, now: float, event: str) -> Self:
        return self.replace(timeline=(*self.timeline, (now, event))[-_TIMELINE_ENTRIES:])

    def post(self, name: str) -> Post:
        return self.posts.get(name) or Post()

    @property
    def concluded(self) -> bool:
        """All is known that the closing comment needs."""
        if self.verb == "kill" and self.state == "accepted":
            return self.killed is not None
        return all(run.phase == "ended" for run in self.runs)

    @property
    def progress(self) -> str:
        return "" if self.partial else " ".join(run.progress for run in self.runs)

    @property
    def pending_posts(self) -> list[str]:
        """The posts that are still to be made, in order."""
        names = []
        if self.state == "answered":
            names = ["answer"]
        elif self.state == "accepted":
            names = self._comments()
            for run in self.runs:
                if self.with_checks and run.ids:
                    names.append(f"check:{run.pipeline}")
                    names += [f"check-end:{run.pipeline}"] if run.phase == "ended" else []
        return [name for name in names if not self.post(name).settled]

    def _comments(self) -> list[str]:
        if not self.automatic:
            return ["ack", "closing"] if self.concluded else ["ack"]
        # An automatic run speaks only of a failure, and not of being outdated by a later event.
        speaks = self.concluded and any(
            run.outcome
            and (
                run.outcome.kind in ("failed", "unbuilt", "lost")
                or (run.outcome.kind == "aborted" and not run.cancel)
            )
            for run in self.runs
        )
        return ["closing"] if speaks and self.pull else []

    def needs_reporting(self, now: float) -> bool:
        return self.told != self.progress or any(
            is_due(self.post(name).retry, now) for name in self.pending_posts
        )

    @property
    def unfinished(self) -> bool:
        if self.state == "received" or self.pending_posts or self.told != self.progress:
            return True
        return self.state == "accepted" and not (self.concluded and all(run.settled for run in self.runs))
