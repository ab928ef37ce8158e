"""The demo's surroundings: one pull request on a stand-in GitHub, and one job on a stand-in Jenkins."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException

from ..hosting import hosted
from ..stack.deployment import Deployment, Secrets, deployed
from ..stack.emulator import Log, is_metric
from ..standins.github import Delivery, GitHub, Pull
from ..standins.jenkins import Jenkins, Job

REPO = "acme/engine"
JOB = "LLM/main/L0_MergeRequest_PR"
AUTHOR, MAINTAINER, OUTSIDER = "dana", "sam", "guest"


@dataclass(frozen=True)
class World:
    """The two stand-ins, and the pull request that the demo plays on."""

    github: GitHub
    jenkins: Jenkins
    pull: Pull
    webhook_secret: str

    @property
    def job(self) -> Job:
        item = self.jenkins.root
        for name in JOB.split("/"):
            item = item.items[name]
        assert isinstance(item, Job)
        return item

    @property
    def config(self) -> str:
        """Returns the text of a bellpull.toml that points at the stand-ins."""
        return (
            "poll_seconds = 1\n"
            f'[github]\napi_url = "{self.github.url}"\n'
            f'[jenkins.main]\nurl = "{self.jenkins.root_url}"\n'
            f'[repos."{REPO}"]\njob = "{JOB}"\n'
        )


@contextmanager
def standins() -> Iterator[World]:
    """Yields both stand-ins, listening. Nothing receives GitHub's webhooks yet."""
    github, jenkins = GitHub(), Jenkins()
    jenkins.add_job(JOB, next_build=3670).quiet_period = 0
    with hosted(github.app) as github.url, hosted(jenkins.app) as jenkins.root_url:
        repo = github.add_repo(REPO)
        repo.grant(AUTHOR, "write")
        repo.grant(MAINTAINER, "maintain")
        pull = repo.open_pull(
            AUTHOR,
            title="Reuse KV cache blocks across requests",
            body="Requests that share a prompt prefix now share its cache blocks.",
            files={"engine/kv_cache.py": "REUSE_BLOCKS = True\n"},
        )
        yield World(github, jenkins, pull, secrets.token_hex(16))


@contextmanager
def connected(progress: Log, log: Log) -> Iterator[World]:
    """Yields the stand-ins, with the deployed stack between them."""

    progress("Starting a stand-in GitHub and Jenkins")
    with standins() as world, stack_between(world, world.config, progress, log):
        yield world


@contextmanager
def stack_between(
    world: World, config: str, progress: Log, log: Log, dashboard_url: str | None = None
) -> Iterator[Deployment]:
    """Yields the deployed stack, which receives the stand-in's webhooks meanwhile."""

    def log_unless_metric(line: str) -> None:
        if not is_metric(line):
            log(line)

    credentials = Secrets(
        webhook={"current": world.webhook_secret},
        github={"token": world.github.token},
        jenkins={"main": {"user": world.jenkins.user, "token": world.jenkins.token}},
    )
    with deployed(
        config.encode(),
        credentials,
        log=log_unless_metric,
        progress=progress,
        environment={},
        dashboard_url=dashboard_url,
    ) as deployment:

        def deliver(delivery: Delivery) -> None:
            headers, body = delivery.request(world.webhook_secret)
            # As on GitHub, a failed delivery does not fail what caused it.
            try:
                status, response_body = deployment.deliver(body, headers)
            except (OSError, HTTPException) as error:
                status, response_body = 502, str(error).encode()
            is_ending = world.github.on_delivery is None
            if status >= 300 and not is_ending:
                log(f"The stack answered a webhook with {status}: {response_body.decode()}")

        world.github.on_delivery = deliver
        try:
            yield deployment
        finally:
            world.github.on_delivery = None
