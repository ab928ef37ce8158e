"""`pause` and `resume` with `--repo` and `--pipeline`."""

import pytest

from bellpull.messages import RepoRef
from bellpull.views.audit import audit_page
from tests.support.organisation import add_repo, serve_everything
from tests.support.pipelines import finish_all, running, states, use_pipelines
from tests.support.world import JOB


@pytest.fixture
def site(operator, world):
    """A second repository, beside acme/engine with its pipelines `gpu` and `docs`."""
    site = world.github.add_repo("acme/site")
    site.grant("dana", "write")
    configure(world)
    operator.sees_the_deployed_file()
    world.wait(60)
    return site


def configure(world, settings="", gpu=""):
    use_pipelines(world, settings, top=f'[repos."acme/site"]\njob = "{JOB}"', gpu=gpu, docs="")


def test_a_repositorys_pause_leaves_the_others_running_and_outlasts_a_rename(operator, world, site):
    said = operator.run("pause", "--repo", "Acme/Engine", "--message", "Migrating")
    assert said == "CI in acme/engine is paused until `bellpull resume --repo acme/engine`: Migrating\n"
    world.open_pull(repo=site).run()
    world.configure(f"id = {world.repo.id}")
    world.repo.rename("acme/motor")
    pr = world.open_pull()
    pr.say("/bot run")
    pr.expect("DISABLED", "Migrating")

    assert "stays paused until `bellpull resume --repo acme/engine`" in operator.run("resume")
    assert operator.json("resume", "--repo", "acme/engine")["was_paused"]
    pr.run()
    audited = [(entry["command"], entry["repo"]) for entry in operator.json("audit")]
    assert audited == [("resume", "acme/engine"), ("pause", "acme/engine")]
    assert operator.json("audit", "--repo", "acme/site") == []
    assert audit_page(world.store, RepoRef(id=site.id, name="acme/site"), []).rows == []


def test_a_paused_pipeline_is_left_out_and_its_running_build_goes_on(operator, world, site):
    pr = world.open_pull()
    pr.start("gpu")
    operator.run("pause", "--pipeline", "GPU", "--message", "No machines")
    pr.say("/bot run gpu")
    pr.expect("DISABLED", "No machines")
    pr.say("/bot run")
    pr.expect("CI is paused for `gpu`, which this run leaves out", "No machines")
    world.tick()
    assert running(world) == ["docs", "gpu"]
    assert len(world.jenkins.builds) == 2
    assert operator.json("audit")[0]["pipelines"] == ["gpu"]


def test_a_paused_pipeline_is_never_green(operator, world, site):
    configure(world, "auto_run = true")
    operator.run("pause", "--repo", "acme/engine", "--pipeline", "gpu", "--message", "No machines")
    pr = world.open_pull()
    world.wait(30)
    assert running(world) == ["docs"]
    finish_all(world)
    assert states(pr) == {"docs": "success", "gpu": "pending"}
    assert "paused" in world.repo.status(pr.head, "ci/jenkins/gpu").description

    operator.run("resume", "--repo", "acme/engine", "--pipeline", "gpu")
    pr.run("gpu")
    assert states(pr) == {"docs": "success", "gpu": "success"}


@pytest.mark.parametrize(("gpu", "built"), [("", []), ('paths = ["cuda/"]', ["docs"])])
def test_a_merge_group_is_built_only_if_it_needs_no_paused_pipeline(operator, world, site, gpu, built):
    configure(world, gpu=gpu)
    operator.run("pause", "--pipeline", "gpu", "--message", "No machines")
    pr = world.open_pull()
    group = pr.enqueue()
    world.tick()
    assert running(world) == built
    assert world.repo.status(group.head, "ci/jenkins/docs").state == ("pending" if built else "error")
    if not built:
        pr.expect("No machines")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--repo", "acme/engin"], "knows no repository acme/engin"),
        (["--pipeline", "gpus"], "has no pipeline gpus"),
        (["--repo", "acme/site", "--pipeline", "gpu"], "acme/site has no pipeline gpu"),
        (["--repo", ""], "need a name"),
    ],
)
def test_a_name_that_would_pause_nothing_or_everything_is_refused(operator, site, options, cause):
    assert cause in operator.run("pause", "--message", "Why", *options, status=1)
    assert operator.json("audit") == []


def test_the_dashboard_does_not_name_another_repositorys_pipeline(operator, world, site):
    operator.run("pause", "--pipeline", "GPU", "--message", "The unreleased board is broken")
    engine = RepoRef(id=world.repo.id, name="acme/engine")
    assert len(audit_page(world.store, engine, ["gpu", "docs"]).rows) == 1
    assert audit_page(world.store, RepoRef(id=site.id, name="acme/site"), ["default"]).rows == []


def test_a_name_is_looked_up_in_the_settings_in_force(operator, world):
    operator.sees_the_deployed_file()
    former, named_only = add_repo(world, "acme/site"), world.config_text
    serve_everything(world)
    world.wait(60)
    world.use_config(named_only)
    pause = ("pause", "--repo", "acme/site", "--message", "Migrating")
    assert "knows no repository acme/site" in operator.run(*pause, status=1)

    former.rename("acme/site-old")
    pr = world.open_pull(repo=add_repo(world, "acme/site"))
    world.use_config(f'{named_only}\n[repos."acme/site"]\njob = "{JOB}"')
    world.wait(60)
    operator.run(*pause)
    pr.say("/bot run")
    pr.expect("Migrating")


def test_a_stack_of_the_first_release_would_ignore_a_partial_pause(operator, site):
    del operator.resources["SettingsTable"]
    refusal = operator.run("pause", "--repo", "acme/site", "--message", "Migrating", status=1)
    assert "can only be paused as a whole" in refusal
