"""`verify_commit` accepts a merge of the run's commit, and pays no heed to shared libraries."""

import pytest

from bellpull_cli.standins.jenkins import Stage

LIBRARY = "https://github.com/acme/pipelines.git"
MERGE, OTHER = "e" * 40, "f" * 40
GIT_DATA = "buildsByBranchName"


@pytest.fixture(autouse=True)
def verifying(world):
    world.configure("verify_commit = true")


def start_on_merge_ref(pr):
    build = pr.start()
    build.git.branch = f"refs/remotes/origin/pr/{pr.number}/merge"
    return build


@pytest.mark.parametrize("target", ["origin/main", None])
def test_a_job_that_merges_passes_and_its_stages_are_reused(world, pr, target):
    build = pr.start()
    build.git.merge_target = target
    world.finish("SUCCESS", build, revision=MERGE, merged_head=pr.head, stages=[Stage("A")])
    pr.expect("state `SUCCESS`")
    assert pr.state == "success"
    pr.start()
    assert "reuse_stage_list" in world.options


def test_an_earlier_builds_merge_proves_nothing(world, pr):
    pr.run(revision=MERGE, merged_head=pr.head)
    build = pr.start()
    build.git.branch = "origin/other"
    world.finish("SUCCESS", build, revision=MERGE)
    pr.expect("state `FAILURE`", "must check out `BOT_SHA`")
    assert pr.state == "error"


def test_a_failure_with_only_a_librarys_data_is_a_plain_failure(pr):
    pr.run(result="FAILURE", libraries={LIBRARY: OTHER})
    assert pr.state == "failure"


@pytest.mark.parametrize("revision", [None, OTHER])
def test_a_library_does_not_prove_the_commit(world, pr, revision):
    world.finish("SUCCESS", pr.start(), revision=revision, libraries={LIBRARY: pr.head})
    pr.expect("state `FAILURE`", "must check out `BOT_SHA`")
    assert pr.state == "error"


def test_githubs_merge_of_an_earlier_head_is_another_commit(world, pr):
    old_head, stale = pr.head, pr.merge_ref()
    pr.push()
    world.finish("SUCCESS", start_on_merge_ref(pr), revision=stale)
    pr.expect("state `FAILURE`", old_head[:7])
    assert pr.state == "error"


def test_a_merge_that_github_does_not_have_is_another_commit(world, pr):
    world.finish("SUCCESS", start_on_merge_ref(pr), revision=MERGE)
    pr.expect("state `FAILURE`", MERGE[:7])
    assert pr.state == "error"


@pytest.mark.parametrize("status", [403, 502])
@pytest.mark.parametrize(("service", "pattern"), [("jenkins", GIT_DATA), ("github", "/git/commits/")])
def test_githubs_merge_passes_once_it_can_be_read(world, pr, service, pattern, status):
    build, faults = start_on_merge_ref(pr), getattr(world, service).faults
    faults.refuse(pattern, status)
    world.finish("SUCCESS", build, revision=pr.merge_ref())
    world.jump(3600)
    world.tick()
    assert pr.state == "pending"
    faults.clear()
    world.wait(60)
    pr.expect("completed with state `SUCCESS`")
    assert pr.state == "success"


def test_a_run_that_cannot_be_verified_can_be_killed(world, pr):
    world.github.faults.refuse("/git/commits/")
    world.finish("SUCCESS", start_on_merge_ref(pr), revision=pr.merge_ref())
    pr.say("/bot kill")
    world.wait(60)
    pr.expect_both("kill")
    pr.expect("state `ABORTED`")
    assert pr.state != "success"


def test_the_map_of_branches_is_read_once_and_only_when_the_build_has_ended(world, pr):
    def reads():
        return sum(GIT_DATA in line for line in world.jenkins.faults.seen)

    build = pr.start()
    build.progress(revision=pr.head)
    world.wait(60)
    assert reads() == 0
    world.finish("SUCCESS", build)
    pr.expect("state `SUCCESS`")
    world.wait(60)
    assert reads() == 1
