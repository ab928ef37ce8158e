"""One seeded history: people act amid faults; the faults stop; the oracle judges."""

import random

from .chaos import LATEST_OTHER_WRITE, Chaos
from .oracle import Oracle, Violation, require
from .people import Diary, People, Setup

ACTIONS = 14


def play(network, seed):
    """Returns the world that it was played in. A violation carries the seed and the story."""
    with network:
        world = Chaos(network, random.Random(seed))
        try:
            _play(world)
        except Violation as violation:
            violation.add_note(f"Seed {seed}:\n" + "\n".join(world.story))
            raise
    return world


def _play(world):
    dice = world.random
    setup = Setup(
        app=dice.random() < 0.25,
        several=dice.random() < 0.25,
        auto_run=dice.random() < 0.25,
        cap=dice.choice([None, None, 1, 2]),
        poll_seconds=dice.choice([20, 30, 30]),
    )
    setup.install(world)
    world.tell(setup)
    diary = Diary(setup)
    people = People(world, diary)
    world.wait(1)

    world.rate = dice.choice([0.01, 0.03, 0.06])
    for _ in range(ACTIONS):
        people.act()
        if pause := dice.choice([0, 0, 1, 1, 5, 20, 45]):
            world.wait(pause)
    world.settle()
    world.rate = 0
    world.tell("The faults stop.")
    for _ in range(LATEST_OTHER_WRITE // 60 + 3):
        if world.is_still():
            break
        world.jump(60)
    conclude(world, diary, people.end_build)


def conclude(world, diary, end_build):
    def oracle():
        return Oracle(diary, world.repo, world.jenkins, world.late_triggers)

    # Long enough for a lost webhook, a lease, and a build that ignores two signals.
    for _ in range(5):
        world.jump(65)
    oracle().check_running()
    for _ in range(60):
        if not world.unfinished():
            break
        for build in world.jenkins.running:
            end_build(build=build)
        world.jump(65 if world.jenkins.builds[-1:] and world.build.ended_at == world.clock() else 300)
    if bugs := world.bugs():
        raise Violation("exception", repr(bugs[0])) from bugs[0]
    require(not world.unfinished(), "unfinished", world.unfinished())
    require(not world.mailroom.dead, "unfinished", f"dead letters: {world.mailroom.dead}")
    oracle().check_all()
