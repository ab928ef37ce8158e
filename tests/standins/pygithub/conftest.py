"""A hosted GitHub stand-in with one repository, and PyGithub clients for it."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from github import Auth, GithubIntegration

from bellpull_cli.hosting import hosted
from bellpull_cli.standins.github import GitHub
from bellpull_cli.standins.github.accounts import key_pair
from tests.standins.pygithub.client import NO_RETRIES_OR_PAUSES, connect


@dataclass
class Clock:
    # PyGithub signs its JWTs by the wall clock.
    now: float

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock(int(datetime.now(UTC).timestamp()))


@pytest.fixture
def github(clock):
    github = GitHub(clock)
    with hosted(github.app) as github.url:
        yield github


@pytest.fixture
def repo(github):
    return github.add_repo("acme/engine")


@pytest.fixture
def remote(github, repo):
    return connect(github.url, github.token).get_repo("acme/engine")


@pytest.fixture
def integration(github):
    private_key, public_key = key_pair()
    auth = Auth.AppAuth(github.add_app(public_key), private_key)
    return GithubIntegration(auth=auth, base_url=github.url, **NO_RETRIES_OR_PAUSES)


@pytest.fixture
def as_app(github, repo, integration):
    token = integration.get_access_token(github.install("acme")).token
    return connect(github.url, token).get_repo("acme/engine")
