"""The configuration and the clients that a Lambda function works with."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from bellpull import config_file
from bellpull.aws.clients import AwsClients
from bellpull.aws.queues import Queues
from bellpull.aws.secrets import Secrets, StoredSecrets
from bellpull.aws.settings_table import DEPLOYED, SettingsTable
from bellpull.aws.store import Store
from bellpull.config import Config, Repo
from bellpull.github import GitHub
from bellpull.http import Http, new_session
from bellpull.jenkins import Jenkins
from bellpull.live_config import ConfigSource, InForce, LiveConfig
from bellpull.messages import RepoRef
from bellpull.records.recovery_cursor import RECOVERY_CURSORS, RecoveryCursor
from bellpull.registry import Registry
from bellpull.telemetry import emit_metric, logger

#: The most tasks that run side by side, and so the most connections that one tick opens to Jenkins.
THREADS = 16


def in_threads(tasks: Iterable[Callable[[], None]]) -> None:
    """Runs all the tasks side by side. If any has failed, raises the exception of the first such task."""
    with ThreadPoolExecutor(THREADS) as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


def _with_stack_addresses(config: Config) -> Config:
    """Adds what the stack's parameters say, which no file can know."""
    config = config.with_public_url(os.environ.get("BELLPULL_JENKINS_PUBLIC_URL"))
    return config.with_dashboard_endpoint(os.environ.get("BELLPULL_DASHBOARD_URL"))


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
    #: Without this, `config` never changes.
    live_config: LiveConfig | None = None
    _in_force: InForce | None = field(default=None, init=False, repr=False)

    @classmethod
    def from_environment(cls) -> "Services":
        """Returns the services of a deployed function."""
        file, aws = config_file.deployed(), AwsClients()
        deployed = ConfigSource.of(config_file.read_text(file), str(file))
        dynamodb, settings_table = aws.client("dynamodb"), os.environ.get("BELLPULL_SETTINGS_TABLE")
        layer = os.environ.get("BELLPULL_CONFIG_LAYER", "")
        return cls(
            config=_with_stack_addresses(deployed.config),
            clock=time.time,
            store=Store(dynamodb, os.environ["BELLPULL_TABLE"], time.time, deployed.config.retention_days),
            queues=Queues(aws.client("sqs")),
            secrets=StoredSecrets(aws.client("secretsmanager"), time.time),
            http=Http(new_session()),
            live_config=(
                LiveConfig(SettingsTable(dynamodb, settings_table), deployed, layer)
                if settings_table
                else None
            ),
        )

    def refresh_config(self) -> None:
        """Takes up any version that was pushed since the last call. Each invocation begins with this."""
        if not self.live_config:
            return
        in_force = self.live_config.in_force()
        if in_force.newest != DEPLOYED and in_force is not self._in_force:
            self._use(in_force)
        if in_force.warnings:
            emit_metric("SettingsIgnored")

    def _use(self, in_force: InForce) -> None:
        config = _with_stack_addresses(in_force.source.config)
        if config.github.api_url != self.config.github.api_url:
            # Otherwise the client is kept, with its tokens and what it knows of the rate limits.
            self.__dict__.pop("github", None)
        self.config, self._in_force = config, in_force
        self.store.retention_days = config.retention_days
        logger.info("Settings taken up", extra={"source": in_force.name})
        for warning in in_force.warnings:
            logger.warning("Settings ignored", extra={"error": warning})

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

    def own_settings(self, repo: RepoRef) -> Repo | None:
        """Returns None if the repository has no entry of its own, even if a wildcard covers it."""
        return self.registry.own_entry(repo, other_names=self._names_resolved_to(repo.id))

    def _names_resolved_to(self, repo_id: int) -> Iterator[str]:
        """Yields the configured names under which the search for lost webhooks has found this repository."""
        for cursor in self.store.partition(RecoveryCursor, RECOVERY_CURSORS):
            if cursor.repo and cursor.repo.id == repo_id:
                yield cursor.configured_name
