"""A comparison that GitHub cannot generate is an incomplete one. An outage is not."""

import pytest

COMPARE = "GET .*/compare/"


@pytest.fixture
def docs_only(world):
    world.configure('paths = ["server/"]')
    return world.open_pull(files={"docs/a.md": "a\n"})


def test_a_comparison_that_takes_too_long_runs_the_pipeline(world, docs_only):
    world.repo.history.too_slow_to_compare.add(docs_only.head)
    docs_only.start()
    assert docs_only.state == "pending"


def test_a_comparison_that_ran_out_of_time_is_not_waited_for_twice(world, docs_only):
    def ten_seconds_pass():
        world.clock.now += 10

    world.github.faults.before(COMPARE, ten_seconds_pass)
    world.repo.history.too_slow_to_compare.add(docs_only.head)
    docs_only.start()
    assert sum("/compare/" in line for line in world.github.faults.seen) == 1


def test_a_comparison_that_fails_every_time_runs_the_pipeline(world, docs_only):
    world.github.faults.refuse(COMPARE, 502)
    docs_only.start()
    assert docs_only.state == "pending"


def test_one_failed_comparison_costs_no_build(world, docs_only):
    world.github.faults.refuse(COMPARE, times=1)
    docs_only.say("/bot run")
    docs_only.expect_both("run")
    assert (docs_only.state, world.jenkins.builds) == ("success", [])


def test_an_outage_that_begins_at_the_comparison_is_waited_out(world, docs_only):
    world.github.faults.before(COMPARE, world.github.faults.refuse)
    world.repo.history.too_slow_to_compare.add(docs_only.head)
    docs_only.say("/bot run")
    world.repo.history.too_slow_to_compare.clear()
    world.github.faults.clear()
    world.wait(60)
    docs_only.expect_both("run")
    assert (docs_only.state, world.jenkins.builds) == ("success", [])


def test_reuse_pipeline_cannot_tell_what_changed(world, pr):
    pr.run()
    world.repo.history.too_slow_to_compare.add(pr.push())
    pr.say("/bot reuse-pipeline")
    pr.expect_both("reuse-pipeline", "cannot tell")
