"""How a failed build is classified, which logs that takes, and what then reaches the report."""

from dataclasses import dataclass, field, replace

import pytest

from bellpull.config import Repo
from bellpull.records.build_facts import BuildFacts, JUnitFailure, RunFacts, StageKey
from bellpull.records.observations import Job, Stage
from bellpull.records.report import Report
from bellpull.replies.redaction import Redactor
from bellpull.replies.stored_report import ReportRenderer
from bellpull.rules.excerpts import Excerpter
from bellpull.rules.failed_stages import FailedStages
from bellpull.rules.failures import MAX_GROUPS, MAX_TESTS, classify
from bellpull.rules.stage_failures import MAX_LOGS

AGENT_LOST = "Agent was removed"
REPO = Repo(infrastructure=(f"^{AGENT_LOST}",))
SECRET = "hunter2hunter2"
STOPPED = "Sending interrupt signal to process\nscript returned exit code 143"


def build(job, *tests, **stages):
    return BuildFacts(
        job,
        number=1,
        url=job,
        result="FAILURE",
        stages=tuple(Stage(name, name, state) for name, state in stages.items()),
        failed_tests=tests,
        failed_test_count=len(tests),
    )


def facts(*builds, logs=None, **fields):
    """`logs` is keyed by `JOB/STAGE`."""
    stage_logs = {StageKey(*key.split("/")): log for key, log in (logs or {}).items()}
    return RunFacts(builds, rerun_stage="Rerun", stage_logs=stage_logs, **fields)


def classified(facts, repo=REPO):
    return classify(facts, repo, Excerpter(repo, Redactor([SECRET], [])))


def rendered(facts, repo=REPO):
    blank = Report(repo_id=1, subject="pull/1", job=Job(server="ci", path="top"), number=1)
    return ReportRenderer(repo, Redactor([SECRET], [])).render(blank, facts, classified(facts, repo))


@dataclass
class Case:
    facts: RunFacts
    failed: list = field(default_factory=list)
    #: By default, every failed stage.
    culprits: list | None = None
    console_of: str | None = None
    infrastructure_only: bool = False


CASES = {
    "an error in the code": Case(
        facts(build("top", Lint="passed", Build="failed"), logs={"top/Build": "error: no such type"}),
        failed=["Build"],
    ),
    "a lost agent": Case(
        facts(build("top", Build="failed"), logs={"top/Build": f"make all\n{AGENT_LOST}"}),
        failed=["Build"],
        infrastructure_only=True,
    ),
    "a colour code does not hide a match": Case(
        facts(build("top", Build="failed"), logs={"top/Build": f"\x1b[31m{AGENT_LOST}"}),
        failed=["Build"],
        infrastructure_only=True,
    ),
    "a lost agent beside an error in the code": Case(
        facts(build("top", A="failed", B="failed"), logs={"top/A": AGENT_LOST, "top/B": "error"}),
        failed=["A", "B"],
    ),
    "a lost agent beside a stage whose log was not read": Case(
        facts(build("top", A="failed", B="failed"), logs={"top/A": AGENT_LOST}), failed=["A", "B"]
    ),
    "a lost agent beside a failed test": Case(
        facts(build("top", JUnitFailure("adds"), A="failed"), logs={"top/A": AGENT_LOST}), failed=["A"]
    ),
    "a lost agent, where only the build's summary counts a failed test": Case(
        facts(build("top", A="failed"), logs={"top/A": AGENT_LOST}, summary_failed_test_count=1), failed=["A"]
    ),
    "a lost agent, where something could not be read": Case(
        facts(build("top", A="failed"), logs={"top/A": AGENT_LOST}, gaps=frozenset({"tests"})), failed=["A"]
    ),
    "a parent that may only have waited is not suggested, but nor is it excused": Case(
        facts(
            build("top", Wait="failed"),
            build("child", GPU="failed"),
            logs={"top/Wait": "error", "child/GPU": AGENT_LOST},
        ),
        failed=["Wait", "GPU"],
        culprits=["GPU"],
    ),
    "an aborted child excuses no stage": Case(
        facts(
            replace(build("top", Wait="failed"), awaited_by_stage={"Wait": {"child"}}),
            replace(build("child"), result="ABORTED", name="child"),
            logs={"top/Wait": "error", "child/": AGENT_LOST},
        ),
        failed=["Wait", "child"],
        culprits=["Wait"],
    ),
    "a parent with no failed stage may have failed in its own work": Case(
        facts(
            replace(build("top"), child_results=("FAILURE",)),
            build("child", GPU="failed"),
            logs={"child/GPU": AGENT_LOST},
            console="error",
        ),
        failed=["GPU"],
        console_of="top",
    ),
    "a matrix has no work of its own": Case(
        facts(
            replace(build("top"), child_results=("FAILURE",), only_runs_children=True),
            build("child", GPU="failed"),
            logs={"child/GPU": AGENT_LOST},
        ),
        failed=["GPU"],
        infrastructure_only=True,
    ),
    "a parent that only waited for its child is no culprit": Case(
        facts(
            replace(build("top", Wait="failed"), awaited_by_stage={"Wait": {"child"}}),
            build("child", GPU="failed"),
            logs={"top/Wait": "child failed", "child/GPU": AGENT_LOST},
        ),
        failed=["Wait", "GPU"],
        culprits=["GPU"],
        infrastructure_only=True,
    ),
    "without stages, the console decides": Case(
        facts(build("top"), console=AGENT_LOST), console_of="top", infrastructure_only=True
    ),
    "without logs, the culprit's console is used": Case(
        facts(build("top"), build("child", GPU="failed"), logs={"child/GPU": None}, console="error"),
        failed=["GPU"],
        console_of="child",
    ),
    "an unstable stage has failed, unless it is the rerun stage": Case(
        facts(build("top", A="unstable", B="aborted", Rerun="unstable"), logs={"top/A": "warning"}),
        failed=["A"],
    ),
    "a stage that was stopped after another failed is not blamed": Case(
        facts(build("top", A="failed", B="failed"), logs={"top/A": STOPPED, "top/B": AGENT_LOST}),
        failed=["B"],
        infrastructure_only=True,
    ),
    "unless it ran out of time": Case(
        facts(
            build("top", A="failed", B="failed"),
            logs={"top/A": f"Timeout has been exceeded\n{STOPPED}", "top/B": AGENT_LOST},
        ),
        failed=["A", "B"],
    ),
    "or nothing else failed, and the console may tell why": Case(
        facts(build("top", A="failed"), logs={"top/A": STOPPED}), failed=["A"], console_of="top"
    ),
    "stages of one name are told apart by their builds": Case(
        facts(
            build("top", A="passed"), replace(build("arm", A="failed"), name="arm"), logs={"arm/A": "error"}
        ),
        failed=["arm / A"],
        culprits=["A"],
    ),
    "or else are numbered": Case(
        facts(
            replace(build("top"), stages=(Stage("1", "A", "passed"), Stage("2", "A", "failed"))),
            logs={"top/2": "error"},
        ),
        failed=["A (2)"],
        culprits=["A"],
    ),
    "the rerun stage can still fail": Case(
        facts(build("top", Rerun="failed"), logs={"top/Rerun": "error"}), failed=["Rerun"]
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_classification(case):
    found = classified(case.facts, REPO)
    assert [stage.name for stage in found.failed_stages] == case.failed
    assert list(found.culprit_names) == (case.culprits or case.failed)
    assert (found.console and found.console.build_url) == case.console_of
    assert found.infrastructure_only == case.infrastructure_only


LOG_CASES = {
    "a child's stages come first": (facts(build("top", A="failed"), build("child", B="failed")), ["B", "A"]),
    "a stage that a failed test explains comes after the others": (
        facts(build("top", JUnitFailure("adds", stages=("A",)), A="failed", B="failed")),
        ["B", "A"],
    ),
    "a test explains no stage of that name in another build": (
        facts(build("top", JUnitFailure("adds", stages=("A",))), build("child", A="failed", B="failed")),
        ["A", "B"],
    ),
    "a test explains the cell that it names": (
        facts(
            replace(
                build("top", JUnitFailure("adds", stages=("A", "linux"))),
                stages=tuple(Stage(os, "A", "failed", parents=(os,)) for os in ("linux", "mac")),
            )
        ),
        ["mac", "linux"],
    ),
    "a stage that was stopped or terminated comes last": (
        facts(
            build("top", A="failed", B="failed", C="failed"),
            logs={"top/A": STOPPED, "top/B": "script returned exit code 143"},
        ),
        ["C", "B", "A"],
    ),
}


@pytest.mark.parametrize(("found", "stage_ids"), LOG_CASES.values(), ids=LOG_CASES)
def test_which_logs_matter_most(found, stage_ids):
    assert [failed.stage.id for failed in FailedStages(found).by_interest] == stage_ids


@pytest.mark.parametrize(
    ("details", "groups"), [("excerpts", [("common", 2), ("rare", 1)]), ("names", [(None, 3)])]
)
def test_tests_are_grouped_by_the_message_that_is_shown(details, groups):
    tests = JUnitFailure("a", "rare"), JUnitFailure("b", "common"), JUnitFailure("c", "common")
    found = classified(facts(build("top", *tests)), Repo(details=details))
    assert [(group.excerpt and group.excerpt.text, group.count) for group in found.test_groups] == groups


def test_only_the_first_few_logs_are_shown_in_full_but_each_stage_has_its_cause():
    names = [f"S{number}" for number in range(MAX_LOGS + 2)]
    logs = {f"top/{name}": f"error: {name} broke" for name in names}
    stages = rendered(facts(build("top", **dict.fromkeys(names, "failed")), logs=logs)).failed_stages
    assert [stage.cause for stage in stages] == list(logs.values())
    assert [bool(stage.log) for stage in stages] == [True] * MAX_LOGS + [False] * 2


def test_large_groups_share_the_places_evenly():
    tests = [JUnitFailure(f"t{number}", f"message {number % 30}") for number in range(300)]
    found = classified(facts(build("top", *tests)), REPO)
    assert [len(group.tests) for group in found.test_groups] == [MAX_TESTS // MAX_GROUPS] * MAX_GROUPS
    assert found.failed_test_count == 300


def test_a_secret_that_straddles_a_cut_is_redacted_first():
    test = JUnitFailure("n" * 240 + SECRET, "m" * 690 + SECRET)
    report = rendered(facts(build("top", test, A="failed"), logs={"top/A": "l" * 290 + SECRET}))
    [group], [stage] = report.groups, report.failed_stages
    assert [text[-10:] for text in (group.tests[0].name, group.message, stage.log)] == ["[redacted]"] * 3
