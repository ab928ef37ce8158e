"""What the parser answers, and that a refused delivery enqueues nothing."""

import hmac
import json

import pytest
from botocore.exceptions import ClientError

from bellpull.messages import Commented
from bellpull_cli.standins.github import Delivery
from tests.support.world import WEBHOOK_SECRET


def signed(body, event="issue_comment", secret=WEBHOOK_SECRET):
    digest = hmac.digest(secret.encode(), body, "sha256").hex()
    return {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={digest}"}, body


@pytest.fixture
def delivery(world, pr):
    world.webhooks = "hold"
    pr.pull.comment("dana", "/bot run")
    world.webhooks = "deliver"
    return world.held.pop()


def answer(world, headers, body):
    """The status, and how many messages were enqueued."""
    return world.post(headers, body)["statusCode"], len(world.mailroom.ready())


def test_a_bad_signature_is_401(world, delivery):
    headers, body = delivery.request(WEBHOOK_SECRET)
    assert answer(world, *delivery.request("another secret")) == (401, 0)
    assert answer(world, *delivery.request(None)) == (401, 0)
    assert answer(world, headers, body + b" ") == (401, 0)
    assert answer(world, headers | {"X-Hub-Signature-256": "sha256=é"}, body) == (401, 0)
    assert world.receiver.receive({"headers": None, "body": None})["statusCode"] == 401


def test_no_secret_accepts_nothing(world):
    world.store_secret("webhook", {"current": ""})
    assert answer(world, *signed(b"{}", "ping", secret="")) == (401, 0)


def test_a_malformed_body_is_400(world, delivery):
    wrong_type = json.dumps(delivery.payload | {"issue": {"number": "x"}}).encode()
    bodies = [b"", b"{", b"[]", b"\xff\xfe", b"payload=5", b"{}", b'{"action":"created"}', wrong_type]
    for body in [*bodies, b'{"a":' * 100_000]:
        assert answer(world, *signed(body)) == (400, 0), body[:40]
    assert answer(world, *signed(b"{}", event="")) == (400, 0)


def test_an_oversized_body_is_413(world, delivery):
    assert answer(world, *signed(b" " * 3_000_001)) == (413, 0)
    delivery.payload["comment"]["body"] = "x" * 300_000
    assert answer(world, *delivery.request(WEBHOOK_SECRET)) == (413, 0)
    delivery.payload["comment"]["body"] = "\x01" * 200_000  # Each takes six bytes in a message.
    assert answer(world, *delivery.request(WEBHOOK_SECRET)) == (413, 0)


def test_what_is_not_for_us_is_2xx_and_starts_nothing(world, delivery):
    others = [
        Delivery("ping", "1", {"zen": "Keep it simple.", "hook_id": 1}),
        Delivery("star", "2", {"action": "created"}),
        Delivery("issue_comment", "3", {"action": "transmogrified"}),
        Delivery(
            "issue_comment", "4", delivery.payload | {"repository": {"id": 7, "full_name": "other/repo"}}
        ),
    ]
    for other in others:
        assert answer(world, *other.request(WEBHOOK_SECRET)) == (200, 0)


@pytest.mark.parametrize(("form", "case"), [(True, str), (False, str.lower)])
def test_forms_and_any_header_case_work(world, pr, delivery, form, case):
    headers, body = delivery.request(WEBHOOK_SECRET, form)
    assert answer(world, {case(name): value for name, value in headers.items()}, body) == (202, 1)
    world.settle()
    pr.expect("triggered")


def test_half_a_surrogate_pair_does_not_lose_the_command(world, pr, delivery):
    delivery.payload["comment"]["body"] = "/bot run\n\ud83d"
    assert answer(world, *signed(json.dumps(delivery.payload).encode())) == (202, 1)


@pytest.mark.parametrize("character", ["\x00", "\x0b", "\x1f", "\ufffe", "\uffff"])
def test_a_character_that_sqs_refuses_arrives_intact(world, network, delivery, character):
    queue = {"QueueUrl": world.environment["BELLPULL_TICKS_QUEUE"]}
    with pytest.raises(ClientError, match="InvalidMessageContents"):
        network.backstage["sqs"].send_message(MessageBody=f"a{character}", **queue)

    body = delivery.payload["comment"]["body"] = f"/bot run\n\n\\{character}"
    assert answer(world, *delivery.request(WEBHOOK_SECRET)) == (202, 1)
    assert Commented.model_validate_json(world.mailroom.ready()[0].body).body == body


def test_an_unwritable_queue_is_5xx(world, network, delivery):
    network.backstage["sqs"].delete_queue(QueueUrl=world.environment["BELLPULL_COMMANDS_QUEUE"])
    assert world.post_webhook(delivery)["statusCode"] == 503
    assert "queue does not exist" in str(world.crashes.errors.pop())


def test_the_secret_rotates_without_dropping_a_delivery(world, delivery):
    world.store_secret("webhook", {"current": "the new one", "previous": WEBHOOK_SECRET})
    for secret in ("the new one", WEBHOOK_SECRET):
        assert world.post(*delivery.request(secret))["statusCode"] == 202


@pytest.mark.parametrize(
    ("reason", "merged"), [("merged", True), ("invalidated", False), ("dequeued", False)]
)
def test_a_destroyed_merge_group_says_whether_it_was_merged(world, pr, reason, merged):
    world.webhooks = "hold"
    pr.enqueue().destroy(reason)
    assert answer(world, *world.held[-1].request(WEBHOOK_SECRET)) == (202, 1)
    message = json.loads(world.mailroom.ready()[0].body)
    assert (message["destroyed"], message["merged"]) == (True, merged)


@pytest.mark.parametrize(("change", "action"), [("label", "labeled"), ("unlabel", "unlabeled")])
def test_a_change_of_labels_names_the_label(world, pr, change, action):
    world.webhooks = "hold"
    getattr(pr.pull, change)("needs qa", by="sam")
    assert answer(world, *world.held[-1].request(WEBHOOK_SECRET)) == (202, 1)
    message = json.loads(world.mailroom.ready()[0].body)
    assert (message["action"], message["label"], message["actor"]) == (action, "needs qa", "sam")
