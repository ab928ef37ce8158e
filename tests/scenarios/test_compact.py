"""The compact style: a reaction, one comment, two statuses, and a check run only for a failure."""

import pytest

from bellpull.records.pause import Pause
from bellpull_cli.standins.jenkins import Stage
from tests.support.pipelines import finish_all, states, use_pipelines
from tests.support.world import JOB

COMPACT = 'style = "compact"'


@pytest.fixture(autouse=True)
def compact(world):
    world.configure(COMPACT)
    world.become_app()


def reactions(comment):
    return [reaction.content for reaction in comment.reactions]


def test_a_pass_gets_a_reaction_two_statuses_and_one_plain_comment(world, pr):
    world.jenkins.executors = 0
    command = pr.say("/bot run")
    assert (reactions(command), pr.unread) == (["eyes"], [])
    assert pr.status.target_url.endswith("/job/L0_MergeRequest_PR/")
    world.jenkins.executors = None
    world.wait(29)
    world.finish()
    assert pr.expect("Passed") == (
        f"✅ **Passed** in 29 s.\n\nPR_Github #1 · commit `{pr.head[:7]}` · `{JOB}` build #3670"
    )
    assert [status.state for status in pr.repo.statuses(pr.head)] == ["pending", "success"]
    assert (world.repo.check_runs, world.unfinished()) == ([], [])


def test_several_pipelines_get_a_verdict_a_table_and_one_next_step(world, pr):
    use_pipelines(world, COMPACT, lint="", unit="", api="", docs='paths = ["docs/"]')
    pr.say("/bot run --disable-fail-fast")
    finish_all(world, failing=["unit", "api"])
    text = pr.expect("failed", "error: unit broke", "error: api broke")
    assert text.split("\n")[:8] == [
        "❌ **2 of 3 pipelines failed**.",
        "",
        "| Pipeline | Result | Time |",
        "|---|---|---|",
        "| `unit` | ❌ Failed | 1 s |",
        "| `api` | ❌ Failed | 1 s |",
        "| `lint` | ✅ Passed | 1 s |",
        "| `docs` | ➖ Not needed |  |",
    ]
    assert (text.count("**Next:**"), "SUCCESS" in text) == (1, False)
    assert "```text\n/bot run --failed --disable-fail-fast\n```" in text
    assert sorted(check.name for check in world.repo.check_runs) == [
        "ci/jenkins/api (report)",
        "ci/jenkins/unit (report)",
    ]


def test_a_named_run_is_offered_only_its_own_failures(world, pr):
    use_pipelines(world, COMPACT, a1="", a2="", a3="", b="")
    pr.say("/bot run a*")
    finish_all(world, failing=["a1", "a3"])
    pr.expect("2 of 3 pipelines failed", "```text\n/bot run a1 a3\n```")


def test_a_pass_takes_back_the_check_run_of_the_failure(world, pr):
    for result in ("FAILURE", "SUCCESS", "SUCCESS"):
        pr.say("/bot run")
        world.finish(result, stages=[Stage("Test", result.lower())])
        pr.expect("Passed" if result == "SUCCESS" else "Failed")
        assert [check.conclusion for check in world.repo.check_runs] == [result.lower()]


def test_the_button_of_a_failure_runs_that_pipeline_again(world, pr):
    use_pipelines(world, COMPACT, a="", b="")
    pr.say("/bot run")
    finish_all(world, failing=["b"])
    pr.expect("1 of 2 pipelines failed")
    world.repo.press(world.repo.check_runs[0], "dana", "rerun")
    world.wait(1)
    finish_all(world)
    pr.expect("✅ `b`: **Passed**")
    assert (states(pr), len(world.jenkins.builds)) == ({"a": "success", "b": "success"}, 3)


def test_the_other_commands_answer_in_plain_words(world, pr):
    pr.say("/bot run")
    pr.say("/bot kill")
    pr.expect("⏹️ **Stopped.** Killed by `PR_Github #2`")
    pr.expect("⏹️ **Stopped** the builds.")
    pr.say("/bot run --reuse-test")
    world.finish()
    pr.expect("Passed")
    pr.reword()
    pr.say("/bot reuse-pipeline")
    pr.expect("♻️ **Reused** for this commit: the pass of PR_Github 3.", "same tree")
    pr.say("/bot skip --comment @everyone")
    pr.expect("⏭️ **Skipped:** `dana` marked this commit as passed, untested: `@everyone`")
    world.store.save(Pause(message="Moving racks"))
    pr.say("/bot run")
    assert pr.expect("paused") == "🚫 CI is paused: `Moving racks`"
    assert not any("completed with" in reply.body for reply in pr.replies)
    assert world.repo.check_runs == []


def test_a_run_without_a_result_says_why(world, pr):
    world.configure(COMPACT, job="absent")
    pr.say("/bot run --reuse-test")
    pr.expect("⚠️ **No result**", "The job `absent` was not found", "**Next:**", "Nothing is reused")


def test_a_review_gets_the_reaction(world, pr):
    assert reactions(pr.review("dana", "/bot run")) == ["eyes"]


@pytest.mark.parametrize("status", [404, 500])
def test_a_reaction_that_fails_holds_up_nothing(world, pr, status):
    world.github.faults.refuse("/reactions", status)
    pr.say("/bot run")
    world.finish()
    pr.expect("Passed")
    world.wait(120)
    assert (pr.state, world.unfinished()) == ("success", [])
