"""When settings change, the search takes up each command of the time that was served, and no other."""

import pytest

from bellpull.records.base import HOUR
from bellpull.records.served_history import ServedEntry, ServedHistory
from poller import wildcards
from tests.support.organisation import add_repo, pass_minutes, say_unheard

WILDCARD = '\n[repos."acme/*"]\njob = "{name}/pull-requests"'
OWN_TABLE = '\n[repos."acme/site"]\njob = "site/pull-requests"'
RENAMED_TABLE = OWN_TABLE.replace("acme/site", "acme/web")
SKIP = '/bot skip --comment "This is for the other bot"'


def alias(command):
    return f'\naliases."old phrase" = "{command}"'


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
    site.say(SKIP)
    pass_minutes(world, 1)
    serve(after)
    pass_minutes(world, 6)
    assert (site.state, site.replies) == (None, [])
    say_unheard(site, "/bot help")
    pass_minutes(world, 1)
    site.expect("Commands")


@pytest.mark.parametrize(
    ("setting", "author", "text"),
    [
        (alias("skip --comment Overridden"), "dana", "old phrase"),
        ('\nbots = ["other-ci[bot]"]', "other-ci[bot]", SKIP),
    ],
    ids=["alias", "bot"],
)
def test_what_was_no_command_under_one_entry_is_none_under_the_next(
    world, site, serve, setting, author, text
):
    serve(WILDCARD + OWN_TABLE + setting)
    serve(WILDCARD)
    site.pull.comment(author, text)
    pass_minutes(world, 2)
    serve(WILDCARD + OWN_TABLE + setting)
    assert (site.state, site.replies) == (None, [])


def test_a_new_alias_does_not_turn_an_old_mistake_into_a_skip(world, site, serve):
    serve(OWN_TABLE)
    say_unheard(site, "/bot override")
    say_unheard(site, "/bot help")
    world.clock.now += 1
    serve(OWN_TABLE + '\naliases."/bot override" = "skip --comment Overridden"')
    site.expect("Commands")
    assert site.state is None


@pytest.mark.parametrize("after", ["", RENAMED_TABLE], ids=["wildcard", "renamed table"])
def test_a_renamed_repository_had_the_prefix_of_its_own_table(world, site, serve, after):
    serve(WILDCARD + OWN_TABLE + '\nprefix = "/bellpull"')
    site.repo.rename("acme/web")
    pass_minutes(world, 6)
    site.say(SKIP)
    pass_minutes(world, 1)
    serve(WILDCARD + after)
    assert (site.state, site.replies) == (None, [])


def test_a_former_table_does_not_vouch_for_a_time_without_access(world, site, serve):
    serve(OWN_TABLE)
    serve(WILDCARD)
    world.jump(24 * HOUR)
    site.repo.grant("bellpull-bot", "read")
    pass_minutes(world, 5)
    say_unheard(site, SKIP)
    site.repo.grant("bellpull-bot", "write")
    pass_minutes(world, 6)
    assert (site.state, site.replies) == (None, [])


def test_a_table_of_its_own_does_not_reach_back_to_before_the_token_had_access(world, site, serve):
    site.repo.grant("bellpull-bot", "read")
    serve(WILDCARD)
    say_unheard(site, SKIP)
    pass_minutes(world, 1)
    site.repo.grant("bellpull-bot", "write")
    serve(WILDCARD + OWN_TABLE)
    assert (site.state, site.replies) == (None, [])


@pytest.mark.parametrize(
    ("before", "after"),
    [(WILDCARD, OWN_TABLE), (OWN_TABLE, WILDCARD), (WILDCARD + OWN_TABLE, WILDCARD)],
    ids=["to its own table", "to a new wildcard", "back to the wildcard"],
)
def test_a_lost_command_outlasts_an_outage_and_a_change_of_entry(world, site, serve, before, after):
    serve(before + alias("help"))
    say_unheard(site, "old phrase")
    world.github.faults.refuse("GET .*/issues/comments")
    world.jump(3 * HOUR)
    world.github.faults.clear()
    serve(after + alias("help"))
    site.expect("Commands")


def test_a_lost_command_outlasts_the_renaming_of_its_table(world, site, serve):
    serve(OWN_TABLE)
    site.repo.rename("acme/web")
    say_unheard(site, "/bot help")
    serve(RENAMED_TABLE)
    site.expect("Commands")


def test_a_new_table_is_searched_from_when_it_was_added_even_if_github_was_down(world, site, serve):
    serve("")
    world.github.faults.refuse("GET")
    serve(OWN_TABLE)
    say_unheard(site, "/bot help")
    pass_minutes(world, 1)
    world.github.faults.clear()
    pass_minutes(world, 1)
    site.expect("Commands")


def test_the_search_begins_within_a_minute_of_lifting_an_exclusion(world, site, serve):
    serve(WILDCARD + '\nexclude = ["site"]')
    serve(WILDCARD)
    say_unheard(site, "/bot help")
    pass_minutes(world, 1)
    site.expect("Commands")


@pytest.mark.parametrize("own_table", ["", OWN_TABLE], ids=["wildcard", "own table"])
def test_a_lost_command_from_before_a_new_repository_is_listed_is_found(world, serve, own_table):
    serve(WILDCARD)
    pr = world.open_pull(repo=add_repo(world, "acme/site"))
    say_unheard(pr, "/bot help")
    serve(WILDCARD + own_table)
    pass_minutes(world, 5)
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
    [(1, 60, 10), (1, 25 * HOUR, 4), (1500, 60, 2)],
    ids=["all", "age", "size"],
)
def test_what_the_history_has_dropped_counts_as_not_served(repos, seconds_apart, kept):
    history = ServedHistory()
    for change in range(10):
        entries = {f"acme/r{number}": ServedEntry(prefix=f"/bot{change}") for number in range(repos)}
        history = history.with_present(entries, change * seconds_apart)
    assert history.since(lambda registry: True) == (10 - kept) * seconds_apart
