import jenkins as python_jenkins
import pytest

from bellpull_cli.hosting import hosted
from tests.standins.jenkins_wire import Wire


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def client(wire, monkeypatch):
    """Returns python-jenkins, connected to the Jenkins of `wire`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with hosted(wire.jenkins.app) as url:
        yield python_jenkins.Jenkins(url, wire.jenkins.user, wire.jenkins.token, timeout=10)
