"""A test whose message says only that it failed is explained by its trace, or else by its output."""

import pytest

from bellpull.jenkins import junit
from bellpull.rules.failure_messages import is_vague
from bellpull_cli.standins.jenkins import Case
from tests.support.world import JOB


def failed(name, message="Failed", suite="suite", **texts):
    return Case(suite, name, "FAILED", message, **texts)


@pytest.mark.parametrize(
    "message",
    [
        None,
        " ",
        "Failed",
        "Build error",
        "test failure",
        "exited with error code 1",
        "java.lang.AssertionError",
    ],
)
def test_what_is_vague(message):
    assert is_vague(message)


@pytest.mark.parametrize("message", ["boom", "1 != 2", "404", "KeyError: 'name'", "Failed to bind"])
def test_what_is_not(message):
    assert not is_vague(message)


def test_each_test_shows_its_own_cause(world, pr):
    tests = [
        Case("first", "passes", stdout="never read"),
        failed("clear", "1 != 2", trace="never read", stdout="never read"),
        failed("traced", trace="sum_test.go:6: got 3", stdout="never read"),
        failed("silent", None, suite="other"),
        failed("printed", None, suite="other", stdout="starting\n" * 5000 + "error: no GPU"),
        failed("crashed", suite="third", trace="Failed", stderr="Segmentation fault"),
    ]
    report = pr.run(result="FAILURE", tests=tests)
    order = [
        "clear",
        "1 != 2",
        "traced",
        "got 3",
        "silent",
        "printed",
        "no GPU",
        "crashed",
        "Segmentation fault",
    ]
    listing = report.partition("**Failed tests**")[2]
    assert sorted(order, key=listing.index) == order
    assert "never read" not in report


def test_the_cells_of_a_matrix_keep_their_own_causes(world, pr):
    world.jenkins.add_job(JOB, kind="matrix")
    top = pr.start()
    top.start_cell("os=bsd").finish(tests=[Case("suite", "dns")])
    top.start_cell("os=linux").finish("UNSTABLE", tests=[Case("a", "b"), failed("dns", trace="no resolver")])
    top.start_cell("os=mac").finish("UNSTABLE", tests=[Case("suite", "c"), failed("dns", stdout="no route")])
    world.finish("UNSTABLE", top)
    pr.expect("no resolver", "no route")


def test_the_output_of_passing_tests_is_not_fetched(world, pr, monkeypatch):
    monkeypatch.setattr(junit, "MAX_REPORT_BYTES", 50_000)
    loud = [Case("suite", f"t{number}", stdout="x" * 60_000) for number in range(3)]
    tests = [*loud, failed("a", stdout="no GPU"), *loud, failed("b", stdout="no disk"), *loud]
    report = pr.run(result="FAILURE", tests=tests)
    assert ("no GPU" in report, "no disk" in report, "Left out" in report) == (True, True, False)


def test_output_that_cannot_be_read_leaves_the_test_listed(world, pr, monkeypatch):
    monkeypatch.setattr(junit, "MAX_REPORT_BYTES", 50_000)
    report = pr.run(result="FAILURE", tests=[failed("loud", stdout="x" * 60_000)])
    assert ("`suite.loud`" in report, "Left out" in report) == (True, True)
