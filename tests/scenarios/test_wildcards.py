"""`[repos."acme/*"]`: which repositories it serves, and the search for their lost webhooks."""

import pytest

from bellpull.records.repo_directory import RepoDirectory
from poller import wildcards
from tests.support.browser import Browser
from tests.support.organisation import (
    add_repo,
    list_repositories,
    pass_minutes,
    say_unheard,
    serve_everything,
)
from tests.support.world import DASHBOARD_URL, JOB

as_token_and_app = pytest.mark.parametrize("is_app", [False, True], ids=["token", "App"])


def listed(world):
    return [repo.name for repo in world.store.load(RepoDirectory(wildcard="acme/*")).repos]


@as_token_and_app
def test_a_new_repository_is_served_at_once_with_a_job_of_its_own(world, is_app):
    if is_app:
        world.become_app()
    serve_everything(world)
    world.wait(60)
    pr = world.open_pull(repo=add_repo(world, "acme/Brand.New"))
    assert listed(world) == ["engine"]
    pr.run()
    assert (world.build.job.path, pr.state) == ("job/Brand.New/job/pull-requests/", "success")
    pass_minutes(world, 6)
    assert listed(world) == ["engine", "Brand.New"]


def test_an_exact_name_wins_even_after_a_rename(world):
    serve_everything(world, f'[repos."acme/engine"]\njob = "{JOB}"')
    world.wait(60)
    world.repo.rename("acme/motor")
    assert world.open_pull().start().job is world.job
    pass_minutes(world, 6)
    assert wildcards.due_for_search(world.new_services()) == []


@pytest.mark.parametrize("name", ["acme/website", "acme/Old-API", "evil/engine", "acme-labs/engine"])
def test_an_excluded_repository_and_another_owners_installation_get_nothing(world, name):
    world.become_app()
    repo = add_repo(world, name)
    if repo.owner != "acme":
        world.github.install(repo.owner)
    serve_everything(world, 'exclude = ["ACME/Website", "old-*"]\nauto_run = true')
    pr = world.open_pull(repo=repo)
    pr.say("/bot run")
    world.wait(60)
    assert (world.jenkins.builds, world.github.writes, listed(world)) == ([], [], ["engine"])


def test_a_repository_that_moves_to_another_owner_is_no_longer_served(world):
    serve_everything(world)
    pr = world.open_pull(repo=add_repo(world, "acme/site"))
    pass_minutes(world, 6)
    pr.repo.rename("evil/site")
    pr.say("/bot run")
    pass_minutes(world, 2)
    pr.expect_silence()


@pytest.mark.parametrize("private", [True, False], ids=["private", "public"])
def test_a_webhook_for_what_the_token_cannot_reach_is_dropped_before_it_is_overdue(world, private):
    serve_everything(world)
    hidden = add_repo(world, "acme/hidden", private)
    hidden.grant("bellpull-bot", "none")
    world.open_pull(repo=hidden).say("/bot run")
    assert world.unfinished()
    pass_minutes(world, 11)
    world.wait(70)
    assert (world.unfinished(), listed(world), world.github.writes) == ([], ["engine"], [])


def test_a_command_waits_for_a_token_that_is_given_access_a_little_later(world):
    serve_everything(world)
    pr = world.open_pull(repo=add_repo(world, "acme/new", private=True))
    pr.repo.grant("bellpull-bot", "none")
    pass_minutes(world, 1)
    pr.say("/bot help")
    pr.repo.grant("bellpull-bot", "write")
    world.wait(30)
    pr.expect("Commands")


def test_the_listing_has_every_page_and_only_what_bellpull_can_write_to(world):
    serve_everything(world)
    names = [world.github.add_repo(f"acme/r{number}").name for number in range(205)]
    world.github.archive(world.github.add_repo("acme/archived"))
    world.github.add_repo("acme/read-only").grant("bellpull-bot", "read")
    world.github.add_repo("other/engine")
    list_repositories(world)
    assert listed(world) == ["engine", *names]


@as_token_and_app
def test_repositories_take_turns_and_one_with_a_build_has_every_turn(world, monkeypatch, is_app):
    if is_app:
        world.become_app()
    monkeypatch.setattr(wildcards, "SEARCHES_PER_MINUTE", 2)
    repos = [add_repo(world, f"acme/r{number}") for number in range(7)]
    prs = [world.open_pull(repo=repo) for repo in repos]
    say_unheard(prs[0], "/bot run")  # This was meant for whichever bot served the repository before.
    serve_everything(world)
    pass_minutes(world, 1)

    for pr in prs:
        say_unheard(pr, "/bot help")
    pass_minutes(world, 1)
    assert 1 <= sum(len(pr.replies) for pr in prs) <= 2
    pass_minutes(world, 3)
    for pr in prs:
        pr.expect("Commands")
    assert world.jenkins.builds == []

    for pr in prs[:2]:
        build = pr.start()
        say_unheard(pr, "/bot kill")
        world.wait(80)
        assert build not in world.jenkins.running
        pr.expect_both("kill")
        pr.expect("ABORTED")


def test_a_public_dashboard_shows_the_public_repositories(world):
    add_repo(world, "acme/site")
    add_repo(world, "acme/secret", private=True)
    serve_everything(world, top=f"[dashboard]\naccess = 'public'\nurl = '{DASHBOARD_URL}'")
    world.wait(60)
    browser = Browser(world)
    assert [repo["name"] for repo in browser.json("/ui")["repos"]] == ["acme/engine", "acme/site"]
    assert [browser.send(f"/ui/acme/{name}").status for name in ("Site", "secret", "*")] == [200, 404, 404]

    world.store_secret("github", {"token": "revoked"})
    world.cold_start()
    pass_minutes(world, 5)
    assert browser.send("/ui/acme/site").status == 404


def test_every_repository_has_its_turn_whenever_the_schedule_fires(world, monkeypatch):
    monkeypatch.setattr(wildcards, "SEARCHES_PER_MINUTE", 1)
    add_repo(world, "acme/site")
    serve_everything(world)
    services = world.new_services()
    list_repositories(world)
    within_one_minute = [*wildcards.due_for_search(services), *wildcards.due_for_search(services)]
    assert {one.repo.name for one in within_one_minute} == {"acme/engine", "acme/site"}
