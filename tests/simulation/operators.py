"""What is done to Jenkins, GitHub and the deployment in a history, by people or by accident."""

import json
from dataclasses import replace

from .diary import Blindness
from .habits import POOL_SIZES
from .settings import CHILD_JOB


class Operators:
    """Each action takes a pull request, as those of `People` do. Most have no use for it."""

    def __init__(self, world, diary):
        self.world, self.diary, self.random = world, diary, world.dice("operators")
        self.jenkins = world.jenkins
        #: Whether settings are pushed to warm functions. A push outlasts deployments, so it is all or none.
        self.pushes = world.dice("pushes").random() < 0.5

    def outage(self, pull):
        world, jenkins, seconds = self.world, self.jenkins, self.random.uniform(10, 150)
        kinds = ["down", "404", "404", "restart", "crash", "busy", "rate limit", "tokens expire", "422"]
        what = self.random.choice(kinds)
        world.tell(f"{what}, for {seconds:.0f} s")
        if what == "down":
            jenkins.go_down()
            world.later(seconds, jenkins.come_up)
        elif what == "404":
            jenkins.faults.refuse("", 404)
            world.later(seconds, jenkins.faults.clear)
        elif what == "restart":
            jenkins.restart()
        elif what == "crash":
            self._lose(jenkins.queue)
            jenkins.restart(crash=True)
        elif what == "busy":
            jenkins.executors = 0
            world.later(seconds, lambda: setattr(jenkins, "executors", None))
        elif what == "rate limit":
            world.github.rate_limit(seconds, secondary=self.random.random() < 0.5)
        elif what == "422":
            world.github.hide_commit(pull.head, seconds / 2)
        else:
            world.github.expire_tokens()

    def make_builds_stubborn(self, _):
        ignored = self.random.choice([{"stop"}, {"stop", "term"}, {"stop", "term"}])
        self.world.tell(f"running Pipelines ignore {sorted(ignored)}")
        for build in self.jenkins.running:
            if build.job.kind == "pipeline" and not build.upstream:
                build.ignores = ignored

    def let_time_pass(self, _):
        """Long enough for a grace to run out, or for `stop` to become `kill`, while the faults go on."""
        self.world.settle()
        for _ in range(2):
            self.world.jump(65)

    # People in Jenkins

    def repeat_build(self, _):
        builds = [build for build in self.jenkins.builds if not build.upstream and not build.deleted]
        builds = [build for build in builds if build.job.buildable]
        if not builds:
            return
        build = self.random.choice(builds[-2:])
        how = self.random.choice(["rebuilds", "replays", "copies the parameters of"])
        self.world.tell(f"sam {how} {build}")
        if how == "rebuilds":
            build.rebuild(by="sam")
        elif how == "replays" and build.job.kind == "pipeline":
            build.replay(by="sam")
        else:
            build.job.start(build.parameters)

    def delete_build(self, _):
        ended = [build for build in self.jenkins.builds if not build.building and not build.deleted]
        if ended:
            build = self.random.choice(ended[-3:])
            self.world.tell(f"{build} is deleted")
            self._lose([build])
            build.delete()

    def recreate_job(self, _):
        name = self._some_job()
        self.world.tell(f"the job {name} is recreated")
        old = self.jenkins.root.items[name]
        for job in (old, *old.items.values()):
            self._lose([*job.builds, *job.queued])
        jenkinsfile = self.diary.jenkinsfiles[-1][1] if self.diary.jenkinsfiles else None
        self.diary.setup.create_job(self.world, name, jenkinsfile)
        self.jenkins.root.items[name].hidden = old.hidden

    def _some_job(self):
        return self.random.choice([*self.diary.setup.jobs * 3, CHILD_JOB])

    def _lose(self, builds_or_items):
        self.diary.lost.update(dict.fromkeys(builds_or_items, self.world.clock()))

    def hide_job(self, _):
        name, seconds = self._some_job(), self.random.choice([20, 100, 250])

        def hide(hidden):
            self.jenkins.root.items[name].hidden = hidden

        if not self.jenkins.root.items[name].hidden:
            self.world.tell(f"the job {name} is hidden, for {seconds} s")
            hide(True)
            self._blind(name, seconds, lambda: hide(False))

    def _blind(self, job, seconds, restore):
        spell = Blindness(job, self.world.clock())
        self.diary.blindness.append(spell)

        def end():
            spell.end = self.world.clock()
            restore()

        self.world.later(seconds, end)

    # Deployments

    @property
    def _deployment(self):
        return self.diary.deployments[-1][1]

    def _deploy(self, **changes):
        deployment = replace(self._deployment, **changes)
        self.world.tell(deployment)
        self.diary.deployments.append((self.world.clock(), deployment))
        self.diary.setup.deploy(self.world, deployment, by_push=self.pushes)

    def change_templates(self, _):
        self._deploy(toolchain=None if self._deployment.toolchain else "clang")

    def change_cap(self, _):
        self._deploy(cap=self.random.choice([cap for cap in (None, 1, 2) if cap != self._deployment.cap]))

    def resize_pool(self, _):
        sizes = [size for size in POOL_SIZES if size != self._deployment.pool_size]
        self._deploy(pool_size=self.random.choice(sizes))

    def rename_server(self, _):
        """The old name is put back later, as the bot's reply asks."""
        if "main" in self._deployment.servers:
            self._deploy(servers=("farm",))
            self._blind(
                None, self.random.choice([30, 200, 750]), lambda: self._deploy(servers=("main", "farm"))
            )

    def roll_back(self, _):
        """A later release has written every item, with keys that this one lacks."""
        self.world.tell("the deployment is rolled back")
        table, name = self.world.network.backstage["dynamodb"], self.world.environment["BELLPULL_TABLE"]
        for item in table.scan(TableName=name)["Items"]:
            if "body" in item:
                body = json.loads(item["body"]["S"])
                runs = body.get("runs", [])
                for part in (body, *runs, *(run["plan"] for run in runs)):
                    part["from_a_later_release"] = True
                table.put_item(TableName=name, Item=item | {"body": {"S": json.dumps(body)}})
        self.world.cold_start()
