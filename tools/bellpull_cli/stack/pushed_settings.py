"""The settings that were pushed to an earlier `serve`. Their servers need credentials from the start."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from bellpull.aws.settings_table import DEPLOYED, SettingsVersion, parse_version
from bellpull.live_config import ConfigSource, InForce, LiveConfig

from .state_file import StateFile
from .state_folder import StateFolder


@dataclass(frozen=True)
class _StoredVersions:
    versions: list[SettingsVersion]

    def newest_first(self, after: int = DEPLOYED) -> Iterator[SettingsVersion]:
        newer = (version for version in self.versions if version.number > after)
        return iter(sorted(newer, key=lambda version: version.number, reverse=True))


def settings_in_force(state: StateFolder, given: ConfigSource) -> InForce:
    with closing(StateFile(state.file)) as store:
        versions = [
            parse_version(entry.value) for entry in store.entries("item", "SettingsTable") if entry.value
        ]
    return LiveConfig(_StoredVersions(versions), given, layer="").in_force()
