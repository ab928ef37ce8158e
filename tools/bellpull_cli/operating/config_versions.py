"""Stores and reads the versions of a stack's configuration."""

import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import typer

from bellpull import config_file
from bellpull.aws.settings_table import DEPLOYED, SettingsTable, SettingsVersion
from bellpull.config import ConfigError
from bellpull.live_config import ConfigSource, InForce, source_of

from ..errors import CannotRun
from .config_changes import cautions, check_no_build_is_stranded, diff_lines, summary
from .configuration import deployed_source, in_force
from .output import say
from .stack import Stack

#: A version is one DynamoDB item, which holds 400 kB.
MAX_FILE_BYTES = 300_000


def read_to_push(file: Path) -> ConfigSource:
    """Returns the validated file. Its size is checked first, since validating a huge one is slow."""
    try:
        text = config_file.read_text(file)
        if (size := len(text.encode())) > MAX_FILE_BYTES:
            raise CannotRun(
                f"{file} has {size:,} bytes, and a version holds {MAX_FILE_BYTES:,}. Move what repeats to"
                ' [defaults] or [repos."owner/*"].'
            )
        return ConfigSource.of(text, str(file))
    except ConfigError as error:
        raise CannotRun(str(error)) from None


def standing(current: InForce) -> list[str]:
    """Returns the lines that say what is in force, and what is not."""
    return "\n".join([f"In force: {current.name}.", *current.warnings]).split("\n")


@dataclass(frozen=True)
class Versions:
    """One stack's versions, as they stood when the command began."""

    stack: Stack
    #: Whether to store a version even if it strands builds.
    force: bool = False

    @cached_property
    def table(self) -> SettingsTable:
        if not self.stack.settings_table:
            raise CannotRun(f"The stack {self.stack.name} cannot store settings. Deploy this release first.")
        return self.stack.settings_table

    @cached_property
    def deployed(self) -> ConfigSource:
        return deployed_source(self.stack)

    @cached_property
    def current(self) -> InForce:
        return in_force(self.stack, self.deployed)

    def source(self, number: int) -> ConfigSource:
        """Returns the file that a version stands for."""
        if self._follows_deployment(number):
            return self.deployed
        try:
            return source_of(self._get(number))
        except ConfigError as error:
            raise CannotRun(f"Version {number} cannot be read.\n{error}") from None

    def push(self, source: ConfigSource, name: str, ask: bool) -> None:
        if source.text == self.current.source.text and not self.current.warnings:
            say(f"Nothing to push: {name} is the same as {self.current.name}, which is in force.")
            return
        self._store(source, name, ask, restores=None)

    def roll_back(self, number: int | None, ask: bool) -> None:
        """Stores an earlier version as the newest."""
        if self.current.newest == DEPLOYED:
            raise CannotRun("Nothing has been pushed, so the deployed bellpull.toml is in force already.")
        if number is None:
            number = self._previous()
        if self._follows_deployment(number):
            number = DEPLOYED
        name = "the deployed bellpull.toml" if number == DEPLOYED else f"version {number}"
        if number == self.current.number and not self.current.warnings:
            say(f"Nothing to roll back: {name} is in force.")
            return
        self._store(self.source(number), name, ask, restores=number)

    def _store(self, source: ConfigSource, name: str, ask: bool, restores: int | None) -> None:
        table, current = self.table, self.current
        changes = summary(current.source.config, source.config)
        self._check_builds(source)
        notes = cautions(self.stack, current.source.config, source.config)
        for line in [*diff_lines(current.source, source, current.name, name), "", changes]:
            say(line)
        if current.overrides_deployment and source.digest != self.deployed.digest:
            notes.append(
                f"A deployment changed bellpull.toml after {current.name} was pushed, and this overrides that"
                " file too. `bellpull config show --version 0` prints it."
            )
        for note in notes:
            say(f"Note: {note}")
        if ask:
            typer.confirm(f"Put this in force in the stack {self.stack.name}?", abort=True)
            self._check_builds(source)  # A build may have begun meanwhile.

        version = SettingsVersion(
            number=current.newest + 1,
            text=None if restores == DEPLOYED else source.text,
            at=time.time(),
            by=self.stack.operator,
            summary=changes if restores is None else f"Back to {name}. {changes}",
            restores=restores,
            deployed_digest=self.deployed.digest,
            deployed_layer=self.stack.config_layer,
        )
        if not table.add(version):
            raise CannotRun(
                f"Someone else stored version {version.number} meanwhile, so nothing was stored. Try again."
            )
        if version.follows_deployment:
            say(f"Stored as version {version.number}. Whichever file is deployed is in force from now on.")
        else:
            say(f"Version {version.number} is in force. A later deployment will not replace it.")

    def _check_builds(self, source: ConfigSource) -> None:
        if not self.force:
            check_no_build_is_stranded(self.stack, self.current.source.config, source.config)

    def _previous(self) -> int:
        """Returns the version before the one in force. Rolling back again and again goes further back."""
        if self.current.unreadable:
            return self.current.number
        version = self._get(self.current.newest)
        while version.restores:
            version = self._get(version.restores)
        return DEPLOYED if version.follows_deployment else version.number - 1

    def _follows_deployment(self, number: int) -> bool:
        return number == DEPLOYED or self._get(number).follows_deployment

    def _get(self, number: int) -> SettingsVersion:
        version = self.table.get(number) if number <= self.current.newest else None
        if not version:
            raise CannotRun(f"There is no version {number}. `bellpull config history` lists them.")
        return version
