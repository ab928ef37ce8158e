"""The commands against the real template, deployed by one running `serve`."""

import json
import signal

from bellpull_cli.demo.conversation import Conversation
from bellpull_cli.demo.pipeline import Ending
from bellpull_cli.demo.world import MAINTAINER
from bellpull_cli.operating import private_files, serve_discovery
from bellpull_cli.setup import rotation
from bellpull_cli.standins.github import Delivery
from tests.operations.terminal import bellpull
from tests.stack.command_line import eventually
from tests.stack.test_serve import serving


def test_a_day_on_call(tmp_path, monkeypatch):
    with serving(tmp_path) as served:
        world, port = served.world, int(served.url.rpartition(":")[2])

        def ask(*arguments):
            return json.loads(bellpull(*arguments, "--serve", port, "--json").stdout)

        world.github.on_delivery = served.deliver
        talk = Conversation(world, print)
        talk.finish(talk.run(), Ending.FAIL)
        talk.say('/bot skip --comment "unrelated"', by=MAINTAINER)
        assert eventually(lambda: ask("audit"))[0]["reason"] == "unrelated"
        assert [row["state"] for row in ask("runs")] == ["skipped", "failed"]
        assert ask("show", 1)["pipelines"][0]["build"] == 3670
        assert ask("flaky", "--all")

        ask("pause", "--message", "Back at noon")
        talk.say("/bot run")
        eventually(lambda: any("Back at noon" in comment.body for comment in world.pull.comments))
        findings = {
            (finding["check"], finding["level"]): finding["detail"] for finding in ask("doctor")["findings"]
        }
        assert findings["file", "ok"] == "the deployed bellpull.toml is valid."
        assert {("pause", "warning"), ("parameters", "ok"), ("dead letters", "ok")} <= findings.keys()
        assert ask("resume")["was_paused"]
        assert [row["moved"] for row in ask("redrive")] == [0, 0, 0]

        changed = tmp_path / "changed.toml"
        changed.write_text(ask("config", "show")["text"] + '\n[defaults]\nlabel = "Pushed"\n')
        bellpull("config", "push", "--config", changed, "--yes", "--serve", port)
        talk.say("/bot kill")
        eventually(lambda: any("Pushed #" in comment.body for comment in world.pull.comments))
        bellpull("config", "rollback", "--yes", "--serve", port)
        assert [row["version"] for row in ask("config", "history")] == [2, 1]

        # The same stack by the AWS conventions, with the parser's real cache in the way.
        monkeypatch.setenv("AWS_ENDPOINT_URL", serve_discovery.endpoint(port))
        monkeypatch.setattr(rotation, "SETTLE_SECONDS", 1.1)
        assert "is kept" in bellpull("setup").output
        new = bellpull("rotate-webhook-secret").output.split("leads to the stack: ")[1].split()[0]
        for secret in (new, world.webhook_secret):
            assert served.post(*Delivery("ping", "ping", {"zen": "."}).request(secret)) == 200

        world.github.on_delivery = None
        served.command.process.send_signal(signal.SIGTERM)
        assert served.command.process.wait(60) == 0
        assert list(private_files.folder().iterdir()) == []
