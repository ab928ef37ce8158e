"""How the repository and its Jenkins are set up in one history, and what operators may change of that."""

from dataclasses import dataclass, replace

from bellpull_cli.standins.jenkins import BOT_PARAMETERS

from .habits import ALIASES, PipelineSetup, Pool, volume_pipelines
from .workload import LEAVES

GRANTED_RUNS = 2
CHILD_JOB = "gpu"
STAGE_VIEW, GRAPH_VIEW = "pipeline-stage-view", "pipeline-graph-view"

_USUAL_PARAMETERS = (
    'BOT_REPO = "{repo}", BOT_PR = "{pr}", BOT_SHA = "{sha}", BOT_BASE_REF = "{base}",'
    ' BOT_OPTIONS = "{options}"'
)
#: The parameters that a multibranch project's Jenkinsfile may declare.
JENKINSFILES = {
    "nothing": (),
    "the bot's parameters": (*BOT_PARAMETERS, "TOOLCHAIN"),
    "a parameter of its own": ("TOOLCHAIN",),
    "the options but no id": ("BOT_OPTIONS",),
}


@dataclass(frozen=True)
class Multibranch:
    """How every pipeline's project is set up, in a history that has such projects."""

    #: What the Jenkinsfile declares at first.
    jenkinsfile: str = "nothing"
    #: The project builds pull requests in these ways, and the bot uses the first.
    strategies: tuple[str, ...] = ("head",)
    builds_automatically: bool = False
    #: For this many seconds a build does not show its commit.
    revision_takes: int = 0
    untrusted_forks: bool = False

    @classmethod
    def drawn(cls, dice):
        return cls(
            jenkinsfile=dice.choices(list(JENKINSFILES), [4, 5, 1, 0.5])[0],
            strategies=dice.choice([("head",), ("head",), ("merge",), ("head", "merge"), ("merge", "head")]),
            builds_automatically=dice.random() < 0.5,
            revision_takes=dice.choice([0, 0, 3, 50]),
            untrusted_forks=dice.random() < 0.5,
        )

    def job_of(self, pull):
        return f"PR-{pull.number}-{self.strategies[0]}" if self.strategies[1:] else f"PR-{pull.number}"

    @property
    def settings(self):
        lines = ["kind = 'multibranch'", f"untrusted_forks = {str(self.untrusted_forks).lower()}"]
        return [*lines, f"checkout_strategy = '{self.strategies[0]}'"] if self.strategies[1:] else lines

    def create_project(self, world, name, jenkinsfile):
        project = world.jenkins.add_multibranch(name, world.repo, self.strategies, JENKINSFILES[jenkinsfile])
        project.builds_automatically, project.revision_takes = self.builds_automatically, self.revision_takes


@dataclass(frozen=True)
class Deployment:
    """The part of the configuration that changes in the middle of a history."""

    cap: int | None = None
    pool_size: int | None = None
    #: If set, the parameter templates send it, and every stage does something else.
    toolchain: str | None = None
    #: The names that the one Jenkins goes by. New runs use the first.
    servers: tuple[str, ...] = ("main",)


@dataclass(frozen=True)
class Setup:
    app: bool = False
    several: bool = False
    auto_run: bool = False
    cap: int | None = None
    poll_seconds: int = 30
    stage_plugins: tuple[str, ...] = (STAGE_VIEW, GRAPH_VIEW)
    #: Where the GPU stages run: "inline", in a "declared" or an "undeclared" child job, or in "cells".
    gpu_stages: str = "inline"
    #: `reusable_stages` names the stages that hold no others.
    names_leaves: bool = False
    #: A reused stage shows as skipped, and not as passed.
    skips_reused: bool = False
    multibranch: Multibranch | None = None
    infrastructure_retries: int = 1
    flaky_retries: int = 0
    notices: bool = False
    polls_stages: bool = False
    #: The pipelines beside `code` and `docs`.
    volumes: tuple[PipelineSetup, ...] = ()
    pool: Pool | None = None
    parallel_partial_runs: bool = False
    compact: bool = False
    aliases: bool = False
    #: People give some of their commands in reviews.
    reviews: bool = False

    @classmethod
    def drawn(cls, dice):
        return cls(
            app=dice.random() < 0.25,
            several=dice.random() < 0.25,
            auto_run=dice.random() < 0.25,
            cap=dice.choice([None, None, 1, 2]),
            poll_seconds=dice.choice([20, 30, 30]),
            stage_plugins=dice.choice(
                [(STAGE_VIEW,), (STAGE_VIEW,), (GRAPH_VIEW,), (STAGE_VIEW, GRAPH_VIEW)]
            ),
            gpu_stages=dice.choice(["inline", "inline", "declared", "declared", "undeclared", "cells"]),
            names_leaves=dice.random() < 0.3,
            skips_reused=dice.random() < 0.5,
        )

    def with_retries_and_notices(self, dice):
        """Turns on flaky retries in some histories, and early notices in some."""
        setup = self
        if dice.random() < 0.3:
            flaky, infrastructure = dice.choice([(1, 1), (2, 1), (1, 2), (2, 0)])
            setup = replace(setup, flaky_retries=flaky, infrastructure_retries=infrastructure)
        if dice.random() < 0.35:
            setup = replace(setup, notices=True, polls_stages=dice.random() < 0.5)
        return setup

    def with_habits(self, dice):
        """Turns on, each in some histories, what a project with many jobs uses."""
        setup = replace(
            self,
            parallel_partial_runs=dice.random() < 0.2,
            compact=dice.random() < 0.25,
            aliases=dice.random() < 0.25,
            reviews=dice.random() < 0.25,
        )
        if dice.random() < 0.25:
            setup = replace(setup, several=True, volumes=volume_pipelines(dice), auto_run=dice.random() < 0.4)
        if dice.random() < (0.45 if setup.several else 0.1):
            setup = replace(setup, pool=Pool.drawn(dice, setup.pipelines))
        return setup

    @property
    def runs_side_by_side(self):
        return self.parallel_partial_runs and not self.multibranch

    @property
    def first_deployment(self):
        return Deployment(cap=self.cap, pool_size=self.pool and self.pool.size)

    def own_cap(self, pipeline, deployment):
        return None if self.pool and pipeline in self.pool.uncapped else deployment.cap

    @property
    def has_flaky_stages(self):
        """Whether the same few stages fail again and again, and builds publish their tests as they go."""
        return self.flaky_retries > 0 or self.notices

    @property
    def pipelines(self):
        if not self.several:
            return {"default": PipelineSetup("code", "ci/jenkins")}
        code, docs = (
            PipelineSetup("code", "ci/jenkins/code"),
            PipelineSetup("docs", "ci/jenkins/docs", "docs/"),
        )
        return {pipeline.job: pipeline for pipeline in (code, docs, *self.volumes)}

    @property
    def jobs(self):
        return [pipeline.job for pipeline in self.pipelines.values()]

    def install(self, world):
        jenkins = world.jenkins
        jenkins.plugins = {"junit", *self.stage_plugins}
        for job in (*self.jobs, CHILD_JOB):
            self.create_job(world, job)
        login = {"user": jenkins.user, "token": jenkins.token}
        logins = {"main": login, "farm": login}
        if self.pool:
            logins["lab"] = {"user": world.neighbour.jenkins.user, "token": world.neighbour.jenkins.token}
        world.store_secret("jenkins", logins)
        if self.app:
            world.become_app()
        self.deploy(world, self.first_deployment)

    def create_job(self, world, name, jenkinsfile=None):
        if self.multibranch and name != CHILD_JOB:
            self.multibranch.create_project(world, name, jenkinsfile or self.multibranch.jenkinsfile)
            return
        kind = "matrix" if self.gpu_stages == "cells" and name != CHILD_JOB else "pipeline"
        world.jenkins.add_job(name, BOT_PARAMETERS, kind, defaults={"TOOLCHAIN": "gcc"})

    def deploy(self, world, deployment, by_push=False):
        lines = [f"poll_seconds = {self.poll_seconds}", f"github.api_url = '{world.github.url}'"]
        lines += [f"jenkins.{name}.url = '{world.jenkins_url}'" for name in deployment.servers]
        if self.pool:
            lines += [f"pools.farm.max_concurrent = {deployment.pool_size}", *world.neighbour.settings]
        lines += self._repository_settings(deployment)
        for name, pipeline in self.pipelines.items():
            lines += [f"[repos.'acme/engine'.pipelines.{name}]"] * self.several + pipeline.settings
            if cap := self.own_cap(name, deployment):
                lines.append(f"max_concurrent = {cap}")
            if self.pool and name in self.pool.members:
                lines.append("pool = 'farm'")
        (world.push_config if by_push else world.use_config)("\n".join(lines))

    def _repository_settings(self, deployment):
        lines = [
            "[repos.'acme/engine']",
            f"server = '{deployment.servers[0]}'",
            f"auto_run = {str(self.auto_run).lower()}",
            f"allow_runs = {GRANTED_RUNS}",
            "infrastructure = ['No space left']",
            f"infrastructure_retries = {self.infrastructure_retries}",
            f"flaky_retries = {self.flaky_retries}",
            f"notify_first_failure = {str(self.notices).lower()}",
        ]
        if self.polls_stages:
            lines.append("stage_poll_seconds = 60")
        if self.multibranch:
            lines += self.multibranch.settings
        if self.parallel_partial_runs:
            lines.append("parallel_partial_runs = true")
        if self.compact:
            lines.append("style = 'compact'")
        if self.aliases:
            usable = [phrase for phrase in ALIASES if self.several or "{name}" not in phrase]
            lines += [f"aliases.'{phrase}' = '{ALIASES[phrase]}'" for phrase in usable]
        if deployment.toolchain:
            lines.append(f"parameters = {{ {_USUAL_PARAMETERS}, TOOLCHAIN = '{deployment.toolchain}' }}")
        if self.gpu_stages == "declared":
            lines.append(f"child_jobs = ['{CHILD_JOB}']")
        if self.names_leaves:
            lines.append(f"reusable_stages = '{'|'.join(LEAVES)}'")
        return lines
