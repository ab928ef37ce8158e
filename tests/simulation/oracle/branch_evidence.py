"""The evidence of a multibranch history, in which a build need not say which run it is for.

The witness knows which of the bot's requests went into each queue item, and the stand-in knows each build's
real head and causes. Where a request carries no run's id, it may be that of any run which was open then.
"""

import math
from functools import cached_property

from ..diary import MAINTAINERS
from ..settings import JENKINSFILES
from ..workload import Order
from . import scope
from .evidence import Evidence, Run, during

#: How long the manual lets a run wait for its job.
_JOB_WAIT = 15 * 60


def item_of(build):
    return getattr(build, "item", build)


class BranchEvidence(Evidence):
    def is_ours(self, build):
        return not build.upstream and self.jenkins.user in build.users

    def is_only_ours(self, causes):
        return all((cause.kind, cause.by) == ("user", self.jenkins.user) for cause in causes)

    def triggers_of(self, build):
        return [trigger for trigger in self.witness.triggers if trigger.item is item_of(build)]

    def is_late(self, build):
        return any(trigger.is_late for trigger in self.triggers_of(build))

    def run_of(self, build):
        """Names the commit that was really built, and no command."""
        return Run(self.pipeline_of(build), build.head, build.job.pull, is_group=not build.job.pull)

    @property
    def builds_with_slots(self):
        return [build for build in super().builds_with_slots if self.is_only_ours(build.causes)]

    # Runs

    @cached_property
    def runs(self):
        """Every run that may have wanted a build."""
        runs = []
        for pipeline in self.pipelines:
            for ask in self.asks:
                if ask.verb == "run" and self.commit_of(ask) and True in scope.is_for(self, ask, pipeline):
                    runs.append(Run(pipeline, self.full_commit_of(ask), ask.pull, ask))
            unasked = [Run(pipeline, group.head, group.pull, is_group=True) for _, group in self.diary.groups]
            unasked += [Run(pipeline, sha, pull) for pull in self.diary.pulls for _, sha in pull.head_log]
            runs += filter(self.may_start_unasked, unasked)
        return [
            run
            for run in runs
            if (run.ask and run.ask.picks_pipelines) or not self.untouched(run.pipeline, run.sha)
        ]

    @property
    def started_runs(self):
        return [run for run in self.runs if self.builds_of(run)]

    def closed_at(self, run):
        closing = run.ask and self.reply(run.ask, "closing")
        return closing.created_at + 1 if closing else math.inf

    def was_called_off(self, run, until, besides=None):
        return super().was_called_off(run, until, besides) or self._lost_its_grant(run, until)

    def _lost_its_grant(self, run, until):
        """A fork that is trusted only by `allow` gets no new build after `revoke`."""
        if run.is_group or run.pull.author in MAINTAINERS or self.diary.setup.multibranch.untrusted_forks:
            return False
        asks = [ask for ask in self.asks if ask.pull is run.pull and ask.by in MAINTAINERS]
        allowed_at = max(
            (ask.at for ask in asks if ask.verb == "allow" and ask.at <= self.asked_at(run)), default=0
        )
        return any(ask.verb == "revoke" and allowed_at <= ask.at <= until for ask in asks)

    def is_job_of(self, run, project, branch):
        if project != self.pipelines[run.pipeline].job:
            return False
        if not run.is_group:
            return branch == self.diary.setup.multibranch.job_of(run.pull)
        return any(group.head == run.sha and group.branch == branch for _, group in self.diary.groups)

    def uses(self, run, job):
        return self.is_job_of(run, job.project.name, job.head_name)

    def senders(self, trigger):
        return [run for run in self.runs if self._may_have_sent(run, trigger)]

    def _may_have_sent(self, run, trigger):
        if not self.is_job_of(run, trigger.job, trigger.branch):
            return False
        if not (id := trigger.parameters.get("BOT_RUN_ID")):
            return self.asked_at(run) <= trigger.at <= self.closed_at(run) and not run.flags
        ask = next((ask for ask in self.asks if f"-{ask.id}-" in id), None)
        return run.ask is ask and run.sha == trigger.parameters["BOT_SHA"]

    def senders_of(self, build):
        return [run for trigger in self.triggers_of(build) for run in self.senders(trigger)]

    def serves(self, build, run):
        """Whether the run asked for it, or could not tell it from one that it asked for."""
        if run in self.senders_of(build):
            return True
        item = item_of(build)
        if build.parameters.get("BOT_RUN_ID") or not self.uses(run, build.job):
            return False
        return self.asked_at(run) <= (item.left_at or self.now) and item.since <= self.closed_at(run)

    def builds_of(self, run):
        return [build for build in self.builds if self.serves(build, run)]

    def has_flags_of(self, build, run):
        return Order(build.parameters).flags == run.flags

    def is_as_asked(self, build, run):
        """A queue item has no commit yet, and nor has a build whose look-up failed."""
        if getattr(build, "head", None) not in (None, run.sha) or not self.has_flags_of(build, run):
            return False
        return not self._lost_parameters(build, run)

    def _lost_parameters(self, build, run):
        sent = (trigger.parameters for trigger in self.triggers_of(build))
        needs = bool(run.flags) or any("TOOLCHAIN" in parameters for parameters in sent)
        return needs and not build.parameters.get("BOT_RUN_ID")

    # Results

    def may_vouch(self, build):
        runs = (run for run in self.runs if self.serves(build, run))
        return super().may_vouch(build) and any(self.is_as_asked(build, run) for run in runs)

    def deciding_builds(self, run):
        builds = [build for build in self.builds_of(run) if self.is_as_asked(build, run)]
        if not run.ask:
            return builds
        said = self.reply(run.ask, "closing").body
        after_link = "" if self.diary.setup.compact else " completed with status"
        return [build for build in builds if f"/{build.path}){after_link}" in said]

    def may_lack_result(self, run, builds, until):
        builds = self.builds_of(run)
        stopped_by_bot = [stop.target for stop in self.witness.stops]
        if any(build.result == "ABORTED" and build not in stopped_by_bot for build in builds):
            return True
        if any(not self.is_as_asked(build, run) or not build.scm_revision for build in builds):
            return True
        items = [one.item for one in self.witness.triggers if one.item and run in self.senders(one)]
        if any(not self.is_as_asked(item, run) for item in items):
            return True
        gone = [one for one, at in self.diary.lost.items() if at <= until] + self.witness.bystanders
        if any(self.is_ours(one) and self.serves(one, run) for one in gone):
            return True
        if self._may_lack_parameters(run, until) or self._never_had_a_job(run, until):
            return True
        if self._lost_its_grant(run, until) or any(self._merged_another_base(one, run) for one in builds):
            return True
        # Without an id, it is not known whether any of these builds is the run's own.
        has_build = bool(builds) and all(
            self.senders_of(build) == [run] and not self.is_late(build) and not self.may_be_retried(build)
            for build in builds
        )
        return self.was_out_of_sight(run, until, has_build) or self.ran_out_of_triggers(run)

    def _merged_another_base(self, build, run):
        revision, since = build.scm_revision, self.asked_at(run)
        return revision.merge and self.bases(run.pull, since, build.started_at) != {revision.base}

    def _may_lack_parameters(self, run, until):
        """A job has the parameters of the Jenkinsfile that its last build read, and none before that."""
        since = self.asked_at(run)
        if not run.flags and not any(one.toolchain for one in during(self.diary.deployments, since, until)):
            return False
        declared = [(0, False)]
        for build in self.jenkins.builds:
            if build.head and self.uses(run, build.job):
                read = during(self.diary.jenkinsfiles, build.started_at, build.started_at)
                declared.append((build.started_at, all("BOT_RUN_ID" in JENKINSFILES[one] for one in read)))
                if build.job.disabled:
                    declared.append((self.diary.lost[build], False))
        return False in during(sorted(declared, key=lambda entry: entry[0]), since, until)

    def _never_had_a_job(self, run, until):
        """The bot asks for one scan. That may be lost on its way, or with a project that is made anew."""
        project, since = self.pipelines[run.pipeline].job, self.asked_at(run)
        scans = [
            scan for scan in self.witness.scans if scan.project.name == project and since <= scan.at <= until
        ]
        return until >= since + _JOB_WAIT and any(not scan.arrived or scan.project.disabled for scan in scans)
