"""The running totals: what each run adds to them, and that it does so once."""

import pytest

from bellpull.messages import RepoRef
from bellpull.records.totals import Histogram
from bellpull.views.insights import insights
from bellpull_cli.standins.jenkins import Case, Stage
from tests.support.browser import Browser
from tests.support.pipelines import finish_all, use_pipelines

HOUR, DAY = 3600, 86400
FLAKE = Case("suite", "connects", "FAILED", "ConnectionError: refused", stage="Test")


def figures(world, days=7):
    return insights(world.store, RepoRef(id=world.repo.id, name="acme/engine"), days, world.clock())


def run_for(pr, hours, result="SUCCESS", flags="", **details):
    build = pr.start(flags)
    pr.world.clock.now = build.started_at + hours * HOUR
    pr.world.finish(result, build, **details)
    pr.expect("completed with state")


def flake(pr, hours):
    run_for(
        pr, hours, "FAILURE", stages=[Stage("Build", seconds=1800), Stage("Test", "failure")], tests=[FLAKE]
    )


def pass_with_reuse(pr, hours):
    stages = [Stage("Build", seconds=0), Stage("Test", seconds=hours * HOUR)]
    run_for(pr, hours, stages=stages, tests=[Case("suite", "connects", seconds=40), Case("suite", "quick")])


def test_hours_go_to_results_flakes_and_superseded_runs_and_reuse_saves_some(world):
    world.turn_on_dashboard(repo="infrastructure = ['No space left']")
    first, second = world.open_pull(), world.open_pull()
    flake(first, 1)  # Nobody knows yet that it is a flake.
    pass_with_reuse(first, 0.5)
    flake(second, 2)
    run_for(second, 0.25, "FAILURE", stages=[Stage("Test", "failure", log="error: No space left")])
    second.start()
    world.jump(3 * HOUR)
    second.push()
    world.tick()
    second.expect("ABORTED")
    first.push()
    first.say("/bot reuse-pipeline")
    first.expect_both("reuse-pipeline")

    found = figures(world)
    assert (found.runs, found.pass_rate) == ({"aborted": 1, "failed": 3, "passed": 1}, 0.25)
    # Two builds reused `Build`, and a pass was reused. The superseded build saved nothing.
    assert found.hours.to_json() == pytest.approx(
        {
            "total": 6.75,
            "results": 1.5,
            "flakes": 2,
            "infrastructure": 0.25,
            "superseded": 3,
            "stopped": 0,
            "saved_by_reuse": 1.5,
        },
        abs=0.02,
    )
    assert [(one.name, one.mean_seconds, one.count) for one in found.slowest_stages] == [
        ("Build", 1800, 2),
        ("Test", 1800, 1),
    ]
    assert (found.slowest_tests[0].name, found.slowest_tests[0].mean_seconds) == ("suite.connects", 40)
    assert [(one.name, one.flakes) for one in found.flakiest_tests] == [("suite.connects", 1)]
    assert [one.name for one in found.flakiest_stages] == ["Test"]
    assert found.time_to_green.count == 1
    assert found.time_to_green.median_seconds == pytest.approx(1.5 * HOUR, rel=0.08)
    assert Browser(world).json("/ui/acme/engine/insights?days=7") == found.to_json()
    assert "Pass rate 25% 1 passed, 3 failed" in Browser(world).read("/ui/acme/engine/insights")


def test_the_wait_runs_from_the_command_to_the_build(world):
    world.configure("max_concurrent = 1")
    for _ in range(2):
        world.repo.open_pull("dana").comment("dana", "/bot run")
    world.settle()
    for _ in range(2):
        world.jump(HOUR)
        world.finish()
        world.tick()
    wait = figures(world).wait
    assert (wait.count, wait.median_seconds, wait.p90_seconds) == (2, 0, pytest.approx(HOUR, rel=0.08))


def test_an_automatic_retry_is_one_run_with_the_hours_of_both_builds(world):
    world.configure("infrastructure = ['No space left']\ninfrastructure_retries = 1")
    pr = world.open_pull()
    pr.start()
    world.jump(HOUR)
    world.finish("FAILURE", stages=[Stage("Test", "failure", log="error: No space left")])
    world.wait(60)
    world.jump(HOUR)
    world.finish()
    pr.expect("Passed")
    found = figures(world)
    assert found.runs == {"passed": 1}
    assert (found.hours.infrastructure, found.hours.results) == pytest.approx((1, 1), abs=0.03)


def test_a_partial_run_has_hours_but_no_say_in_the_pass_rate(world, pr):
    run_for(pr, 1, flags="--stage-list A")
    found = figures(world)
    assert (found.runs, found.partial_runs, found.hours.total, found.time_to_green.count) == ({}, 1, 1, 0)


def test_a_pull_request_is_green_once_and_only_when_every_required_pipeline_is(world):
    use_pipelines(world, a="", b="", optional="required = false")
    pull = world.repo.open_pull("dana")
    for names, greens in (("a", 0), ("b", 1), ("a b", 1)):
        pull.comment("dana", f"/bot run {names}")
        world.jump(HOUR)
        finish_all(world)
        assert figures(world).time_to_green.count == greens
    assert figures(world).time_to_green.median_seconds == pytest.approx(2 * HOUR, rel=0.08)


def test_an_optional_pipeline_does_not_delay_the_green(world):
    use_pipelines(world, a="", optional="required = false")
    world.repo.open_pull("dana").comment("dana", "/bot run")
    world.settle()
    for build in sorted(world.jenkins.running, key=lambda build: build.job.name):
        world.jump(HOUR)
        world.finish(build=build)
    assert figures(world).time_to_green.median_seconds == pytest.approx(HOUR, rel=0.08)


def test_a_pass_of_an_outdated_commit_is_no_green(world):
    world.configure("kill_on_push = false")
    pr = world.open_pull()
    pr.start()
    pr.push()
    world.finish()
    pr.expect("Passed")
    assert (figures(world).runs, figures(world).time_to_green.count) == ({"passed": 1}, 0)


def test_a_killed_build_gave_no_result_and_neither_it_nor_a_needless_reuse_saved_anything(world, pr):
    flake(pr, 1)
    pr.start()
    world.jump(HOUR)
    pr.say("/bot kill")
    world.tick()
    pr.expect_both("kill")
    pr.expect("ABORTED")
    run_for(pr, 1, flags="--disable-reuse-test")
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline")
    hours = figures(world).hours
    assert (hours.results, hours.stopped, hours.saved_by_reuse) == (2, 1, 0)


@pytest.mark.parametrize("seconds", [float("nan"), float("inf"), 1e308])
def test_a_test_s_absurd_duration_hides_no_failure_and_loses_no_figure(world, pr, seconds):
    for _ in range(2):
        assert "suite.connects" in pr.run(
            result="FAILURE", tests=[Case("suite", "a", seconds=seconds), FLAKE]
        )
    assert figures(world).runs == {"failed": 2}


def test_each_period_has_its_own_days_whether_or_not_today_has_had_a_run(world, pr):
    for days_to_next in (60, 23, 1, 5, 1):
        pr.run()
        world.jump(days_to_next * DAY)
    expected = {1: 0, 7: 2, 8: 3, 30: 3, 90: 4}
    assert {days: figures(world, days).runs.get("passed", 0) for days in expected} == expected
    pr.run()
    assert {days: figures(world, days).runs["passed"] - 1 for days in expected} == expected
    assert [day.passed for day in figures(world).daily] == [1, 0, 0, 0, 0, 1, 1]


def test_a_period_is_two_reads_once_today_has_had_a_run(world, pr):
    for _ in range(3):
        world.jump(DAY)
        pr.run()
    calls = []
    world.network.around = lambda call: calls.append(call.name) or call.perform()
    repo = RepoRef(id=world.repo.id, name="acme/engine")
    assert insights(world.new_services().store, repo, 90, world.clock()).runs == {"passed": 3}
    assert calls == ["GetItem", "GetItem"]


@pytest.mark.parametrize("was_saved", [False, True])
def test_a_run_counts_once_if_the_reporter_dies_as_it_counts(world, pr, was_saved):
    deaths = []

    def die_once(call):
        if call.name == "TransactWriteItems" and b"day/" in call.body and not deaths:
            deaths.append(call.perform() if was_saved else None)
            raise RuntimeError("The function died")
        return call.perform()

    world.network.around = die_once
    pr.run()
    assert [str(error) for error in world.crashes.errors] == ["The function died"]
    world.crashes.errors.clear()
    world.wait(120)
    assert (figures(world).runs, figures(world).time_to_green.count) == ({"passed": 1}, 1)
    assert world.unfinished() == []


@pytest.mark.parametrize("seconds", [0, 5, 59, 600, 7 * HOUR, 40 * DAY])
def test_a_percentile_is_close_to_the_true_one(seconds):
    histogram = Histogram.of([0] * 4) + Histogram.of([seconds] * 5) + Histogram.of([100 * DAY])
    assert histogram.percentile(50) == histogram.percentile(90) == pytest.approx(seconds, rel=0.073, abs=1)
