import pytest

from tests.support.in_process import InProcess


@pytest.fixture(scope="session")
def network():
    return InProcess()
