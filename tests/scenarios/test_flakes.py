"""A failure is known by its signature, and a build whose every failure is a known flake is retried."""

from dataclasses import replace

import pytest

from bellpull.messages import RepoRef
from bellpull.records.failure_history import FailureHistory, Flake
from bellpull.records.stage_results import StageResults
from bellpull.views.flaky import list_flaky
from bellpull_cli.standins.jenkins import Case, Stage, Step

DNS = "fatal: unable to access 'https://example.com/': Could not resolve host"
POST = "Declarative: Post Actions"
COMPILER = "a.c:3: error: 'x' undeclared"


def refused(name="connects", port=40123):
    return Case(
        "suite", name, "FAILED", f"ConnectionError: localhost:{port} refused after 1.5s", stage="Test"
    )


def stages(test="failure"):
    return [Stage("Build"), Stage("Test", test)]


def fail(pr, *tests):
    return pr.run(result="FAILURE", stages=stages(), tests=tests)


def fail_to_build(pr, log):
    return pr.run(result="FAILURE", stages=[Stage("Build", "failure", log=log)])


def teach_a_flake(world, name="connects"):
    pr = world.open_pull("sam")
    fail(pr, refused(name))
    pr.run(stages=stages("success"), tests=[Case("suite", name)])


def flaky(world):
    return list_flaky(world.store, [RepoRef(id=world.repo.id, name="acme/engine")], since=0)


# Signatures


def test_a_stage_is_flaky_only_with_the_cause_with_which_it_flaked(world, pr):
    fail_to_build(pr, DNS)
    pr.run(stages=[Stage("Build")])
    assert "`Build` · *new here*" in fail_to_build(world.open_pull(), COMPILER)
    assert "`Build` · *flaky*" in fail_to_build(world.open_pull(), DNS)


def test_a_stage_fails_elsewhere_only_with_the_same_cause(world, pr):
    fail_to_build(pr, "z.c:90: error: expected ';'")
    assert "*new here*" in fail_to_build(world.open_pull(), COMPILER)
    assert "*also failing elsewhere* (PR 2)" in fail_to_build(world.open_pull(), COMPILER)


@pytest.mark.parametrize(
    ("log", "label"), [(COMPILER, "*also failing elsewhere* (base branch)"), (DNS, "*new here*")]
)
def test_so_it_is_with_the_base_branch(world, pr, log, label):
    world.configure('base_job = "nightly"')
    world.jenkins.add_job("nightly").start().finish("FAILURE", stages=[Stage("Build", "failure", log=log)])
    assert label in fail_to_build(pr, COMPILER)


def test_a_test_is_flaky_on_another_port_but_not_with_another_message(world, pr):
    teach_a_flake(world)
    assert "*flaky*" in fail(pr, refused(port=51999))
    assert "*new here*" in fail(pr, Case("suite", "connects", "FAILED", "1 != 2"))


def test_a_pass_on_another_platform_makes_no_test_flaky(world, pr):
    on_linux, on_windows = (
        Case("suite", "t", stage="linux"),
        Case("suite", "t", "FAILED", "1 != 2", stage="win"),
    )
    failing = {
        "result": "FAILURE",
        "stages": [Stage("linux"), Stage("win", "failure")],
        "tests": [on_windows],
    }
    for _ in range(2):
        pr.run("--stage-list linux", stages=[Stage("linux")], tests=[on_linux])
        assert "`suite.t` in `win` · *new here*" in pr.run(**failing)


def test_a_failure_under_a_flag_that_changes_the_stage_is_no_flake(world, pr):
    for _ in range(2):
        pr.run(stages=[Stage("Build")])
        report = pr.run("--skip-test", result="FAILURE", stages=[Stage("Build", "failure", log=COMPILER)])
        assert "`Build` · *new here*" in report


def test_a_bare_exit_code_is_no_signature(world, pr):
    silent = {"result": "FAILURE", "stages": [Stage("Build", "failure", error="script returned exit code 1")]}
    pr.run(**silent)
    pr.run(stages=[Stage("Build")])
    assert "flak" not in world.open_pull().run(**silent)


def test_a_job_without_stages_can_be_flaky(world, pr):
    world.jenkins.add_job("freestyle", kind="freestyle")
    world.configure(job="freestyle")
    assert "Console · *new here*" in pr.run(result="FAILURE", log=DNS)
    pr.run()
    assert "Console · *flaky*" in world.open_pull().run(result="FAILURE", log=DNS)


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("redact = ['corp-\\d+']", "logs in to corp-4711"),
        ("", "long" * 200),
        ("details = 'none'", "connects"),
    ],
    ids=["redacted", "long", "not shown"],
)
def test_the_history_does_not_depend_on_what_is_shown(world, pr, setting, name):
    world.configure(setting)
    teach_a_flake(world, name)
    assert "known flake" in fail(pr, refused(name))
    assert "known flake" not in fail(pr, refused(f"{name}1"))
    items = world.network.backstage["dynamodb"].scan(TableName=world.environment["BELLPULL_TABLE"])["Items"]
    assert "corp-4711" not in str(items)


def test_a_flake_without_a_signature_stays_listed_but_excuses_nothing(world, pr):
    flake = Flake(at=world.clock(), failed_url="failed", passed_url="passed")
    world.store.save(
        FailureHistory(repo_id=world.repo.id, name="test:suite.connects", flakes=(flake,), flake_count=1)
    )
    assert "*new here*" in fail(pr, refused())
    assert [(entry.name, entry.flakes, entry.failures) for entry in flaky(world)] == [
        ("suite.connects", 1, 1)
    ]


def test_a_failure_that_the_first_release_noted_counts_as_a_flake_when_it_passes(world, pr):
    build = pr.start()
    [request] = world.unfinished()
    results = StageResults.of(request, request.runs[0])
    world.store.save(results.replace(failing={"test:suite.connects": "earlier"}))
    world.finish("SUCCESS", build, tests=[Case("suite", "connects")])
    pr.expect("Passed")
    assert [(entry.name, entry.failed_url) for entry in flaky(world)] == [("suite.connects", "earlier")]


# Retries


@pytest.fixture
def retrying(world):
    teach_a_flake(world)
    world.configure("flaky_retries = 2\ninfrastructure = ['No space left']")


def flake(world, *more_tests, more_stages=()):
    world.finish("FAILURE", stages=[*stages(), *more_stages], tests=[refused(), *more_tests])


def test_a_known_flake_is_retried_with_what_passed_and_the_evidence_is_given(world, pr, retrying):
    pr.start()
    flake(world, more_stages=[Stage("Pack", "failure", log="No space left")])
    assert (world.build.number, world.options["reuse_stage_list"], pr.state) == (3673, "Build", "pending")
    world.finish(stages=stages("success"))
    pr.expect("Passed", "- #3672: `Pack` · *infrastructure*; `suite.connects` · *flaky* (failed, passed)")
    assert [status.state for status in world.repo.status_log if status.sha == pr.head][-2:] == [
        "pending",
        "success",
    ]


def test_a_flake_that_keeps_failing_is_a_failure(world, pr, retrying):
    pr.start()
    for _ in range(3):
        flake(world)
    pr.expect("Failed", "- #3672: `suite.connects`", "- #3673: `suite.connects`")
    assert (world.build.number, pr.state) == (3674, "failure")


NOT_RETRIED = {
    "a new test beside it": lambda world: flake(world, refused("added")),
    "a new cause of the same test": lambda world: flake(world, Case("suite", "connects", "FAILED", "1 != 2")),
    "a new failure of a stage": lambda world: flake(
        world, more_stages=[Stage("Pack", "failure", log=COMPILER)]
    ),
    "a stage with no log": lambda world: flake(world, more_stages=[Stage("Pack", "failure")]),
    "a branch that hung": lambda world: flake(
        world, more_stages=[Stage("GPU", "aborted", log="test_new ...", error="Timeout has been exceeded")]
    ),
    "a process that was terminated": lambda world: flake(
        world,
        more_stages=[Stage("Soak", "failure", log="error: stuck", error="script returned exit code 143")],
    ),
    "a compiler error in the flaky test's stage": lambda world: world.finish(
        "FAILURE", stages=[Stage("Test", "failure", log=f"FAILED connects\n{COMPILER}")], tests=[refused()]
    ),
    "an error outside any stage": lambda world: world.finish(
        "FAILURE",
        stages=stages("unstable"),
        tests=[refused()],
        log="groovy.lang.MissingPropertyException: foo",
    ),
    "more tests than are compared": lambda world: flake(world, *[refused()] * 100),
    "stages that cannot be read": lambda world: (
        world.jenkins.faults.refuse("tree$|wfapi", 500),
        flake(world),
    ),
    "a flake from long ago": lambda world: (
        world.clock.__setattr__("now", world.clock.now + 31 * 86400),
        flake(world),
    ),
}


@pytest.mark.parametrize("end_build", NOT_RETRIED.values(), ids=NOT_RETRIED)
def test_a_new_or_unread_failure_means_no_retry(world, pr, retrying, end_build):
    build = pr.start()
    end_build(world)
    pr.expect("Failed")
    assert (world.build, pr.state) == (build, "failure")


RETRIED = {
    "other branches were stopped": lambda world: flake(
        world, more_stages=[Stage("GPU", "aborted", log="...")]
    ),
    "the build is only unstable": lambda world: world.finish(
        "UNSTABLE", stages=stages("unstable"), tests=[refused()]
    ),
    "ten shards ran out of space": lambda world: flake(
        world, more_stages=[Stage(f"shard-{number}", "failure", log="No space left") for number in range(10)]
    ),
    "`post` published the test": lambda world: world.finish(
        "FAILURE",
        stages=[Stage("Test", "failure", log="FAILED suite.py::connects"), Stage(POST, "unstable")],
        tests=[replace(refused(), stage=POST)],
    ),
}


@pytest.mark.parametrize("end_build", RETRIED.values(), ids=RETRIED)
def test_a_known_flake_is_retried_although(world, pr, retrying, end_build):
    build = pr.start()
    end_build(world)
    assert (world.build.number, pr.state) == (build.number + 1, "pending")


JUNIT = Step("Archive JUnit-formatted test results", "unstable")


@pytest.mark.parametrize(
    ("publisher", "last_stages"),
    [
        ("Test", []),
        (None, []),
        ("Publish", [Stage("Publish", steps=[JUNIT])]),
        ("Publish", [Stage("Publish", steps=[Step(log="+ cp *.xml out/"), JUNIT])]),
        (POST, [Stage(POST, "unstable")]),
        (POST, [Stage("Pack", "failure", log="No space left"), Stage(POST, "unstable")]),
        (POST, [Stage("Pack", "failure", log="+ ./connects\nNo space left"), Stage(POST, "unstable")]),
        (
            POST,
            [Stage("Pack", "failure", log="b.py::connects PASSED\nNo space left"), Stage(POST, "unstable")],
        ),
        ("Publish", [Stage("Publish", "failure", steps=[JUNIT, Step(state="failure", log="No space left")])]),
    ],
)
def test_a_stage_that_hides_its_failed_test_is_not_skipped_by_the_retry(
    world, pr, retrying, publisher, last_stages
):
    pr.start()
    tests = [replace(refused(), stage=publisher)]
    world.finish("UNSTABLE", stages=[*stages("success"), *last_stages], tests=tests)
    assert (world.build.number, "Test" in world.options.get("reuse_stage_list", "")) == (3673, False)


@pytest.mark.parametrize("log", ["", "FAILED suite.py::links"])
def test_no_stage_is_reused_unless_the_logs_account_for_every_failed_test(world, pr, log):
    ran = [*stages("success"), Stage("GPU", "unstable", log=log), Stage(POST, "unstable")]
    tests = [replace(refused(name), stage=POST) for name in ("connects", "links")]
    pr.run(result="UNSTABLE", stages=ran, tests=tests)
    pr.start()
    assert "reuse_stage_list" not in world.options


@pytest.mark.parametrize("state", ["failure", "unstable"])
def test_the_other_stages_are_reused_if_a_log_shows_where_the_test_ran(world, pr, retrying, state):
    pr.start()
    ran = [Stage("Build"), Stage("Test", state, log="FAILED suite.py::connects"), Stage(POST, "unstable")]
    world.finish("FAILURE", stages=ran, tests=[replace(refused(), stage=POST)])
    assert world.options["reuse_stage_list"] == "Build"


def test_a_failed_stage_of_a_child_that_still_runs_means_no_retry(world, pr, retrying):
    world.configure('flaky_retries = 1\nchild_jobs = ["child"]')
    child_job, build = world.jenkins.add_job("child"), pr.start()
    child_job.start(upstream=build).progress(
        [Stage("Compile", "failure", log=COMPILER), Stage("More", "running")]
    )
    world.finish("FAILURE", build, stages=stages(), tests=[refused()])
    pr.expect("Failed", COMPILER)


def test_infrastructure_retries_alone_do_not_retry_a_flake(world, pr):
    teach_a_flake(world)
    world.configure("infrastructure_retries = 2\ninfrastructure = ['No space left']")
    assert "*flaky*" in fail(pr, refused())


@pytest.mark.parametrize("stop", [lambda pr: pr.say("/bot kill"), lambda pr: pr.push()], ids=["kill", "push"])
def test_a_kill_or_a_push_ends_the_retries(world, pr, retrying, stop):
    pr.start()
    world.losing = {"details"}
    flake(world)
    stop(pr)
    world.losing = set()
    world.wait(120)
    while pr.unread:
        pr.expect("")
    assert (world.build.number, world.unfinished()) == (3672, [])


def test_a_retry_keeps_to_the_cap(world, pr, retrying):
    world.configure("flaky_retries = 1\nmax_concurrent = 1")
    pr.start()
    other = world.open_pull()
    other.say("/bot run")
    other.expect("triggered by Bot")
    flake(world)
    world.tick()
    assert [build.parameters["BOT_SHA"] for build in world.jenkins.running] == [pr.head]


def test_the_reason_for_a_retry_shows_no_more_than_a_report_would(world, pr, retrying):
    world.configure("flaky_retries = 1\ndetails = 'none'")
    pr.start()
    flake(world)
    world.finish()
    assert "connects" not in pr.expect("Passed", "a failure · *flaky*")
