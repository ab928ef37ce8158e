"""A second repository in the pool. It has a Jenkins of its own, which stays up when the other does not."""

from bellpull_cli.standins.jenkins import BOT_PARAMETERS, Jenkins

from .diary import Diary
from .habits import POOL_SIZES, Pool
from .settings import Setup
from .witness import Witness


class Neighbour:
    """It has what the oracle reads of a world. Each action takes a pull request, and has no use for it."""

    def __init__(self, world):
        self.world, self.clock, self.random = world, world.clock, world.dice("neighbour")
        self.repo = world.github.add_repo("acme/tools")
        self.repo.grant("dana", "write")
        self.jenkins = Jenkins(world.clock)
        self.jenkins.add_job("code", BOT_PARAMETERS)
        self.jenkins_url = world.network.host(self.jenkins.app)
        self.witness = Witness(self.jenkins, world.clock)
        self.diary = Diary(Setup(pool=Pool(max(POOL_SIZES), members=("default",))))

    @property
    def settings(self):
        lines = ["[jenkins.lab]", f"url = '{self.jenkins_url}'"]
        return [*lines, "[repos.'acme/tools']", "server = 'lab'", "job = 'code'", "pool = 'farm'"]

    def _say(self, pull, text):
        self.world.tell(f"acme/tools#{pull.number} dana: {text}")
        self.diary.comment(pull, "dana", text)

    def neighbour_runs(self, _):
        self.diary.opened(self.repo.open_pull("dana"), self.clock())
        self._say(self.diary.pulls[-1], "/bot run")

    def neighbour_kills(self, _):
        if self.diary.pulls:
            self._say(self.random.choice(self.diary.pulls), "/bot kill")

    def neighbour_ends(self, _):
        for build in self.jenkins.running:
            self.world.tell(f"{build} of acme/tools passes")
            build.finish("SUCCESS")

    def ask_for_every_slot(self, size):
        for _ in range(size):
            self.neighbour_runs(None)
        self.world.jump(65)
