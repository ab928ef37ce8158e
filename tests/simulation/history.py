"""One seeded history: people and operators act amid faults; the faults stop; the oracle judges."""

from dataclasses import dataclass, field, replace

from . import oracle
from .chaos import Chaos
from .diary import Diary
from .neighbour import Neighbour
from .operators import Operators
from .oracle import Violation, require
from .people import People
from .pipeline import Pipeline
from .projects import Projects
from .settings import Multibranch, Setup

ACTIONS, FOCUSED_ACTIONS = 14, 7
#: How often each action is taken.
_WEIGHTS = {
    "command": 12,
    "end_any": 6,
    "advance_any": 2,
    "push": 3,
    "outsider": 2,
    "button": 2,
    "outage": 2.5,
    "retarget": 1,
    "close_or_reopen": 1,
    "merge_queue": 1,
    "run_again": 1,
    "kill_a_build": 0.3,
    "share_commit": 0.3,
    "make_builds_stubborn": 0.4,
    "repeat_build": 0.4,
    "delete_build": 0.2,
    "recreate_job": 0.2,
    "hide_job": 0.2,
    "change_templates": 0.2,
    "change_cap": 0.2,
    "rename_server": 0.1,
    "roll_back": 0.2,
    "let_time_pass": 0.2,
}
#: A rare fault needs several rare actions in a row, so each history takes those of one theme more often.
THEMES = {
    "everyday": {},
    "reuse": {
        "run_again": 30,
        "change_templates": 3,
        "delete_build": 2,
        "recreate_job": 2,
        "repeat_build": 2,
    },
    "stopping": {
        "kill_a_build": 14,
        "make_builds_stubborn": 9,
        "repeat_build": 4,
        "outage": 4,
        "let_time_pass": 3,
    },
    "lost sight": {"kill_a_build": 10, "hide_job": 5, "rename_server": 2, "recreate_job": 2, "outage": 5},
    "deployments": {
        "change_templates": 2,
        "change_cap": 4,
        "rename_server": 2,
        "roll_back": 4,
        "run_again": 3,
    },
    "shared commits": {"share_commit": 7, "close_or_reopen": 2},
}
#: The share of histories whose pipelines are multibranch projects, and what else happens in those.
_MULTIBRANCH_SHARE = 1 / 3
_MULTIBRANCH_WEIGHTS = {
    "run": 4,
    "build_by_hand": 3,
    "occupy_executors": 3,
    "run_as_the_head_moves": 2,
    "run_as_the_parameters_change": 1,
    "edit_jenkinsfile": 1,
    "repeat_build": 2,
    "merge_queue": 2,
    "close_or_reopen": 2,
    "prune": 1,
    "scan": 0.5,
    "fail_lookups": 0.5,
}
#: Enough minutes for the longest outage to end, and for the latest write to land.
_CALMING_MINUTES = 16


@dataclass(frozen=True)
class Focus:
    """Fixes what a seed would otherwise choose, to make one kind of history likely."""

    #: The only actions that are taken, with their weights.
    actions: dict
    #: Fields of `Setup`.
    setup: dict = field(default_factory=dict)
    #: A pattern for the calls that may go wrong. With none, nothing does.
    faults_at: str | None = None


def play(network, seed, focus=None):
    """Returns the world that it was played in. A violation carries the seed and the story."""
    with network:
        world = Chaos(network, seed)
        try:
            _play(world, focus)
        except Violation as violation:
            violation.add_note(f"Seed {seed}:\n" + "\n".join(world.story))
            raise
    return world


def _draw(world, dice, focus):
    """Returns the history's theme, its setup, how likely each action is, and its rate of faults."""
    theme = dice.choice(["everyday", *THEMES])
    setup, weights, rate = Setup.drawn(dice), _WEIGHTS | THEMES[theme], dice.choice([0.01, 0.03, 0.06])
    if focus:
        theme, weights, setup = "focused", focus.actions, replace(setup, **focus.setup)
        world.faults_at, rate = focus.faults_at, 0.15 if focus.faults_at else 0
    elif (kind := world.dice("kind")).random() < _MULTIBRANCH_SHARE:
        setup = replace(setup, multibranch=Multibranch.drawn(kind), gpu_stages="inline")
        weights = _WEIGHTS | _MULTIBRANCH_WEIGHTS | THEMES[theme]
    if not focus:
        setup = setup.with_retries_and_notices(world.dice("retries and notices"))
        setup = setup.with_habits(world.dice("habits"))
        weights = weights | _weights_for_retries_and_notices(setup) | _weights_for_habits(setup)
    if not setup.app:
        weights = weights | {"button": 0}
    return theme, setup, weights, rate


def _play(world, focus):
    dice = world.dice("history")
    theme, setup, weights, rate = _draw(world, dice, focus)
    if setup.pool:
        world.neighbour = Neighbour(world)
    setup.install(world)
    world.tell(f"{theme}: {setup}")
    diary = world.diary = Diary(setup)
    pipeline = Pipeline(world, diary)
    people = People(world, diary, pipeline)
    projects = Projects(world, diary, people)
    actors = (people, Operators(world, diary), pipeline, projects, world.neighbour)
    world.wait(1)

    if setup.flaky_retries and world.dice("known flake").random() < 0.8:
        people.run_past_a_flake(diary.pulls[0])
    world.rate = rate
    for name in dice.choices(list(weights), list(weights.values()), k=FOCUSED_ACTIONS if focus else ACTIONS):
        if setup.multibranch:
            # Builds that are due must start with the head and the Jenkinsfile of their own time.
            world.jenkins.settle()
            projects.send_webhooks()
        action = next(getattr(actor, name) for actor in actors if hasattr(actor, name))
        action(dice.choice(diary.pulls))
        if setup.multibranch:
            projects.send_webhooks()
        if pause := dice.choice([0, 0, 1, 1, 5, 20, 45]):
            world.wait(pause)
    world.settle()
    world.rate = 0
    world.tell("The faults stop.")
    for _ in range(_CALMING_MINUTES):
        if world.is_still():
            break
        world.jump(60)
    conclude(world, diary, pipeline.end_all)


def _weights_for_retries_and_notices(setup):
    weights = {"flake": 14} if setup.flaky_retries else {}
    if setup.notices:
        weights |= {"fail_early": 8, "fail_one_pipeline": 5 * setup.several}
    return weights


def _weights_for_habits(setup):
    weights = {"rerun_failed": 0.5}
    if setup.several:
        weights = {"pick_pipelines": 9, "rerun_failed": 5, "reuse_some": 3}
    if any(pipeline.needs_label for pipeline in setup.volumes):
        weights["relabel"] = 9
    if setup.parallel_partial_runs:
        weights["run_partially"] = 9
    if setup.pool:
        weights |= {"neighbour_runs": 7, "neighbour_ends": 5, "neighbour_kills": 1, "resize_pool": 0.7}
    return weights


def conclude(world, diary, end_builds):
    neighbour = world.neighbour
    sides = [world, neighbour] if neighbour else [world]
    # Long enough for a lost webhook, a lease, and a build that ignores two signals.
    for _ in range(5):
        world.jump(65)
    oracle.check_calm(oracle.gather(diary, world))
    if neighbour:
        oracle.check_calm(oracle.gather(neighbour.diary, neighbour))
        oracle.check_no_slot_is_idle(*_both_sides(world))
    for _ in range(60):
        busy = any(side.jenkins.running or side.jenkins.queue for side in sides)
        if not busy and not world.unfinished():
            break
        end_builds()
        if neighbour:
            neighbour.neighbour_ends(None)
        world.jump(65 if busy else 300)
    if bugs := world.bugs():
        raise Violation("exception", repr(bugs[0])) from bugs[0]
    require(not world.unfinished(), "unfinished", world.unfinished())
    require(not world.mailroom.dead, "unfinished", f"dead letters: {world.mailroom.dead}")
    oracle.check_all(oracle.gather(diary, world))
    if neighbour:
        oracle.check_all(oracle.gather(neighbour.diary, neighbour))
        oracle.check_pool(*_both_sides(world))
        # A slot that has leaked shows only when every slot is wanted.
        neighbour.ask_for_every_slot(diary.deployments[-1][1].pool_size)
        oracle.check_no_slot_is_idle(*_both_sides(world))


def _both_sides(world):
    return [oracle.gather(side.diary, side) for side in (world, world.neighbour)]
