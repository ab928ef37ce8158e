"""What the emulator has acknowledged is there again after a restart, under other names."""

import json
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from bellpull.aws.store import Store
from bellpull.live_config import ConfigSource
from bellpull_cli.stack.emulator import emulator
from bellpull_cli.stack.pushed_settings import settings_in_force
from bellpull_cli.stack.state_file import Entry, StateFile
from bellpull_cli.stack.state_folder import FILE_NAME, claimed
from bellpull_cli.stack.storage import create_storage
from tests.stack.command_line import eventually

SAMPLE = Path(__file__).parents[1] / "unit" / "formats" / "state-1.sql"


@contextmanager
def restored(folder, prefix):
    with claimed(folder) as state, emulator(state=state) as aws:
        dynamodb, sqs = aws.client("dynamodb"), aws.client("sqs")
        create_storage(dynamodb, sqs, prefix)
        tables = {name: f"{prefix}-{name}" for name in ("Table", "SettingsTable")}
        queues = {
            name: sqs.get_queue_url(QueueName=f"{prefix}-{suffix}.fifo")["QueueUrl"]
            for name, suffix in (("CommandsQueue", "commands"), ("CommandsDeadLetters", "commands-dead"))
        }
        body = json.dumps({"tables": tables, "queues": queues}).encode()
        assert aws.request("POST", "/_bellpull/restore", body) == (200, b"")
        yield SimpleNamespace(dynamodb=dynamodb, sqs=sqs, **tables, **queues)


def key(name):
    return {"pk": {"S": "p"}, "sk": {"S": name}}


def receive(aws, queue, **options):
    return aws.sqs.receive_message(QueueUrl=queue, **options).get("Messages", [])


def test_the_sample_opens_and_every_kind_of_change_to_it_is_kept(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.executescript(SAMPLE.read_text())
    version = {"pk": {"S": "config"}, "version": {"N": "1"}}

    with restored(tmp_path, "before") as aws:
        number = Store(aws.dynamodb, aws.Table, float).next_number(1001, first=1)
        assert number > 1, "the sample's counter"
        aws.dynamodb.put_item(TableName=aws.Table, Item=key("deleted"))
        aws.dynamodb.delete_item(TableName=aws.Table, Key=key("deleted"))
        new_version = {"TableName": aws.SettingsTable, "Item": version}
        new_version["ConditionExpression"] = "attribute_not_exists(pk)"

        def transact(name):
            puts = [{"Put": {"TableName": aws.Table, "Item": key(name)}}, {"Put": new_version}]
            aws.dynamodb.transact_write_items(TransactItems=puts)

        transact("won")
        with pytest.raises(aws.dynamodb.exceptions.TransactionCanceledException):
            transact("lost")

        for text in ("handled", "in flight", "waiting"):
            aws.sqs.send_message(
                QueueUrl=aws.CommandsQueue, MessageBody=text, MessageGroupId="a", MessageDeduplicationId=text
            )
        for _ in range(8):  # The sample's message fails until it is a dead letter.
            (failing,) = receive(aws, aws.CommandsQueue, VisibilityTimeout=0)
        (handled,) = receive(aws, aws.CommandsQueue)
        aws.sqs.delete_message(QueueUrl=aws.CommandsQueue, ReceiptHandle=handled["ReceiptHandle"])
        assert receive(aws, aws.CommandsQueue)[0]["Body"] == "in flight"

    with restored(tmp_path, "after") as aws:
        assert Store(aws.dynamodb, aws.Table, float).next_number(1001, first=1) == number + 1
        assert [item["sk"]["S"] for item in aws.dynamodb.scan(TableName=aws.Table)["Items"]] == [
            "counter",
            "won",
        ]
        assert aws.dynamodb.scan(TableName=aws.SettingsTable)["Items"] == [version]
        commands = receive(aws, aws.CommandsQueue, MaxNumberOfMessages=10)
        assert [message["Body"] for message in commands] == ["in flight", "waiting"]
        (dead,) = receive(aws, aws.CommandsDeadLetters, MessageSystemAttributeNames=["MessageGroupId"])
        assert (dead["Body"], dead["Attributes"]) == (failing["Body"], {"MessageGroupId": "1001/pull/1"})
        assert json.loads(dead["Body"])["kind"] == "push"


@pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's table of sockets.")
def test_the_emulator_keeps_no_connection_of_a_finished_request():
    with emulator() as aws:
        for _ in range(20):
            aws.request("GET", "/_ministack/health")

        def closed_by_the_client_alone():
            rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            return [row for row in rows if row[1].endswith(f":{aws.port:04X}") and row[3] == "08"]

        eventually(lambda: not closed_by_the_client_alone(), 10)


def test_the_settings_in_force_are_read_from_the_store_before_anything_starts(tmp_path):
    given = ConfigSource.of(
        '[jenkins.main]\nurl = "http://127.0.0.1:9"\n[repos."acme/engine"]\njob = "engine"'
    )
    texts = {1: given.text.replace("main", "farm"), 2: "from_a_later_release = true"}
    with claimed(tmp_path) as state:
        with closing(StateFile(state.file)) as store:
            for number, text in texts.items():
                item = {
                    "version": {"N": number},
                    "format": {"N": "1"},
                    "body": {"S": "{}"},
                    "toml": {"S": text},
                }
                store.write([Entry("item", "SettingsTable", str(number), item)])
        in_force = settings_in_force(state, given)
    assert (in_force.number, in_force.newest, list(in_force.source.config.jenkins)) == (1, 2, ["farm"])
