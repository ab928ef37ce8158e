"""Talks to the bot in real time, and checks every reply."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..errors import CannotRun
from ..standins.github import Comment, Status
from ..standins.github.accounts import BOT
from ..standins.jenkins import Build
from . import pipeline
from .pipeline import Ending
from .world import AUTHOR, JOB, World

T = TypeVar("T")
_TIMEOUT_SECONDS = 20
# How long Jenkins says that a build took.
_PRETENDED_SECONDS = 41 * 60


@dataclass(frozen=True)
class Command:
    """A command that was given, with the number and the commit that the bot's replies must name."""

    number: int
    name: str
    sha: str

    @property
    def label(self) -> str:
        return f"[PR_Github #{self.number}] [ {self.name} ]"


class Conversation:
    """Plays the people on a pull request.

    Each method returns once the bot has done its part, or raises `CannotRun`.
    """

    def __init__(self, world: World, show: Callable[[Comment | Status | str], object]) -> None:
        self._world = world
        self._pull = world.pull
        self._show = show
        self._command_count = 0
        self._builds: dict[Command, Build] = {}
        self._read_replies: set[Comment] = set()

    def say(self, text: str, by: str = AUTHOR) -> Command:
        """Gives a command, without waiting for an answer."""
        self._show(self._pull.comment(by, text))
        self._command_count += 1
        return Command(self._command_count, text.split()[1], self._pull.head)

    def run(self, flags: str = "") -> Command:
        """Gives `/bot run`, and waits for its build and its acknowledgement."""
        jenkins = self._world.jenkins
        earlier = len(jenkins.builds)
        run = self.say(f"/bot run {flags}".strip())
        (build, *_) = _wait_for("a build to start", lambda: jenkins.builds[earlier:])
        if build.parameters["BOT_SHA"] != run.sha:
            raise CannotRun(f"Jenkins was asked to test {build.parameters['BOT_SHA']}, not {run.sha}.")
        self._builds[run] = build
        pipeline.begin(build)
        self._show(f"Jenkins starts build #{build.number}")
        self.acknowledged(run)
        return run

    def push(self, path: str) -> None:
        sha = self._pull.push({path: f"After {self._pull.head}\n"})
        self._show(f"{AUTHOR} pushes {sha[:7]}, which changes {path}")

    def finish(self, run: Command, ending: Ending, *also: str, partial: bool = False) -> None:
        """Ends the build, and expects a closing comment that holds each text in `also`."""
        build = self._builds[run]
        with self._world.jenkins.scheduler:
            build.started_at -= _PRETENDED_SECONDS
            pipeline.end(build, ending)
        self._show(f"Jenkins ends build #{build.number}: {build.result}")
        link = f"/{JOB} pipeline #{build.number}" + (" `(Partly Tested)`" if partial else "")
        self.completed(run, "SUCCESS", f"[{link}] completed with status: '{build.result}'", *also)

    def aborted(self, run: Command) -> None:
        """Expects the reply that the run was aborted, and checks that Jenkins agrees."""
        self.completed(run, "ABORTED")
        if self._builds[run].result != "ABORTED":
            raise CannotRun(f"{run.label} was reported as aborted, but Jenkins has {self._builds[run]}.")

    def acknowledged(self, command: Command) -> None:
        """Expects the reply that the command was triggered."""
        self._expect_reply(f"{command.label} triggered by Bot. Commit: `{command.sha[:7]}`")

    def completed(self, command: Command, state: str, *also: str) -> None:
        """Expects the command's closing comment, with this state and each text in `also`."""
        text = self._expect_reply(
            f"{command.label} completed with state `{state}`. Commit: `{command.sha[:7]}`"
        )
        for words in also:
            if words not in text:
                raise CannotRun(f"The reply to {command.label} does not say {words!r}:\n{text}")

    def status_is(self, state: str) -> None:
        """Waits until the head commit's status has this state."""

        def wanted() -> Status | None:
            status = self._pull.repo.status(self._pull.head)
            return status if status and status.state == state else None

        self._show(_wait_for(f"the status to be {state}", wanted))

    def close(self) -> None:
        """Checks that nothing is left unread or running, and that no build was started twice."""
        jenkins = self._world.jenkins
        if unread := self._unread():
            raise CannotRun(f"The bot said something unexpected:\n{unread[0].body}")
        if jenkins.running or jenkins.queue or jenkins.builds != list(self._builds.values()):
            raise CannotRun(f"Jenkins has unexpected work: {jenkins.builds}, {len(jenkins.queue)} queued.")

    def _unread(self) -> list[Comment]:
        return [
            comment
            for comment in list(self._pull.comments)
            if comment.author == BOT and comment not in self._read_replies
        ]

    def _expect_reply(self, first_line: str) -> str:
        """Waits for an unread reply that begins with this line, and returns its text."""

        def found() -> Comment | None:
            for reply in self._unread():
                if _text_without_links(reply).startswith(first_line):
                    return reply
            return None

        try:
            comment = _wait_for(f"the reply {first_line}", found)
        except CannotRun:
            for other in self._unread():
                self._show(other)
            raise
        self._read_replies.add(comment)
        self._show(comment)
        return _text_without_links(comment)


def _text_without_links(comment: Comment) -> str:
    return re.sub(r"\]\(http[^)]*\)", "]", comment.body)


def _wait_for(what: str, probe: Callable[[], T | None]) -> T:
    """Returns the first true result of `probe`. `what` names it in the error if none comes in time."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise CannotRun(f"Waited {_TIMEOUT_SECONDS} seconds in vain for {what}.")
        time.sleep(0.02)
    return result
