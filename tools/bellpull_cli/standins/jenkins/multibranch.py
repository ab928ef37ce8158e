"""Multibranch projects, which follow a GitHub repository and keep a job for each of its heads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, Protocol

from bellpull_cli.standins.jenkins.causes import Cause
from bellpull_cli.standins.jenkins.git import made_up_sha
from bellpull_cli.standins.jenkins.jobs import Item, Job

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.builds import Build

Strategy = Literal["head", "merge"]


class SourceCommit(Protocol):
    @property
    def sha(self) -> str: ...


class SourcePull(Protocol):
    number: int
    state: str
    base: str
    #: This lists each head that the pull request has had, after the time from which it had it.
    head_log: list[tuple[int, str]]


class SourceRepo(Protocol):
    """What Jenkins reads of a repository. The GitHub stand-in's `Repo` is one."""

    full_name: str

    @property
    def branches(self) -> Mapping[str, SourceCommit]: ...

    @property
    def pulls(self) -> Mapping[int, SourcePull]: ...


@dataclass(frozen=True, slots=True)
class Revision:
    """What a head pointed to when Jenkins looked. Only a pull request has a base."""

    name: str
    sha: str
    base: str | None = None
    base_sha: str | None = None
    merge: bool = False


def encode_name(name: str) -> str:
    """Returns the name of a branch's job. A URL encodes it a second time."""
    return re.sub(r"[#%/?\[\]\\]", lambda found: f"%{ord(found[0]):02X}", name)


class MultibranchProject(Job):
    """A multibranch project, made by `Jenkins.add_multibranch`. Its `items` are its `BranchJob`s, by name.

    It discovers nothing by itself: call `scan` or `notice`, or let a client post to `build`.

    `parameters`, `choices` and `defaults` are what the Jenkinsfile declares. A job takes them on as one of
    its builds starts, so that its first build has none.
    """

    def __init__(
        self,
        parent: Item,
        name: str,
        repo: SourceRepo,
        strategies: Sequence[Strategy],
        parameters: Iterable[str],
    ) -> None:
        if not strategies or not set(strategies) <= {"head", "merge"}:
            raise ValueError(f'strategies must hold "head", "merge" or both, not {strategies!r}')
        super().__init__(parent.jenkins, parent, name, kind="multibranch", parameters=parameters)
        self.repo = repo
        self.strategies = strategies
        #: A new or changed head gets a build. False is `suppressAutomaticTriggering`.
        self.builds_automatically = False
        #: A scan that a client asked for ends, and discovers, after this many seconds.
        self.scan_takes: float = 5
        #: This counts the scans that clients asked for.
        self.scans = 0
        #: A build shows no commit for this many seconds. If it is aborted in that time, it never shows one.
        self.revision_takes: float = 0
        #: A build that starts while this is set gets no commit, and fails after `revision_takes`.
        self.lookup_fails = False

    def scan(self) -> None:
        """Visits every branch and pull request at once. A disabled project does nothing."""
        with self.jenkins.scheduler:
            if self.disabled:
                return
            for branch in list(self.repo.branches):
                self._discover(branch, None, "head", Cause("indexing"))
            for job in self._branch_jobs():
                if job.pull is None and job.head_name not in self.repo.branches:
                    job.dead = True
            for pull in list(self.repo.pulls.values()):
                self._visit(pull, Cause("indexing"))
        self.jenkins.settle()

    def notice(self, pull: SourcePull) -> None:
        """Acts at once on Jenkins's own webhook for a pull request that was opened, changed or closed."""
        with self.jenkins.scheduler:
            if not self.disabled:
                self._visit(pull, Cause("event"))
        self.jenkins.settle()

    def prune(self) -> None:
        """Deletes the dead jobs, except those that still run a build."""
        with self.jenkins.scheduler:
            for job in self._branch_jobs():
                if job.dead and not job.active:
                    job.delete()

    def queue_scan(self, delay: float) -> None:
        self.scans += 1
        scheduler = self.jenkins.scheduler
        scheduler.at(scheduler.now + delay + self.scan_takes, self.scan)

    def _branch_jobs(self) -> list[BranchJob]:
        return [job for job in self.items.values() if isinstance(job, BranchJob)]

    def _visit(self, pull: SourcePull, cause: Cause) -> None:
        for job in self._branch_jobs():
            if job.pull is pull:
                job.dead = job.dead or pull.state != "open" or job.name not in self._job_names(pull)
        if pull.state == "open":
            for name, strategy in self._job_names(pull).items():
                self._discover(name, pull, strategy, cause)

    def _job_names(self, pull: SourcePull) -> dict[str, Strategy]:
        if len(self.strategies) == 1:
            return {f"PR-{pull.number}": self.strategies[0]}
        return {f"PR-{pull.number}-{strategy}": strategy for strategy in self.strategies}

    def _discover(self, head_name: str, pull: SourcePull | None, strategy: Strategy, cause: Cause) -> None:
        job = self.items.get(encode_name(head_name))
        if not isinstance(job, BranchJob):
            job = self.items[encode_name(head_name)] = BranchJob(self, head_name, pull)
        reopened, job.dead, job.strategy = job.dead, False, strategy
        revision = job.look_up()
        if not self.builds_automatically or not job.buildable or revision is None:
            return
        if reopened or _differs(revision, job.last_revision):
            job.last_revision = revision
            self.jenkins.scheduler.request(job, job.bind({}), cause, job.quiet_period)


def _differs(revision: Revision, last: Revision | None) -> bool:
    """Returns whether a head needs another build. Only a merge job cares that its base has moved."""
    if last is None or revision.merge or last.merge:
        return revision != last
    return (revision.sha, revision.base) != (last.sha, last.base)


class BranchJob(Job):
    """The Pipeline job of one branch, or of one pull request with one strategy.

    No request chooses the commit. A build takes the head of the moment at which it starts, as `build.head`,
    and gets its Git data without being told. Give both stand-ins the same clock, because a pull request's
    head is read from its history. A branch has none, so call `Jenkins.settle` before moving one.
    """

    def __init__(self, project: MultibranchProject, head_name: str, pull: SourcePull | None) -> None:
        super().__init__(project.jenkins, project, encode_name(head_name), kind="pipeline")
        self.project = project
        self.head_name = self.label = head_name
        self.pull = pull
        self.strategy: Strategy = "head"
        #: Jenkins has seen that the pull request is closed, or that the branch is gone.
        self.dead = False
        self.last_revision: Revision | None = None

    @property
    def buildable(self) -> bool:
        return super().buildable and not self.dead

    def look_up(self) -> Revision | None:
        """Asks GitHub for the head. It returns None if a branch that the job needs is gone."""
        pull = self.pull
        tip = self.project.repo.branches.get(pull.base if pull else self.head_name)
        if tip is None:
            return None
        if pull is None:
            return Revision(self.head_name, tip.sha)
        # The scheduler may be catching up with the clock, and must not see a push that came later.
        heads = [sha for since, sha in pull.head_log if since <= self.jenkins.scheduler.now]
        head = heads[-1] if heads else pull.head_log[0][1]
        return Revision(self.head_name, head, pull.base, tip.sha, self.strategy == "merge")

    def prepare(self, build: Build) -> None:
        project = self.project
        revision = None if project.lookup_fails or self.dead else self.look_up()
        if revision:
            build.head = revision.sha
            self.parameters = list(dict.fromkeys([*project.parameters, *project.choices, *project.defaults]))
            self.choices, self.defaults = dict(project.choices), dict(project.defaults)
        build.git.remote_urls = (f"https://github.com/{project.repo.full_name}.git",)
        build.git.branch, build.git.merge_target = self.head_name, None
        build.pending_lookup = partial(self._end_lookup, build, revision)
        if project.revision_takes:
            self.jenkins.scheduler.at(build.started_at + project.revision_takes, build.end_lookup)
        else:
            build.end_lookup()

    def _end_lookup(self, build: Build, revision: Revision | None) -> None:
        if revision is None:
            build.finish("FAILURE", log=f"ERROR: Could not determine exact tip revision of {self.head_name}")
            return
        build.scm_revision = self.last_revision = revision
        if revision.merge:
            build.progress(revision=made_up_sha(build.url, revision), merged_head=revision.sha)
        else:
            build.progress(revision=revision.sha)
