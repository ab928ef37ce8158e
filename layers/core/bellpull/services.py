"""The configuration and the clients that a Lambda function works with."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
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
from bellpull.registry import Registry

#: The most tasks that run side by side, and so the most connections that one tick opens to Jenkins.
THREADS = 16


def in_threads(tasks: Iterable[Callable[[], None]]) -> None:
    """Runs all the tasks side by side. If any has failed, raises the exception of the first such task."""
    with ThreadPoolExecutor(THREADS) as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


@dataclass
class Services:
    """A handler builds this once and passes it on. Tests pass in their own, with a clock that they move."""

    config: Config
    clock: Callable[[], float]
    store: Store
    queues: Queues
    secrets: Secrets
    http: Http
    #: Runs independent tasks, and returns when all have ended.
    side_by_side: Callable[[Iterable[Callable[[], None]]], None] = in_threads

    @classmethod
    def from_environment(cls) -> "Services":
        """Returns the services of a deployed function."""
        config, aws = load(config_file.deployed()), AwsClients()
        config = config.with_public_url(os.environ.get("BELLPULL_JENKINS_PUBLIC_URL"))
        return cls(
            config=config.with_dashboard_endpoint(os.environ.get("BELLPULL_DASHBOARD_URL")),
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

    @property
    def registry(self) -> Registry[Repo]:
        return Registry(self.config.repos)

    def settings(self, repo: RepoRef) -> Repo | None:
        """Returns the repository's settings, or None if it is not configured.

        A rename is followed, whether GitHub or the configuration had the new name first.
        """
        return self.registry.find(repo, other_names=self._names_resolved_to(repo.id))

    def _names_resolved_to(self, repo_id: int) -> Iterator[str]:
        """Yields the configured names under which the search for lost webhooks has found this repository."""
        for cursor in self.store.partition(RecoveryCursor, RECOVERY_CURSORS):
            if cursor.repo and cursor.repo.id == repo_id:
                yield cursor.configured_name
