import pytest

from bellpull.commands.grammar import Grammar
from bellpull.replies.help import help_text
from bellpull_cli.standins.jenkins import Stage
from tests.support.threads import PARTIAL, THREADS


class Exacting:
    """Plays a thread, and checks the exact lines and the status after every step."""

    def __init__(self, world, pr):
        self.world, self.pr, self.number = world, pr, 0

    def _asked(self, text, verb, by="dana"):
        self.number += 1
        self.pr.pull.comment(by, text)
        return f"PR_Github #{self.number} [ {verb} ] {{}}. Commit: `{self.pr.head[:7]}`"

    def start(self, command):
        line = self._asked(command, "run")
        self.world.tick()
        assert self.pr.expect(line.format("triggered by Bot")) == line.format("triggered by Bot")
        assert self.world.jenkins.running == [self.world.build]
        assert self.world.build.parameters["BOT_SHA"] == self.pr.head
        return line

    def run(self, command, result, superseding=0, retried=False):
        before = self.pr.state
        line = self.start(command)
        for earlier in range(self.number - superseding, self.number):
            self.pr.expect(
                f"#{earlier} [ run ] completed with state `ABORTED`", f"by `PR_Github #{earlier + 1}`"
            )
        self.world.finish(result, stages=[Stage("Rerun Report", "unstable")] if retried else [])
        partly = " `(Partly Tested)`" * (command == PARTIAL)
        lines = [
            line.format("completed with state `SUCCESS`"),
            f"/LLM/main/L0_MergeRequest_PR pipeline #{self.world.build.number}{partly}"
            f" completed with status: '{result}'",
        ]
        lines += [
            "Pipeline passed with automatic retried tests. Check the rerun report for details. (rerun report)"
        ] * retried
        assert self.pr.expect(lines[0]).startswith("\n".join(lines) + "\n\n")
        assert self.pr.state == (before if partly else result.lower())

    def skip(self, reason, by="dana"):
        line = self._asked(f'/bot skip --comment "{reason}"', "skip", by)
        self.world.tick()
        self.pr.expect(line.format("triggered by Bot"))
        closing = line.format("completed with state `SUCCESS`")
        self.pr.expect(f"{closing}\nSkipping testing for commit `{self.pr.head[:7]}`", by, reason)

    def kill_and_skip(self, reason):
        line = self._asked("/bot kill", "kill", "sam")
        self.skip(reason, "sam")
        self.pr.expect(line.format("triggered by Bot"))
        closing = line.format("completed with state `SUCCESS`")
        self.pr.expect(f"{closing}\nSuccessfully killed previous jobs for commit `{self.pr.head[:7]}`")
        self.pr.expect("[ run ] completed with state `ABORTED`", "Killed by", "sam")

    def push(self):
        self.pr.push()
        assert self.pr.state is None

    def chat(self, by, text):
        self.pr.say(text, by)
        self.pr.expect_silence()


@pytest.mark.parametrize("thread", THREADS)
@pytest.mark.over_http
def test_a_real_conversation_ends_green(world, thread):
    pr = world.open_pull(body=help_text(Grammar()) + "\n\n/bot run")
    thread(Exacting(world, pr))
    assert pr.state == "success"
    assert world.jenkins.running == []
    assert world.unfinished() == []
