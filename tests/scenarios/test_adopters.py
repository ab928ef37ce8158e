"""A day in each of three projects that have moved to Bellpull, with the manual's example configurations."""

from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.examples import use_example
from tests.support.pipelines import finish_all, running, states

EVERY_PUSH = ["api", "docs", "make-check", "make-check-arm64", "signed-off", "submodules", "windows"]


def move_in(world, example, name):
    use_example(world, example)
    repo = world.github.add_repo(name)
    repo.grant("dana", "write")
    world.become_app()
    return repo, world.config.repos[name]


def test_a_day_with_many_jobs(world):
    repo, settings = move_in(world, "many-jobs.toml", "acme/storage")
    for pipeline in settings.pipelines.values():
        world.jenkins.add_job(pipeline.job)

    def jobs():
        return [name.removeprefix("storage-") for name in running(world)]

    def finish(pr, *failing):
        failing_jobs = [f"storage-{name}" for name in failing]
        finish_all(world, failing_jobs, revision="9" * 40, merged_head=pr.head)

    pr = world.open_pull(repo=repo)
    world.wait(30)
    assert jobs() == EVERY_PUSH
    finish(pr, "make-check", "windows")
    pr.expect("❌ **2 of 7 pipelines failed**", "error: storage-windows broke", "/bot run --failed")

    pr.say("jenkins retest this please")
    assert jobs() == ["make-check", "windows"]
    finish(pr, "make-check", "windows")
    pr.expect("❌ **2 of 2 pipelines failed**")
    pr.say("That looks like the mirror again.\n\nJenkins  test make check")
    assert jobs() == ["make-check"]
    finish(pr)
    pr.expect("✅ `make-check`: **Passed**")
    assert [name for name, state in states(pr).items() if state != "success"] == ["windows"]
    pr.say('/bot skip windows --comment "The only Windows host is down"')
    pr.expect("`dana` marked `windows` as passed")
    assert set(states(pr).values()) == {"success"}

    pr.label("dashboard")
    pr.say("jenkins test volume-*")
    world.wait(30)
    assert (len(jobs()), jobs()[0]) == (3, "dashboard")
    pr.say("/bot status")
    pr.expect("| Pipeline | Status on", "number 1 in line", "| `windows` | ✅ **success**: `Skipped by dana")
    finish(pr)
    world.tick()
    finish(pr)
    pr.expect("✅ **3 pipelines passed.**")

    backport = world.open_pull(repo=repo, base="stable/9")
    world.wait(30)
    assert "make-check-stable" in jobs()
    assert "make-check" not in jobs()
    finish(backport)
    assert (states(backport)["make check"], len(states(backport))) == ("success", 7)


def test_a_day_with_five_multibranch_projects(world):
    repo, settings = move_in(world, "multibranch-projects.toml", "acme/compiler")
    projects = [world.jenkins.add_multibranch(one.job, repo) for one in settings.pipelines.values()]
    pr = world.open_pull(repo=repo)
    for project in projects:
        project.notice(pr.pull)
    world.wait(30)
    builds = {build.job.parent.name: build for build in world.jenkins.running}
    assert len(builds) == 5
    builds["compiler-gpu"].finish("FAILURE", tests=[Case("ops", "conv", "FAILED", "CUDA error: no device")])
    finish_all(world)
    pr.expect("❌ **1 of 5 pipelines failed**", "CUDA error: no device", "@compiler-bot run gpu")

    pr.say("@compiler-bot rerun")
    world.tick()
    assert [build.job.parent.name for build in world.jenkins.running] == ["compiler-gpu"]
    finish_all(world)
    pr.expect("✅ `gpu`: **Passed**")
    assert states(pr) == {f"{name}/pr-head": "success" for name in settings.pipelines}


def test_a_day_with_generated_children_on_several_platforms(world):
    repo, _ = move_in(world, "platforms.toml", "acme/runtime")
    world.jenkins.add_job("PullRequest", ["BOT_RUN_ID", "COMMIT", "LEVELS", "PLATFORMS", "VERSIONS"])
    pr = world.open_pull(repo=repo)
    pr.say("Jenkins test sanity xlinux jdk17")
    pr.say("jenkins test Sanity WIN,plinux JDK17")
    first, second = world.jenkins.running
    assert [first.parameters[name] for name in ("LEVELS", "PLATFORMS", "VERSIONS")] == [
        "sanity",
        "xlinux",
        "jdk17",
    ]
    assert second.parameters["PLATFORMS"] == "win,plinux"
    pr.say("Jenkins test sanity zlinx jdk17")
    pr.expect("`--platform` takes `xlinux, plinux, win`, not `zlinx`")

    child = world.jenkins.add_job("Test_jdk17_sanity_xlinux").start(upstream=first)
    child.finish("FAILURE", tests=[Case("jit", "inlines", "FAILED", "Segmentation error")])
    world.finish("FAILURE", first, stages=[Stage("Test", "failure")])
    pr.expect("❌ **Failed**", "jit.inlines", "Segmentation error", '--platform "xlinux"')
    world.finish("SUCCESS", second)
    pr.expect("✅ **Passed**", "partial run")
    assert (pr.state, [reply.minimized for reply in pr.replies]) == (None, [False] * 3)

    pr.say("Jenkins test all")
    world.finish()
    pr.expect("✅ **Passed**")
    assert pr.state == "success"
