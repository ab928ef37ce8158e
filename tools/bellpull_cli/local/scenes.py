"""What has to happen before each sample, so that it finds something to do."""

from collections.abc import Callable

from ..standins.jenkins import Stage
from .samples import Setting
from .stack import IdleStack

Scene = Callable[[Setting, IdleStack], str]


def set_scene(name: str, world: Setting, stack: IdleStack) -> str:
    """Brings the stand-ins and the table to where the sample begins, and returns a description of that."""
    # A webhook begins where the message that the parser makes of it does.
    scene = _SCENES.get(name.replace("parser-", "dispatcher-"), _untouched)
    description = scene(world, stack)
    # The sample stands for any message that is still waiting.
    stack.take_all()
    return description


def _untouched(world: Setting, stack: IdleStack) -> str:
    return "dana has commented `/bot run` on pull request 1 and added it to the merge queue. Nothing has run."


def _undecided(world: Setting, stack: IdleStack) -> str:
    world.github.faults.refuse("/permission")
    stack.play("dispatcher-comment")
    world.github.faults.clear()
    return "dana's `/bot run` is recorded, but GitHub failed when it was asked about dana's access."


def _unreported(world: Setting, stack: IdleStack) -> str:
    stack.play("dispatcher-comment")
    return "dana's `/bot run` has started a build, and GitHub does not show that yet."


def _building(world: Setting, stack: IdleStack) -> str:
    stack.play("dispatcher-comment", "poller-tick")
    stack.deliver(stack.take_all())
    return "dana's `/bot run` has started a build, which is running."


def _outdated(world: Setting, stack: IdleStack) -> str:
    _building(world, stack)
    world.pull.push()
    return "A build is running, and dana has pushed another commit."


def _passed_unseen(world: Setting, stack: IdleStack) -> str:
    _building(world, stack)
    world.jenkins.builds[-1].finish("SUCCESS")
    return "The build has passed, and Bellpull has not looked yet."


def _failed_unread(world: Setting, stack: IdleStack) -> str:
    _building(world, stack)
    world.jenkins.builds[-1].finish("FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])
    stack.play("poller-tick")
    return "The build has failed, and Bellpull has not read its stages yet."


def _failed(world: Setting, stack: IdleStack) -> str:
    _failed_unread(world, stack)
    stack.deliver(stack.take_all())
    return "The build has failed, and GitHub shows that."


def _webhook_lost(world: Setting, stack: IdleStack) -> str:
    stack.play("poller-schedule")
    world.pull.comment("dana", "/bot run")
    return "dana has commented `/bot run`, and the webhook was lost."


def _listed(world: Setting, stack: IdleStack) -> str:
    # The dashboard knows a repository once the poller has found it.
    stack.play("poller-schedule")
    stack.take_all()
    return _failed(world, stack)


_SCENES: dict[str, Scene] = {
    "dispatcher-resume": _undecided,
    "dispatcher-review": _building,
    "dispatcher-push": _outdated,
    "dispatcher-check-run": _failed,
    "dispatcher-check-suite": _failed,
    "poller-schedule": _webhook_lost,
    "poller-tick": _passed_unseen,
    "poller-details": _failed_unread,
    "reporter-report": _unreported,
    "dashboard-repository": _listed,
    "dashboard-run": _listed,
}
