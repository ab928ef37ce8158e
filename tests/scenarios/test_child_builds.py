"""Reports, `status` and reuse reach the builds that a build is made of."""

import pytest

from bellpull.deadline import FUNCTION_SECONDS
from bellpull_cli.standins.jenkins import Case, Stage, Step
from tests.benchmarks.children import read_children
from tests.scenarios.test_reuse import reused
from tests.support.children import JENKINS_KINDS, add_other_server, use_plugins
from tests.support.in_process import InProcess
from tests.support.world import JOB, World


def starting(name, child, state="success"):
    return Stage(name, steps=[Step.building(child, state)])


def test_a_failed_cell_is_named_with_its_console_and_a_borrowed_one_is_not(world, pr):
    older = world.jenkins.add_job(JOB, kind="matrix").start()
    older.start_cell("os=mac").finish("FAILURE", log="an old error")
    older.finish("FAILURE")
    top = pr.start()
    top.start_cell("os=linux").finish()
    cell = top.start_cell("os=windows")
    cell.finish("FAILURE", log="error: no compiler")
    world.finish("FAILURE", top)
    body = pr.expect("1 of 2 stages", "`os=windows`", "error: no compiler")
    assert f"/{cell.path})" in pr.replies[-1].body
    assert not any(text in body for text in ("os=mac", "os=linux`", "--stage-list", "Left out"))


def test_a_test_that_fails_in_several_cells_names_them(world, pr):
    world.jenkins.add_job(JOB, kind="matrix")
    top = pr.start()
    top.start_cell("os=ok").finish(tests=[Case("net", "dns")])
    for number in range(7):
        top.start_cell(f"os=v{number}").finish("UNSTABLE", tests=[Case("net", "dns", "FAILED", "timed out")])
    world.finish("UNSTABLE", top)
    body = pr.expect("`net.dns` in `os=v0`, `os=v1`, `os=v2`, `os=v3`, `os=v4` and 2 more cells")
    assert (body.count("net.dns"), "Left out" in body) == (1, False)


def test_the_phases_of_a_multijob_lead_to_the_cell_that_failed(world, pr):
    world.jenkins.add_job(JOB, kind="multijob")
    top = pr.start()
    commit = world.jenkins.add_job("commit", kind="multijob").start(upstream=top)
    lint = world.jenkins.add_job("lint", kind="freestyle")
    lint.start(upstream=commit).finish("FAILURE", log="a first try")
    lint.start(upstream=commit).finish()
    linux = world.jenkins.add_job("linux", kind="matrix").start(upstream=commit)
    linux.start_cell("nodes=debian").finish("FAILURE", log="not ok 12")
    linux.finish("FAILURE")
    commit.finish("FAILURE")
    world.finish("FAILURE", top)
    assert "a first try" not in pr.expect("1 of 2 stages", "`linux » nodes=debian`", "not ok 12")


def test_what_a_freestyle_build_triggers_is_read_whether_awaited_or_not(world, pr):
    world.jenkins.add_job(JOB, kind="freestyle")
    top = pr.start()
    world.jenkins.add_job("a", kind="freestyle").start(upstream=top).finish("FAILURE", log="a broke")
    job = world.jenkins.add_job("b", kind="freestyle")
    job.start(upstream=top, awaited=False).finish("UNSTABLE", tests=[Case("t", "one", "FAILED")])
    job.start().finish("FAILURE", log="someone else's")
    world.finish("FAILURE", top)
    assert "someone else's" not in pr.expect("a broke", "`t.one` in `b`")


def test_a_freestyle_child_s_console_is_read_but_the_stage_to_rerun_is_its_parent_s(world, pr):
    world.configure('child_jobs = ["osx"]')
    top = pr.start()
    world.jenkins.add_job("osx", kind="freestyle").start(upstream=top).finish("FAILURE", log="No C compiler")
    world.finish("FAILURE", top, stages=[Stage("Platforms", "failure", log="osx #1 completed: FAILURE")])
    pr.expect("No C compiler", '--stage-list "Platforms"')


@pytest.mark.parametrize("jenkins", JENKINS_KINDS)
def test_the_child_of_a_build_step_is_found_with_no_configuration(world, pr, jenkins):
    use_plugins(world, jenkins)
    top = pr.start()
    child = world.jenkins.add_job("gpu/tests").start(upstream=top)
    child.finish("FAILURE", [Stage("H100", "failure", log="CUDA error 700")])
    world.finish("FAILURE", top, stages=[starting("Tests", child, "failure")])
    assert "Left out" not in pr.expect("CUDA error 700", '--stage-list "H100"')


def test_a_rebuild_and_a_stranger_that_a_step_names_are_not_children(world, pr):
    world.configure('child_jobs = ["tests"]')
    top, job = pr.start(), world.jenkins.add_job("tests")
    child = job.start(upstream=top)
    child.finish()
    stranger = job.start()
    for build in (child.rebuild().build, stranger):
        build.finish("FAILURE", [Stage("Not ours", "failure")])
    world.finish("FAILURE", top, stages=[starting("Tests", stranger, "failure")])
    assert "Not ours" not in pr.expect("`Tests`")


def test_a_glob_matches_jobs_within_one_folder(world, pr):
    world.configure('child_jobs = ["*/{base}/test-*"]')
    top = pr.start()
    for name in ("LLM/main/Test-x86", "LLM/main/docs", "LLM/main/test-folder/deep"):
        world.jenkins.add_job(name).start(upstream=top).finish("FAILURE", [Stage(f"In {name}", "failure")])
    world.finish("FAILURE", top)
    pr.expect("1 of 1 stage", "In LLM/main/Test-x86")


def test_a_child_on_another_server_is_known_by_the_run_s_id(world, pr):
    farm = add_other_server(world, 'child_jobs = ["farm:gpu-*"]')
    top, job = pr.start(), farm.add_job("gpu-tests")
    child = job.start({"BOT_RUN_ID": top.parameters["BOT_RUN_ID"]})
    child.finish("FAILURE", [Stage("H100", "failure", log="CUDA error 700")])
    for build in (child.rebuild().build, job.start({"BOT_RUN_ID": "another"})):
        build.finish("FAILURE", [Stage("Not ours", "failure")])
    world.finish("FAILURE", top)
    link = f"{world.config.jenkins['farm'].url}/job/gpu-tests/1/"
    assert "Not ours" not in pr.expect("CUDA error 700")
    assert link in pr.replies[-1].body


def test_status_names_the_cells_and_the_children_s_stages_that_run(world, pr):
    top = pr.start()
    matrix = world.jenkins.add_job("linux", kind="matrix").start(upstream=top)
    matrix.start_cell("cc=gcc").finish("FAILURE")
    matrix.start_cell("cc=clang")
    child = world.jenkins.add_job("gpu").start(upstream=top)
    child.progress([Stage("H100", "running")])
    top.progress([starting("CPU", matrix, "running"), starting("GPU", child, "running")])
    pr.say("/bot status")
    pr.expect("1 stage done (1 failed)", "`H100`", "`linux » cc=clang`")


@pytest.mark.parametrize(
    ("jenkins", "told"),
    [("new Graph View", ["Build", "Docs"]), ("oldest Graph View", ["Build", "Docs"]), ("Stage View", [])],
)
@pytest.mark.parametrize("fate", ["fails", "runs on", "never starts"])
def test_only_the_stage_whose_child_did_not_pass_is_doubted(world, pr, jenkins, told, fate):
    use_plugins(world, jenkins)
    top, job = pr.start(), world.jenkins.add_job("tests", kind="freestyle")
    docs = world.jenkins.add_job("docs", kind="freestyle").start(upstream=top)
    docs.finish()
    child = job.enqueue({}, upstream=top) if fate == "never starts" else job.start(upstream=top)
    if fate == "fails":
        child.finish("FAILURE")
    world.finish("SUCCESS", top, stages=[Stage("Build"), starting("Docs", docs), starting("Tests", child)])
    pr.expect("SUCCESS")
    pr.start()
    assert reused(world) == told


def test_a_stage_is_doubted_for_its_child_s_child(world, pr):
    top = pr.start()
    child = world.jenkins.add_job("tests").start(upstream=top)
    grandchild = world.jenkins.add_job("deep", kind="freestyle").start(upstream=child, awaited=False)
    grandchild.finish("FAILURE")
    child.finish(stages=[starting("Inner", grandchild)])
    world.finish("SUCCESS", top, stages=[Stage("Build"), starting("Tests", child)])
    pr.expect("SUCCESS")
    pr.start()
    assert reused(world) == ["Build"]


def test_a_child_that_cannot_be_read_is_reported_and_prevents_reuse(world, pr):
    top = pr.start()
    child = world.jenkins.add_job("tests").start(upstream=top)
    child.finish()
    world.jenkins.faults.refuse("/job/tests/", 500)
    world.finish("FAILURE", top, stages=[Stage("Build"), starting("Tests", child), Stage("Last", "failure")])
    pr.expect("Left out: 1 child build that could not be read in full")
    pr.start()
    assert reused(world) == []


@pytest.mark.parametrize(("setting", "told"), [("", []), ("reusable_stages = 'Package'", ["Package"])])
def test_an_unlisted_child_s_stage_does_not_stand_for_one_of_the_pipeline_s(world, pr, setting, told):
    world.configure(setting)
    top = pr.start()
    child = world.jenkins.add_job("toolchain").start(upstream=top)
    child.finish(stages=[Stage("Package"), Stage("Test")])
    world.finish("FAILURE", top, stages=[starting("Toolchain", child), Stage("Build", "failure")])
    pr.expect("Failed")
    pr.start()
    assert [name for name in reused(world) if name != "Toolchain"] == told


@pytest.mark.parametrize("fate", ["cancelled", "skipped"])
def test_a_shard_that_never_started_casts_doubt_on_its_twin_s_stages(world, pr, fate):
    world.configure('child_jobs = ["tests"]')
    top, job = pr.start(), world.jenkins.add_job("tests", parameters=["ARCH"])
    x86 = job.start({"ARCH": "x86"}, upstream=top)
    x86.finish(stages=[Stage("Unit")])
    rest = [Stage("Lint", "failure"), Stage("arm", "skipped")]
    if fate == "cancelled":
        arm = job.enqueue({"ARCH": "arm"}, upstream=top)
        world.jenkins.cancel(arm)
        rest = [starting("arm", arm, "failure")]
    world.finish("FAILURE", top, stages=[starting("x86", x86), *rest])
    pr.expect("Failed")
    pr.start()
    assert reused(world) == ["x86"]


@pytest.mark.parametrize(("jenkins", "told"), [("both, with no links", ["Build"]), ("new Graph View", [])])
def test_stage_view_lists_the_steps_if_graph_view_cannot(world, pr, jenkins, told):
    use_plugins(world, jenkins)
    world.jenkins.faults.refuse("allSteps", 500)
    pr.run(result="FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])
    pr.start()
    assert reused(world) == told


@pytest.mark.parametrize(("result", "told"), [("SUCCESS", ["Build"]), ("FAILURE", [])])
def test_a_deleted_child_costs_only_its_stage_if_it_was_seen_to_succeed(world, pr, result, told):
    use_plugins(world, "both, with no links")
    top = pr.start()
    child = world.jenkins.add_job("metrics").start(upstream=top)
    child.finish(result)
    child.delete()
    world.finish("FAILURE", top, stages=[starting("Count", child), Stage("Build"), Stage("Test", "failure")])
    pr.expect("Failed")
    pr.start()
    assert reused(world) == told


@pytest.mark.parametrize(("steps", "is_cut"), [(98, False), (100, True)])
def test_a_report_says_when_stage_view_may_have_cut_off_a_build_step(world, pr, steps, is_cut):
    use_plugins(world, "Stage View")
    top = pr.start()
    child = world.jenkins.add_job("tests", kind="freestyle").start(upstream=top)
    child.finish("FAILURE", log="boom")
    stage = Stage("Tests", steps=[*[Step()] * steps, Step.building(child, "failure")])
    world.finish("FAILURE", top, stages=[stage])
    body = pr.expect("Failed")
    assert ("the child builds could not be read" in body, "boom" in body) == (is_cut, not is_cut)


def lose_a_child_s_agent(world, pr, result="FAILURE", awaited=True):
    world.configure("infrastructure = ['agent lost']\ninfrastructure_retries = 1")
    top = pr.start()
    child = world.jenkins.add_job("tests", kind="freestyle").start(upstream=top, awaited=awaited)
    child.finish(result, log="agent lost")
    return top, child


@pytest.mark.parametrize("jenkins", ["new Graph View", "Stage View"])
@pytest.mark.parametrize(("result", "state"), [("FAILURE", "failure"), ("ABORTED", "aborted")])
def test_a_child_s_infrastructure_failure_does_not_excuse_another_stage(world, pr, jenkins, result, state):
    use_plugins(world, jenkins)
    top, child = lose_a_child_s_agent(world, pr, result)
    world.finish("FAILURE", top, stages=[starting("Tests", child, state), Stage("Lint", "failure", "E501")])
    pr.expect("agent lost", "E501", 'Lint"')
    assert world.job.builds == [top]


@pytest.mark.parametrize("jenkins", ["new Graph View", "Stage View"])
@pytest.mark.parametrize(("last_step", "builds"), [("Error signal", 2), ("Shell Script", 1)])
def test_it_excuses_the_stage_that_waited_unless_other_work_failed_there(
    world, pr, jenkins, last_step, builds
):
    use_plugins(world, jenkins)
    top, child = lose_a_child_s_agent(world, pr)
    steps = [Step.building(child), Step(last_step, "failure", error="It failed")]
    world.finish("FAILURE", top, stages=[Stage("Tests", steps=steps)])
    world.wait(120)
    assert len(world.job.builds) == builds
    if builds == 1:
        pr.expect("It failed")


def test_it_does_not_hide_a_freestyle_parent_s_own_error(world, pr):
    job = world.jenkins.add_job(JOB, kind="freestyle")
    top, _ = lose_a_child_s_agent(world, pr, awaited=False)
    world.finish("FAILURE", top, log="main.c:3: error: expected ;")
    pr.expect("agent lost", "expected ;")
    assert job.builds == [top]


def test_a_secret_in_a_cell_s_axes_is_not_published_in_its_link(world, pr):
    world.jenkins.add_job(JOB, kind="matrix")
    top, secret = pr.start(), "ghp_" + "a1B2" * 9
    top.start_cell(f"token={secret}").finish("FAILURE", log="boom")
    world.finish("FAILURE", top)
    pr.expect("boom")
    assert secret not in pr.replies[-1].body


def test_a_slow_jenkins_costs_the_children_that_passed_and_not_those_that_failed():
    with InProcess() as network:
        report, seconds, _ = read_children(World(network), seconds_per_request=1)
    assert seconds < FUNCTION_SECONDS / 2
    assert (report.gaps, report.reusable) == (("children",), None)
    assert report.children_left_out > 0
    assert [stage.log for stage in report.failed_stages if stage.name.startswith("Shard")] == ["error"] * 5
