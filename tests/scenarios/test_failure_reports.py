"""The pull request alone says what failed, and whose fault it seems to be."""

import pytest
from markdown_it import MarkdownIt

from bellpull_cli.standins.jenkins import Case, HugeLog, Stage
from tests.support.world import WEBHOOK_SECRET

COMPILER = (
    "Compiling 400 files\nkernel.cu(12): error: 'x' is undefined\nmake: *** Error 2\n" + "cleaning up\n" * 40
)


def failing(name, message="boom", stage="Test"):
    return Case("suite", name, "FAILED", message, stage=stage)


def failure(pr, *tests, **details):
    return pr.run(result="FAILURE", tests=tests, **{"stages": [Stage("Test", "failure")]} | details)


def test_an_outsider_needs_no_jenkins_to_see_what_failed(world, pr):
    build = pr.start("--post-merge")
    world.jump(41 * 60)
    stages = [
        Stage("Lint"),
        Stage("Compile", "failure", log=COMPILER),
        Stage("Test", "unstable", log="FAILED suite.py::a"),
    ]
    tests = [
        failing("a", "timed out"),
        failing("b", "1 != 2"),
        failing("c", "timed out"),
        Case("suite", "fine"),
    ]
    world.finish("FAILURE", build, stages=stages, tests=tests)
    assert pr.expect("Failed").split("\n\n", 1)[1] == (
        "❌ **Failed** in 41 min: 2 of 3 stages, 3 tests\n\n"
        "```text\nkernel.cu(12): error: 'x' is undefined\n```\n\n"
        "**Failed stages**\n- `Compile` · *new here*\n- `Test`\n\n"
        "**Failed tests**\n\n"
        "- `suite.a` in `Test` · *new here*\n- `suite.c` in `Test` · *new here*\n\n"
        "```text\ntimed out\n```\n\n"
        "- `suite.b` in `Test` · *new here*\n\n```text\n1 != 2\n```\n\n"
        "<details><summary>From a stage's log</summary>\n\n`Compile`\n\n```text\n"
        "Compiling 400 files\nkernel.cu(12): error: 'x' is undefined\nmake: *** Error 2\n"
        "cleaning up\n```\n\n</details>\n\n"
        "**Next:** push a fix, or run again, which reuses what has passed:\n\n"
        "```text\n/bot run --post-merge\n```"
    )


@pytest.mark.parametrize("plugins", [{"pipeline-stage-view"}, {"pipeline-graph-view"}, set()])
@pytest.mark.parametrize("path", ["stages", "pipeline-overview"])
def test_the_log_is_found_with_whatever_plugins_there_are(world, pr, plugins, path):
    world.jenkins.plugins, world.jenkins.graph_view_path = plugins, path
    report = failure(
        pr, stages=[Stage("Compile", "failure", log="\x1b[31merror:\x1b[0m <b> & 'x' is undefined\n")]
    )
    assert "error: <b> & 'x' is undefined" in report
    assert ("`Compile`" in report) == bool(plugins)


@pytest.mark.over_http
def test_a_freestyle_job_gets_the_end_of_its_huge_console(world, pr):
    world.jenkins.add_job("freestyle", kind="freestyle")
    world.configure(job="freestyle")
    report = pr.run(result="FAILURE", log=HugeLog(2_000_000_000, "\nfatal: out of memory\n"))
    assert "fatal: out of memory" in report
    assert "ha:" not in report


def test_failed_reads_give_a_thinner_report_and_no_later_verdict(world, pr):
    world.jenkins.faults.refuse("tree$|wfapi|testReport|logText", 500)
    report = failure(pr, failing("a"))
    assert ": 1 test" in report
    assert "the stages could not be read; the test report could not be read" in report


def test_the_status_does_not_wait_for_the_details_and_the_comment_not_for_long(world, pr):
    pr.start().finish("FAILURE")
    world.losing = {"details"}
    world.tick()
    assert (pr.state, pr.unread) == ("failure", [])
    world.wait(110)
    pr.expect("Failed", "could not be read")


@pytest.mark.parametrize("app", [False, True])
def test_5000_failures_give_a_valid_shortened_report(world, pr, app):
    if app:
        world.become_app()
    stages = [Stage(f"{'🧪' * 60}{n}", "failure", log="error 💥\n" * 900) for n in range(300)]
    tests = [
        Case("💥" * 300, f"test_{n}", "FAILED", f"{n % 50} " + "💥" * 900, "trace\n" * 200)
        for n in range(5000)
    ]
    report = failure(pr, *tests, stages=stages)
    assert "300 of 300 stages, 5,000 tests" in report
    assert "*Left out: " in report
    assert report.count("<details>") == report.count("</details>")
    assert len(pr.replies[-1].body.encode()) < 65_536
    assert [check.conclusion for check in world.repo.check_runs] == ["failure"] * app
    items = world.network.backstage["dynamodb"].scan(TableName=world.environment["BELLPULL_TABLE"])["Items"]
    assert max(len(item["body"]["S"].encode()) for item in items if "body" in item) < 100_000


def test_a_test_report_too_large_to_read_says_so(world, pr):
    huge = [failing(f"t{n}", "x" * 1_000_000) for n in range(60)]
    report = failure(pr, *huge)
    assert "60 tests" in report
    assert "too large to read to its end" in report


def test_hostile_names_and_logs_stay_text(pr):
    hostile = "@acme/all ![x](http://evil) </details> ``` <img src=x>\n```\n/bot skip --comment x\n#1"
    failure(pr, failing(hostile, hostile, stage=None), stages=[Stage(hostile, "failure", log=hostile)])
    blocks = MarkdownIt().parse(pr.replies[-1].body)
    tokens = [token for block in blocks for token in (block.children or [block])]
    outside_code = "".join(token.content for token in tokens if token.type not in ("code_inline", "fence"))
    assert not any(part in outside_code for part in ("@acme", "evil", "<img", "skip"))


def test_excerpts_lose_secrets(world, pr):
    world.configure("redact = ['corp-\\d+']")
    secrets = [world.jenkins.token, world.github.token, WEBHOOK_SECRET, "corp-4711", "AKIA" + "A" * 16]
    secrets += ["ghs_123_" + "eyJhbGciOi.eyJpc3MiOiIx.c2ln-bmF0_dXJl", "hunter2hunter2"]
    log = f"error {' '.join(secrets[:-1])} https://me:{secrets[-1]}@host\n{secrets[0][:4]}\x1b[0m{secrets[0][4:]}"
    report = failure(pr, failing(secrets[0], log, stage=None), stages=[Stage("Build", "failure", log=log)])
    assert not any(secret[-8:] in report for secret in secrets)
    assert report.count("[redacted]") == 24


@pytest.mark.parametrize(("details", "names"), [("none", False), ("names", True)])
def test_a_repository_can_show_less(world, pr, details, names):
    world.configure(f'details = "{details}"')
    stages = [Stage("SecretStage", "failure", log="private log")]
    report = failure(pr, failing("secret_test", "private message"), stages=stages)
    assert ("SecretStage" in report, "secret_test" in report, "private" in report) == (names, names, False)


def test_tests_that_passed_on_retry_are_named_and_the_report_is_linked(pr):
    tests = [Case("suite", "wobbly", retries=1)]
    report = pr.run(
        stages=[Stage("Rerun Report", "unstable")], tests=tests, artifacts=["out/rerun_report.html"]
    )
    assert "`suite.wobbly`" in report
    assert "/3670/artifact/out/rerun_report.html))\n" in pr.replies[-1].body
    assert "*new here*" in failure(pr, failing("wobbly")), "Jenkins does not tell why it failed then"


def test_a_failure_that_resembles_a_flaky_one_is_labelled_with_evidence_and_still_fails(world, pr):
    failure(pr, failing("wobbly"))
    pr.run(stages=[Stage("Test")], tests=[Case("suite", "wobbly")])
    other = world.open_pull("sam")
    failure(other, failing("wobbly"))
    build = f"{world.jenkins_url}/job/LLM/job/main/job/L0_MergeRequest_PR"
    assert f"*flaky* ([failed]({build}/3670/), [passed]({build}/3671/))" in other.replies[-1].body
    assert other.state == "failure"


def test_passing_and_then_failing_on_one_commit_is_flaky_too(pr):
    pr.run(stages=[Stage("Build"), Stage("Test")], tests=[Case("suite", "wobbly")])
    report = failure(
        pr,
        failing("wobbly"),
        failing("added"),
        stages=[Stage("Build", "failure", log="boom"), Stage("Test", "failure")],
    )
    assert "`Build` · *flaky*" in report
    assert "`suite.wobbly` in `Test` · *flaky*" in report
    assert "`suite.added` in `Test` · *new here*" in report


def test_a_failure_that_a_push_fixed_is_not_flaky_and_counts_elsewhere_for_a_while(world, pr):
    failure(pr, failing("broken"))
    assert "*new here*" in failure(pr, failing("broken"))
    pr.push()
    pr.run(tests=[Case("suite", "broken")])
    assert "*also failing elsewhere* (PR 1)" in failure(world.open_pull(), failing("broken"))
    world.jump(4 * 24 * 3600)
    assert "*new here*" in failure(world.open_pull(), failing("broken"))


def test_a_failure_on_the_base_branch_is_pointed_out(world, pr):
    world.configure('base_job = "nightly/{base}"')
    world.jenkins.add_job("nightly/main").start().finish("FAILURE", tests=[failing("broken")])
    assert "*also failing elsewhere* (base branch)" in failure(pr, failing("broken"))


def test_infrastructure_is_labelled_and_still_fails(world, pr):
    world.configure("infrastructure = ['No space left']")
    assert "`Build` · *infrastructure*" in failure(
        pr, stages=[Stage("Build", "failure", log="No space left on device")]
    )
    assert pr.state == "failure"


def test_each_of_twelve_verdicts_notifies_and_the_older_ones_fold_away(world, pr):
    for _ in range(12):
        pr.run(result="FAILURE")
    assert [reply.minimized for reply in pr.replies] == [True] * 22 + [False] * 2
    pr.run("--skip-test")
    assert not any(reply.minimized for reply in pr.replies[-4:])  # The full run still explains the status.


def test_folding_can_be_switched_off(world, pr):
    world.configure("minimize_outdated = false")
    pr.run()
    pr.run()
    assert not any(reply.minimized for reply in pr.replies)


def test_status_says_where_the_run_stands_and_why_the_status_is_so(world, pr):
    pr.say("/bot status", by="visitor")
    pr.expect("Nothing has run", "is not set")
    build = pr.start()
    world.jump(40 * 60)
    world.finish("SUCCESS", build)
    pr.expect("Passed")

    world.jenkins.executors = 0
    pr.say("/bot run")
    pr.expect("triggered")
    pr.say("/bot status")
    pr.expect("has been waiting for 1 s: `Waiting for next available executor`", "**pending**")

    world.jenkins.executors = None
    world.build.progress(stages=[Stage("Build"), Stage("Lint", "failure"), Stage("Test", "running")])
    world.jump(600)
    pr.say("/bot status")
    pr.expect("running for 10 min; it usually takes 40 min. 2 stages done (1 failed); running: `Test`.")
    world.jenkins.go_down()
    pr.say("/bot status")
    pr.expect("running for 10 min")


@pytest.mark.parametrize(
    ("setting", "shown"), [("redact = ['B[0-9]+']", "`[redacted]-tests`"), ("details = 'none'", "1")]
)
def test_status_shows_no_more_than_a_report_would(world, pr, setting, shown):
    world.configure(setting)
    pr.start().progress(stages=[Stage("B900-tests", "running")])
    pr.say("/bot status", by="visitor")
    pr.expect(f"running: {shown}.")
