"""As a GitHub App: installation tokens, check runs and their buttons."""

import pytest

from bellpull_cli.standins.jenkins import Stage
from tests.support.world import JOB

ONE_FAILS = {"result": "FAILURE", "stages": [Stage("Build"), Stage("Test", "failure")]}


@pytest.fixture(autouse=True)
def as_app(world):
    world.become_app()


def test_tokens_are_cached_for_each_installation_and_renewed_mid_run(world, pr):
    world.configure(f'[repos."other/site"]\njob = "{JOB}"')
    site = world.github.add_repo("other/site")
    site.grant("dana", "write")
    world.github.install("other")
    there = world.open_pull(repo=site)
    pr.run()
    there.run()
    world.github.faults.seen.clear()
    pr.run()
    build = there.start()
    assert not any("access_tokens" in line for line in world.github.faults.seen)
    world.github.expire_tokens()
    world.finish("SUCCESS", build)
    there.expect("Passed")


@pytest.mark.parametrize("status", [401, 403])
def test_a_new_token_that_is_refused_for_a_moment_is_tried_again(world, status, capsys):
    world.github.delay_new_tokens(1, status)
    pr = world.open_pull()
    pr.say("/bot run")
    world.wait(40)
    pr.expect("triggered")
    assert (pr.state, len(world.repo.check_runs)) == ("pending", 1)
    assert sum("access_tokens" in line for line in world.github.faults.seen) == 3  # One for each function.
    assert "CredentialsRefused" not in capsys.readouterr().out


def test_a_check_run_survives_being_the_first_call_with_a_new_token(world, pr):
    world.github.faults.refuse("POST .*/check-runs", 422, times=1)
    pr.start()
    world.github.delay_new_tokens(1, 403)
    world.cold_start()
    world.wait(30)
    assert len(world.repo.check_runs) == 1


def test_tokens_that_never_work_raise_the_alarm(world, capsys):
    world.github.delay_new_tokens(10**6)
    world.open_pull().say("/bot run")
    world.wait(30)
    assert "CredentialsRefused" in capsys.readouterr().out


def test_an_app_that_is_not_installed_refuses_nobody(world):
    world.configure(f'[repos."other/site"]\njob = "{JOB}"')
    site = world.github.add_repo("other/site")
    site.grant("dana", "write")
    pr = world.open_pull(repo=site)
    pr.say("/bot run")
    world.github.install("other")
    world.wait(30)
    pr.expect("triggered")


def test_a_run_gets_a_check_with_the_report_and_buttons(world, pr):
    build = pr.start()
    [check] = world.repo.check_runs
    assert (check.name, check.head_sha, check.status) == ("ci/jenkins (report)", pr.head, "in_progress")
    world.finish(build=build, **ONE_FAILS)
    pr.expect("Failed")
    assert (check.conclusion, [button["label"] for button in check.actions]) == (
        "failure",
        ["Re-run", "Re-run everything"],
    )
    assert "**Failed stages**" in check.summary


def test_a_partial_run_s_check_is_not_the_required_status(world, pr):
    pr.run("--skip-test")
    [check] = world.repo.check_runs
    assert (check.name, check.conclusion, pr.state) == ("ci/jenkins (partial run)", "neutral", None)


@pytest.mark.parametrize(
    ("press", "reuse", "post_merge"),
    [
        (lambda repo, check: repo.press(check, "sam", "rerun"), "Build", True),
        (lambda repo, check: repo.press(check, "sam", "rerun-everything"), None, True),
        (lambda repo, check: repo.rerequest(check, "sam"), "Build", True),
        (lambda repo, check: repo.rerequest_suite(check.head_sha, "sam"), None, None),
    ],
)
def test_each_way_to_rerun_works_on_a_fork_and_only_once(world, press, reuse, post_merge):
    pr = world.open_pull("eve", fork_owner="eve")
    pr.run("--post-merge", **ONE_FAILS)
    press(world.repo, world.repo.check_runs[0])
    world.outbox *= 2
    world.settle()
    pr.expect("#2 [ run ] triggered")
    assert (world.options.get("reuse_stage_list"), world.options.get("post_merge")) == (reuse, post_merge)
    assert (len(world.jenkins.builds), pr.state) == (2, "pending")


def test_a_button_obeys_the_rules_for_commands_and_flags(world, pr):
    world.configure('flags.post-merge.access.users = ["dana"]')
    pr.run("--post-merge")
    for login, refusal in (("visitor", "may not use `run`"), ("sam", "may not use `--post-merge`")):
        world.repo.press(world.repo.check_runs[0], login, "rerun")
        world.settle()
        pr.expect(refusal)


def test_a_button_on_an_old_commit_does_not_run_the_new_one(world, pr):
    pr.run()
    pr.push()
    world.repo.press(world.repo.check_runs[0], "dana", "rerun")
    world.settle()
    pr.expect("is not the head")


def test_a_check_or_comment_whose_answer_is_lost_is_not_made_twice(world, pr):
    world.github.faults.lose_answer("POST .*/check-runs")
    world.github.faults.lose_answer("POST .*/comments")
    pr.start()
    world.wait(120)
    world.finish()
    pr.expect("Passed")
    assert [check.conclusion for check in world.repo.check_runs] == ["success"]


def test_without_the_checks_permission_all_else_works(world, pr):
    world.github.faults.refuse("check-runs", 403)
    pr.run()
    assert (pr.state, world.unfinished()) == ("success", [])


def test_a_late_check_run_does_not_hide_a_newer_run_s(world, pr):
    world.github.faults.refuse("POST .*/check-runs", 429, times=1)
    world.losing = {"ticks"}
    pr.say("/bot run")
    world.build.finish()
    world.mailroom.add_tick()
    world.losing = {"reports"}
    world.wait(70)
    pr.say("/bot run")
    world.losing = set()
    world.finish("FAILURE")
    for said in ("#1 [ run ] triggered", "Passed", "#2 [ run ] triggered", "Failed"):
        pr.expect(said)
    assert [check.conclusion for check in world.repo.check_runs] == ["failure"]
