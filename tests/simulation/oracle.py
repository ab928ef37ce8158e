"""Judges a history from the stand-ins' side. It imports nothing of the product, and reads no record."""

import json
import re
from collections import Counter, defaultdict

from .people import GRANTED_RUNS, MAINTAINERS, RETRIES

SUPERSEDING = ("run", "kill", "skip", "reuse-pipeline")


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


def is_full(build):
    return not {"skip_test", "only_multi_gpu_test"} & json.loads(build.parameters["BOT_OPTIONS"]).keys()


class Oracle:
    def __init__(self, diary, repo, jenkins, late_triggers):
        self.diary, self.repo, self.jenkins, self.late = diary, repo, jenkins, late_triggers
        self.pipelines = diary.setup.pipelines
        self.replies = defaultdict(list)
        for comment in (comment for pull in diary.pulls for comment in pull.comments):
            if marker := re.search(r"<!-- bellpull:1 (\S+) (\S+) -->\Z", comment.body):
                self.replies[marker[1]].append((marker[2], comment))
        self.asks = sorted(diary.asks, key=lambda ask: (ask.at, ask.order))

    # What can be read off the pull requests and Jenkins

    def reply(self, ask, kind):
        return next((comment for name, comment in self.replies[ask.id] if name == kind), None)

    def commit_of(self, ask):
        """Abbreviated; None unless the command was accepted."""
        first = self.reply(ask, "ack") or self.reply(ask, "closing")
        return first and re.search(r"Commit: `(\w+)`", first.body)[1]

    def ask_for(self, build):
        return next((ask for ask in self.asks if f"-{ask.id}-" in run_id(build)), None)

    def pipeline_of(self, build):
        return next(name for name, (job, _, _) in self.pipelines.items() if job == build.job.name)

    def builds(self, pipeline, sha):
        mine = (build for build in self.jenkins.builds if self.pipeline_of(build) == pipeline)
        return [build for build in mine if build.parameters["BOT_SHA"].startswith(sha)]

    def later_asks(self, ask, pipeline):
        """The accepted commands that put an end to this one's run."""
        return [
            other
            for other in self.asks[self.asks.index(ask) + 1 :]
            if other.pull is ask.pull and other.verb in SUPERSEDING and self.commit_of(other)
            if other.named in (None, pipeline)
        ]

    def untouched(self, pipeline, sha):
        return bool(self.pipelines[pipeline][2]) and sha not in self.diary.with_docs

    def meant(self, ask, sha):
        return sha == ask.commit if ask.commit else sha in during(ask.pull.head_log, ask.at, ask.at)

    # While builds are still running

    def check_running(self):
        live = [*self.jenkins.running, *self.jenkins.queue]
        for id, count in Counter(map(run_id, live)).items():
            require(count == 1, "builds", f"{id} has {count} live builds")
        for build in live:
            sha, ask = build.parameters["BOT_SHA"], self.ask_for(build)
            if any(group.head == sha for group, _ in self.diary.groups):
                require(sha not in self.diary.destroyed, "builds", f"{build} outlives its merge group")
                continue
            pull = next(pull for pull in self.diary.pulls if str(pull.number) == build.parameters["BOT_PR"])
            current = (pull.state, pull.head, pull.base) == ("open", sha, build.parameters["BOT_BASE_REF"])
            require(current, "builds", f"{build} is outdated and still running")
            superseded = ask and self.later_asks(ask, self.pipeline_of(build))
            require(not superseded, "builds", f"{build} runs on after {superseded}")
        slots = Counter((one.job.name, one.parameters["BOT_SHA"]) for one in live)
        require(max(slots.values(), default=1) == 1, "builds", f"two runs of one pipeline are live: {live}")

    # Once all is over

    def check_all(self):
        self.check_greens()
        self.check_answers()
        self.check_access()
        self.check_builds()
        self.check_final_statuses()

    def check_greens(self):
        contexts = {context: name for name, (_, context, _) in self.pipelines.items()}
        for status in self.repo.status_log:
            if status.state == "success":
                earned = self._earned(contexts[status.context], status.sha, status.created_at)
                require(earned, "false green", f"{status}")

    def _earned(self, pipeline, sha, at):
        def passed(builds):
            return any(
                one.result == "SUCCESS" and is_full(one) and (one.ended_at or at + 9) < at + 1
                for one in builds
            )

        if self.untouched(pipeline, sha) or passed(self.builds(pipeline, sha)):
            return True
        for ask in self.asks:
            if ask.by in MAINTAINERS and ask.at <= at and self.meant(ask, sha):
                own = [
                    one
                    for one in self.builds(pipeline, "")
                    if one.parameters["BOT_PR"] == str(ask.pull.number)
                ]
                if ask.verb == "skip" or (ask.verb == "reuse-pipeline" and passed(own)):
                    return True
        return False

    def check_answers(self):
        for ask in self.asks:
            kinds = [kind for kind, _ in self.replies[ask.id]]
            merged = kinds == ["closing"] and "triggered by Bot" in self.reply(ask, "closing").body
            require(merged or kinds in (["answer"], ["ack", "closing"]), "answers", f"{ask} got {kinds}")
        for id, replies in self.replies.items():
            if not id.startswith(("comment-", "button-")):
                require([kind for kind, _ in replies] == ["closing"], "answers", f"{id} got {replies}")
        accepted = [ask for ask in self.asks if self.commit_of(ask)]
        numbers = [re.search(r"#(\d+)", self.reply(ask, "closing").body)[1] for ask in accepted]
        require(len(set(numbers)) == len(numbers), "answers", f"a number was used twice: {numbers}")

    def check_access(self):
        granted = set()
        for build in self.jenkins.builds:
            ask, sha = self.ask_for(build), build.parameters["BOT_SHA"]
            if not ask:
                trusted = [pull for pull in self.diary.pulls if pull.author in MAINTAINERS]
                own = self.diary.setup.auto_run and any(
                    sha == head for one in trusted for _, head in one.head_log
                )
                require(own or any(group.head == sha for group, _ in self.diary.groups), "access", f"{build}")
            elif ask.by in MAINTAINERS:
                proven = self.meant(ask, sha) or (ask.pull.author in MAINTAINERS and not ask.commit)
                require(proven, "access", f"{build} is not the commit that {ask} saw")
            else:
                require(self._was_allowed(ask), "access", f"{build} was started by {ask}")
                granted.add(ask.id)
        allows = sum(ask.verb == "allow" for ask in self.asks)
        require(len(granted) <= GRANTED_RUNS * allows, "access", f"{granted} on {allows} grants")

    def _was_allowed(self, ask):
        before = [
            one for one in self.asks[: self.asks.index(ask)] if one.pull is ask.pull and one.by in MAINTAINERS
        ]
        # A revoke binds once the bot has confirmed it.
        binding = [
            one.verb
            for one in before
            if one.verb == "allow" or (one.verb == "revoke" and self.reply(one, "answer").created_at < ask.at)
        ]
        return ask.by == ask.pull.author and binding[-1:] == ["allow"]

    def check_builds(self):
        require(not self.jenkins.running and not self.jenkins.queue, "builds", "something is left in Jenkins")
        for id, count in Counter(map(run_id, self.jenkins.builds)).items():
            require(count <= 1 + self.late[id], "builds", f"{id} was built {count} times")
            if retry := re.search(r"-retry(\d+)$", id):
                first = [
                    one for one in self.diary.infrastructure_failures if run_id(one) == id[: retry.start()]
                ]
                require(first and int(retry[1]) <= RETRIES, "builds", f"{id} retries what it should not")
        # A trigger that lands late is a stray until the next tick, which no bot can prevent.
        prompt = [build for build in self.jenkins.builds if not self.late[run_id(build)]]
        for build in prompt:
            beside = [
                one
                for one in prompt
                if one.job is build.job and one.started_at <= build.started_at < one.ended_at
            ]
            require(len(beside) <= (self.diary.setup.cap or 99), "builds", f"over the cap: {beside}")
            ask = self.ask_for(build)
            for kill in self.later_asks(ask, self.pipeline_of(build)) if ask else ():
                said = self.reply(kill, "closing")
                # The run's own command may have reached the bot only after the kill.
                known = build.started_at < kill.at
                if kill.verb == "kill" and known and "`SUCCESS`" in said.body:
                    require(build.ended_at < said.created_at + 1, "builds", f"{build} outlived {said.body}")

    def check_final_statuses(self):
        for pipeline, (_, context, _) in self.pipelines.items():
            for pull in self.diary.pulls:
                for sha in {sha for _, sha in pull.head_log}:
                    status, allowed = self.repo.status(sha, context), self._final_states(pull, sha, pipeline)
                    state = status and status.state
                    if state == "pending":
                        state = "void" if "base branch" in status.description else state
                        state = "held" if "maintainer" in status.description else state
                    require(
                        state in allowed, "final status", f"{sha[:7]} {context} is {status}, not {allowed}"
                    )
            for group, _ in self.diary.groups:
                status, builds = self.repo.status(group.head, context), self.builds(pipeline, group.head)
                allowed = self._states_from(builds, pipeline, group.head)
                allowed |= {None, "error"} if group.head in self.diary.destroyed else set()
                require(
                    (status and status.state) in allowed, "final status", f"group: {status}, not {allowed}"
                )

    def _final_states(self, pull, sha, pipeline):
        claims = [
            ask
            for ask in self.asks
            if ask.pull is pull and ask.verb in ("run", "skip", "reuse-pipeline") and not ask.partial
            if self.commit_of(ask) == sha[:7] and ask.named in (None, pipeline)
        ]
        states = self._states_of(claims[-1], pipeline, sha) if claims else {None}
        if not self.diary.setup.auto_run:
            return states
        if pull.author not in MAINTAINERS:
            return states | ({"held", "void"} if not claims else set())
        last_change = max(
            at for at, one, what in self.diary.changes if one is pull and what in ("push", "open")
        )
        if claims and claims[-1].at > last_change:
            return states
        # An automatic run came last, unless a command or a further change got in first.
        builds = [build for build in self.builds(pipeline, sha) if not self.ask_for(build)]
        automatic = self._states_from(builds, pipeline, sha)
        left_alone = (pull.head, pull.state) == (sha, "open") and not any(
            ask.pull is pull and self.commit_of(ask) == sha[:7] for ask in self.asks
        )
        retargeted = sum(one is pull for _, one, _ in self.diary.bases) > 1
        killed = any(
            ask.pull is pull and ask.verb in SUPERSEDING and self.commit_of(ask) for ask in self.asks
        )
        churned = sum(one is pull for _, one, _ in self.diary.changes) > 2
        automatic |= {"error"} if retargeted or killed or churned or not left_alone else set()
        return automatic | (set() if left_alone else states) | ({"void"} if retargeted else set())

    def _states_from(self, builds, pipeline, sha):
        if self.untouched(pipeline, sha):
            return {"success"}
        states = {{"SUCCESS": "success", "FAILURE": "failure"}.get(build.result, "error") for build in builds}
        return states | ({"error"} if self.diary.jenkins_crashed else set())

    def _states_of(self, ask, pipeline, sha):
        closing = self.reply(ask, "closing")
        if ask.verb != "run" or (self.untouched(pipeline, sha) and not ask.named):
            states = {"success"}
        else:
            builds = [build for build in self.builds(pipeline, sha) if self.ask_for(build) is ask]
            last = [build for build in builds if run_id(build) == max(map(run_id, builds))]
            states = {{"SUCCESS": "success", "FAILURE": "failure"}.get(one.result) for one in last} - {None}
            changed = any(one is ask.pull and at >= ask.at for at, one, _ in self.diary.changes)
            by_hand = any(build in self.diary.aborted_by_hand for build in builds)
            gave_up = self.diary.jenkins_crashed or "asked several times" in closing.body
            if changed or by_hand or gave_up or self.later_asks(ask, pipeline):
                states.add("error")
        bases = during(
            [(at, base) for at, one, base in self.diary.bases if one is ask.pull], ask.at, closing.created_at
        )
        if bases == {ask.pull.base}:
            return states
        # A commit that is no longer the head is not looked at again.
        return {"void"} if ask.pull.base not in bases and sha == ask.pull.head else states | {"void"}
