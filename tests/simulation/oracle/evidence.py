"""What can be read off the pull requests, Jenkins and the diary."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ..diary import MAINTAINERS
from ..workload import job_name
from . import scope

SUPERSEDING = ("run", "kill", "skip", "reuse-pipeline")
#: How long the guarantees let a run be out of sight before it is given up. The long grace is for a run that
#: is still wanted and whose server has left the configuration.
_SHORT_GRACE, _LONG_GRACE = 60, 600


class Violation(AssertionError):
    def __init__(self, check, detail):
        super().__init__(f"{check}: {detail}")
        self.check = check


def require(holds, check, detail):
    if not holds:
        raise Violation(check, detail)


def during(log, start, end):
    """The values of a (time, value) log that held at some moment of those seconds."""
    before = [value for at, value in log if at < start][-1:]
    return {*before, *(value for at, value in log if start <= at <= end)}


def run_id(build):
    return build.parameters["BOT_RUN_ID"]


def top_of(build):
    """The build that a child, a cell or a `node` step belongs to. Any other is its own."""
    return build.upstream or build


@dataclass(frozen=True)
class Run:
    """One pipeline on one commit, for a command, or without `ask`, for pushes or a merge group."""

    pipeline: str
    sha: str
    pull: object
    ask: object = None
    is_group: bool = False

    @property
    def flags(self):
        return self.ask.flags if self.ask else {}


class Evidence:
    """Where a method takes a build, a queue item will do as well."""

    def __init__(self, diary, repo, jenkins, witness, now):
        self.diary, self.repo, self.jenkins, self.witness, self.now = diary, repo, jenkins, witness, now
        self.pipelines = diary.setup.pipelines
        #: By request: each reply with its kind, and apart from those, the early notices.
        self.replies, self.notices = defaultdict(list), defaultdict(list)
        for comment in (comment for pull in diary.pulls for comment in pull.comments):
            marker = re.search(r"<!-- bellpull:1 (\S+) (\S+) -->\Z", comment.body)
            if marker and marker[2] == "notice":
                self.notices[marker[1]].append(comment)
            elif marker:
                self.replies[marker[1]].append((marker[2], comment))
        self.asks = sorted(diary.asks, key=lambda ask: (ask.at, ask.order))
        #: The builds that the bot itself started.
        self.builds = [build for build in jenkins.builds if self.is_ours(build)]

    # Commands

    def reply(self, ask, kind):
        return next((comment for name, comment in self.replies[ask.id] if name == kind), None)

    def commit_of(self, ask):
        """Abbreviated; None unless the command was accepted."""
        if first := self.reply(ask, "ack") or self.reply(ask, "closing"):
            return re.search(r"(?:Commit:| · commit) `(\w+)`", first.body)[1]
        # A compact command names its commit only at its end. Until then, none but the head can be wanted.
        return ask.pull.head[:7] if self.diary.setup.compact and not self.replies[ask.id] else None

    def full_commit_of(self, ask):
        return next(sha for _, sha in ask.pull.head_log if sha.startswith(self.commit_of(ask)))

    def number_of(self, ask):
        pattern = r"#(\d+)\]\(\S+\) · commit" if self.diary.setup.compact else r"#(\d+)"
        return re.search(pattern, self.reply(ask, "closing").body)[1]

    def decided_by(self, ask):
        """No later than this, since the first sign of the decision may have been held up."""
        signs = [comment for _, comment in self.replies[ask.id]] + (ask.post.reactions if ask.post else [])
        return min((sign.created_at + 1 for sign in signs), default=self.now)

    def pipelines_shown_for(self, ask):
        """Those that a trigger was sent for, or that the closing comment names.

        That is all of a command's pipelines, or none: a classic comment may leave its only one unnamed.
        """
        closing = self.reply(ask, "closing")
        if closing and not self.diary.setup.several:
            return set(self.pipelines)
        # The evidence for a label may link to another pipeline's build.
        said = re.sub(r" · \*.*", "", closing.body) if closing else ""
        ids = [one.parameters.get("BOT_RUN_ID", "") for one in self.witness.triggers]
        return {
            name
            for name, pipeline in self.pipelines.items()
            if re.search(rf"(?m)^(\S+ |\| \[?)?`{name}`(:|\]| \|)|/job/{pipeline.job}/", said)
            or (closing and any(f"-{ask.id}-{name}" in id for id in ids))
        }

    def is_said_to_have_passed(self, run):
        said, name = self.reply(run.ask, "closing").body, f"`{run.pipeline}`"
        if "✅ **Passed**" in said:
            return f"/job/{self.pipelines[run.pipeline].job}/" in said
        return bool(re.search(rf"✅ {name}: \*\*Passed|\[{name}\]\(\S+\) \| ✅", said))

    def confirmed_at(self, kill):
        """The time by which the bot had said that the builds were stopped or that none ran, if it did."""
        said = self.reply(kill, "closing")
        is_confirmed = said and re.search(r"`SUCCESS`|\*\*(Stopped|Nothing was|No build was)", said.body)
        return said.created_at + 1 if is_confirmed else None

    def claims(self, pull, pipeline, sha):
        """The accepted commands that may have set the pipeline's status for this pull request, in order."""
        return [
            ask
            for ask in self.asks
            if ask.pull is pull and ask.verb in ("run", "skip", "reuse-pipeline") and not ask.partial
            if self.commit_of(ask) == sha[:7] and True in scope.is_for(self, ask, pipeline)
        ]

    def labelled(self, pull, start, end):
        return during([(at, has) for at, one, has in self.diary.labels if one is pull], start, end)

    def meant(self, ask, sha):
        return sha == ask.commit if ask.commit else sha in during(ask.pull.head_log, ask.at, ask.at)

    def bases(self, pull, start, end):
        return during([(at, base) for at, one, base in self.diary.bases if one is pull], start, end)

    def untouched(self, pipeline, sha):
        return bool(self.pipelines[pipeline].folder) and sha not in self.diary.with_docs

    # Builds

    def is_ours(self, build):
        """Children, rebuilds and replays carry a run's id too, but the bot did not start them."""
        return not build.upstream and build.users[0] == self.jenkins.user

    def is_late(self, build):
        return self.witness.late_triggers[run_id(build)] > 0

    def pipeline_of(self, build):
        return next(name for name, pipeline in self.pipelines.items() if pipeline.job == job_name(build))

    def run_of(self, build):
        pipeline, sha = self.pipeline_of(build), build.parameters["BOT_SHA"]
        for _, group in self.diary.groups:
            if group.head == sha:
                return Run(pipeline, sha, group.pull, is_group=True)
        pull = next(pull for pull in self.diary.pulls if str(pull.number) == build.parameters["BOT_PR"])
        return Run(
            pipeline, sha, pull, next((ask for ask in self.asks if f"-{ask.id}-" in run_id(build)), None)
        )

    def builds_of(self, run):
        return [build for build in self.builds if self.run_of(build) == run]

    def may_vouch(self, build):
        """A pipeline can catch a stop and end in any way, so its result then proves nothing."""
        return all(stop.target is not build for stop in self.witness.stops)

    def failures_of(self, build):
        return [failure for failure in self.diary.failures if failure.build is build]

    def may_be_retried(self, build):
        causes = {failure.cause for failure in self.failures_of(build)}
        return causes == {"infrastructure"} or bool(causes and self.diary.setup.flaky_retries)

    def deciding_builds(self, run):
        """Those whose result may be the run's. For a command, that is its last attempt."""
        builds = self.builds_of(run)
        return [build for build in builds if not run.ask or run_id(build) == max(map(run_id, builds))]

    # Slots

    @property
    def builds_with_slots(self):
        """A trigger that lands late is a stray until the next tick, which no bot can prevent."""
        return [build for build in self.builds if not self.is_late(build)]

    def senders_of(self, build):
        return [self.run_of(build)]

    def first_asked_for(self, build):
        return min(map(self.asked_at, self.senders_of(build)))

    def holds_slot(self, build, at):
        if not build.started_at <= at < build.ended_at:
            return False
        return not any(self.was_out_of_sight(run, at) for run in self.senders_of(build))

    # Runs

    @property
    def started_runs(self):
        return [self.run_of(build) for build in self.builds]

    def asked_at(self, run):
        """No earlier than this, since an automatic run does not show which event it is for."""
        if run.ask:
            return run.ask.at
        if run.is_group:
            return next(at for at, group in self.diary.groups if group.head == run.sha)
        return next(at for at, sha in run.pull.head_log if sha == run.sha)

    def may_start_unasked(self, run):
        pipeline = self.pipelines[run.pipeline]
        if run.is_group:
            return pipeline.required
        if not self.diary.setup.auto_run or run.pull.author not in MAINTAINERS or pipeline.when != "auto":
            return False
        return not pipeline.needs_label or True in self.labelled(run.pull, self.asked_at(run), self.now)

    def label_runs_since(self, run, since):
        """The times at which an added label may have started the run's pipeline anew."""
        if not self.pipelines[run.pipeline].needs_label or not self.may_start_unasked(run):
            return []
        return [
            at for at, pull, is_added in self.diary.labels if pull is run.pull and is_added and at >= since
        ]

    def later_asks(self, run, surely=True):
        """The accepted commands that put an end to this run, or without `surely`, that may have."""
        if run.is_group:
            return []
        if run.ask:
            later = self.asks[self.asks.index(run.ask) + 1 :]
        else:
            later = [ask for ask in self.asks if ask.at >= self.asked_at(run)]
        return [
            ask
            for ask in later
            if ask.pull is run.pull and ask.verb in SUPERSEDING and self.commit_of(ask)
            if (all if surely else any)(scope.ends(self, ask, run))
        ]

    def was_called_off(self, run, until, besides=None):
        """Whether a command, or a change to the pull request or the merge group, had outdated the run."""
        if run.is_group:
            return self.diary.destroyed.get(run.sha, until + 1) <= until
        if any(ask.at <= until and ask is not besides for ask in self.later_asks(run, surely=False)):
            return True
        since = self.asked_at(run)
        if any(at <= until for at in self.label_runs_since(run, since)):
            return True
        changes = [what for at, pull, what in self.diary.changes if pull is run.pull and since <= at <= until]
        # The first change is the one that started an automatic run.
        return len(changes) > (0 if run.ask else 1)

    def was_out_of_sight(self, run, until, has_build=True):
        """A run that has yet to be triggered is given up at once, and any other only after a grace."""
        job, since = self.pipelines[run.pipeline].job, self.asked_at(run)
        spells = [
            spell
            for spell in self.diary.blindness
            if spell.job in (None, job) and spell.start <= until and spell.end >= since
        ]
        if not spells or not has_build:
            return bool(spells)
        lasted = min(until, max(spell.end for spell in spells)) - max(since, spells[0].start)
        is_short = any(spell.job for spell in spells) or self.was_called_off(run, until)
        return lasted >= (_SHORT_GRACE if is_short else _LONG_GRACE)

    def ran_out_of_triggers(self, run):
        if run.ask:
            closing = self.reply(run.ask, "closing")
            return bool(closing) and "asked several times" in closing.body
        log = self.repo.status_log
        return any(status.sha == run.sha and "did not take the build" in status.description for status in log)

    def may_lack_result(self, run, builds, until):
        """Whether something outside the bot took the run's result away. An outage that passes does not."""
        stopped_by_bot = [stop.target for stop in self.witness.stops]
        if any(build.result == "ABORTED" and build not in stopped_by_bot for build in builds):
            return True
        gone = [one for one, at in self.diary.lost.items() if at <= until] + self.witness.bystanders
        if any(self.is_ours(one) and self.run_of(one) == run for one in gone):
            return True
        # Its trigger, or that of its retry, may have been due while the job was out of sight.
        has_build = bool(builds) and not any(
            self.is_late(build) or self.may_be_retried(build) for build in builds
        )
        return self.was_out_of_sight(run, until, has_build) or self.ran_out_of_triggers(run)
