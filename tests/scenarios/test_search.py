"""The search for lost webhooks: what it finds, what it costs, and that nothing jams it."""

import heapq
import json

import pytest
from botocore.exceptions import ClientError

from bellpull.deadline import Deadline
from bellpull.records.subject import Subject
from poller import handler as poller
from poller.recovery import recover
from tests.support.searching import quota_spent, unannounced
from tests.support.world import JOB

#: The manual's assumptions about a call's time.
USUAL_SECONDS = {"aws": 0.015, "http": 0.3}


def timed_search(world, seconds=USUAL_SECONDS, threads=16):
    """One search, on threads that the injected clock plays in turn. Nothing else runs in its minute."""

    def side_by_side(tasks):
        free_at = [world.clock()] * threads
        for task in tasks:
            world.clock.now = free_at[0]
            task()
            heapq.heapreplace(free_at, world.clock())
        world.clock.now = max(free_at)

    def timed(call):
        world.clock.now += seconds[call.kind]
        return call.perform()

    began, usual, services = world.clock(), world.network.around, world.services[poller]
    services.side_by_side, world.network.around = side_by_side, timed
    recover(services, Deadline.of(None, world.clock))
    world.network.around = usual
    assert world.clock() - began < 60
    world.clock.now = began + 60


def enqueued(world, kind):
    world.mailroom.fetch()
    messages = (json.loads(letter.body) for letter in world.mailroom.letters)
    return [message for message in messages if message["kind"] == kind]


@pytest.fixture
def edit_queries(world):
    """The GraphQL calls that ask whether comments were edited, as they are made."""
    queries, usual = [], world.network.around

    def noted(call):
        if call.kind == "http" and b"on IssueComment" in (call.body or b""):
            queries.append(call)
        return usual(call)

    world.network.around = noted
    return queries


def touched_command(world, pr, text):
    comment = pr.pull.comment("dana", text)
    world.clock.now += 1
    pr.pull.touch_comment(comment)
    return comment


# Nothing jams it


@pytest.mark.parametrize("character", ["\ufffe", "\uffff", "\x00", "\ud83d"])
def test_a_lost_command_is_found_whatever_characters_it_holds(world, pr, character):
    world.webhooks = "lose"
    pr.say(f"/bot kill\n\n{character}")
    world.wait(60)
    pr.expect_both("kill")


def test_a_comment_too_large_for_the_queue_is_passed_over(world, pr):
    world.webhooks = "lose"
    pr.say("/bot help\n\n" + "\x01" * 200_000)
    pr.say("/bot kill")
    world.wait(240)
    pr.expect_both("kill")
    assert quota_spent(world, lambda: world.wait(60)) == 0


def test_a_comment_that_the_queue_refuses_holds_up_no_other_and_is_tried_again(world, pr):
    def refusing(call):
        if call.name == "SendMessage" and b"/bot help" in call.body:
            raise ClientError({"Error": {"Code": "InternalError"}}, call.name)
        return call.perform()

    world.webhooks, usual, world.network.around = "lose", world.network.around, refusing
    pr.say("/bot help")
    world.wait(180)
    pr.say("/bot kill")
    world.wait(180)
    pr.expect_both("kill")
    assert {type(error) for error in world.crashes.errors} == {ClientError}

    world.crashes.errors.clear()
    world.network.around = usual
    world.wait(60)
    pr.expect("### Commands")


def test_an_unreadable_record_hides_no_other_pull_request(world, pr):
    pr.start()
    damaged = world.open_pull()
    world.webhooks = "lose"
    pr.push()
    damaged.push()
    partition, sort = Subject(repo_id=world.repo.id, name=f"pull/{damaged.number}").key
    item = {"pk": {"S": partition}, "sk": {"S": sort}, "format": {"N": "99"}}
    world.network.backstage["dynamodb"].put_item(TableName=world.environment["BELLPULL_TABLE"], Item=item)
    world.wait(119)
    pr.expect("ABORTED", "a new commit was pushed")
    assert "format 99" in str(world.crashes.errors[0])
    world.crashes.errors.clear()


def test_comments_are_searched_while_pull_requests_cannot_be_listed(world, pr):
    world.webhooks = "lose"
    world.github.faults.refuse(r"GET .*/pulls\?")
    pr.say("/bot kill")
    world.wait(60)
    pr.expect_both("kill")


# Edits


def test_a_command_whose_update_time_moved_without_an_edit_is_found(world, pr, edit_queries):
    world.webhooks = "lose"
    touched_command(world, pr, "/bot kill")
    pr.edit_comment(pr.say("Looks good"), "/bot run")
    world.wait(60)
    pr.expect_both("kill")
    assert (world.jenkins.builds, len(edit_queries)) == ([], 1)


def test_graphql_is_not_asked_about_remarks_or_commands_that_leave_no_doubt(world, pr, edit_queries):
    touched_command(world, pr, "/bot help")
    world.settle()
    world.webhooks = "lose"
    touched_command(world, pr, "Looks good")
    pr.say("/bot help")
    world.wait(120)
    pr.expect("### Commands")
    pr.expect("### Commands")
    assert len(edit_queries) == 0


@pytest.mark.parametrize("status", [404, 502])
def test_while_graphql_fails_only_the_doubtful_command_waits(world, pr, status):
    world.webhooks = "lose"
    world.github.faults.refuse("POST /graphql", status)
    touched_command(world, pr, "/bot help")
    world.wait(180)
    pr.say("/bot kill")
    world.wait(180)
    pr.expect_both("kill")
    pr.expect_silence()
    world.github.faults.clear()
    world.wait(60)
    pr.expect("### Commands")


def test_a_doubtful_command_that_is_deleted_meanwhile_is_dropped(world, pr):
    world.webhooks = "lose"
    deleted = touched_command(world, pr, "/bot run")
    touched_command(world, pr, "/bot help")
    world.github.faults.before("POST /graphql", lambda: pr.pull.delete_comment(deleted))
    world.wait(60)
    pr.expect("### Commands")


def test_without_node_ids_a_doubtful_command_counts_as_edited(world, pr, edit_queries, monkeypatch):
    world.webhooks = "lose"
    monkeypatch.setattr(type(touched_command(world, pr, "/bot run")), "node_id", None)
    world.wait(180)
    assert quota_spent(world, lambda: world.wait(60)) == 0
    assert (world.jenkins.builds, len(edit_queries)) == ([], 0)


# Cost


def test_the_search_is_free_again_soon_after_a_thousand_comments(world, pr):
    with unannounced(world.repo):
        for _ in range(1000):
            pr.pull.comment("sam", "Chatter")
    world.wait(240)
    assert quota_spent(world, lambda: world.jump(3600)) == 0


def test_the_search_is_free_again_soon_after_many_pull_requests_changed(world, pr):
    with unannounced(world.repo):
        for _ in range(70):
            world.repo.open_pull("sam", head=pr.head).close()
    world.wait(240)
    assert quota_spent(world, lambda: world.jump(3600)) == 0


def test_the_search_is_free_and_writes_nothing_for_containers_with_a_token_each(world, pr):
    world.become_app()
    containers = [world.new_services(), world.new_services()]

    def search_in_each():
        for services in containers:
            world.clock.now += 60
            recover(services, Deadline.of(None, world.clock))

    pr.say("A remark")
    for _ in range(2):
        search_in_each()
    assert containers[0].github.tokens() != containers[1].github.tokens()
    assert quota_spent(world, search_in_each) == 0

    calls = []
    world.network.around = lambda call: calls.append(call.name) or call.perform()
    search_in_each()
    assert "PutItem" not in calls


# Long listings


def test_a_command_is_found_at_once_and_a_push_in_the_end_behind_many_pull_requests(world, pr):
    with unannounced(world.repo):
        pr.pull.push()
        world.clock.now += 1
        others = [world.repo.open_pull("sam", head=pr.head) for _ in range(300)]
        for pull in others:
            pull.close()
        others[0].comment("dana", "/bot status")
    # As much work as 3,000 pull requests are at the usual speed.
    slow = {kind: 10 * seconds for kind, seconds in USUAL_SECONDS.items()}
    timed_search(world, slow)
    assert (len(enqueued(world, "comment")), enqueued(world, "push")) == (1, [])
    for _ in range(2):
        timed_search(world, slow)
    assert {push["head"] for push in enqueued(world, "push")} == {pr.head}


def test_a_deletion_between_two_pages_hides_no_command(world, pr):
    with unannounced(world.repo):
        for _ in range(100):
            world.clock.now += 0.1
            pr.pull.comment("sam", "Chatter")
        pr.pull.comment("dana", "/bot help")
    world.clock.now += 300
    world.github.faults.before("/issues/comments", lambda: None)
    world.github.faults.before("/issues/comments", lambda: pr.pull.delete_comment(pr.pull.comments[0]))
    world.settle()
    pr.expect("### Commands")


def watch_many(world, count):
    """Configures that many repositories, and gives a pull request of each."""
    repos = [world.github.add_repo(f"acme/part-{number}") for number in range(count)]
    tables = "".join(f'[repos."{repo.full_name}"]\njob = "{JOB}"\n' for repo in repos)
    world.use_config(world.config_text.partition("[repos.")[0] + tables)
    world.webhooks = "lose"
    pulls = [repo.open_pull("dana") for repo in repos]
    world.clock.now += 1
    return pulls


def test_when_time_runs_out_every_repository_is_reached_within_three_searches(world):
    """Thirty repositories on one thread are as much work as 480 on sixteen."""
    pulls = watch_many(world, 30)
    timed_search(world, threads=1)
    for pull in pulls:
        pull.comment("dana", "/bot status")
    slow = {kind: 3 * seconds for kind, seconds in USUAL_SECONDS.items()}
    reached = []
    for _ in range(3):
        timed_search(world, slow, threads=1)
        reached.append(len({message["repo"]["id"] for message in enqueued(world, "comment")}))
    assert reached[0] < reached[-1] == 30


def test_at_the_usual_speed_one_search_reaches_every_repository(world):
    """Sixty-four repositories on two threads are as much work as 512 on sixteen."""
    pulls = watch_many(world, 64)
    timed_search(world, threads=2)
    for pull in pulls:
        pull.comment("dana", "/bot status")
    timed_search(world, threads=2)
    assert len(enqueued(world, "comment")) == 64
