"""`bellpull serve` with a forge that we did not write: Gitea's webhooks in, comments and statuses out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from bellpull_cli.hosting import hosted
from bellpull_cli.standins.jenkins import Build, Case, Jenkins, Stage
from tests.interop.gitea import Person, free_port, gitea
from tests.stack.command_line import Running, bellpull, eventually
from tests.support.conversation import as_read

REPO = "/repos/acme/engine"
SECRET = "a-webhook-secret"
PATIENCE = 30


@dataclass
class Forge:
    """Pull request 1 of acme/engine. `dana` has write access, and `eve` has none."""

    dana: Person
    eve: Person
    jenkins: Jenkins
    served: Running
    read: set[int] = field(default_factory=set)

    def say(self, text: str, by: Person | None = None) -> None:
        comment = (by or self.dana)("POST", f"{REPO}/issues/1/comments", body=text)
        # The search for lost webhooks would find the comment too, and hide a broken hook.
        self.served.prints(f"parser: .*Webhook enqueued.*comment-{comment['id']}\\b")

    def unread(self) -> dict[int, str]:
        comments = self.dana("GET", f"{REPO}/issues/1/comments")
        replies = {one["id"]: as_read(one["body"]) for one in comments if one["user"]["login"] == "bellpull"}
        return {id: text for id, text in replies.items() if id not in self.read}

    def expect(self, first: str, *others: str) -> None:
        id, text = eventually(lambda: [one for one in self.unread().items() if first in one[1]], PATIENCE)[0]
        self.read.add(id)
        assert [fragment for fragment in others if fragment not in text] == [], text

    def run(self, sha: str) -> Build:
        self.say("/bot run")
        self.expect("[ run ] triggered by Bot", sha[:7])
        eventually(lambda: self.jenkins.running, PATIENCE)
        [build] = self.jenkins.running
        assert (build.parameters["BOT_SHA"], build.parameters["BOT_PR"]) == (sha, "1")
        self.status_becomes(sha, "pending")
        return build

    def status_becomes(self, sha: str, state: str) -> None:
        def shown() -> list[tuple[str, str]]:
            statuses = self.dana("GET", f"{REPO}/commits/{sha}/status")["statuses"] or []
            return [(one["context"], one["status"]) for one in statuses]

        eventually(lambda: shown() == [("ci/jenkins", state)], PATIENCE)


@pytest.fixture
def forge(tmp_path: Path) -> Iterator[Forge]:
    jenkins, port, config = Jenkins(), free_port(), tmp_path / "bellpull.toml"
    jenkins.add_job("engine/pull-requests")
    with gitea() as server, hosted(jenkins.app) as jenkins_url:
        bot, dana, eve = map(server.add_person, ("bellpull", "dana", "eve"))
        # The bot owns the repository, since Gitea tells only an admin what others may do.
        bot("POST", "/orgs", username="acme")
        bot("POST", "/orgs/acme/repos", name="engine", auto_init=True, default_branch="main")
        bot("PUT", f"{REPO}/collaborators/dana", permission="write")
        hook = {"url": f"http://127.0.0.1:{port}/github", "content_type": "json", "secret": SECRET}
        events = ["pull_request_only", "pull_request_sync", "pull_request_comment"]
        bot("POST", f"{REPO}/hooks", type="gitea", active=True, events=events, config=hook)
        config.write_text(f"""
            poll_seconds = 1
            github.api_url = "{server.api_url}"
            jenkins.main.url = "{jenkins_url}"
            repos."acme/engine".job = "engine/pull-requests"
        """)
        variables = {
            "BELLPULL_WEBHOOK_SECRET": SECRET,
            "BELLPULL_GITHUB_TOKEN": bot.token,
            "BELLPULL_JENKINS_USER": jenkins.user,
            "BELLPULL_JENKINS_TOKEN": jenkins.token,
            "POWERTOOLS_LOG_LEVEL": "INFO",
        }
        with bellpull("serve", "--config", config, "--port", port, **variables) as served:
            served.prints("Ready")
            yield Forge(dana, eve, jenkins, served)


def test_a_failure_a_push_that_kills_a_pass_and_a_skip(forge: Forge) -> None:
    first = forge.dana.commit(REPO, "one.txt", branch="main", new_branch="topic")
    forge.dana("POST", f"{REPO}/pulls", title="Improve the engine", head="topic", base="main")

    def push(path: str) -> str:
        sha = forge.dana.commit(REPO, path, branch="topic")
        eventually(lambda: forge.dana("GET", f"{REPO}/pulls/1")["head"]["sha"] == sha, PATIENCE)
        return sha

    forge.say("/bot run", by=forge.eve)
    forge.expect("may not use `run`")
    assert forge.jenkins.builds == []

    failed = Case("gears", "test_ratio", "FAILED", "3 != 4", stage="Test")
    forge.run(first).finish("FAILURE", [Stage("Build"), Stage("Test", "failure")], [failed])
    forge.expect("completed with status: 'FAILURE'", "gears.test_ratio", "3 != 4")
    forge.status_becomes(first, "failure")

    outdated = forge.run(first)
    second = push("two.txt")
    forge.served.prints("parser: .*Webhook enqueued.*synchronize-")
    forge.expect("completed with state `ABORTED`", first[:7])
    assert eventually(lambda: outdated.result, PATIENCE) == "ABORTED"
    forge.status_becomes(first, "error")

    forge.run(second).finish("SUCCESS")
    forge.expect("completed with status: 'SUCCESS'", second[:7])
    forge.status_becomes(second, "success")

    third = push("three.txt")
    forge.served.prints("(?s)(?:Webhook enqueued[^\n]*synchronize-.*){2}")
    forge.say('/bot skip --comment "only a text file"')
    forge.expect("[ skip ] triggered by Bot")
    forge.expect(f"Skipping testing for commit `{third[:7]}`", "only a text file")
    forge.status_becomes(third, "success")

    assert (forge.unread(), len(forge.jenkins.builds)) == ({}, 3)
    assert "Traceback" not in forge.served.output
    assert "Search for lost webhooks failed" not in forge.served.output
