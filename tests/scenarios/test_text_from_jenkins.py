"""Every text from Jenkins is redacted, and no pattern of a repository's can hold a function up."""

import pytest

from bellpull_cli.standins.jenkins import Case, Stage
from bellpull_cli.standins.jenkins.scheduler import Scheduler

#: No regular-expression engine that backtracks finishes this pattern on that text.
ENDLESS_PATTERN, ENDLESS_TEXT = r"(a|aa)+$", "a" * 200 + "!"


@pytest.mark.parametrize("secret", ["gpu-07.corp.internal", "stand-in-api-token"])
def test_a_secret_is_hidden_wherever_jenkins_puts_it(world, pr, monkeypatch, secret):
    world.configure(r"redact = ['\S+\.corp\.internal']")
    world.become_app()
    with monkeypatch.context() as patch:
        patch.setattr(Scheduler, "blockage", lambda *_: f"{secret} is offline{'.' * 170} {secret}")
        pr.say("/bot run")
        pr.expect("triggered")
        assert "[redacted] is offline" in pr.status.description
        pr.say("/bot status")
        pr.expect("[redacted] is offline")
    world.tick()
    world.build.progress([Stage(f"On {secret}", "running")])
    pr.say("/bot status")
    pr.expect("On [redacted]")
    world.build.abort(by=secret)
    world.tick()
    pr.expect("Aborted by [redacted]")
    stages = [Stage(secret, "failure", log=secret, error=secret)]
    pr.run(result="FAILURE", stages=stages, tests=[Case(secret, secret, "FAILED", secret)])

    published = [*world.repo.status_log, *world.repo.check_runs, *pr.replies]
    stored = world.network.backstage["dynamodb"].scan(TableName=world.environment["BELLPULL_TABLE"])
    requests = [item for item in stored["Items"] if item["sk"]["S"].startswith("request/")]
    assert secret[:6] not in f"{published}{requests}"


def test_a_redact_pattern_that_runs_out_of_time_hides_the_text(world, pr):
    world.configure(f"redact = ['{ENDLESS_PATTERN}']")
    said = pr.run(result="FAILURE", stages=[Stage("Build", "failure", log=f"error: {ENDLESS_TEXT}")])
    assert "[hidden: a redact pattern took too long]" in said
    assert "aaaa" not in said


def test_an_infrastructure_pattern_that_runs_out_of_time_has_not_matched(world, pr):
    world.configure(f"infrastructure = ['{ENDLESS_PATTERN}']\ninfrastructure_retries = 1")
    said = pr.run(result="FAILURE", stages=[Stage("Build", "failure", log=ENDLESS_TEXT)])
    assert ("*new here*" in said, len(world.jenkins.builds)) == (True, 1)


def test_a_reusable_stages_pattern_that_runs_out_of_time_names_no_stage(world, pr):
    world.configure(f"reusable_stages = '{ENDLESS_PATTERN}'")
    pr.run(stages=[Stage(ENDLESS_TEXT), Stage("aaa")])
    pr.start()
    assert world.options["reuse_stage_list"] == "aaa"
