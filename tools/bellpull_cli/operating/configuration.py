"""The configuration that a command works from: a file, or what the stack is running."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import requests

from bellpull.config import Config, ConfigError, load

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


def from_file(file: Path, source: str | None = None) -> Configuration:
    try:
        return Configuration(load(file), file.parent, source or str(file))
    except ConfigError as error:
        raise CannotRun(str(error)) from None


@contextmanager
def configuration(stack: Stack, file: Path | None) -> Iterator[Configuration]:
    """Yields the configuration in `file`, or else the deployed one, unpacked in a temporary folder."""
    if file:
        yield from_file(file)
        return
    with tempfile.TemporaryDirectory(prefix="bellpull-") as folder:
        try:
            _unpack_config_layer(stack, Path(folder))
        except (CannotRun, requests.RequestException, zipfile.BadZipFile) as error:
            # Only the type of a download's error is shown, since its text holds the signed address.
            cause = error if isinstance(error, CannotRun) else type(error).__name__
            raise CannotRun(
                f"The deployed configuration could not be read: {cause}\nName the file with --config."
            ) from None
        yield from_file(Path(folder, "bellpull.toml"), "the deployed bellpull.toml")


def _unpack_config_layer(stack: Stack, folder: Path) -> None:
    with aws_errors(), zipfile.ZipFile(io.BytesIO(_download_config_layer(stack))) as layer:
        for member in map(PurePosixPath, layer.namelist()):
            if member.parent.name == "bellpull_config" and member.suffix:
                (folder / member.name).write_bytes(layer.read(str(member)))


def _download_config_layer(stack: Stack) -> bytes:
    # SAM appends a hash of the content to a layer's logical id.
    name = next((name for name in stack.resources if name.startswith("ConfigLayer")), "ConfigLayer")
    layer = stack.client("lambda").get_layer_version_by_arn(Arn=stack.resource(name))
    with requests.Session() as session:
        session.trust_env = not stack.embedded
        response = session.get(layer["Content"]["Location"], timeout=30)
        response.raise_for_status()
        return response.content
