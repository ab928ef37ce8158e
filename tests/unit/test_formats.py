"""What a release stored opens, whole, in every later one."""

import json
import pkgutil
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from bellpull.aws.store import NewerFormat
from bellpull.live_config import source_of
from bellpull.markers import is_marked, marker
from bellpull.messages import DispatcherMessage, PollerMessage, SyncGitHub
from bellpull.records.base import Record

# The samples name each kind of record as the release that stored it did.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FILES = sorted(Path(__file__).with_name("formats").glob("*.json"))
READERS = {
    "commands": DispatcherMessage,
    "reports": SyncGitHub,
    "ticks": PollerMessage,
    "details": PollerMessage,
}


@pytest.fixture(params=FILES, ids=lambda file: file.name)
def stored(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def holds(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def put(world, item):
    world.network.backstage["dynamodb"].put_item(TableName=world.environment["BELLPULL_TABLE"], Item=item)
    return item["pk"]["S"], item["sk"]["S"]


def test_items_open_whole_under_the_same_keys(world, stored):
    for name, item in stored["items"]:
        record = world.store.get(pkgutil.resolve_name(name), put(world, item))
        assert record.key == (item["pk"]["S"], item["sk"]["S"])
        assert holds(record.model_dump(mode="json"), json.loads(item["body"]["S"]))
    put(world, stored["counter"])
    assert world.store.next_number(1001, first=1) == int(stored["counter"]["issued"]["N"]) + 1


def test_the_samples_have_every_kind_of_record():
    sampled = {name for file in FILES for name, _ in json.loads(file.read_text(encoding="utf-8"))["items"]}
    assert set(map(pkgutil.resolve_name, sampled)) == set(Record.__subclasses__())


def test_an_item_of_a_later_format_is_left_alone(world, stored):
    name, item = stored["items"][0]
    with pytest.raises(NewerFormat):
        world.store.get(pkgutil.resolve_name(name), put(world, item | {"format": {"N": "999"}}))


def test_messages_open_whole(stored):
    for queue, body in stored["messages"]:
        assert holds(
            TypeAdapter(READERS[queue]).validate_json(body).model_dump(mode="json"), json.loads(body)
        )


def test_markers_are_still_known(stored):
    for request_id, post, line in stored["markers"]:
        assert is_marked(f"A reply.\n\n{line}")
        assert marker(request_id, post) == line


def test_versions_of_the_settings_open_whole(world, stored):
    for item in stored.get("settings", ()):
        table = world.environment["BELLPULL_SETTINGS_TABLE"]
        world.network.backstage["dynamodb"].put_item(TableName=table, Item=item)
        version = world.settings_table().get(int(item["version"]["N"]))
        assert holds(version.model_dump(mode="json"), json.loads(item["body"]["S"]))
        if "toml" in item:
            assert source_of(version).text == item["toml"]["S"]
        else:
            assert version.follows_deployment
