"""The everyday use of each command."""

import pytest

from bellpull.records.pause import Pause
from tests.support.world import JOB


def test_a_run_is_acknowledged_built_and_answered(world, pr):
    pr.say('/bot run --disable-fail-fast --extra-stage "A, B"')
    url, sha = f"{world.jenkins_url}/job/LLM/job/main/job/L0_MergeRequest_PR/3670/", pr.head[:7]
    assert pr.unread[0].body.startswith(f"[PR_Github #1]({url}) [ run ] triggered by Bot. Commit: `{sha}`\n")
    pr.expect("triggered by Bot")
    assert (pr.state, pr.status.target_url) == ("pending", url)
    sent = world.build.parameters
    assert [sent[f"BOT_{name}"] for name in ("REPO", "PR", "SHA", "BASE_REF")] == [
        "acme/engine",
        "1",
        pr.head,
        "main",
    ]
    assert world.options == {
        "disable_fail_fast": True,
        "extra_stage": "A,B",
        "target_branch": "main",
        "github_pr_api_url": f"{world.github.url}/repos/acme/engine/pulls/1",
    }

    world.jump(41 * 60)
    world.finish("SUCCESS")
    assert pr.unread[0].body.startswith(
        f"[PR_Github #1]({url}) [ run ] completed with state `SUCCESS`. Commit: `{sha}`\n"
        f"[/{JOB} pipeline #3670]({url}) completed with status: 'SUCCESS'\n\n"
        "✅ **Passed** in 41 min.\n"
    )
    pr.expect("Passed")
    assert pr.state == "success"
    assert world.unfinished() == []


@pytest.mark.parametrize(
    ("result", "setting", "state"),
    [
        ("FAILURE", "", "failure"),
        ("UNSTABLE", "", "failure"),
        ("UNSTABLE", "unstable_passes = true", "success"),
        ("NOT_BUILT", "", "error"),
    ],
)
def test_the_status_follows_the_result(world, pr, result, setting, state):
    world.configure(setting)
    pr.run(result=result)
    assert pr.state == state


def test_a_queued_run_is_killed_in_the_queue(world, pr):
    world.jenkins.executors = 0
    command = pr.say("/bot run")
    assert f"({command.html_url})" in pr.unread[0].body
    pr.expect("triggered")
    pr.say("/bot kill", by="sam")
    pr.expect_both("kill", "Successfully killed")
    pr.expect("state `ABORTED`", "Killed by `PR_Github #2`, a `kill` from `sam`")
    assert (world.jenkins.queue, world.jenkins.builds, pr.state) == ([], [], "error")
    assert "/bot run" in pr.status.description


def test_kill_with_nothing_running_says_so_and_keeps_the_status(pr):
    pr.run()
    pr.say("/bot kill")
    pr.expect_both("kill", "Nothing was running")
    assert pr.state == "success"


def test_a_build_that_finished_before_the_kill_keeps_its_result(world, pr):
    pr.start().finish("FAILURE")
    pr.say("/bot kill")
    pr.expect_both("kill", "Nothing was running")
    pr.expect("status: 'FAILURE'")
    assert pr.state == "failure"


@pytest.mark.parametrize(
    ("action", "why"), [("push", "a new commit was pushed"), ("close", "the pull request was closed")]
)
def test_a_push_or_a_close_kills_the_build(world, pr, action, why):
    build, tested = pr.start(), pr.head
    getattr(pr, action)()
    pr.expect("state `ABORTED`", why)
    assert (build.result, world.repo.status(tested).state) == ("ABORTED", "error")


def test_a_close_need_not_kill_and_a_closed_pull_request_starts_nothing(world, pr):
    world.configure("kill_on_close = false")
    build = pr.start()
    pr.close()
    pr.say("/bot run")
    pr.expect("is closed")
    assert world.jenkins.running == [build]


def test_a_partial_run_kills_a_full_one_and_says_so(world, pr):
    pr.start()
    pr.say("/bot run --skip-test")
    pr.expect("#2 [ run ] triggered", "kills the full run PR_Github 1, whose status becomes `error`")
    pr.expect("#1 [ run ] completed with state `ABORTED`")
    world.tick()
    world.finish("SUCCESS")
    pr.expect("`(Partly Tested)`", "the required status is unchanged")
    assert pr.state == "error"


def test_an_abort_in_jenkins_names_who(world, pr):
    pr.start().abort(by="jenkins-admin")
    world.tick()
    pr.expect("state `ABORTED`", "Aborted in Jenkins", "jenkins-admin")
    assert pr.state == "error"


def test_a_cancel_in_jenkins_s_queue_is_an_abort(world, pr):
    world.jenkins.executors = 0
    pr.say("/bot run")
    pr.expect("triggered")
    world.jenkins.cancel(world.jenkins.queue[0])
    world.tick()
    pr.expect("state `ABORTED`", "Cancelled in Jenkins's queue")


def test_skip_keeps_a_hostile_reason_as_text(pr):
    pr.say(
        '/bot skip --comment "@acme/all `x` 🎉 </details>\n/bot run\n<!-- bellpull:1 a b --> '
        + "long " * 50
        + '"'
    )
    pr.expect_both("skip", "Skipped by `dana`: ``@acme/all `x` 🎉 </details> /bot run <!--\u00a0bellpull")
    assert pr.state == "success"
    assert pr.status.description.startswith("Skipped by dana: @acme/all `x` </details>")


def test_a_mistake_is_explained_and_kills_nothing(world, pr):
    build = pr.start()
    pr.say("/bot run --disable-fast-fail")
    pr.expect("There is no flag `--disable-fast-fail`", "```text\n/bot run --disable-fail-fast\n```")
    assert world.jenkins.running == [build]


def test_anyone_gets_help(pr):
    pr.say("/bot", by="visitor")
    pr.expect("### Commands", "--only-multi-gpu-test", "can break the base branch")


def test_comments_on_issues_and_by_unnamed_bots_are_not_commands(world, pr):
    issue = world.repo.open_issue("dana")
    issue.comment("dana", "/bot run")
    pr.say("/bot run", by="renovate[bot]")
    world.wait(70)
    assert (world.jenkins.builds, len(issue.comments)) == ([], 1)


def test_a_paused_bot_refuses_only_run(world, pr):
    build = pr.start()
    world.store.save(Pause(message="Cluster upgrade until noon"))
    pr.say("/bot run")
    pr.expect("#2 [ run ] completed with state `DISABLED`", "Cluster upgrade until noon")
    assert world.jenkins.running == [build]
    pr.say("/bot skip --comment urgent")
    pr.expect_both("skip")
    pr.expect("ABORTED")


def test_enterprise_server_and_a_public_address_for_links(world):
    world.use_config(f"""
        [github]
        api_url = "{world.github.url}/api/v3/"
        [jenkins.main]
        url = "{world.jenkins_url}"
        public_url = "https://ci.example.com/"
        [repos."Acme/Engine"]
        job = "{JOB}"
    """)
    pr = world.open_pull()
    pr.run(result="FAILURE")
    pr.run()
    assert pr.status.target_url == "https://ci.example.com/job/LLM/job/main/job/L0_MergeRequest_PR/3671/"
    assert "POST /api/graphql" in world.github.faults.seen
