"""What the functions emit is what the alarms, the dashboard and the runbook expect."""

import io
import json
import logging
import re
from typing import get_args

import pytest

from bellpull.telemetry import Metric, logger
from bellpull_cli.stack.template import ROOT, resources, template
from tests.support.world import WEBHOOK_SECRET

STACK = "bellpull-staging"
ALARMS = resources(template(), "AWS::CloudWatch::Alarm")


@pytest.fixture(autouse=True)
def stack_variable(monkeypatch):
    assert template()["Globals"]["Function"]["Environment"]["Variables"]["BELLPULL_STACK"] == {
        "Ref": "AWS::StackName"
    }
    monkeypatch.setenv("BELLPULL_STACK", STACK)


@pytest.fixture
def log():
    """Every line at every level, as Lambda would store it."""
    stream, level = io.StringIO(), logger.log_level
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logger.registered_formatter)
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    yield stream
    logger.setLevel(level)
    logger.removeHandler(handler)


def emitted(output):
    """Each metric as a dashboard spells it: namespace, name, then each dimension and its value."""
    lines = [json.loads(line) for line in output.splitlines() if line.startswith('{"_aws"')]
    return {
        (group["Namespace"], metric["Name"], *(part for name in names for part in (name, line[name])))
        for line in lines
        for group in line["_aws"]["CloudWatchMetrics"]
        for metric in group["Metrics"]
        for names in group["Dimensions"]
    }


def on_the_dashboard():
    (dashboard,) = resources(template(), "AWS::CloudWatch::Dashboard").values()
    widgets = json.loads(dashboard["DashboardBody"]["Fn::Sub"].replace("${AWS::StackName}", STACK))["widgets"]
    return {tuple(row) for widget in widgets for row in widget["properties"].get("metrics", [])}


def metric_of(alarm):
    """An alarm names its metric itself, or as the input of an expression."""
    return alarm["Metrics"][0]["MetricStat"]["Metric"] if "Metrics" in alarm else alarm


def watched_by(alarm):
    metric = metric_of(alarm)
    (dimension,) = metric["Dimensions"]
    value = dimension["Value"].get("Ref") or ".".join(dimension["Value"]["Fn::GetAtt"])
    spelt = STACK if value == "AWS::StackName" else f"${{{value}}}"
    return metric["Namespace"], metric["MetricName"], dimension["Name"], spelt


def a_run(world, pr):
    pr.run()


def jenkins_is_down(world, pr):
    pr.start()
    world.jenkins.faults.refuse()
    world.tick()


def jenkins_refuses_the_token(world, pr):
    pr.start()
    world.jenkins.faults.refuse(status=401)
    world.tick()


def github_refuses_the_token(world, pr):
    world.store_secret("github", {"token": "a-revoked-token"})
    world.cold_start()
    pr.say("/bot run")


def github_limits_the_rate(world, pr):
    world.github.rate_limit(600)
    pr.say("/bot run")


def github_stays_down(world, pr):
    world.github.faults.refuse()
    pr.say("/bot run")
    world.jump(25 * 60)


def a_secret_is_not_configured(world, pr):
    del world.environment["BELLPULL_GITHUB_SECRET_ID"]
    world.cold_start()
    world.jump(60)
    assert world.crashes.errors
    world.crashes.errors.clear()


def a_version_cannot_be_read(world, pr):
    world.push_config("from_a_later_release = true")
    world.tick()


CAUSES = {
    a_version_cannot_be_read: {"SettingsIgnored"},
    a_run: {"Commands", "Outcomes", "SecondsToAcknowledge", "SecondsToTrigger", "SecondsToReport", "Ticks"},
    jenkins_is_down: {"JenkinsUnreachable"},
    jenkins_refuses_the_token: {"CredentialsRefused"},
    github_refuses_the_token: {"CredentialsRefused"},
    github_limits_the_rate: {"GitHubQuotaLow"},
    github_stays_down: {"OverdueRecords"},
    a_secret_is_not_configured: {"Faults"},
}


@pytest.mark.parametrize("cause", CAUSES)
def test_each_metric_is_emitted_as_it_is_watched_and_no_secret_is_logged(world, pr, cause, capsys, log):
    cause(world, pr)
    output = capsys.readouterr().out
    metrics = emitted(output)
    assert {metric[1] for metric in metrics} - CAUSES[a_run] == CAUSES[cause] - CAUSES[a_run]
    assert {metric[1] for metric in metrics} >= CAUSES[cause]
    assert metrics <= on_the_dashboard()
    for alarm in ALARMS.values():
        if metric_of(alarm)["MetricName"] in CAUSES[cause]:
            assert watched_by(alarm) in metrics
    assert log.getvalue()
    for secret in (WEBHOOK_SECRET, world.github.token, world.jenkins.token, "a-revoked-token"):
        assert secret not in output + log.getvalue()


def test_every_metric_has_a_cause_and_every_sign_of_trouble_an_alarm():
    ours = set(get_args(Metric))
    assert set().union(*CAUSES.values()) == ours
    assert {row[1] for row in on_the_dashboard() if not row[0].startswith("AWS/")} == ours
    watched = map(metric_of, ALARMS.values())
    alarmed = {metric["MetricName"] for metric in watched if not metric["Namespace"].startswith("AWS/")}
    assert alarmed == ours - CAUSES[a_run] | {"Ticks"}


@pytest.mark.parametrize("name", ALARMS)
def test_an_alarm_notifies_is_graphed_and_links_to_its_entry(name):
    alarm = ALARMS[name]
    assert alarm["AlarmActions"] == [{"Ref": "AlarmTopic"}]
    assert watched_by(alarm) in on_the_dashboard()
    assert (
        f"${{{name}.Arn}}" in template()["Resources"]["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"]
    )
    headings = re.findall(r"^#+ (.+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    anchor = alarm["AlarmDescription"]["Fn::Sub"].partition("${RunbookUrl}#")[2]
    assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_one_correlation_id_runs_from_the_webhook_to_the_last_comment(world, pr, log):
    pr.run()
    lines = [json.loads(line) for line in log.getvalue().splitlines()]
    assert {line.get("correlation_id") for line in lines} == {f"comment-{pr.comments[0].id}"}
    messages = [line["message"] for line in lines]
    assert (messages[0], messages[-1]) == ("Webhook enqueued", "Posted")
    assert {"Request decided", "Run moved", "Status written"} <= set(messages)


def test_an_app_s_key_and_tokens_and_a_refused_signature_stay_out_of_the_log(world, log, capsys):
    world.become_app()
    pr = world.open_pull()
    build = pr.start()
    tokens = list(world.github.accounts.tokens)
    world.github.expire_tokens()
    world.finish("SUCCESS", build)
    pr.expect("Passed")
    headers, body = world.github.deliveries[-1].request("another-secret")
    assert world.post(headers, body)["statusCode"] == 401
    written = log.getvalue() + capsys.readouterr().out
    for secret in (
        *tokens,
        *world.github.accounts.tokens,
        "PRIVATE KEY",
        "eyJ",
        headers["X-Hub-Signature-256"],
    ):
        assert secret not in written
