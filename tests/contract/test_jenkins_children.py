"""What the search for children relies on. The same assertions run against the stand-in or a real server.

For a real one, set the variables of `test_jenkins_client.py`, and name one or more jobs that declare
`BOT_RUN_ID` in BELLPULL_CONTRACT_JENKINS_MATRIX_JOB, _MULTIJOB_JOB and _BUILD_STEP_JOB. Each must start two
freestyle children, wait for them, and fail. One child passes. The other prints "broken" and fails.

- The matrix has the axis `os`, with the values `good` and `bad`. Each cell publishes the test
  `contract.Sums.adds`, which fails in `bad`.
- The multijob has both children in one phase.
- The Pipeline starts them with `build` steps, in the stages "Good" and "Bad".
"""

import os
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace

import pytest

from bellpull.http import Http, new_session
from bellpull.jenkins.children import SearchTime, find_family
from bellpull.jenkins.junit import read_tests
from bellpull.jenkins.servers import Servers
from bellpull.jenkins.stages import Stages
from bellpull.records.plan import Plan
from bellpull_cli.hosting import hosted
from bellpull_cli.standins import jenkins as standin
from tests.contract.test_jenkins_client import PREFIX, Account, Target

pytestmark = pytest.mark.xdist_group("jenkins-contract")

KINDS = {"MATRIX": "matrix", "MULTIJOB": "multijob", "BUILD_STEP": "pipeline"}


def play(parent):
    if parent.upstream:
        return
    if parent.job.kind == "matrix":
        good, bad = parent.start_cell("os=good"), parent.start_cell("os=bad")
    else:
        jobs = (parent.job.jenkins.add_job(f"{parent.job.name} kids/{n}", kind="freestyle") for n in "ab")
        good, bad = (job.start(upstream=parent) for job in jobs)
    good.finish(tests=[standin.Case("contract.Sums", "adds")])
    bad.finish("FAILURE", tests=[standin.Case("contract.Sums", "adds", "FAILED")], log="broken")
    steps = {"Good": standin.Step.building(good), "Bad": standin.Step.building(bad, "failure")}
    stages = [standin.Stage(name, steps=[step]) for name, step in steps.items()]
    parent.finish("FAILURE", stages if parent.job.kind == "pipeline" else ())


@pytest.fixture(scope="module")
def server():
    with ExitStack() as stack:
        http = Http(stack.enter_context(new_session()))
        if url := os.environ.get(f"{PREFIX}URL"):
            account = Account(os.environ[f"{PREFIX}USER"], os.environ[f"{PREFIX}TOKEN"])
            jobs = {kind: os.environ.get(f"{PREFIX}{kind}_JOB") for kind in KINDS}
            yield Target(url, account, "", http, patience=300), jobs
            return
        jenkins = standin.Jenkins(time.time)
        jenkins.on_start = play
        jobs = {
            kind: jenkins.add_job(f"contract/{KINDS[kind]}", kind=KINDS[kind]).full_name for kind in KINDS
        }
        url = stack.enter_context(hosted(jenkins.app))
        yield Target(url, Account(jenkins.user, jenkins.token), "", http, patience=5), jobs


def family_of(server, kind):
    """Runs the job of this kind to its end, and returns the client and the build's family."""
    target, jobs = server
    if not jobs[kind]:
        pytest.skip(f"{PREFIX}{kind}_JOB is not set")
    target, run = replace(target, job=jobs[kind]), f"contract-{uuid.uuid4().hex}"
    target.client.trigger(target.job, {"BOT_RUN_ID": run})
    servers = Servers(lambda name: target.client, "main")
    family = find_family(servers, Plan(job=target.job), [target.ended(run)], {run}, SearchTime(None, 0, 0))
    return target.client, family


@pytest.mark.parametrize("kind", KINDS)
def test_a_parent_leads_to_its_children_whose_causes_name_it(server, kind):
    client, family = family_of(server, kind)
    assert family.is_complete
    assert sorted(child.result for child in family.children) == ["FAILURE", "SUCCESS"]
    for child in family.children:
        assert family.parent_of(child.job, child.record.origin) is family.roots[0]
        assert not child.may_have_stages
        console = Stages(client, child.job, child.number).console_tail()
        assert ("broken" in console) == (child.result == "FAILURE")


def test_a_matrix_names_its_cells_in_its_record_and_in_its_test_report(server):
    client, family = family_of(server, "MATRIX")
    assert {cell.name: cell.result for cell in family.children} == {"os=good": "SUCCESS", "os=bad": "FAILURE"}
    [matrix] = family.roots
    tests = read_tests(client, matrix.job, matrix.number, frozenset({"contract.Sums.adds"}))
    assert [(test.name, test.cell) for test in tests.failures] == [("contract.Sums.adds", "os=bad")]
    assert tests.passed == set()


def test_graph_view_tells_which_stage_started_a_child(server):
    client, family = family_of(server, "BUILD_STEP")
    [parent] = family.roots
    stages = Stages(client, parent.job, parent.number)
    if any(stage.flat for stage in stages.read()):
        pytest.skip("The server has no Pipeline Graph View")
    urls = {child.result: (child.url,) for child in family.children}
    assert parent.builds_by_stage(stages.names_by_id) == {"Good": urls["SUCCESS"], "Bad": urls["FAILURE"]}
