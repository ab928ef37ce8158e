"""An outside author may run CI, a few times and for a while."""

import pytest


@pytest.fixture
def fork(world):
    world.configure("""allow_runs = 2
        allow_hours = 1
        flags.post-merge.access.role = "write" """)
    pr = world.open_pull("eve", fork_owner="eve")
    pr.say("/bot allow")
    pr.expect("`eve` may use `/bot run` on this pull request 2 times")
    return pr


def test_the_grant_is_capped_however_often_the_author_pushes(world, fork):
    for _ in range(2):
        fork.pull.push()
        fork.run(by="eve")
    fork.say("/bot run", by="eve")
    fork.expect("may not use `run`")
    assert len(world.jenkins.builds) == 2


def test_it_expires(world, fork):
    world.jump(3600)
    fork.say("/bot run", by="eve")
    fork.expect("may not use `run`")


def test_it_can_be_withdrawn_and_a_late_allow_does_not_restore_it(world, fork):
    world.webhooks = "hold"
    fork.say("/bot allow")
    fork.say("/bot revoke")
    world.release_webhooks(reversed)
    fork.expect("no longer allowed")
    fork.expect("already replaced")
    fork.say("/bot run", by="eve")
    fork.expect("may not use `run`")


def test_it_grants_nothing_else(world, fork):
    for command in ("skip --comment x", "reuse-pipeline", "run --post-merge", "allow"):
        fork.say(f"/bot {command}", by="eve")
        fork.expect("`eve` may not use")
    fork.say("/bot run", by="mallory")
    fork.expect("may not use")
    other = world.open_pull("eve", fork_owner="eve")
    other.say("/bot run", by="eve")
    other.expect("may not use")
    fork.say("/bot run", by="eve")
    fork.expect("Your allowance has 1 run left")


def test_a_maintainer_s_skip_still_needs_proof(fork):
    fork.pull.push()
    fork.say("/bot skip --comment fine")
    fork.expect("cannot prove")


def test_it_never_makes_pushes_run_unasked(world, fork):
    world.configure("auto_run = true")
    fork.push()
    world.wait(30)
    assert world.jenkins.builds == []


def test_nobody_can_grant_what_they_may_not_do(world):
    world.configure('access.run.users = ["dana"]')
    pr = world.open_pull("sam")
    pr.say("/bot allow", by="sam")
    pr.expect("`sam` may not use `allow`")
