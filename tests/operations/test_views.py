"""Paging and the look-up by number, on histories that are written straight to the table."""

import json
from pathlib import Path

from bellpull.aws.store import Store
from bellpull.commands.grammar import Command
from bellpull.messages import Commented, RepoRef
from bellpull.records.operation import Operation
from bellpull.records.request import Request
from bellpull.views import paging
from bellpull.views.audit import audit_page
from bellpull.views.recent import RunFilter, recent_runs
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


def all_pages(read, *arguments):
    pages = [read(*arguments)]
    while before := pages[-1].before:
        assert len(pages) < 20, "the pages do not move on"
        pages.append(read(*arguments, before))
    return [page.rows for page in pages]


def test_a_longer_history_costs_a_look_up_and_a_page_no_more_reads(world):
    for numbers in (range(1, 151), range(151, 401)):
        save_runs(world, numbers)
        assert reads_of(world, lambda store: find_run(store, ENGINE, 1)) == [1, 1]
        assert reads_of(world, lambda store: find_run(store, ENGINE, 999)) == [0]
        assert reads_of(world, lambda store: next(list_runs(store, [ENGINE]))) == [100, 1]
        assert reads_of(world, lambda store: recent_runs(store, ENGINE, RunFilter())) == [100] + [1] * 25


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


def test_the_runs_of_two_repositories_are_merged_by_time(world):
    world.store.save(*(request(number, at=at) for number, at in enumerate([10, 20, 30, 40, 70], start=1)))
    world.store.save(request(6, at=15, repo=DOCS), request(7, at=60, repo=DOCS))
    assert [run.number for run in list_runs(world.store, [ENGINE, DOCS])] == [5, 7, 4, 3, 2, 6, 1]


def test_pages_skip_and_repeat_nothing_with_or_without_a_pull_request(world):
    save_runs(world, range(1, 56))
    for wanted in (RunFilter(), RunFilter(pull=1)):
        pages = all_pages(recent_runs, world.store, ENGINE, wanted)
        assert [len(page) for page in pages] == [25, 25, 5]
        assert [run.number for page in pages for run in page] == list(range(55, 0, -1))


def test_a_filter_that_matches_little_looks_only_so_far_back_for_each_page(world, monkeypatch):
    monkeypatch.setattr(paging, "_MAX_ENTRIES", 10)
    save_runs(world, range(2, 26))
    world.store.save(request(1, at=5).replace(refused=True))
    pages = all_pages(recent_runs, world.store, ENGINE, RunFilter(result="refused"))
    assert [[run.number for run in page] for page in pages] == [[], [], [1]]


def test_the_audit_s_pages_lose_no_grant_of_the_same_second_and_no_pause(world, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 1)
    world.store.save(*(request(comment_id, at=10, verb="allow") for comment_id in (1, 2)))
    world.store.save(request(3, at=20, verb="allow"), request(4, at=5, verb="allow"), request(5, at=10))
    for at in (1, 10, 19.5, 20, 30):
        world.store.save(Operation(at=at, command="pause", by="arn:someone", message=f"at {at}"))
    pages = all_pages(audit_page, world.store, ENGINE, [])
    assert [sorted(entry.url or entry.reason for entry in page) for page in pages] == [
        ["#3", "at 20", "at 30"],
        ["#1", "#2", "at 10", "at 19.5"],
        ["#4", "at 1"],
    ]
    assert {entry.by for page in pages for entry in page} == {None}
