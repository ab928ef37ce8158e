"""`doctor` finds each fault, gives its fix, and passes nothing that it could not see."""

import json
import uuid
from urllib.parse import urlsplit

import pytest
from werkzeug.wrappers import Response

from bellpull.config.templates import DEFAULT_PARAMETERS
from bellpull_cli.operating import connection
from bellpull_cli.operating.stack import Resource
from bellpull_cli.standins.github.accounts import BOT, key_pair
from tests.operations.terminal import WEBHOOK_URL
from tests.support.children import add_other_server
from tests.support.world import JOB


def found(operator, level, *arguments, status=None, **settings):
    """The findings of one level, as text."""
    status = int(level == "failed") if status is None else status
    report = operator.json("doctor", operator.config(**settings), *arguments, status=status)
    assert report["ok"] == (status == 0)
    assert all(finding["fix"] for finding in report["findings"] if finding["level"] in ("failed", "warning"))
    return "\n".join(
        f"{finding['subject']}: {finding['check']}: {finding['detail']} {finding['fix'] or ''}"
        for finding in report["findings"]
        if finding["level"] == level
    )


@pytest.fixture
def installation(operator, world):
    world.become_app()
    (installation,) = world.github.accounts.installations.values()
    installation.app.hook_config |= {"url": WEBHOOK_URL, "secret": "set"}
    return installation


@pytest.fixture
def variables(operator, world, monkeypatch):
    monkeypatch.setattr(connection, "connect", lambda target: pytest.fail("It asked AWS."))
    monkeypatch.setenv("BELLPULL_WEBHOOK_SECRET", "hook")
    monkeypatch.setenv("BELLPULL_GITHUB_TOKEN", world.github.token)
    monkeypatch.setenv("BELLPULL_JENKINS_USER", world.jenkins.user)
    monkeypatch.setenv("BELLPULL_JENKINS_TOKEN", world.jenkins.token)


@pytest.mark.parametrize("ruleset", [False, True])
def test_a_sound_installation_passes_and_is_left_as_it_was(operator, world, installation, ruleset):
    assert "main does not require `ci/jenkins`" in found(operator, "warning")
    world.repo.protect("main", ["CI/Jenkins"], ruleset)
    assert found(operator, "warning") == ""
    text = operator.run("doctor", operator.config())
    assert "not checked  Build and Cancel permissions" in text
    assert "0 failed, 0 with a warning" in text
    assert world.jenkins.token not in text
    assert (world.jenkins.builds, world.jenkins.queue, world.github.writes) == ([], [], [])


def test_github_is_asked_once_who_the_app_is(operator, world, installation):
    assert f"Signed in as {installation.app.slug}[bot]." in found(operator, "ok")
    assert world.github.faults.seen.count("GET /app") == 1


def test_all_of_a_jobs_faults_come_at_once(operator, world):
    world.jenkins.add_job(
        JOB, ["BOT_PR"], concurrent=False, choices={"BOT_BASE_REF": ["dev"]}
    ).disabled = True
    failures = found(operator, "failed")
    for fix in ("Enable it", "BOT_RUN_ID, BOT_REPO, BOT_SHA", "BOT_BASE_REF=main", "disableConcurrentBuilds"):
        assert fix in failures
    assert "concurrent" not in found(operator, "failed", repo="max_concurrent = 1")


def test_a_job_whose_builds_abort_each_other(operator, world):
    parameters = ["BOT_RUN_ID", *DEFAULT_PARAMETERS]
    world.jenkins.add_job(JOB, parameters, abort_previous=True)
    for settings in ("", "max_concurrent = 1"):
        assert "Remove `disableConcurrentBuilds(abortPrevious: true)`" in found(
            operator, "failed", repo=settings
        )

    world.jenkins.add_job(JOB, parameters, concurrent=False)
    assert "concurrent builds: Not allowed" in found(operator, "ok", repo="max_concurrent = 1")


def test_only_a_base_jobs_builds_may_abort_each_other(operator, world):
    world.jenkins.add_job("other", abort_previous=True)
    assert "Job other on main: concurrent builds" in found(operator, "failed", repo='child_jobs = ["other"]')
    assert "base job: It exists" in found(operator, "ok", repo='base_job = "other"')


def test_flags_that_no_parameter_carries_are_a_warning(operator):
    assert "flags" not in found(operator, "warning")
    warning = found(operator, "warning", repo='parameters.BOT_SHA = "{sha}"')
    assert all(text in warning for text in ("acme/engine", "--post-merge", "`{options}`", "`drop_flags`"))


def test_a_job_that_is_absent_a_folder_or_multibranch(operator, world):
    world.jenkins.add_job("multi", kind="multibranch")
    assert "`nope` was not found" in found(operator, "failed", job="nope")
    assert "`LLM/main` was not found" in found(operator, "failed", job="LLM/main")
    assert "picks its own commit" in found(operator, "failed", job="multi")


def test_templates_children_and_the_base_job(operator, world):
    job = "LLM/{base}/L0_MergeRequest_PR"
    assert f"Job {JOB} on main: job: It exists" in found(operator, "ok", job=job)
    assert "LLM/v1/L0" in found(operator, "failed", job=job, repo='branches = ["main", "v1"]')
    assert "none is known" in found(operator, "unchecked", job=job, repo='branches = ["release/*"]')
    assert "Correct `child_jobs`" in found(operator, "failed", repo='child_jobs = ["kid/{base}"]')
    assert "Job nightly/main" in found(operator, "warning", repo='base_job = "nightly/{base}"')


def test_a_glob_of_children_is_expanded(operator, world):
    settings = 'child_jobs = ["tests/{base}-*"]'
    assert "tests/main-* on main: child job: It matches no job" in found(operator, "warning", repo=settings)
    world.jenkins.add_job("tests/main-cpu")
    assert "It matches 1 job." in found(operator, "ok", repo=settings)
    world.jenkins.add_job("tests/main-gpu", abort_previous=True)
    assert "Job tests/main-gpu on main: concurrent builds" in found(operator, "failed", repo=settings)
    world.jenkins.faults.refuse("/job/tests/api", 403)
    assert "Job tests/main-* on main: child job" in found(operator, "failed", repo=settings)


def test_children_on_another_server(operator, world):
    farm = add_other_server(world, "")
    farm.add_job("gpu")
    farm.add_job("cpu", parameters=[])
    settings = {
        "repo": 'server = "main"\nchild_jobs = ["farm:gpu", "farm:c*"]',
        "more": f'[jenkins.farm]\nurl = "{world.config.jenkins["farm"].url}"',
    }
    assert "Job gpu on farm: child job: It exists" in found(operator, "ok", **settings)
    assert "cpu on farm: child job: It does not declare BOT_RUN_ID" in found(operator, "warning", **settings)
    farm.token = "rotated"
    assert "--replace-jenkins farm" in found(operator, "failed", **settings)


def test_optional_plugins_are_warnings_and_hidden_ones_are_not_passed(operator, world):
    world.jenkins.plugins.clear()
    assert "Install junit" in found(operator, "warning")
    assert "Install git" in found(operator, "failed", repo="verify_commit = true")
    world.jenkins.faults.refuse("pluginManager", 403)
    assert "plugins: The user may not list them" in found(operator, "unchecked")


def test_stage_view_alone_limits_what_a_failed_build_gives_for_reuse(operator, world):
    world.jenkins.plugins.discard("pipeline-graph-view")
    world.jenkins.plugins.add("pipeline-stage-view")
    warning = found(operator, "warning")
    assert "only the stages that `reusable_stages` names" in warning
    assert "Install Pipeline Graph View" in warning
    world.jenkins.plugins.add("pipeline-graph-view")
    assert "plugins" not in found(operator, "warning")


def test_refused_credentials_leave_the_rest_unchecked(operator, world):
    world.store_secret("github", {"token": "ghp_wrong"})
    world.store_secret("jenkins", {"main": {"user": "bellpull", "token": "wrong"}})
    failures = found(operator, "failed")
    assert "--replace-github" in failures
    assert "--replace-jenkins main" in failures
    assert "wrong" not in failures
    assert "Job" not in found(operator, "ok", status=1)


def test_a_password_and_a_jenkins_that_is_down(operator, world):
    world.store_secret("jenkins", {"main": {"user": "bellpull", "token": world.jenkins.password}})
    assert "Use an API token" in found(operator, "failed")
    world.jenkins.go_down()
    assert "Jenkins did not answer" in found(operator, "failed")


def test_an_apps_permissions_and_events(operator, world, installation):
    installation.permissions["statuses"] = "read"
    del installation.permissions["members"], installation.permissions["merge_queues"]
    installation.events.remove("issue_comment")
    del installation.app.hook_config["secret"]
    failures = found(operator, "failed")
    assert all(text in failures for text in ("`statuses: write`", "`issue_comment`", "has no secret"))
    assert "members" not in failures
    assert "merge_queues" in found(operator, "warning", status=1)
    assert "`members: read`" in found(operator, "failed", repo='access.skip.teams = ["leads"]')
    world.github.accounts.installations.clear()
    assert "install the App on it" in found(operator, "failed")


def test_an_app_that_is_not_sent_reviews_gets_only_a_warning(operator, installation):
    installation.events.remove("pull_request_review")
    assert "`pull_request_review` is not sent" in found(operator, "warning", status=0)


def test_a_tokens_role_and_webhook(operator, world):
    assert "Only an admin's token" in found(operator, "unchecked")
    world.repo.grant(BOT, "admin")
    assert "has none that leads to Bellpull" in found(operator, "warning")
    world.repo.add_hook(WEBHOOK_URL, ["pull_request"])
    world.repo.hooks[0]["last_response"] = {"code": 401}
    failures = found(operator, "failed")
    assert "`issue_comment` is not sent" in failures
    assert "refused for its signature" in failures
    assert "`pull_request_review` is not sent" in found(operator, "warning", status=1)
    world.repo.grant(BOT, "read")
    assert "Give it the Write role" in found(operator, "failed")


def test_protection_that_cannot_be_read_is_not_called_missing(operator, world):
    world.github.faults.refuse("/rules/", 403)
    assert "Whether main requires" in found(operator, "unchecked")


@pytest.mark.parametrize("ruleset", [False, True])
def test_a_required_status_must_not_be_pinned_to_another_app(operator, world, installation, ruleset):
    world.repo.protect("main", ["ci/jenkins"], ruleset, app_id=15368)
    assert "main accepts `ci/jenkins` only from the App with the id 15368" in found(operator, "failed")
    assert "main requires" not in found(operator, "ok", status=1)

    world.repo.protect("main", ["ci/jenkins"], ruleset, app_id=installation.app.id)
    assert "main requires `ci/jenkins`" in found(operator, "ok")
    world.store_secret("github", {"token": world.github.token})
    assert "only from the App" in found(operator, "failed")

    world.repo.protect("main", ["ci/jenkins"], ruleset, app_id=-1)
    assert "main requires `ci/jenkins`" in found(operator, "ok")


def test_the_merge_queue_must_wait_as_long_as_a_build_may_take(operator, world, installation):
    world.repo.protect("main", ["ci/jenkins"], ruleset=True)
    world.repo.require_merge_queue("main", timeout_minutes=90)
    warning = found(operator, "warning", repo="timeout_hours = 2")
    assert "waits 90 minutes for `ci/jenkins`, but a build may take 120" in warning
    assert found(operator, "warning", repo="timeout_hours = 1.5") == ""
    assert found(operator, "warning", repo="required = false") == ""


def test_an_apps_webhook_that_is_not_active(operator, world):
    world.become_app()
    failures = found(operator, "failed")
    assert "webhook is not active" in failures
    assert WEBHOOK_URL in failures


def test_the_accounts_lambda_concurrency(operator, monkeypatch):
    def leave(unreserved):
        limits = {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": unreserved}
        monkeypatch.setattr(
            operator.client("lambda"), "get_account_settings", lambda: {"AccountLimit": limits}
        )

    assert "Lambda concurrency: The account has" in found(operator, "ok")
    leave(10)
    assert "has 10 unreserved, and the stack needs about 80" in found(operator, "warning")
    leave(100)
    assert "Lambda" not in found(operator, "warning")
    operator.description["Parameters"] = [{"ParameterKey": "JenkinsConcurrency", "ParameterValue": "50"}]
    assert "needs about 200" in found(operator, "warning")


def test_a_renamed_repository(operator, world):
    world.repo.rename("acme/motor")
    assert "It is now acme/motor" in found(operator, "failed")


def test_the_stack(operator, world):
    operator.run("pause", "--message", "upgrade")
    assert "CI is paused: upgrade" in found(operator, "warning")

    operator.description["StackStatus"] = "UPDATE_ROLLBACK_FAILED"
    operator.client("sqs").send_message(
        QueueUrl=operator.stack.resource("DetailsDeadLetters"), MessageBody="x"
    )
    world.store_secret("github", {})
    alarm, cloudwatch = uuid.uuid4().hex, operator.client("cloudwatch")
    cloudwatch.put_metric_alarm(
        AlarmName=alarm,
        AlarmDescription="See the runbook.",
        Namespace="Bellpull",
        MetricName="Ticks",
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=1,
        Threshold=1,
        ComparisonOperator="LessThanThreshold",
    )
    cloudwatch.set_alarm_state(AlarmName=alarm, StateValue="ALARM", StateReason="Silent.")
    operator.resources["Alarm"] = Resource("AWS::CloudWatch::Alarm", alarm)
    failures = found(operator, "failed")
    for text in ("ROLLBACK_FAILED", "1 from details", "github secret: It lacks", "See the runbook."):
        assert text in failures


def test_with_variables_it_needs_no_aws(operator, world, variables, monkeypatch):
    assert "AWS was not asked" in found(operator, "unchecked")
    app_id = world.github.add_app(key_pair()[1])
    monkeypatch.setenv("BELLPULL_GITHUB_APP_ID", str(app_id))
    assert "Set BELLPULL_GITHUB_APP_KEY" in found(operator, "failed")
    monkeypatch.setenv("BELLPULL_GITHUB_APP_KEY", key_pair()[0])
    assert "Signed in as bellpull[bot]" in found(operator, "ok", status=1)
    assert "jbo" in found(operator, "failed", repo="jbo = 1")


def test_the_proxy_and_the_certificate_authority_are_honoured(operator, world, variables, monkeypatch):
    asked = []

    def proxy(environ, start_response):
        asked.append(environ["HTTP_HOST"])
        return Response(json.dumps({}), 502)(environ, start_response)

    monkeypatch.setenv("BELLPULL_PROXY", world.network.host(proxy))
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("no_proxy", "")
    found(operator, "failed")
    assert set(asked) == {urlsplit(url).netloc for url in (world.github.url, world.jenkins_url)}
    monkeypatch.setenv("BELLPULL_NO_PROXY", "127.0.0.1")
    found(operator, "ok")

    monkeypatch.setenv("BELLPULL_CA_FILE", "ca.pem")
    assert "BELLPULL_CA_FILE must name" in found(operator, "failed")
    (operator.folder / "ca.pem").symlink_to(pytest.importorskip("certifi").where())
    found(operator, "ok")
