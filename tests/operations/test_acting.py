"""`pause`, `resume` and `redrive`."""

import pytest
from botocore.exceptions import ClientError

from bellpull_cli.operating import redrive


@pytest.fixture(autouse=True)
def no_long_poll(network):
    def at_once(params, **_):
        params["WaitTimeSeconds"] = 0

    events = network.backstage["sqs"].meta.events
    events.register("provide-client-params.sqs.ReceiveMessage", at_once)
    yield
    events.unregister("provide-client-params.sqs.ReceiveMessage", at_once)


def test_a_pause_turns_runs_away_until_it_is_lifted(operator, world):
    pr = world.open_pull()
    assert "--message must" in operator.run("pause", "--message", " ", status=1)
    operator.run("pause", "--message", "Jenkins is being upgraded")
    pr.say("/bot run")
    pr.expect("DISABLED", "Jenkins is being upgraded")
    assert "being upgraded" in operator.run("show", 1)
    assert operator.json("resume") == {"paused": False, "was_paused": True}
    assert "was not paused" in operator.run("resume")
    pr.run()


def bury(operator, queue, letters):
    for body, group in letters:
        fifo = {"MessageGroupId": group, "MessageDeduplicationId": body} if group else {}
        url = operator.stack.resource(f"{queue}DeadLetters")
        operator.client("sqs").send_message(QueueUrl=url, MessageBody=body, **fifo)


def drain(operator, queue):
    """By group, in order."""
    sqs, url, groups = operator.client("sqs"), operator.stack.resource(f"{queue}Queue"), {}
    while letters := sqs.receive_message(QueueUrl=url, AttributeNames=["All"]).get("Messages"):
        groups.setdefault(letters[0]["Attributes"].get("MessageGroupId"), []).append(letters[0]["Body"])
        sqs.delete_message(QueueUrl=url, ReceiptHandle=letters[0]["ReceiptHandle"])
    return groups


def test_redrive_empties_all_three_queues_and_keeps_each_groups_order(operator):
    bury(operator, "Commands", [(str(n), "ab"[n % 2]) for n in range(24)])
    bury(operator, "Reports", [("report", "7")])
    bury(operator, "Details", [("detail", None)])

    assert [row["moved"] for row in operator.json("redrive")] == [24, 1, 1]
    assert drain(operator, "Commands") == {
        "a": list(map(str, range(0, 24, 2))),
        "b": list(map(str, range(1, 24, 2))),
    }
    assert drain(operator, "Reports") == {"7": ["report"]}
    assert drain(operator, "Details") == {None: ["detail"]}
    assert [row["moved"] for row in operator.json("redrive")] == [0, 0, 0]


@pytest.mark.parametrize("arrives", [False, True], ids=["refused", "answer lost"])
def test_a_redrive_that_fails_half_way_loses_and_repeats_nothing(operator, monkeypatch, arrives):
    bury(operator, "Commands", [(body, "a") for body in "123"])
    send = redrive._send

    def failing(sqs, url, letter):
        if letter["Body"] != "2" or arrives:
            send(sqs, url, letter)
        if letter["Body"] == "2":
            raise ClientError({"Error": {"Code": "InternalError", "Message": "no"}}, "SendMessage")

    monkeypatch.setattr(redrive, "_send", failing)
    assert "AWS refused SendMessage" in operator.run("redrive", status=1)
    monkeypatch.setattr(redrive, "_send", send)
    operator.run("redrive")
    assert drain(operator, "Commands") == {"a": ["1", "2", "3"]}
