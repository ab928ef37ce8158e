"""A report blames the stage and the step in which the failure began, and says what fits as a next step."""

import pytest

from bellpull_cli.standins.jenkins import Case, HugeLog, Stage, Step
from tests.support.multibranch import discovered

CAUSE = "a.c:3: error: 'x' undeclared"
COMPILER = f"{CAUSE}\nmake: *** Error 2\n"
EXIT = "script returned exit code 2"
INTERRUPTED = "Sending interrupt signal to process\nTerminated\nscript returned exit code 143"
STAGE_VIEW, GRAPH_VIEW = "pipeline-stage-view", "pipeline-graph-view"
NOISE = "compiling, linking and testing, at length\n" * 20_000


def failure(pr, *stages, **details):
    return pr.run(result="FAILURE", stages=stages, **details)


def first_block(report):
    return report.split("```text\n")[1].split("\n```")[0]


@pytest.mark.parametrize("plugins", [{STAGE_VIEW}, {GRAPH_VIEW}, set()], ids=str)
def test_a_cause_far_from_the_end_comes_first_and_unfolded(world, pr, plugins):
    world.jenkins.plugins = plugins
    log = HugeLog(5_000_000, f"{CAUSE}\n{NOISE}make: *** Error 2\n")
    report = failure(pr, Stage("Build", "failure", log=log, error=EXIT))
    assert first_block(report.split("<details>")[0]) == CAUSE


def test_an_infrastructure_fault_that_the_build_got_over_is_not_blamed(world, pr):
    world.configure("infrastructure = ['mirror is busy']")
    log = f"The mirror is busy, and is tried again\n{NOISE}{COMPILER}"
    assert "`Build` · *new here*" in failure(pr, Stage("Build", "failure", log=log))


def abort_while_a_stage_hangs(pr):
    hanging = Stage("GPU", "running", log="test_fast ok\ntest_hang ...")
    build = pr.start()
    build.progress(
        [Stage("Unit", "failure"), hanging, Stage("Deploy", "skipped")],
        tests=[Case("suite", "adds", "FAILED", "1 != 2", stage="Unit")],
    )
    return build


@pytest.mark.parametrize("plugin", [STAGE_VIEW, GRAPH_VIEW])
def test_a_timeout_in_jenkins_names_the_stage_that_hung_and_what_had_failed(world, pr, plugin):
    world.jenkins.plugins = {plugin, "junit"}
    abort_while_a_stage_hangs(pr).abort("timeout")
    world.tick()
    report = pr.expect(
        "ABORTED", "`suite.adds` in `Unit`", "Aborted while running**\n- `GPU`", "test_hang ..."
    )
    assert ("Deploy" in report, pr.state) == (False, "error")


def test_so_does_bellpull_s_own_time_limit(world, pr):
    world.configure("timeout_hours = 1")
    abort_while_a_stage_hangs(pr)
    world.jump(3700)
    world.wait(30)
    pr.expect("ran out of time", "`suite.adds`", "Aborted while running**\n- `GPU`")


def test_a_killed_build_gets_no_report(world, pr):
    abort_while_a_stage_hangs(pr)
    pr.say("/bot kill")
    world.tick()
    pr.expect_both("kill")
    assert "GPU" not in pr.expect("ABORTED")


def matrix(**cells):
    branches = [Stage(f"Matrix - OS = '{os}'", children=[stage]) for os, stage in cells.items()]
    return Stage("Matrix", children=branches)


def test_each_cell_is_named_and_keeps_its_own_cause(pr):
    cells = matrix(
        linux=Stage("Test", "failure", log="FAILED adds"),
        windows=Stage("Test", "failure", log=COMPILER),
        mac=Stage("Test"),
    )
    report = failure(pr, cells, tests=[Case("suite", "adds", "FAILED", "1 != 2", stage="Test")])
    assert "- `Matrix - OS = 'linux' / Test`" in report
    assert f"- `Matrix - OS = 'windows' / Test` · *new here*: `{CAUSE}`" in report


def test_stages_that_stage_view_shows_as_failed_after_a_failure_are_not_blamed(world, pr):
    world.jenkins.plugins = {STAGE_VIEW}
    skipped = [Stage(f"Later {number}", "skipped") for number in range(70)]
    report = failure(pr, Stage("Build", "failure", log=COMPILER, error=EXIT), *skipped)
    assert ("1 of 71 stages" in report, "Later" in report) == (True, False)


def test_nor_do_they_prevent_a_retry(world, pr):
    world.jenkins.plugins = {STAGE_VIEW}
    world.configure("infrastructure = ['No space left']\ninfrastructure_retries = 1")
    stages = [Stage("Build", "failure", log="No space left", error=EXIT), Stage("Test", "skipped")]
    world.finish("FAILURE", pr.start(), stages=stages)
    assert len(world.jenkins.builds) == 2


def test_parallel_stages_that_fail_with_the_same_error_are_both_blamed(world, pr):
    world.jenkins.plugins = {STAGE_VIEW}
    branches = [Stage(name, "failure", log=f"error: {name} broke", error=EXIT) for name in "AB"]
    assert "2 of 3 stages" in failure(pr, Stage("All", children=branches))


def test_the_step_that_ended_the_stage_is_shown(pr):
    steps = [
        Step(state="failure", log="curl: (6) Could not resolve host", error="script returned exit code 6"),
        Step(log="downloaded"),
        Step(state="failure", log=COMPILER, error=EXIT),
        Step(state="failure", log="rm: cannot remove 'out'", error="script returned exit code 1"),
    ]
    report = failure(pr, Stage("Build", "failure", steps=steps, error=EXIT))
    assert (first_block(report), "curl" in report, "rm:" in report) == (CAUSE, False, False)


def test_fail_fast_shows_the_branch_that_failed(pr):
    shards = [Stage(f"shard-{number}", "failure", log=INTERRUPTED) for number in range(7)]
    report = failure(pr, Stage("All", children=[*shards, Stage("win", "failure", log=COMPILER)]))
    assert (first_block(report), "143" in report) == (CAUSE, False)
    assert "1 of 8 stages" in report
    assert "`shard-3`, `shard-4`, and 2 more." in report


def test_a_stage_whose_own_process_was_terminated_is_still_blamed_but_not_first(pr):
    terminated = Stage("Soak", "failure", log="error: watchdog fired", error="script returned exit code 143")
    report = failure(pr, Stage("All", children=[terminated, Stage("win", "failure", log=COMPILER)]))
    assert first_block(report) == CAUSE
    assert "- `Soak` · *new here*: `error: watchdog fired`" in report


def test_the_console_is_read_if_every_stage_was_stopped(pr):
    shards = [Stage(f"shard-{number}", "failure", log=INTERRUPTED) for number in range(20)]
    report = failure(pr, Stage("All", children=shards), log="ERROR: the licence server refused")
    assert ("the licence server refused" in report, report.count("From a stage's log")) == (True, 6)


def test_a_crash_beside_a_failed_test_is_shown(pr):
    stage = Stage("Test", "failure", log="FAILED adds\nrun.sh: line 3: 812 Segmentation fault ./more_tests")
    report = failure(pr, stage, tests=[Case("suite", "adds", "FAILED", "1 != 2", stage="Test")])
    assert ("Segmentation fault" in report, "1 != 2" in report) == (True, True)


def test_an_error_before_the_stages_survives_a_failing_post_block(pr):
    post = Stage(
        "Declarative: Post Actions", "failure", error="Required context class hudson.FilePath is missing"
    )
    report = failure(pr, post, log="+ docker pull ci:99\nError response from daemon: manifest unknown")
    assert first_block(report) == "Error response from daemon: manifest unknown"
    assert "--stage-list" not in report


def test_the_console_of_a_build_that_took_over_the_number_is_not_shown(world, pr):
    build = pr.start()
    world.losing = {"details"}
    world.finish("FAILURE", build)
    build.job.delete()
    world.jenkins.add_job(build.job.full_name, next_build=build.number).start().finish(
        "FAILURE", log=COMPILER
    )
    world.losing = set()
    world.wait(60)
    assert "undeclared" not in pr.expect("Failed")


# The next step


def next_step(report):
    return report.partition("**Next:** ")[2]


def test_a_plain_run_is_all_that_is_offered_if_it_would_reuse_what_passed(pr):
    report = failure(pr, Stage("Lint"), Stage("Build", "failure", log=COMPILER))
    assert (
        next_step(report)
        == "push a fix, or run again, which reuses what has passed:\n\n```text\n/bot run\n```"
    )


def test_the_failed_stages_are_offered_if_nothing_would_be_reused(world, pr):
    world.jenkins.plugins = {STAGE_VIEW}
    report = failure(pr, Stage("Lint"), Stage("Build", "failure", log=COMPILER))
    assert '/bot run --stage-list "Build"' in next_step(report)
    assert "reuses" not in next_step(report)


def test_no_flag_is_offered_to_a_multibranch_job_that_would_drop_it(world, pr):
    discovered(world, pr)
    report = failure(pr, Stage("Lint"), Stage("Build", "failure", log=COMPILER))
    assert next_step(report) == "push a fix, or run again:\n\n```text\n/bot run\n```"


def test_the_advice_fits_the_labels(world, pr):
    world.configure("infrastructure = ['No space left']")
    broken = Stage("Build", "failure", log=COMPILER)
    assert next_step(failure(pr, Stage("Build", "failure", log="No space left"))).startswith(
        "the infrastructure"
    )
    assert next_step(failure(pr, broken)).startswith("push a fix")
    assert next_step(failure(world.open_pull(), broken)).startswith("this also fails elsewhere")
    pr.run(stages=[Stage("Build")])
    assert next_step(failure(world.open_pull(), broken)).startswith("this is a known flake, so run again")
    another = Stage("Lint", "failure", log="error: unused name")
    assert next_step(failure(world.open_pull(), broken, another)).startswith("push a fix")
