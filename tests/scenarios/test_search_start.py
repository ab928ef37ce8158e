"""When settings change, the search takes up each command of the time that was served, and no other."""

import pytest

from bellpull.records.base import HOUR
from bellpull.records.served_history import ServedEntry, ServedHistory
from poller import wildcards
from tests.support.organisation import add_repo, pass_minutes, say_unheard

WILDCARD = '\n[repos."acme/*"]\njob = "{name}/pull-requests"'
OWN_TABLE = '\n[repos."acme/site"]\njob = "site/pull-requests"'


@pytest.fixture
def site(world):
    return world.open_pull(repo=add_repo(world, "acme/site"))


@pytest.fixture
def serve(world):
    """Pushes the first configuration with these tables added, and lets the poller notice."""
    base = world.config_text

    def push(tables):
        world.push_config(base + tables)
        pass_minutes(world, 1)

    return push


@pytest.mark.parametrize(
    ("before", "between", "after"),
    [
        (OWN_TABLE, "", OWN_TABLE),
        (WILDCARD, "", WILDCARD),
        (OWN_TABLE, "", WILDCARD),
        (WILDCARD, WILDCARD + '\nexclude = ["site"]', WILDCARD + OWN_TABLE),
        (WILDCARD, WILDCARD + OWN_TABLE + '\nprefix = "/ci"', WILDCARD),
    ],
    ids=["own table", "wildcard", "own table and then wildcard", "excluded", "another prefix"],
)
def test_a_skip_from_when_it_was_not_served_makes_no_green(world, site, serve, before, between, after):
    serve(before)
    serve(between)
    site.say('/bot skip --comment "This is for the other bot"')
    pass_minutes(world, 1)
    serve(after)
    pass_minutes(world, 6)
    assert (site.state, site.replies) == (None, [])
    say_unheard(site, "/bot help")
    pass_minutes(world, 1)
    site.expect("Commands")


def test_a_table_of_its_own_does_not_reach_back_to_before_the_token_had_access(world, site, serve):
    site.repo.grant("bellpull-bot", "read")
    serve(WILDCARD)
    say_unheard(site, '/bot skip --comment "This is for the other bot"')
    pass_minutes(world, 1)
    site.repo.grant("bellpull-bot", "write")
    serve(WILDCARD + OWN_TABLE)
    assert (site.state, site.replies) == (None, [])


@pytest.mark.parametrize(
    ("before", "after"),
    [(WILDCARD, OWN_TABLE), (OWN_TABLE, WILDCARD), (WILDCARD + OWN_TABLE, WILDCARD)],
    ids=["to its own table", "to a new wildcard", "back to the wildcard"],
)
def test_a_lost_command_outlasts_a_change_of_entry(world, site, serve, before, after):
    serve(before)
    say_unheard(site, "/bot help")
    world.github.faults.refuse("GET .*/issues/comments")
    pass_minutes(world, 1)
    world.github.faults.clear()
    serve(after)
    site.expect("Commands")


def test_a_lost_command_from_before_a_new_repository_is_listed_is_found(world, serve):
    serve(WILDCARD)
    pr = world.open_pull(repo=add_repo(world, "acme/new"))
    say_unheard(pr, "/bot help")
    pass_minutes(world, 6)
    pr.expect("Commands")


def test_a_new_prefix_holds_from_the_change_and_not_from_the_next_turn(world, site, serve, monkeypatch):
    serve(WILDCARD)
    with monkeypatch.context() as patch:
        patch.setattr(wildcards, "served_repos", lambda *_: [])  # Other repositories have their turns.
        serve(WILDCARD + '\nprefix = "/ci"')
        say_unheard(site, "/ci help")
        pass_minutes(world, 2)
    pass_minutes(world, 1)
    site.expect("Commands")


@pytest.mark.parametrize(
    ("repos", "seconds_apart", "kept"),
    [(1, 60, 10), (1, 25 * HOUR, 4), (2000, 60, 2)],
    ids=["all", "age", "size"],
)
def test_what_the_history_has_dropped_counts_as_not_served(repos, seconds_apart, kept):
    history = ServedHistory()
    for change in range(10):
        entries = {f"acme/r{number}": ServedEntry(prefix=f"/bot{change}") for number in range(repos)}
        history = history.with_present(entries, change * seconds_apart)
    assert history.since(lambda registry: True) == (10 - kept) * seconds_apart
