import pytest

from tests.support.in_process import InProcess


@pytest.fixture
def network(request, in_process):
    """Sockets would take most of a scenario's time, so only one that is marked `over_http` has them."""
    return request.getfixturevalue("loopback") if request.node.get_closest_marker("over_http") else in_process


@pytest.fixture(scope="session")
def in_process():
    return InProcess()
