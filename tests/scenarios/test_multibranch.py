"""A multibranch project: finding the job, the commit that Jenkins picks, and flags."""

import pytest

from bellpull.config import ConfigError
from bellpull_cli.standins.jenkins import Stage
from bellpull_cli.standins.jenkins.jobs import BOT_PARAMETERS
from tests.support.multibranch import (
    PROJECT,
    RETRY,
    TRIGGER,
    discovered,
    push_without_a_webhook,
    requests_to_jenkins,
    use_multibranch,
)

# Finding the job


def test_a_job_with_no_parameters_is_run_and_reported(world, pr):
    discovered(world, pr)
    text = pr.run(result="FAILURE", stages=[Stage("Lint", "failure", log="error: unused name")])
    assert f"/{PROJECT}/PR-1 pipeline #1" in text
    assert "error: unused name" in text
    assert (pr.state, world.build.parameters) == ("failure", {})
    pr.run()
    assert (pr.state, world.unfinished()) == ("success", [])


def test_a_job_with_parameters_of_its_own_gets_their_defaults(world, pr):
    project = discovered(world, pr)
    project.defaults = {"SUITE": "all"}
    pr.run()
    pr.run()
    assert [build.parameters for build in world.jenkins.builds] == [{}, {"SUITE": "all"}]


def test_a_run_waits_for_jenkins_to_notice_the_pull_request(world, pr):
    project = use_multibranch(world)
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    assert "Jenkins has no job that can build it yet" in pr.status.description
    project.notice(pr.pull)
    world.tick()
    world.finish()
    pr.expect("Passed")
    assert project.scans == 0


def test_one_scan_finds_the_jobs_of_all_the_runs_that_wait(world, pr):
    project = use_multibranch(world)
    other = world.open_pull("sam")
    for conversation in (pr, other):
        conversation.say("/bot run")
        conversation.expect("triggered by Bot")
    world.wait(60)
    assert (project.scans, [build.job.name for build in world.jenkins.running]) == (1, ["PR-1", "PR-2"])


def test_a_job_that_no_scan_finds_ends_the_run_with_the_reason(world, pr):
    project = use_multibranch(world)
    project.disabled = True
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    world.wait(17 * 60)
    pr.expect("state `FAILURE`", f"no job `{PROJECT}/PR-1` that can be built")
    assert (pr.state, len(requests_to_jenkins(world, "POST .*/ci/build"))) == ("error", 1)


@pytest.mark.parametrize("strategy", ["head", "merge"])
def test_the_configured_checkout_strategy_picks_the_job(world, pr, strategy):
    discovered(world, pr, f'checkout_strategy = "{strategy}"', strategies=("head", "merge"))
    pr.run()
    assert (world.build.job.name, pr.state) == (f"PR-1-{strategy}", "success")


@pytest.mark.parametrize(
    ("setting", "strategies", "found"),
    [("", ("head", "merge"), "PR-1-head"), ('checkout_strategy = "merge"', ("merge",), "PR-1")],
)
def test_a_job_under_another_name_is_pointed_out_at_once(world, pr, setting, strategies, found):
    discovered(world, pr, setting, strategies=strategies)
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    pr.expect(f"but it has `{found}`", "`checkout_strategy`")


def test_a_merge_group_uses_its_branchs_job(world, pr):
    use_multibranch(world)
    group = pr.enqueue()
    world.wait(60)
    assert world.build.job.name.startswith("gh-readonly-queue%2Fmain%2Fpr-1-")
    world.finish()
    assert world.repo.status(group.head).state == "success"


def test_without_the_kind_the_refusal_names_that_key(world, pr):
    use_multibranch(world)
    world.configure(job=PROJECT)
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    pr.expect('`kind = "multibranch"`')


def test_a_plain_job_is_not_taken_for_a_project(world, pr):
    world.configure('kind = "multibranch"')
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    pr.expect("is not a job of a multibranch project")
    assert world.jenkins.builds == []


def test_the_job_of_one_pull_request_is_not_a_project(world):
    with pytest.raises(ConfigError, match="Name the multibranch project"):
        world.configure('kind = "multibranch"', job=f"{PROJECT}/PR-12")


# The commit that Jenkins picks


def test_a_build_of_another_commit_is_stopped_as_soon_as_that_shows(world, pr):
    project = discovered(world, pr)
    project.revision_takes, asked = 3, pr.head
    world.jenkins.faults.before(TRIGGER, lambda: push_without_a_webhook(world, pr))
    build = pr.start()
    assert build.building
    world.tick()
    pr.expect("state `FAILURE`", f"it names `{pr.head[:7]}`")
    assert (build.result, world.repo.status(asked).state, pr.state) == ("ABORTED", "error", None)


def test_a_pass_of_another_commit_is_not_green(world, pr):
    discovered(world, pr)
    asked = pr.head
    world.jenkins.faults.before(TRIGGER, lambda: push_without_a_webhook(world, pr))
    world.jenkins.on_start = lambda build: build.finish()
    pr.start()
    pr.expect("does not name this commit")
    assert (world.repo.status(asked).state, pr.state) == ("error", None)


def test_a_build_that_fails_before_jenkins_has_found_the_head_is_a_plain_failure(world, pr):
    project = discovered(world, pr)
    project.lookup_fails = True
    pr.start()
    pr.expect("**Failed**", "Could not determine exact tip revision")
    assert pr.state == "failure"


def test_a_push_cancels_a_queued_build_even_where_running_ones_may_finish(world, pr):
    discovered(world, pr, "kill_on_push = false")
    running = pr.start()
    pr.push()
    assert running.building
    world.finish()
    pr.expect("Passed")
    world.jenkins.executors = 0
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    pr.push()
    pr.expect("a new commit was pushed")
    assert world.jenkins.queue == []


def test_a_merge_with_a_base_that_has_since_moved_on_counts(world, pr):
    discovered(world, pr, strategies=("merge",))
    pr.start()
    world.repo.advance("main")
    world.finish()
    pr.expect("Passed")
    assert pr.state == "success"


def test_a_merge_with_another_base_is_never_green(world, pr):
    discovered(world, pr, strategies=("merge",))
    world.repo.branches["release"] = world.repo.branches["main"]
    release = world.repo.advance("release")
    world.jenkins.executors = 0
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    world.webhooks = "hold"
    pr.pull.retarget("release")
    world.jenkins.executors = None
    world.jenkins.settle()
    pr.pull.retarget("main")
    world.finish()
    pr.expect(f"merged this commit with `{release[:7]}`")
    assert pr.state == "error"


def test_a_merge_waits_while_github_cannot_confirm_its_base(world, pr):
    discovered(world, pr, strategies=("merge",))
    pr.start()
    world.github.faults.refuse("GET /repos/[^/]*/[^/]*(/compare/.*)?$")
    world.finish()
    assert pr.state == "pending"
    world.github.faults.clear()
    world.wait(60)
    pr.expect("Passed")
    assert pr.state == "success"


def test_a_failure_is_not_retried_once_the_head_has_moved(world, pr):
    discovered(world, pr, f"{RETRY}\nkill_on_push = false")
    tested = pr.head
    pr.start()
    pr.push()
    world.finish("FAILURE", log="agent lost")
    world.wait(60)
    pr.expect("Failed")
    assert (len(world.jenkins.builds), world.repo.status(tested).state) == (1, "failure")
    assert world.unfinished() == []


def test_a_job_that_fails_to_answer_holds_up_no_other(world, pr):
    project = discovered(world, pr)
    broken, waiting = world.open_pull("sam"), world.open_pull("dana")
    project.scan()
    build, broken_build = pr.start(), broken.start()
    world.jenkins.faults.refuse("GET .*/PR-[23]/", 500)
    waiting.say("/bot run")
    waiting.expect("triggered by Bot")
    build.finish()
    world.wait(60)
    assert [each.state for each in (pr, broken, waiting)] == ["success", "pending", "pending"]
    assert "not answering" in waiting.status.description
    world.jenkins.faults.clear()
    broken_build.finish()
    world.wait(30)
    pr.expect("Passed")
    broken.expect("Passed")
    assert (broken.state, [build.job.name for build in world.jenkins.running]) == ("success", ["PR-3"])


# Flags and parameters


def test_a_flag_is_refused_before_the_first_build_and_reaches_the_next(world, pr):
    discovered(world, pr, declares_parameters=True)
    pr.say("/bot run --disable-fail-fast")
    pr.expect("Jenkins would drop `--disable-fail-fast`", "`BOT_OPTIONS`", "Run without flags first")
    assert (pr.state, world.jenkins.builds) == (None, [])
    pr.run(result="FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])
    pr.run("--disable-fail-fast")
    assert (world.options["disable_fail_fast"], world.options["reuse_stage_list"]) == (True, "Build")


def test_a_refused_flag_kills_nothing(world, pr):
    discovered(world, pr)
    build = pr.start()
    pr.say("/bot run --post-merge")
    pr.expect("Jenkins would drop `--post-merge`")
    assert (build.building, pr.state) == (True, "pending")


def test_flags_that_bellpull_handles_itself_need_no_parameters(world, pr):
    discovered(world, pr)
    pr.run(f"--disable-reuse-test --commit {pr.head}")
    assert pr.state == "success"


def test_a_flag_is_not_dropped_if_jenkins_was_down_when_it_was_given(world, pr):
    discovered(world, pr)
    world.jenkins.go_down()
    pr.say("/bot run --post-merge")
    pr.expect("triggered by Bot")
    world.jenkins.come_up()
    world.wait(30)
    pr.expect("state `FAILURE`", "does not declare the parameters `BOT_RUN_ID, BOT_OPTIONS`")
    assert world.jenkins.builds == []


@pytest.mark.parametrize("left", [["OTHER"], ["BOT_RUN_ID"]])
def test_a_build_whose_flags_jenkins_dropped_at_the_last_moment_is_stopped(world, pr, left):
    project = discovered(world, pr, declares_parameters=True)
    pr.run()
    world.jenkins.faults.before(TRIGGER, lambda: setattr(project.items["PR-1"], "parameters", left))
    build = pr.start("--post-merge")
    world.tick()
    pr.expect("lost its parameters just as it was triggered")
    assert (build.result, pr.state) == ("ABORTED", "error")


def test_the_trigger_follows_a_job_that_gains_parameters_at_the_last_moment(world, pr):
    job = discovered(world, pr).items["PR-1"]
    world.jenkins.faults.before(TRIGGER, lambda: setattr(job, "parameters", list(BOT_PARAMETERS)))
    pr.run()
    assert (world.build.parameters["BOT_SHA"], pr.state) == (pr.head, "success")


def test_a_failed_read_after_a_refused_trigger_is_waited_out(world, pr):
    job = discovered(world, pr).items["PR-1"]

    def change_and_fail():
        job.parameters = list(BOT_PARAMETERS)
        world.jenkins.faults.refuse("GET .*/PR-1/api/json", 500, times=1)

    world.jenkins.faults.before(TRIGGER, change_and_fail)
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    world.wait(180)
    assert (pr.state, len(world.jenkins.running)) == ("pending", 1)


def test_a_parameter_that_the_pipeline_sets_is_never_left_out(world, pr):
    discovered(world, pr, 'parameters = { SUITE = "gpu" }')
    pr.say("/bot run")
    pr.expect("triggered by Bot")
    pr.expect("does not declare the parameters `BOT_RUN_ID, SUITE`")
    assert (world.jenkins.builds, pr.state) == ([], "error")


def test_no_reuse_is_claimed_that_the_job_could_not_be_told(world, pr):
    discovered(world, pr)
    pr.run(result="FAILURE", stages=[Stage("Build"), Stage("Test", "failure")])
    assert "reuse" not in pr.run()


def test_a_flag_for_a_jenkinsfile_without_parameters_is_told_to_declare_them(world, pr):
    discovered(world, pr)
    pr.run()
    pr.say("/bot run --post-merge")
    pr.expect("Jenkins would drop `--post-merge`", "Declare them there")
