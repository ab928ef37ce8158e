"""`flaky`, `runs`, `show` and `audit`, after real conversations."""

from functools import partial

import pytest

from bellpull.records.failure_history import FailureHistory, Flake
from bellpull_cli import deprecated
from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.browser import Browser
from tests.support.world import JOB


def fail(pr, *names):
    tests = [Case("suite", name, "FAILED", "boom", stage="Test") for name in names]
    pr.run(result="FAILURE", tests=tests, stages=[Stage("Test", "failure")])


def test_flaky_lists_what_failed_and_passed_on_one_commit_worst_first(operator, world):
    pr = world.open_pull()
    assert "Nothing has flaked" in operator.run("flaky")
    for names in (("rare", "often[bold]"), ("often[bold]",)):
        fail(pr, *names)
        pr.run(stages=[Stage("Test")], tests=[Case("suite", name) for name in names])
        pr.push()
    fail(pr, "broken")

    rows = operator.json("flaky")
    tests = [(row["name"], row["flakes"]) for row in rows if row["kind"] == "test"]
    assert tests == [("suite.often[bold]", 2), ("suite.rare", 1)]
    assert [row["name"] for row in rows if row["kind"] == "stage"] == ["Test"]
    assert (rows[-1]["failed_url"][-5:], rows[-1]["passed_url"][-5:]) == ("3670/", "3671/")
    assert "suite.often[bold]" in operator.run("flaky")
    assert operator.json("flaky", "--all")[-1]["name"] == "suite.broken"
    assert len(operator.json("flaky", "--limit", 1)) == 1


def test_an_old_flake_is_left_out_until_it_is_asked_for(operator, world):
    world.settle()
    old = Flake(at=world.clock() - 40 * 86400, failed_url="f", passed_url="p")
    world.store.save(FailureHistory(repo_id=world.repo.id, name="test:a::b").with_flake(old))
    assert operator.json("flaky") == []
    assert operator.json("flaky", "--days", 50)[0]["name"] == "a::b"


def test_runs_and_the_timeline_of_one(operator, world):
    pr = world.open_pull()
    assert operator.run("runs") == "No runs.\n"
    pr.run("--disable-fail-fast", result="FAILURE")
    pr.start('--stage-list "A"')
    assert [(row["number"], row["state"], row["partial"]) for row in operator.json("runs")] == [
        (2, "building", True),
        (1, "failed", False),
    ]
    assert operator.run("runs").splitlines()[-1].split()[3:] == [
        *("1", pr.head[:7], "dana", "failed", "3670", "run", "--disable-fail-fast")
    ]
    assert operator.json("runs", "--pr", 99) == []

    run = operator.json("show", 1)
    events = [entry["event"] for entry in run["timeline"]]
    assert events[:3] == ["asked for, by comment", "received: comment from dana", "accepted"]
    assert {"ack: done", "default: ended (failed)", "closing: done"} <= set(events)
    shown = operator.run("show", 1)
    assert all(text in shown for text in (*events, pr.head, "/3670/", run["correlation_id"]))
    assert "There is no run 9 in acme/engine" in operator.run("show", 9, status=1)


def test_show_explains_a_fault(operator, world):
    pr = world.open_pull()
    world.job.disabled = True
    pr.say("/bot run")
    pr.expect("disabled")
    for _ in pr.unread:
        pr.expect("triggered by Bot")
    assert "Enable it in Jenkins" in operator.run("show", 1)


def test_the_audit_has_who_why_which_commit_and_for_whom(operator, world):
    pr = world.open_pull()
    pr.run()
    pr.say("/bot reuse-pipeline", by="sam")
    pr.expect_both("reuse-pipeline")
    pr.say('/bot skip --comment "[red]docs[/red] :smile: only"')
    pr.expect_both("skip")
    theirs = world.open_pull("guest", fork_owner="guest")
    for command, by in (("allow", "sam"), ("revoke", "dana"), ("skip --comment mine", "guest")):
        theirs.say(f"/bot {command}", by=by)
        theirs.expect("")

    rows = operator.json("audit")
    assert [(row["command"], row["by"], row["for"], row["commit"]) for row in rows] == [
        ("revoke", "dana", "guest", theirs.head),
        ("allow", "sam", "guest", theirs.head),
        ("skip", "dana", None, pr.head),
        ("reuse-pipeline", "sam", None, pr.head),
    ]
    table = operator.run("audit")
    assert "[red]docs[/red] :smile: only" in table
    assert f"run 1 passed on {pr.head[:7]} (same-tree)" in table


@pytest.mark.parametrize("char", ["\x1b", "\x9b", "\r", "\n", "\x07", "\u202e", "\u2028"], ids=ascii)
def test_a_name_cannot_steer_the_terminal(operator, world, char):
    world.settle()
    flake = Flake(at=world.clock(), failed_url="f", passed_url="p")
    world.store.save(FailureHistory(repo_id=world.repo.id, name=f"test:a{char}[2Jb").with_flake(flake))
    assert f"a{ascii(char)[1:-1]}[2Jb" in operator.run("flaky")
    assert operator.json("flaky")[0]["name"] == f"a{char}[2Jb"


def test_several_repositories_and_a_renamed_one(operator, world):
    assert "has not yet found" in operator.run("runs", status=1)
    other = world.github.add_repo("acme/docs")
    other.grant("dana", "write")
    world.configure(f'[repos."acme/docs"]\njob = "{JOB}"')
    for repo in (world.repo, other):
        pr = world.open_pull(repo=repo)
        pr.say("/bot kill")
        pr.expect_both("kill")

    assert [row["repo"] for row in operator.json("runs")] == ["acme/docs", "acme/engine"]
    assert operator.run("runs").startswith("Repository")
    assert "Choose one with --repo" in operator.run("show", 1, status=1)
    other.rename("acme/manual")
    assert operator.json("show", 1, "--repo", "ACME/docs")["state"] == "nothing to kill"
    assert "It knows acme/docs, acme/engine" in operator.run("runs", "--repo", "acme/x", status=1)


def test_the_first_releases_functions_give_what_the_commands_print(operator, world, capsys):
    pr = world.open_pull()
    fail(pr, "shaky")
    pr.run(stages=[Stage("Test")], tests=[Case("suite", "shaky")])
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline")
    store, repos = operator.stack.store, operator.stack.repos(None)
    request = deprecated.find_request(store, repos, 1)

    for command, rows, print_rows in (
        (["runs"], list(deprecated.run_rows(store, repos, None)), deprecated.print_run_rows),
        (["audit"], list(deprecated.audit_rows(store, repos, None)), deprecated.print_audit_rows),
        (["show", 1], deprecated.run_detail_row(request), deprecated.print_run_detail_row),
        (
            ["flaky"],
            deprecated.flaky_rows(store, repos, 0, False),
            partial(deprecated.print_flaky_rows, days=30),
        ),
    ):
        assert rows
        assert rows == operator.json(*command)
        capsys.readouterr()
        print_rows(rows)
        assert capsys.readouterr().out == operator.run(*command)


def test_stats_and_active_runs_are_the_dashboard_s_answers_and_need_no_dashboard(world, operator):
    pr = world.open_pull()
    assert "No run has been counted in the last 7 days." in operator.run("stats", "--days", 7)
    assert "Nothing is running or waiting." in operator.run("runs", "--active")
    pr.run(stages=[Stage("Build", seconds=90)])
    pr.start()
    stats, active = operator.json("stats"), operator.json("runs", "--active")
    assert [(run["number"], run["state"]) for run in active] == [(2, "running")]
    assert "running" in operator.run("runs", "--active")
    printed = " ".join(operator.run("stats").split())
    assert "Pass rate 100%" in printed
    assert "Build 1 min 30 s" in printed

    world.turn_on_dashboard()
    assert Browser(world).json("/ui/acme/engine")["active"] == active
    assert Browser(world).json("/ui/acme/engine/insights")["hours"] == stats[0]["hours"]


def test_the_audit_names_who_paused_and_resumed(world, operator):
    world.settle()
    operator.run("pause", "--message", "Moving racks")
    for _ in range(2):
        operator.run("resume")
    entries = operator.json("audit")
    assert [(one["command"], one["reason"]) for one in entries] == [
        ("resume", None),
        ("pause", "Moving racks"),
    ]
    assert entries[0]["by"].startswith("arn:aws:")
