"""The parser, fed every payload that GitHub publishes as an example."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

import pytest

from bellpull.registry import BareEntry, Registry
from bellpull_cli.standins.github import Delivery
from tests.interop import tools
from tests.support.world import World

Json = dict[str, Any]
Examples = dict[str, list[Json]]
Parse = Callable[[str, Json], Json | None]

MATTER = {
    ("check_suite", "rerequested"): 2,
    ("merge_group", "checks_requested"): 2,
    ("pull_request", "closed"): 2,
    ("pull_request", "labeled"): 2,
    ("pull_request", "opened"): 4,
    ("pull_request", "ready_for_review"): 3,
    ("pull_request", "reopened"): 2,
    ("pull_request", "synchronize"): 1,
    ("pull_request", "unlabeled"): 2,
}


@pytest.fixture(scope="module")
def examples() -> Examples:
    return {event["name"]: event["examples"] for event in tools.WEBHOOK_EXAMPLES.read()}


@pytest.fixture(params=["json", "form"])
def parse(request: pytest.FixtureRequest, world: World, examples: Examples) -> Parse:
    """Gives the message that reached the queue. Every example's repository counts as configured."""
    payloads = (payload for listed in examples.values() for payload in listed)
    ids = frozenset(payload["repository"]["id"] for payload in payloads if payload.get("repository"))
    registry = Registry({f"examples/{repo_id}": BareEntry(repo_id) for repo_id in ids})
    world.receiver = replace(world.receiver, registry=registry)

    def parse(event: str, payload: Json) -> Json | None:
        sent: list[Json] = []
        queues = world.receiver.queues
        with pytest.MonkeyPatch.context() as patch:
            # Many examples are the same event, which the queue would take only once.
            patch.setattr(type(queues), "send", noting(type(queues).send, sent))
            answer = world.post_webhook(Delivery(event, "a-guid", payload), form=request.param == "form")
        assert (answer["statusCode"], len(sent)) in ((200, 0), (202, 1)), (event, answer)
        return sent[0] if sent else None

    return parse


def noting(send: Callable[..., None], sent: list[Json]) -> Callable[..., None]:
    def noted(queues: object, queue: str, message: Any) -> None:
        send(queues, queue, message)
        sent.append(json.loads(message.model_dump_json()))

    return noted


def having(examples: Examples, event: str, *actions: str) -> list[Json]:
    found = [payload for payload in examples[event] if payload["action"] in actions]
    assert found
    return found


def assert_says(message: Json | None, payload: Json, **fields: object) -> None:
    repo = {"id": payload["repository"]["id"], "name": payload["repository"]["full_name"]}
    expected = {"repo": repo, "actor": payload["sender"]["login"]} | fields
    assert message
    assert {name: message[name] for name in expected} == expected


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def test_none_is_an_error_and_only_those_that_matter_are_queued(parse: Parse, examples: Examples) -> None:
    everything = [(event, payload) for event, listed in examples.items() for payload in listed]
    assert (len(examples), len(everything)) == (58, 329)
    assert Counter((event, one["action"]) for event, one in everything if parse(event, one)) == MATTER


def test_a_new_comment_on_a_pull_request(parse: Parse, examples: Examples) -> None:
    def on_a_pull(payload: Json) -> Json:
        """All the published comments are on plain issues."""
        link = {"url": payload["issue"]["url"].replace("/issues/", "/pulls/"), "merged_at": None}
        return payload | {"issue": payload["issue"] | {"pull_request": link}}

    for payload in having(examples, "issue_comment", "created"):
        comment = payload["comment"]
        assert_says(
            parse("issue_comment", on_a_pull(payload)),
            payload,
            kind="comment",
            pull=payload["issue"]["number"],
            comment_id=492700400,
            actor=comment["user"]["login"],
            by_bot=False,
            body=comment["body"],
            url=comment["html_url"],
            at=seconds(comment["created_at"]),
        )
    for payload in having(examples, "issue_comment", "edited", "deleted"):
        assert parse("issue_comment", on_a_pull(payload)) is None


def test_a_review_that_has_a_body(parse: Parse, examples: Examples) -> None:
    def with_a_command(payload: Json) -> Json:
        return payload | {"review": payload["review"] | {"body": "/bot run"}}

    for payload in having(examples, "pull_request_review", "submitted"):
        review = payload["review"]
        assert_says(
            parse("pull_request_review", with_a_command(payload)),
            payload,
            kind="comment",
            pull=payload["pull_request"]["number"],
            comment_id=review["id"],
            node_id=review["node_id"],
            reviewed_commit=review["commit_id"],
            actor=review["user"]["login"],
            body="/bot run",
            url=review["html_url"],
            at=seconds(review["submitted_at"]),
        )
        # The search for lost reviews relies on this.
        assert seconds(payload["pull_request"]["updated_at"]) >= seconds(review["submitted_at"])
    for payload in having(examples, "pull_request_review", "edited", "dismissed"):
        assert parse("pull_request_review", with_a_command(payload)) is None


def test_a_changed_pull_request(parse: Parse, examples: Examples) -> None:
    actions = (action for event, action in MATTER if event == "pull_request")
    for payload in having(examples, "pull_request", *actions):
        pull = payload["pull_request"]
        assert_says(
            parse("pull_request", payload),
            payload,
            kind="push",
            action=payload["action"],
            pull=payload["number"],
            head=pull["head"]["sha"],
            base=pull["base"]["ref"],
            at=seconds(pull["updated_at"]),
            label=payload.get("label", {}).get("name"),
        )


def test_a_rerun_of_the_suite(parse: Parse, examples: Examples) -> None:
    for payload in having(examples, "check_suite", "rerequested"):
        sha = payload["check_suite"]["head_sha"]
        assert_says(parse("check_suite", payload), payload, kind="button", sha=sha, check=None)


def test_a_button_once_the_check_is_ours(parse: Parse, examples: Examples) -> None:
    ours = "pull/2 comment-1 default"
    for payload in having(examples, "check_run", "rerequested", "requested_action"):
        check, pressed = payload["check_run"], payload["action"] == "requested_action"
        edited = payload | {"check_run": check | {"external_id": ours}}
        if pressed:
            assert parse("check_run", edited) is None, "another App's button"
            edited["requested_action"] = {"identifier": "rerun-everything"}
        message = parse("check_run", edited)
        assert_says(message, payload, kind="button", sha=check["head_sha"], check=ours, everything=pressed)


def test_a_merge_group(parse: Parse, examples: Examples) -> None:
    for payload in having(examples, "merge_group", "checks_requested"):
        group = payload["merge_group"]
        assert_says(
            parse("merge_group", payload),
            payload,
            kind="merge-queue",
            sha=group["head_sha"],
            base="main",
            pull=104,
            destroyed=False,
        )
