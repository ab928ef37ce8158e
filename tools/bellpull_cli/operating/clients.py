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

_AUTHORITY = "BELLPULL_CA_FILE"


@dataclass(frozen=True)
class _Given:
    value: dict[str, Any] = field(repr=False)

    def get(self, name: SecretName, fresh: bool = False) -> dict[str, Any]:
        return self.value


class Clients:
    def __init__(self, configuration: Configuration) -> None:
        self.config = configuration.config
        # The functions look for a relative name in their layer, which does not exist here.
        if authority := os.environ.get(_AUTHORITY):
            folders = (configuration.folder, ROOT / "layers" / "config", Path())
            paths = [folder / Path(authority).expanduser() for folder in folders]
            os.environ[_AUTHORITY] = str(next(filter(Path.exists, paths), paths[-1]).absolute())
        try:
            self.http = Http(new_session())
        except ConfigError:
            raise CannotRun(f"{_AUTHORITY} must name a file of PEM certificates, not {authority}.") from None
        finally:
            if authority:
                os.environ[_AUTHORITY] = authority

    def github(self, secret: Mapping[str, Any]) -> GitHub:
        return GitHub(self.config.github.api_url, _Given(dict(secret)), self.http, time.time)

    def jenkins(self, server: str, credentials: object) -> Jenkins:
        return Jenkins(server, self.config.jenkins[server], _Given({server: credentials}), self.http)


@contextmanager
def without_metrics() -> Iterator[None]:
    """The clients print a metric for CloudWatch when they are refused, which here would spoil the output."""
    with redirect_stdout(io.StringIO()):
        yield
