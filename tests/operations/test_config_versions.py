"""`config push`, `show`, `history` and `rollback`, and what the functions make of them."""

import pytest

from bellpull_cli.operating import config_versions
from tests.operations.terminal import bellpull
from tests.support.world import JOB

ONLY_SAM = 'access.run.users = ["sam"]'


@pytest.fixture(autouse=True)
def deployed(operator):
    operator.sees_the_deployed_file()


def push(operator, *settings, **more):
    return operator.run("config", "push", operator.config(*settings, **more), "--yes")


def may_run(world, login):
    pr = world.open_pull()
    pr.say("/bot run", by=login)
    return "triggered by Bot" in pr.expect("")


def alarm_is_raised(world, capsys):
    capsys.readouterr()
    world.tick()
    return "SettingsIgnored" in capsys.readouterr().out


def test_a_push_shows_the_change_asks_and_is_in_force_at_once(operator, world):
    assert may_run(world, "dana")
    file = operator.config(ONLY_SAM)
    declined = operator.run("config", "push", file, typed="n\n", status=1)
    assert "Changes acme/engine." in declined
    assert [line.lstrip("+ ") for line in declined.splitlines() if "sam" in line] == [ONLY_SAM]
    assert operator.run("config", "push", file, status=1)  # Nobody is there to answer.
    assert operator.json("config", "history") == []

    assert "Version 1 is in force" in operator.run("config", "push", file, typed="y\n")
    assert (may_run(world, "dana"), may_run(world, "sam")) == (False, True)
    assert "Nothing to push" in operator.run("config", "push", file)


def test_a_pushed_repository_is_served_and_a_removed_one_is_not(operator, world):
    site = world.github.add_repo("acme/site")
    site.grant("dana", "write")
    pr = world.open_pull(repo=site)
    pr.say("/bot run")
    pr.expect_silence()
    assert "Adds acme/site." in push(operator, more=f'[repos."acme/site"]\njob = "{JOB}"')
    pr.run()

    assert "Removes acme/site." in operator.run("config", "rollback", "--yes")
    pr.say("/bot run")
    pr.expect_silence()


def test_a_run_in_flight_keeps_its_plan(operator, world):
    pr = world.open_pull()
    build = pr.start()
    world.jenkins.add_job("other")
    push(operator, 'context = "ci/other"', job="other")
    world.finish(build=build)
    assert (pr.state, world.repo.status(pr.head, "ci/other")) == ("success", None)
    pr.expect("SUCCESS")
    assert pr.start().job.name == "other"


def test_a_server_with_a_running_build_cannot_be_removed(operator, world):
    pr = world.open_pull()
    pr.start()
    file = operator.folder / "renamed.toml"
    file.write_text(world.config_text.replace("jenkins.main", "jenkins.farm"))
    refusal = operator.run("config", "push", "--config", file, "--yes", status=1)
    assert "removes the server main" in refusal
    assert "acme/engine #1" in refusal
    world.finish()
    pr.expect("SUCCESS")
    assert "no credentials for farm" in operator.run("config", "push", "--config", file, "--yes")


def test_history_rollback_and_the_audit(operator, world):
    world.wait(60)
    assert "Nothing has been pushed" in operator.run("config", "rollback", "--yes", status=1)
    push(operator, ONLY_SAM)
    push(operator, 'label = "Build"')
    assert may_run(world, "dana")
    assert "Version 3 is in force" in operator.run("config", "rollback", "--yes")
    assert not may_run(world, "dana")
    assert "no version 9" in operator.run("config", "rollback", "--to", 9, status=1)

    history = operator.json("config", "history")
    assert [(row["version"], row["in_force"]) for row in history] == [(3, True), (2, False), (1, False)]
    assert history[0]["summary"] == "Back to version 1. Changes acme/engine."
    audit = operator.json("audit")
    assert [entry["command"] for entry in audit] == ["config rollback", "config push", "config push"]
    assert audit[0]["by"] == history[0]["by"] == operator.stack.operator
    assert ONLY_SAM in bellpull("config", "show").stdout
    assert bellpull("config", "show", "--version", 0).stdout == world.config_text


def test_a_later_deployment_neither_wins_nor_is_passed_over_in_silence(operator, world, capsys):
    push(operator, ONLY_SAM)
    world.cold_start()  # As after a deployment of the same file.
    assert not alarm_is_raised(world, capsys)

    world.configure('label = "Build"')
    assert not may_run(world, "dana")
    assert alarm_is_raised(world, capsys)
    assert "differs, and is not in force" in bellpull("config", "show").stderr
    findings = operator.json("doctor", status=1)["findings"]
    assert [each["level"] for each in findings if each["check"] == "versions"] == ["failed"]

    assert "overrides that file too" in push(operator, ONLY_SAM)
    assert not alarm_is_raised(world, capsys)

    operator.run("config", "rollback", "--to", 0, "--yes")
    assert may_run(world, "dana")
    world.configure(ONLY_SAM)
    assert not may_run(world, "dana")
    assert not alarm_is_raised(world, capsys)


def test_deploying_the_pushed_file_raises_no_alarm_and_reverting_that_does(operator, world, capsys):
    before = world.config_text
    push(operator, ONLY_SAM)
    world.use_config(bellpull("config", "show").stdout + "\n# A comment makes no difference.")
    assert not alarm_is_raised(world, capsys)
    world.use_config(before)
    assert alarm_is_raised(world, capsys)


def test_each_rollback_goes_further_back(operator):
    for label in "abc":
        push(operator, f'label = "{label}"')
    for expected in ("version 2", "version 1", "the deployed"):
        operator.run("config", "rollback", "--yes")
        assert operator.json("config", "history")[0]["summary"].startswith(f"Back to {expected}")
    assert "Nothing to roll back" in operator.run("config", "rollback", "--yes")


def test_a_server_with_a_running_build_is_moved_only_by_force(operator, world):
    world.open_pull().start()
    file = operator.folder / "moved.toml"
    file.write_text(world.config_text.replace(world.jenkins_url, f"{world.jenkins_url}/moved"))
    push = ("config", "push", "--config", file, "--yes")
    assert "changes the address of the server main" in operator.run(*push, status=1)
    assert "Version 1 is in force" in operator.run(*push, "--force")


@pytest.mark.parametrize(
    "item",
    [
        {"format": {"N": "1"}, "body": {"S": "{}"}, "toml": {"S": "from_a_later_release = true"}},
        {"format": {"N": "1"}, "body": {"S": "{}"}, "toml": {"S": "x = " + "[" * 5000}},
        {"format": {"N": "1"}, "body": {"S": "{}"}},
        {"format": {"N": "1"}, "body": {"S": "[not an object"}},
        {"format": {"N": "2"}},
    ],
    ids=["unknown key", "nested too deeply", "no text", "damaged", "newer format"],
)
def test_an_unreadable_version_leaves_the_last_good_one_in_force(operator, world, capsys, item):
    push(operator, ONLY_SAM)
    world.tick()
    key = {"pk": {"S": "settings"}, "version": {"N": "2"}}
    operator.client("dynamodb").put_item(TableName=operator.stack.resource("SettingsTable"), Item=key | item)
    for _ in ("warm", "cold"):
        assert not may_run(world, "dana")
        assert alarm_is_raised(world, capsys)
        world.cold_start()
    assert "Version 2 cannot be read, so version 1 stays" in operator.run("config", "history")

    assert "Version 3 is in force" in operator.run("config", "rollback", "--yes")
    assert not may_run(world, "dana")
    assert not alarm_is_raised(world, capsys)


def test_of_two_pushes_at_once_the_second_is_refused(operator, world, monkeypatch):
    def someone_else_pushes(*question, **options):
        world.push_config(world.config_text)

    monkeypatch.setattr(config_versions.typer, "confirm", someone_else_pushes)
    assert "Someone else stored version 1" in operator.run(
        "config", "push", operator.config(ONLY_SAM), status=1
    )
    assert may_run(world, "dana")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("poll_secs = 5", "The nearest is poll_seconds"), ("#" * 300_001, "a version holds 300,000")],
    ids=["invalid", "too large"],
)
def test_a_bad_file_is_refused_and_nothing_is_stored(operator, world, content, cause):
    file = operator.folder / "bad.toml"
    file.write_text(f"{content}\n{world.config_text}")
    assert cause in operator.run("config", "push", "--config", file, "--yes", status=1)
    assert operator.json("config", "history") == []


def test_a_file_saved_on_windows_is_the_same_file(operator, world):
    file = operator.folder / "windows.toml"
    file.write_text(world.config_text, encoding="utf-16", newline="\r\n")
    assert "Nothing to push" in operator.run("config", "push", "--config", file)


def test_a_stack_of_the_first_release_is_told_to_deploy(operator):
    del operator.resources["SettingsTable"]
    assert "Deploy this release first" in operator.run("config", "push", operator.config(ONLY_SAM), status=1)
