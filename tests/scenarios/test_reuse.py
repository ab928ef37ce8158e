"""Passed stages add up, and `reuse-pipeline` shows its evidence."""

import pytest

from bellpull_cli.standins.jenkins import Stage

FOURTEEN = [f"GPU-{number}" for number in range(1, 15)]


def passing(*names):
    return [Stage(name) for name in names]


def reused(world):
    return sorted(filter(None, world.options.get("reuse_stage_list", "").split(",")))


def test_two_of_fourteen_fail_are_rerun_and_only_a_full_run_turns_green(world, pr):
    stages = passing(*FOURTEEN[:12]) + [Stage(name, "failure") for name in FOURTEEN[12:]]
    assert "reuses what has passed" in pr.run(result="FAILURE", stages=stages)

    pr.run('--stage-list "GPU-13, GPU-14"', stages=passing("GPU-13", "GPU-14"))
    assert pr.state == "failure"

    pr.start()
    assert (reused(world), world.options["reuse_build"]) == (sorted(FOURTEEN), "3671")
    assert "stage_list" not in world.options
    assert pr.state == "pending"
    world.finish(stages=passing(*FOURTEEN))
    pr.expect("Passed", "told to reuse 14 stages")
    assert [status.state for status in world.repo.status_log].index("success") == len(
        world.repo.status_log
    ) - 1


def test_a_run_inherits_no_flags(world, pr):
    pr.run("--extra-stage A --disable-fail-fast --disable-reuse-test")
    assert world.options["reuse_test"] is False
    pr.start()
    assert world.options.keys() == {"reuse_build", "target_branch", "github_pr_api_url"}


def test_a_stage_s_newest_outcome_counts(world, pr):
    pr.run(stages=passing("A", "B", "C"))
    pr.run("--disable-reuse-test", "FAILURE", stages=[Stage("A", "failure"), Stage("B", "skipped")])
    assert "reuse_build" not in world.options
    pr.start()
    assert reused(world) == ["B", "C"]


@pytest.mark.parametrize(
    ("plugin", "parents"), [("pipeline-graph-view", []), ("pipeline-stage-view", ["Tests"])]
)
def test_when_in_doubt_a_stage_has_not_passed(world, pr, plugin, parents):
    world.jenkins.plugins = {plugin}
    world.configure("reusable_stages = '[A-Z].*'")
    twice = [Stage("Twice"), Stage("Twice", "failure")]
    doubtful = [Stage("Skipped", "skipped"), Stage("Wobbly", "unstable"), *passing("A,B", "C*", "setup")]
    pr.run(result="FAILURE", stages=[Stage("Tests", children=passing("Unit")), *twice, *doubtful])
    pr.start()
    assert reused(world) == [*parents, "Unit"]


def test_the_stages_of_a_superseded_run_are_read_first(world, pr):
    pr.start().progress(stages=[Stage("Build"), Stage("Test", "running")])
    pr.start()
    pr.expect("ABORTED")
    assert (reused(world), world.options["reuse_build"]) == (["Build"], "3670")


def test_a_superseded_build_that_will_not_end_delays_little_and_gives_nothing(world, pr):
    pr.run(stages=passing("A"))
    pr.start("--disable-reuse-test").ignores = {"stop"}
    pr.say("/bot run")
    pr.expect("triggered")
    world.wait(40)
    assert (world.build.number, "reuse_build" in world.options) == (3672, False)


def test_unreadable_stages_mean_that_nothing_is_reused(world, pr):
    pr.run(stages=passing("A"))
    world.jenkins.faults.refuse("/tree|wfapi", 500)
    assert "the stages could not be read" in pr.run(
        "--disable-reuse-test", "FAILURE", stages=[Stage("A", "failure")]
    )
    pr.start()
    assert "reuse_build" not in world.options


def test_the_stages_of_named_child_jobs_count(world, pr):
    world.configure('child_jobs = ["LLM/{base}/L0_Test"]')
    child_job = world.jenkins.add_job("LLM/main/L0_Test")
    parent = pr.start()
    child_job.start().finish(stages=passing("Somebody else's"))
    child = child_job.start(upstream=parent)
    child_job.start(upstream=child).finish(stages=passing("Grandchild"))
    child.finish("FAILURE", stages=[Stage("A10"), Stage("H100", "failure")])
    world.finish("FAILURE", parent, stages=[Stage("Build"), Stage("Test", "failure")])
    pr.expect("- `H100`")
    pr.start()
    assert reused(world) == ["A10", "Grandchild"]


def test_reuse_test_n_takes_that_pipeline_of_this_pull_request_alone(world, pr):
    pr.run(stages=passing("A"))
    pr.run(stages=passing("B"))
    pr.run("--reuse-test 3670")
    assert (reused(world), world.options["reuse_build"]) == (["A"], "3670")
    twin = world.open_pull(head=pr.head)
    twin.say("/bot run --reuse-test 3670")
    twin.expect("not a finished build of this pull request")
    twin.start()
    assert "reuse_build" not in world.options


@pytest.mark.parametrize("flag", ["--reuse-test", "--reuse-test 3670"])
def test_on_another_commit_nothing_is_reused_and_the_reply_says_so(world, pr, flag):
    pr.run(stages=passing("A"))
    pr.push()
    pr.say(f"/bot run {flag}")
    pr.expect("triggered", "Nothing is reused")
    assert "reuse_build" not in world.options


def test_partial_runs_skips_and_aborts_are_nothing_to_reuse(pr):
    pr.run("--skip-test")
    pr.start()
    pr.say("/bot skip --comment hurry")
    pr.expect_both("skip")
    pr.expect("ABORTED")
    pr.push()
    pr.say("/bot reuse-pipeline")
    pr.expect("No full run has reached a result")
    assert pr.state is None


def test_an_older_pass_does_not_hide_a_newer_failure(pr):
    pr.run()
    pr.run(result="FAILURE")
    pr.run("--skip-test")
    pr.say("/bot reuse-pipeline")
    pr.expect("The newest full run, PR_Github #2, failed")
    assert pr.state == "failure"


def rebased(pr):
    pr.repo.advance("main", {"elsewhere.txt": "new\n"})
    pr.rebase()


@pytest.mark.parametrize(
    ("change", "evidence", "same"),
    [
        (lambda pr: pr.reword(), "this is the same tree", True),
        (rebased, "the same patch", True),
        (lambda pr: pr.push({"src/@team.py": "x = 1\n"}), "are untested: `src/@team.py`.", False),
        (lambda pr: pr.push({f"f{n}": "x\n" for n in range(300)}), "cannot tell", False),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_reuse_pipeline_states_its_evidence(world, pr, change, evidence, same, strict):
    world.configure(f"reuse_pipeline.same_change_only = {str(strict).lower()}")
    pr.run()
    change(pr)
    pr.say("/bot reuse-pipeline")
    if same or not strict:
        pr.expect_both("reuse-pipeline", f"\nReusing PR_Github #1 for commit `{pr.head[:7]}`\n", evidence)
        assert (pr.state, pr.status.description) == ("success", "Reusing PR_Github #1, asked by dana")
    else:
        pr.expect("only for the same tree or the same patch", evidence)
        assert pr.state is None


def test_a_file_without_a_patch_cannot_be_compared(world):
    pr = world.open_pull(files={"model.bin": b"\0one"})
    pr.run()
    pr.push({"model.bin": b"\0two"})
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline", "cannot tell")


def test_a_pass_can_be_too_old(world, pr):
    world.configure("reuse_pipeline.max_age_hours = 24")
    pr.run()
    world.jump(25 * 3600)
    pr.say("/bot reuse-pipeline")
    pr.expect("The last pass is 25 h old")


def test_reuse_pipeline_sees_a_failure_that_no_tick_has_yet(pr):
    pr.run()
    pr.push()
    pr.start().finish("FAILURE")
    pr.say("/bot reuse-pipeline")
    pr.expect("The newest full run, PR_Github #2, failed")
    pr.expect("'FAILURE'")
    assert pr.state == "failure"


def test_a_run_that_contributes_no_stages_can_still_withdraw_one(world, pr):
    pr.run(stages=passing("Build", "Test"))
    pr.run("--skip-test --disable-reuse-test", "FAILURE", stages=[Stage("Build", "failure")])
    pr.start()
    assert reused(world) == ["Test"]


def test_an_outage_does_not_cost_the_superseded_run_s_stages(world, pr):
    pr.start().progress(stages=[Stage("Build"), Stage("Test", "running")])
    world.jenkins.go_down()
    pr.say("/bot run")
    pr.expect("triggered")
    world.wait(40)
    world.jenkins.come_up()
    world.wait(40)
    pr.expect("ABORTED")
    assert reused(world) == ["Build"]


def test_reuse_test_n_is_not_for_another_pipeline_of_the_same_job(world, pr):
    world.configure("pipelines = { linux = {}, windows = {} }")
    pr.run("linux", stages=passing("Test"))
    pr.say("/bot run windows --reuse-test 3670")
    pr.expect("triggered", "Nothing is reused")
    assert reused(world) == []
