"""The functions' own GitHub and Jenkins clients, for use from the operator's machine."""

import io
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bellpull.aws.secrets import SecretName
from bellpull.config import ConfigError
from bellpull.github import GitHub
from bellpull.http import Http, new_session
from bellpull.jenkins import Jenkins

from ..errors import CannotRun
from ..stack.template import ROOT
from .configuration import Configuration

_CA_FILE_VARIABLE = "BELLPULL_CA_FILE"


@dataclass(frozen=True)
class _FixedSecret:
    """Gives a client one secret that is already in hand, in place of Secrets Manager."""

    value: dict[str, Any] = field(repr=False)

    def get(self, name: SecretName, fresh: bool = False) -> dict[str, Any]:
        return self.value


class Clients:
    """Makes clients from a configuration and the credentials that the caller has."""

    def __init__(self, configuration: Configuration) -> None:
        self.config = configuration.config
        # `new_session` would look for a relative name in the functions' layer, which does not exist here.
        if ca_file := os.environ.get(_CA_FILE_VARIABLE):
            os.environ[_CA_FILE_VARIABLE] = str(_find_ca_file(ca_file, configuration.folder).absolute())
        try:
            self.http = Http(new_session())
        except ConfigError:
            raise CannotRun(
                f"{_CA_FILE_VARIABLE} must name a file of PEM certificates, not {ca_file}."
            ) from None
        finally:
            if ca_file:
                os.environ[_CA_FILE_VARIABLE] = ca_file

    def github(self, secret: Mapping[str, Any]) -> GitHub:
        return GitHub(self.config.github.api_url, _FixedSecret(dict(secret)), self.http, time.time)

    def jenkins(self, server: str, credentials: object) -> Jenkins:
        return Jenkins(server, self.config.jenkins[server], _FixedSecret({server: credentials}), self.http)


def _find_ca_file(name: str, config_folder: Path) -> Path:
    """Looks beside the configuration, then in the checkout, and falls back on the working directory."""
    path = Path(name).expanduser()
    for folder in (config_folder, ROOT / "layers" / "config"):
        if (folder / path).exists():
            return folder / path
    return path


@contextmanager
def without_metrics() -> Iterator[None]:
    """Discards standard output, where a refused client prints a metric that is meant for CloudWatch."""
    with redirect_stdout(io.StringIO()):
        yield
