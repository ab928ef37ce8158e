"""The plain record of what people, operators and builds did in a history. The oracle reads it."""

import math
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile

from .settings import Setup
from .workload import flags_in

MAINTAINERS = ("dana", "sam")
OUTSIDER = "eve"


@dataclass(eq=False)
class Ask:
    #: As in the hidden marker of its replies.
    id: str
    pull: object
    by: str
    verb: str
    at: int
    order: int
    partial: bool = False
    #: The pipelines that it names, perhaps with globs.
    names: tuple[str, ...] = ()
    commit: str | None = None
    #: Those that a build must be told of.
    flags: dict = field(default_factory=dict)
    only_failed: bool = False
    #: The comment or review. A button has none.
    post: object = field(default=None, repr=False)

    def matches(self, pipeline):
        return any(fnmatchcase(pipeline, name) for name in self.names)

    @property
    def picks_pipelines(self):
        return bool(self.names) or self.only_failed


@dataclass(frozen=True)
class Failure:
    """A leaf stage that really ran and failed, in a build or one of its children."""

    at: float
    build: object
    leaf: str
    #: "broken", "infrastructure", "test like infrastructure", or one of the causes of a flake.
    cause: str


@dataclass
class Blindness:
    """A time in which the bot could not look at one job, or without `job`, had no name for the server."""

    job: str | None
    start: float
    end: float = math.inf


@dataclass
class Diary:
    setup: Setup
    pulls: list = field(default_factory=list)
    asks: list = field(default_factory=list)
    #: When each pull request was pushed, retargeted, closed or reopened: (time, pull, what).
    changes: list = field(default_factory=list)
    #: (time, pull, base)
    bases: list = field(default_factory=list)
    #: (time, pull, whether it has the label from then on)
    labels: list = field(default_factory=list)
    #: (time, group)
    groups: list = field(default_factory=list)
    #: When each merge group was destroyed, by its head.
    destroyed: dict = field(default_factory=dict)
    #: The commits in which something under docs/ differs from the base.
    with_docs: set = field(default_factory=set)
    #: Each leaf stage that really ran and passed: (time, build, name).
    passes: list = field(default_factory=list)
    failures: list = field(default_factory=list)
    #: When Jenkins lost each build or queue item, in a crash or a deletion.
    lost: dict = field(default_factory=dict)
    blindness: list = field(default_factory=list)
    #: (time, deployment)
    deployments: list = field(default_factory=list)
    #: What a multibranch project's Jenkinsfile declares: (time, key of `JENKINSFILES`).
    jenkinsfiles: list = field(default_factory=list)

    def __post_init__(self):
        if self.setup.multibranch:
            self.jenkinsfiles.append((0, self.setup.multibranch.jenkinsfile))
        self.deployments.append((0, self.setup.first_deployment))

    def opened(self, pull, now):
        self.pulls.append(pull)
        self.bases.append((int(now), pull, pull.base))
        self.changes.append((int(now), pull, "open"))
        self.labels.append((int(now), pull, False))

    def comment(self, pull, by, text, phrase=None, **facts):
        """With `phrase`, that alias is typed in place of the command."""
        post = pull.comment(by, phrase or text)
        self._note(f"comment-{post.id}", pull, by, post.created_at, post, text, facts)

    def review(self, pull, by, text, commit, phrase=None, **facts):
        post = pull.review(by, phrase or text, commit)
        self._note(f"review-{post.id}", pull, by, post.submitted_at, post, text, facts | {"commit": commit})

    def _note(self, id, pull, by, at, post, text, facts):
        _, verb, *words = text.split()
        names = tuple(takewhile(lambda word: not word.startswith("--"), words))
        said = {"names": names, "flags": flags_in(text), "only_failed": "--failed" in words}
        self.asks.append(Ask(id, pull, by, verb, at, post.id, post=post, **said, **facts))
