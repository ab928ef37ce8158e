"""The example configurations drive jobs that were written without Bellpull."""

import json

import pytest

from bellpull_cli.standins.jenkins import Stage
from tests.support.examples import use_example


@pytest.fixture
def trt(world):
    """A pull request in the repository of tensorrt-llm.toml."""
    use_example(world, "tensorrt-llm.toml")
    names = ["TriggerPhrase", "MergeRequestLastCommit", "SourceRepoHttpUrl", "TargetBranch"]
    world.jenkins.add_job("LLM/main/L0_MergeRequest_PR", ["BOT_RUN_ID", *(f"gitlab{name}" for name in names)])
    world.children = [world.jenkins.add_job(f"LLM/main/L0_Test-{cpu}") for cpu in ("x86_64", "SBSA")]
    repo = world.github.add_repo("NVIDIA/TensorRT-LLM")
    for login in ("dana", "release-manager"):
        repo.grant(login, "write")
    return world.open_pull(repo=repo)


def phrase(build):
    return json.loads(build.parameters["gitlabTriggerPhrase"])


def test_tensorrt_llm_gets_its_own_names_and_types(world, trt):
    trt.label("ci: post-merge")
    closing = trt.run('--disable-fail-fast --extra-stage "A10-1, H100-[Post-Merge]" --disable-reuse-test')
    assert "PR_Github #72000 " in closing
    assert trt.repo.status(trt.head, "blossom-ci").state == "success"
    sent = world.build.parameters
    assert (sent["gitlabMergeRequestLastCommit"], sent["gitlabTargetBranch"]) == (trt.head, "main")
    assert sent["gitlabSourceRepoHttpUrl"].endswith("/NVIDIA/TensorRT-LLM.git")
    options = phrase(world.build)
    assert options.pop("disable_fail_fast") is True
    assert options.pop("reuse_test") is False
    assert options == {
        "extra_stage": "A10-1,H100-[Post-Merge]",
        "target_branch": "main",
        "github_pr_api_url": f"{world.github.url}/repos/NVIDIA/TensorRT-LLM/pulls/1",
    }


def test_tensorrt_llm_reports_and_reuses_the_stages_of_child_jobs(world, trt):
    top = trt.start()
    x86, sbsa = (job.start(upstream=top) for job in world.children)
    x86.finish("FAILURE", stages=[Stage("A10-1"), Stage("H100-1", "failure")])
    sbsa.finish(stages=[Stage("GH200-1")])
    world.finish("FAILURE", top, stages=[Stage("Test", "failure")])
    trt.expect("status: 'FAILURE'", "H100-1", "run again, which reuses what has passed")
    options = phrase(trt.start())
    assert options["reuse_build"] == str(top.number)
    assert sorted(options["reuse_stage_list"].split(",")) == ["A10-1", "GH200-1"]


def test_tensorrt_llm_keeps_high_priority_for_a_few(trt):
    trt.say("/bot run --high-priority")
    trt.expect("`dana` may not use `--high-priority`")
    assert phrase(trt.start("--high-priority", by="release-manager"))["high_priority"] is True


@pytest.mark.parametrize(
    ("flag", "label"),
    [("add-multi-gpu-test", "multi-gpu"), ("only-multi-gpu-test", "multi-gpu"), ("post-merge", "post-merge")],
)
def test_tensorrt_llm_needs_a_label_for_scarce_gpus(trt, flag, label):
    trt.say(f"/bot run --{flag}")
    trt.expect(f"`--{flag}` needs the label `ci: {label}`")
    trt.label(f"ci: {label}")
    assert phrase(trt.start(f"--{flag}"))[flag.replace("-", "_")] is True


@pytest.mark.parametrize("flags", ['--extra-stage "*Post-Merge*"', "--stage-list A10-1, H100-[post-merge]"])
def test_tensorrt_llm_needs_the_label_for_post_merge_stages_too(trt, flags):
    trt.start("--disable-cbts --extra-stage A10-1")
    trt.say(f"/bot run {flags}")
    trt.expect("with a value that may match `*Post-Merge*` needs the label `ci: post-merge`")


def test_a_ghprb_job_gets_the_plugin_s_parameters(world):
    use_example(world, "ghprb.toml")
    pr = world.open_pull(title="Tune the engine")
    expected = {
        "sha1": pr.head,
        "ghprbActualCommit": pr.head,
        "ghprbGhRepository": "acme/engine",
        "ghprbPullId": "1",
        "ghprbPullLink": pr.html_url,
        "ghprbPullTitle": "Tune the engine",
        "ghprbPullAuthorLogin": "dana",
        "ghprbTriggerAuthorLogin": "sam",
        "ghprbSourceBranch": pr.head_ref,
        "ghprbTargetBranch": "main",
        "ghprbCommentBody": "/bot run",
    }
    declared = ["BOT_RUN_ID", "ghprbAuthorRepoGitUrl", *expected]
    world.jenkins.add_job("engine-pull-requests", declared, kind="freestyle")
    pr.run(by="sam")
    assert expected.items() <= world.build.parameters.items()
    assert world.build.parameters["ghprbAuthorRepoGitUrl"].endswith("/acme/engine.git")
    assert pr.repo.status(pr.head, "default").state == "success"
    pr.say("/bot run --skip-test")
    pr.expect("no flag `--skip-test`")
