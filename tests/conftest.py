import gc

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from bellpull_cli.stack.emulator import emulator  # noqa: E402
from tests.support.network import Loopback  # noqa: E402
from tests.support.world import World  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=300)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spares the garbage collector from walking through every module and test again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def loopback():
    with emulator() as aws:
        yield Loopback(aws)


@pytest.fixture(scope="session")
def network(loopback):
    return loopback


@pytest.fixture
def world(network):
    """A test fails if the bot said something that it did not read, or a handler hid an exception."""
    with network:
        world = World(network)
        yield world
    if world.crashes.errors:
        raise world.crashes.errors[0]
    for conversation in world.conversations:
        conversation.expect_silence()


@pytest.fixture
def pr(world):
    return world.open_pull()
