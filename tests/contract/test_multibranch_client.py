"""What the client relies on in a multibranch project. The same assertions run on the stand-in or a real one.

For a real one, open a pull request whose Jenkinsfile is `multibranch.Jenkinsfile`, beside this file, in a
repository that the project follows, and suppress the project's automatic builds. Set
BELLPULL_CONTRACT_JENKINS_URL, _USER and _TOKEN, and also _PROJECT (its path), _PULL_JOB (such as PR-12) and
_HEAD (the pull request's full SHA). The tests ask for one scan, start builds of that job, and stop only
their own.
"""

import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

import pytest

from bellpull.config import Server
from bellpull.http import Http, new_session
from bellpull.jenkins import Jenkins, models
from bellpull.jenkins.api import job_path
from bellpull.jenkins.git_data import read_checkouts
from bellpull_cli.hosting import hosted
from bellpull_cli.standins import jenkins as standin
from tests.contract.test_jenkins_client import NEVER, PREFIX, Account, refusal

T = TypeVar("T")

# The job builds one at a time, so the tests must not run side by side.
pytestmark = pytest.mark.xdist_group("jenkins-contract")

PARAMETERS = ("BOT_RUN_ID", "ENDING")
HEAD = "a" * 40
STAND_INS = {
    "head": (("head",), "PR-1"),
    "merge": (("merge",), "PR-1"),
    "both": (("head", "merge"), "PR-1-merge"),
}


@dataclass
class Target:
    client: Jenkins
    project: str
    name: str
    head: str
    #: How long to wait for it, in seconds. A real one may have to start an agent.
    patience: float
    queue_ids: list[int] = field(default_factory=list)

    @property
    def job(self) -> str:
        return f"{self.project}/{self.name}"

    def listing(self) -> models.Project:
        return self.client.get(f"{job_path(self.project)}/api/json", models.Project, tree=models.PROJECT_TREE)

    def start(self, ending: str, run: str = "") -> int:
        parameters = {"BOT_RUN_ID": run or f"contract-{uuid.uuid4().hex}", "ENDING": ending}
        self.queue_ids.append(self.client.trigger(self.job, parameters))
        return self.queue_ids[-1]

    def build(self, queue_id: int) -> models.Build | None:
        builds = self.client.page_of_builds(self.job, 0)
        return next((build for build in builds if build.queue_id == queue_id), None)

    def build_once(self, queue_id: int, shows: Callable[[models.Build], object]) -> models.Build:
        return self.until(lambda: build if (build := self.build(queue_id)) and shows(build) else None)

    def ended(self, queue_id: int) -> models.Build:
        return self.build_once(queue_id, lambda build: build.final_result)

    def held(self) -> models.Build:
        return self.build_once(self.start("hold"), lambda build: build.branch_revision)

    def until(self, look: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + self.patience
        while not (seen := look()):
            assert time.monotonic() < deadline, f"Jenkins did not get there in {self.patience} seconds"
            time.sleep(self.patience / 500)
        return seen

    def tidy(self) -> None:
        """A build left holding would block the next test."""
        while self.queue_ids:
            queue_id = self.queue_ids.pop()
            self.client.cancel(queue_id)
            if (build := self.build(queue_id)) and not build.final_result:
                self.client.signal(self.job, build.number, "stop")
                self.ended(queue_id)


def play_the_jenkinsfile(build: standin.Build) -> None:
    build.job.concurrent = False
    if build.parameters.get("ENDING") != "hold":
        build.finish("SUCCESS")


def stand_in(stack: ExitStack, http: Http, case: str) -> Target:
    strategies, name = STAND_INS[case]
    pull = SimpleNamespace(number=1, state="open", base="main", head_log=[(0, HEAD)])
    branches = {"main": SimpleNamespace(sha="b" * 40)}
    repo = SimpleNamespace(full_name="acme/engine", branches=branches, pulls={1: pull})
    server, project = standin.Jenkins(), "a folder/contract"
    server.add_multibranch(project, repo, strategies, PARAMETERS).scan_takes = 0
    server.on_start = play_the_jenkinsfile
    url = stack.enter_context(hosted(server.app))
    client = Jenkins("main", Server(url=url), Account(server.user, server.token), http)
    return Target(client, project, name, HEAD, patience=10)


def real(http: Http) -> Target:
    names = [PREFIX + name for name in ("URL", "USER", "TOKEN", "PROJECT", "PULL_JOB", "HEAD")]
    if missing := [name for name in names if not os.environ.get(name)]:
        pytest.fail(f"Set {', '.join(missing)} too.", pytrace=False)
    url, user, token, project, name, head = (os.environ[name] for name in names)
    client = Jenkins("main", Server(url=url), Account(user, token), http)
    return Target(client, project, name, head, patience=300)


@pytest.fixture(scope="module", params=["real"] if os.environ.get(f"{PREFIX}PROJECT") else STAND_INS)
def target(request: pytest.FixtureRequest) -> Iterator[Target]:
    """The job is found by a scan, and is built once without parameters if it has none yet."""
    with ExitStack() as stack:
        http = Http(stack.enter_context(new_session()))
        target = real(http) if request.param == "real" else stand_in(stack, http, request.param)
        target.client.scan(target.project)
        target.until(lambda: target.listing().job(target.name))
        if not target.client.job(target.job).parameters:
            assert refusal(target.start, "pass")[2] == 400
            first = target.ended(target.client.trigger(target.job, {}, has_parameters=False))
            assert (first.run_id, first.branch_revision) == (None, target.head)
        yield target


@pytest.fixture(autouse=True)
def tidy(target: Target) -> Iterator[None]:
    yield
    target.tidy()


def test_the_project_is_told_from_its_jobs(target: Target) -> None:
    project, job = target.client.job(target.project), target.client.job(target.job)
    assert (target.listing().is_multibranch, project.multibranch, project.is_folder) == (True, True, True)
    assert (job.multibranch, job.is_folder, job.buildable) == (True, False, True)
    assert refusal(target.client.job, f"{target.project}/PR-{NEVER}") == ("no-job", "", 404)


def test_a_job_that_has_been_built_has_its_jenkinsfiles_parameters(target: Target) -> None:
    assert sorted(target.client.job(target.job).parameters) == sorted(PARAMETERS)
    assert refusal(target.client.trigger, target.job, {}, False)[2] == 400

    source = Path(__file__).with_name("multibranch.Jenkinsfile").read_text(encoding="utf-8")
    assert tuple(re.findall(r"\(name: '(\w+)'", source)) == PARAMETERS, "the stand-in's job has drifted"


def test_a_build_names_its_queue_item_its_user_and_the_head(target: Target) -> None:
    floor, run = target.client.job(target.job).next_build_number, f"contract-{uuid.uuid4().hex}"
    build = target.ended(target.start("pass", run))
    assert (build.final_result, build.run_id, build.branch_revision) == ("SUCCESS", run, target.head)
    assert build.number >= floor
    assert target.client.is_own_user_among(build.origin.users)
    assert not build.origin.has_other_causes


def test_the_git_data_gives_the_head_even_if_the_job_merged_it(target: Target) -> None:
    build = target.ended(target.start("pass"))
    checkouts = read_checkouts(target.client, target.job, build.number)
    assert target.head in [checkout.commit for checkout in checkouts if checkout.remote_urls]


def test_a_running_build_shows_its_head_and_is_listed_until_it_is_stopped(target: Target) -> None:
    def is_listed() -> bool:
        job = target.listing().job(target.name)
        return bool(job and job.running_build(build.number, build.timestamp / 1000))

    build = target.held()
    assert (build.branch_revision, build.final_result, is_listed()) == (target.head, None, True)
    target.client.signal(target.job, build.number, "stop")
    assert target.ended(target.queue_ids[-1]).final_result == "ABORTED"
    assert not is_listed()


def test_equal_requests_share_a_queue_item_and_others_do_not(target: Target) -> None:
    target.held()
    run = f"contract-{uuid.uuid4().hex}"
    first, again, other = target.start("pass", run), target.start("pass", run), target.start("pass")
    assert first == again != other
    [item] = [item for item in target.client.queue() if item.id == first]
    assert (item.job, item.run_id) == (target.job, run)
