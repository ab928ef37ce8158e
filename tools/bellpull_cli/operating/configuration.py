"""The configuration that a command works from: a file, or what the stack is running."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import requests

from bellpull import config_file
from bellpull.config import Config, ConfigError, load
from bellpull.live_config import ConfigSource, InForce, LiveConfig

from ..errors import CannotRun
from .connection import aws_errors
from .stack import Stack


@dataclass(frozen=True)
class Configuration:
    """A validated configuration, and where it was found."""

    config: Config
    #: What the configuration layer holds: the file, and perhaps a certificate authority.
    folder: Path
    #: Where it came from, in words for a message.
    source: str
    #: What was pushed or deployed, and is not in force.
    warnings: tuple[str, ...] = ()


def from_file(file: Path, source: str | None = None) -> Configuration:
    try:
        return Configuration(load(file), file.parent, source or str(file))
    except ConfigError as error:
        raise CannotRun(str(error)) from None


@contextmanager
def configuration(stack: Stack, file: Path | None) -> Iterator[Configuration]:
    """Yields the configuration in `file`, or else the one in force, with the deployed layer unpacked."""
    if file:
        yield from_file(file)
        return
    with _deployed(stack, advice="\nName the file with --config.") as (deployed, folder):
        with aws_errors():
            current = in_force(stack, deployed)
        yield Configuration(current.source.config, folder, current.name, tuple(current.warnings))


def deployed_source(stack: Stack) -> ConfigSource:
    with _deployed(stack) as (deployed, _):
        return deployed


def in_force(stack: Stack, deployed: ConfigSource) -> InForce:
    """Returns what the functions go by, worked out as they do."""
    table = stack.settings_table
    return LiveConfig(table, deployed, stack.config_layer).in_force() if table else InForce(deployed)


@contextmanager
def _deployed(stack: Stack, advice: str = "") -> Iterator[tuple[ConfigSource, Path]]:
    """Yields the deployed file, and the temporary folder in which its layer is unpacked."""
    with tempfile.TemporaryDirectory(prefix="bellpull-") as folder:
        try:
            _unpack_config_layer(stack, Path(folder))
        except (CannotRun, requests.RequestException, zipfile.BadZipFile) as error:
            # Only the type of a download's error is shown, since its text holds the signed address.
            cause = error if isinstance(error, CannotRun) else type(error).__name__
            raise CannotRun(f"The deployed configuration could not be read: {cause}{advice}") from None
        try:
            text = config_file.read_text(Path(folder, "bellpull.toml"))
            source = ConfigSource.of(text, "the deployed bellpull.toml")
        except ConfigError as error:
            raise CannotRun(str(error)) from None
        yield source, Path(folder)


def _unpack_config_layer(stack: Stack, folder: Path) -> None:
    with aws_errors(), zipfile.ZipFile(io.BytesIO(_download_config_layer(stack))) as layer:
        for member in map(PurePosixPath, layer.namelist()):
            if member.parent.name == "bellpull_config" and member.suffix:
                (folder / member.name).write_bytes(layer.read(str(member)))


def _download_config_layer(stack: Stack) -> bytes:
    layer = stack.client("lambda").get_layer_version_by_arn(Arn=stack.config_layer)
    with requests.Session() as session:
        session.trust_env = not stack.embedded
        response = session.get(layer["Content"]["Location"], timeout=30)
        response.raise_for_status()
        return response.content
