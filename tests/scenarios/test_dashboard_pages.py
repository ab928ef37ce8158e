"""What the dashboard's pages show of the queue, a run and the audit, and how replies lead to them."""

import json
import re
from pathlib import Path

import pytest

from bellpull.records.pause import Pause
from bellpull_cli.operating import pausing
from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.browser import Browser
from tests.support.world import DASHBOARD_URL

REPO = "/ui/acme/engine"
LOG = "+ make\nkv.c:3: error: 'x' undeclared on gpu-07.corp"
FAILED_TEST = Case("suite", "evicts", "FAILED", "AssertionError: 11 != 12", stage="Test")


@pytest.fixture
def browser(world):
    world.turn_on_dashboard()
    return Browser(world)


def fail(pr):
    stages = [
        Stage("Build", seconds=10),
        Stage("Lint", "failure", log=LOG, start=10, seconds=5),
        Stage("Test", "failure", start=10, seconds=30),
    ]
    return pr.run(result="FAILURE", stages=stages, tests=[FAILED_TEST])


def test_a_new_repository_s_pages_say_that_they_are_empty(browser):
    assert "acme/engine 0 0" in browser.read("/")
    assert "Nothing is running or waiting. Comment /bot run" in browser.read(REPO)
    assert "No run has been counted in these 30 days" in browser.read(f"{REPO}/insights")
    assert "Nothing is on record" in browser.read(f"{REPO}/audit/")


def test_the_queue_has_places_reasons_expected_ends_pools_and_the_pause(world, browser):
    world.turn_on_dashboard(repo="pool = 'gpus'", top="[pools.gpus]\nmax_concurrent = 1")
    first = world.open_pull()
    first.start()
    world.wait(600)
    world.finish()
    first.expect("Passed")
    pulls = [world.repo.open_pull("dana") for _ in range(3)]
    for pull in pulls:
        pull.comment("dana", "/bot run")
        world.tick()
    world.store.save(Pause(message="Moving racks"))

    page = browser.json(REPO)
    assert [(run["number"], run["state"], run["place"], run["commit"]) for run in page["active"]] == [
        (2, "running", None, pulls[0].head),
        (3, "waiting", 1, pulls[1].head),
        (4, "waiting", 2, pulls[2].head),
    ]
    assert [run["number"] for run in page["recent"]] == [1]
    assert page["pools"] == [{"name": "gpus", "size": 1, "running": 1, "waiting": 2}]
    text = browser.read(REPO)
    assert re.findall(r"in about (\d+) min", text) == ["10", "20", "30"]
    for words in (
        "New runs are paused: Moving racks",
        "1 of 1 in use",
        "place 2",
        "in line for a free slot",
    ):
        assert words in text


def test_recent_runs_are_filtered_by_pull_request_person_and_result(world, browser):
    one, other = world.open_pull(), world.open_pull()
    one.run()
    other.run(result="FAILURE", by="sam")
    other.run(by="sam")

    def numbers(query):
        return [run["number"] for run in browser.json(f"{REPO}?{query}")["recent"]]

    assert numbers("pr=&by=&result=") == [3, 2, 1]
    assert numbers(f"pr=%23{other.number}") == [3, 2]
    assert numbers("by=@SAM") == [3, 2]
    assert numbers("result=passed") == [3, 1]
    assert numbers(f"pr={other.number}&result=passed&by=sam") == [3]
    assert numbers("before=3") == [2, 1]
    assert "No run matches." in browser.read(f"{REPO}?by=nobody")


@pytest.mark.parametrize("plugin", ["pipeline-stage-view", "pipeline-graph-view"])
def test_a_run_s_page_has_the_failures_the_stages_in_time_and_what_was_reused(world, browser, plugin):
    world.turn_on_dashboard(repo="reusable_stages = 'Build|Lint|Test'")
    world.jenkins.plugins = {"junit", plugin}
    pr = world.open_pull()
    fail(pr)
    text = browser.read(f"{REPO}/runs/1")
    for words in (
        "#1 failed",
        "2 of 3 stages, 1 test",
        "'x' undeclared",
        "suite.evicts",
        "11 != 12",
        "new here",
    ):
        assert words in text
    (pipeline,) = browser.json(f"{REPO}/runs/1")["pipelines"]
    assert [tuple(stage.values()) for stage in pipeline["profile"]["stages"]] == [
        ("Build", "passed", 0, 10),
        ("Lint", "failed", 10, 5),
        ("Test", "failed", 10, 30),
    ]
    assert 'x="25.0%" width="75.0%"' in browser.open(f"{REPO}/runs/1").body

    pr.run(stages=[Stage("Build", seconds=1), Stage("Lint"), Stage("Test")])
    text = browser.read(f"{REPO}/runs/2")
    assert "told to reuse build 3670, and 1 stage" in text
    assert "saved an estimated 9 s" in text
    assert "ended (passed)" in text


def test_a_label_links_to_its_evidence(world, browser):
    pr = world.open_pull()
    fail(pr)
    fail(world.open_pull())
    page = browser.open(f"{REPO}/runs/2")
    assert "also failing elsewhere" in page.text
    assert re.search(rf'<a href="[^"]*/3670/">PR {pr.number}</a>', page.body)


def test_a_running_build_s_page_shows_what_has_failed_so_far(world, browser):
    world.turn_on_dashboard(repo="notify_first_failure = true")
    pr = world.open_pull()
    pr.start().progress([Stage("Test", "running")], tests=[FAILED_TEST])
    world.wait(60)
    assert f"{DASHBOARD_URL}{REPO}/runs/1" in pr.unread[0].body
    pr.expect("Early notice")
    assert "Failed so far: 1 test" in browser.read(f"{REPO}/runs/1")
    assert "has a failure" in browser.read(REPO)


def test_every_kind_of_command_has_a_page_and_the_audit_has_its_share(world, browser):
    pr = world.open_pull()
    pr.run()
    pr.start()
    pr.say("/bot kill")
    world.tick()
    pr.expect_both("kill")
    pr.expect("ABORTED")
    pr.push()
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline")
    pr.say('/bot skip --comment "only docs"', by="sam")
    pr.expect_both("skip")
    outsiders = world.open_pull("guest", fork_owner="guest")
    outsiders.say("/bot allow")
    outsiders.expect("guest")
    pausing.pause(world.store, "Moving racks", by="arn:aws:iam::1:user/root")

    assert "Killed by PR_Github #3, a kill from dana." in browser.read(f"{REPO}/runs/2")
    assert "The builds were stopped." in browser.read(f"{REPO}/runs/3")
    assert "The pass of #1 stands for this commit." in browser.read(f"{REPO}/runs/4")
    assert "marked as passed, untested" in browser.read(f"{REPO}/runs/5")
    audit = browser.read(f"{REPO}/audit")
    for words in ("skip #5 sam", "only docs", "#1 passed on", "For guest", "pause an operator Moving racks"):
        assert words in audit
    assert "arn:" not in json.dumps(browser.json(f"{REPO}/audit"))


@pytest.mark.parametrize(
    ("settings", "hidden"),
    [
        ("redact = ['gpu-\\d+', 'evicts', 'Lint']", ["gpu-07", "evicts", "Lint"]),
        ("details = 'names'", ["undeclared", "11 != 12"]),
        ("details = 'none'", ["undeclared", "11 != 12", "evicts", "Lint", '"Build"', ">Build<"]),
    ],
)
@pytest.mark.parametrize("is_set_later", [False, True])
def test_no_page_shows_more_than_a_comment_may(world, browser, settings, hidden, is_set_later):
    world.turn_on_dashboard(repo="" if is_set_later else settings)
    pr = world.open_pull()
    fail(pr)
    fail(pr)
    pr.run(stages=[Stage("Build"), Stage("Lint"), Stage("Test")], tests=[Case("suite", "evicts")])

    def everything():
        paths = [f"{REPO}{path}" for path in ("", "/runs/1", "/runs/2", "/runs/3", "/insights")]
        return "".join(browser.open(path).body + json.dumps(browser.json(path)) for path in paths)

    if is_set_later:
        assert all(words in everything() for words in hidden)
        world.turn_on_dashboard(repo=settings)
    shown = everything()
    assert [words for words in hidden if words in shown] == []
    assert world.build.parameters["BOT_RUN_ID"] not in shown


def test_hostile_names_and_logs_stay_text(world, browser):
    hostile = "<script>alert(1)</script>\"'><img src=x>{{7*7}}"
    pr = world.open_pull()
    test = Case(hostile, hostile, "FAILED", hostile, stage=hostile)
    pr.run(result="FAILURE", stages=[Stage(hostile, "failure", log=f"error: {hostile}")], tests=[test])
    pr.run(stages=[Stage(hostile)], tests=[Case(hostile, hostile)])
    pr.say("/bot skip --comment '<script>alert(1)</script>'")
    pr.expect_both("skip")
    world.store.save(Pause(message=hostile))
    for path in ("", "/runs/1", "/runs/2", "/runs/3", "/insights", "/audit"):
        page = browser.open(REPO + path)
        assert "<script>alert(1)</script>" in page.text
        assert "<script>" not in page.body
        assert "<img" not in page.body
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 404) for path in ("/nothing", "/ui/acme", "/ui/acme/other", "/ui/login", "/ui/../secrets")),
        *((f"{REPO}/runs/{number}", 404) for number in ("1", "0", "-1", "x", "²", "9" * 5000, "1/more")),
        ("/ui/" + "a" * 3000 + "/b", 404),
        *((f"{REPO}?{query}", 400) for query in ("pr=x", "before=0", "by=<b>", "result=x", "pr=" + "9" * 50)),
        (f"{REPO}/insights?days=8", 400),
        (f"{REPO}/audit?before=soon", 400),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_address_gets_a_plain_refusal(browser, path, status):
    answer = browser.send(path)
    assert answer.status == status
    assert ("must be" if status == 400 else "There is no such page") in answer.text


def test_without_the_settings_there_is_no_dashboard_and_no_link(world):
    assert Browser(world).send("/ui/").status == 404
    pr = world.open_pull()
    assert "dashboard" not in pr.run()
    assert pr.status.target_url.endswith("/3670/")


def test_replies_and_statuses_link_to_the_page_and_the_exact_lines_keep_their_links(world):
    world.turn_on_dashboard("github")
    pr, page = world.open_pull(), f"{DASHBOARD_URL}{REPO}/runs/1"
    pr.run()
    for reply in pr.replies:
        assert re.match(r"\[PR_Github #1\]\([^)]*/3670/\) \[ run \]", reply.body)
        assert f"[See this run on the dashboard]({page})" in reply.body
    assert {status.target_url for status in pr.repo.statuses(pr.head)} == {page}
    assert [check.details_url for check in pr.repo.check_runs] == [page]
    pr.say("/bot status")
    assert page in pr.unread[0].body
    pr.expect("passed")


def test_the_first_release_s_runs_are_listed_and_filtered_without_their_figures(world, browser):
    stored = json.loads((Path(__file__).parents[1] / "unit" / "formats" / "1.json").read_text())
    items = [item for _, item in stored["items"] if item["pk"]["S"].startswith("1001/")]
    for item in items:
        world.network.backstage["dynamodb"].put_item(TableName=world.environment["BELLPULL_TABLE"], Item=item)
    page = browser.json(REPO)
    listed = {run["number"]: run["result"] for run in page["active"] + page["recent"]}
    assert set(listed) == {int(item["number"]["N"]) for item in items if "number" in item}
    failed = [run["number"] for run in browser.json(f"{REPO}?result=failed")["recent"]]
    assert failed == [number for number, result in listed.items() if result == "failed"] != []
    for number in listed:
        assert f"#{number}" in browser.read(f"{REPO}/runs/{number}")
    assert browser.json(f"{REPO}/insights")["runs"] == {}


def test_a_link_leads_to_its_page_after_a_rename(world):
    world.turn_on_dashboard("github", repo=f"id = {world.repo.id}")
    world.github.browser_user = "dana"
    pr = world.open_pull()
    world.repo.rename("acme/motor")
    pr.run()
    assert "#1 passed" in Browser(world).read(pr.status.target_url)
    assert Browser(world).send("/ui/style.css", "HEAD").status == 200
