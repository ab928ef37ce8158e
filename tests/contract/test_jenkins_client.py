"""What the client relies on in Jenkins. The same assertions run against the stand-in or a real server.

For a real one, give a job the `Jenkinsfile` beside this file, and set BELLPULL_CONTRACT_JENKINS_URL, and
likewise _USER, _TOKEN and _JOB. The tests start builds of that job, and stop only their own.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pytest

from bellpull.config import Server
from bellpull.http import Http, new_session
from bellpull.jenkins import Jenkins, JenkinsRejected
from bellpull.jenkins.junit import read_tests
from bellpull.jenkins.kinds.parameterized import ParameterizedJob
from bellpull.jenkins.stages import TAIL_BYTES, Stages
from bellpull.records.observations import Build, QueueItem
from bellpull_cli.hosting import hosted
from bellpull_cli.standins import jenkins as standin

T = TypeVar("T")

# The job builds one at a time, so the tests must not run side by side.
pytestmark = pytest.mark.xdist_group("jenkins-contract")

PREFIX = "BELLPULL_CONTRACT_JENKINS_"
PARAMETERS = ("BOT_RUN_ID", "BOT_OPTIONS", "ENDING")
ENDINGS = ("pass", "fail", "hold")
STAND_INS = {
    "both-plugins": ("pipeline-stage-view", "pipeline-graph-view"),
    "stage-view": ("pipeline-stage-view",),
    "graph-view": ("pipeline-graph-view",),
}
NEVER = 2_000_000_000


def play_the_jenkinsfile(build: standin.Build) -> None:
    # Jenkins expands the environment against itself, and again when it starts a process.
    options, known = build.parameters["BOT_OPTIONS"], build.parameters | {"$": "$"}
    for _ in range(2):
        options = re.sub(r"\$(\$|\w+)", lambda name: known.get(name[1], name[0]), options)
    prepare = standin.Stage("Prepare", log=f"options={options}\n")
    match build.parameters["ENDING"]:
        case "pass":
            build.finish("SUCCESS", [prepare, standin.Stage("Test")])
        case "hold":
            build.progress([prepare, standin.Stage("Test", "running")])
        case "fail":
            log = "".join(f"line {number}\n" for number in range(1, 9001)) + "the <last> line\n"
            test = standin.Stage("Test", "failure", log, "script returned exit code 1")
            case = partial(standin.Case, "contract.Sums", stage="Test")
            build.finish("FAILURE", [prepare, test], [case("adds"), case("divides", "FAILED", "1 != 2")])


@dataclass(frozen=True)
class Account:
    user: str
    token: str = field(repr=False)

    def get(self, name: str, fresh: bool = False) -> dict[str, Any]:
        return {"main": {"user": self.user, "token": self.token}}


@dataclass(frozen=True)
class Target:
    url: str
    account: Account
    job: str
    http: Http
    #: How long to wait for it, in seconds. A real one may have to start an agent.
    patience: float
    started: list[str] = field(default_factory=list)

    @property
    def client(self) -> Jenkins:
        return Jenkins("main", Server(url=self.url, timeout_seconds=10), self.account, self.http)

    def start(self, ending: str, options: str = "{}") -> tuple[str, int]:
        """Gives the run's id and its queue item's."""
        run = f"contract-{uuid.uuid4().hex}"
        self.started.append(run)
        parameters = {"BOT_RUN_ID": run, "BOT_OPTIONS": options, "ENDING": ending}
        return run, self.client.trigger(self.job, parameters)

    def items(self, run: str) -> list[QueueItem]:
        return [item for item in self.client.queue() if item.run_id == run]

    def builds(self, run: str) -> list[Build]:
        newest = self.client.to_observation(self.job, self.client.page_of_builds(self.job, 0))
        return [build for build in newest if build.run_id == run]

    def ended(self, run: str) -> Build:
        [build] = self.until(lambda: [build for build in self.builds(run) if build.result])
        return build

    def held(self) -> tuple[str, Build]:
        run, _ = self.start("hold")
        [build] = self.until(lambda: self.builds(run))
        self.until(lambda: self.states(build).get("Test") == "running")
        return run, build

    def stages(self, build: Build) -> Stages:
        return Stages(self.client, self.job, build.number)

    def states(self, build: Build) -> dict[str, str]:
        return {stage.name: stage.state for stage in self.stages(build).read()}

    def console(self, build: Build) -> str:
        """The last lines are written just after the build shows as ended."""
        self.until(lambda: "Finished: " in self.stages(build).console_tail())
        return self.stages(build).console_tail()

    def until(self, look: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + self.patience
        while not (seen := look()):
            assert time.monotonic() < deadline, f"Jenkins did not get there in {self.patience} seconds"
            time.sleep(self.patience / 500)
        return seen

    def tidy(self) -> None:
        """A build left holding would block the next test."""
        while self.started:
            run = self.started.pop()
            for item in self.items(run):
                self.client.cancel(item.id)
            for build in self.builds(run):
                if not build.result:
                    self.client.signal(self.job, build.number, "stop")
                    self.ended(run)


@pytest.fixture(scope="module", params=["real"] if os.environ.get(f"{PREFIX}URL") else STAND_INS)
def target(request: pytest.FixtureRequest) -> Iterator[Target]:
    with ExitStack() as stack:
        http = Http(stack.enter_context(new_session()))
        if request.param == "real":
            names = [PREFIX + name for name in ("URL", "USER", "TOKEN", "JOB")]
            if missing := [name for name in names if not os.environ.get(name)]:
                pytest.fail(f"Set {', '.join(missing)} too.", pytrace=False)
            url, user, token, job = (os.environ[name] for name in names)
            yield Target(url, Account(user, token), job, http, patience=300)
        else:
            server, job = standin.Jenkins(), "a folder/contract"
            server.plugins = {"junit", *STAND_INS[request.param]}
            server.add_job(job, PARAMETERS, concurrent=False, choices={"ENDING": ENDINGS})
            server.on_start = play_the_jenkinsfile
            url = stack.enter_context(hosted(server.app))
            yield Target(url, Account(server.user, server.token), job, http, patience=10)


@pytest.fixture(autouse=True)
def tidy(target: Target) -> Iterator[None]:
    yield
    target.tidy()


def refusal(call: Callable[..., object], *arguments: object) -> tuple[str, str, int]:
    with pytest.raises(JenkinsRejected) as caught:
        call(*arguments)
    return caught.value.fault.cause, caught.value.fault.detail, caught.value.status


def test_the_job_is_checked_against_what_it_declares(target: Target) -> None:
    check, job = ParameterizedJob(target.client, target.job).check_parameters, target.client.job(target.job)
    assert (sorted(job.parameters), job.parameters["ENDING"].choices) == (sorted(PARAMETERS), ENDINGS)
    assert check({"BOT_RUN_ID": "x", "ENDING": "pass"}) >= 1
    assert refusal(check, {"MISSPELT": "x"}) == ("parameters", "MISSPELT", 0)
    assert refusal(check, {"ENDING": "other"}) == ("choice", "ENDING=other", 0)

    source = Path(__file__).with_name("Jenkinsfile").read_text(encoding="utf-8")
    assert tuple(re.findall(r"\(name: '(\w+)'", source)) == PARAMETERS, "the stand-in's job has drifted"


def test_a_trigger_makes_one_build_which_is_found_by_its_run_id(target: Target) -> None:
    floor = ParameterizedJob(target.client, target.job).check_parameters({})
    run, queue_id = target.start("pass")
    build = target.ended(run)
    assert (build.result, build.number >= floor, target.items(run)) == ("SUCCESS", True, [])
    assert build.url == target.client.link(target.job, build.number)
    assert abs(build.started_at - time.time()) < 3600, "seconds, not milliseconds"

    left = target.client.queue_item(queue_id)
    assert left
    assert (left.run_id, left.build, left.cancelled) == (run, build.number, False)
    alone = target.client.build(target.job, build.number)
    assert alone
    assert (alone.run_id, alone.final_result) == (run, "SUCCESS")
    assert target.states(build) == {"Prepare": "passed", "Test": "passed"}
    assert read_tests(target.client, target.job, build.number).failures == []


def test_builds_come_newest_first_and_pages_do_not_overlap(target: Target) -> None:
    older, newer = (target.ended(target.start("pass")[0]).number for _ in range(2))
    pages = [build.number for page in (0, 1) for build in target.client.page_of_builds(target.job, page)]
    assert pages == sorted(set(pages), reverse=True)
    assert pages.index(newer) < pages.index(older)
    assert target.client.page_of_builds(target.job, 10_000) == []


def test_a_queued_run_is_found_by_its_id_merged_with_its_twin_and_cancelled(target: Target) -> None:
    target.held()
    run, queue_id = target.start("pass")
    [item] = target.items(run)
    assert (item.id, item.build, bool(item.why)) == (queue_id, None, True)
    twin = {"BOT_RUN_ID": run, "BOT_OPTIONS": "{}", "ENDING": "pass"}
    assert target.client.trigger(target.job, twin) == queue_id

    for _ in range(2):
        target.client.cancel(queue_id)
    left = target.client.queue_item(queue_id)
    assert left
    assert (left.run_id, left.cancelled, left.build) == (run, True, None)
    assert (target.items(run), target.builds(run)) == ([], [])


def test_a_stopped_build_ends_aborted_and_names_who_stopped_it(target: Target) -> None:
    run, build = target.held()
    assert [one.result for one in target.builds(run)] == [None]
    target.client.signal(target.job, build.number, "stop")
    ended = target.ended(run)
    assert (ended.result, bool(ended.aborted_by)) == ("ABORTED", True)
    assert target.states(ended)["Test"] != "passed"


def test_stopping_an_ended_build_changes_nothing(target: Target) -> None:
    run, queue_id = target.start("pass")
    build = target.ended(run)
    target.console(build)
    target.client.cancel(queue_id)
    target.client.signal(target.job, build.number, "stop")
    assert target.ended(run).result == "SUCCESS"


def test_an_escaped_dollar_reaches_the_shell_and_a_bare_one_does_not(target: Target) -> None:
    options = {"stage_list": "$ENDING, $$, 100% a+b&c=d é"}

    def received(sent: str) -> object:
        console = target.console(target.ended(target.start("pass", sent)[0]))
        return json.loads(re.findall(r"options=(\{.*\})", console)[-1])

    assert received(json.dumps(options).replace("$", "\\u0024")) == options
    assert received(json.dumps(options)) != options


def test_a_failure_shows_its_stage_its_tests_and_the_end_of_its_log(target: Target) -> None:
    build = target.ended(target.start("fail")[0])
    console, stages = target.console(build), target.stages(build)
    assert (build.result, build.failed_tests) == ("FAILURE", 1)
    assert target.states(build) == {"Prepare": "passed", "Test": "failed"}

    tests = read_tests(target.client, target.job, build.number, frozenset({"contract.Sums.adds"}))
    [failure] = tests.failures
    assert (failure.name, failure.message, failure.stages) == ("contract.Sums.divides", "1 != 2", ["Test"])
    assert (tests.failure_count, tests.passed, tests.cut) == (1, {"contract.Sums.adds"}, False)

    [failed] = (stage for stage in stages.read() if stage.state == "failed")
    for tail in (console, stages.log(failed) or ""):
        assert re.search(r"line 9000\s.*the <last> line", tail, re.DOTALL)
        assert re.search(r"line \d+$", tail.splitlines()[0]), "it starts with a whole line"
        assert len(tail) <= 2 * TAIL_BYTES
    assert re.search(r"line 1\s", stages.log(failed, most_bytes=1_000_000) or ""), "more can be asked for"


def test_what_does_not_exist_is_404(target: Target) -> None:
    client, absent = target.client, f"no-such-job-{uuid.uuid4().hex}"
    assert refusal(ParameterizedJob(client, absent).check_parameters, {}) == ("no-job", "", 404)
    assert refusal(client.trigger, absent, {"BOT_RUN_ID": "x"}) == ("no-job", "", 404)
    assert (client.build(target.job, NEVER), client.queue_item(NEVER)) == (None, None)
    assert Stages(client, target.job, NEVER).read() == []
    client.cancel(NEVER)
    client.signal(target.job, NEVER, "stop")


def test_wrong_credentials_are_401(target: Target) -> None:
    # Not the real user's name: a directory behind Jenkins may lock an account after wrong passwords.
    stranger = replace(target, account=Account("bellpull-no-such-user", "wrong"))
    assert refusal(ParameterizedJob(stranger.client, target.job).check_parameters, {}) == (
        "credentials",
        "",
        401,
    )
