"""`bellpull demo`: one pull request, from its first failure to a skip."""

import time
from collections import deque

from ..errors import CannotRun
from .conversation import Conversation
from .noisy_log import CAUSE
from .pipeline import COMPILING_STAGE, FRAGILE_STAGE, Ending
from .terminal import Terminal
from .world import MAINTAINER, connected


def a_failure(talk: Conversation) -> None:
    run = talk.run()
    talk.status_is("pending")
    talk.finish(run, Ending.FAIL, CAUSE, "test_block_reuse")
    talk.status_is("failure")


def a_partial_run(talk: Conversation) -> None:
    run = talk.run(f'--stage-list "{COMPILING_STAGE}, {FRAGILE_STAGE}"')
    talk.finish(run, Ending.PASS, partial=True)
    talk.status_is("failure")


def a_superseded_run_and_a_pass(talk: Conversation) -> None:
    first = talk.run("--post-merge")
    second = talk.run("--disable-fail-fast")
    talk.aborted(first)
    talk.status_is("pending")
    talk.finish(second, Ending.PASS)
    talk.status_is("success")


def a_push_and_a_reuse(talk: Conversation) -> None:
    talk.push("docs/kv_cache.md")
    reuse = talk.say("/bot reuse-pipeline")
    talk.acknowledged(reuse)
    talk.completed(reuse, "SUCCESS", f"Reusing [PR_Github #{reuse.number - 1}] for commit `{reuse.sha[:7]}`")
    talk.status_is("success")


def a_kill(talk: Conversation) -> None:
    talk.push("README.md")
    run = talk.run()
    kill = talk.say("/bot kill", by=MAINTAINER)
    talk.acknowledged(kill)
    talk.aborted(run)
    talk.completed(kill, "SUCCESS", f"Successfully killed previous jobs for commit `{kill.sha[:7]}`")
    talk.status_is("error")


def a_skip(talk: Conversation) -> None:
    skip = talk.say('/bot skip --comment "only the README changed"', by=MAINTAINER)
    talk.acknowledged(skip)
    talk.completed(skip, "SUCCESS", f"Skipping testing for commit `{skip.sha[:7]}`", "the README changed")
    talk.status_is("success")


SCENES = {
    "A build fails, and the reply says why": a_failure,
    "A partial run passes, which does not change the required status": a_partial_run,
    "A new run supersedes the one before, and passes": a_superseded_run_and_a_pass,
    "After a small push, the passed pipeline is reused": a_push_and_a_reuse,
    "A maintainer kills a run": a_kill,
    "And skips testing, with a reason": a_skip,
}


def play() -> None:
    """Plays every scene in the terminal. Raises `CannotRun` if a reply or a status is wrong."""
    started = time.monotonic()
    terminal = Terminal()
    logs: deque[str] = deque(maxlen=60)
    with connected(terminal.progress, logs.append) as world:
        talk = Conversation(world, terminal.show)
        try:
            for title, scene in SCENES.items():
                terminal.heading(title)
                scene(talk)
            talk.close()
        except CannotRun as error:
            lines = ["The functions' last log lines:", *logs.copy(), "", f"The demo went wrong. {error}"]
            raise CannotRun("\n".join(lines)) from error
    seconds = time.monotonic() - started
    terminal.conclude(f"Every reply and status was right ({seconds:.0f} s). Your turn: bellpull demo --web")
