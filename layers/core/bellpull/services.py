"""What a function works with, built once and passed on. This is the seam that tests use."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from bellpull import config_file
from bellpull.aws.clients import AwsClients
from bellpull.aws.queues import Queues
from bellpull.aws.secrets import Secrets, StoredSecrets
from bellpull.aws.store import Store
from bellpull.config import Config, Repo, load
from bellpull.github import GitHub
from bellpull.http import Http, new_session
from bellpull.jenkins import Jenkins
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, RecoveryCursor

#: Also the most connections that one tick opens to Jenkins.
THREADS = 16


def in_threads(tasks: Iterable[Callable[[], None]]) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


@dataclass
class Services:
    config: Config
    clock: Callable[[], float]
    store: Store
    queues: Queues
    secrets: Secrets
    http: Http
    side_by_side: Callable[[Iterable[Callable[[], None]]], None] = in_threads

    @classmethod
    def from_environment(cls) -> "Services":
        config, aws = load(config_file.deployed()), AwsClients()
        return cls(
            config=config.with_public_url(os.environ.get("BELLPULL_JENKINS_PUBLIC_URL")),
            clock=time.time,
            store=Store(
                aws.client("dynamodb"), os.environ["BELLPULL_TABLE"], time.time, config.retention_days
            ),
            queues=Queues(aws.client("sqs")),
            secrets=StoredSecrets(aws.client("secretsmanager"), time.time),
            http=Http(new_session()),
        )

    @cached_property
    def github(self) -> GitHub:
        return GitHub(self.config.github.api_url, self.secrets, self.http, self.clock)

    def jenkins(self, server: str) -> Jenkins:
        return Jenkins(server, self.config.jenkins.get(server), self.secrets, self.http)

    def settings(self, repo: RepoRef) -> Repo | None:
        """Follows a rename, whichever of GitHub and the configuration had it first."""
        if settings := self.config.repo(repo.id, repo.name):
            return settings
        watches = self.store.partition(RecoveryCursor, RECOVERY_CURSORS)
        names = (watch.configured_name for watch in watches if watch.repo and watch.repo.id == repo.id)
        return next(filter(None, (self.config.repo(repo.id, name) for name in names)), None)
