"""A run is never told to skip a stage, or to take artifacts, on the strength of something else's pass."""

import pytest

from bellpull_cli.standins.jenkins import Stage
from tests.scenarios.test_reuse import passing, reused
from tests.support.world import JOB

HOUR = 3600
BUILD_PASSES_TEST_FAILS = [Stage("Build"), Stage("Test", "failure")]
PYTEST_FAILS_INSIDE_UNIT = [Stage("Build"), Stage("Unit", children=[Stage("pytest", "failure")])]


@pytest.fixture
def stage_view(world):
    world.jenkins.plugins = {"pipeline-stage-view"}


def test_stage_view_hides_a_nested_failure_so_a_failed_build_gives_no_stages(world, pr, stage_view):
    assert "Pipeline Graph View" in pr.run(result="FAILURE", stages=PYTEST_FAILS_INSIDE_UNIT)
    pr.start()
    assert reused(world) == []


def test_graph_view_gives_the_stages_beside_a_nested_failure(world, pr):
    assert "Pipeline Graph View" not in pr.run(result="FAILURE", stages=PYTEST_FAILS_INSIDE_UNIT)
    pr.start()
    assert reused(world) == ["Build"]


def test_with_stage_view_a_failed_build_gives_what_reusable_stages_names(world, pr, stage_view):
    world.configure("reusable_stages = 'Build|pytest'")
    pr.run(result="FAILURE", stages=PYTEST_FAILS_INSIDE_UNIT)
    pr.start()
    assert reused(world) == ["Build"]


def test_with_stage_view_a_superseded_build_gives_no_stages(world, pr, stage_view):
    pr.start().progress(stages=[Stage("Unit", children=[Stage("pytest", "running")])])
    pr.start()
    pr.expect("ABORTED")
    assert reused(world) == []


def test_with_stage_view_a_partial_run_does_not_pass_the_parent_of_what_it_left_out(world, pr, stage_view):
    pr.run("--stage-list A", stages=[Stage("Unit", children=[Stage("A"), Stage("B", "skipped")])])
    pr.start()
    assert reused(world) == []


def test_with_stage_view_a_full_pass_counts_until_a_build_fails(world, pr, stage_view):
    pr.run(stages=[Stage("Build"), Stage("Unit", children=passing("pytest"))])
    pr.run(result="FAILURE", stages=PYTEST_FAILS_INSIDE_UNIT)
    assert reused(world) == ["Build", "Unit", "pytest"]
    pr.start()
    assert reused(world) == []


@pytest.mark.parametrize(("flags", "told"), [("--extra-stage B", []), ("--detailed-log", ["A", "Unit"])])
def test_a_run_that_adds_a_stage_is_not_told_to_skip_what_may_hold_it(world, pr, stage_view, flags, told):
    pr.run(stages=[Stage("Unit", children=[Stage("A"), Stage("B", "skipped")])])
    pr.start(flags)
    assert reused(world) == told


@pytest.mark.parametrize(
    ("flags", "child", "last", "result", "told"),
    [
        ("", "SUCCESS", "failure", "FAILURE", ["A10", "Start the tests"]),
        ("", "FAILURE", "failure", "FAILURE", ["A10"]),
        ("--stage-list A10", "SUCCESS", "success", "SUCCESS", ["A10"]),
        ("--stage-list Last", None, "success", "SUCCESS", []),
    ],
)
def test_a_stage_that_starts_a_child_passes_only_with_the_whole_child(
    world, pr, flags, child, last, result, told
):
    world.configure('child_jobs = ["tests"]')
    job, parent = world.jenkins.add_job("tests"), pr.start(flags)
    if child:
        job.start(upstream=parent).finish(child, stages=passing("A10"))
    world.finish(result, parent, stages=[Stage("Start the tests"), Stage("Last", last)])
    pr.expect(result)
    pr.start()
    assert reused(world) == told


@pytest.mark.parametrize("other_job", ["linux", "windows"])
def test_a_stage_that_one_child_never_reached_has_not_passed(world, pr, other_job):
    world.configure('child_jobs = ["linux", "windows", "docs"]')
    jobs = {name: world.jenkins.add_job(name) for name in ("linux", "windows", "docs")}
    parent = pr.start()
    jobs["docs"].start(upstream=parent).finish(stages=passing("Docs"))
    jobs["linux"].start(upstream=parent).finish(stages=passing("Fetch", "Setup", "Test"))
    jobs[other_job].start(upstream=parent).finish(
        "FAILURE", stages=[Stage("Fetch"), Stage("Setup", "failure")]
    )
    world.finish("FAILURE", parent)
    pr.expect("Failed")
    pr.start()
    assert reused(world) == ["Docs"]


@pytest.mark.parametrize(("setting", "told"), [("", []), ("reusable_stages = 'Linux'", ["Linux"])])
def test_a_superseded_build_s_children_may_have_had_a_sibling_in_the_queue(world, pr, setting, told):
    world.configure(f'child_jobs = ["tests"]\n{setting}')
    job, parent = world.jenkins.add_job("tests"), pr.start()
    job.start(upstream=parent).finish(stages=passing("Linux", "Test"))
    job.enqueue({}, upstream=parent)
    pr.start()
    pr.expect("ABORTED")
    assert reused(world) == told


def test_a_stage_that_turns_out_to_hold_a_failure_no_longer_counts(world, pr):
    pr.run(stages=passing("Build", "Unit"))
    pr.run("--disable-reuse-test", "FAILURE", stages=PYTEST_FAILS_INSIDE_UNIT)
    pr.start()
    assert reused(world) == ["Build"]


@pytest.mark.parametrize("reached", [[], [Stage("Build", "failure")], [Stage("windows", "failure")]])
def test_a_stage_that_one_cell_never_reached_has_not_passed(world, pr, reached):
    linux = Stage("linux", children=passing("Build", "Test"), sequential=True)
    windows = Stage("windows", "failure", children=reached, sequential=True)
    pr.run(result="FAILURE", stages=[Stage("Lint"), Stage("Matrix", children=[linux, windows])])
    pr.start()
    assert reused(world) == ["Lint"]


FLAGS = """
    flags.python = { value = "text", choices = ["3.10", "3.12"] }
    flags.quick = { partial = true }
    flags.only = { value = "list", partial = true, whole_stages = true }
    flags.suite = { value = "list", partial = ["smoke"] }
    flags.verbose = { whole_stages = true }
    flags.urgent = { priority = true }"""


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("--post-merge", "", False),
        ("", "--post-merge", False),
        ("--post-merge", "--post-merge --disable-fail-fast", True),
        ("--python 3.10", "--python 3.12", False),
        ("--python 3.10", "--python 3.10", True),
        ("--suite full", "", False),
        ("--suite full,slow", "--suite slow,full", True),
        ("--suite smoke", "", False),
        ("--skip-test", "", False),
        ("--quick", "", False),
        ("--debug --stage-list A", "", False),
        ("", "--debug --stage-list A", False),
        ("--debug --stage-list A", "--debug --stage-list A", False),
        ("--only x", "", True),
        ("--gpu-type H100 --detailed-log", "--add-multi-gpu-test", True),
        ("--verbose", "--urgent", True),
    ],
)
def test_passes_and_artifacts_count_only_under_the_same_flags(world, pr, first, second, shared):
    world.configure(FLAGS)
    pr.run(first, stages=passing("A"))
    pr.start(second)
    assert (reused(world), "reuse_build" in world.options) == (["A"] * shared, shared)


def test_a_pass_under_other_flags_does_not_wipe_out_a_failure(world, pr):
    world.configure(FLAGS)
    pr.run(result="FAILURE", stages=BUILD_PASSES_TEST_FAILS)
    pr.run("--python 3.10 --stage-list Test", stages=passing("Test"))
    pr.start()
    assert (reused(world), world.options["reuse_build"]) == (["Build"], "3670")


@pytest.mark.parametrize(
    ("flags", "why"), [("", "pipeline 3670"), ("--post-merge --skip-test", "a flag of this")]
)
def test_reuse_test_n_does_not_take_a_build_with_other_flags(world, pr, flags, why):
    pr.run("--post-merge", stages=passing("A"))
    pr.say(f"/bot run --reuse-test 3670 {flags}")
    pr.expect("triggered", f"Nothing is reused: {why}")
    assert "reuse_build" not in world.options


def test_changed_parameter_templates_end_reuse(world, pr):
    world.jenkins.add_job(JOB, parameters=["BOT_RUN_ID", "SHA", "BOT_OPTIONS", "CUDA"])
    world.configure('parameters = { SHA = "{sha}", BOT_OPTIONS = "{options}", CUDA = "12" }')
    pr.run(stages=passing("A"))
    world.use_config(world.config_text.replace('"12"', '"13"'))
    pr.start()
    assert "reuse_build" not in world.options


def test_a_recreated_job_s_build_of_another_commit_is_not_offered(world, pr):
    pr.run(result="FAILURE", stages=BUILD_PASSES_TEST_FAILS)
    world.jenkins.add_job(JOB, next_build=3670)
    world.open_pull("sam").run(stages=passing("Build", "Test"))
    pr.start()
    assert "reuse_build" not in world.options


@pytest.mark.parametrize("flag", ["", "--disable-reuse-test"])
def test_a_deleted_build_s_passes_are_gone_for_good(world, pr, flag):
    pr.run(result="FAILURE", stages=BUILD_PASSES_TEST_FAILS)
    world.build.delete()
    pr.run(f"--stage-list Test {flag}", stages=passing("Test"))
    assert "reuse_build" not in world.options
    pr.start()
    assert reused(world) == ["Test"]


def test_a_job_recreated_before_its_build_is_read_lends_it_no_stages(world, pr):
    pr.start().finish("FAILURE", stages=BUILD_PASSES_TEST_FAILS)
    world.losing = {"details"}
    world.tick()
    world.jenkins.add_job(JOB, next_build=3670).start().finish("FAILURE", stages=[Stage("Theirs", "failure")])
    world.losing = set()
    world.wait(60)
    assert "Theirs" not in pr.expect("Failed", "the stages could not be read")


@pytest.mark.parametrize(
    ("setting", "hours", "told"), [("", 71, ["A"]), ("", 73, []), ("reuse_hours = 100", 73, ["A"])]
)
def test_a_pass_has_an_age_limit(world, pr, setting, hours, told):
    world.configure(setting)
    pr.run(stages=passing("A"))
    world.jump(hours * HOUR)
    pr.start()
    assert (reused(world), "reuse_build" in world.options) == (told, bool(told))


def test_being_reused_does_not_make_a_pass_younger(world, pr):
    pr.run(stages=passing("A"))
    world.jump(50 * HOUR)
    pr.run(stages=passing("A"))
    world.jump(30 * HOUR)
    pr.run(stages=passing("A"))
    assert reused(world) == []
    pr.start()
    assert reused(world) == ["A"]


@pytest.fixture
def sha_only(world):
    world.jenkins.add_job(JOB, parameters=["BOT_RUN_ID", "sha1", "NIGHTLY"])
    world.configure('parameters = { sha1 = "{sha}", NIGHTLY = "{flag.nightly}" }\nflags.nightly = {}')


def test_a_flag_that_no_parameter_carries_is_refused_and_not_in_the_help(world, pr, sha_only):
    pr.say("/bot run --post-merge")
    pr.expect("No Jenkins parameter carries `--post-merge`", "{flag.post_merge}")
    assert world.jenkins.builds == []
    pr.say("/bot help")
    assert "--post-merge" not in pr.expect("### Commands", "--nightly")
    assert pr.start("--nightly").parameters["NIGHTLY"] == "true"


def test_reuse_that_cannot_be_sent_is_neither_claimed_nor_advised(pr, sha_only):
    assert "--stage-list" not in pr.run(result="FAILURE", stages=BUILD_PASSES_TEST_FAILS)
    assert "reuse" not in pr.run()


def test_the_reply_names_the_pipelines_that_a_flag_does_not_reach(world, pr):
    world.jenkins.add_job("lint", parameters=["BOT_RUN_ID", "sha1"])
    world.configure('pipelines = { gpu = {}, lint = { job = "lint", parameters = { sha1 = "{sha}" } } }')
    pr.say("/bot run --post-merge")
    pr.expect("triggered", "No Jenkins parameter carries `--post-merge` to `lint`.")
    pr.say("/bot run lint --post-merge")
    pr.expect("so it would have no effect")
