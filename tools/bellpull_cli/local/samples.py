"""The samples in events/, and the stand-ins in the state that they describe."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..hosting import hosted
from ..stack.template import ROOT
from ..standins.github import GitHub, Pull
from ..standins.jenkins import Jenkins

WEBHOOK_SECRET = "sample-secret"
EVENTS = ROOT / "events"
NAMES = sorted(path.stem for path in EVENTS.glob("*-*.json"))


def sample(name: str) -> dict[str, Any]:
    event: dict[str, Any] = json.loads((EVENTS / f"{name}.json").read_bytes())
    return event


@dataclass(frozen=True)
class Setting:
    """Both stand-ins, listening on loopback, with the pull request that the samples are about."""

    github: GitHub
    jenkins: Jenkins
    pull: Pull
    merge_group: str

    @property
    def config(self) -> str:
        """Returns the text of a bellpull.toml that points at the stand-ins."""
        return (
            f'[github]\napi_url = "{self.github.url}"\n'
            f'[jenkins.main]\nurl = "{self.jenkins.root_url}"\n'
            '[repos."acme/engine"]\njob = "engine"\n'
            '[dashboard]\naccess = "public"\n'
        )


@contextmanager
def setting() -> Iterator[Setting]:
    """The stand-in's ids and SHAs follow from the order of these steps, so they match the samples'."""
    github, jenkins = GitHub(), Jenkins()
    jenkins.add_job("engine").quiet_period = 0
    with hosted(github.app) as github.url, hosted(jenkins.app) as jenkins.root_url:
        repo = github.add_repo("acme/engine")
        repo.grant("dana", "write")
        pull = repo.open_pull("dana")
        pull.push()
        pull.comment("dana", "/bot run --disable-fail-fast")
        group = pull.enqueue()
        pull.review("dana", "/bot status")
        yield Setting(github, jenkins, pull, group.head)
