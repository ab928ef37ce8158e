"""Which configuration is in force: the newest pushed version that can be read, or else the deployed file."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

from bellpull import config_file
from bellpull.aws.settings_table import DEPLOYED, SettingsVersion
from bellpull.config import Config, ConfigError, from_document


@dataclass(frozen=True)
class ConfigSource:
    """A valid configuration file."""

    text: str
    config: Config
    #: Comments and spacing make no difference to this.
    digest: str

    @classmethod
    def of(cls, text: str, name: str = "bellpull.toml") -> "ConfigSource":
        """Raises a `ConfigError` that calls the file by that name."""
        document = config_file.parse(text, name)
        return cls(text, from_document(document, name), _digest(document))


@dataclass(frozen=True)
class InForce:
    """The configuration in force, and whatever was pushed or deployed but is not in force."""

    source: ConfigSource
    #: The number of the pushed version, or `DEPLOYED`.
    number: int = DEPLOYED
    #: The number of the newest stored version, whether or not it can be read.
    newest: int = DEPLOYED
    #: Why the newest version cannot be read.
    unreadable: str | None = None
    #: A deployment has changed the file since the version in force was pushed.
    overrides_deployment: bool = False

    @property
    def name(self) -> str:
        return "the deployed bellpull.toml" if self.number == DEPLOYED else f"version {self.number}"

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.unreadable:
            warnings.append(
                f"Version {self.newest} cannot be read, so {self.name} stays in force.\n{self.unreadable}"
            )
        if self.overrides_deployment:
            warnings.append(
                f"A deployment changed the configuration layer after {self.name} was pushed. Its"
                " bellpull.toml differs, and is not in force."
            )
        return warnings


class Versions(Protocol):
    def newest_first(self, after: int = DEPLOYED) -> Iterator[SettingsVersion]:
        """Yields the pushed versions above that number."""


class LiveConfig:
    """Follows the table of pushed versions. While nothing is pushed, a look costs one empty query."""

    def __init__(self, table: Versions, deployed: ConfigSource, layer: str) -> None:
        """`layer` is the ARN of the layer that holds the deployed file. Each new file gets a new one."""
        self._table = table
        self._deployed = deployed
        self._layer = layer
        self._in_force = InForce(deployed)

    def in_force(self) -> InForce:
        """Raises if the table does not answer, since the newest version may have taken someone's access."""
        in_force, newest, unreadable = self._in_force, None, None
        for version in self._table.newest_first(after=in_force.newest):
            newest = newest or version.number
            try:
                in_force = self._taken(version)
                break
            except ConfigError as error:
                unreadable = unreadable or str(error)
        if newest:
            self._in_force = replace(in_force, newest=newest, unreadable=unreadable)
        return self._in_force

    def _taken(self, version: SettingsVersion) -> InForce:
        if version.follows_deployment:
            return InForce(self._deployed)
        source = source_of(version)
        # The digest alone would miss a deployment that goes back to the file from before the push.
        is_same_deployment = (version.deployed_digest, version.deployed_layer) == (
            self._deployed.digest,
            self._layer,
        )
        # Deploying the very file that was pushed is the usual way to keep the two in step.
        is_in_step = source.digest == self._deployed.digest
        return InForce(source, version.number, overrides_deployment=not (is_same_deployment or is_in_step))


def source_of(version: SettingsVersion) -> ConfigSource:
    """Returns the file that a version holds, or raises `ConfigError`."""
    name = f"version {version.number}"
    if version.text is None:
        raise ConfigError(f"{name}: {version.fault or 'it holds no file'}.")
    try:
        return ConfigSource.of(version.text, name)
    except ConfigError:
        raise
    except Exception as error:
        # No stored text, however it got there, may stop every function.
        raise ConfigError(f"{name}: reading it raised {type(error).__name__}.") from None


def _digest(document: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, default=str).encode()).hexdigest()
