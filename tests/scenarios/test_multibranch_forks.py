"""A multibranch job builds whatever a fork's head is, so the fork's people must be trusted."""

import pytest

from tests.support.multibranch import (
    PROJECT,
    RETRY,
    TRIGGER,
    discovered,
    push_without_a_webhook,
    requests_to_jenkins,
    use_multibranch,
)


@pytest.fixture
def fork(world):
    conversation = world.open_pull("eve", fork_owner="eve")
    world.wait(5)
    return conversation


def use_both_kinds(world, settings=""):
    project = use_multibranch(world)
    pipelines = f'pipelines.cpu.job = "{world.job.full_name}"\n'
    pipelines += f'pipelines.gpu = {{ job = "{PROJECT}", kind = "multibranch" }}'
    world.configure(f"{settings}\n{pipelines}", job=None)
    return project


def allow_and_run(fork):
    fork.say("/bot allow")
    fork.expect("may use")
    fork.say("/bot run", by="eve")
    fork.expect("triggered by Bot")


def test_an_untrusted_fork_is_refused_until_its_author_is_allowed(world, fork):
    discovered(world, fork)
    fork.say("/bot run")
    fork.expect("not run for this fork", "`untrusted_forks`")
    assert (world.jenkins.builds, fork.state) == ([], None)
    fork.say("/bot allow")
    fork.expect("may use")
    fork.run()
    assert fork.state == "success"


def test_the_other_pipelines_still_run_for_an_untrusted_fork(world, fork):
    use_both_kinds(world).notice(fork.pull)
    fork.say("/bot run")
    fork.expect("triggered by Bot", "`gpu`: not run for this fork")
    assert [build.job for build in world.jenkins.builds] == [world.job]
    assert world.repo.status(fork.head, "ci/jenkins/gpu") is None


def test_an_automatic_run_is_held_if_the_forks_owner_is_untrusted(world):
    project = use_multibranch(world, "auto_run = true")
    pr = world.open_pull("dana", fork_owner="eve")
    project.notice(pr.pull)
    pr.push(by="dana")
    world.wait(60)
    assert (world.jenkins.builds, pr.status.description[:24]) == ([], "Waiting for a maintainer")


def test_a_fork_that_has_moved_is_not_triggered(world, fork):
    discovered(world, fork, "untrusted_forks = true")
    world.jenkins.faults.before("GET .*/PR-1/api/json", lambda: push_without_a_webhook(world, fork))
    fork.say("/bot run")
    fork.expect("triggered by Bot")
    world.wait(120)
    fork.expect("a new commit was pushed")
    assert requests_to_jenkins(world, TRIGGER) == []


def test_a_fork_waits_while_github_cannot_confirm_its_head(world, fork):
    discovered(world, fork, "untrusted_forks = true")
    world.jenkins.faults.before("GET .*/PR-1/api/json", lambda: world.github.faults.refuse("GET .*/pulls/1$"))
    fork.say("/bot run")
    fork.expect("triggered by Bot")
    world.wait(30)
    assert world.jenkins.builds == []
    world.github.faults.clear()
    world.tick()
    world.finish()
    fork.expect("Passed")


def test_allow_is_not_offered_for_a_fork_that_someone_else_owns(world):
    pr = world.open_pull("dana", fork_owner="some-org")
    world.wait(5)
    discovered(world, pr)
    pr.say("/bot run")
    assert "/bot allow" not in pr.expect("The fork belongs to `some-org`")


def test_a_run_does_not_kill_the_pipeline_that_it_leaves_out(world, fork):
    use_both_kinds(world, "allow_runs = 1").notice(fork.pull)
    allow_and_run(fork)
    world.tick()
    fork.say("/bot run")
    world.wait(60)
    fork.expect("`gpu`: not run for this fork")
    assert sorted(build.job.name for build in world.jenkins.running) == sorted([world.job.name, "PR-1"])


def test_an_automatic_run_leaves_out_only_the_multibranch_pipeline(world):
    project = use_both_kinds(world, "auto_run = true")
    pr = world.open_pull("dana", fork_owner="eve")
    project.notice(pr.pull)
    pr.push(by="dana")
    world.wait(60)
    assert [build.job for build in world.jenkins.running] == [world.job]


def test_revoke_cancels_a_build_for_which_jenkins_has_yet_to_pick_a_commit(world, fork):
    discovered(world, fork)
    world.jenkins.executors = 0
    allow_and_run(fork)
    fork.say("/bot revoke")
    fork.expect("no longer")
    world.wait(30)
    fork.expect("the grant to the fork's author ended")
    assert (world.jenkins.queue, world.jenkins.builds, fork.state) == ([], [], "error")


def test_a_failure_is_not_retried_after_revoke(world, fork):
    discovered(world, fork, RETRY)
    allow_and_run(fork)
    world.tick()
    fork.say("/bot revoke")
    fork.expect("no longer")
    world.finish("FAILURE", log="agent lost")
    world.wait(60)
    fork.expect("Failed")
    assert (len(world.jenkins.builds), fork.state) == (1, "failure")


def test_a_run_that_outwaits_its_grant_is_not_triggered(world, fork):
    discovered(world, fork, "allow_hours = 1")
    world.jenkins.go_down()
    allow_and_run(fork)
    world.jump(2 * 3600)
    world.jenkins.come_up()
    world.wait(60)
    fork.expect("the grant to the fork's author ended")
    assert world.jenkins.builds == []
