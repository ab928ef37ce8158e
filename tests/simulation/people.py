"""What people do in a history, and the plain record of it that the oracle reads."""

from dataclasses import dataclass, field

from bellpull_cli.standins.jenkins import Case, Stage

MAINTAINERS = ("dana", "sam")
OUTSIDER = "eve"
GRANTED_RUNS = 2
RETRIES = 1
#: Fewer than the cap on replies to an outsider, so that each must be answered.
_OUTSIDER_COMMENTS = 5


@dataclass(frozen=True)
class Setup:
    app: bool = False
    several: bool = False
    auto_run: bool = False
    cap: int | None = None
    poll_seconds: int = 30

    @property
    def pipelines(self):
        """By name: the job, the context, and the folder that it is limited to."""
        if self.several:
            return {"code": ("code", "ci/jenkins/code", ""), "docs": ("docs", "ci/jenkins/docs", "docs/")}
        return {"default": ("code", "ci/jenkins", "")}

    def install(self, world):
        for job, _, _ in self.pipelines.values():
            world.jenkins.add_job(job)
        if self.app:
            world.become_app()
        settings = [
            f"auto_run = {str(self.auto_run).lower()}",
            f"allow_runs = {GRANTED_RUNS}",
            f"infrastructure = ['No space left']\ninfrastructure_retries = {RETRIES}",
            f"max_concurrent = {self.cap}" if self.cap else "",
            "pipelines.code.job = 'code'\npipelines.docs = { job = 'docs', paths = ['docs/'] }"
            * self.several,
        ]
        world.configure(
            "\n".join(settings), f"poll_seconds = {self.poll_seconds}", None if self.several else "code"
        )


@dataclass
class Ask:
    #: As in the hidden marker of its replies.
    id: str
    pull: object
    by: str
    verb: str
    at: int
    order: int
    partial: bool = False
    named: str | None = None
    commit: str | None = None


@dataclass
class Diary:
    setup: Setup
    pulls: list = field(default_factory=list)
    asks: list = field(default_factory=list)
    #: When each pull request was pushed, retargeted, closed or reopened: (time, pull, what).
    changes: list = field(default_factory=list)
    #: (time, pull, base)
    bases: list = field(default_factory=list)
    #: (group, pull); and the heads of those that were destroyed.
    groups: list = field(default_factory=list)
    destroyed: set = field(default_factory=set)
    #: The commits in which something under docs/ differs from the base.
    with_docs: set = field(default_factory=set)
    infrastructure_failures: list = field(default_factory=list)
    aborted_by_hand: list = field(default_factory=list)
    jenkins_crashed: bool = False

    def opened(self, pull, now):
        self.pulls.append(pull)
        self.bases.append((int(now), pull, pull.base))
        self.changes.append((int(now), pull, "open"))

    def comment(self, pull, by, text, **facts):
        comment = pull.comment(by, text)
        self.asks.append(
            Ask(f"comment-{comment.id}", pull, by, text.split()[1], comment.created_at, comment.id, **facts)
        )


class People:
    def __init__(self, world, diary):
        self.world, self.diary, self.random = world, diary, world.random
        for author, fork in [("dana", None), (OUTSIDER, OUTSIDER), ("sam", None)][
            : self.random.randint(2, 3)
        ]:
            diary.opened(world.repo.open_pull(author, fork_owner=fork), world.clock())

    def act(self):
        pull = self.random.choice(self.diary.pulls)
        actions = {
            self.command: 12,
            self.end_build: 7,
            self.push: 3,
            self.retarget: 1,
            self.close_or_reopen: 1,
        }
        actions |= {
            self.outsider: 2,
            self.merge_queue: 1,
            self.outage: 2,
            self.button: 2 * self.diary.setup.app,
        }
        self.random.choices(list(actions), list(actions.values()))[0](pull)

    def _say(self, pull, by, text, **facts):
        self.world.tell(f"#{pull.number} {by}: {text}")
        self.diary.comment(pull, by, text, **facts)

    def command(self, pull):
        named = self.random.choice([None, None, "code", "docs"]) if self.diary.setup.several else None
        choices = [
            (f"/bot run {named or ''}", {"named": named}, 7),
            (f"/bot run --commit {pull.head}", {"commit": pull.head}, 1),
            ("/bot run --skip-test", {"partial": True}, 2),
            (f"/bot kill {named or ''}", {"named": named}, 3),
            ("/bot skip --comment trivial", {}, 2),
            ("/bot reuse-pipeline", {}, 2),
            ("/bot status", {}, 0.5),
            ("/bot allow", {}, 4 * (pull.author == OUTSIDER)),
            ("/bot revoke", {}, pull.author == OUTSIDER),
        ]
        text, facts, _ = self.random.choices(choices, [weight for _, _, weight in choices])[0]
        self._say(pull, self.random.choice(MAINTAINERS), text, **facts)
        if pull.author == OUTSIDER and self.random.random() < 0.25:
            self.world.clock.now += self.random.choice([0, 1])
            self.push(pull)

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
        subject, _, pipeline = check.external_id.split()
        self.world.tell(f"{subject} sam presses Re-run on {check.name} of {check.head_sha[:7]}")
        self.world.repo.press(check, "sam", "rerun")
        pull = next(one for one in self.diary.pulls if subject == f"pull/{one.number}")
        id, named = (
            f"button-{self.world.github.deliveries[-1].guid}",
            pipeline if self.diary.setup.several else None,
        )
        now = int(self.world.clock())
        self.diary.asks.append(
            Ask(id, pull, "sam", "run", now, 0, "partial" in check.name, named, check.head_sha)
        )
        # GitHub gives a press no time, so within one second its order cannot be known.
        self.world.wait(1)

    def _changed(self, pull, what):
        self.diary.changes.append((int(self.world.clock()), pull, what))
        self.world.tell(f"#{pull.number} {what}: {pull.head[:7]} on {pull.base}")
        if self.random.random() < 0.15:
            pull.serve_stale(1)

    def push(self, pull):
        if pull.state != "open":
            return
        earlier = [sha for _, sha in pull.head_log if sha != pull.head]
        if earlier and self.random.random() < 0.3:
            pull.force_push(self.random.choice(earlier))
        else:
            docs = pull.head in self.diary.with_docs or self.random.random() < 0.4
            pull.push({f"{'docs' if docs else 'src'}/{pull.number}-{len(self.world.story)}": "text\n"})
            self.diary.with_docs.update([pull.head] * docs)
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
        live = [group for group, _ in self.diary.groups if group.head not in self.diary.destroyed]
        if live:
            live[0].destroy()
            self.diary.destroyed.add(live[0].head)
            self.world.tell(f"group {live[0].head[:7]} is destroyed")
        elif pull.state == "open":
            group = pull.enqueue()
            self.diary.groups.append((group, pull))
            self.diary.with_docs.update([group.head] * (pull.head in self.diary.with_docs))
            self.world.tell(f"#{pull.number} enters the merge queue as {group.head[:7]}")

    def end_build(self, _=None, build=None):
        if not build and not self.world.jenkins.running:
            return
        build = build or self.random.choice(self.world.jenkins.running)
        ending = self.random.choices(
            ["pass", "fail", "infrastructure", "abort", "early pass"], [5, 2, 1, 0.3, 1.5]
        )[0]
        self.world.tell(f"{build.job.name} #{build.number}: {ending}")
        if ending == "pass":
            build.finish("SUCCESS", stages=[Stage("Test")])
        elif ending == "early pass":
            build.progress(result="SUCCESS")
        elif ending == "abort":
            self.diary.aborted_by_hand.append(build)
            build.abort()
        else:
            tests = [Case("suite", "test", "FAILED", "No space left")] * (ending == "fail")
            self.diary.infrastructure_failures += [build] * (not tests)
            build.finish("FAILURE", stages=[Stage("Test", "failure", log="No space left")], tests=tests)

    def outage(self, pull):
        world, seconds = self.world, self.random.uniform(10, 150)
        what = self.random.choice(
            ["down", "restart", "crash", "busy", "stubborn", "rate limit", "tokens expire"]
        )
        world.tell(f"{what}, for {seconds:.0f} s")
        if what == "down":
            world.jenkins.go_down()
            world.later(seconds, world.jenkins.come_up)
        elif what in ("restart", "crash"):
            self.diary.jenkins_crashed |= what == "crash"
            world.jenkins.restart(crash=what == "crash")
        elif what == "busy":
            world.jenkins.executors = 0
            world.later(seconds, lambda: setattr(world.jenkins, "executors", None))
        elif what == "stubborn":
            for build in world.jenkins.running:
                build.ignores = {"stop"}
        elif what == "rate limit":
            world.github.rate_limit(seconds, secondary=self.random.random() < 0.5)
        else:
            world.github.expire_tokens()
