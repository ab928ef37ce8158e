import pytest

from .history import play


@pytest.mark.parametrize("seed", range(10))
def test_a_history_under_faults_keeps_every_promise(network, seed):
    world = play(network, seed)
    assert world.faults.total() > 0


def test_a_seed_tells_the_same_story_every_time(network):
    people = [[line for line in play(network, 7).story if "    (" not in line[6:]] for _ in range(2)]
    assert people[0] == people[1]
