"""The demo without a browser: its script, its pretend pipeline and its routes."""

import json
from collections.abc import Iterator

import pytest
from werkzeug.test import Client

from bellpull_cli.demo import pipeline
from bellpull_cli.demo.linked_pages import add_linked_pages
from bellpull_cli.demo.page import Page
from bellpull_cli.demo.pipeline import Ending
from bellpull_cli.demo.world import World, standins
from bellpull_cli.hosting import hosted
from bellpull_cli.standins.faults import Faults
from bellpull_cli.standins.jenkins import Build
from tests.stack.command_line import bellpull


def test_the_demo_goes_right_whatever_the_users_aws_and_proxy_settings() -> None:
    """`bellpull demo` checks its own conversation, so its exit status is the test."""
    decoy = Faults(lambda environ, start_response: [])
    decoy.refuse()
    with hosted(decoy) as url:
        names = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SQS", "HTTP_PROXY", "http_proxy", "ALL_PROXY")
        with bellpull("demo", **dict.fromkeys(names, url), NO_PROXY="", no_proxy="") as demo:
            assert demo.process.wait(120) == 0
            assert "Every reply and status was right" in demo.output
            assert demo.temporary_files() == []
    assert decoy.seen == []


@pytest.fixture
def world() -> Iterator[World]:
    with standins() as world:
        yield world


def start(world: World, **options: object) -> Build:
    with world.jenkins.scheduler:
        parameters = {"BOT_SHA": world.pull.head, "BOT_OPTIONS": json.dumps(options)}
        world.jenkins.scheduler.submit(world.job, parameters, "bellpull", 0)
    return world.jenkins.builds[-1]


def ended(world: World, ending: Ending, **options: object) -> Build:
    build = start(world, **options)
    pipeline.end(build, ending)
    return build


@pytest.mark.parametrize("ending", [Ending.FAIL, Ending.RETRY])
@pytest.mark.parametrize("options", [{"skip_test": True}, {"stage_list": ""}])
def test_a_build_without_test_stages_runs_no_test(world, ending, options) -> None:
    build = ended(world, ending, **options)
    assert (build.result, build.report) == ("SUCCESS", None)
    assert [stage.name for stage in build.stages] == ["Checkout", "Build-x86_64"]


@pytest.mark.parametrize(
    ("options", "unknown"),
    [
        ({"stage_list": "A10-*,H100-PyTroch-1"}, "H100-PyTroch-1"),
        ({"stage_list": "A10-CPP-[1]"}, "A10-CPP-[1]"),
        ({"extra_stage": "B200-*"}, "B200-*"),
    ],
)
def test_an_unknown_stage_fails_the_build_before_any_test(world, options, unknown) -> None:
    build = ended(world, Ending.PASS, **options)
    assert (build.result, build.report) == ("FAILURE", None)
    assert build.stages[-1].error.startswith(f"No stage matches {unknown}. The stages are A10-CPP-1, ")


@pytest.mark.parametrize(
    ("ending", "reused", "run"),
    [
        (Ending.FAIL, "A10-CPP-1", ["A10-PyTorch-1"]),
        (Ending.PASS, "A10-CPP-1,A10-PyTorch-1", []),
        (Ending.FAIL, "A10-CPP-1,A10-PyTorch-1", ["A10-CPP-1", "A10-PyTorch-1"]),
    ],
)
def test_stages_are_reused_unless_none_would_be_left_to_fail(world, ending, reused, run) -> None:
    build = ended(world, ending, stage_list="A10-*", reuse_stage_list=reused)
    assert [stage.name for stage in build.stages[2:]] == run


def test_builds_fail_once_and_then_pass_until_the_visitor_chooses(world, monkeypatch) -> None:
    monkeypatch.setattr("bellpull_cli.demo.page._BUILD_SECONDS", 0)
    client = Page(world).app.test_client()
    # Neither of these builds uses up the failure.
    assert start(world, skip_test=True).result == "SUCCESS"
    assert start(world, stage_list="Misspelt").result == "FAILURE"
    assert [start(world).result for _ in range(3)] == ["FAILURE", "SUCCESS", "SUCCESS"]

    assert client.post("/ending", json={"ending": "Fails two tests"}).status_code == 204
    assert [start(world).result for _ in range(2)] == ["FAILURE", "FAILURE"]
    assert client.post("/ending", json={"ending": ["Explodes"]}).status_code == 400


def test_the_standins_gain_the_pages_that_links_lead_to(world) -> None:
    add_linked_pages(world, "http://127.0.0.1:1")
    github, jenkins = Client(world.github.app), Client(world.jenkins.app)
    retried, untested = ended(world, Ending.RETRY), ended(world, Ending.PASS, skip_test=True)

    assert github.get(world.pull.html_url).location == "http://127.0.0.1:1"
    assert retried.url in jenkins.get(world.job.url).text
    report = jenkins.get(f"{retried.url}testReport/").text
    assert "test_block_reuse[fp8]" in report
    assert report.count("passed when it was retried") == 2
    assert jenkins.get(f"{untested.url}testReport/").status_code == 404
    assert jenkins.get(f"{world.job.url}1/testReport/").status_code == 404
    assert jenkins.get(f"{world.job.url}api/json").status_code == 403
