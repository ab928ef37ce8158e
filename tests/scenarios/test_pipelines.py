"""Several pipelines in one repository, with the example configuration."""

from pathlib import Path

import pytest

from bellpull_cli.standins.jenkins import Stage

EXAMPLE = Path(__file__).parents[2] / "docs/examples/three-jobs.toml"
NAMES = ("backend", "frontend", "browsers")
SERVER, BOTH = {"server/app.py": "x\n"}, {"server/app.py": "x\n", "web/app.js": "y\n"}


@pytest.fixture(autouse=True)
def shop(world):
    text = EXAMPLE.read_text().replace("https://jenkins.example.com", world.jenkins_url)
    text = text.replace("acme/shop", "acme/engine").replace("auto_run = true", "")
    world.use_config(f'[github]\napi_url = "{world.github.url}"\n{text}')
    for name in NAMES:
        world.jenkins.add_job(f"shop/{name}")


def running(world):
    return {build.job.name: build for build in world.jenkins.running}


def states(pr):
    return [(status := pr.repo.status(pr.head, f"ci/jenkins/{name}")) and status.state for name in NAMES]


def finish_all(world, **results):
    for name, build in running(world).items():
        build.finish(results.get(name, "SUCCESS"), stages=[Stage(f"{name}-stage")])
    world.tick()


def test_one_command_has_one_number_two_comments_and_a_status_for_each(world):
    pr = world.open_pull(files=BOTH)
    pr.start()
    world.finish("SUCCESS", running(world)["backend"])
    assert (states(pr), pr.unread) == (["success", "pending", "pending"], [])
    finish_all(world, frontend="FAILURE")
    closing = pr.expect("#1 [ run ] completed with state `SUCCESS`", "```text\n/bot run frontend\n```")
    assert closing.split("\n")[1:4] == [
        "/shop/backend pipeline #1 completed with status: 'SUCCESS'",
        "/shop/frontend pipeline #1 completed with status: 'FAILURE'",
        "/shop/browsers pipeline #1 completed with status: 'SUCCESS'",
    ]
    assert states(pr) == ["success", "failure", "success"]

    pr.run("frontend")
    assert (world.options["reuse_stage_list"], states(pr)) == ("frontend-stage", ["success"] * 3)


def test_names_limit_what_is_superseded_and_killed(world):
    pr = world.open_pull(files=BOTH)
    pr.start()
    before = running(world)
    pr.start("Backend")
    pr.say("/bot kill frontend")
    pr.expect_both("kill", "Successfully killed")
    assert [before[name].building for name in NAMES] == [False, False, True]
    finish_all(world)
    pr.expect("#1 [ run ] completed with state `ABORTED`", "browsers pipeline #1", "`frontend`: Killed by")
    pr.expect("#2 [ run ] completed with state `SUCCESS`")
    assert states(pr) == ["success", "error", "success"]


def test_an_untouched_pipeline_passes_and_says_why_unless_it_is_named(world):
    pr = world.open_pull(files={"server/README.md": "x\n"})
    pr.start()
    assert (list(running(world)), states(pr)) == (["browsers"], ["success", "success", "pending"])
    assert "no changed file" in pr.repo.status(pr.head, "ci/jenkins/backend").description
    pr.start("backend")
    assert states(pr) == ["pending", "success", "pending"]


def test_a_renamed_file_counts_under_both_names(world):
    world.repo.advance("main", {"server/shared.txt": "the same text\n"})
    world.open_pull(files={"server/shared.txt": None, "web/shared.txt": "the same text\n"}).start()
    assert running(world).keys() == set(NAMES)


def test_when_the_list_of_files_is_cut_short_everything_runs(world):
    world.open_pull(files={f"assets/{n}": "x\n" for n in range(300)} | SERVER).start()
    assert running(world).keys() == set(NAMES)


def test_a_pipeline_is_only_for_its_branches(world):
    pr = world.open_pull(base="experiment", files=SERVER)
    pr.say("/bot run browsers")
    pr.expect("`browsers` does not apply to the base branch `experiment`")
    pr.say("/bot skip --comment trivial")
    pr.expect_both("skip")
    assert states(pr) == ["success", "success", None]


def test_reuse_pipeline_needs_a_pass_of_each_that_the_change_touches(world):
    pr = world.open_pull(files=SERVER)
    pr.start()
    finish_all(world)
    pr.expect("Passed")
    pr.reword()
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline", "same tree", "Not needed")
    assert states(pr) == ["success"] * 3
    pr.push({"web/app.js": "y\n"})
    pr.say("/bot reuse-pipeline")
    pr.expect("No full run of `frontend`")
    assert states(pr) == [None] * 3


def test_an_optional_pipeline_is_silent_when_untouched_and_stays_out_of_the_merge_queue(world):
    world.configure(
        """
        pipelines.backend.job = "shop/backend"
        pipelines.frontend = { job = "shop/frontend", required = false, paths = ["web/"] }
        pipelines.browsers = { job = "shop/browsers", required = false }""",
        job=None,
    )
    pr = world.open_pull(files=SERVER)
    pr.start()
    assert states(pr) == ["pending", None, "pending"]
    group = pr.enqueue()
    assert [one.job.name for one in world.jenkins.builds if one.parameters["BOT_SHA"] == group.head] == [
        "backend"
    ]
