"""What people do on GitHub in a history."""

from .diary import MAINTAINERS, OUTSIDER, Ask
from .habits import LABEL, phrase_for
from .workload import EXTRA, INSIDE, LEAVES, pull_number

#: Fewer than the cap on replies to an outsider, so that each must be answered.
_OUTSIDER_COMMENTS = 5


class People:
    def __init__(self, world, diary, pipeline):
        self.world, self.diary, self.pipeline, self.random = world, diary, pipeline, world.dice("people")
        self.habit_dice = world.dice("people's habits")
        authors = [("dana", None), (OUTSIDER, OUTSIDER), ("sam", None)]
        for author, fork in authors[: self.random.randint(2, 3)]:
            diary.opened(world.repo.open_pull(author, fork_owner=fork), world.clock())

    def _say(self, pull, by, text, **facts):
        setup, dice = self.diary.setup, self.habit_dice
        phrase = phrase_for(text) if setup.aliases and dice.random() < 0.6 else None
        phrase = phrase and dice.choice([phrase, phrase.upper(), phrase.replace(" ", "  ")])
        if not setup.reviews or dice.random() < 0.6:
            self.world.tell(f"#{pull.number} {by}: {phrase or text}")
            self.diary.comment(pull, by, text, phrase, **facts)
            return
        commit = pull.head if dice.random() < 0.85 else dice.choice(pull.head_log)[1]
        # Reviews and comments are numbered apart, so within one second their order cannot be known.
        self.world.clock.now += 1
        self.world.tell(f"#{pull.number} {by}, in a review of {commit[:7]}: {phrase or text}")
        self.diary.review(pull, by, text, **facts | {"commit": commit}, phrase=phrase)
        self.world.clock.now += 1

    def _named(self):
        return self.random.choice([None, None, "code", "docs"]) if self.diary.setup.several else None

    def _flagged_runs(self):
        """(text, facts, weight)"""
        stage = self.random.choice([*LEAVES, *INSIDE])
        return [
            ("/bot run --skip-test", {"partial": True}, 1),
            (f"/bot run --stage-list {stage}", {"partial": True}, 1.5),
            (f"/bot run --debug --stage-list {stage}", {"partial": True}, 0.3),
            (f"/bot run --post-merge --stage-list {stage}", {"partial": True}, 0.5),
            ("/bot run --post-merge", {}, 1.5),
            (f"/bot run --extra-stage {EXTRA}", {}, 0.7),
            ("/bot run --disable-fail-fast", {}, 0.3),
            ("/bot run --disable-reuse-test", {}, 0.3),
            (f"/bot run --reuse-test {self.random.randint(1, 3)}", {}, 0.4),
        ]

    def _say_one_of(self, pull, choices):
        text, facts, _ = self.random.choices(choices, [weight for _, _, weight in choices])[0]
        self._say(pull, self.random.choice(MAINTAINERS), text, **facts)

    def command(self, pull):
        named = self._named()
        choices = [
            (f"/bot run {named or ''}", {}, 7),
            (f"/bot run --commit {pull.head}", {"commit": pull.head}, 1),
            *((text, facts, weight / 2) for text, facts, weight in self._flagged_runs()),
            (f"/bot kill {named or ''}", {}, 3),
            ("/bot skip --comment trivial", {}, 2),
            ("/bot reuse-pipeline", {}, 2),
            ("/bot status", {}, 0.5),
            ("/bot allow", {}, 4 * (pull.author == OUTSIDER)),
            ("/bot revoke", {}, pull.author == OUTSIDER),
        ]
        self._say_one_of(pull, choices)
        if pull.author == OUTSIDER and self.random.random() < 0.25:
            self.world.clock.now += self.random.choice([0, 1])
            self.push(pull)

    def _some_names(self):
        names = [*self.diary.setup.pipelines, "co*", "*", "code docs"]
        return self.habit_dice.choice(
            names + ["volume-*", "volume-*", "code *-b"] * bool(self.diary.setup.volumes)
        )

    def pick_pipelines(self, pull):
        names = self._some_names()
        choices = [
            (f"/bot run {names}", {}, 3),
            (f"/bot run {names} --skip-test", {"partial": True}, 0.5),
            (f"/bot kill {names}", {}, 1),
            (f"/bot skip {names} --comment trivial", {}, 4),
            (f"/bot reuse-pipeline {names}", {}, 1),
            ("/bot run --failed", {}, 1),
        ]
        self._say_one_of(pull, choices)

    def _end_some_builds(self, pull):
        """Leaves the pull request with a mix of pipelines that passed, failed and still run."""
        for build in self._builds_on(pull) or self._start_builds(pull):
            if ending := self.habit_dice.choice(["as it deserves", "as it deserves", "every flake", None]):
                self.pipeline.end(build, ending)
        self.world.wait(self.habit_dice.choice([0, *[self.diary.setup.poll_seconds] * 4]))

    def rerun_failed(self, pull):
        self._end_some_builds(pull)
        choices = [("/bot run --failed", {}, 6), ("/bot run --failed --skip-test", {"partial": True}, 0.5)]
        if self.diary.setup.several:
            choices.append((f"/bot run {self._some_names()} --failed", {}, 1.5))
        self._say_one_of(pull, choices)

    def reuse_some(self, pull):
        self._end_some_builds(pull)
        if self.habit_dice.random() < 0.7:
            self.push(pull)
            self.world.wait(1)
        self._say(pull, "sam", f"/bot reuse-pipeline {self._some_names()}")

    def run_partially(self, _):
        """There are few flags to choose from, so some runs repeat one that is under way."""
        flag = self.habit_dice.choice(["--skip-test", "--stage-list Unit", "--stage-list GPU"])
        self._say(self.diary.pulls[0], "dana", f"/bot run {flag}", partial=True)

    def relabel(self, pull):
        is_added = LABEL not in pull.labels
        pull.label(LABEL, "sam") if is_added else pull.unlabel(LABEL, "sam")
        self.diary.labels.append((int(self.world.clock()), pull, is_added))
        self.world.tell(f"#{pull.number} {'gains' if is_added else 'loses'} its label")
        if self.habit_dice.random() < 0.15:
            pull.serve_stale(1)

    def run_again(self, _):
        """Ends the first pull request's builds and runs it again, so that there is something to reuse."""
        pull = self.diary.pulls[0]
        for build in self._builds_on(pull):
            self.pipeline.end(build)
        self.world.wait(self.random.choice([0, self.diary.setup.poll_seconds]))
        self.run(pull)

    def _builds_on(self, pull):
        return [build for build in self.pipeline.top_builds() if pull_number(build) == pull.number]

    def _start_builds(self, pull):
        """Asks for a run, and returns its builds. A multibranch project may first have to be scanned."""
        self._say(pull, "dana", "/bot run")
        self.world.wait(1)
        for _ in range(2):
            if not self._builds_on(pull):
                self.world.jump(35)
        return self._builds_on(pull)

    def _end_builds(self, builds, ending):
        for build in builds:
            self.pipeline.end(build, ending)
        self.world.wait(self.diary.setup.poll_seconds)

    def run_past_a_flake(self, pull):
        """A run flakes and the next one passes, so that the flake is known from then on."""
        for ending in ("every flake", "as it deserves"):
            self._end_builds(self._start_builds(pull), ending)
        self.push(pull)
        self.world.wait(1)

    def flake(self, pull):
        """A build flakes, and so may each of its retries."""
        self._end_builds(self._builds_on(pull) or self._start_builds(pull), "flake")
        while self._builds_on(pull) and self.random.random() < 0.6:
            self._end_builds(self._builds_on(pull), "flake")

    def fail_early(self, pull):
        for build in self._builds_on(pull) or self._start_builds(pull):
            self.pipeline.fail_a_stage(build)
        self.world.wait(self.random.choice([0, 25, 55, 85]))

    def fail_one_pipeline(self, pull):
        self.push(pull, with_docs=True)
        self.world.wait(1)
        self._end_builds(self._start_builds(pull)[:1], "every flake")
        self.world.wait(self.random.choice([0, 45]))

    def run(self, pull):
        self._say_one_of(pull, [("/bot run", {}, 6), *self._flagged_runs()])
        self.world.settle()

    def kill_a_build(self, pull):
        """Kills where something runs, or else starts something."""
        busy = {pull_number(build) for build in self.pipeline.top_builds()}
        pulls = [one for one in self.diary.pulls if one.number in busy]
        if pulls:
            self._say(self.random.choice(pulls), "dana", "/bot kill")
        else:
            self._say(pull, "dana", "/bot run")

    def outsider(self, pull):
        if sum(ask.by == OUTSIDER for ask in self.diary.asks) < _OUTSIDER_COMMENTS:
            pull = self.random.choice([pull, self.diary.pulls[1]])
            self._say(
                pull, OUTSIDER, self.random.choice(["/bot run", "/bot run", "/bot skip --comment trust me"])
            )

    def button(self, pull):
        checks = [one for one in self.world.repo.check_runs if one.status == "completed" and one.actions]
        if not checks:
            return
        check = self.random.choice(checks)
        subject, request, pipeline = check.external_id.split()
        self.world.tell(f"{subject} sam presses Re-run on {check.name} of {check.head_sha[:7]}")
        self.world.repo.press(check, "sam", "rerun")
        pull = next(one for one in self.diary.pulls if subject == f"pull/{one.number}")
        id, names = f"button-{self.world.github.deliveries[-1].guid}", (pipeline,) * self.diary.setup.several
        now = int(self.world.clock())
        flags = next((ask.flags for ask in self.diary.asks if ask.id == request), {})
        self.diary.asks.append(
            Ask(id, pull, "sam", "run", now, 0, "partial" in check.name, names, check.head_sha, flags)
        )
        # GitHub gives a press no time, so within one second its order cannot be known.
        self.world.wait(1)

    def _changed(self, pull, what):
        self.diary.changes.append((int(self.world.clock()), pull, what))
        self.world.tell(f"#{pull.number} {what}: {pull.head[:7]} on {pull.base}")
        if self.random.random() < 0.15:
            pull.serve_stale(1)

    def push(self, pull, with_docs=False):
        if pull.state != "open":
            return
        earlier = [sha for _, sha in pull.head_log if sha != pull.head]
        if earlier and self.random.random() < 0.3:
            pull.force_push(self.random.choice(earlier))
        else:
            docs = with_docs or pull.head in self.diary.with_docs or self.random.random() < 0.4
            pull.push({f"{'docs' if docs else 'src'}/{pull.number}-{len(self.diary.changes)}": "text\n"})
            self.diary.with_docs.update([pull.head] * docs)
        if self.random.random() < 0.1:
            self.world.github.hide_commit(pull.head, self.random.choice([3, 40]))
        self._changed(pull, "push")

    def share_commit(self, pull):
        others = [one.head for one in self.diary.pulls if one.head != pull.head]
        if others and pull.state == "open":
            pull.force_push(self.random.choice(others))
            self._changed(pull, "push")

    def retarget(self, pull):
        if pull.state == "open":
            pull.retarget("release" if pull.base == "main" else "main")
            self.diary.bases.append((int(self.world.clock()), pull, pull.base))
            self._changed(pull, "retarget")

    def close_or_reopen(self, pull):
        pull.close() if pull.state == "open" else pull.reopen()
        self._changed(pull, "open" if pull.state == "open" else "close")

    def merge_queue(self, pull):
        live = [group for _, group in self.diary.groups if group.head not in self.diary.destroyed]
        if live:
            live[0].destroy()
            self.diary.destroyed[live[0].head] = self.world.clock()
            self.world.tell(f"group {live[0].head[:7]} is destroyed")
        elif pull.state == "open":
            group = pull.enqueue()
            self.diary.groups.append((self.world.clock(), group))
            self.diary.with_docs.update([group.head] * (pull.head in self.diary.with_docs))
            self.world.tell(f"#{pull.number} enters the merge queue as {group.head[:7]}")
