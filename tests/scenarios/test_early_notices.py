"""A failure is told while the rest runs on: in a comment, in the check run, and by `status`."""

import re

import pytest

from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.multibranch import requests_to_jenkins, use_multibranch

NOTICES = "notify_first_failure = true\n"
BROKEN = Case("tests.test_io", "test_read", "FAILED", "assert 1 == 2", stage="Unit")
STAGES = [Stage("Build"), Stage("Lint", "failure", log="error: unused import"), Stage("GPU", "running")]
READS = "/testReport|/wfapi|/tree"


@pytest.fixture(autouse=True)
def with_notices(world):
    world.configure(NOTICES)


def noticed(world, pr, *fragments):
    """Starts a build in which a test fails, and reads the notice. Returns the build."""
    build = pr.start()
    build.progress(tests=[BROKEN])
    world.wait(35)
    pr.expect("Early notice", *fragments)
    return build


def is_folded(pr):
    return next(reply.minimized for reply in pr.replies if "Early notice" in reply.body)


def two_pipelines(world, settings=NOTICES):
    for name in ("lint", "gpu"):
        world.jenkins.add_job(name)
    world.configure(f'{settings}pipelines.lint.job = "lint"\npipelines.gpu.job = "gpu"', job=None)


def build_of(world, name):
    return next(build for build in world.jenkins.running if build.job.name == name)


def test_a_failed_test_is_told_once_within_a_minute_and_the_verdict_folds_it(world, pr):
    build = pr.start()
    world.wait(300)
    build.progress([Stage("Unit", "running")], tests=[BROKEN])
    world.wait(35)
    notice = pr.expect("Early notice", "still running", "1 test", "test_io.test_read", "assert 1 == 2")
    assert notice.endswith("To stop it:\n\n```text\n/bot kill\n```")
    assert not re.search("completed with|triggered by|retry", notice)
    assert (pr.state, is_folded(pr)) == ("pending", False)

    world.jenkins.faults.seen.clear()
    build.progress(tests=[BROKEN, Case("tests.test_io", "test_write", "FAILED")])
    world.wait(120)
    assert (pr.unread, requests_to_jenkins(world, READS)) == ([], [])
    world.finish("FAILURE")
    pr.expect("completed with status: 'FAILURE'", "test_write")
    assert [reply.minimized for reply in pr.replies] == [False, True, False]
    assert world.unfinished() == []


def test_a_pass_folds_the_notice_and_is_green(world, pr):
    noticed(world, pr)
    world.finish("SUCCESS", tests=[Case("tests.test_io", "test_read")])
    assert "test_read" not in pr.expect("Passed")
    assert (pr.state, is_folded(pr)) == ("success", True)


def test_a_kill_folds_the_notice(world, pr):
    noticed(world, pr)
    pr.say("/bot kill")
    pr.expect_both("kill")
    assert "test_read" not in pr.expect("ABORTED")
    assert is_folded(pr)


def test_an_automatic_run_that_gave_notice_says_how_it_ended(world):
    world.configure(f"{NOTICES}auto_run = true")
    pr = world.open_pull()
    world.wait(60)
    world.build.progress(tests=[BROKEN])
    world.wait(40)
    pr.expect("Early notice")
    world.finish("SUCCESS")
    pr.expect("Passed")
    assert is_folded(pr)


def test_a_merge_group_is_not_offered_a_kill_that_would_miss_it(world, pr):
    pr.enqueue()
    world.build.progress(tests=[BROKEN])
    world.wait(40)
    assert "/bot kill" not in pr.expect("Early notice", "remove the pull request from the merge queue")


def test_a_build_that_publishes_its_tests_as_it_ends_gets_no_notice(world, pr):
    build = pr.start()
    build.progress(result="FAILURE", tests=[BROKEN])
    world.wait(25)
    world.finish("FAILURE")
    world.wait(60)
    pr.expect("completed with status: 'FAILURE'")


@pytest.mark.parametrize("ending", ["kill", "finish"])
def test_a_run_that_ends_while_it_is_being_read_gets_no_notice(world, pr, ending):
    build = pr.start()
    build.progress(tests=[BROKEN])
    world.wait(10)

    def end_meanwhile(call):
        if "/testReport" in call.name:
            world.network.around = lambda call: call.perform()
            pr.pull.comment("dana", "/bot kill") if ending == "kill" else build.finish("FAILURE", STAGES)
            world.mailroom.add_tick()
            world.settle()
        return call.perform()

    world.network.around = end_meanwhile
    world.wait(60)
    if ending == "kill":
        pr.expect_both("kill")
    pr.expect("[ run ] completed", "ABORTED" if ending == "kill" else "`Lint`")
    assert world.unfinished() == []


def test_an_early_result_is_a_signal_and_decides_nothing(world, pr):
    pr.start().progress(STAGES, "FAILURE")
    world.wait(35)
    pr.expect("Early notice", "`Lint`", "unused import")
    assert pr.state == "pending"


def test_a_failed_stage_alone_is_found_only_by_polling_the_stages(world, pr):
    pr.start().progress(STAGES)
    world.wait(200)
    assert (pr.unread, requests_to_jenkins(world, READS)) == ([], [])

    world.configure(f"{NOTICES}stage_poll_seconds = 120")
    other = world.open_pull()
    build = other.start()
    build.progress([Stage("Build", "running")], log="error: only a warning so far")
    world.wait(200)
    build.progress(STAGES)
    assert other.unread == []
    world.wait(80)
    other.expect("Early notice", "1 stage", "`Lint`")
    world.jenkins.faults.seen.clear()
    world.wait(300)
    assert requests_to_jenkins(world, READS) == []


def test_polling_the_stages_finds_a_child_s_failed_test(world, pr):
    world.jenkins.add_job("gpu")
    world.configure(f"{NOTICES}stage_poll_seconds = 60\nchild_jobs = ['gpu']")
    child = world.jenkins.root.items["gpu"].start(upstream=pr.start())
    child.progress([Stage("Unit", "running")], tests=[BROKEN])
    world.wait(95)
    pr.expect("Early notice", "test_read")


def test_nothing_is_read_or_written_if_nobody_would_be_told(world, pr):
    world.configure("stage_poll_seconds = 60")
    build = pr.start()
    world.wait(60)
    build.progress(STAGES, "FAILURE", tests=[BROKEN])
    version = world.unfinished()[0].version
    world.wait(200)
    assert (requests_to_jenkins(world, READS), world.unfinished()[0].version) == ([], version)


def test_a_signal_with_nothing_behind_it_is_read_three_times_and_then_costs_nothing(world, pr):
    pr.start().progress([Stage("GPU", "running")], "UNSTABLE", tests=[Case("suite", "test_that_passes")])
    world.wait(200)
    version = world.unfinished()[0].version
    world.wait(200)
    assert (len(requests_to_jenkins(world, "/testReport")), world.unfinished()[0].version) == (3, version)


@pytest.mark.parametrize("fault", ["lost message", "unread tests"])
def test_a_read_that_goes_wrong_is_made_good(world, pr, fault):
    pr.start().progress(tests=[BROKEN])
    if fault == "lost message":
        world.losing = {"details"}
    world.jenkins.faults.refuse("/testReport")
    world.wait(40)
    world.losing = set()
    world.jenkins.faults.clear()
    assert pr.unread == []
    world.wait(60)
    pr.expect("Early notice", "test_read")


def test_the_early_report_neither_stands_in_for_the_final_one_nor_offers_reuse(world, pr):
    build = noticed(world, pr)
    world.losing = {"details"}
    build.finish("FAILURE", STAGES)
    world.wait(120)
    assert "test_read" not in pr.expect("Failed", "could not be read")
    pr.say(f"/bot run --reuse-test {build.number}")
    assert "triggered" not in pr.expect(str(build.number))


@pytest.mark.parametrize(("message", "may_follow"), [("No space left", True), ("error: unused", False)])
def test_the_notice_says_whether_a_retry_may_follow(world, pr, message, may_follow):
    world.configure(f"{NOTICES}infrastructure = ['No space']\ninfrastructure_retries = 1")
    pr.start().progress([Stage("Lint", "failure", log=message), Stage("GPU", "running")], "FAILURE")
    world.wait(35)
    assert ("retry may follow" in pr.expect("Early notice")) == may_follow


@pytest.mark.parametrize(
    ("setting", "hidden"),
    [("details = 'none'", "test_read"), ("details = 'names'", "assert"), ("redact = ['_read']", "_read")],
)
def test_the_notice_and_status_show_no_more_than_a_report_would(world, pr, setting, hidden):
    world.configure(NOTICES + setting)
    noticed(world, pr, "1 test")
    pr.say("/bot status", by="visitor")
    pr.expect("Failed tests: ")
    assert not any(hidden in reply.body for reply in pr.replies)


def test_a_notice_with_no_response_holds_up_nothing_and_is_folded_once_found(world, pr):
    pr.start().progress(tests=[BROKEN])
    world.github.faults.delay("POST .*/comments")
    world.wait(35)
    world.finish("FAILURE")
    pr.expect("completed with status: 'FAILURE'")
    world.github.faults.land()
    world.wait(90)
    pr.expect("Early notice")
    assert (is_folded(pr), world.unfinished()) == (True, [])


def test_a_notice_that_never_arrived_is_not_sent_after_the_verdict(world, pr):
    pr.start().progress(tests=[BROKEN])
    world.github.faults.delay("POST .*/comments")
    world.wait(35)
    world.finish("FAILURE")
    pr.expect("completed with status: 'FAILURE'")
    world.wait(90)
    assert world.unfinished() == []


def test_a_notice_is_left_out_when_writes_run_short(world, pr):
    build = pr.start()
    world.limit_writes(per_hour=5)
    build.progress(tests=[BROKEN])
    world.wait(90)
    assert pr.unread == []
    world.finish("FAILURE")
    pr.expect("completed with status: 'FAILURE'")
    assert world.unfinished() == []


def test_one_listing_carries_the_signals_of_many_multibranch_builds(world):
    project = use_multibranch(world, NOTICES)
    pulls = [world.open_pull() for _ in range(5)]
    builds = []
    for pr in pulls:
        project.notice(pr.pull)
        builds.append(pr.start())
    world.wait(20)
    world.jenkins.faults.seen.clear()
    world.tick()
    assert len(world.jenkins.faults.seen) == 1
    builds[0].progress(tests=[BROKEN])
    builds[1].progress(STAGES, "FAILURE")
    world.wait(35)
    pulls[0].expect("Early notice", "test_read")
    pulls[1].expect("Early notice", "`Lint`")


def test_a_pipeline_that_fails_is_told_while_another_runs(world, pr):
    two_pipelines(world)
    pr.start()
    world.finish("FAILURE", build_of(world, "lint"), stages=STAGES[:2])
    world.wait(30)
    assert "completed with" not in pr.expect("Early notice", "`lint`: **Failed**", "unused import")
    build_of(world, "gpu").progress(tests=[BROKEN])
    world.wait(60)
    world.finish("FAILURE", build_of(world, "gpu"))
    pr.expect("completed with state")
    assert is_folded(pr)


def test_pipelines_that_end_close_together_get_no_notice(world, pr):
    two_pipelines(world)
    pr.start()
    world.finish("FAILURE", build_of(world, "lint"))
    world.finish("SUCCESS", build_of(world, "gpu"))
    world.wait(60)
    pr.expect("completed with state")


@pytest.mark.parametrize("verb", ["run", "skip"])
def test_a_failure_that_was_overtaken_says_so_and_asks_for_nothing(world, pr, verb):
    two_pipelines(world, settings="")
    pr.start()
    world.finish("FAILURE", build_of(world, "lint"), stages=STAGES[:2])
    if verb == "run":
        pr.run("lint")
        world.finish("SUCCESS", build_of(world, "gpu"))
    else:
        pr.say("/bot skip --comment 'a known problem'")
        world.tick()
        pr.expect_both("skip")
    closing = pr.expect("#1 [ run ] completed", f"`lint`: **Overtaken** by PR_Github #2, a newer `{verb}`")
    assert not re.search("❌|Next|/bot run", closing)
    assert pr.repo.status(pr.head, "ci/jenkins/lint").state == "success"


def test_a_partial_run_overtakes_no_failure(world, pr):
    two_pipelines(world, settings="")
    pr.start()
    world.finish("FAILURE", build_of(world, "lint"))
    pr.run("lint --skip-test")
    world.finish("SUCCESS", build_of(world, "gpu"))
    pr.expect("#1 [ run ] completed", "❌ `lint`: **Failed**", "/bot run lint")


def test_the_check_run_names_the_failures_in_one_write_even_without_notices(world, pr):
    world.configure()
    world.become_app()
    build = pr.start()
    for count in (1, 2, 3):
        build.progress(tests=[BROKEN] * count)
        world.wait(70)
    (check,) = world.repo.check_runs
    assert (check.status, "test_read" in check.summary) == ("in_progress", True)
    assert sum(line.startswith("PATCH") for line in world.github.faults.seen) == 1
    world.finish("SUCCESS")
    pr.expect("Passed")
    assert (check.conclusion, "test_read" in check.summary) == ("success", False)


def test_an_update_that_lands_late_does_not_undo_the_completion(world, pr):
    world.configure()
    world.become_app()
    pr.start().progress(tests=[BROKEN])
    world.github.faults.delay("PATCH .*/check-runs")
    world.wait(35)
    world.finish("FAILURE")
    pr.expect("Failed")
    world.wait(30)
    world.github.faults.land()
    world.wait(60)
    (check,) = world.repo.check_runs
    assert (check.status, check.title, world.unfinished()) == ("completed", "PR_Github #1: Failed", [])


def test_status_names_what_has_failed_so_far_without_notices(world, pr):
    world.configure()
    tests = [Case("suite", f"test_{number}", "FAILED") for number in range(12)]
    pr.start().progress(STAGES, tests=tests)
    pr.say("/bot status")
    pr.expect("Failed stages: `Lint`. Failed tests: `suite.test_0`, ", "`suite.test_9`, 2 more.")


def test_a_pipeline_that_jenkins_aborts_is_told(world, pr):
    two_pipelines(world)
    pr.start()
    world.finish("ABORTED", build_of(world, "lint"), stages=[Stage("Hang", "aborted", log="waiting")])
    world.wait(40)
    pr.expect("Early notice", "`lint`: Aborted in Jenkins", "`Hang`")


def test_an_unstable_stage_that_would_pass_does_not_use_up_the_notice(world, pr):
    world.configure(f"{NOTICES}unstable_passes = true\nstage_poll_seconds = 60")
    build = pr.start()
    build.progress([Stage("Docs", "unstable", log="warning: x"), Stage("GPU", "running")], "UNSTABLE")
    world.wait(100)
    pr.expect_silence()
    build.progress(STAGES)
    world.wait(100)
    pr.expect("Early notice", "unused import")


def test_the_check_run_names_a_retry_s_first_failure_too(world, pr):
    world.configure("infrastructure = ['No space left']\ninfrastructure_retries = 1")
    world.become_app()
    pr.start().progress([Stage("Build", "failure", log="No space left")], "FAILURE")
    world.wait(40)
    world.finish("FAILURE")
    world.tick()
    world.build.progress(tests=[BROKEN])
    world.wait(40)
    assert "test_read" in world.repo.check_runs[-1].summary
