"""What a multibranch project does by itself in a history, and what people do to it."""

from functools import partial

from .settings import JENKINSFILES

_ANY_TRIGGER = r"POST .*/job/PR-[^/]*/build"


class Projects:
    """Each action takes a pull request, as those of `People` do."""

    def __init__(self, world, diary, people):
        self.world, self.diary, self.people, self.random = world, diary, people, world.dice("projects")
        self.jenkins = world.jenkins
        self._changes_heard = self._groups_heard = 0

    @property
    def _projects(self):
        return [self.jenkins.root.items[name] for name in self.diary.setup.jobs]

    def _jobs_of(self, pull):
        jobs = (job for project in self._projects for job in project.items.values())
        return [job for job in jobs if job.pull is pull and job.buildable]

    def send_webhooks(self):
        """Jenkins has webhooks of its own, which come at once, late or never."""
        for _, pull, _ in self.diary.changes[self._changes_heard :]:
            self._sooner_or_later(partial(self._notice, pull))
        for _ in self.diary.groups[self._groups_heard :]:
            self._sooner_or_later(partial(self.scan, None))
        self._changes_heard, self._groups_heard = len(self.diary.changes), len(self.diary.groups)

    def _sooner_or_later(self, action):
        delay = self.random.choice([0, 0, 0, 10, 70, None])
        if delay == 0:
            action()
        elif delay:
            self.world.later(delay, action)

    def _notice(self, pull):
        self.world.tell(f"Jenkins notices #{pull.number}")
        for project in self._projects:
            project.notice(pull)

    def scan(self, _):
        self.world.tell("Jenkins scans")
        for project in self._projects:
            project.scan()

    def prune(self, _):
        self.scan(None)
        before = self.jenkins.queue + [build for build in self.jenkins.builds if not build.deleted]
        for project in self._projects:
            project.prune()
        gone = [one for one in before if one.job.disabled]
        self.world.tell(f"Jenkins prunes its dead jobs, with {gone}")
        self.diary.lost.update(dict.fromkeys(gone, self.world.clock()))

    def edit_jenkinsfile(self, _):
        name = self.random.choice([name for name in JENKINSFILES if name != self.diary.jenkinsfiles[-1][1]])
        self.world.tell(f"the Jenkinsfile declares {name}")
        self.diary.jenkinsfiles.append((self.world.clock(), name))
        for project in self._projects:
            project.parameters = list(JENKINSFILES[name])

    def fail_lookups(self, _):
        def set_failing(failing):
            self.jenkins.settle()
            for project in self._projects:
                project.lookup_fails = failing

        self.world.tell("Jenkins cannot look up heads, for 40 s")
        set_failing(True)
        self.world.later(40, partial(set_failing, False))

    def occupy_executors(self, _):
        seconds = self.random.choice([15, 50, 120])
        self.world.tell(f"busy, for {seconds} s")
        self.jenkins.executors = 0
        self.world.later(seconds, lambda: setattr(self.jenkins, "executors", None))

    def build_by_hand(self, pull):
        """The request merges into an equal one, so sam sometimes copies a queued item's values."""
        queued = [item for item in self.jenkins.queue if not item.upstream and item.job.buildable]
        if queued and self.random.random() < 0.6:
            item = self.random.choice(queued)
            self._ask_as_sam(item.job, dict(item.parameters))
            return
        for job in self._jobs_of(pull):
            self._ask_as_sam(job, job.bind({}))

    def _ask_as_sam(self, job, parameters):
        with self.jenkins.scheduler:
            item, is_new = self.jenkins.scheduler.submit(job, parameters, "sam", job.quiet_period)
        self.world.tell(f"sam {'queues' if is_new else 'joins'} {item}")

    def run_as_the_head_moves(self, pull):
        """The push comes after the bot's last look, and before Jenkins's."""
        self._run_with_surprise(pull, self.people.push)

    def run_as_the_parameters_change(self, pull):
        """Another build rewrites the job's parameters after the bot has read them."""

        def rewrite(pull):
            self.edit_jenkinsfile(pull)
            for job in self._jobs_of(pull):
                job.start()

        self._run_with_surprise(pull, rewrite)

    def _run_with_surprise(self, pull, surprise):
        until = self.world.clock() + 60
        self.jenkins.faults.before(_ANY_TRIGGER, lambda: self.world.clock() < until and surprise(pull))
        self.people.run(pull)
