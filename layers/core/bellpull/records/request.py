"""The record of one thing asked for: its trigger, its runs, and what has been written to GitHub about it."""

from typing import Literal, Self

from bellpull.commands.grammar import Command
from bellpull.config.model import SOLE_PIPELINE
from bellpull.messages import Commented, Key, MergeGroupChanged, PullChanged, RepoRef, Trigger
from bellpull.records.base import Rank, Record, Retry
from bellpull.records.observations import Fault, Job
from bellpull.records.posts import CheckKind, PostId, is_ready, pending_posts
from bellpull.records.run import Run
from bellpull.value import Value

_MAX_TIMELINE_ENTRIES = 100

#: How a request stands as a whole. `error` is a run without a result, and `done` tests nothing, as a kill.
Result = Literal["running", "failed", "error", "aborted", "passed", "skipped", "reused", "refused", "done"]
#: The first of these that one of a request's runs has reached speaks for the request.
_RESULTS_BY_PROGRESS: dict[str, Result] = {
    "waiting": "running",
    "running": "running",
    "failed": "failed",
    "lost": "error",
    "unbuilt": "error",
    "aborted": "aborted",
    "passed": "passed",
    "skipped": "skipped",
    "reused": "reused",
}


def request_key(repo_id: int, subject: str, request_id: str) -> Key:
    return f"{repo_id}/{subject}", f"request/{request_id}"


class Post(Value):
    """How far one write to GitHub, which must happen only once, has got. `records.posts` lists the kinds."""

    #: - `due`: it has not been sent, or it is known not to have arrived.
    #: - `unknown`: it was sent, and GitHub's response has not been recorded.
    #: - `merged`: its words went into another post, as an acknowledgement's can into the closing comment.
    #: - `dropped`: it was left out, or GitHub will not take it.
    state: Literal["due", "unknown", "done", "merged", "dropped"] = "due"
    sent_at: float = 0
    retry: Retry | None = None
    #: When GitHub first failed to find the commit that a check run is for.
    missing_since: float | None = None
    #: GitHub's ids for what was created. Folding a comment takes its `node_id`.
    id: int | None = None
    node_id: str | None = None

    @property
    def settled(self) -> bool:
        """Whether nothing more will be done about the post."""
        return self.state not in ("due", "unknown")


class Request(Record):
    """What came of one comment, pull request event, button press or merge group."""

    trigger: Trigger
    #: The pull request or merge group that it is about, such as `pull/12`.
    subject: str
    rank: Rank
    received_at: float
    #: A `received` request is not decided yet. An `answered` one gets one reply and has no runs, as with
    #: `help` or a refusal.
    state: Literal["received", "ignored", "answered", "accepted"] = "received"
    #: When the dispatcher should next try to decide it.
    retry: Retry | None = None
    #: How often deciding it has failed for a reason other than GitHub.
    own_failures: int = 0
    command: Command | None = None
    #: The whole reply of an answered request. For a comment that could not be parsed, it is set on receipt.
    answer: str | None = None
    refused: bool = False

    #: Replies call the request "`label` #`number`".
    number: int | None = None
    label: str = ""
    #: What starts a command in its repository, such as `/bot`.
    prefix: str = ""
    pull: int | None = None
    url: str = ""
    sha: str = ""
    base: str = ""
    #: The address of its page on the dashboard, if people can open one.
    page_url: str | None = None
    #: The values that the parameter templates are filled from.
    variables: dict[str, str] = {}
    #: Whether the stages that pass in its runs may be reused.
    keeps_stages: bool = True
    #: Whether its runs go ahead of others that wait for a slot.
    priority: bool = False
    #: Further lines for the acknowledgement.
    notes: tuple[str, ...] = ()
    runs: tuple[Run, ...] = ()
    #: The runs that it killed, each as a request's id and a pipeline.
    awaits: tuple[tuple[str, str], ...] = ()
    #: How a `kill` turned out. `nothing` means that nothing was running, and `left-running` that all
    #: the builds were shared with someone else.
    killed: Literal["killed", "nothing", "unconfirmed", "left-running"] | None = None
    #: Why a kill is unconfirmed, or left a build running: the first few jobs concerned, each with its fault.
    kill_faults: tuple[tuple[Job, Fault], ...] = ()

    #: Whether its replies, statuses and check runs are in the compact style.
    compact: bool = False
    #: Whether its runs get check runs.
    with_checks: bool = False
    #: In the compact style, the pipelines whose check run on this commit shows an earlier failure.
    replaces_checks: tuple[str, ...] = ()
    #: Whether a comment is to report its first failure while the rest runs on.
    with_notice: bool = False
    #: The value that `progress` had when the reporter last worked out the commit's statuses.
    told: str = ""
    #: Whether the write budget knows of the essential writes that the request will need.
    budgeted: bool = False
    #: Whether it has yet to be added to its repository's totals. That is done once it has concluded.
    uncounted: bool = False
    #: The posts that have been attempted or settled, by `PostId.name`.
    posts: dict[str, Post] = {}
    #: The latest events, each as a time and a text, for operators to read.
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
        """Returns the key of another request on the same subject."""
        return request_key(self.repo.id, self.subject, request_id)

    @property
    def verb(self) -> str:
        return self.command.verb if self.command else ""

    @property
    def partial(self) -> bool:
        """Whether it is a partial run, which tests only some things and so sets no required status."""
        return self.command is not None and self.command.partial

    @property
    def names_pipelines(self) -> bool:
        """Whether its verdicts say which pipeline each is for. A classic one has the job's name above it."""
        return len(self.runs) > 1 or (
            self.compact and any(run.pipeline != SOLE_PIPELINE for run in self.runs)
        )

    @property
    def automatic(self) -> bool:
        """Whether an event such as a push set it off, and not a person's command."""
        return isinstance(self.trigger, PullChanged | MergeGroupChanged)

    @property
    def is_listed(self) -> bool:
        """Whether it belongs in the operator's lists, because it took a number or changed who may run."""
        return self.number is not None or (self.verb in ("allow", "revoke") and self.took_effect)

    @property
    def took_effect(self) -> bool:
        return self.state in ("answered", "accepted") and not self.refused

    @property
    def link(self) -> str:
        """The URL of its first build or, while there is none, of where it was asked for."""
        fallback = self.trigger.url if isinstance(self.trigger, Commented) else self.url
        return next((run.build.url for run in self.runs if run.build), fallback)

    def run(self, pipeline: str) -> Run:
        return next(run for run in self.runs if run.pipeline == pipeline)

    def with_run(self, new: Run, now: float) -> Self:
        """Returns the request with that pipeline's run replaced, and the change noted in the timeline."""
        old = self.run(new.pipeline)
        request = self.replace(runs=tuple(new if run is old else run for run in self.runs))
        update = PostId(CheckKind.UPDATE, new.pipeline).name
        if new.ids != old.ids and request.post(update).settled:
            # The check run is to name a retry's first failure too.
            request = request.with_posts({update: Post()})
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
        return self.replace(timeline=(*self.timeline, (now, event))[-_MAX_TIMELINE_ENTRIES:])

    @property
    def last_event_at(self) -> float:
        if not self.timeline:
            return self.received_at
        at, _event = self.timeline[-1]
        return at

    def post(self, name: str) -> Post:
        """Returns the state of the named post. One that was never attempted reads as `due`."""
        return self.posts.get(name) or Post()

    def with_posts(self, posts: dict[str, Post]) -> Self:
        return self.replace(posts=self.posts | posts)

    @property
    def is_under_way(self) -> bool:
        """Whether one of its runs still wants a build."""
        return any(run.is_under_way for run in self.runs)

    @property
    def concluded(self) -> bool:
        """Whether everything that the closing comment needs is known."""
        if self.verb == "kill" and self.state == "accepted":
            return self.killed is not None
        return all(run.phase == "ended" for run in self.runs)

    @property
    def result(self) -> Result:
        if self.refused:
            return "refused"
        reached = {run.progress for run in self.runs}
        return next(
            (result for progress, result in _RESULTS_BY_PROGRESS.items() if progress in reached), "done"
        )

    @property
    def awaits_counting(self) -> bool:
        return self.uncounted and self.concluded

    @property
    def status_runs(self) -> tuple[Run, ...]:
        """The runs that set a status. A partial run sets none."""
        return () if self.partial else self.runs

    @property
    def progress(self) -> str:
        """A summary of the runs that changes whenever their statuses should."""
        return " ".join(run.progress for run in self.status_runs)

    @property
    def has_unreported_progress(self) -> bool:
        """Whether a run has moved on since the reporter last worked out the commit's statuses."""
        return self.told != self.progress

    @property
    def pending_posts(self) -> list[str]:
        """The names of the posts that are still to be made, in order."""
        return [post.name for post in pending_posts(self)]

    def needs_reporting(self, now: float) -> bool:
        """Returns whether the reporter has work to do for the request now."""
        if self.has_unreported_progress or self.awaits_counting:
            return True
        return any(is_ready(self, post, now) for post in pending_posts(self))

    @property
    def unfinished(self) -> bool:
        if self.state == "received" or self.pending_posts or self.has_unreported_progress:
            return True
        if self.state != "accepted":
            return False
        return self.uncounted or not self.concluded or any(not run.settled for run in self.runs)
