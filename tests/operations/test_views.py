"""Paging and the look-up by number, on histories that are written straight to the table."""

import base64
import json
from pathlib import Path

import pytest

from bellpull.aws.store import Store
from bellpull.commands.grammar import Command
from bellpull.messages import Commented, RepoRef
from bellpull.records.request import Request
from bellpull.views.audit import list_audit_entries
from bellpull.views.paging import InvalidCursor
from bellpull.views.run_detail import find_run
from bellpull.views.runs import list_runs

ENGINE = RepoRef(id=1, name="acme/engine")
DOCS = RepoRef(id=2, name="acme/docs")
FIRST_RELEASE = Path(__file__).parents[1] / "unit" / "formats" / "1.json"


def request(comment_id, at, *, repo=ENGINE, verb="run", pull=1):
    """Returns an accepted command. Unless it is an `allow`, its number is its comment's id."""
    trigger = Commented(
        repo=repo, at=at, pull=pull, comment_id=comment_id, by_bot=False, body="", url=f"#{comment_id}"
    )
    return Request(
        trigger=trigger,
        subject=trigger.subject,
        rank=(at, comment_id),
        received_at=at,
        state="accepted",
        command=Command(verb=verb),
        number=None if verb == "allow" else comment_id,
        pull=pull,
    )


def save_runs(world, numbers):
    requests = [request(number, at=1000 + number) for number in numbers]
    for start in range(0, len(requests), 50):
        world.store.save(*requests[start : start + 50])


class CountingClient:
    """A DynamoDB client that can only read, and notes how many items each call went through."""

    def __init__(self, client):
        self.client = client
        self.reads = []

    def query(self, **arguments):
        response = self.client.query(**arguments)
        self.reads.append(response["ScannedCount"])
        return response

    def get_item(self, **arguments):
        self.reads.append(1)
        return self.client.get_item(**arguments)


def reads_of(world, read):
    client = CountingClient(world.network.backstage["dynamodb"])
    read(Store(client, world.environment["BELLPULL_TABLE"], world.clock))
    return client.reads


def all_pages(read, *arguments, **options):
    pages = [read(*arguments, **options)]
    while cursor := pages[-1].next_cursor:
        assert len(pages) < 20, "the cursor does not move on"
        pages.append(read(*arguments, **options, cursor=cursor))
    return [page.rows for page in pages]


def test_a_longer_history_costs_a_look_up_and_a_page_no_more_reads(world):
    for numbers in (range(1, 151), range(151, 401)):
        save_runs(world, numbers)
        assert reads_of(world, lambda store: find_run(store, ENGINE, 1)) == [1, 1]
        assert reads_of(world, lambda store: find_run(store, ENGINE, 999)) == [0]
        assert reads_of(world, lambda store: list_runs(store, [ENGINE], limit=3)) == [100, 1, 1, 1]

    cursor = list_runs(world.store, [ENGINE], limit=110).next_cursor
    assert reads_of(world, lambda store: list_runs(store, [ENGINE], limit=1, cursor=cursor)) == [100, 1]
    assert list_runs(world.store, [ENGINE], limit=1, cursor=cursor).rows[0].number == 290


def test_a_number_is_found_out_of_time_order_and_only_in_its_own_repository(world):
    world.store.save(request(1, at=5000), request(2, at=1000), request(3, at=3000, repo=DOCS))
    assert [find_run(world.store, ENGINE, number).url for number in (1, 2)] == ["#1", "#2"]
    for number in (3, 0, -1, 10**40 + 1):
        assert find_run(world.store, ENGINE, number) is None


def test_a_run_of_the_first_release_is_found_by_its_number(world):
    items = [item for _, item in json.loads(FIRST_RELEASE.read_text())["items"] if "number" in item]
    assert items
    for item in items:
        world.network.backstage["dynamodb"].put_item(TableName=world.environment["BELLPULL_TABLE"], Item=item)
        repo = RepoRef(id=int(item["history"]["S"]), name="acme/engine")
        run = find_run(world.store, repo, int(item["number"]["N"]))
        assert f"request/{run.correlation_id}" == item["sk"]["S"]


def test_pages_over_two_repositories_skip_and_repeat_nothing(world):
    world.store.save(*(request(number, at=at) for number, at in enumerate([10, 20, 30, 40, 70], start=1)))
    world.store.save(request(6, at=15, repo=DOCS), request(7, at=60, repo=DOCS))
    pages = all_pages(list_runs, world.store, [ENGINE, DOCS], limit=2)
    assert [[run.number for run in page] for page in pages] == [[5, 7], [4, 3], [2, 6], [1]]


def test_a_new_run_does_not_shift_the_next_page(world):
    save_runs(world, [1, 2, 3])
    cursor = list_runs(world.store, [ENGINE], limit=2).next_cursor
    save_runs(world, [4])
    assert [run.number for run in list_runs(world.store, [ENGINE], cursor=cursor).rows] == [1]


def test_a_page_can_end_between_grants_of_the_same_second(world):
    world.store.save(*(request(comment_id, at=10, verb="allow") for comment_id in (1, 2, 3)))
    world.store.save(request(4, at=10, verb="allow", pull=2), request(5, at=10))
    pages = all_pages(list_audit_entries, world.store, [ENGINE], pull=1, limit=1)
    assert sorted(entry.url for page in pages for entry in page) == ["#1", "#2", "#3"]


EMPTY_KEY = base64.urlsafe_b64encode(b'{"positions": {"1": {"at": "", "pk": "", "sk": ""}}}').decode()


@pytest.mark.parametrize("cursor", ["", "nonsense", "é", "e30=", EMPTY_KEY])
def test_text_that_is_not_a_cursor_is_refused_before_any_read(cursor):
    with pytest.raises(InvalidCursor):
        list_runs(None, [ENGINE], cursor=cursor)
