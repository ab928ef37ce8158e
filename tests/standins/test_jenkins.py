"""python-jenkins, which was written against the real server, drives the stand-in over HTTP."""

from collections.abc import Iterator

import jenkins as python_jenkins
import pytest

from bellpull_cli.hosting import hosted
from bellpull_cli.standins.jenkins import BOT_PARAMETERS, Case, Jenkins, Job, Stage

NAME = "LLM/main/L0_MergeRequest_PR"


class Clock:
    now = 1_800_000_000.0

    def __call__(self) -> float:
        return self.now


@pytest.fixture
def clock() -> Clock:
    return Clock()


@pytest.fixture
def jenkins(clock: Clock) -> Jenkins:
    return Jenkins(clock)


@pytest.fixture
def job(jenkins: Jenkins) -> Job:
    return jenkins.add_job(NAME, next_build=3670)


@pytest.fixture
def url(jenkins: Jenkins, job: Job, monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with hosted(jenkins.app) as url:
        yield url


@pytest.fixture
def client(jenkins: Jenkins, url: str) -> python_jenkins.Jenkins:
    return python_jenkins.Jenkins(url, jenkins.user, jenkins.token, timeout=10)


def test_it_describes_itself(client, jenkins):
    assert client.get_whoami()["id"] == jenkins.user
    assert client.get_version() == jenkins.version
    assert [job["fullname"] for job in client.get_all_jobs()] == ["LLM", "LLM/main", NAME]
    assert client.get_plugin_info("junit")["active"]
    (declared,) = client.get_job_info(NAME)["property"]
    assert tuple(each["name"] for each in declared["parameterDefinitions"]) == BOT_PARAMETERS


def test_a_build_goes_from_the_queue_to_a_result(client, job, clock):
    item = client.build_job(NAME, {"BOT_RUN_ID": "r1", "BOT_TYPO": "lost"})
    assert "executable" not in client.get_queue_item(item)
    assert client.get_queue_info()[0]["why"].startswith("In the quiet period")

    clock.now += 65
    assert client.get_queue_item(item)["executable"]["number"] == 3670
    (build,) = job.builds
    assert build.parameters == dict.fromkeys(BOT_PARAMETERS, "") | {"BOT_RUN_ID": "r1"}
    build.progress(result="UNSTABLE")
    info = client.get_build_info(NAME, 3670)
    assert (info["building"], info["result"], info["duration"]) == (True, "UNSTABLE", 0)

    build.finish("SUCCESS", revision="c" * 40)
    info = client.get_build_info(NAME, "lastCompletedBuild")
    assert (info["building"], info["result"], info["duration"]) == (False, "UNSTABLE", 60_000)
    assert info["queueId"] == item
    assert {} in info["actions"]
    assert [a["lastBuiltRevision"]["SHA1"] for a in info["actions"] if "lastBuiltRevision" in a] == ["c" * 40]


def test_a_left_item_is_forgotten_after_five_minutes(client, clock):
    item = client.build_job(NAME, {"BOT_RUN_ID": "r1"})
    clock.now += 305
    with pytest.raises(python_jenkins.JenkinsException):
        client.get_queue_item(item)
    assert client.get_job_info(NAME)["lastBuild"]["number"] == 3670


def test_an_item_without_an_executor_can_be_cancelled(client, jenkins, clock):
    jenkins.executors = 0
    item = client.build_job(NAME, {"BOT_RUN_ID": "r1"})
    clock.now += 60
    assert client.get_queue_item(item)["why"] == "Waiting for next available executor"
    client.cancel_queue(item)
    assert client.get_queue_item(item)["cancelled"]
    jenkins.executors = None
    assert jenkins.builds == []


def test_a_stop_takes_its_time_and_reaches_the_children(client, jenkins, job, clock):
    build = job.start()
    child = jenkins.add_job("tests").start(upstream=build)
    build.progress([Stage("Build"), Stage("Test", "running")])
    build.stop_takes = 30
    client.stop_build(NAME, build.number)
    assert build.building

    clock.now += 100
    assert (build.result, child.result, build.duration) == ("ABORTED", "ABORTED", 30_000)
    assert [s["status"] for s in client.get_build_stages(NAME, 3670)["stages"]] == ["SUCCESS", "ABORTED"]
    causes = [c for a in client.get_build_info("tests", 1)["actions"] for c in a.get("causes", [])]
    assert (causes[0]["upstreamProject"], causes[0]["upstreamBuild"]) == (NAME, 3670)


def test_only_the_newest_hundred_builds_are_listed(client, job):
    for _ in range(120):
        job.start().finish()
    assert len(client.get_job_info(NAME)["builds"]) == 100
    assert "allBuilds" not in client.get_job_info(NAME, depth=1)
    assert len(client.get_job_info(NAME, fetch_all_builds=True)["builds"]) == 120


def test_what_a_build_produced(client, job):
    tests = [Case("a", "ok", retries=2), Case("a", "bad", "REGRESSION", "1 != 2", stage="Unit")]
    job.start().finish("FAILURE", tests=tests, log="boom", artifacts={"out/a.json": '{"a": 1}'})
    report = client.get_build_test_report(NAME, 3670)
    assert (report["passCount"], report["failCount"]) == (1, 1)
    assert [suite["enclosingBlockNames"] for suite in report["suites"]] == [[], ["Unit"]]
    assert report["suites"][0]["cases"][0]["flakyFailures"] == [{}, {}]
    assert client.get_build_console_output(NAME, 3670) == "Started by user someone\nboom\nFinished: FAILURE\n"
    assert client.get_build_artifact(NAME, 3670, "out/a.json") == {"a": 1}


def test_a_password_works_with_a_crumb(jenkins, url):
    python_jenkins.Jenkins(url, jenkins.user, jenkins.password).build_job(NAME, {"BOT_PR": "7"})
    assert jenkins.queue[0].parameters["BOT_PR"] == "7"


def test_a_wrong_token_is_refused(jenkins, url):
    with pytest.raises(python_jenkins.JenkinsException, match="401"):
        python_jenkins.Jenkins(url, jenkins.user, "wrong").get_whoami()
