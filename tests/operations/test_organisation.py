"""The operator's commands on a stack with many repositories."""

from tests.operations.terminal import bellpull
from tests.support.organisation import add_repo, serve_everything


def test_doctor_says_once_what_39_repositories_have_in_common(operator, world):
    repos = [add_repo(world, f"acme/r{number}") for number in range(37)]
    world.github.add_repo("acme/no-job")
    for repo in repos[2:]:
        repo.protect("main", ["ci/jenkins"])
    serve_everything(world)
    operator.sees_the_deployed_file()

    lines = operator.run("doctor", status=1).splitlines()
    assert len(lines) < 60
    assert {"39 repositories", "39 jobs"} <= set(lines)
    assert any("access (all 39)" in line for line in lines)
    assert "acme/engine, acme/r0, acme/r1, acme/no-job" in map(str.strip, lines)
    assert "engine/pull-requests on main, no-job/pull-requests on main" in map(str.strip, lines)
    subjects = {finding["subject"] for finding in operator.json("doctor", status=1)["findings"]}
    assert {"Repository acme/r36", "Job r36/pull-requests on main"} <= subjects
    assert "Repository acme/r5" in operator.run("doctor", "--repo", "acme/r5").splitlines()


def test_the_commands_know_a_wildcards_repositories(operator, world):
    site = add_repo(world, "acme/site")
    serve_everything(world, 'prefix = "/bot"\nexclude = ["old-*"]')
    world.open_pull(repo=site).run()
    world.wait(60)
    assert [row["repo"] for row in operator.json("runs", "--repo", "ACME/site")] == ["acme/site"]

    file = operator.folder / "bellpull.toml"
    file.write_text(world.config_text)
    assert '"run"' in bellpull("parse", "--config", file, "--repo", "acme/any", typed="/bot run").stdout
    bellpull("parse", "--config", file, "--repo", "acme/old-site", typed="/bot run", status=1)
