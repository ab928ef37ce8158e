"""A pull request, as the people on it see it."""

import re

from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse

BOT_LOGINS = ("bellpull-bot", "bellpull[bot]")


def as_read(body):
    """Without the marker, and with each link reduced to its text."""
    return re.sub(r"\[((?:[^\[\]\n])*)\]\([^)\s]*\)", r"\1", body.rpartition("\n\n<!-- bellpull:")[0])


class Conversation:
    def __init__(self, world, pull):
        self.world = world
        self.pull = pull
        self._read = set()

    def __getattr__(self, name):
        """What the stand-in's pull request can do, such as `push`, after which a second passes."""
        found = getattr(self.pull, name)
        if not callable(found):
            return found

        def act(*arguments, **options):
            result = found(*arguments, **options)
            self.world.wait(1)
            return result

        return act

    def say(self, text, by="dana"):
        return self.comment(by, text)

    @property
    def status(self):
        return self.pull.repo.status(self.pull.head)

    @property
    def state(self):
        return self.status and self.status.state

    @property
    def replies(self):
        return [
            one for one in self.pull.comments if one.author in BOT_LOGINS and "<!-- bellpull:" in one.body
        ]

    @property
    def unread(self):
        return [one for one in self.replies if one.id not in self._read]

    def expect(self, *fragments):
        """Reads the oldest unread reply that has the first fragment. It must have the others too."""
        texts = {one.id: as_read(one.body) for one in self.unread}
        found = next((id for id, text in texts.items() if fragments[0] in text), None)
        assert found, f"No unread reply has {fragments[0]!r}. Unread:\n" + "\n-----\n".join(texts.values())
        self._read.add(found)
        for fragment in fragments:
            assert fragment in texts[found]
        assert parse(texts[found], Grammar()) is None
        return texts[found]

    def expect_silence(self):
        assert [one.body for one in self.unread] == []

    def start(self, flags="", by="dana"):
        """Asks for a run, and reads the acknowledgement. Returns the build."""
        before = len(self.world.jenkins.builds)
        self.say(f"/bot run {flags}", by)
        self.expect("[ run ] triggered by Bot")
        if len(self.world.jenkins.builds) == before:
            self.world.tick()
        assert len(self.world.jenkins.builds) > before
        return self.world.build

    def run(self, flags="", result="SUCCESS", by="dana", **details):
        """A whole run. Returns the closing comment."""
        self.world.finish(result, self.start(flags, by), **details)
        return self.expect(f"completed with status: '{result}'", "completed with state `SUCCESS`")

    def expect_both(self, verb, *fragments):
        self.expect(f"[ {verb} ] triggered by Bot")
        return self.expect(f"[ {verb} ] completed with state `SUCCESS`", *fragments)
